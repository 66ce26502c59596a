"""Dense optical flow by pyramidal Lucas-Kanade, with a confidence that is low where the picture is plain."""

import numpy as np

from avsal.core.kernels import kernel
from avsal.core.maps import halve

LEVELS = 4  # of the pyramid; each doubles the motion that can be followed
SMALLEST_HALVED = 16  # pixels on the short side; a smaller level is the pyramid's last
STIFFNESS = 10.0  # squared grey levels a pixel; weaker texture than this keeps the coarser level's flow
BATCH = 32  # pairs at a time, which bounds the pyramid's memory

XX, XY, YY, XT, YT = range(5)  # the structure tensor's terms: products of the derivatives across, down and in time
TERMS = 5
RIM = 2  # cells that the window, with its binomial weights of 1 4 6 4 1, reaches to each side
# No sum is divided down to a mean: derivatives span 2 pixels, a cell holds 4, and the window's weights add up to 16².
TENSOR_SCALE = 2**2 * 4 * 16**2


def optical_flow(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The flow between paired grey frames (pairs, height, width), from 0 to 255, in cells of 2 x 2 pixels.

    Returns float32 (pairs, 3, height // 2, width // 2): x and y in those cells, and a confidence from 0 to 1.
    """
    flow = np.empty((len(before), 3, before.shape[1] // 2, before.shape[2] // 2), np.float32)
    for start in range(0, len(before), BATCH):
        batch = slice(start, start + BATCH)
        pyramid = [np.stack([before[batch], after[batch]], 1).astype(np.float32)]
        while len(pyramid) < LEVELS and min(pyramid[-1].shape[2:]) >= SMALLEST_HALVED:
            pyramid.append(halve(pyramid[-1]))
        coarser = np.zeros((len(pyramid[0]), 3, 1, 1), np.float32)
        for pairs in reversed(pyramid):
            finer = np.empty((len(pairs), 3, pairs.shape[2] // 2, pairs.shape[3] // 2), np.float32)
            _refine(pairs, coarser, finer)
            coarser = finer
        flow[batch] = coarser
    return flow


@kernel(fastmath=True)
def _refine(pairs: np.ndarray, coarser: np.ndarray, flow: np.ndarray) -> None:
    """One step of Lucas-Kanade for each cell, starting from the coarser level's flow."""
    count, _, height, width = pairs.shape
    rows, columns = height // 2, width // 2
    dx = np.zeros((2, width), np.float32)  # the derivatives on a row of cells' two lines of pixels
    dy = np.zeros((2, width), np.float32)
    dt = np.zeros((2, width), np.float32)
    products = np.zeros((TERMS, columns + 2 * RIM), np.float32)  # these two have a rim of zeros for the window
    summed_across = np.zeros((TERMS, rows + 2 * RIM, columns), np.float32)
    tensor = np.zeros((TERMS, columns), np.float32)
    for pair in range(count):
        before, after = pairs[pair, 0], pairs[pair, 1]
        start, out = coarser[pair], flow[pair]
        for row in range(rows):
            _warped_difference(before, after, start, row, out, dt)
            _gradients(before, row, dx, dy)
            _sum_in_cells(dx, dx, products, XX)
            _sum_in_cells(dx, dy, products, XY)
            _sum_in_cells(dy, dy, products, YY)
            _sum_in_cells(dx, dt, products, XT)
            _sum_in_cells(dy, dt, products, YT)
            _window_across(products, row, summed_across)
        for row in range(rows):
            _window_down(summed_across, row, tensor)
            _solve(tensor, row, out)


@kernel(fastmath=True, inline=True)
def _warped_difference(
    before: np.ndarray, after: np.ndarray, coarser: np.ndarray, row: int, flow: np.ndarray, dt: np.ndarray
) -> None:
    """Start a row of `flow` from the coarser level's, and set `dt` to what that leaves unexplained."""
    height, width = before.shape
    zero, two, one_on = np.float32(0), np.float32(2), np.uintp(1)  # unsigned indices need no test for wrapping
    coarse_row = min(row // 2, coarser.shape[1] - 1)
    for column in range(width // 2):
        coarse_column = min(column // 2, coarser.shape[2] - 1)
        u = two * coarser[0, coarse_row, coarse_column]
        v = two * coarser[1, coarse_row, coarse_column]
        flow[0, row, column], flow[1, row, column] = u, v

        # Where the cell's top left pixel lands: a whole pixel and a fraction. One that leaves the picture says nothing.
        x, y = two * (np.float32(column) + u), two * (np.float32(row) + v)
        inside = np.float32(-0.5 <= x <= width - 1.5 and -0.5 <= y <= height - 1.5)
        x = min(max(x, zero), np.float32(width - 2))
        y = min(max(y, zero), np.float32(height - 2))
        whole_x, whole_y = min(int(x), width - 3), min(int(y), height - 3)
        part_x, part_y = x - np.float32(whole_x), y - np.float32(whole_y)

        # Bilinear interpolation of the cell's four pixels, from three lines.
        first, second, third = np.uintp(whole_y), np.uintp(whole_y + 1), np.uintp(whole_y + 2)
        for side in range(2):
            there, here = np.uintp(whole_x + side), np.uintp(2 * column + side)
            top = _between(after[first, there], after[first, there + one_on], part_x)
            middle = _between(after[second, there], after[second, there + one_on], part_x)
            bottom = _between(after[third, there], after[third, there + one_on], part_x)
            dt[0, here] = inside * (before[2 * row, here] - _between(top, middle, part_y))
            dt[1, here] = inside * (before[2 * row + 1, here] - _between(middle, bottom, part_y))


@kernel(fastmath=True, inline=True)
def _between(start: np.float32, end: np.float32, share: np.float32) -> np.float32:
    return start + share * (end - start)


@kernel(fastmath=True, inline=True)
def _gradients(picture: np.ndarray, row: int, dx: np.ndarray, dy: np.ndarray) -> None:
    """Central differences on the two lines of a row of cells. The first and last pixels stay zero."""
    height, width = picture.shape
    for line in range(2):
        y = 2 * row + line
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width - 2):
            dx[line, x + 1] = picture[y, x + 2] - picture[y, x]
            dy[line, x + 1] = picture[below, x + 1] - picture[above, x + 1]


@kernel(fastmath=True, inline=True)
def _sum_in_cells(one: np.ndarray, other: np.ndarray, products: np.ndarray, term: int) -> None:
    for column in range(one.shape[1] // 2):
        left, right = 2 * column, 2 * column + 1
        upper = one[0, left] * other[0, left] + one[0, right] * other[0, right]
        lower = one[1, left] * other[1, left] + one[1, right] * other[1, right]
        products[term, column + RIM] = upper + lower


@kernel(fastmath=True, inline=True)
def _binomial(a: np.float32, b: np.float32, centre: np.float32, d: np.float32, e: np.float32) -> np.float32:
    return a + e + np.float32(4) * (b + d) + np.float32(6) * centre


@kernel(fastmath=True, inline=True)
def _window_across(products: np.ndarray, row: int, out: np.ndarray) -> None:
    for term in range(TERMS):
        line = products[term]
        for x in range(out.shape[2]):
            out[term, row + RIM, x] = _binomial(line[x], line[x + 1], line[x + 2], line[x + 3], line[x + 4])


@kernel(fastmath=True, inline=True)
def _window_down(summed_across: np.ndarray, row: int, tensor: np.ndarray) -> None:
    for term in range(TERMS):
        lines = summed_across[term, row:]
        for x in range(tensor.shape[1]):
            tensor[term, x] = _binomial(lines[0, x], lines[1, x], lines[2, x], lines[3, x], lines[4, x])


@kernel(fastmath=True, inline=True)
def _solve(tensor: np.ndarray, row: int, flow: np.ndarray) -> None:
    """Add the least-squares step, of at most one cell each way, to a row of `flow`, and set its confidence."""
    stiffness, longest = np.float32(STIFFNESS * TENSOR_SCALE), np.float32(1)
    for x in range(tensor.shape[1]):
        xx, xy, yy = tensor[XX, x] + stiffness, tensor[XY, x], tensor[YY, x] + stiffness
        xt, yt = tensor[XT, x], tensor[YT, x]
        determinant = xx * yy - xy * xy
        flow[0, row, x] += min(max((yy * xt - xy * yt) / determinant, -longest), longest)
        flow[1, row, x] += min(max((xx * yt - xy * xt) / determinant, -longest), longest)
        texture = tensor[XX, x] + tensor[YY, x]
        flow[2, row, x] = texture / (texture + stiffness)
