"""Crop paths, and reading and writing them as tables."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from avsal.core.errors import AvsalError
from avsal.core.tables import read_numbers, write_rows
from avsal.media.source import Source

COLUMNS = ("time", "left", "top", "width", "height")
PICTURE_COLUMNS = ("picture_left", "picture_top", "picture_width", "picture_height")
TABLE_ROUNDING = 1e-3  # seconds
NARROWEST_CROP = 16  # pixels
LARGEST_SIDE = 8192  # pixels of an output
LARGEST_BOX = 100  # times the picture's long side
SIZE_ROUNDING = 2  # pixels by which a side may be off its aspect, since sides are even
ASPECT_TOLERANCE = 0.005  # the share by which it may be off besides, as 1.78 is off 16:9


@dataclass(frozen=True)
class CropPath:
    """Boxes are whole left, top, width and height, in displayed pixels."""

    times: np.ndarray  # (rows,) seconds on the container's clock
    boxes: np.ndarray  # (rows, 4): what the output shows; one that is larger than the picture has a fill around it
    shots: np.ndarray  # (rows,) counted from 0, as by `avsal.shots`
    pictures: np.ndarray  # (rows, 4): the part of the frame inside any bars

    @property
    def is_filled(self) -> np.ndarray:
        """(rows,) flags: the box is larger than the picture."""
        return np.any(self.boxes[:, 2:] > self.pictures[:, 2:], axis=1)

    def save(self, path: Path, source: Source) -> None:
        """The picture's place is written only if a fill has to cover bars."""
        covers_bars = (self.pictures[self.is_filled, 2:] != (source.width, source.height)).any()
        header = [*COLUMNS, "shot", *(PICTURE_COLUMNS if covers_bars else ())]
        numbers = np.column_stack([self.boxes, self.shots, self.pictures])[:, : len(header) - 1]
        write_rows(path, header, ((time, *row.tolist()) for time, row in zip(self.times, numbers, strict=True)))

    def row_at(self, time: float) -> int:
        """The last row at or before `time`."""
        return max(0, int(np.searchsorted(self.times, time + TABLE_ROUNDING)) - 1)


def has_aspect(size: ArrayLike, ratio: float) -> bool:
    """Whether a width and a height are in `ratio`, but for rounding."""
    width, height = np.asarray(size)
    return bool(abs(width - ratio * height) <= SIZE_ROUNDING * (1 + ratio) + ASPECT_TOLERANCE * width)


def parse_aspect(aspect: str | float) -> float:
    """Width over height, from "9:16", "9x16", "9/16" or a number."""
    try:
        width, *height = (float(part) for part in str(aspect).lower().replace("x", ":").replace("/", ":").split(":"))
        (divisor,) = height or [1]
        ratio = width / divisor if divisor > 0 else 0
    except ValueError:
        ratio = 0
    if not 0 < ratio < math.inf:
        raise AvsalError(f"--aspect {aspect}: is not an aspect; give width:height, such as 9:16")
    return ratio


def parse_size(size: str | tuple[int, int]) -> tuple[int, int]:
    """Width and height, from "1080x1920" or a pair."""
    text = size if isinstance(size, str) else "x".join(map(str, np.ravel(size)))
    match = re.fullmatch(r"\s*(\d+)\s*[x\N{MULTIPLICATION SIGN}:]\s*(\d+)\s*", text, re.IGNORECASE)
    if not match:
        raise AvsalError(f"--size {text}: is not a size; give WIDTHxHEIGHT in pixels, such as 1080x1920")
    width, height = map(int, match.groups())
    if not all(NARROWEST_CROP <= side <= LARGEST_SIDE and side % 2 == 0 for side in (width, height)):
        raise AvsalError(f"--size {text}: cannot be encoded; give even sides from {NARROWEST_CROP} to {LARGEST_SIDE}")
    return width, height


def check_aspect(ratio: float, source: Source) -> None:
    shorter_side = min(source.height * ratio, source.width / ratio)
    if shorter_side < min(NARROWEST_CROP, source.width / 4, source.height / 4):
        raise AvsalError(f"{source.name}: a crop of that shape would be a few pixels across; choose a milder aspect")


def read_path(path: Path, source: Source) -> CropPath:
    table = read_numbers(path, COLUMNS, optional=("shot", *PICTURE_COLUMNS))
    times, boxes = table["time"], np.column_stack([table[name] for name in COLUMNS[1:]]).round()
    if not len(times):
        raise AvsalError(f"{path}: has no rows; write one with `avsal reframe --path`")
    frames = np.tile((0, 0, source.width, source.height), (len(times), 1))
    given = np.column_stack([table.get(name, np.full(len(times), np.nan)) for name in PICTURE_COLUMNS]).round()
    pictures = np.where(np.isnan(given).any(1, keepdims=True), frames, given)
    sizes = boxes[:, 2:]
    stretch = np.abs(sizes[:, 0] * sizes[0, 1] - sizes[:, 1] * sizes[0, 0])
    is_stretched = stretch > SIZE_ROUNDING * (sizes.sum(1) + sizes[0].sum())
    is_placed = _is_within(boxes, pictures) | _is_within(pictures, boxes)
    is_picture = _is_within(pictures, frames).all(1) & (pictures[:, 2:] >= 2).all(1)

    def refuse(is_faulty: np.ndarray, fault: str) -> None:
        if is_faulty.any():
            raise AvsalError(f"{path}: the crop at {times[is_faulty.argmax()]:.3f} s {fault}")

    refuse(np.diff(times, prepend=-np.inf) <= 0, "is not later than the row before; put the rows in order")
    refuse((sizes < 2).any(1), "has no area; give a width and a height of 2 or more")
    refuse((sizes > LARGEST_BOX * frames.max()).any(1), "would leave nothing of the picture to see; make it smaller")
    refuse(~is_picture, "has picture columns that do not fit this video; correct them or leave them out")
    picture = f"{source.width} x {source.height} picture"
    refuse(~is_placed.all(1), f"leaves the {picture}; move it inside, or make it span the picture")
    refuse(is_stretched, "has another aspect than the first row, which would stretch it; keep one aspect")
    source.check_table_times(path, times)
    shots = np.nan_to_num(table.get("shot", np.zeros(len(times))))
    return CropPath(times, boxes.astype(int), shots.astype(int), pictures.astype(int))


def _is_within(inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """(rows, 2) flags, for x and y."""
    return (inner[:, :2] >= outer[:, :2]) & (inner[:, :2] + inner[:, 2:] <= outer[:, :2] + outer[:, 2:])
