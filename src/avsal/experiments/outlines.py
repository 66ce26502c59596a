"""An area's shape at each moment. Every shape is a polygon, so that one rule says what is inside."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from avsal.core.kernels import kernel
from avsal.gaze.points import TIME_TOLERANCE

CORNERS = ["left", "top", "right", "bottom"]
RECTANGLE, ELLIPSE, POLYGON = "rectangle", "ellipse", "polygon"
INSIDE = -1  # in place of a distance
_ELLIPSE_SIDES = 128  # which keep within 0.03% of its radius
_ROUNDING = 1e-6  # pixels


def holds_throughout(rows: pd.DataFrame) -> bool:
    return len(rows) == 1 and bool(rows["end"].isna().all())


def lasts_until_next(rows: pd.DataFrame) -> pd.Series:
    """Whether each row's shape is there until the next row, which has a shape too."""
    later = rows.shift(-1)
    ends_first = rows["end"] <= later["time"] + TIME_TOLERANCE
    return rows["left"].notna() & later["left"].notna() & ~ends_first


@dataclass(frozen=True, eq=False)
class Outlines:
    """One area at each of some times, in video pixels."""

    vertices: np.ndarray  # (rows, vertices, 2); a row with fewer repeats its last
    row: np.ndarray  # (times,): the row that is in force
    progress: np.ndarray  # (times,): how far the area has moved from that row to the next, from 0 to 1
    is_there: np.ndarray  # (times,) flags

    @classmethod
    def of(cls, rows: pd.DataFrame, times: np.ndarray) -> Self:
        """From one area's rows, in order of time."""
        shapes = list(map(_vertices, rows["shape"], rows[CORNERS].to_numpy(), rows["points"], strict=True))
        counts = np.array([len(shape) for shape in shapes])
        vertices = np.stack([shape[np.minimum(np.arange(counts.max()), len(shape) - 1)] for shape in shapes])
        has_shape = rows["left"].notna().to_numpy()
        if holds_throughout(rows):
            return cls(vertices, np.zeros(len(times), int), np.zeros(len(times)), has_shape.repeat(len(times)))

        starts, ends = rows["time"].to_numpy(), rows["end"].fillna(np.inf).to_numpy(copy=True)
        lasts = lasts_until_next(rows).to_numpy()
        if len(rows) > 1 and lasts[-2] and np.isinf(ends[-1]):  # a movement's last row is its last moment
            ends[-1] = starts[-1] + 2 * TIME_TOLERANCE
        row = np.maximum(starts.searchsorted(times + TIME_TOLERANCE, "right") - 1, 0)
        is_there = has_shape[row] & (starts[0] <= times + TIME_TOLERANCE) & (times + TIME_TOLERANCE <= ends[row])
        # A shape can move only to one whose corners answer to its own.
        is_like_next = (rows["shape"] == rows["shape"].shift(-1)).to_numpy() & (np.diff(counts, append=0) == 0)
        progress = np.maximum(times - starts[row], 0) / np.diff(starts, append=np.inf)[row]
        return cls(vertices, row, np.where((lasts & is_like_next)[row], progress, 0), is_there)

    def at(self, moment: int) -> np.ndarray:
        """(vertices, 2) at one of the times."""
        return self._between_rows(self.vertices, moment)

    @cached_property
    def boxes(self) -> np.ndarray:
        """(times, 4): `CORNERS` around it, or NaN while it is absent."""
        boxes = self._between_rows(np.hstack([self.vertices.min(1), self.vertices.max(1)]), slice(None))
        return np.where(self.is_there[:, None], boxes, np.nan)

    @cached_property
    def sizes(self) -> np.ndarray:
        """(times,) square pixels, by the shoelace formula."""
        x, y = self.vertices[..., 0], self.vertices[..., 1]
        of_rows = np.abs((x * np.roll(y, -1, 1) - y * np.roll(x, -1, 1)).sum(1, keepdims=True)) / 2
        return self._between_rows(of_rows, slice(None))[:, 0]

    def distances(self, moment: np.ndarray, x: np.ndarray, y: np.ndarray, margin: float) -> np.ndarray:
        """(points,): `INSIDE`, or pixels from the outline, or infinity beyond `margin`. `moment` indexes the times."""
        return _distances(self.vertices, self.row, self.progress, self.boxes, moment, x, y, margin + _ROUNDING)

    def _between_rows(self, values: np.ndarray, moments: int | slice) -> np.ndarray:
        row, progress = self.row[moments], self.progress[moments]
        return values[row] + np.expand_dims(progress, -1) * (values[row + (progress > 0)] - values[row])


def _vertices(shape: str, corners: np.ndarray, points: tuple[float, ...]) -> np.ndarray:
    """(vertices, 2) of one row."""
    left, top, right, bottom = corners
    if shape == POLYGON and points:
        return np.reshape(points, (-1, 2))
    if shape == ELLIPSE:
        angles = np.linspace(0, 2 * np.pi, _ELLIPSE_SIDES, endpoint=False)
        centre, radii = (corners[:2] + corners[2:]) / 2, (corners[2:] - corners[:2]) / 2
        return centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


@kernel()
def _distances(
    vertices: np.ndarray,
    rows: np.ndarray,
    progresses: np.ndarray,
    boxes: np.ndarray,
    moments: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    margin: float,
) -> np.ndarray:
    """A point is inside if a ray from it crosses the outline an odd number of times.

    So the edge that two neighbours share is inside only one of them.
    """
    found = np.full(len(moments), np.inf, np.float32)
    for point, moment in enumerate(moments):
        x, y, box = xs[point], ys[point], boxes[moment]
        if not (box[0] - margin <= x <= box[2] + margin and box[1] - margin <= y <= box[3] + margin):
            continue
        progress = progresses[moment]
        own, next_ones = vertices[rows[moment]], vertices[rows[moment] + (progress > 0)]
        is_inside, least_square, from_x, from_y = False, np.inf, 0.0, 0.0
        for vertex in range(-1, len(own)):  # each side's ends, as seen from the point
            to_x = own[vertex, 0] + progress * (next_ones[vertex, 0] - own[vertex, 0]) - x
            to_y = own[vertex, 1] + progress * (next_ones[vertex, 1] - own[vertex, 1]) - y
            across, down = to_x - from_x, to_y - from_y
            if vertex >= 0 and (across or down):
                if (from_y > 0) != (to_y > 0) and from_x - from_y * across / down > 0:
                    is_inside = not is_inside
                along = min(max(-(from_x * across + from_y * down) / (across**2 + down**2), 0.0), 1.0)
                least_square = min(least_square, (from_x + along * across) ** 2 + (from_y + along * down) ** 2)
            from_x, from_y = to_x, to_y
        if is_inside:
            found[point] = INSIDE
        elif least_square <= margin**2:
            found[point] = round(np.sqrt(least_square) / _ROUNDING) * _ROUNDING
    return found
