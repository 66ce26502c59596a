"""The report's video: the picture, and below it every layer as a grey tile.

So the maps are compressed, streamed and kept in step by the browser's own player, and the page only has to crop and
colour them.
"""

import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from avsal.core.context import Context, Progress
from avsal.core.maps import Shape
from avsal.engine.runner import check_faces_are_used, run, tell_if_numbered_afresh
from avsal.engine.stitcher import Segment
from avsal.gaze import Gaze
from avsal.media.colours import NEUTRAL_CHROMA
from avsal.media.planes import Planes, even, upright_planes
from avsal.media.source import Source
from avsal.media.write.video import write_video
from avsal.models import Model
from avsal.render.report.tiles import report_clip
from avsal.render.report.timeline import Timeline

PICTURE_SIDE = 960  # pixels on the long side
CRF = 25
_BLOCK = 16  # tiles start on the encoder's blocks, so that they do not bleed into each other
_STAMP_STEPS = 32  # of two pixels, by which each side may grow


class Box(NamedTuple):
    """In pixels of the report's video."""

    left: int
    top: int
    width: int
    height: int


def write_preview(
    path: Path,
    source: Source,
    models: Mapping[str, Model],
    gaze: Gaze | None,
    context: Context,
    progress: Progress | None,
) -> dict[str, Any]:
    """Write the video, and return all else that the page needs."""
    check_faces_are_used(source, models.values(), context)
    timeline = Timeline(source, models, gaze)
    if any(model.finds_speakers for model in models.values()):
        tell_if_numbered_afresh(source, context)
    # Analysing and writing are about equal work. With half the threads each, half as many clips are in memory.
    half = context.with_threads(max(context.share // 2, 1))
    segments = run(source, partial(report_clip, [*models.values()], gaze), half)
    # The video is decoded again, exactly and at a size to look at.
    scale = min(PICTURE_SIDE / max(source.width, source.height), 1)
    pictures = upright_planes(source, half, (even(source.height * scale), even(source.width * scale)))
    mosaic: _Mosaic | None = None

    def frames(segments: Iterator[Segment]) -> Iterator[Planes]:
        nonlocal mosaic
        for segment in segments:
            timeline.add(segment)
            layers = _layers(segment)
            for index in range(len(segment.times)):
                picture, tiles = next(pictures), [layer[index] for layer in layers]
                if mosaic is None:
                    mosaic = _Mosaic(picture, [tile.shape for tile in tiles], _stamp(source, picture, layers))
                yield mosaic.filled(picture, tiles)
            del segment, layers, tiles  # or they would live while the next segment is analysed

    with closing(segments), ThreadPoolExecutor(1, "avsal") as thread:
        ready = segments if context.share == 1 else _one_ahead(segments, thread)
        origin, end = write_video(path, frames(ready), half, source, crf=CRF, is_preview=True, progress=progress)
    assert mosaic is not None
    layout = {"size": mosaic.size, "picture": mosaic.picture, "tiles": mosaic.tiles}
    return timeline.finish(origin) | layout | {"origin": origin, "duration": round(end - origin, 4)}


def _one_ahead(segments: Iterator[Segment], thread: ThreadPoolExecutor) -> Iterator[Segment]:
    """Each segment is analysed while the one before it is written."""
    coming = thread.submit(next, segments, None)
    while segment := coming.result():
        coming = thread.submit(next, segments, None)
        yield segment


def _layers(segment: Segment) -> list[np.ndarray]:
    """(frames, height, width) for each model's map, and then for each of its cues."""
    results = segment.results.values()
    return [tiles for result in results if result.maps is not None for tiles in (result.maps, *result.parts.values())]


def _stamp(source: Source, picture: Planes, layers: Sequence[np.ndarray]) -> tuple[int, int]:
    """A blank margin's width and height, from a checksum of the video's opening.

    A page that is opened from disk can read neither the bytes nor the pixels of a video beside it. It can read the
    size, and so tells its own video from another report's.
    """
    checksum = zlib.crc32(ascii((Path(source.name).name, source.start, source.stated_length)).encode())
    for array in (picture.arrays[0], *layers):
        checksum = zlib.crc32(array.tobytes(), checksum)
    across, down = divmod(checksum % _STAMP_STEPS**2, _STAMP_STEPS)
    return 2 * across, 2 * down


class _Mosaic:
    """One frame of the video. `margin` is blank, at the right and below."""

    def __init__(self, picture: Planes, tile_shapes: Sequence[Shape], margin: tuple[int, int]) -> None:
        self.picture = Box(0, 0, *picture.arrays[0].shape[::-1])
        width = _whole_blocks(max(self.picture.width, *(shape[1] for shape in tile_shapes)))
        self.tiles = _in_rows(tile_shapes, width, top=_whole_blocks(self.picture.height))
        height = _whole_blocks(max(tile.top + tile.height for tile in self.tiles))
        width, height = width + margin[0], height + margin[1]
        self.size = width, height
        luma = np.full((height, width), picture.colours.black, np.uint8)
        self._planes = [luma, *np.full((2, height // 2, width // 2), NEUTRAL_CHROMA, np.uint8)]
        greys = np.arange(256)[:, None].repeat(3, 1)
        self._luma_of_grey = picture.colours.from_rgb(greys)[:, 0].round().astype(np.uint8)

    def filled(self, picture: Planes, tiles: Sequence[np.ndarray]) -> Planes:
        """The next call writes over its arrays."""
        for plane, array in zip(self._planes, picture.arrays, strict=True):
            plane[: array.shape[0], : array.shape[1]] = array
        for (left, top, width, height), tile in zip(self.tiles, tiles, strict=True):
            self._planes[0][top : top + height, left : left + width] = cv2.LUT(tile, self._luma_of_grey)
        return replace(picture, arrays=self._planes)


def _in_rows(shapes: Sequence[Shape], row_width: int, top: int) -> list[Box]:
    """A box for each shape. They are placed tallest first, so that rows waste little."""
    boxes, left, bottom = {}, 0, top
    for index, (height, width) in sorted(enumerate(shapes), key=lambda item: -item[1][0]):
        if left + width > row_width:
            left, top = 0, bottom
        boxes[index] = Box(left, top, width, height)
        left, bottom = left + _whole_blocks(width), max(bottom, top + _whole_blocks(height))
    return [boxes[index] for index in range(len(shapes))]


def _whole_blocks(length: int) -> int:
    return math.ceil(length / _BLOCK) * _BLOCK
