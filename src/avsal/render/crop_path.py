"""Crop paths, and reading and writing them as tables."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.outputs import write_csv
from avsal.core.tables import read_numbers
from avsal.media.source import Source

COLUMNS = ("time", "left", "top", "width", "height")
TABLE_ROUNDING = 1e-3  # seconds
NARROWEST_CROP = 16  # pixels
SIZE_ROUNDING = 2  # pixels by which a side may be off its aspect, since sides are even


@dataclass(frozen=True)
class CropPath:
    times: np.ndarray  # (rows,) seconds on the container's clock
    boxes: np.ndarray  # (rows, 4): whole left, top, width and height, in displayed pixels

    def save(self, path: Path) -> None:
        write_csv(path, COLUMNS, ((time, *box.tolist()) for time, box in zip(self.times, self.boxes, strict=True)))

    def at(self, time: float) -> np.ndarray:
        """The box of the last row at or before `time`."""
        return self.boxes[max(0, int(np.searchsorted(self.times, time + TABLE_ROUNDING)) - 1)]

    def has_aspect(self, ratio: float) -> bool:
        width, height = self.boxes[0, 2:]
        return bool(abs(width - ratio * height) <= SIZE_ROUNDING * (1 + ratio))


def parse_aspect(aspect: str | float, source: Source) -> float:
    """Width over height, from "9:16", "9x16", "9/16" or a number."""
    try:
        width, *height = (float(part) for part in str(aspect).lower().replace("x", ":").replace("/", ":").split(":"))
        (divisor,) = height or [1]
        ratio = width / divisor if divisor > 0 else 0
    except ValueError:
        ratio = 0
    if not 0 < ratio < math.inf:
        raise AvsalError(f"--aspect {aspect}: is not an aspect; give width:height, such as 9:16")
    shorter_side = min(source.height * ratio, source.width / ratio)
    if shorter_side < min(NARROWEST_CROP, source.width / 4, source.height / 4):
        raise AvsalError(f"{source.name}: a crop of {aspect} would be a few pixels across; choose a milder aspect")
    return ratio


def read_path(path: Path, source: Source) -> CropPath:
    table = read_numbers(path, COLUMNS)
    times, boxes = table["time"], np.column_stack([table[name] for name in COLUMNS[1:]]).round()
    if not len(times):
        raise AvsalError(f"{path}: has no rows; write one with `avsal reframe --path`")
    corners, sizes, picture = boxes[:, :2], boxes[:, 2:], (source.width, source.height)
    is_outside = ((corners < 0) | (corners + sizes > picture)).any(1)
    stretch = np.abs(sizes[:, 0] * sizes[0, 1] - sizes[:, 1] * sizes[0, 0])
    is_stretched = stretch > SIZE_ROUNDING * (sizes.sum(1) + sizes[0].sum())
    faults = {
        "is not later than the row before; put the rows in order": np.diff(times, prepend=-np.inf) <= 0,
        "has no area; give a width and a height of 2 or more": (sizes < 2).any(1),
        f"leaves the {source.width} x {source.height} picture; move it inside": is_outside,
        "has another aspect than the first row, which would stretch it; keep one aspect": is_stretched,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise AvsalError(f"{path}: the crop at {times[rows.argmax()]:.3f} s {fault}")
    source.check_table_times(path, times)
    return CropPath(times, boxes.astype(int))
