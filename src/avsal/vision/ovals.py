"""Soft oval masks on faces. Each has unit mass, and is 1 - r**4 at a share r of the way to its rim."""

import numpy as np

from avsal.core.kernels import kernel
from avsal.core.maps import Shape

SMALLEST_RADIUS = 0.015  # of the long side, so that a tiny face makes no spike


def paint_ovals(centres: np.ndarray, radii: np.ndarray, masses: np.ndarray, shape: Shape) -> np.ndarray:
    """(frames, *shape), from centres and radii as x and y in cells (tracks, frames, 2), and masses (tracks, frames)."""
    # Each is centred inside the map and covers a cell, so that none has an area of zero.
    centres = centres.clip(0.5, np.subtract(shape[::-1], 0.5))
    radii = np.maximum(radii, max(1, SMALLEST_RADIUS * max(shape)))
    maps = np.zeros((masses.shape[1], *shape), np.float32)
    _paint(np.ascontiguousarray(np.concatenate([centres, radii], -1), float), masses.astype(float), maps)
    return maps


def mean_in_ovals(centres: np.ndarray, radii: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """(tracks, frames): the mean of each of (frames, height, width) maps under each oval, given as for painting."""
    means = np.empty(centres.shape[:2])
    for track in range(len(centres)):
        masks = paint_ovals(centres[[track]], radii[[track]], np.ones((1, len(maps))), maps.shape[1:])
        means[track] = np.einsum("fhw,fhw->f", masks, maps)
    return means


@kernel()
def _paint(ovals: np.ndarray, masses: np.ndarray, maps: np.ndarray) -> None:
    _, height, width = maps.shape
    for track, frame in np.ndindex(masses.shape):
        if masses[track, frame] == 0:
            continue
        x, y, x_radius, y_radius = ovals[track, frame]
        top, bottom = max(int(y - y_radius), 0), min(int(y + y_radius) + 1, height)
        left, right = max(int(x - x_radius), 0), min(int(x + x_radius) + 1, width)
        mask = np.empty((bottom - top, right - left))
        for row, column in np.ndindex(mask.shape):
            squared_radius = ((left + column + 0.5 - x) / x_radius) ** 2 + ((top + row + 0.5 - y) / y_radius) ** 2
            mask[row, column] = max(1 - squared_radius**2, 0)
        gain = masses[track, frame] / mask.sum()
        for row, column in np.ndindex(mask.shape):
            maps[frame, top + row, left + column] += gain * mask[row, column]
