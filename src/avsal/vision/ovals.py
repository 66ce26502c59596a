"""Soft oval masks on faces. Each has unit mass, and is 1 - r**4 at a share r of the way to its rim."""

import numpy as np

from avsal.core.kernels import kernel
from avsal.core.maps import Shape

SMALLEST_RADIUS = 0.015  # of the long side, so that a tiny face makes no spike


def paint_ovals(centres: np.ndarray, radii: np.ndarray, masses: np.ndarray, shape: Shape) -> np.ndarray:
    """(frames, *shape), from centres and radii as x and y in cells (tracks, frames, 2), and masses (tracks, frames)."""
    maps = np.zeros((masses.shape[1], *shape), np.float32)
    _paint(_ovals(centres, radii, shape), masses.astype(np.float64), maps)
    return maps


def mean_in_ovals(centres: np.ndarray, radii: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """(tracks, frames): the mean of each of (frames, height, width) maps under each oval, given as for painting."""
    means = np.empty(centres.shape[:2])
    _measure(_ovals(centres, radii, maps.shape[1:]), np.ascontiguousarray(maps, np.float32), means)
    return means


def _ovals(centres: np.ndarray, radii: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(tracks, frames, 4). Each is centred inside the map and covers a cell, so that none has an area of zero."""
    inside = centres.clip(0.5, np.subtract(shape[::-1], 0.5))
    large_enough = np.maximum(radii, max(1, SMALLEST_RADIUS * max(shape)))
    return np.ascontiguousarray(np.concatenate([inside, large_enough], -1), float)


@kernel()
def _paint(ovals: np.ndarray, masses: np.ndarray, maps: np.ndarray) -> None:
    for track, frame in np.ndindex(masses.shape):
        if masses[track, frame] == 0:
            continue
        top, left, mask = _mask(ovals[track, frame], maps.shape[1], maps.shape[2])
        gain = masses[track, frame] / mask.sum()
        for row, column in np.ndindex(mask.shape):
            maps[frame, top + row, left + column] += gain * mask[row, column]


@kernel()
def _measure(ovals: np.ndarray, maps: np.ndarray, means: np.ndarray) -> None:
    for track, frame in np.ndindex(means.shape):
        top, left, mask = _mask(ovals[track, frame], maps.shape[1], maps.shape[2])
        total = 0.0
        for row, column in np.ndindex(mask.shape):
            total += mask[row, column] * maps[frame, top + row, left + column]
        means[track, frame] = total / mask.sum()


@kernel()
def _mask(oval: np.ndarray, height: int, width: int) -> tuple[int, int, np.ndarray]:
    """The top row and left column of the oval's box within the map, and its mask over that box."""
    x, y, x_radius, y_radius = oval
    top, bottom = max(int(y - y_radius), 0), min(int(y + y_radius) + 1, height)
    left, right = max(int(x - x_radius), 0), min(int(x + x_radius) + 1, width)
    mask = np.empty((bottom - top, right - left))
    for row in range(bottom - top):
        for column in range(right - left):
            squared_radius = ((left + column + 0.5 - x) / x_radius) ** 2 + ((top + row + 0.5 - y) / y_radius) ** 2
            mask[row, column] = max(1 - squared_radius**2, 0)
    return top, left, mask
