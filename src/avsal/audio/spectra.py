"""Short-time spectra and MFCCs, at any times on the sound's clock."""

from functools import lru_cache

import numpy as np

from avsal.media.sound import SAMPLE_RATE, Sound

MEL_BANDS = 40
_RANGE = 1e-7  # the faintest power that counts, relative to the loudest


def windows(sound: Sound, times: np.ndarray, seconds: float) -> np.ndarray:
    """(times, samples) centred on each time, with silence beyond the ends."""
    length = max(2, round(seconds * SAMPLE_RATE))
    starts = np.rint((times - sound.start) * SAMPLE_RATE).astype(int) - length // 2 + length
    views = np.lib.stride_tricks.sliding_window_view(np.pad(sound.samples, length), length)
    return views[starts.clip(0, len(views) - 1)]


def power_spectra(frames: np.ndarray) -> np.ndarray:
    """Of Hamming-weighted rows, padded to the next power of two."""
    size = 1 << (frames.shape[1] - 1).bit_length()
    spectra = np.fft.rfft(frames * np.hamming(frames.shape[1]).astype(np.float32), size)
    return spectra.real**2 + spectra.imag**2


def mel_power(sound: Sound, times: np.ndarray, seconds: float, bands: int = MEL_BANDS) -> np.ndarray:
    """(times, bands), scaled so that the loudest is 1: nothing downstream depends on the recording level."""
    spectra = power_spectra(windows(sound, times, seconds))
    power = spectra @ _mel_filters(spectra.shape[1], bands)
    return power / (power.max() + 1e-30) + _RANGE


def mfccs(sound: Sound, times: np.ndarray, seconds: float) -> np.ndarray:
    """(times, 40) mel-frequency cepstral coefficients, from c0."""
    bands = np.arange(MEL_BANDS)
    cosines = np.cos(np.pi / MEL_BANDS * np.outer(bands + 0.5, bands)) * np.sqrt(np.where(bands, 2, 1) / MEL_BANDS)
    return np.log(mel_power(sound, times, seconds)) @ cosines


@lru_cache(maxsize=8)
def _mel_filters(bins: int, bands: int) -> np.ndarray:
    mels = np.log1p(np.linspace(0, SAMPLE_RATE / 2, bins) / 700)
    position = (mels - np.log1p(60 / 700)) / (mels[-1] - np.log1p(60 / 700)) * (bands + 1)
    return np.maximum(1 - np.abs(position[:, None] - np.arange(1, bands + 1)), 0).astype(np.float32)
