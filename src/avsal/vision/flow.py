"""Dense optical flow by pyramidal Lucas-Kanade.

OpenCV's dense methods invent motion where the picture is plain, which misleads every cue that follows small
movements. This one says how sure it is, and is several times as fast at this size.
"""

import numpy as np
from numba import njit

from avsal.core.maps import halve

LEVELS = 4  # follows about a tenth of the long side from frame to frame
STIFFNESS = 10.0  # squared grey levels a pixel; weaker texture than this keeps the coarser level's flow
_BATCH = 32  # pairs at a time, to stay within the processor's cache


def optical_flow(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The flow between paired frames (pairs, height, width), at half their size.

    Returns float32 (pairs, 3, height // 2, width // 2): x and y in those cells, and a confidence from 0 to 1.
    """
    flow = np.empty((len(before), 3, before.shape[1] // 2, before.shape[2] // 2), np.float32)
    for at in range(0, len(before), _BATCH):
        pyramid = [np.stack([before[at : at + _BATCH], after[at : at + _BATCH]], 1).astype(np.float32)]
        while len(pyramid) < LEVELS and min(pyramid[-1].shape[2:]) >= 16:
            pyramid.append(halve(pyramid[-1]))
        coarser = np.zeros((len(pyramid[0]), 3, 1, 1), np.float32)
        for pairs in reversed(pyramid):
            finer = np.empty((len(pairs), 3, pairs.shape[2] // 2, pairs.shape[3] // 2), np.float32)
            _refine(pairs, coarser, finer)
            coarser = finer
        flow[at : at + _BATCH] = coarser
    return flow


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _refine(pairs: np.ndarray, coarser: np.ndarray, flow: np.ndarray) -> None:
    """One step of Lucas-Kanade for each cell of 2 x 2 pixels, starting from the coarser level's flow."""
    count, _, height, width = pairs.shape
    rows, columns = height // 2, width // 2
    # xx, xy, yy, xt and yt, with a rim of zeros for the window to run over
    sums, across = np.zeros((5, rows + 4, columns + 4), np.float32), np.zeros((5, rows + 4, columns), np.float32)
    window = np.zeros((5, columns), np.float32)
    dx, dy, change = (
        np.zeros((2, width), np.float32),
        np.zeros((2, width), np.float32),
        np.zeros((2, width), np.float32),
    )
    two, four, six, stiffness = np.float32(2), np.float32(4), np.float32(6), np.float32(STIFFNESS * 4 * 4 * 256)
    for pair in range(count):
        before, after, out = pairs[pair, 0], pairs[pair, 1], flow[pair]
        for row in range(rows):
            above = min(row // 2, coarser.shape[2] - 1)
            for column in range(columns):
                left = min(column // 2, coarser.shape[3] - 1)
                u, v = two * coarser[pair, 0, above, left], two * coarser[pair, 1, above, left]
                out[0, row, column], out[1, row, column] = u, v
                x, y = two * (np.float32(column) + u), two * (np.float32(row) + v)
                inside = np.float32(-0.5 <= x <= width - 1.5 and -0.5 <= y <= height - 1.5)
                x, y = (
                    min(max(x, np.float32(0)), np.float32(width - 2)),
                    min(max(y, np.float32(0)), np.float32(height - 2)),
                )
                i, j = min(int(y), height - 3), min(int(x), width - 3)
                x, y = x - np.float32(j), y - np.float32(i)
                for step in range(2):
                    at, own = np.uintp(j + step), np.uintp(2 * column + step)
                    a, b, c = after[np.uintp(i)], after[np.uintp(i + 1)], after[np.uintp(i + 2)]
                    top = a[at] + x * (a[at + np.uintp(1)] - a[at])
                    middle = b[at] + x * (b[at + np.uintp(1)] - b[at])
                    bottom = c[at] + x * (c[at + np.uintp(1)] - c[at])
                    change[0, own] = inside * (before[2 * row, own] - top - y * (middle - top))
                    change[1, own] = inside * (before[2 * row + 1, own] - middle - y * (bottom - middle))
            for step in range(2):
                line = before[2 * row + step]
                up, down = before[max(2 * row + step - 1, 0)], before[min(2 * row + step + 1, height - 1)]
                for k in range(width - 2):
                    dx[step, k + 1] = line[k + 2] - line[k]
                    dy[step, k + 1] = down[k + 1] - up[k + 1]
            for term in range(5):
                one, other = dx if term < 2 or term == 3 else dy, dx if term == 0 else dy if term < 3 else change
                for column in range(columns):
                    sums[term, row + 2, column + 2] = (
                        one[0, 2 * column] * other[0, 2 * column]
                        + one[0, 2 * column + 1] * other[0, 2 * column + 1]
                        + one[1, 2 * column] * other[1, 2 * column]
                        + one[1, 2 * column + 1] * other[1, 2 * column + 1]
                    )
                s, total = sums[term, row + 2], across[term, row + 2]
                for k in range(columns):
                    total[k] = s[k] + s[k + 4] + four * (s[k + 1] + s[k + 3]) + six * s[k + 2]
        for row in range(rows):
            for term in range(5):
                t = across[term]
                for k in range(columns):
                    window[term, k] = (
                        t[row, k] + t[row + 4, k] + four * (t[row + 1, k] + t[row + 3, k]) + six * t[row + 2, k]
                    )
            for k in range(columns):
                xx, xy, yy = window[0, k] + stiffness, window[1, k], window[2, k] + stiffness
                xt, yt, determinant = window[3, k], window[4, k], xx * yy - xy * xy
                out[0, row, k] += min(max((yy * xt - xy * yt) / determinant, np.float32(-1)), np.float32(1))
                out[1, row, k] += min(max((xx * yt - xy * xt) / determinant, np.float32(-1)), np.float32(1))
                out[2, row, k] = (xx + yy - two * stiffness) / (xx + yy - stiffness)
