"""Which box a look is in: a face, a part of one, or one of the user's areas."""

from typing import NamedTuple

import numpy as np

from avsal.core.kernels import kernel
from avsal.studies.moments import Looks

NOTHING = -1


class Boxes(NamedTuple):
    """Moment m has the rows of `corners` from `starts[m]` and before `ends[m]`."""

    corners: np.ndarray  # (rows, 4): left, top, right and bottom in video pixels
    starts: np.ndarray
    ends: np.ndarray

    def looked_at(self, looks: Looks, margin: float) -> np.ndarray:
        """(looks,): the row of the nearest box within `margin` pixels, or `NOTHING`. Of several, the smallest."""
        return _nearest(self.corners, self.starts, self.ends, looks.moment, looks.x, looks.y, margin)


def nearest_of(corners: np.ndarray, count: int, owner: np.ndarray, looks: Looks, margin: float) -> np.ndarray:
    """As `Boxes.looked_at`, among the `count` boxes of each look's `owner`, (looks,); and counted within those.

    `corners` is (owners, count, 4), with NaN for a box that is absent.
    """
    starts = np.arange(len(corners)) * count
    rows = Boxes(corners.reshape(-1, 4), starts, starts + count).looked_at(looks._replace(moment=owner), margin)
    return np.where(rows == NOTHING, NOTHING, rows % count)


@kernel()
def _nearest(
    corners: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    moment: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    margin: float,
) -> np.ndarray:
    found = np.full(len(moment), NOTHING, np.int32)
    for look in range(len(moment)):
        least_distance, least_size = margin**2, np.inf
        for row in range(starts[moment[look]], ends[moment[look]]):
            left, top, right, bottom = corners[row, 0], corners[row, 1], corners[row, 2], corners[row, 3]
            if np.isnan(left):
                continue
            across, down = max(left - x[look], x[look] - right, 0.0), max(top - y[look], y[look] - bottom, 0.0)
            distance, size = across**2 + down**2, (right - left) * (bottom - top)
            if distance < least_distance or (distance == least_distance and size < least_size):
                found[look], least_distance, least_size = row, distance, size
    return found
