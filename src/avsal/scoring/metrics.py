"""Saliency metrics, as pure functions of one frame.

`saliency` and `density` (the blurred gaze) are (height, width) arrays of one shape, at any scale. `points` is (n, 2):
x and y in the map's pixels from its top left. Each point counts, repeats too, and with no point the result is NaN.
Defaults are pysaliency's; options give the MIT benchmark's older forms.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from avsal.core.errors import AvsalError
from avsal.scoring import kernels
from avsal.scoring.transport import transport_cost

__all__ = [
    "Map", "auc", "auc_borji", "auc_judd", "cc", "emd", "gaze_density", "information_gain", "kl", "nss",
    "relative_gain", "shuffled_auc", "sim",
]  # fmt: skip

EPSILON = 2.2204e-16  # as both benchmarks write it
LOWER_IS_BETTER = ("kl", "emd")
MIT_ROUNDS = 100  # draws of negatives in MIT's AUC-Borji and sAUC
_MIT_THRESHOLDS = 11  # a tenth of the map's range apart
_MAX_SIGMA = 1e5  # pixels
_BLUR_REACH = 4  # sigmas, where SciPy and OpenCV cut a Gaussian too
_MAX_EMD_CELLS = 10_000
_NO_MASS = 1e-12


class Map:
    """A map with its statistics. Any metric takes one in place of an array, so that several can share the work."""

    def __init__(self, values: ArrayLike) -> None:
        values = np.asarray(values)
        self.values: np.ndarray = np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else np.float64)
        if values.ndim != 2 or values.size == 0:
            raise AvsalError(f"map: cannot score shape {values.shape}; give one frame, as (height, width)")
        self.flat = self.values.reshape(-1)
        self.low, self.high = float(self.flat.min()), float(self.flat.max())
        if not math.isfinite(self.low + self.high):
            raise AvsalError("map: holds NaN or infinity; give finite values")
        total, squares = kernels.moments(self.flat, self.low)
        self.mean = self.low + total / values.size
        self.deviation = math.sqrt(max(squares / values.size - (total / values.size) ** 2, 0))

    def at(self, points: ArrayLike) -> np.ndarray:
        """The values, (n,), at (n, 2) points."""
        return self.values[_pixels(points, self.values.shape)]

    def as_density(self, rescale: bool = False) -> tuple[float, float]:
        """What to subtract, and then multiply by, for a sum of 1. A map with no mass becomes uniform."""
        floor = self.low if rescale or self.low < 0 else 0.0
        if self.mean <= floor:
            floor -= max(1.0, abs(floor))
        return floor, 1 / ((self.mean - floor) * self.flat.size)


MapLike = ArrayLike | Map


def gaze_density(points: ArrayLike, shape: tuple[int, int], sigma: float, *, reflect: bool = False) -> np.ndarray:
    """A Gaussian of `sigma` pixels and unit mass at each point. What falls outside is lost, or with `reflect` kept."""
    if not 0 < sigma < _MAX_SIGMA:
        raise AvsalError(f"sigma cannot be {sigma}; give a blur in pixels, above 0")
    density = np.zeros(shape, np.float32)
    kernels.add_blobs(density, *_pixels(points, shape), _bell(sigma), reflect)
    return density


def nss(saliency: MapLike, points: ArrayLike, *, ddof: int = 0, patch: int = 1) -> float:
    """Normalised scanpath saliency: the mean z-score at the points; 0 for a flat map.

    With `patch`, each point stands for a square that many pixels wide (Coutrot and Guyader use 15).
    """
    saliency = _map(saliency)
    if patch == 1:
        values = saliency.at(points)
    else:
        tops, lefts = (index - patch // 2 for index in _pixels(points, saliency.values.shape))
        squares = [
            saliency.values[max(y, 0) : y + patch, max(x, 0) : x + patch] for y, x in zip(tops, lefts, strict=True)
        ]
        values = np.concatenate([[], *squares], axis=None)
    if not len(values):
        return math.nan
    if not saliency.deviation:
        return 0.0
    deviation = saliency.deviation * math.sqrt(saliency.flat.size / (saliency.flat.size - ddof))
    return (float(values.sum(dtype=np.float64)) / len(values) - saliency.mean) / deviation


def cc(saliency: MapLike, density: MapLike) -> float:
    """Pearson's correlation; 0 for a flat map, and NaN for a flat density."""
    p, q = _pair(saliency, density)
    if not (p.deviation and q.deviation):
        return 0.0 if q.deviation else math.nan
    return kernels.product_sum(p.flat, p.mean, q.flat, q.mean) / p.flat.size / p.deviation / q.deviation


def sim(saliency: MapLike, density: MapLike, *, rescale: bool = False) -> float:
    """The mass that the two share, from 0 to 1. With `rescale`, each first loses its minimum, as in MIT's code."""
    p, q = _pair(saliency, density)
    return kernels.overlap(p.flat, *p.as_density(rescale), q.flat, *q.as_density(rescale))


def kl(saliency: MapLike, density: MapLike) -> float:
    """Kullback-Leibler divergence of the map from the density, in nats. Lower is better."""
    p, q = _pair(saliency, density)
    floor, scale = q.as_density()
    ratios = kernels.odds(p.flat, *p.as_density(), q.flat, floor, scale, EPSILON)
    return kernels.product_sum(q.flat, floor, np.log(ratios, out=ratios), 0.0) * scale


def auc(saliency: MapLike, points: ArrayLike) -> float:
    """AUC by rank: the mean share of all pixels that are under a point's value, ties counting half."""
    saliency = _map(saliency)
    return _rank_auc(saliency.at(points), saliency.flat)


def auc_judd(saliency: MapLike, points: ArrayLike, *, jitter: float = 0.0, seed: int = 42) -> float:
    """AUC with the points' values as thresholds, and the pixels without a point as negatives.

    `jitter` is the deviation of noise that breaks ties; the benchmarks use 1e-7.
    """
    saliency = _map(saliency)
    if jitter:
        saliency = Map(saliency.values + jitter * np.random.RandomState(seed).randn(*saliency.values.shape))
    pixels = np.ravel_multi_index(_pixels(points, saliency.values.shape), saliency.values.shape)
    levels, looked_at = np.sort(saliency.flat[pixels]), np.sort(saliency.flat[np.unique(pixels)])
    negatives = saliency.flat.size - len(looked_at)
    if not (len(levels) and negatives):
        return math.nan
    rejected = kernels.count_below(saliency.flat, levels)[0] - looked_at.searchsorted(levels)
    hit_rates = 1 - levels.searchsorted(levels) / len(levels)
    false_alarm_rates = 1 - rejected / negatives
    return float(_area(hit_rates, false_alarm_rates))


def auc_borji(saliency: MapLike, points: ArrayLike, *, rounds: int = MIT_ROUNDS, seed: int = 0) -> float:
    """AUC at thresholds a tenth of the range apart, against as many random pixels as points. NaN under 2 points."""
    saliency = _map(saliency)
    positives = saliency.at(points)
    if len(positives) < 2:  # as in MIT's code, whose sAUC does score a lone point
        return math.nan
    negatives = np.random.default_rng(seed).choice(saliency.flat, (rounds, len(positives)))
    return _stepped_auc(saliency, positives, negatives)


def shuffled_auc(
    saliency: MapLike, points: ArrayLike, others: ArrayLike, *, rounds: int | None = None, seed: int = 0
) -> float:
    """AUC against `others`, gaze points from elsewhere, which cancels the pull of the centre.

    It is exact, by rank. With `rounds` it is MIT's form: like `auc_borji`, drawing from `others` without replacement.
    """
    saliency = _map(saliency)
    positives, negatives = saliency.at(points), saliency.at(others)
    if rounds is None:
        return _rank_auc(positives, negatives)
    chance, count = np.random.default_rng(seed), min(len(positives), len(negatives))
    draws = [chance.choice(len(negatives), count, replace=False) for _ in range(rounds)]
    return _stepped_auc(saliency, positives, negatives[np.array(draws, int)])


def information_gain(saliency: MapLike, points: ArrayLike, baseline: MapLike, *, rescale: bool = False) -> float:
    """Bits for each point by which the map, as a density, beats `baseline`. `rescale` is as in `sim`."""
    bits = []
    for each in _pair(saliency, baseline):
        floor, scale = each.as_density(rescale)
        bits.append(np.log2(EPSILON + (each.at(points).astype(float) - floor) * scale))
    return float(np.mean(bits[0] - bits[1])) if len(bits[0]) else math.nan


def emd(saliency: MapLike, density: MapLike, *, cell: float = 32) -> float:
    """Earth mover's distance, measured in the cells of a grid whose cells are `cell` pixels wide. Lower is better."""
    import cv2

    p, q = _pair(saliency, density)
    rows, columns = (math.ceil(side / max(cell, 1)) for side in p.values.shape)
    if rows * columns > _MAX_EMD_CELLS:
        raise AvsalError(f"EMD on {columns}x{rows} cells would take minutes a frame; give a larger cell")
    masses = []
    for each in (p, q):
        floor, _ = each.as_density()
        small = cv2.resize(each.values.astype(float) - floor, (columns, rows), interpolation=cv2.INTER_AREA)
        masses.append(small / small.sum())
    # Mass that both have in a cell need not move, and leaving it out makes the problem four times smaller.
    surplus = masses[0] - masses[1]
    givers, takers = surplus > 0, surplus < 0
    moved = surplus[givers].sum()
    if moved < _NO_MASS or not takers.any():
        return 0.0
    distances = np.hypot(*(give[:, None] - take for give, take in zip(givers.nonzero(), takers.nonzero(), strict=True)))
    supply, demand = surplus[givers] / moved, surplus[takers] / surplus[takers].sum()
    return float(moved * transport_cost(supply, demand, distances))


def relative_gain(new: float, old: float, *, lower_is_better: bool = False) -> float:
    """MMS Eq. 37: the change as a share of `old`'s size, positive for an improvement."""
    return (old - new if lower_is_better else new - old) / abs(old) if old else math.nan


def _map(values: MapLike) -> Map:
    return values if isinstance(values, Map) else Map(values)


def _pair(first: MapLike, second: MapLike) -> tuple[Map, Map]:
    first, second = _map(first), _map(second)
    if first.values.shape != second.values.shape:
        raise AvsalError(f"maps: shapes {first.values.shape} and {second.values.shape} differ; resize one to the other")
    return first, second


def _pixels(points: ArrayLike, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns."""
    xy = np.asarray(points)
    if not xy.size:
        return np.empty(0, int), np.empty(0, int)
    if xy.ndim != 2 or xy.shape[1] != 2:
        raise AvsalError(f"points: cannot use shape {xy.shape}; give (n, 2), as x and y")
    x, y = xy[:, 0], xy[:, 1]
    if not (xy.min() >= 0 and x.max() < shape[1] and y.max() < shape[0]):
        raise AvsalError(f"points: some are off the {shape[1]}x{shape[0]} map; drop them, and give x before y")
    return y.astype(int), x.astype(int)


@lru_cache(maxsize=8)
def _bell(sigma: float) -> np.ndarray:
    radius = int(_BLUR_REACH * sigma + 0.5)
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return (bell / bell.sum()).astype(np.float32)


def _rank_auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    if not (len(positives) and len(negatives)):
        return math.nan
    under, not_over = kernels.count_below(negatives, np.sort(positives))
    return int((under + not_over).sum()) / (2 * len(positives) * len(negatives))


def _stepped_auc(saliency: Map, positives: np.ndarray, negatives: np.ndarray) -> float:
    """`negatives` has a row for each round."""
    if not negatives.size:
        return math.nan
    levels = np.linspace(saliency.low, saliency.high, _MIT_THRESHOLDS)
    hits, alarms = ((values[..., None] >= levels).mean(axis=-2) for values in (positives, negatives))
    return float(_area(hits, alarms.mean(axis=0)))  # the area is linear in the alarm rates, so average those


def _area(hits: np.ndarray, alarms: np.ndarray) -> float:
    """Under the curve from (1, 1) to (0, 0), through the rates at rising thresholds."""
    return -np.trapezoid(np.concatenate([[1], hits, [0]]), np.concatenate([[1], alarms, [0]]))
