"""Operations on stacks of maps, float32 (frames, height, width)."""

from functools import lru_cache

import cv2
import numpy as np

Shape = tuple[int, int]  # height, width


def rescale(maps: np.ndarray, noise: float = 1e-6) -> np.ndarray:
    """Each map from 0 to 1 (MMS's operator N). A range under `noise` is not stretched, so a flat map becomes 0."""
    low = maps.min((-2, -1), keepdims=True)
    span = maps.max((-2, -1), keepdims=True) - low
    return (maps - low) * (span / np.maximum(span, noise) ** 2)


def unit_mass(maps: np.ndarray) -> np.ndarray:
    """New maps that each sum to 1. An empty one becomes uniform."""
    mass = maps.sum((-2, -1), keepdims=True)
    empty = mass < 1e-30
    densities = np.multiply(maps, 1 / np.where(empty, 1, mass), dtype=np.float32)
    densities[empty[..., 0, 0]] = 1 / (maps.shape[-2] * maps.shape[-1])
    return densities


def resample(maps: np.ndarray, shape: Shape, blur: float = 0.0) -> np.ndarray:
    """Resize, and blur by a Gaussian whose deviation is `blur` times the long side. Two matrix products do both."""
    height, width = maps.shape[-2:]
    if (height, width) == shape and not blur:
        return maps
    deviation = blur * max(shape)
    down, across = _axis_weights(height, shape[0], deviation), _axis_weights(width, shape[1], deviation)
    wide = maps.reshape(-1, width).astype(np.float32, copy=False) @ across.T
    return down @ wide.reshape(*maps.shape[:-1], shape[1])


@lru_cache(maxsize=64)
def _axis_weights(old: int, new: int, deviation: float) -> np.ndarray:
    """(new, old) weights: a tent as wide as the coarser grid's cell, then the blur, with zero beyond the edges."""
    distance = (np.arange(new)[:, None] + 0.5) / new - (np.arange(old) + 0.5) / old
    weights = np.maximum(1 - np.abs(distance) * min(old, new), 0)
    weights /= weights.sum(1, keepdims=True)
    if deviation:
        cells = np.arange(new)
        kernel = _bell((cells[:, None] - cells) / deviation)
        weights = kernel / kernel.sum(1).max() @ weights
    return weights.astype(np.float32)


def _bell(deviations: np.ndarray) -> np.ndarray:
    # Far tails are cut: in float32 they would become denormal numbers, which are very slow.
    return np.exp(-0.5 * np.minimum(deviations**2, 30)) * (np.abs(deviations) < 5)


def halve(frames: np.ndarray) -> np.ndarray:
    """The mean of each 2 x 2 block, of (..., height, width). To OpenCV the stack is one tall image."""
    height, width = frames.shape[-2] // 2, frames.shape[-1] // 2
    tall = frames[..., : 2 * height, : 2 * width].reshape(-1, 2 * width)
    return cv2.resize(tall, (width, len(tall) // 2)).reshape(*frames.shape[:-2], height, width)


def mix_frames(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Weighted sums along the first axis, by (new frames, old frames) weights."""
    mixed = weights.astype(np.float32) @ values.reshape(len(values), values[0].size).astype(np.float32, copy=False)
    return mixed.reshape(len(weights), *values.shape[1:])


def smooth_in_time(values: np.ndarray, times: np.ndarray, seconds: float, at: np.ndarray | None = None) -> np.ndarray:
    """A Gaussian mean along the first axis, with deviation `seconds`, centred on each of `at` or of `times`."""
    centres = times if at is None else np.clip(at, times[0], times[-1])
    distances = ((centres[:, None] - times) / max(seconds, 1e-3)) ** 2
    weights = _bell(np.sqrt(distances - distances.min(1, keepdims=True)))
    return mix_frames(weights / weights.sum(1, keepdims=True), values)


def between_keys(values: np.ndarray, key_times: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Linear interpolation along the first axis; the ends are held."""
    position = np.interp(times, key_times, np.arange(len(key_times)))
    return mix_frames(np.maximum(1 - np.abs(position[:, None] - np.arange(len(key_times))), 0), values)


def cell_centres(count: int) -> np.ndarray:
    """From -0.5 to 0.5."""
    return (np.arange(count, dtype=np.float32) + 0.5) / count - 0.5


def centre_gaussian(shape: Shape, deviation: float) -> np.ndarray:
    """One map with a peak near 1, whose deviation is that share of each side."""
    down, across = (np.exp(-0.5 * np.minimum((cell_centres(count) / deviation) ** 2, 60)) for count in shape)
    return np.outer(down, across)


def to_bytes(maps: np.ndarray) -> np.ndarray:
    """Each map as uint8, with its peak at 255."""
    return (maps * (255 / np.maximum(maps.max((-2, -1), keepdims=True), 1e-30)) + 0.5).astype(np.uint8)


def nearest_keys(key_times: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.searchsorted((key_times[:-1] + key_times[1:]) / 2, times)


def logistic(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(values / 2)
