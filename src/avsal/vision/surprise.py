"""Free-energy saliency: the local entropy of what an autoregressive model fails to predict (MMS Eq. 3-8).

The kernels work on flattened planes, so that every inner loop runs over adjacent pixels and vectorises. A step down
is then a step of `stride`, and the offset between two pixels is one number, their lag.
"""

import numpy as np

from avsal.core.kernels import kernel

NEIGHBOURS = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])
ORDER = len(NEIGHBOURS)
PATCH_RADIUS = 2  # the predictor is trained on a 5 x 5 patch without its centre
SIDE_MARGIN = PATCH_RADIUS + 1  # pixels that a patch and its neighbours reach
TOP_MARGIN = SIDE_MARGIN + 2  # and two lines more, which the lags run over
LAGS = 13  # between two pixels of a 3 x 3 block, counting opposite ones once
RIDGE = 8.0  # squared grey levels, towards equal weights; about the rounding noise of a patch's 24 pixels
RUN = 48  # pixels whose equations are solved side by side
TARGET, OWN = ORDER, ORDER + 1  # the columns of a system that follow those of Y'Y

ENTROPY_RADIUS = 3
LARGEST_RESIDUAL = 255


def surprise(planes: np.ndarray) -> np.ndarray:
    """Entropy in bits, float32 (count, height, width), of uint8 planes of that shape."""
    return local_entropy(np.rint(residuals(planes)).clip(-LARGEST_RESIDUAL, LARGEST_RESIDUAL).astype(np.int16))


def residuals(planes: np.ndarray) -> np.ndarray:
    """Each pixel of (count, height, width) less its least-squares prediction from its eight neighbours (Eq. 3-6)."""
    padded = np.pad(planes, ((0, 0), (TOP_MARGIN, TOP_MARGIN), (SIDE_MARGIN, SIDE_MARGIN)), "symmetric")
    stride = padded.shape[2]
    offsets = np.append(NEIGHBOURS @ (stride, 1), 0)  # of each neighbour, and then of the target itself
    result = np.zeros(padded.shape, np.float32)
    for plane, out in zip(padded, result, strict=True):
        _residuals(plane.ravel().astype(np.float64), stride, offsets, out.ravel())
    return result[:, TOP_MARGIN:-TOP_MARGIN, SIDE_MARGIN:-SIDE_MARGIN]


@kernel(fastmath=True)
def _residuals(pixels: np.ndarray, stride: int, offsets: np.ndarray, out: np.ndarray) -> None:
    """Solve each pixel's normal equations, a run of pixels at a time.

    Row j of a system holds the upper triangle of Y'Y, then Y'x, then the pixel's own neighbour j. Eliminating them
    together gives the prediction without ever forming the weights.
    """
    patch_sums, row_of_lag = _patch_sums(pixels, stride)
    system, inverse_pivot, residual = np.zeros((ORDER, OWN + 1, RUN)), np.zeros(RUN), np.zeros(RUN)
    end = len(pixels) - TOP_MARGIN * stride
    for start in range(TOP_MARGIN * stride, end, RUN):
        count = min(RUN, end - start)
        for row in range(ORDER):
            for column in range(row, OWN + 1):
                if column == OWN:
                    source, ridge = pixels[start + offsets[row] :], 0.0
                else:
                    lag, earlier = abs(offsets[row] - offsets[column]), min(offsets[row], offsets[column])
                    source = patch_sums[row_of_lag[lag], start + earlier :]
                    ridge = RIDGE * (column == row) + RIDGE / ORDER * (column == TARGET)
                for i in range(count):
                    system[row, column, i] = source[i] + ridge

        targets = pixels[start:]
        for i in range(count):
            residual[i] = targets[i]
        for pivot in range(ORDER):
            for i in range(count):
                inverse_pivot[i] = 1 / system[pivot, pivot, i]
                residual[i] -= system[pivot, TARGET, i] * system[pivot, OWN, i] * inverse_pivot[i]
            for row in range(pivot + 1, ORDER):
                for column in range(row, OWN + 1):
                    entry, left, above = system[row, column], system[pivot, row], system[pivot, column]
                    for i in range(count):
                        entry[i] -= left[i] * above[i] * inverse_pivot[i]
        for i in range(count):
            out[start + i] = residual[i]


@kernel(fastmath=True)
def _patch_sums(pixels: np.ndarray, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """(LAGS, pixels): over each pixel's patch, the sum of products of pixels a lag apart; and each lag's row in that.

    An entry of the normal equations depends only on the lag between its two pixels, so these serve them all.
    """
    size = len(pixels)
    to_centre = PATCH_RADIUS * (stride + 1)  # from a patch's top left pixel; also the longest lag
    sums, row_of_lag = np.zeros((LAGS, size)), np.zeros(to_centre + 1, np.int64)
    products, columns = np.zeros(size), np.zeros(size)
    row = 0
    for down in range(3):
        for across in range(0 if down == 0 else -2, 3):
            lag = down * stride + across
            later = pixels[lag:]
            for i in range(size - lag):
                products[i] = pixels[i] * later[i]

            second, middle = products[stride:], products[2 * stride :]
            fourth, fifth = products[3 * stride :], products[4 * stride :]
            for i in range(len(fifth)):
                columns[i] = products[i] + second[i] + middle[i] + fourth[i] + fifth[i]

            centred = sums[row, to_centre:]
            for i in range(len(fifth) - 2 * PATCH_RADIUS):
                whole_patch = columns[i] + columns[i + 1] + columns[i + 2] + columns[i + 3] + columns[i + 4]
                centred[i] = whole_patch - middle[i + PATCH_RADIUS]
            row_of_lag[lag] = row
            row += 1
    return sums, row_of_lag


def local_entropy(values: np.ndarray) -> np.ndarray:
    """Shannon entropy in bits over a 7 x 7 window (Eq. 8), of (count, height, width) integers from -255 to 255."""
    margin = (ENTROPY_RADIUS, ENTROPY_RADIUS)
    bins = np.pad(values + LARGEST_RESIDUAL, ((0, 0), margin, margin), "symmetric").astype(np.uint16)
    window = (2 * ENTROPY_RADIUS + 1) ** 2
    shares = np.arange(1, window + 1) / window
    entropy_of_bin = -shares * np.log2(shares)
    out = np.empty(values.shape, np.float32)
    _local_entropy(bins, np.diff(entropy_of_bin, prepend=0), out)
    return out


@kernel(fastmath=True)
def _local_entropy(bins: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    """Slides a histogram along each row. `gain[n]` is what a bin's (n + 1)th member adds to the entropy."""
    side = 2 * ENTROPY_RADIUS + 1
    for plane in range(out.shape[0]):
        for y in range(out.shape[1]):
            counts, entropy = np.zeros(2 * LARGEST_RESIDUAL + 1, np.uint8), 0.0
            for x in range(bins.shape[2]):
                for row in range(y, y + side):
                    entering = bins[plane, row, x]
                    entropy += gain[counts[entering]]
                    counts[entering] += 1
                if x >= side - 1:
                    out[plane, y, x - side + 1] = entropy
                    for row in range(y, y + side):
                        leaving = bins[plane, row, x - side + 1]
                        counts[leaving] -= 1
                        entropy -= gain[counts[leaving]]
