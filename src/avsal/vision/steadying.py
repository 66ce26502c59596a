"""Following a face from frame to frame. Its box is found only on key frames, and a walking face strays from it."""

from collections.abc import Sequence

import cv2
import numpy as np

from avsal.core.kernels import kernel
from avsal.core.maps import smooth_in_time

WINDOW = 16  # pixels of a view that are compared, on each side
REACH = 5  # pixels of a view by which a face may move in one frame, against its box
VIEW = WINDOW + 2 * REACH
VIEW_FACE = 22  # pixels: the side of a face's box in a view
ANCHORING = 0.35  # sigma, in seconds, over which the path is drawn back to the boxes, so that errors do not add up
STRONG_EDGE = 4.0  # grey levels for each pixel. A stronger one, as of a window behind a dark face, counts no more
DAMPING = 2.0  # added to the sums of squared gradients, so that a blank view stays with its box
MOST_ITERATIONS, CLOSE_ENOUGH = 6, 0.03  # the latter in pixels
_BELL = np.hanning(WINDOW + 4)[2:-2].astype(np.float32)


def cut_out(pictures: Sequence[np.ndarray], centres: np.ndarray, steps: np.ndarray, side: int) -> np.ndarray:
    """uint8 (frames, side, side) around (frames, 2) centres. `steps` is the pictures' pixels for each new one."""
    matrices = np.zeros((len(pictures), 2, 3))
    matrices[:, 0, 0] = matrices[:, 1, 1] = steps
    matrices[:, :, 2] = centres - 0.5 - steps[:, None] * (side - 1) / 2
    views = np.empty((len(pictures), side, side), np.uint8)
    for view, picture, matrix in zip(views, pictures, matrices, strict=True):
        cv2.warpAffine(picture, matrix, view.shape, view, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE)
    return views


def strays(pictures: Sequence[np.ndarray], times: np.ndarray, centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(frames, 2): how far a face is from its box in each grey picture. All but `times` is in the pictures' pixels."""
    steps = sizes / VIEW_FACE
    views = cut_out(pictures, centres, steps, VIEW)
    views = cv2.blur(views.reshape(-1, VIEW).astype(np.float32), (3, 3)).reshape(views.shape)
    shifts = np.zeros((len(views), 2))
    _find_shifts(views, shifts)
    path = np.cumsum(shifts * steps[:, None], 0)
    return path - smooth_in_time(path, times, ANCHORING)


@kernel(fastmath=True)
def _find_shifts(views: np.ndarray, shifts: np.ndarray) -> None:
    """Fill in how far the middle of each view has moved since the last, by Lucas and Kanade's method."""
    across, down = np.empty((WINDOW, WINDOW), np.float32), np.empty((WINDOW, WINDOW), np.float32)
    for index in range(1, len(views)):
        before, after = views[index - 1], views[index]
        xx, xy, yy = _weighted_gradients(before, across, down)
        determinant = xx * yy - xy * xy
        x = y = 0.0
        for _ in range(MOST_ITERATIONS):
            xt, yt = _mismatch(before, after, x, y, across, down)
            step_x, step_y = (xy * yt - yy * xt) / determinant, (xy * xt - xx * yt) / determinant
            x, y = min(max(x + step_x, -REACH), REACH - 1), min(max(y + step_y, -REACH), REACH - 1)
            if abs(step_x) + abs(step_y) < CLOSE_ENOUGH:
                break
        shifts[index] = x, y


@kernel(fastmath=True)
def _weighted_gradients(view: np.ndarray, across: np.ndarray, down: np.ndarray) -> tuple[float, float, float]:
    """Fill in the window's gradients times their weights, and return the sums of their products with the plain ones."""
    xx, xy, yy = np.float32(DAMPING), np.float32(0), np.float32(DAMPING)
    for row in range(WINDOW):
        above, line, below = view[REACH + row - 1], view[REACH + row], view[REACH + row + 1]
        for column in range(WINDOW):
            dx = np.float32(0.5) * (line[REACH + column + 1] - line[REACH + column - 1])
            dy = np.float32(0.5) * (below[REACH + column] - above[REACH + column])
            weight = _BELL[row] * _BELL[column] / (np.float32(1) + (dx * dx + dy * dy) / np.float32(STRONG_EDGE**2))
            across[row, column], down[row, column] = weight * dx, weight * dy
            xx += weight * dx * dx
            xy += weight * dx * dy
            yy += weight * dy * dy
    return float(xx), float(xy), float(yy)


@kernel(fastmath=True)
def _mismatch(
    before: np.ndarray, after: np.ndarray, x: float, y: float, across: np.ndarray, down: np.ndarray
) -> tuple[float, float]:
    """The change in the window, with `after` moved back by x and y, summed along each of the weighted gradients."""
    left, top = int(REACH + x), int(REACH + y)
    rightward, downward = np.float32(REACH + x - left), np.float32(REACH + y - top)
    xt = yt = np.float32(0)
    for row in range(WINDOW):
        upper, lower, old = after[top + row, left:], after[top + row + 1, left:], before[REACH + row, REACH:]
        for column in range(WINDOW):
            high = upper[column] + rightward * (upper[column + 1] - upper[column])
            low = lower[column] + rightward * (lower[column + 1] - lower[column])
            change = high + downward * (low - high) - old[column]
            xt += across[row, column] * change
            yt += down[row, column] * change
    return float(xt), float(yt)
