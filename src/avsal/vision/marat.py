"""The low-level saliency of Marat et al. 2009: a retina and a Gabor bank, motion, and their fusion."""

from functools import lru_cache

import numpy as np

from avsal.core.maps import Shape, cell_centres, rescale

# The static pathway.
PHOTORECEPTOR_SIGMA = 1 / np.pi  # pixels
HORIZONTAL_CELL_SIGMA = 0.96
BANDS = (0.03125, 0.0625, 0.125, 0.25)  # cycles a pixel
ORIENTATIONS = 6
FINEST_SIGMA = 1 / (np.pi * 3.9)  # cycles a pixel, of the finest band's filters; it halves with each band below
FILTER_TAIL = 40  # squared sigmas, beyond which a filter falls no further, to keep clear of denormal numbers
BORDER_POWER = 8  # the mask that hides the picture's edges is 1 - x**8, with x from -1 to 1
EXCITATION = 0.5  # by the same orientation in each neighbouring band
INHIBITION = (0.25, 0.5, 0.5, 0.25)  # by each neighbouring orientation, in each band
FILTER_NOISE = 0.01  # squared grey levels; a filter's map with a smaller range is not stretched
KEPT_OVER = 0.2  # of a filter map's peak

# The dynamic pathway.
LEAST_CHANGE = 0.2  # grey levels, under which a pixel counts as still
MEDIAN_FRAMES = 5

# A clip whose maps peak under these is not stretched to 1: it is blank, or still.
LEAST_STATIC_PEAK = 0.1
LEAST_DYNAMIC_PEAK = 0.02  # cells a frame


def static_saliency(grey: np.ndarray) -> np.ndarray:
    """One frame's float32 map, from its luminance (height, width) in grey levels."""
    conspicuity = _favour_few_peaks(_interact(gabor_energy(grey)))
    return (conspicuity.sum((0, 1)) * _border_mask(grey.shape)).astype(np.float32)


def gabor_energy(grey: np.ndarray) -> np.ndarray:
    """(bands, orientations, height, width): each filter's squared response to the retina's output."""
    masked = (_retina(grey) * _border_mask(grey.shape)).astype(np.float32)
    responses = np.fft.ifft2(np.fft.fft2(masked) * _gabor_bank(grey.shape))
    return responses.real**2 + responses.imag**2


def _retina(grey: np.ndarray) -> np.ndarray:
    """The bipolar cells' output: what the photoreceptors pass, less what the horizontal cells pass of that."""
    squared_frequency = np.fft.fftfreq(grey.shape[0])[:, None] ** 2 + np.fft.rfftfreq(grey.shape[1]) ** 2

    def low_pass(sigma: float) -> np.ndarray:
        return np.exp(-2 * (np.pi * sigma) ** 2 * squared_frequency)

    spectrum = np.fft.rfft2(grey) * low_pass(PHOTORECEPTOR_SIGMA) * (1 - low_pass(HORIZONTAL_CELL_SIGMA))
    return np.fft.irfft2(spectrum, grey.shape)


@lru_cache(maxsize=4)
def _gabor_bank(shape: Shape) -> np.ndarray:
    """(bands, orientations, *shape) Gaussians in the frequency plane, whose points are complex numbers here."""
    directions = np.exp(1j * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS)
    centres = np.multiply.outer(BANDS, directions)[..., None, None]
    plane = np.fft.fftfreq(shape[1]) + 1j * np.fft.fftfreq(shape[0])[:, None]
    sigmas = FINEST_SIGMA * np.abs(centres) / BANDS[-1]
    return np.exp(-0.5 * np.minimum((np.abs(plane - centres) / sigmas) ** 2, FILTER_TAIL)).astype(np.float32)


def _border_mask(shape: tuple[int, ...]) -> np.ndarray:
    down, across = (1 - (2 * cell_centres(count)) ** BORDER_POWER for count in shape)
    return np.outer(down, across)


def _interact(energy: np.ndarray) -> np.ndarray:
    """Neighbouring bands excite each other; neighbouring orientations inhibit."""
    same_band, same_orientation = np.eye(len(BANDS)), np.eye(ORIENTATIONS)
    next_band = np.eye(len(BANDS), k=1) + np.eye(len(BANDS), k=-1)
    next_orientation = np.roll(same_orientation, 1, 0) + np.roll(same_orientation, -1, 0)
    excitation = np.kron(same_band + EXCITATION * next_band, same_orientation)
    inhibition = np.kron(np.diag(INHIBITION), next_orientation)
    mixing = (excitation - inhibition).astype(np.float32)
    return (mixing @ energy.reshape(len(mixing), -1)).reshape(energy.shape)


def _favour_few_peaks(maps: np.ndarray) -> np.ndarray:
    """Itti's normalisation, which weighs each map by (peak - mean)², of what is over a fifth of the peak."""
    maps = rescale(maps, noise=FILTER_NOISE)
    peak = maps.max((-2, -1), keepdims=True)
    weight = (peak - maps.mean((-2, -1), keepdims=True)) ** 2
    return np.maximum(maps - KEPT_OVER * peak, 0) * (weight / (1 - KEPT_OVER))


def dynamic_saliency(speed: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The median of each frame's speed and the four before, where the picture changed.

    Both are (frames, height, width), `change` in grey levels. Before the first frame, time is mirrored.
    """
    moving = np.where(change >= LEAST_CHANGE, speed, 0)
    mirrored = np.minimum(np.arange(MEDIAN_FRAMES - 1, 0, -1), len(moving) - 1)
    padded = np.concatenate([moving[mirrored], moving])
    return _median_of_five(*(padded[lag : lag + len(moving)] for lag in range(MEDIAN_FRAMES)))


def _median_of_five(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, e: np.ndarray) -> np.ndarray:
    """Without sorting: the least and the greatest of four cannot be the median of five, which leaves three."""
    one = np.maximum(np.minimum(a, b), np.minimum(c, d))
    other = np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.maximum(np.minimum(one, other), np.minimum(np.maximum(one, other), e))


def fuse(static: np.ndarray, dynamic: np.ndarray) -> np.ndarray:
    """Join two (frames, height, width) stacks as aS + bD + abSD: a is S's peak in each frame, and b is D's skewness.

    Each stack is first scaled to a peak of 1 over the clip.
    """
    static = static / max(float(static.max()), LEAST_STATIC_PEAK)
    dynamic = dynamic / max(float(dynamic.max()), LEAST_DYNAMIC_PEAK)
    weighted_static = static * static.max((1, 2), keepdims=True)
    weighted_dynamic = dynamic * np.maximum(_skewness(dynamic), 0)
    return weighted_static + weighted_dynamic + weighted_static * weighted_dynamic


def _skewness(maps: np.ndarray) -> np.ndarray:
    centred = maps - maps.mean((1, 2), keepdims=True)
    squared = centred * centred
    variance = squared.mean((1, 2), keepdims=True)
    return (squared * centred).mean((1, 2), keepdims=True) / (variance**1.5 + 1e-12)
