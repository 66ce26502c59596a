"""The report's video: the picture, and below it every layer as a grey tile.

So the maps are compressed, streamed and kept in step by the browser's own player, and the page only has to crop and
colour them.
"""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from avsal.core.context import Context, Progress
from avsal.core.maps import Shape
from avsal.engine.runner import check_faces_are_used, run
from avsal.engine.stitcher import Segment
from avsal.gaze import Gaze
from avsal.media.planes import Planes, even, upright_planes
from avsal.media.source import Source
from avsal.media.write.video import VideoWriter
from avsal.models import Model
from avsal.render.report.tiles import report_clip
from avsal.render.report.timeline import Timeline

PICTURE_SIDE = 960  # pixels on the long side
QUALITY = 25  # x264's constant rate factor
_BLOCK = 16  # tiles start on the encoder's blocks, so that they do not bleed into each other
_NEUTRAL_CHROMA = 128


class Box(NamedTuple):
    """In pixels of the report's video."""

    left: int
    top: int
    width: int
    height: int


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
    timeline = Timeline(source, models, gaze)
    # Analysing and writing are about equal work. With half the threads each, half as many clips are in memory.
    half = context.with_threads(max(context.share // 2, 1))
    segments = run(source, partial(report_clip, [*models.values()], gaze), half, progress)
    with _Film(path, source, half) as film, ThreadPoolExecutor(1, "avsal") as writing_thread, closing(segments):
        written: Future[None] | None = None
        for segment in segments:
            timeline.add(segment)
            if written:
                written.result()
            if context.share == 1:
                film.write(segment)
            else:
                written = writing_thread.submit(film.write, segment)
            del segment  # its tiles may go as soon as they are written
        if written:
            written.result()
    return timeline.finish(film.origin) | film.layout()


class _Film(ExitStack):
    """Decodes the video again, exactly and at a size to look at, and writes each frame with its tiles."""

    def __init__(self, path: Path, source: Source, context: Context) -> None:
        super().__init__()
        scale = min(PICTURE_SIDE / max(source.width, source.height), 1)
        shape = even(source.height * scale), even(source.width * scale)
        self._pictures = upright_planes(source, context, shape)
        self._new_writer = partial(VideoWriter, path, context, source, quality=QUALITY)
        self._start, self._usual_length = source.start, 1 / source.info.frame_rate
        self._sheet: _Sheet | None = None
        self.origin = self._end = 0.0  # seconds on the input's clock

    def write(self, segment: Segment) -> None:
        tiles = _tiles(segment)
        for frame in range(len(segment.times)):
            picture = next(self._pictures)
            if self._sheet is None:
                self._sheet = _Sheet(picture, [layer.shape[1:] for layer in tiles])
                self.origin = max(picture.time, self._start)  # an excerpt may begin while a frame is held
                self._writer = self.enter_context(self._new_writer(origin=self.origin))
            planes = self._sheet.filled(picture, [layer[frame] for layer in tiles])
            self._writer.write(picture.time, picture.to_frame(planes))
            self._end = picture.time + (picture.length or self._usual_length)

    def layout(self) -> dict[str, Any]:
        """`tiles` has each model's map, and then its cues. `origin` is the input's time at this video's start."""
        assert self._sheet is not None
        return {
            "size": self._sheet.size,
            "picture": self._sheet.picture,
            "tiles": self._sheet.tiles,
            "origin": self.origin,
            "duration": round(self._end - self.origin, 4),
        }


def _tiles(segment: Segment) -> list[np.ndarray]:
    """(frames, height, width) for each layer."""
    results = segment.results.values()
    return [tiles for result in results if result.maps is not None for tiles in (result.maps, *result.parts.values())]


class _Sheet:
    """One frame of the video."""

    def __init__(self, picture: Planes, tile_shapes: Sequence[Shape]) -> None:
        self.picture = Box(0, 0, *picture.arrays[0].shape[::-1])
        width = _whole_blocks(max(self.picture.width, *(shape[1] for shape in tile_shapes)))
        self.tiles = _in_rows(tile_shapes, width, top=_whole_blocks(self.picture.height))
        height = _whole_blocks(max(tile.top + tile.height for tile in self.tiles))
        self.size = width, height
        luma = np.full((height, width), picture.colours.black, np.uint8)
        self._planes = [luma, *np.full((2, height // 2, width // 2), _NEUTRAL_CHROMA, np.uint8)]
        greys = np.arange(256)[:, None].repeat(3, 1)
        self._luma_of_grey = picture.colours.from_rgb(greys)[:, 0].round().astype(np.uint8)

    def filled(self, picture: Planes, tiles: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Y, U and V, which the next call writes over."""
        for plane, array in zip(self._planes, picture.arrays, strict=True):
            plane[: array.shape[0], : array.shape[1]] = array
        for (left, top, width, height), tile in zip(self.tiles, tiles, strict=True):
            self._planes[0][top : top + height, left : left + width] = cv2.LUT(tile, self._luma_of_grey)
        return self._planes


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
