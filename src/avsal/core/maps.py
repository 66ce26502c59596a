"""Operations on stacks of maps, float32 (frames, height, width). Times are in seconds."""

from functools import lru_cache

import cv2
import numpy as np

Shape = tuple[int, int]  # height, width

NOTHING = 1e-30  # a mass or a peak under this counts as zero
# The far tails of Gaussians are cut or held level: in float32 they would become denormal numbers, which are slow.
KERNEL_REACH = 5  # sigmas, beyond which a blur's kernel is zero
PROFILE_TAIL = 40  # squared sigmas, beyond which a painted Gaussian falls no further
CENTRE_TAIL = 60  # the same, for the centre bias
LEAST_BLUR = 0.1  # cells; a smaller sigma reaches no neighbour
LEAST_SMOOTHING = 1e-3  # seconds; with this sigma, smoothing takes the nearest frame


def rescale(maps: np.ndarray, noise: float = 1e-6) -> np.ndarray:
    """Each map from 0 to 1 (MMS's operator N). A range under `noise` is not stretched, so a flat map becomes 0."""
    low = maps.min((-2, -1), keepdims=True)
    span = maps.max((-2, -1), keepdims=True) - low
    return (maps - low) * (span / np.maximum(span, noise) ** 2)


def unit_mass(maps: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """float32 maps (..., height, width) that each sum to 1, new or in `out`. An empty one becomes uniform."""
    mass = maps.sum((-2, -1), keepdims=True)
    empty = mass < NOTHING
    densities = np.multiply(maps, 1 / np.where(empty, 1, mass), out=out, dtype=np.float32)
    densities[empty[..., 0, 0]] = 1 / (maps.shape[-2] * maps.shape[-1])
    return densities


def resample(maps: np.ndarray, shape: Shape, blur: float = 0.0) -> np.ndarray:
    """Resize (..., height, width) to (..., *shape), and blur by a Gaussian whose sigma is `blur` long sides.

    Two matrix products do both. With nothing to do, `maps` itself is returned.
    """
    height, width = maps.shape[-2:]
    if (height, width) == shape and not blur:
        return maps
    sigma = blur * max(shape)
    down, across = _axis_weights(height, shape[0], sigma), _axis_weights(width, shape[1], sigma)
    resized_rows = maps.reshape(-1, width).astype(np.float32, copy=False) @ across.T
    return down @ resized_rows.reshape(*maps.shape[:-1], shape[1])


@lru_cache(maxsize=64)
def _axis_weights(old: int, new: int, sigma: float) -> np.ndarray:
    """(new, old) weights: a tent as wide as the coarser grid's cell, then the blur, with zero beyond the edges."""
    distance = (np.arange(new)[:, None] + 0.5) / new - (np.arange(old) + 0.5) / old
    weights = np.maximum(1 - np.abs(distance) * min(old, new), 0)
    weights /= weights.sum(1, keepdims=True)
    if sigma > LEAST_BLUR:
        cells = np.arange(new)
        kernel = _gaussian_kernel((cells[:, None] - cells) / sigma)
        weights = kernel / kernel.sum(1).max() @ weights
    return weights.astype(np.float32)


def _gaussian_kernel(sigmas: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(sigmas**2, KERNEL_REACH**2)) * (np.abs(sigmas) < KERNEL_REACH)


def halve(frames: np.ndarray) -> np.ndarray:
    """The mean of each 2 x 2 block, of (..., height, width). To OpenCV the stack is one tall image."""
    height, width = frames.shape[-2] // 2, frames.shape[-1] // 2
    tall = frames[..., : 2 * height, : 2 * width].reshape(-1, 2 * width)
    return cv2.resize(tall, (width, len(tall) // 2)).reshape(*frames.shape[:-2], height, width)


def mix_frames(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Weighted sums of (old frames, ...) values, by (new frames, old frames) weights."""
    flat = values.reshape(len(values), values[0].size).astype(np.float32, copy=False)
    return (weights.astype(np.float32) @ flat).reshape(len(weights), *values.shape[1:])


def smooth_in_time(values: np.ndarray, times: np.ndarray, seconds: float, at: np.ndarray | None = None) -> np.ndarray:
    """A Gaussian mean of (times, ...) values, with a sigma of `seconds`, centred on each of `at` or of `times`."""
    centres = times if at is None else np.clip(at, times[0], times[-1])
    squared = ((centres[:, None] - times) / max(seconds, LEAST_SMOOTHING)) ** 2
    # Counted from the nearest frame, which so keeps its weight however far away it is.
    weights = _gaussian_kernel(np.sqrt(squared - squared.min(1, keepdims=True)))
    return mix_frames(weights / weights.sum(1, keepdims=True), values)


def between_keys(values: np.ndarray, key_times: np.ndarray, times: np.ndarray) -> np.ndarray:
    """From (key times, ...) values to (times, ...), by linear interpolation; the ends are held."""
    keys = np.arange(len(key_times))
    position = np.interp(times, key_times, keys)
    return mix_frames(np.maximum(1 - np.abs(position[:, None] - keys), 0), values)


def nearest_keys(key_times: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each of `times`, the index of the nearest of the rising `key_times`."""
    return np.searchsorted((key_times[:-1] + key_times[1:]) / 2, times)


def cell_centres(count: int) -> np.ndarray:
    """(count,) positions along a side that runs from -0.5 to 0.5."""
    return (np.arange(count, dtype=np.float32) + 0.5) / count - 0.5


def centre_gaussian(shape: Shape, sigma: float) -> np.ndarray:
    """One map of `shape` with a peak near 1, whose sigma is that share of each side."""
    down, across = (np.exp(-0.5 * np.minimum((cell_centres(n) * (1 / sigma)) ** 2, CENTRE_TAIL)) for n in shape)
    return np.outer(down, across)


def paint_gaussians(centres: np.ndarray, sigmas: np.ndarray, masses: np.ndarray, shape: Shape) -> np.ndarray:
    """Sums of Gaussians, (frames, *shape).

    Args:
        centres: (count, frames, 2), x and y in cells.
        sigmas: likewise.
        masses: (count, frames); what each Gaussian sums to within the map.
    """
    across = gaussian_profiles(centres[..., 0], sigmas[..., 0], shape[1])
    down = gaussian_profiles(centres[..., 1], sigmas[..., 1], shape[0]) * masses[..., None].astype(np.float32)
    return down.transpose(1, 2, 0) @ across.transpose(1, 0, 2)


def gaussian_profiles(centres: np.ndarray, sigmas: np.ndarray, cells: int) -> np.ndarray:
    """(..., cells) Gaussians that each sum to 1, from centres and sigmas (...) in cells."""
    # In place and in float32, since a crowd has millions of these cells in a clip.
    profiles = np.arange(cells, dtype=np.float32) + 0.5 - centres[..., None].astype(np.float32)
    profiles = profiles / sigmas[..., None].astype(np.float32)
    np.minimum(np.square(profiles, out=profiles), PROFILE_TAIL, out=profiles)
    profiles *= -0.5
    np.exp(profiles, out=profiles)
    profiles /= profiles.sum(-1, keepdims=True)
    return profiles


def to_bytes(maps: np.ndarray) -> np.ndarray:
    """Each map as uint8, with its peak at 255."""
    peaks = np.maximum(maps.max((-2, -1), keepdims=True), NOTHING)
    return (maps * (255 / peaks) + 0.5).astype(np.uint8)


def logistic(values: np.ndarray) -> np.ndarray:
    """1 / (1 + exp(-x)), in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(values / 2)
