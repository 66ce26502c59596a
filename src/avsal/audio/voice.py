"""Voice activity by energy (Giannakopoulos 2010).

The original also thresholds the spectral centroid, which raised the detection error on real conversations.
"""

import numpy as np

from avsal.media.sound import SAMPLE_RATE, SILENCE, Sound

FRAME = 0.05  # seconds, without overlap


def speech_segments(sound: Sound, padding: float) -> np.ndarray:
    """(segments, 2) start and end times. Each grows by `padding` seconds on both sides, and overlaps merge."""
    length = round(FRAME * SAMPLE_RATE)
    frames = sound.samples[: len(sound.samples) // length * length].reshape(-1, length)
    # Digital silence, such as the margin beyond a file's ends, says nothing about the background.
    audible = frames.std(1) > SILENCE
    if not audible.any():
        return np.empty((0, 2))
    energy = _median(_median(frames.var(1)))
    speech = audible & (energy >= _threshold(energy[audible]))
    reach = round(padding / FRAME)
    speech = np.convolve(speech, np.ones(2 * reach + 1))[reach : reach + len(speech)] > 0
    return sound.start + FRAME * np.flatnonzero(np.diff(speech, prepend=False, append=False)).reshape(-1, 2)


def _median(values: np.ndarray) -> np.ndarray:
    return np.median(np.lib.stride_tricks.sliding_window_view(np.pad(values, 2, "edge"), 5), axis=1)


def _threshold(values: np.ndarray) -> float:
    """A sixth of the way from the histogram's first peak to its second, or half the mean if it has only one."""
    counts, edges = np.histogram(values, max(1, round(len(values) / 10)))
    padded = np.pad(counts, 3)
    sides = np.convolve(padded, np.ones(3) / 3, "valid")
    peaks = (counts > sides[:-4]) & (counts > sides[4:]) & (counts >= 0.02 * counts.mean())
    runs = np.flatnonzero(np.diff(peaks, prepend=False, append=False)).reshape(-1, 2)
    if len(runs) < 2:
        return float(values.mean() / 2)
    first, second = ((edges[:-1] + edges[1:])[start + counts[start:end].argmax()] / 2 for start, end in runs[:2])
    return float((5 * first + second) / 6)
