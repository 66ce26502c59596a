"""The unit of analysis: a few seconds of one shot, with its sound."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, Concatenate

import cv2
import numpy as np

from avsal.media.bars import lit_cells, picture_area
from avsal.media.face_table import FaceTable
from avsal.media.geometry import CELL, FEWEST_CELLS, Shape, resize
from avsal.media.picture import Picture
from avsal.media.read.container import USUAL_FRAME_RATE
from avsal.media.read.sound import Sound
from avsal.shot_detection.transitions import NO_TRANSITION, Transition

Memory = dict[Hashable, Any]
BAR_SAMPLES = 16  # frames of a clip in which its bars are sought


@dataclass(frozen=True)
class Span:
    """Where a clip lies in the film. Outlives the clip, so it holds no pictures."""

    times: np.ndarray  # of the analysed frames
    shown_times: np.ndarray  # of all decoded frames
    shown_index: np.ndarray  # the analysed frame whose map each of those takes
    is_in_excerpt: np.ndarray  # flags for those; a clip that `--start` or `--end` cuts into is analysed whole
    shot_start: float
    shared_before: int = 0  # analysed frames that the clip before holds too
    shared_after: int = 0
    transition: Transition = NO_TRANSITION  # how the shot begins

    @property
    def finished_count(self) -> int:
        """How many of the decoded frames need not wait for the next clip."""
        return int(self.shown_index.searchsorted(len(self.times) - self.shared_after))

    @property
    def finished_index(self) -> np.ndarray:
        """`shown_index`, of those that are in the excerpt."""
        return self.shown_index[self._finished]

    @property
    def finished_times(self) -> np.ndarray:
        return self.shown_times[self._finished]

    @property
    def _finished(self) -> np.ndarray:
        return np.flatnonzero(self.is_in_excerpt[: self.finished_count])

    @property
    def fade_in(self) -> np.ndarray:
        """This clip's share of each frame that the clip before holds too."""
        return (np.arange(self.shared_before, dtype=np.float32) + 0.5) / max(self.shared_before, 1)


@dataclass(eq=False)
class Clip:
    """Models see the picture inside any letterbox bars, and return maps of (len(times), *shape)."""

    span: Span
    pictures: list[Picture]
    sound: Sound | None  # with a margin on both sides; None where absent or silent
    display_size: tuple[int, int]  # width, height
    face_table: FaceTable | None = None
    # What earlier clips left for this one. It is None while clips are analysed side by side: see `SequentialModel`.
    memory: Memory | None = field(default_factory=dict)
    _results: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def times(self) -> np.ndarray:
        """(frames,) seconds on the container's clock."""
        return self.span.times

    @cached_property
    def rate(self) -> float:
        """Analysed frames a second."""
        return (len(self.times) - 1) / float(np.ptp(self.times)) if len(self.times) > 1 else USUAL_FRAME_RATE

    @property
    def duration(self) -> float:
        return len(self.times) / self.rate

    @property
    def whole_shape(self) -> Shape:
        """The shape of the maps with the bars."""
        return self.pictures[0].small.shape[0], self.pictures[0].small.shape[1]

    @cached_property
    def lit(self) -> np.ndarray:
        """Flags of `whole_shape`: the cells that are not black throughout."""
        sample = self.pictures[:: 1 + len(self.pictures) // BAR_SAMPLES]
        return lit_cells(np.stack([picture.small for picture in sample]), sample[0].colours.black)

    @cached_property
    def area(self) -> tuple[slice, slice]:
        """The map cells inside the bars."""
        left, top, right, bottom = picture_area(self.lit, bars_may_show_text=False)  # people look at subtitles
        if min(bottom - top, right - left) < FEWEST_CELLS:
            return slice(0, self.whole_shape[0]), slice(0, self.whole_shape[1])
        return slice(top, bottom), slice(left, right)

    @property
    def shape(self) -> Shape:
        """The height and width, in map cells, of the picture inside the bars."""
        rows, columns = self.area
        return rows.stop - rows.start, columns.stop - columns.start

    @property
    def coarse_shape(self) -> Shape:
        """Half of `shape`: fine enough for any smooth map, at a quarter of the cost."""
        return self.shape[0] // 2, self.shape[1] // 2

    @cached_property
    def grey(self) -> np.ndarray:
        """Luma, uint8 (frames, *shape)."""
        return np.stack([picture.small[self.area] for picture in self.pictures])

    def luma(self, index: int) -> np.ndarray:
        """One frame's luma at CELL times `shape`."""
        return self._crop(self.pictures[index].luma, CELL)

    def rgb(self, index: int, shape: Shape) -> np.ndarray:
        """One frame in colour, uint8 (*shape, 3)."""
        picture = self.pictures[index]
        is_small = shape[0] <= self.shape[0] and shape[1] <= self.shape[1]
        luma = self.grey[index] if is_small else self.luma(index)
        planes = [luma, *(self._crop(plane, 1) for plane in picture.chroma)]
        return picture.colours.to_rgb(cv2.merge([resize(plane, shape) for plane in planes]))

    def key_frames(self, rate: float) -> np.ndarray:
        """Indices at about `rate` a second, with the first and the last."""
        count = min(len(self.times), 1 + max(1, round(float(np.ptp(self.times)) * rate)))
        return np.linspace(0, len(self.times) - 1, count).round().astype(int)

    def to_display(self, points: np.ndarray) -> np.ndarray:
        """From (..., 2) x and y in the cells of `shape` to displayed pixels."""
        return (points + self._origin) * self._cell_size

    def from_display(self, points: np.ndarray) -> np.ndarray:
        return points / self._cell_size - self._origin

    @property
    def _origin(self) -> np.ndarray:
        return np.array([self.area[1].start, self.area[0].start])

    @property
    def _cell_size(self) -> np.ndarray:
        return np.divide(self.display_size, self.whole_shape[::-1])

    def _crop(self, plane: np.ndarray, scale: int) -> np.ndarray:
        rows, columns = self.area
        return plane[rows.start * scale : rows.stop * scale, columns.start * scale : columns.stop * scale]


def once_per_clip[**Arguments, Result](
    function: Callable[Concatenate[Clip, Arguments], Result],
) -> Callable[Concatenate[Clip, Arguments], Result]:
    """Share a cue between the models of a run. The result dies with the clip, and must not be changed."""

    @wraps(function)
    def shared(clip: Clip, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        key = (function, args, tuple(kwargs.items()))
        if key not in clip._results:
            clip._results[key] = function(clip, *args, **kwargs)
        return clip._results[key]

    return shared
