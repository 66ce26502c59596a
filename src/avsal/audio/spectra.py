"""Short-time spectra and MFCCs, at any times on the sound's clock. Times and lengths are in seconds."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from avsal.media.read.sound import SAMPLE_RATE, Sound

MEL_BANDS = 40
MEL_KNEE = 700  # hertz, where the mel scale turns from linear to logarithmic
LOWEST_FREQUENCY = 60  # hertz, where the first band starts
FAINTEST = 1e-7  # the least power that counts, relative to the loudest


def windows(sound: Sound, times: np.ndarray, seconds: float) -> np.ndarray:
    """(times, samples): `seconds` of sound centred on each time, with silence beyond the ends."""
    length = max(2, round(seconds * SAMPLE_RATE))
    centres = np.rint((times - sound.start) * SAMPLE_RATE).astype(int)
    every_window = sliding_window_view(np.pad(sound.samples, length), length)
    starts = length + centres - length // 2  # in the padded samples
    return every_window[starts.clip(0, len(every_window) - 1)]


def power_spectra(frames: np.ndarray) -> np.ndarray:
    """(times, bins), of (times, samples) under a Hamming window and padded to the next power of two."""
    size = 1 << (frames.shape[1] - 1).bit_length()
    spectra = np.fft.rfft(frames * np.hamming(frames.shape[1]).astype(np.float32), size)
    return spectra.real**2 + spectra.imag**2


def mel_power(sound: Sound, times: np.ndarray, seconds: float) -> np.ndarray:
    """(times, MEL_BANDS) of windows `seconds` long. The loudest is 1, so nothing depends on the recording level."""
    spectra = power_spectra(windows(sound, times, seconds))
    power = spectra @ _mel_filters(spectra.shape[1])
    return power / (power.max() + 1e-30) + FAINTEST


def mfccs(sound: Sound, times: np.ndarray, seconds: float) -> np.ndarray:
    """(times, MEL_BANDS) mel-frequency cepstral coefficients, from c0, of windows `seconds` long."""
    return cv2.dct(np.log(mel_power(sound, times, seconds)).astype(float), flags=cv2.DCT_ROWS)


@lru_cache(maxsize=8)
def _mel_filters(bins: int) -> np.ndarray:
    """(bins, MEL_BANDS) triangles, evenly spaced in mels, each reaching its neighbours' peaks."""
    mels = np.log1p(np.linspace(0, SAMPLE_RATE / 2, bins) / MEL_KNEE)
    lowest = np.log1p(LOWEST_FREQUENCY / MEL_KNEE)
    position = (mels - lowest) / (mels[-1] - lowest) * (MEL_BANDS + 1)  # band n peaks at n, counted from 1
    return np.maximum(1 - np.abs(position[:, None] - np.arange(1, MEL_BANDS + 1)), 0).astype(np.float32)
