"""Mel levels against their own recent mean: what the networks of hearing are given of a sound."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from avsal.audio.spectra import MEL_BANDS, mel_power
from avsal.media.read.sound import Sound

STEP = 0.04  # seconds between the steps at which picture and sound are compared, whatever the frame rate
MARGIN = 40  # steps of sound on each side of a picture's, for context and for the sound's offset
SPECTRA_PER_STEP = 2
WINDOW = 0.032  # seconds of sound in a spectrum
MEAN_SPECTRA = 151  # spectra, or 3 s, over which each band's mean is taken
EMPTY_BAND = 1e-3  # of the bands' mean power: a band that holds less is not levelled up
QUIET = 1e-5  # and likewise, of the loudest power
FLOOR = 0.02  # of a band's mean: added before the logarithm


def sound_levels(sound: Sound, steps: np.ndarray) -> np.ndarray:
    """float32 (steps + 2 * MARGIN, SPECTRA_PER_STEP * MEL_BANDS) levels around times `STEP` seconds apart."""
    return relative_levels(mel_power(sound, spectrum_times(with_margins(steps)), WINDOW))


def with_margins(steps: np.ndarray) -> np.ndarray:
    """The times of `steps`, with `MARGIN` more on each side."""
    return steps[0] + STEP * np.arange(-MARGIN, len(steps) + MARGIN)


def at_offsets(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """From a sound's (channels, steps + 2 * MARGIN) to (offsets, channels, steps), if it is late by so many steps."""
    windows = sliding_window_view(values, values.shape[1] - 2 * MARGIN, axis=1)
    return windows[:, MARGIN + offsets].swapaxes(0, 1)


def spectrum_times(steps: np.ndarray) -> np.ndarray:
    """The times of the spectra of each of `steps`, in one row."""
    within_step = (np.arange(SPECTRA_PER_STEP) + 0.5) / SPECTRA_PER_STEP - 0.5
    return (steps[:, None] + STEP * within_step).ravel()


def relative_levels(power: np.ndarray) -> np.ndarray:
    """From (spectra, MEL_BANDS) power to `sound_levels`. The microphone's colour and the gain drop out."""
    power = power.astype(np.float32)
    usual = cv2.blur(power, (1, MEAN_SPECTRA), borderType=cv2.BORDER_REFLECT)
    usual += EMPTY_BAND * usual.mean(1, keepdims=True) + QUIET * power.max() + 1e-30
    levels = np.log(power / usual + FLOOR) / 2 + 0.75  # from -1.2 to about 2
    return levels.reshape(-1, SPECTRA_PER_STEP * MEL_BANDS)
