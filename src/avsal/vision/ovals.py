"""Soft oval masks on faces. Each has unit mass, and is 1 - r**4 at a share r of the way to its rim."""

import numpy as np
from numba import njit

from avsal.media.geometry import Shape

SMALLEST_RADIUS = 0.015  # of the long side, so that a tiny face makes no spike


def paint_ovals(centres: np.ndarray, radii: np.ndarray, masses: np.ndarray, shape: Shape) -> np.ndarray:
    """(frames, *shape), from x and y in cells (tracks, frames, 2) and masses (tracks, frames)."""
    maps = np.zeros((masses.shape[1], *shape), np.float32)
    _visit(_ovals(centres, radii, shape), masses.astype(np.float64), maps, True)
    return maps


def mean_in_ovals(centres: np.ndarray, radii: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """(tracks, frames): each map's mean under each oval."""
    means = np.ones(centres.shape[:2])
    _visit(_ovals(centres, radii, maps.shape[1:]), means, np.ascontiguousarray(maps, np.float32), False)
    return means


def _ovals(centres: np.ndarray, radii: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    inside = centres.clip(0.5, np.subtract(shape[::-1], 0.5))
    return np.ascontiguousarray(
        np.concatenate([inside, np.maximum(radii, max(1, SMALLEST_RADIUS * max(shape)))], -1), float
    )


@njit(cache=True, nogil=True)
def _visit(ovals: np.ndarray, values: np.ndarray, maps: np.ndarray, paint: bool) -> None:
    for track in range(values.shape[0]):
        for frame in range(values.shape[1]):
            if values[track, frame] == 0:
                continue
            x, y, wide, tall = ovals[track, frame]
            area = under = 0.0
            for second_pass in range(1 + paint):
                for row in range(max(int(y - tall), 0), min(int(y + tall) + 1, maps.shape[1])):
                    for column in range(max(int(x - wide), 0), min(int(x + wide) + 1, maps.shape[2])):
                        mask = max(1 - (((column + 0.5 - x) / wide) ** 2 + ((row + 0.5 - y) / tall) ** 2) ** 2, 0)
                        if second_pass:
                            maps[frame, row, column] += values[track, frame] * mask / area
                        else:
                            area, under = area + mask, under + mask * maps[frame, row, column]
            if not paint:
                values[track, frame] = under / area
