"""Pupil size without blinks: its mean in a trial, and its change after events."""

from typing import NamedTuple, Self

import numpy as np

from avsal.gaze import Gaze
from avsal.studies.fixations import LONGEST_GAP
from avsal.studies.time_grid import TimeGrid

PUPIL = "pupil"
# Chosen, as is usual in pupillometry.
BLINK_MARGIN = 0.1  # seconds on each side of a blink in which the lid hides a part of the pupil
BASELINE = 0.5  # seconds before an event
_LEAST_SECONDS = 1e-6  # less of a bin than this is rounding


class PupilTrace(NamedTuple):
    """One trial's pupil, as running totals from which the mean of any span of time follows."""

    times: np.ndarray  # (knots,) rising
    seconds: np.ndarray  # (knots,): how long it has been seen until then
    integral: np.ndarray  # (knots,): of its size over those seconds

    @classmethod
    def of(cls, gaze: Gaze, rows: np.ndarray, are_samples: bool, grid: TimeGrid) -> Self:
        """From one trial's `rows`. A tracker's fixations hold no blinks."""
        assert gaze.pupil is not None
        rows = rows[~np.isnan(gaze.pupil[rows])]
        start, size = gaze.time[rows], gaze.pupil[rows]
        end = np.minimum(start + gaze.duration[rows], np.append(start[1:], np.inf))
        if are_samples:
            is_clear = _clear_of_blinks(start, end)
            start, end, size = start[is_clear], end[is_clear], size[is_clear]
        times = np.append(grid.edges[0], np.column_stack([start, end])).clip(*grid.edges[[0, -1]])
        seen = np.diff(times, prepend=times[0])
        seen[1::2] = 0  # from one row's end to the next one's start
        return cls(times, seen.cumsum(), (seen * np.append(0, size.repeat(2))).cumsum())

    @property
    def mean(self) -> float:
        return float(self.means(self.times[[0, -1]])[0])

    def means(self, edges: np.ndarray) -> np.ndarray:
        """(..., spans) between (..., spans + 1) times; NaN where the pupil was not seen."""
        seconds, integral = (np.diff(np.interp(edges, self.times, total)) for total in (self.seconds, self.integral))
        return np.divide(integral, seconds, out=np.full_like(seconds, np.nan), where=seconds > _LEAST_SECONDS)

    def course(self, events: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """(bins,): the mean over rising `events` of each bin's size less that event's baseline.

        `edges` are the bins', in seconds from an event. Time beyond the previous or the next event does not count.
        """
        neighbours = np.concatenate([[-np.inf], events, [np.inf]])[:, None]
        bounds = np.clip(events[:, None] + edges, neighbours[:-2], neighbours[2:])
        changes = self.means(bounds) - self.means(events[:, None] + (-BASELINE, 0))
        counts = np.isfinite(changes).sum(0)
        return np.divide(np.nansum(changes, 0), counts, out=np.full(len(counts), np.nan), where=counts > 0)


def _clear_of_blinks(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """(samples,): whether each one's middle is over `BLINK_MARGIN` from every gap that is as long as a blink."""
    gaps = np.flatnonzero(start[1:] - end[:-1] > LONGEST_GAP)
    middle = (start + end) / 2
    begun = (end[gaps] - BLINK_MARGIN).searchsorted(middle)
    return begun == (start[gaps + 1] + BLINK_MARGIN).searchsorted(middle)
