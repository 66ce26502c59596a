"""An HTML page that plays a video under its maps.

Every layer is a grey tile in a strip below the picture, in one video. So the maps are compressed, streamed and kept
in step by the browser's own player, and the page only has to crop and colour them.
"""

import base64
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import numpy as np

from avsal.core.files import PathLike, atomic_output, check_output, check_outputs
from avsal.engine.runner import map_clips
from avsal.gaze import Gaze
from avsal.media.clip import Span
from avsal.media.encode import VideoWriter
from avsal.media.planes import even, upright_planes
from avsal.media.source import Source, Video, open_source
from avsal.media.split import stitch
from avsal.models import Model
from avsal.render.report_data import Timeline, report_clip
from avsal.scoring.streams import name_models
from avsal.version import __version__

REPORTED_MODELS = ("full", "deep", "conversation", "mms")
PICTURE_SIDE = 960  # pixels on the long side
LONGEST_EMBEDDED, LARGEST_EMBEDDED = 90, 16 * 2**20  # seconds and bytes of video inside the page
_QUALITY = 25
_BLOCK = 16  # tiles start on the encoder's blocks, so that they do not bleed into each other


def report(
    video: Video | Source,
    output: PathLike,
    models: str | Model | Sequence[str | Model] = REPORTED_MODELS,
    *,
    gaze: Gaze | None = None,
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
    **inputs: Any,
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
        film = Path(stack.enter_context(TemporaryDirectory(".partial", ".avsal-", page.parent))) / "video"
        data = _write_film(film, source, named, gaze, threads, progress)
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


def _write_film(
    path: Path,
    source: Source,
    models: dict[str, Model],
    gaze: Gaze | None,
    threads: int | None,
    progress: Callable[[float], None] | None,
) -> dict[str, Any]:
    """Write the picture with the tiles below it, and return all else that the page needs."""
    timeline = Timeline((source.width, source.height), gaze)

    def clips() -> Iterator[tuple[Span, dict[str, np.ndarray]]]:
        for span, found in map_clips(source, partial(report_clip, models, gaze), threads=threads):
            timeline.add(span, found)
            yield span, found.tiles

    frames = (
        {name: maps[i] for name, maps in block.items()} for times, block in stitch(clips()) for i in range(len(times))
    )
    scale = min(PICTURE_SIDE / max(source.width, source.height), 1)
    height, width = even(source.height * scale), even(source.width * scale)
    tall, wide = source.map_shape
    strip_top, cell_height, cell_width = (math.ceil(length / _BLOCK) * _BLOCK for length in (height, tall, wide))
    across = max(math.ceil(width / cell_width), 2)
    places: dict[str, tuple[int, int]] = {}
    with ExitStack() as stack:
        for planes, tiles in zip(upright_planes(source, (height, width)), frames, strict=True):
            if not places:
                origin = planes.time
                writer = stack.enter_context(VideoWriter(path, source, quality=_QUALITY, origin=origin))
                places = {
                    name: (i % across * cell_width, strip_top + i // across * cell_height)
                    for i, name in enumerate(tiles)
                }
                shape = max(y for _, y in places.values()) + cell_height, across * cell_width
                sheet = [
                    np.full(shape, planes.colours.black, np.uint8),
                    *np.full((2, shape[0] // 2, shape[1] // 2), 128, np.uint8),
                ]
                greys = planes.colours.from_rgb(np.arange(256)[:, None].repeat(3, 1))[:, 0].round().astype(np.uint8)
            for whole, array in zip(sheet, planes.arrays, strict=True):
                whole[: array.shape[0], : array.shape[1]] = array
            for name, (x, y) in places.items():
                sheet[0][y : y + tall, x : x + wide] = greys[tiles[name]]
            writer.write(planes.time, planes.to_frame(sheet))
            if progress:
                progress(planes.time - origin)
    duration = round(planes.time - origin + 1 / source.info.frame_rate, 3)
    layout = {"picture": (width, height), "tile": (wide, tall), "layers": list(places.items())}
    return timeline.finish(origin) | layout | {"origin": origin, "duration": duration}
