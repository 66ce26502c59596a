"""Intervals and tests. Each takes one value, or one curve, for each independent unit: a participant or a video."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads `stats`, which is slow to load, only when it is used

ALPHA = 0.05
ROUNDS = 10_000
CLUSTER_ROUNDS = 2000
LARGEST_T = 20  # in a cluster's mass, so that a bin in which everyone agrees does not outweigh all the others
_LEAST_VARIANCE = 1e-6  # of the pooled variance: added, so that two groups that each agree have a finite t
_ROUNDING = 1e-7  # statistics that differ by this share are tied
_CROSSED = np.array([1, -1, -1, 1])  # the weights of a two by two design's cells in its interaction


class Difference(NamedTuple):
    """Between two means, with its 95% interval and its two-sided p."""

    difference: float
    low: float
    high: float
    p: float


class Cluster(NamedTuple):
    """Neighbouring bins, from `first` to `last`, whose t is beyond the threshold on one side. `mass` is its sum."""

    first: int
    last: int
    mass: float
    p: float


def mean_and_interval(values: pd.DataFrame) -> pd.DataFrame:
    """A row for each column: its `mean`, Student's 95% interval from `low` to `high`, and `n`. NaN is a gap."""
    mean, count = values.mean(), values.count()
    reach = _critical_t(count.to_numpy() - 1) * values.sem()
    return pd.DataFrame({"mean": mean, "low": mean - reach, "high": mean + reach, "n": count})


def student_interval(values: np.ndarray) -> tuple[float, float]:
    """Student's 95% interval of the mean of (n,) values, with NaN for a gap. It is NaN for fewer than two values."""
    _, low, high, _ = mean_and_interval(pd.DataFrame(values, dtype=float)).iloc[0]
    return low, high


def welch_interval(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """Welch's 95% interval of the mean of (m,) values less that of (n,) independent ones, m and n > 1."""
    origin = float(one[0] - other[0])
    if not (np.ptp(one) or np.ptp(other)):
        return origin, origin
    test = scipy.stats.ttest_ind(one - one[0], other - other[0], equal_var=False)
    low, high = test.confidence_interval(1 - ALPHA)
    return float(low + origin), float(high + origin)


def paired_p_value(differences: np.ndarray, seed: int = 0) -> float:
    """Two-sided, from flipping the signs of paired differences: every way up to 13 pairs, and at random beyond."""
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return math.nan
    scale = np.abs(differences).sum() or 1
    sums = np.abs(_sign_flips(len(differences), ROUNDS, seed) @ differences) / scale
    return _share_reaching(sums, sums[0])


def compare_paired(differences: np.ndarray, seed: int) -> Difference:
    """From (n,) differences within units, with NaN for a gap. With fewer than two, the interval and p are NaN."""
    return Difference(pd.Series(differences).mean(), *student_interval(differences), paired_p_value(differences, seed))


def compare_independent(one: np.ndarray, other: np.ndarray, seed: int) -> Difference:
    """The mean of (m,) values less that of (n,) values of other participants, m and n > 1.

    Welch's t is permuted and not the bare difference, which would be too liberal where the smaller group varies more.
    """
    t = np.abs(_welch_t(np.append(one, other)[:, None], _relabellings(len(one), len(other), ROUNDS, seed))[:, 0])
    return Difference(float(one.mean() - other.mean()), *welch_interval(one, other), _share_reaching(t, t[0]))


def compare_crossed(cells: Sequence[np.ndarray], seed: int) -> Difference:
    """(a - b) - (c - d) of the means of four separate sets of participants, each (n,) with n > 1.

    The interval is Welch and Satterthwaite's.
    """
    difference = float(_CROSSED @ [cell.mean() for cell in cells])
    squared_errors = np.array([cell.var(ddof=1) / len(cell) for cell in cells])
    reach = 0.0
    if squared_errors.any():
        freedom = squared_errors.sum() ** 2 / (squared_errors**2 / [len(cell) - 1 for cell in cells]).sum()
        reach = float(_critical_t(freedom) * np.sqrt(squared_errors.sum()))
    t = np.abs(_crossed_t([cell[:, None] for cell in cells], seed)[:, 0])
    return Difference(difference, difference - reach, difference + reach, _share_reaching(t, t[0]))


def effect_size(difference: float, *samples: np.ndarray) -> float:
    """Cohen's d: a difference over the samples' pooled deviation. Of one sample of paired differences, it is d_z.

    It is NaN if nothing varies.
    """
    freedom = sum(len(sample) - 1 for sample in samples)
    deviation = math.sqrt(sum(sample.var() * len(sample) for sample in samples) / freedom)
    largest = max(np.abs(sample).max() for sample in samples)
    return difference / deviation if deviation > _ROUNDING * max(largest, 1) else math.nan


def paired_clusters(differences: np.ndarray, seed: int) -> list[Cluster]:
    """From (participants, bins) differences, with NaN for a gap. A participant's whole curve has its sign flipped."""
    t = _paired_t(differences, _sign_flips(len(differences), CLUSTER_ROUNDS, seed))
    return _clusters(t, freedom=np.isfinite(differences).sum(0) - 1)


def independent_clusters(one: np.ndarray, other: np.ndarray, seed: int) -> list[Cluster]:
    """From two groups' (participants, bins) curves, with NaN for a gap. Whole curves change groups."""
    curves = np.vstack([one, other])
    t = _welch_t(curves, _relabellings(len(one), len(other), CLUSTER_ROUNDS, seed))
    return _clusters(t, freedom=np.isfinite(curves).sum(0) - 2)


def corrected_p(one: np.ndarray, other: np.ndarray, paired: bool, seed: int) -> np.ndarray:
    """(measures,) by Westfall and Young's step-down max-t, from two (participants, measures) tables with NaN for gaps.

    Each |t| is set against the largest that a permutation gives among its own measure and the weaker ones. Holm's
    method would ignore that measures go together, and with nine participants could find nothing among fifteen.
    """
    if paired:
        t = np.abs(_paired_t(one - other, _sign_flips(len(one), ROUNDS, seed)))
    else:
        t = np.abs(_welch_t(np.vstack([one, other]), _relabellings(len(one), len(other), ROUNDS, seed)))
    return _step_down(t)


def corrected_crossed_p(cells: Sequence[np.ndarray], seed: int) -> np.ndarray:
    """As `corrected_p`, for `compare_crossed` on four (participants, measures) tables."""
    return _step_down(np.abs(_crossed_t(cells, seed)))


def _step_down(t: np.ndarray) -> np.ndarray:
    """(measures,) p from (permutations, measures) |t|, of which row 0 was observed."""
    weakest_first = np.argsort(t[0])
    largest = np.maximum.accumulate(t[:, weakest_first], axis=1)
    p = np.array([_share_reaching(column, column[0]) for column in largest.T])
    corrected = np.empty(len(p))
    corrected[weakest_first] = np.maximum.accumulate(p[::-1])[::-1]
    return corrected


def _critical_t(freedom: np.ndarray | float) -> np.ndarray:
    """Student's two-sided threshold at `ALPHA`; NaN with no degrees of freedom."""
    return scipy.stats.t.ppf(1 - ALPHA / 2, freedom)


def _sign_flips(count: int, rounds: int, seed: int) -> np.ndarray:
    """(up to `rounds`, count) of 1 and -1: every pattern if there are no more, or else random ones. Row 0 is all 1."""
    if 2**count <= rounds:
        flips = np.arange(2**count)[:, None] >> np.arange(count) & 1
    else:
        flips = np.random.default_rng(seed).integers(0, 2, (rounds, count))
        flips[0] = 0  # what was observed is one of the outcomes, so p is never 0
    return np.where(flips, -1, 1)


@lru_cache(maxsize=2)  # measure after measure asks for the same
def _relabellings(size: int, other_size: int, rounds: int, seed: int) -> np.ndarray:
    """(up to `rounds`, both sizes), 1 for the first group: every split if there are no more. Row 0 is the true one."""
    everyone = np.arange(size + other_size)
    if math.comb(len(everyone), size) <= rounds:
        members = np.array(list(combinations(everyone, size)))
        return (members[..., None] == everyone).any(1).astype(float)
    labels = np.tile(everyone < size, (rounds, 1))
    labels[1:] = np.random.default_rng(seed).permuted(labels[1:], axis=1)
    return labels.astype(float)


def _paired_t(differences: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """(patterns of signs, columns) from (participants, columns); 0 where there are under two values, or all are 0."""
    counts, values = np.isfinite(differences).sum(0), np.nan_to_num(differences)
    squares = (values**2).sum(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = signs @ values / counts
        variances = (squares * (1 + _LEAST_VARIANCE) - counts * means**2) / (counts - 1)
        return np.nan_to_num(means / np.sqrt(variances / counts), posinf=0, neginf=0)


def _welch_t(curves: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(labellings, bins) from (participants, bins) curves; 0 where a group has under two values, or nothing varies."""
    return _contrast_t(curves, (labels, 1 - labels), np.array([1, -1]))


def _crossed_t(cells: Sequence[np.ndarray], seed: int) -> np.ndarray:
    """(permutations, measures) t of the interaction, from four (participants, measures) tables. Row 0 was observed.

    Participants change cells once the two main effects are taken out, as Freedman and Lane propose.
    """
    means = np.array([pd.DataFrame(cell).mean() for cell in cells])
    main_effects = means - np.outer(_CROSSED, _CROSSED @ means) / len(cells)
    residuals = np.vstack([cell - effects for cell, effects in zip(cells, main_effects, strict=True)]).round(12)
    labels = np.tile(np.arange(len(cells)).repeat([len(cell) for cell in cells]), (ROUNDS, 1))
    labels[1:] = np.random.default_rng(seed).permuted(labels[1:], axis=1)
    return _contrast_t(residuals, [(labels == cell).astype(float) for cell in range(len(cells))], _CROSSED)


def _contrast_t(curves: np.ndarray, groups: Sequence[np.ndarray], signs: np.ndarray) -> np.ndarray:
    """A signed sum of means over its unpooled error. Each group is (labellings, participants) of 0 or 1."""
    known = np.isfinite(curves)
    # Measured from one of the values, equal ones are exactly 0, and sums of squares lose no precision.
    values = np.where(known, curves - np.fmax.reduce(curves, axis=0), 0)
    means, squared_error = [], _LEAST_VARIANCE * (values**2).mean(0) / len(values)
    with np.errstate(divide="ignore", invalid="ignore"):
        for members in groups:
            count = members @ known
            mean = members @ values / count
            variance = (members @ values**2 - count * mean**2) / np.where(count > 1, count - 1, np.nan)
            squared_error = squared_error + variance / count
            means.append(mean)
        return np.nan_to_num(np.tensordot(signs, means, 1) / np.sqrt(squared_error), posinf=0, neginf=0)


def _clusters(t: np.ndarray, freedom: np.ndarray) -> list[Cluster]:
    """Row 0's clusters, each against the heaviest cluster of every row of (labellings, bins) t."""
    is_beyond = np.abs(t) > _critical_t(freedom)
    sides = np.where(is_beyond, np.sign(t), 0)
    masses = np.where(is_beyond, np.minimum(np.abs(t), LARGEST_T), 0)
    for column in range(1, t.shape[1]):  # each bin gets the mass of its cluster so far
        masses[:, column] += np.where(sides[:, column] == sides[:, column - 1], masses[:, column - 1], 0)
    heaviest = masses.max(1)
    firsts = np.flatnonzero(np.diff(sides[0], prepend=np.nan)).tolist()
    runs = zip(firsts, [*firsts[1:], t.shape[1]], strict=True)
    return [
        Cluster(first, end - 1, sides[0, first] * masses[0, end - 1], _share_reaching(heaviest, masses[0, end - 1]))
        for first, end in runs
        if sides[0, first]
    ]


def _share_reaching(statistics: np.ndarray, observed: float) -> float:
    return float(np.mean(statistics >= observed - _ROUNDING * max(observed, 1)))
