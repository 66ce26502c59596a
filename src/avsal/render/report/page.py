"""An HTML page that plays a video under its maps."""

import base64
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.library_threads import single_threaded_libraries
from avsal.core.outputs import atomic_output, check_closed, check_output, check_outputs, partial_file, publish
from avsal.gaze import Gaze, read_gaze
from avsal.media.source import Inputs, Source, Video, open_source
from avsal.models.naming import ModelsLike, name_models
from avsal.render.report.video import write_preview
from avsal.version import __version__

REPORTED_MODELS = ("full", "deep", "conversation", "mms")
LONGEST_EMBEDDED, LARGEST_EMBEDDED = 90, 16 * 2**20  # seconds and bytes of video inside the page
_SCRIPT_START = "window.REPORT = "
_LARGEST_BARE_PAGE = 2**20  # bytes; only a page that holds its video is larger


@single_threaded_libraries()
def report(
    video: Video | Source,
    output: PathLike,
    models: ModelsLike = REPORTED_MODELS,
    *,
    gaze: Gaze | PathLike | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **inputs: Unpack[Inputs],
) -> Path:
    """Write a page that opens offline, and return its path. `inputs` are `predict`'s options for the video.

    `gaze` is a `Gaze`, or a file for `read_gaze`.
    Past 90 seconds or 16 MB of video, NAME.html gets NAME.html.mp4 and NAME.html.js beside it, and stays small.
    Otherwise, those that an earlier report of that name left are removed.
    """
    source, named, output = open_source(video, threads=threads, **inputs), name_models(models), Path(output)
    if not named:
        raise AvsalError(f"{output}: would show no model; give at least one")
    check_outputs([(output, ".html .htm")], source.inputs)
    video_file, script_file = (check_output(path, source.inputs) for path in _side_names(output))
    for path in (video_file, script_file):
        check_closed(path)
    if gaze is not None and not isinstance(gaze, Gaze):
        gaze = read_gaze(gaze, source)
    context, stale = Context.of(threads), _earlier_side_files(output)
    templates = Environment(loader=PackageLoader("avsal.render.report"), autoescape=True, undefined=StrictUndefined)
    templates.filters["url"] = _url
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    with ExitStack() as stack:
        page = stack.enter_context(atomic_output(output))
        preview = stack.enter_context(partial_file(output))
        data = write_preview(preview, source, named, gaze, context, progress)
        data["fileStart"] = source.info.start
        script = _SCRIPT_START + templates.from_string("{{ data | tojson }};").render(data=data)
        checksum = zlib.crc32(script.encode())  # by which the page knows the data of another report
        script += f"window.REPORT.checksum = {checksum};"
        if data["duration"] <= LONGEST_EMBEDDED and preview.stat().st_size <= LARGEST_EMBEDDED:
            media = {"inside": {"script": script, "video": base64.b64encode(preview.read_bytes()).decode()}}
        else:
            stack.enter_context(atomic_output(script_file)).write_text(script, "utf-8")
            media, stale = {"beside": {"script": script_file.name, "video": video_file.name}}, []
        text = templates.get_template("report.html").render(
            media,
            title=Path(source.name).name,
            source=source,
            gaze=gaze,
            data=data,
            checksum=checksum,
            version=__version__,
        )
        page.write_text(text, "utf-8", errors="replace")
        if "beside" in media:
            publish(preview, video_file)
    for path in stale:
        path.unlink(missing_ok=True)
        context.notify(f"{path}: is removed, since the page now holds its own video and data")
    return output


def side_files(page: Path) -> list[Path]:
    """The files that a written page needs beside it."""
    if not page.is_file() or page.stat().st_size > _LARGEST_BARE_PAGE:
        return []
    text = page.read_text("utf-8", errors="replace")
    return [path for path in _side_names(page) if f'src="{_url(path.name)}"' in text]


def _side_names(page: Path) -> list[Path]:
    return [Path(f"{page}.mp4"), Path(f"{page}.js")]


def _earlier_side_files(page: Path) -> list[Path]:
    """Those that a report wrote. A user's own file of such a name is not ours to remove."""
    video_file, script_file = _side_names(page)
    is_ours = bool(side_files(page))
    if script_file.is_file():
        with script_file.open("rb") as script:
            is_ours = script.read(len(_SCRIPT_START)) == _SCRIPT_START.encode()
    return [path for path in (video_file, script_file) if is_ours and path.is_file()]


def _url(name: str) -> str:
    return "./" + quote(name, errors="surrogateescape")
