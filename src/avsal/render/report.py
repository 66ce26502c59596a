"""An HTML page that plays a video under its maps."""

import base64
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack
from urllib.parse import quote

from avsal.core.context import Context, Progress
from avsal.core.files import PathLike
from avsal.core.library_threads import single_threaded_libraries
from avsal.core.outputs import PARTIAL, atomic_output, check_output, check_outputs
from avsal.gaze import Gaze
from avsal.media.source import Inputs, Source, Video, open_source
from avsal.models.naming import ModelsLike, name_models
from avsal.render.report_film import write_film
from avsal.version import __version__

REPORTED_MODELS = ("full", "deep", "conversation", "mms")
LONGEST_EMBEDDED, LARGEST_EMBEDDED = 90, 16 * 2**20  # seconds and bytes of video inside the page


@single_threaded_libraries()
def report(
    video: Video | Source,
    output: PathLike,
    models: ModelsLike = REPORTED_MODELS,
    *,
    gaze: Gaze | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **inputs: Unpack[Inputs],
) -> Path:
    """Write a page that opens offline. `inputs` are `predict`'s options for the video and its sound.

    Past 90 seconds or 16 MB of video, NAME.html gets NAME.html.mp4 and NAME.html.js beside it, and stays small.
    """
    from jinja2 import Environment, PackageLoader

    source, named, output = open_source(video, **inputs), name_models(models), Path(output)
    check_outputs([(output, ".html .htm")], source.inputs)
    beside = {kind: check_output(f"{output}.{kind}", source.inputs) for kind in ("mp4", "js")}
    templates = Environment(loader=PackageLoader("avsal.render", "page"), autoescape=True)
    with ExitStack() as stack:
        page = stack.enter_context(atomic_output(output))
        film = Path(stack.enter_context(TemporaryDirectory(PARTIAL, f"{page.name}-", page.parent))) / "video"
        data = write_film(film, source, named, gaze, Context.of(threads), progress)
        script = templates.from_string("window.REPORT = {{ data | tojson }};").render(data=data)
        if data["duration"] <= LONGEST_EMBEDDED and film.stat().st_size <= LARGEST_EMBEDDED:
            media = {"script": script, "video_data": base64.b64encode(film.read_bytes()).decode()}
        else:
            film.replace(stack.enter_context(atomic_output(beside["mp4"])))
            stack.enter_context(atomic_output(beside["js"])).write_text(script, "utf-8")
            media = {f"{kind}_url": quote(path.name, errors="surrogateescape") for kind, path in beside.items()}
        text = templates.get_template("report.html").render(
            title=Path(source.name).name, source=source, gaze=gaze, data=data, version=__version__, **media
        )
        page.write_text(text, "utf-8", errors="replace")
    return output
