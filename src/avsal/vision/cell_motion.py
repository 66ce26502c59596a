"""Each small cell's change and motion from one frame to the next: what the networks of hearing see of a picture."""

import numpy as np

from avsal.core.kernels import kernel

SIGNALS = ("brightness", "edges", "signed change", "change", "flow across", "flow down")
LEAST_CONTRAST = 4.0  # grey levels; keeps a blank picture's noise from being levelled up
FAINT_CHANGE = 0.02  # of the contrast: changes grow linearly up to here, and as a square root beyond
FAINT_EDGE = 0.05  # of the contrast, for each pixel: flow fades out on weaker gradients
SLOW_FLOW = 0.1  # pixels a frame: flow grows linearly up to here, and as a square root beyond


def cell_motion(frames: np.ndarray, cell: int, *, steady: bool) -> np.ndarray:
    """Describe each square of `cell` pixels by the six `SIGNALS`, each of about unit size at most.

    The picture's brightness and contrast do not matter. The first frame has no change.

    Args:
        frames: uint8 (frames, height, width).
        cell: pixels on a cell's side. Pixels beyond the last whole cell are left out.
        steady: whether to take away the shift of the whole picture first, such as that of a head.

    Returns:
        float32 (frames, 6, height // cell, width // cell).
    """
    count, height, width = frames.shape
    signals = np.empty((count, len(SIGNALS), height // cell, width // cell), np.float32)
    _describe_frames(np.ascontiguousarray(frames), cell, steady, signals)
    return signals


@kernel(fastmath=True)
def _describe_frames(frames: np.ndarray, cell: int, steady: bool, signals: np.ndarray) -> None:
    count, height, width = frames.shape
    planes = np.zeros((4, height * width), np.float32)
    grey, dx, dy, dt = planes[0], planes[1], planes[2], planes[3]  # unpacking would hide that each is contiguous
    sums = np.empty((len(SIGNALS), width), np.float32)
    for index in range(count):
        _gradients(frames[max(index - 1, 0)].ravel(), frames[index].ravel(), width, grey, dx, dy, dt)
        if steady:
            _remove_shift(dx, dy, dt)
        _sum_cells(grey, dx, dy, dt, cell, sums, signals[index])
        _compress(signals[index].reshape(len(SIGNALS), -1))


@kernel(fastmath=True)
def _gradients(
    before: np.ndarray, after: np.ndarray, width: int, grey: np.ndarray, dx: np.ndarray, dy: np.ndarray, dt: np.ndarray
) -> None:
    """Fill in the pair's mean picture and its gradients, in units of its contrast. All are flat rows of pixels."""
    half, size = np.float32(0.5), len(grey)
    total = squares = np.float32(0)
    for at in range(size):
        grey[at] = half * (np.float32(before[at]) + np.float32(after[at]))
        total += grey[at]
        squares += grey[at] * grey[at]
    mean = total / np.float32(size)
    gain = np.float32(1 / (np.sqrt(abs(squares / size - mean * mean)) + LEAST_CONTRAST))
    for at in range(size):
        grey[at] = gain * (grey[at] - mean)
        dt[at] = gain * (np.float32(after[at]) - np.float32(before[at]))
    for step, gradient in ((1, dx), (width, dy)):
        inner, ahead = gradient[step:], grey[2 * step :]
        for at in range(len(ahead)):
            inner[at] = half * (ahead[at] - grey[at])
    dx[::width] = 0
    dx[width - 1 :: width] = 0


@kernel(fastmath=True)
def _remove_shift(dx: np.ndarray, dy: np.ndarray, dt: np.ndarray) -> None:
    """Take from `dt` what one shift of the whole picture explains (Lucas and Kanade's least squares)."""
    xx = yy = np.float32(FAINT_EDGE**2)
    xy = xt = yt = np.float32(0)
    for at in range(len(dt)):
        xx += dx[at] * dx[at]
        xy += dx[at] * dy[at]
        yy += dy[at] * dy[at]
        xt += dx[at] * dt[at]
        yt += dy[at] * dt[at]
    determinant = max(xx * yy - xy * xy, np.float32(1e-4) * xx * yy)
    across, down = (xy * yt - yy * xt) / determinant, (xy * xt - xx * yt) / determinant
    for at in range(len(dt)):
        dt[at] += across * dx[at] + down * dy[at]


@kernel(fastmath=True)
def _sum_cells(
    grey: np.ndarray, dx: np.ndarray, dy: np.ndarray, dt: np.ndarray, cell: int, sums: np.ndarray, means: np.ndarray
) -> None:
    """Each cell's mean of the six products behind `SIGNALS`. Summing down first lets the loops be vectorised."""
    width, share = sums.shape[1], np.float32(1 / cell**2)
    for row in range(means.shape[1]):
        sums[:] = 0
        for y in range(row * cell, (row + 1) * cell):
            line = slice(y * width, (y + 1) * width)
            _add_line(grey[line], dx[line], dy[line], dt[line], sums)
        for signal in range(len(SIGNALS)):
            for column in range(means.shape[2]):
                total = np.float32(0)
                for x in range(cell):
                    total += sums[signal, np.uintp(column * cell + x)]
                means[signal, row, column] = share * total


@kernel(fastmath=True, inline=True)
def _add_line(grey: np.ndarray, dx: np.ndarray, dy: np.ndarray, dt: np.ndarray, sums: np.ndarray) -> None:
    for x in range(len(grey)):
        sums[0, x] += grey[x]
        sums[1, x] += dx[x] * dx[x] + dy[x] * dy[x]
        sums[2, x] += dt[x]
    for x in range(len(grey)):
        sums[3, x] += abs(dt[x])
        sums[4, x] -= dx[x] * dt[x]
        sums[5, x] -= dy[x] * dt[x]


@kernel(fastmath=True)
def _compress(means: np.ndarray) -> None:
    """From (6, cells) mean products to `SIGNALS`, in place."""
    edges = means[1]
    for flow in means[4:]:
        for at in range(len(flow)):
            flow[at] = _signed_root(flow[at] / (edges[at] + np.float32(FAINT_EDGE**2)), np.float32(SLOW_FLOW))
    for change in means[2:4]:
        for at in range(len(change)):
            change[at] = np.float32(2) * _signed_root(change[at], np.float32(FAINT_CHANGE))
    for at in range(len(edges)):
        edges[at] = np.sqrt(edges[at])


@kernel(fastmath=True, inline=True)
def _signed_root(value: np.float32, knee: np.float32) -> np.float32:
    return value / np.sqrt(abs(value) + knee)
