"""Uncertainty over videos. Neighbouring frames are not independent, so a video is the unit."""

import math

import numpy as np

ROUNDS = 10_000


def bootstrap_interval(values: np.ndarray, seed: int = 0) -> tuple[float, float]:
    """The 95% percentile interval of the mean; NaN for fewer than two values."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return math.nan, math.nan
    low, high = np.quantile(np.random.default_rng(seed).choice(values, (ROUNDS, len(values))).mean(1), [0.025, 0.975])
    return float(low), float(high)


def paired_p_value(differences: np.ndarray, seed: int = 0) -> float:
    """Two-sided, from flipping the signs of paired differences: every way up to 13 pairs, and at random beyond."""
    differences = differences[~np.isnan(differences)]
    count = len(differences)
    if count < 2:
        return math.nan
    if 2**count <= ROUNDS:
        flips = np.arange(2**count)[:, None] >> np.arange(count) & 1
    else:
        flips = np.random.default_rng(seed).integers(0, 2, (ROUNDS, count))
        flips[0] = 0  # what was observed is one of the outcomes, so p is never 0
    sums = np.abs((1 - 2 * flips) @ differences)
    return float(np.mean(sums >= sums[0] - 1e-12 * np.abs(differences).sum()))
