"""Where the voice changes, by the Bayesian information criterion."""

import numpy as np

from avsal.audio.spectra import mfccs
from avsal.media.sound import Sound

HOP, WINDOW, COEFFICIENTS = 0.01, 0.025, 26
NEAR_JOIN = 10  # hops each side of a join in which its maximum is sought
VARIANCE_FLOOR = 1e-2


def delta_bic(vectors: np.ndarray, half: int) -> np.ndarray:
    """For a change before each of (count, dimensions) vectors, from `half` of them on each side.

    The covariances are diagonal: full ones, as printed, are singular on so few vectors.
    """
    padded = np.pad(vectors, ((half, half), (0, 0)), "symmetric")
    sums, squares = (np.vstack([np.zeros(vectors.shape[1]), power.cumsum(0)]) for power in (padded, padded**2))

    def log_determinant(start: int, length: int) -> np.ndarray:
        mean, power = (
            (total[start + length :][: len(vectors)] - total[start:][: len(vectors)]) / length
            for total in (sums, squares)
        )
        return np.log(np.maximum(power - mean**2, VARIANCE_FLOOR)).sum(1)

    fit = 2 * half * log_determinant(0, 2 * half) - half * (log_determinant(0, half) + log_determinant(half, half))
    return fit - vectors.shape[1] * np.log(2 * half)


def join_scores(sound: Sound, segments: np.ndarray, window: float) -> np.ndarray:
    """Delta-BIC at each join between the speech segments, laid end to end. `window` is L, in seconds."""
    hops = [np.arange(start, end, HOP) for start, end in segments]
    vectors = mfccs(sound, np.concatenate(hops), WINDOW)[:, 1 : 1 + COEFFICIENTS]
    scores = delta_bic(vectors, max(2, round(window / HOP / 2)))
    joins = np.cumsum([len(times) for times in hops[:-1]], dtype=int)
    return np.array([scores[max(0, join - NEAR_JOIN) : join + NEAR_JOIN + 1].max() for join in joins])
