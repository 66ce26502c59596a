"""Where a sound comes from: motion that keeps time with its onsets better than with time-shifted sound."""

import numpy as np

from avsal.audio.envelope import Envelope, smooth
from avsal.core.maps import between_keys, logistic, smooth_in_time

LAGS = np.arange(-2, 5) * 0.04  # seconds by which an onset may follow its movement
WINDOW = 4.5  # seconds over which a source is taken to stay the same
SHORTEST = 1.5  # seconds; with less there is nothing to shift against
_SHIFTS = 24


def onset_strength(envelope: Envelope, times: np.ndarray) -> np.ndarray:
    """How fast the bands that are growing louder do so."""
    levels = np.log(envelope.power / np.maximum(envelope.loud_level(envelope.power), 1e-5) + 0.03)
    rises = np.maximum(np.gradient(smooth(levels, 0.012), axis=0), 0).mean(1, keepdims=True)
    return envelope.sample(smooth(rises, 0.025), times)[..., 0]


def sound_source(change: np.ndarray, envelope: Envelope, times: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Find the source from how much each cell changes, (frames, height, width), at `times`.

    Returns a map for each of `at`. It sums to how far it can be trusted, from 0 to 1.
    """
    duration = float(np.ptp(times))
    if len(times) < 12 or duration < SHORTEST:
        return np.zeros((len(at), *change.shape[1:]), np.float32)
    onsets = onset_strength(envelope, times[:, None] + LAGS)
    seen, heard = _beats(np.sqrt(change.reshape(len(times), -1)), times), _beats(onsets, times)
    margin = round(0.4 * len(times) / duration)
    shifts = np.r_[0, np.linspace(margin, len(times) - margin, _SHIFTS).round().astype(int)]
    rolled = heard[(np.arange(len(times)) - shifts[:, None]) % len(times)].swapaxes(1, 2).reshape(-1, len(times))
    spare = max(duration - WINDOW, 0)
    middles = times[0] + (duration - spare) / 2 + np.linspace(0, spare, 1 + round(spare / 1.2))
    found = []
    for middle in middles:
        first, last = np.searchsorted(times, (middle - WINDOW / 2, middle + WINDOW / 2))
        correlations = rolled[:, first:last] @ seen[first:last] / max(last - first, 1)
        found.append(_against_shifted(correlations.reshape(len(shifts), len(LAGS), -1)))
    sounding = smooth_in_time(onsets.mean(1), times, 0.3, at=at)
    audible = np.minimum(sounding / (onsets.mean() + 1e-6), 1).astype(np.float32)
    return (between_keys(np.array(found), middles, at) * audible[:, None]).reshape(len(at), *change.shape[1:])


def _against_shifted(correlations: np.ndarray) -> np.ndarray:
    """From (shifts, lags, cells), with the true sound first."""
    scores = (correlations / np.sqrt((correlations[1:] ** 2).mean((0, 1)) + 1e-4)).max(1)
    odds = np.exp(2 * scores.clip(0, 15))
    # The best cell of any sound looks good. What counts is how far the true sound's lead those of shifted sound.
    support = np.log(odds.mean(1))
    lead = (support[0] - support[1:].mean()) / (support[1:].std() + 0.2)
    return odds[0] / odds[0].sum() * logistic(2.5 * (lead - 1.75))


def _beats(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each column's quick changes, levelled and with outliers tamed. Columns that barely change stay small."""
    quick = values.astype(np.float32) - smooth_in_time(values, times, 0.15)
    return 2 * np.tanh(quick / (2 * quick.std(0) + 0.2 * quick.std() + 1e-6))
