"""The times at which gaze is looked up, and where each trial's eyes were then."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from avsal.gaze import Gaze
from avsal.gaze.align import Stimulus
from avsal.gaze.points import TIME_TOLERANCE
from avsal.media.source import Source

LONGEST_MOMENT = 0.1  # seconds; the eyes move on while a slide is held


@dataclass(frozen=True, eq=False)
class TimeGrid:
    """Each frame is one moment; or several equal ones, if it is held for longer than `LONGEST_MOMENT`."""

    edges: np.ndarray  # (moments + 1,): when each begins, and then when the last ends, in seconds
    frame: np.ndarray  # (moments,): the index of the frame on screen

    @classmethod
    def of(cls, source: Source, end: float | None = None) -> Self:
        """`end` is until when the last frame was shown, if that is not the video's own end, as for a still image."""
        frame_edges = Stimulus(source).edges[source.first_frame :][: len(source.times) + 1]
        if end is not None:
            frame_edges = np.append(frame_edges[:-1], end)
        pieces = np.maximum(np.ceil((np.diff(frame_edges) - TIME_TOLERANCE) / LONGEST_MOMENT), 1).astype(int)
        edges = np.interp(np.arange(pieces.sum() + 1), np.append(0, pieces.cumsum()), frame_edges)
        return cls(edges, np.arange(len(pieces), dtype=np.int32).repeat(pieces))

    @property
    def times(self) -> np.ndarray:
        return self.edges[:-1]

    @cached_property
    def durations(self) -> np.ndarray:
        return np.diff(self.edges)

    def at(self, times: np.ndarray) -> np.ndarray:
        """The moment that holds each of (n,) times, or the nearest."""
        return np.maximum(self.times.searchsorted(times, "right") - 1, 0).astype(np.int32)


class GazePoints(NamedTuple):
    """In order of moment. Each field is (points,)."""

    moment: np.ndarray  # index into a `TimeGrid`
    trial: np.ndarray  # position among the trials that are kept
    x: np.ndarray  # video pixels
    y: np.ndarray

    def take(self, rows: np.ndarray) -> GazePoints:
        return GazePoints(*(column[rows] for column in self))

    def starts(self, moments: int) -> np.ndarray:
        """(moments + 1,): where each moment's points begin, and then where the last one's end."""
        return self.moment.searchsorted(np.arange(moments + 1, dtype=self.moment.dtype))


def points_on_grid(gaze: Gaze, trials: Sequence[np.ndarray], grid: TimeGrid) -> GazePoints:
    """Each trial's point at the start of each moment, where it has one: its latest row, unless that has ended.

    `trials` holds the gaze's rows for each trial. Within a moment, points are in order of trial.
    """
    times = grid.times + TIME_TOLERANCE
    live = np.full((len(trials), len(times)), -1, np.int32)
    for own, rows in zip(live, trials, strict=True):
        if len(rows):
            latest = gaze.time[rows].searchsorted(times, "right") - 1
            is_live = (latest >= 0) & ((gaze.time[rows] + gaze.duration[rows])[latest] > times)
            own[is_live] = rows[latest[is_live]]
    live = np.ascontiguousarray(live.T)
    has_gaze = live >= 0
    moment, trial = (index.astype(np.int32) for index in np.nonzero(has_gaze))
    rows = live[has_gaze]
    return GazePoints(moment, trial, gaze.x.astype(np.float32)[rows], gaze.y.astype(np.float32)[rows])
