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
    def from_matrix(cls, matrix: np.ndarray) -> Orientation:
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
    """Height and width, in cells, of a picture's maps. Both are even, as video encoders need."""
    scale = MAP_SIDE / max(width, height)
    return max(FEWEST_CELLS, 2 * round(height * scale / 2)), max(FEWEST_CELLS, 2 * round(width * scale / 2))


def resize(image: np.ndarray, shape: Shape) -> np.ndarray:
    """A new array at `shape`, without aliasing. Halving is OpenCV's fast path, so halve while there is room."""
    while image.shape[0] >= 2 * shape[0] and image.shape[1] >= 2 * shape[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
        if image.shape[:2] == shape:
            return image
    return cv2.resize(image, shape[::-1])
