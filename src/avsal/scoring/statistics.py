"""Uncertainty over videos. Neighbouring frames are not independent, so a video is the unit."""

import math

import numpy as np

ROUNDS = 10_000
_TAILS = (0.025, 0.975)
_ROUNDING = 1e-12  # sums that differ by this share are tied


def bootstrap_interval(values: np.ndarray, seed: int = 0) -> tuple[float, float]:
    """The 95% percentile interval of the mean of (n,) values; NaN for fewer than two values."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return math.nan, math.nan
    resampled = np.random.default_rng(seed).choice(values, (ROUNDS, len(values)))
    low, high = np.quantile(resampled.mean(axis=1), _TAILS)
    return float(low), float(high)


def sign_flips(count: int, rounds: int, seed: int) -> np.ndarray:
    """(up to `rounds`, count) of 1 and -1: every pattern if there are no more, or else random ones. Row 0 is all 1."""
    if 2**count <= rounds:
        flips = np.arange(2**count)[:, None] >> np.arange(count) & 1
    else:
        flips = np.random.default_rng(seed).integers(0, 2, (rounds, count))
        flips[0] = 0  # what was observed is one of the outcomes, so p is never 0
    return 1 - 2 * flips


def paired_p_value(differences: np.ndarray, seed: int = 0) -> float:
    """Two-sided, from flipping the signs of paired differences: every way up to 13 pairs, and at random beyond."""
    differences = differences[~np.isnan(differences)]
    count = len(differences)
    if count < 2:
        return math.nan
    sums = np.abs(sign_flips(count, ROUNDS, seed) @ differences)
    observed = sums[0] - _ROUNDING * np.abs(differences).sum()
    return float(np.mean(sums >= observed))
