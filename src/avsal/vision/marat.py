"""The low-level saliency of Marat et al. 2009: a retina and a Gabor bank, motion, and their fusion."""

from functools import lru_cache

import numpy as np

from avsal.core.maps import cell_centres, rescale
from avsal.media.geometry import Shape

BANDS = (0.03125, 0.0625, 0.125, 0.25)  # cycles a pixel
ORIENTATIONS = 6
PHOTORECEPTORS, HORIZONTAL_CELLS = 1 / np.pi, 0.96  # deviations in pixels
LEAST_CHANGE = 0.2  # grey levels, under which a pixel counts as still
MEDIAN_FRAMES = 5


def static_saliency(grey: np.ndarray) -> np.ndarray:
    """One frame's map, from its luminance (height, width)."""
    mask = _border_mask(grey.shape)
    return (_normalise(_interact(gabor_energy(grey))).sum((0, 1)) * mask).astype(np.float32)


def gabor_energy(grey: np.ndarray) -> np.ndarray:
    """(bands, orientations, height, width): each filter's squared response to the retina's output."""
    shape = grey.shape
    frequency = np.fft.fftfreq(shape[0])[:, None] ** 2 + np.fft.rfftfreq(shape[1]) ** 2
    receptors, horizontal = (
        np.exp(-2 * (np.pi * sigma) ** 2 * frequency) for sigma in (PHOTORECEPTORS, HORIZONTAL_CELLS)
    )
    bipolar = np.fft.irfft2(np.fft.rfft2(grey) * receptors * (1 - horizontal), shape)
    responses = np.fft.ifft2(np.fft.fft2((bipolar * _border_mask(shape)).astype(np.float32)) * _bank(shape))
    return responses.real**2 + responses.imag**2


@lru_cache(maxsize=4)
def _bank(shape: Shape) -> np.ndarray:
    centres = np.multiply.outer(BANDS, np.exp(1j * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS))[..., None, None]
    plane = np.fft.fftfreq(shape[1]) + 1j * np.fft.fftfreq(shape[0])[:, None]
    deviations = np.abs(centres) / BANDS[-1] / (np.pi * 3.9)
    return np.exp(-0.5 * np.minimum(np.abs(plane - centres) ** 2 / deviations**2, 40)).astype(np.float32)


def _border_mask(shape: tuple[int, ...]) -> np.ndarray:
    return np.outer(*(1 - (2 * cell_centres(count)) ** 8 for count in shape))


def _interact(energy: np.ndarray) -> np.ndarray:
    """Neighbouring bands excite each other; neighbouring orientations inhibit."""
    bands, turns = np.eye(len(BANDS)), np.eye(ORIENTATIONS)
    excitation = np.kron(bands + 0.5 * (np.eye(len(BANDS), k=1) + np.eye(len(BANDS), k=-1)), turns)
    inhibition = np.kron(np.diag([0.25, 0.5, 0.5, 0.25]), np.roll(turns, 1, 0) + np.roll(turns, -1, 0))
    return ((excitation - inhibition).astype(np.float32) @ energy.reshape(len(excitation), -1)).reshape(energy.shape)


def _normalise(maps: np.ndarray) -> np.ndarray:
    """Favour maps with few peaks, and keep what is over a fifth of each one's peak."""
    maps = rescale(maps, noise=0.01)
    peak = maps.max((-2, -1), keepdims=True)
    return np.maximum(maps - 0.2 * peak, 0) * ((peak - maps.mean((-2, -1), keepdims=True)) ** 2 / 0.8)


def dynamic_saliency(speed: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The median of each frame's speed and the four before, where the picture changed."""
    moving = speed * (change >= LEAST_CHANGE)
    padded = np.concatenate([moving[np.minimum(np.arange(MEDIAN_FRAMES - 1, 0, -1), len(moving) - 1)], moving])
    a, b, c, d, e = (padded[lag : lag + len(moving)] for lag in range(MEDIAN_FRAMES))
    # Of four values the least and the greatest cannot be the median of five.
    low, high = np.maximum(np.minimum(a, b), np.minimum(c, d)), np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.maximum(np.minimum(low, high), np.minimum(np.maximum(low, high), e))


def fuse(static: np.ndarray, dynamic: np.ndarray) -> np.ndarray:
    """Each scaled to a peak of 1 over the clip, then weighted by the static peak and the dynamic skewness."""
    static, dynamic = static / max(float(static.max()), 0.1), dynamic / max(float(dynamic.max()), 0.02)
    centred = dynamic - dynamic.mean((1, 2), keepdims=True)
    squared = centred * centred
    skewness = (squared * centred).mean((1, 2), keepdims=True) / (squared.mean((1, 2), keepdims=True) ** 1.5 + 1e-12)
    static, dynamic = static * static.max((1, 2), keepdims=True), dynamic * np.maximum(skewness, 0)
    return static + dynamic + static * dynamic
