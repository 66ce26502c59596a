"""How stored pixels become displayed ones, and the grids that analysis uses."""

from dataclasses import dataclass

import cv2
import numpy as np

from avsal.core.maps import Shape

MAP_SIDE = 160  # cells on a map's long side
CELL = 4  # analysis pixels on the side of a map cell
FEWEST_CELLS = 16  # pictures narrower than 10:1 are stretched to this


@dataclass(frozen=True)
class Orientation:
    """Any of the eight quarter turns and mirrorings: transpose first, then flip."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def from_matrix(cls, matrix: np.ndarray) -> "Orientation":
        """From FFmpeg's display matrix, which shows the stored (x, y) at (ax + cy, bx + dy)."""
        a, b, _, c, d = (int(value) for value in matrix[:5])
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def apply(self, image: np.ndarray) -> np.ndarray:
        if self.transpose:
            image = cv2.transpose(image)
        if self.flip_x or self.flip_y:
            image = cv2.flip(image, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return image


def map_shape(width: int, height: int) -> Shape:
    """The shape of the maps of a picture. Both sides are even, as video encoders need."""
    scale = MAP_SIDE / max(width, height)
    return max(FEWEST_CELLS, 2 * round(height * scale / 2)), max(FEWEST_CELLS, 2 * round(width * scale / 2))


def resize(image: np.ndarray, shape: Shape) -> np.ndarray:
    """A new array at `shape`, without aliasing. Halving is OpenCV's fast path, so halve while there is room."""
    while image.shape[0] >= 2 * shape[0] and image.shape[1] >= 2 * shape[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
        if image.shape[:2] == shape:
            return image
    return cv2.resize(image, shape[::-1])


def picture_area(lumas: np.ndarray, black: int) -> tuple[slice, slice]:
    """The rows and columns inside letterbox or pillarbox bars, from sample frames (frames, height, width)."""
    lit = lumas.max(0) > black + 6
    rows = _inside_bars(lit)
    return rows, _inside_bars(lit[rows].T)


def _inside_bars(lit: np.ndarray) -> slice:
    whole, share = slice(0, len(lit)), lit.mean(1)
    used = np.flatnonzero(share > 0)
    if len(used) < len(lit) / 4:
        return whole
    first, end = int(used[0]), int(used[-1]) + 1
    # Bars are equal and end in a straight edge; a lit thing in a dark scene has neither property.
    equal = abs(first - (len(lit) - end)) <= 2 + len(lit) // 25
    if not equal or min(first, len(lit) - end) == 0 or min(share[first + 1], share[end - 2]) < 0.25 * share.max():
        return whole
    if max(share[first + 1], share[end - 2]) < 0.6 * share.max():
        return whole
    return slice(first + 1, end - 1)  # the line on the edge is part bar
