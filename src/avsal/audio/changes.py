"""Where the voice changes, by the Bayesian information criterion (BIC)."""

import numpy as np

from avsal.audio.spectra import mfccs
from avsal.media.read.sound import Sound

HOP = 0.01  # seconds between vectors of MFCCs
WINDOW = 0.025  # seconds of sound in each
COEFFICIENTS = slice(1, 27)  # c0 is left out: loudness is not identity
NEAR_JOIN = 10  # hops each side of a join in which its maximum is sought
VARIANCE_FLOOR = 1e-2  # so that silence has a finite logarithm


def delta_bic(vectors: np.ndarray, half: int) -> np.ndarray:
    """(count,) evidence of a change before each of (count, dimensions) vectors, from `half` of them on each side.

    It is what two Gaussians gain over one, less a penalty for their parameters. The covariances are diagonal: full
    ones, as printed, are singular on so few vectors.
    """
    count, dimensions = vectors.shape
    padded = np.pad(vectors, ((half, half), (0, 0)), "symmetric")
    running_sums = np.cumsum(np.pad([padded, padded**2], ((0, 0), (1, 0), (0, 0))), axis=1)

    def log_determinant(start: int, end: int) -> np.ndarray:
        sums = running_sums[:, end : end + count] - running_sums[:, start : start + count]
        mean, mean_square = sums / (end - start)
        return np.log(np.maximum(mean_square - mean**2, VARIANCE_FLOOR)).sum(1)

    whole = 2 * half
    as_one = whole * log_determinant(0, whole)
    as_two = half * (log_determinant(0, half) + log_determinant(half, whole))
    return as_one - as_two - dimensions * np.log(whole)


def join_scores(sound: Sound, segments: np.ndarray, window: float) -> np.ndarray:
    """(segments - 1,) delta-BIC at each join between (segments, 2) stretches of speech, laid end to end.

    The stretches' starts and ends are in seconds, as is `window`, the paper's L.
    """
    hops = [np.arange(start, end, HOP) for start, end in segments]
    half = max(2, round(window / HOP / 2))
    reach = NEAR_JOIN + half + 1
    hops = [np.delete(times, slice(reach, -reach)) for times in hops]  # no join looks at the middle of a long stretch
    scores = delta_bic(mfccs(sound, np.concatenate(hops), WINDOW)[:, COEFFICIENTS], half)
    joins = np.cumsum([len(times) for times in hops[:-1]], dtype=int)
    return np.array([scores[max(0, join - NEAR_JOIN) : join + NEAR_JOIN + 1].max() for join in joins])
