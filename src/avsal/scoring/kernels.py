"""The loops behind the metrics. Each makes one pass with no temporary arrays, and sums in float64."""

import numpy as np

from avsal.core.kernels import kernel

compiled = kernel(fastmath={"reassoc", "contract", "nsz"})
_TILE = 128  # values compared together: few enough to span few levels, and enough to vectorise
_NEGLIGIBLE = 1e-30  # a smaller weight becomes 0 before it is a denormal number, which is slow


@compiled
def moments(values: np.ndarray, origin: float) -> tuple[float, float]:
    """The sum and the sum of squares, measured from `origin`."""
    total = squares = 0.0
    for i in range(len(values)):
        value = np.float64(values[i]) - origin
        total += value
        squares += value * value
    return total, squares


@compiled
def product_sum(first: np.ndarray, first_origin: float, second: np.ndarray, second_origin: float) -> float:
    """The dot product of two flat arrays, each measured from its origin."""
    total = 0.0
    for i in range(len(first)):
        total += (np.float64(first[i]) - first_origin) * (np.float64(second[i]) - second_origin)
    return total


@compiled
def overlap(p: np.ndarray, p_floor: float, p_scale: float, q: np.ndarray, q_floor: float, q_scale: float) -> float:
    """The sum of the minima of two flat arrays, each as (value - floor) * scale."""
    total = 0.0
    for i in range(len(p)):
        first, second = (np.float64(p[i]) - p_floor) * p_scale, (np.float64(q[i]) - q_floor) * q_scale
        total += first if first < second else second
    return total


@compiled
def odds(
    p: np.ndarray, p_floor: float, p_scale: float, q: np.ndarray, q_floor: float, q_scale: float, epsilon: float
) -> np.ndarray:
    """What KL takes the logarithm of. NumPy takes it, being several times faster at that."""
    ratios, kind = np.empty_like(p), p.dtype.type
    for i in range(len(p)):
        below = kind((np.float64(p[i]) - p_floor) * p_scale + epsilon)
        ratios[i] = kind(epsilon) + kind((np.float64(q[i]) - q_floor) * q_scale) / below
    return ratios


def count_below(values: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many values are under each of the rising `levels`, and how many are not over it.

    No sort is needed. Maps are smooth, so a tile of values spans few levels, and only those are compared.
    """
    return _count_below(_ordered_bits(values), _ordered_bits(levels))


def _ordered_bits(values: np.ndarray) -> np.ndarray:
    """Integers in the same order as the floats. The compiler vectorises their minima, and not those of floats."""
    bits = values.view(f"i{values.itemsize}")
    return bits if bits.min() >= 0 else np.where(bits < 0, np.iinfo(bits.dtype).min - bits, bits)


@compiled
def _count_below(values: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = len(levels)
    under, not_over, whole_tiles = np.zeros((3, count + 1), np.int64)
    for start in range(0, len(values), _TILE):
        tile = values[start : start + _TILE]
        low = high = tile[0]
        for i in range(len(tile)):
            low, high = min(low, tile[i]), max(high, tile[i])
        index = 0
        for k in range(count):
            index += levels[k] < low
        while index < count and levels[index] <= high:
            level, less, most = levels[index], np.int32(0), np.int32(0)
            for i in range(len(tile)):
                less = np.int32(less + np.int32(tile[i] < level))
                most = np.int32(most + np.int32(tile[i] <= level))
            under[index] += less
            not_over[index] += most
            index += 1
        whole_tiles[index] += len(tile)
    whole = np.cumsum(whole_tiles)
    return (under + whole)[:count], (not_over + whole)[:count]


@compiled
def add_blobs(picture: np.ndarray, rows: np.ndarray, columns: np.ndarray, bell: np.ndarray, reflect: bool) -> None:
    """Add the outer product of `bell` with itself around each point."""
    down, across = np.empty(picture.shape[0], picture.dtype), np.empty(picture.shape[1], picture.dtype)
    for point in range(len(rows)):
        top, bottom = _lay(down, rows[point], bell, reflect)
        left, right = _lay(across, columns[point], bell, reflect)
        profile = across[left:right]
        for row in range(top, bottom):
            line, weight = picture[row, left:right], down[row]
            for i in range(len(profile)):
                line[i] += weight * profile[i]


@compiled
def _lay(profile: np.ndarray, centre: int, bell: np.ndarray, reflect: bool) -> tuple[int, int]:
    """Write `bell` around `centre`, and return the range that it covers."""
    size, radius = len(profile), len(bell) // 2
    profile[:] = 0
    for i in range(len(bell)):
        at = centre - radius + i
        if 0 <= at < size:
            profile[at] += bell[i]
        elif reflect:
            at %= 2 * size
            profile[min(at, 2 * size - 1 - at)] += bell[i]
    return max(centre - radius, 0), min(centre + radius + 1, size)


@compiled
def maximise_likelihood(likelihoods: np.ndarray, tolerance: float, rounds: int) -> np.ndarray:
    """EM for mixing weights, from (points, cues) likelihoods with no row of zeros."""
    points, cues = likelihoods.shape
    weights, shares = np.full(cues, 1 / cues), np.empty(cues)
    for _ in range(rounds):
        shares[:] = 0
        for point in range(points):
            mixed = 0.0
            for cue in range(cues):
                mixed += weights[cue] * likelihoods[point, cue]
            for cue in range(cues):
                shares[cue] += weights[cue] * likelihoods[point, cue] / mixed
        change = 0.0
        for cue in range(cues):
            change = max(change, abs(shares[cue] / points - weights[cue]))
            weights[cue] = shares[cue] / points if shares[cue] > _NEGLIGIBLE else 0.0
        if change < tolerance:
            break
    return weights
