"""Voice activity by energy (Giannakopoulos 2010). The original also thresholds the spectral centroid."""

import cv2
import numpy as np

from avsal.media.read.sound import SAMPLE_RATE, SILENCE, Sound

FRAME = 0.05  # seconds, without overlap
MEDIAN_FRAMES = 5  # of the filter that smooths the energy
MEDIAN_PASSES = 2
FRAMES_PER_BIN = 10  # in the histogram of the energy
PEAK_SIDE = 3  # bins on each side whose mean a peak of the histogram must exceed
LEAST_PEAK = 0.02  # of the mean count
QUIET_WEIGHT = 5  # W: how much nearer the threshold lies to the quiet peak than to the loud one


def voiced_frames(sound: Sound) -> np.ndarray:
    """One flag for each `FRAME` from `sound.start`, and at least one: whether someone speaks in it."""
    length = round(FRAME * SAMPLE_RATE)
    frames = sound.samples[: len(sound.samples) // length * length].reshape(-1, length)
    # Digital silence, such as the margin beyond a file's ends, says nothing about the background.
    audible = frames.std(1) > SILENCE
    if not audible.any():
        return np.zeros(max(len(frames), 1), bool)
    energy: np.ndarray = frames.var(1)
    for _ in range(MEDIAN_PASSES):
        energy = cv2.medianBlur(energy, MEDIAN_FRAMES).ravel()
    return audible & (energy >= _threshold(energy[audible]))


def _threshold(energy: np.ndarray) -> float:
    """Between the histogram's first peak and its second, or half the mean if it has only one."""
    counts, edges = np.histogram(energy, max(1, round(len(energy) / FRAMES_PER_BIN)))
    side_means = np.convolve(np.pad(counts, PEAK_SIDE), np.ones(PEAK_SIDE) / PEAK_SIDE, "valid")
    before, after = side_means[: -PEAK_SIDE - 1], side_means[PEAK_SIDE + 1 :]
    in_peak = (counts > before) & (counts > after) & (counts >= LEAST_PEAK * counts.mean())
    peaks = np.flatnonzero(np.diff(in_peak, prepend=False, append=False)).reshape(-1, 2)
    if len(peaks) < 2:
        return float(energy.mean() / 2)
    centres = (edges[:-1] + edges[1:]) / 2
    quiet, loud = (centres[start + counts[start:end].argmax()] for start, end in peaks[:2])
    return float((QUIET_WEIGHT * quiet + loud) / (QUIET_WEIGHT + 1))
