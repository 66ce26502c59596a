"""How stored pixels become displayed ones, and the grids that analysis uses."""

from dataclasses import dataclass

import cv2
import numpy as np

from avsal.core.maps import Shape

MAP_SIDE = 160  # cells on a map's long side
CELL = 4  # analysis pixels on the side of a map cell
FEWEST_CELLS = 16  # pictures narrower than 10:1 are stretched to this
BLACK_NOISE = 6  # luma levels over black that still count as black
LEAST_PICTURE = 0.25  # of a side; less than this between bars is a caption
BAR_MISMATCH = 0.04  # of a side, by which two bars may differ
FILLED_EDGE, DIM_EDGE = 0.6, 0.25  # how much of the picture's two outer lines must be lit, over the most lit line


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


def lit_cells(lumas: np.ndarray, black: int) -> np.ndarray:
    """Flags (height, width): where any of the frames (frames, height, width) is not black."""
    return lumas.max(0) > black + BLACK_NOISE


def picture_area(lit: np.ndarray) -> tuple[slice, slice]:
    """The rows and the columns inside letterbox or pillarbox bars that show nothing at all."""
    rows = _inside_bars(lit)
    return rows, _inside_bars(lit[rows].T)


def _inside_bars(lit: np.ndarray) -> slice:
    """Bars are equal and end in a straight edge; a lit thing in a dark scene has neither property."""
    count, shares = len(lit), lit.mean(1)
    used = np.flatnonzero(shares)
    if len(used) < LEAST_PICTURE * count:
        return slice(0, count)
    before, after = int(used[0]), count - 1 - int(used[-1])
    are_equal = min(before, after) > 0 and abs(before - after) <= 2 + int(BAR_MISMATCH * count)
    # The line on the edge is part bar, so the picture is judged, and begins, one line further in.
    first, end = before + 1, count - after - 1
    dimmer, brighter = sorted(shares[[first, end - 1]] / shares.max())
    has_edges = dimmer >= DIM_EDGE and brighter >= FILLED_EDGE
    return slice(first, end) if are_equal and has_edges else slice(0, count)
