"""Fixations: a file's own, the tracker's marks on its samples, or what a dispersion threshold finds in them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from avsal.core.kernels import kernel
from avsal.gaze import Gaze
from avsal.gaze.points import is_inside

LONGEST_GAP = 0.075  # seconds without gaze that a fixation may bridge; a blink is longer
SMOOTHING = 0.009  # seconds on each side over which positions are averaged, which changes nothing up to 100 Hz
SAME_PLACE = 0.25  # of the dispersion threshold: neighbouring fixations that are this near are one
_ROUNDING = 1e-6  # seconds


class Fixations(NamedTuple):
    """In order of time within each trial. Each field is (n,), in seconds or video pixels."""

    time: np.ndarray
    duration: np.ndarray
    x: np.ndarray
    y: np.ndarray
    first: np.ndarray  # the place of each one's first row among its trial's rows
    last: np.ndarray


def stated_fixations(gaze: Gaze, rows: np.ndarray) -> Fixations:
    """One trial's rows as they are, but that each ends where the next begins: the eyes are in one place at a time."""
    duration = np.minimum(gaze.duration[rows], np.diff(gaze.time[rows], append=np.inf))
    places = np.flatnonzero(duration > 0)
    rows = rows[places]
    return Fixations(gaze.time[rows], duration[places], gaze.x[rows], gaze.y[rows], places, places)


def marked_fixations(gaze: Gaze, rows: np.ndarray, size: tuple[int, int]) -> Fixations:
    """The tracker's own, from one trial's samples. Each lies where the tracker says, or else at its samples' mean.

    Those beside a picture of this `size` are left out.
    """
    if gaze.tracker_fixation is None:
        return stated_fixations(gaze, rows[:0])
    number, *stated = gaze.tracker_fixation[rows].T
    is_marked = ~np.isnan(number)
    if np.count_nonzero(np.diff(number[is_marked] == 0, prepend=False) & (number[is_marked] == 0)) > 1:
        is_marked &= number != 0  # it comes again and again, so it stands for no fixation
    places = np.flatnonzero(is_marked)
    firsts = places[np.diff(number[places], prepend=np.nan) != 0]
    lasts = places[np.diff(number[places], append=np.nan) != 0]
    # Gazepoint refines a fixation's position until its last sample.
    x, y = (
        np.where(np.isnan(own[lasts]), _range_means(samples[rows], firsts, lasts + 1), own[lasts])
        for own, samples in zip(stated, (gaze.x, gaze.y), strict=True)
    )
    time, end = gaze.time[rows[firsts]], gaze.time[rows[lasts]] + gaze.duration[rows[lasts]]
    return Fixations(*(values[is_inside(x, y, size)] for values in (time, end - time, x, y, firsts, lasts)))


def detected_fixations(gaze: Gaze, rows: np.ndarray, dispersion: float, shortest: float) -> Fixations:
    """Salvucci and Goldberg's I-DT, on one trial's samples.

    A fixation is a run of samples whose width plus height stays within `dispersion` pixels, and that lasts `shortest`
    seconds or more. Neighbours at one place are joined. It lies at its samples' mean.
    """
    time, x, y = gaze.time[rows], gaze.x[rows], gaze.y[rows]
    ends = time + gaze.duration[rows]
    firsts, lasts = _steady_runs(time, ends, _smoothed(time, x), _smoothed(time, y), dispersion, shortest).T
    shifts = np.hypot(*(np.diff(_range_means(values, firsts, lasts + 1)) for values in (x, y)))
    # A run that begins in a saccade's tail has used up its threshold, and noise then cuts it in two.
    joined = np.flatnonzero((shifts <= SAME_PLACE * dispersion) & (time[firsts[1:]] - ends[lasts[:-1]] <= LONGEST_GAP))
    firsts, lasts = np.delete(firsts, joined + 1), np.delete(lasts, joined)
    mean_x, mean_y = (_range_means(values, firsts, lasts + 1) for values in (x, y))
    return Fixations(time[firsts], ends[lasts] - time[firsts], mean_x, mean_y, firsts, lasts)


def column_values(cells: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    """(fixations,): the mean of the known numbers in each one's rows of a column, or the text of its middle row."""
    middle = cells[(firsts + lasts) // 2]
    if infer_dtype(cells) not in ("floating", "integer", "mixed-integer-float"):
        return middle
    counts = lasts - firsts + 1
    rows = np.arange(counts.sum()) + (firsts - (counts.cumsum() - counts)).repeat(counts)
    values = pd.Series(cells[rows], dtype=float).groupby(np.arange(len(counts)).repeat(counts))
    is_constant = values.min() == values.max()
    return values.mean().mask(is_constant, values.min()).to_numpy()  # a sum would round a constant


def _smoothed(time: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A fast tracker's noise would otherwise fill the threshold."""
    if np.diff(time).min(initial=np.inf) > SMOOTHING:
        return values
    return _range_means(values, time.searchsorted(time - SMOOTHING), time.searchsorted(time + SMOOTHING, "right"))


def _range_means(values: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    sums = np.append(0, values.cumsum())
    return (sums[ends] - sums[starts]) / (ends - starts)


@kernel()
def _steady_runs(
    time: np.ndarray, ends: np.ndarray, x: np.ndarray, y: np.ndarray, dispersion: float, shortest: float
) -> np.ndarray:
    """(fixations, 2): the first and last sample of each."""
    runs, count, first = np.empty((len(time), 2), np.int64), 0, 0
    while first < len(time):
        left, right, top, bottom, last = x[first], x[first], y[first], y[first], first
        while last + 1 < len(time) and time[last + 1] - ends[last] <= LONGEST_GAP:
            left, right = min(left, x[last + 1]), max(right, x[last + 1])
            top, bottom = min(top, y[last + 1]), max(bottom, y[last + 1])
            if right - left + bottom - top > dispersion:
                break
            last += 1
        if ends[last] - time[first] >= shortest - _ROUNDING:
            runs[count, 0], runs[count, 1] = first, last
            count, first = count + 1, last + 1
        else:
            first += 1
    return runs[:count]
