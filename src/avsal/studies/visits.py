"""One trial's gaze as it really ran, and not only at each frame; and its visits to a region."""

from typing import NamedTuple, Self

import numpy as np

from avsal.gaze import Gaze
from avsal.studies.time_grid import GazePoints, TimeGrid

# Chosen. A saccade crosses a region, and noise crosses its edge, in less than the first. Few blinks outlast the second.
SHORTEST_STAY = 0.08  # seconds
LONGEST_BLINK = 0.5  # seconds
_ROUNDING = 1e-6  # seconds


class Scanpath(NamedTuple):
    """Spans of time in which neither the gaze nor the frame changes. They are in order, and have gaps."""

    start: np.ndarray  # (spans,) seconds
    end: np.ndarray
    points: GazePoints

    @classmethod
    def of(cls, gaze: Gaze, rows: np.ndarray, trial: int, grid: TimeGrid) -> Self:
        """From one trial's `rows` of the gaze. A row ends where the next begins, if not before."""
        starts = gaze.time[rows]
        ends = np.minimum(starts + gaze.duration[rows], np.append(starts[1:], np.inf))
        has_gap_after = ends < np.append(starts[1:], np.inf) - _ROUNDING
        edges = np.unique(np.concatenate([starts, ends[has_gap_after], grid.edges]).clip(*grid.edges[[0, -1]]))
        middles = (edges[:-1] + edges[1:]) / 2
        latest = starts.searchsorted(middles, "right") - 1
        live = np.flatnonzero(middles < np.append(ends, -np.inf)[latest])
        own, trials = rows[latest[live]], np.full(len(live), trial, np.int32)
        x, y = gaze.x[own].astype(np.float32), gaze.y[own].astype(np.float32)
        return cls(edges[live], edges[live + 1], GazePoints(grid.at(middles[live]), trials, x, y))

    def seconds(self, counts: np.ndarray | slice, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """(periods,): how much of each period is covered by the spans that `counts` picks."""
        start, end = self.start[counts], self.end[counts]
        before = np.append(0, (end - start).cumsum())

        def until(times: np.ndarray) -> np.ndarray:
            ended = end.searchsorted(times, "right")
            return before[ended] + np.maximum(times - np.append(start, np.inf)[ended], 0)

        return until(ends) - until(starts)

    def visits(self, is_on: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The start and end of each visit to a region, from (spans,) flags.

        A visit needs `SHORTEST_STAY` of gaze in the region. It ends with as much gaze elsewhere, or when gaze has not
        been seen in the region for over `LONGEST_BLINK`.
        """
        start, end = self.start[is_on], self.end[is_on]
        if not len(start):
            return start, end
        elsewhere = np.diff(np.where(is_on, 0, self.end - self.start).cumsum()[is_on])
        has_left = (elsewhere >= SHORTEST_STAY - _ROUNDING) | (start[1:] - end[:-1] > LONGEST_BLINK + _ROUNDING)
        firsts, lasts = np.flatnonzero(np.append(True, has_left)), np.flatnonzero(np.append(has_left, True))
        is_stay = np.add.reduceat(end - start, firsts) >= SHORTEST_STAY - _ROUNDING
        return start[firsts[is_stay]], end[lasts[is_stay]]
