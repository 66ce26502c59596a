"""How well all the other observers' gaze predicts each point."""

import math

import numpy as np

from avsal.core.kernels import kernel
from avsal.studies.time_grid import GazePoints

_SQUARINGS = 10  # exp(-u) is (1 - u / 1024) ** 1024 to within 0.0003, and unlike exp that runs on vector units
_FARTHEST = 20  # of u, beyond which the result would soon be a denormal number, which is slow


def agreement(
    points: GazePoints,
    observer: np.ndarray,
    cell: np.ndarray,
    sigma: float,
    area: float,
    *,
    only_of_predictors: bool = False,
) -> np.ndarray:
    """(points,): the z-score of the other observers' gaze density at each point; NaN where no one else has gaze then.

    The density is a Gaussian of `sigma` pixels at each other point of that moment. It is averaged within each cell of
    the design and then over cells, so a large group has no more say than a small one. Its mean and deviation over the
    picture's `area` are those of everyone's density, which are the same for all of that moment's points.

    Args:
        observer: (trials,) whose each trial is. A person's other trials are left out with their own.
        cell: (trials,) from 0, and never falling; or -1 for a trial that is scored but predicts no one.
        only_of_predictors: leave those trials out of the mean and deviation too, so that they sway no other score.
    """
    x, y = (np.asarray(values / (2 * sigma), np.float32) for values in (points.x, points.y))
    starts = points.starts(int(points.moment.max(initial=-1)) + 1)
    owners, cells = (labels.astype(np.int32)[points.trial] for labels in (observer, cell))
    return _z_scores(starts, x, y, owners, cells, 2 * math.pi * sigma**2 / area, only_of_predictors)


@kernel(fastmath={"reassoc", "contract", "nsz"})
def _z_scores(
    starts: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    observer: np.ndarray,
    cell: np.ndarray,
    mean: float,
    only_of_predictors: bool,
) -> np.ndarray:
    """`x` and `y` are in units of two sigmas. `mean` is that of one Gaussian, with a peak of 1, over the picture."""
    scores = np.empty(len(x), np.float32)
    for moment in range(len(starts) - 1):
        start, end = starts[moment], starts[moment + 1]
        bounds = [start] + [point for point in range(start + 1, end) if cell[point] != cell[point - 1]] + [end]
        overlap, first_counted = 0.0, start
        if only_of_predictors and start < end and cell[start] < 0:
            first_counted = bounds[1]
        for point in range(start, end):
            density, cells = 0.0, 0
            for index in range(len(bounds) - 1):
                first, last = bounds[index], bounds[index + 1]
                overlaps, heights, others = _sums(
                    x[first:last], y[first:last], observer[first:last], x[point], y[point], observer[point]
                )
                if min(point, first) >= first_counted:
                    overlap += float(overlaps)
                if others and cell[first] >= 0:
                    density, cells = density + float(heights / others), cells + 1
            scores[point] = density / cells if cells else np.nan
        # The product of two Gaussians that are d apart has the mean `mean` / 2 * exp(-d² / 4 sigma²).
        variance = mean / 2 * overlap / (end - first_counted) ** 2 - mean**2
        for point in range(start, end):
            scores[point] = (scores[point] - mean) / math.sqrt(variance) if variance > 0 else np.nan
    return scores


@kernel(fastmath=True, inline=True)
def _sums(
    x: np.ndarray, y: np.ndarray, observer: np.ndarray, own_x: float, own_y: float, own: int
) -> tuple[np.float32, np.float32, np.float32]:
    """exp(-d² / 4 sigma²) summed over all the points; exp(-d² / 2 sigma²) over other people's; and their count."""
    overlaps = heights = others = np.float32(0)
    for i in range(len(x)):
        across, down = x[i] - own_x, y[i] - own_y
        u = min(across * across + down * down, np.float32(_FARTHEST))
        overlap = np.float32(1) - u * np.float32(0.5**_SQUARINGS)
        for _ in range(_SQUARINGS):
            overlap *= overlap
        is_other = np.float32(observer[i] != own)
        overlaps += overlap
        heights += is_other * overlap * overlap
        others += is_other
    return overlaps, heights, others
