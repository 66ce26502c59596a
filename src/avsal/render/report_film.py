"""The report's video: the picture, and below it every layer as a grey tile.

So the maps are compressed, streamed and kept in step by the browser's own player, and the page only has to crop and
colour them.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from avsal.core.context import Context, Progress
from avsal.core.maps import Shape
from avsal.engine.runner import check_faces_are_used, run
from avsal.gaze import Gaze
from avsal.media.encode import VideoWriter
from avsal.media.planes import Planes, even, upright_planes
from avsal.media.source import Source
from avsal.models import Model
from avsal.render.report_data import Timeline, layers, report_clip

PICTURE_SIDE = 960  # pixels on the long side
QUALITY = 25  # x264's constant rate factor
_BLOCK = 16  # tiles start on the encoder's blocks, so that they do not bleed into each other
_NEUTRAL_CHROMA = 128


def write_film(
    path: Path,
    source: Source,
    models: Mapping[str, Model],
    gaze: Gaze | None,
    context: Context,
    progress: Progress | None,
) -> dict[str, Any]:
    """Write the video, and return all else that the page needs."""
    check_faces_are_used(source, models.values(), context)
    timeline = Timeline((source.width, source.height), gaze)

    def tiles_by_frame() -> Iterator[dict[str, np.ndarray]]:
        for stretch in run(source, partial(report_clip, models, gaze), context):
            timeline.add(stretch)
            named = layers(stretch)
            yield from ({name: tiles[frame] for name, tiles in named.items()} for frame in range(len(stretch.times)))

    scale = min(PICTURE_SIDE / max(source.width, source.height), 1)
    height, width = even(source.height * scale), even(source.width * scale)
    frames = zip(upright_planes(source, context, (height, width)), tiles_by_frame(), strict=True)
    planes, tiles = first = next(frames)
    origin, sheet = planes.time, _Sheet(planes, list(tiles), source.map_shape)
    with VideoWriter(path, context, source, quality=QUALITY, origin=origin) as writer:
        for planes, tiles in chain([first], frames):
            writer.write(planes.time, planes.to_frame(sheet.filled(planes, tiles)))
            if progress:
                progress(planes.time - origin)
    duration = round(planes.time - origin + (planes.length or 1 / source.info.frame_rate), 3)
    layout = {"picture": (width, height), "tile": source.map_shape[::-1], "layers": list(sheet.places.items())}
    return timeline.finish(origin) | layout | {"origin": origin, "duration": duration}


class _Sheet:
    """One frame of the video. `places` gives each tile's left and top."""

    def __init__(self, picture: Planes, names: Sequence[str], tile_shape: Shape) -> None:
        picture_height, picture_width = picture.arrays[0].shape
        top, row_height, column_width = (_whole_blocks(length) for length in (picture_height, *tile_shape))
        columns = max(math.ceil(picture_width / column_width), 2)
        self.places = {
            name: (index % columns * column_width, top + index // columns * row_height)
            for index, name in enumerate(names)
        }
        height, width = top + math.ceil(len(names) / columns) * row_height, columns * column_width
        luma = np.full((height, width), picture.colours.black, np.uint8)
        self._planes = [luma, *np.full((2, height // 2, width // 2), _NEUTRAL_CHROMA, np.uint8)]
        greys = np.arange(256)[:, None].repeat(3, 1)
        self._luma_of_grey = picture.colours.from_rgb(greys)[:, 0].round().astype(np.uint8)

    def filled(self, picture: Planes, tiles: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        """Y, U and V, which the next call writes over."""
        for plane, array in zip(self._planes, picture.arrays, strict=True):
            plane[: array.shape[0], : array.shape[1]] = array
        for name, (left, top) in self.places.items():
            height, width = tiles[name].shape
            self._planes[0][top : top + height, left : left + width] = self._luma_of_grey[tiles[name]]
        return self._planes


def _whole_blocks(length: int) -> int:
    return math.ceil(length / _BLOCK) * _BLOCK
