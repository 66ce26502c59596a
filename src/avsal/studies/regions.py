"""Which box a point is in: a face, or a part of one."""

import numpy as np

from avsal.core.kernels import kernel
from avsal.studies.time_grid import GazePoints

NOTHING = -1


def nearest_of(corners: np.ndarray, owner: np.ndarray, points: GazePoints, margin: float) -> np.ndarray:
    """As `nearest_box` where all owners have as many boxes, (owners, boxes, 4); and counted within the owner's."""
    count = corners.shape[1]
    starts = np.arange(len(corners) + 1) * count
    rows = nearest_box(corners.reshape(-1, 4), starts, owner, points.x, points.y, margin)
    return np.where(rows == NOTHING, NOTHING, rows % count)


@kernel()
def nearest_box(
    corners: np.ndarray, starts: np.ndarray, owner: np.ndarray, x: np.ndarray, y: np.ndarray, margin: float
) -> np.ndarray:
    """(points,): the row of the nearest box within `margin` pixels, or `NOTHING`. Of several, the smallest.

    `corners` is (rows, 4): left, top, right and bottom, or NaN for a box that is absent. Each point has an `owner`,
    such as its frame, whose boxes are the rows from `starts[owner]` and before `starts[owner + 1]`.
    """
    found = np.full(len(owner), NOTHING, np.int32)
    for point in range(len(owner)):
        least_distance, least_size = margin**2, np.inf
        for row in range(starts[owner[point]], starts[owner[point] + 1]):
            left, top, right, bottom = corners[row, 0], corners[row, 1], corners[row, 2], corners[row, 3]
            if np.isnan(left):
                continue
            across, down = max(left - x[point], x[point] - right, 0.0), max(top - y[point], y[point] - bottom, 0.0)
            distance, size = across**2 + down**2, (right - left) * (bottom - top)
            if distance < least_distance or (distance == least_distance and size < least_size):
                found[point], least_distance, least_size = row, distance, size
    return found
