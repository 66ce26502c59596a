"""How the loudness of a sound rises and falls, band by band."""

from dataclasses import dataclass

import cv2
import numpy as np

from avsal.audio.spectra import mel_power
from avsal.media.sound import SAMPLE_RATE, Sound

HOP = 0.0125  # seconds
BANDS = 12


@dataclass(frozen=True)
class Envelope:
    times: np.ndarray
    power: np.ndarray  # (times, BANDS) mel bands; the loudest is 1

    @classmethod
    def of(cls, sound: Sound) -> "Envelope":
        times = sound.start + HOP * np.arange(len(sound.samples) / SAMPLE_RATE / HOP)
        return cls(times, mel_power(sound, times, 0.032, BANDS))

    def loud_level(self, power: np.ndarray) -> np.ndarray:
        """What each column of `power` reaches in the louder moments, digital silence apart."""
        total = self.power.sum(1)
        return np.percentile(power[total >= min(1e-5, total.max())], 90, axis=0)

    def sample(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Interpolate (self.times, columns) values at `times` of any shape."""
        return np.stack([np.interp(times, self.times, column) for column in values.T], -1)

    def depth(self, times: np.ndarray) -> float:
        """How far the level swings with each syllable, in nats: about 1 for clean speech, less under noise or echo."""
        levels = np.log(self.power[:, 1:9] / self.loud_level(self.power[:, 1:9]) + 0.003).mean(1, keepdims=True)
        return float(self.sample(smooth(levels, 0.02) - smooth(levels, 0.2), times).std())

    def voice(self, times: np.ndarray) -> np.ndarray:
        """From 0 to 1: how far the speech band is from its floor towards its loud level. Steady noise gives 0."""
        speech = self.power[:, 1:8].sum(1, keepdims=True)
        decibels = 10 * np.log10(speech / self.loud_level(speech))
        floor = max(np.percentile(decibels[decibels > min(-50, decibels.max() - 1)], 5), -30)
        level = ((decibels - floor - 2) / max(-floor - 2, 8)).clip(0, 1)
        return self.sample(smooth(level, 0.1), times)[..., 0]


def smooth(values: np.ndarray, seconds: float) -> np.ndarray:
    """A Gaussian mean down the columns of (hops, columns), with deviation `seconds`."""
    kernel = cv2.getGaussianKernel(2 * round(3 * seconds / HOP) + 1, seconds / HOP)
    return cv2.sepFilter2D(np.ascontiguousarray(values), -1, np.ones(1), kernel)
