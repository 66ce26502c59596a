"""Free-energy saliency: the local entropy of what an autoregressive model fails to predict (MMS Eq. 3-8)."""

import numpy as np
from numba import njit

NEIGHBOURS = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])
PATCH_RADIUS = 2  # the predictor is trained on a 5 x 5 patch without its centre
ENTROPY_RADIUS = 3
RIDGE = 8.0  # squared grey levels, towards equal weights; about the rounding noise of a patch's 24 pixels


def surprise(planes: np.ndarray) -> np.ndarray:
    """Entropy in bits, float32, of uint8 planes (count, height, width)."""
    return local_entropy(np.rint(residuals(planes)).clip(-255, 255).astype(np.int16))


def residuals(planes: np.ndarray) -> np.ndarray:
    """Each pixel less its least-squares prediction from its eight neighbours (Eq. 3-6)."""
    reach = PATCH_RADIUS + 1
    padded = np.pad(planes, ((0, 0), (reach + 2, reach + 2), (reach, reach)), "symmetric")
    offsets = np.append(NEIGHBOURS @ (padded.shape[2], 1), 0)
    result = np.zeros(padded.shape, np.float32)
    for plane, out in zip(padded, result, strict=True):
        _residuals(plane.ravel().astype(np.float64), padded.shape[2], offsets, out.ravel())
    return result[:, reach + 2 : -reach - 2, reach:-reach]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _residuals(pixels: np.ndarray, stride: int, offsets: np.ndarray, out: np.ndarray) -> None:
    """Works on the flattened plane, so that every inner loop runs over adjacent pixels and vectorises."""
    # An entry of the normal equations depends only on the lag between its two pixels: 13 patch sums serve all 44.
    size = len(pixels)
    lags = np.zeros((2 * stride + 3), np.int64)
    sums, product, column = np.zeros((13, size)), np.zeros(size), np.zeros(size)
    count = 0
    for down in range(3):
        for across in range(0 if down == 0 else -2, 3):
            lag = down * stride + across
            lags[lag] = count
            later, total = pixels[lag:], sums[count, 2 * stride + 2 :]
            for i in range(size - lag):
                product[i] = pixels[i] * later[i]
            b, c, d, e = product[stride:], product[2 * stride :], product[3 * stride :], product[4 * stride :]
            for i in range(size - 4 * stride):
                column[i] = product[i] + b[i] + c[i] + d[i] + e[i]
            for i in range(size - 4 * stride - 4):
                total[i] = column[i] + column[i + 1] + column[i + 2] + column[i + 3] + column[i + 4] - c[i + 2]
            count += 1

    # Row j holds the upper triangle of Y'Y, then Y'x, then the pixel's own neighbours. Eliminating them together
    # gives the prediction without ever forming the weights.
    run = 48
    system, inverse, error = np.zeros((8, 10, run)), np.zeros(run), np.zeros(run)
    for start in range(5 * stride, size - 5 * stride, run):
        n = min(run, size - 5 * stride - start)
        for j in range(8):
            for k in range(j, 10):
                if k == 9:
                    source, ridge = pixels[start + offsets[j] :], 0.0
                else:
                    source = sums[lags[abs(offsets[j] - offsets[k])], start + min(offsets[j], offsets[k]) :]
                    ridge = RIDGE if k == j else RIDGE / 8 if k == 8 else 0.0
                for i in range(n):
                    system[j, k, i] = source[i] + ridge
        own = pixels[start:]
        for i in range(n):
            error[i] = own[i]
        for pivot in range(8):
            for i in range(n):
                inverse[i] = 1 / system[pivot, pivot, i]
                error[i] -= system[pivot, 8, i] * system[pivot, 9, i] * inverse[i]
            for j in range(pivot + 1, 8):
                for k in range(j, 10):
                    target, left, right = system[j, k], system[pivot, j], system[pivot, k]
                    for i in range(n):
                        target[i] -= left[i] * right[i] * inverse[i]
        for i in range(n):
            out[start + i] = error[i]


def local_entropy(values: np.ndarray) -> np.ndarray:
    """Shannon entropy in bits over a 7 x 7 window, of integers from -255 to 255 (Eq. 8)."""
    margin = (ENTROPY_RADIUS, ENTROPY_RADIUS)
    bins = np.pad(values + 255, ((0, 0), margin, margin), "symmetric").astype(np.uint16)
    shares = np.arange((2 * ENTROPY_RADIUS + 1) ** 2 + 1) / (2 * ENTROPY_RADIUS + 1) ** 2
    out = np.empty(values.shape, np.float32)
    _local_entropy(bins, np.diff(-shares * np.log2(np.maximum(shares, 1e-9))), out)
    return out


@njit(cache=True, nogil=True, fastmath=True)
def _local_entropy(bins: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    """Slides a histogram along each row. `gain[n]` is what a bin's (n + 1)th member adds to the entropy."""
    side = 2 * ENTROPY_RADIUS + 1
    for plane in range(out.shape[0]):
        for y in range(out.shape[1]):
            counts, entropy = np.zeros(511, np.uint8), 0.0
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
