"""Crop paths, and reading and writing them as tables."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from avsal.core.errors import AvsalError
from avsal.core.tables import read_numbers, write_rows
from avsal.media.planes import even
from avsal.media.source import Source

COLUMNS = ("time", "left", "top", "width", "height")
PICTURE_COLUMNS = ("picture_left", "picture_top", "picture_width", "picture_height")
OUTPUT_COLUMNS = ("output_width", "output_height")
TABLE_ROUNDING = 1e-3  # seconds
MOST_PANES = 4
NARROWEST_CROP = 16  # pixels
LARGEST_SIDE = 8192  # pixels of an output
LARGEST_BOX = 100  # times the picture's long side
SIZE_ROUNDING = 2  # pixels by which a side may be off its aspect, since sides are even
ASPECT_TOLERANCE = 0.005  # the share by which it may be off besides, as 1.78 is off 16:9


@dataclass(frozen=True)
class CropPath:
    """Boxes are whole left, top, width and height, in displayed pixels. A frame has a row for each of its panes.

    Panes are scaled to one width and set one above the other; or to one height and side by side, if that is what
    gives the output's aspect.
    """

    times: np.ndarray  # (rows,) seconds on the container's clock
    boxes: np.ndarray  # (rows, 4): what the pane shows; one that is larger than the picture has a fill around it
    shots: np.ndarray  # (rows,) counted from 0, as by `avsal.shots`
    pictures: np.ndarray  # (rows, 4): the part of the frame inside any bars, or a tile of a split screen
    panes: np.ndarray  # (rows,) counted from 0, from the top or the left
    size: tuple[int, int]  # the output's width and height, unless the user gives them

    @property
    def is_filled(self) -> np.ndarray:
        """(rows,) flags: the box is larger than the picture."""
        return np.any(self.boxes[:, 2:] > self.pictures[:, 2:], axis=1)

    def save(self, path: Path, source: Source) -> None:
        """The picture's place is written only if a fill needs it, and the output's size if the boxes do not tell it."""
        columns = dict(zip(COLUMNS[1:], self.boxes.T, strict=True)) | {"shot": self.shots}
        if (self.pictures[self.is_filled, 2:] != (source.width, source.height)).any():
            columns |= zip(PICTURE_COLUMNS, self.pictures.T, strict=True)
        columns["pane"] = self.panes
        if self.panes.any() or self.size != usual_size(self, source):
            columns |= zip(OUTPUT_COLUMNS, np.tile(self.size, (len(self.times), 1)).T, strict=True)
        numbers = np.column_stack([*columns.values()])
        rows = ((time, *row.tolist()) for time, row in zip(self.times, numbers, strict=True))
        write_rows(path, ["time", *columns], rows)

    def rows_at(self, time: float) -> slice:
        """The panes of the last frame at or before `time`."""
        frame_time = self.times[max(0, int(np.searchsorted(self.times, time + TABLE_ROUNDING)) - 1)]
        return slice(
            int(np.searchsorted(self.times, frame_time)), int(np.searchsorted(self.times, frame_time, "right"))
        )

    def since(self, time: float) -> CropPath:
        """From the frame that shows at `time`, with that shot as shot 0."""
        rows = slice(self.rows_at(time).start, None)
        shots = self.shots[rows] - self.shots[rows][0]
        return CropPath(self.times[rows], self.boxes[rows], shots, self.pictures[rows], self.panes[rows], self.size)


def usual_size(crops: CropPath, source: Source) -> tuple[int, int]:
    """The size that most frames are cropped to. If all are shown wider, the video's long side stays as it is.

    If all are stacked, it is that of the largest crop, with the panes set in the way that is nearer to a square.
    """
    is_lone = (crops.panes == 0) & (np.append(crops.panes[1:], 0) == 0)
    if not is_lone.any():
        ratios = [np.divide(*size[0]) for size in _joined_sizes(crops.boxes[:, 2:], crops.panes)]
        ratio = min(ratios, key=lambda ratio: max(ratio, 1 / ratio))
        return even(min(source.width, source.height * ratio + 1)), even(min(source.height, source.width / ratio + 1))
    is_cropped = is_lone & ~crops.is_filled
    sizes, counts = np.unique(crops.boxes[is_cropped if is_cropped.any() else is_lone, 2:], axis=0, return_counts=True)
    size = sizes[counts.argmax()]
    width, height = size * min(max(source.width, source.height) / size.max(), 1) + 0.5
    return even(width), even(height)


def _joined_sizes(sizes: np.ndarray, panes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(frames, 2) at the scale of the smallest pane: with the panes one above the other, and side by side."""
    firsts = np.flatnonzero(panes == 0)
    widths, heights = np.minimum.reduceat(sizes, firsts).T
    ratios = sizes[:, 0] / sizes[:, 1]
    above = np.column_stack([widths, widths * np.add.reduceat(1 / ratios, firsts)])
    return above, np.column_stack([heights * np.add.reduceat(ratios, firsts), heights])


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
    table = read_numbers(path, COLUMNS, optional=("shot", *PICTURE_COLUMNS, "pane", *OUTPUT_COLUMNS))
    times = table["time"]
    if not len(times):
        raise AvsalError(f"{path}: has no rows; write one with `avsal reframe --path`")
    if "pane" in table:  # two panes change places when their numbers do
        order = np.lexsort((table["pane"], np.cumsum(np.diff(times, prepend=times[0]) != 0)))
        table = {name: column[order] for name, column in table.items()}

    def columns(*names: str) -> np.ndarray:
        return np.column_stack([table.get(name, np.full(len(times), np.nan)) for name in names]).round()

    def refuse(is_faulty: np.ndarray, fault: str) -> None:
        if is_faulty.any():
            raise AvsalError(f"{path}: the crop at {times[is_faulty.argmax()]:.3f} s {fault}")

    boxes, given, outputs = columns(*COLUMNS[1:]), columns(*PICTURE_COLUMNS), columns(*OUTPUT_COLUMNS)
    shots, panes = (np.nan_to_num(table.get(name, np.zeros(len(times)))) for name in ("shot", "pane"))
    frames = np.tile((0, 0, source.width, source.height), (len(times), 1))
    pictures = np.where(np.isnan(given).any(1, keepdims=True), frames, given)
    sizes, gaps = boxes[:, 2:], np.diff(times, prepend=-np.inf)
    is_placed = _is_within(boxes, pictures) | _is_within(pictures, boxes)
    is_picture = _is_within(pictures, frames).all(1) & (pictures[:, 2:] >= 2).all(1)
    is_next_pane = (gaps == 0) & (np.diff(panes, prepend=0) == 1)

    refuse((panes == 0) & (gaps <= 0), "is not later than the row before; put the rows in order, or number the panes")
    refuse((panes != 0) & ~is_next_pane, "has a pane out of turn; number each time's rows 0, 1 and so on")
    refuse(panes >= MOST_PANES, f"has over {MOST_PANES} panes; take some out")
    refuse((sizes < 2).any(1), "has no area; give a width and a height of 2 or more")
    refuse((sizes > LARGEST_BOX * frames.max()).any(1), "would leave nothing of the picture to see; make it smaller")
    refuse(~is_picture, "has picture columns that do not fit this video; correct them or leave them out")
    picture = f"{source.width} x {source.height} picture"
    refuse(~is_placed.all(1), f"leaves the {picture}; move it inside, or make it span the picture")
    crops = CropPath(times, boxes.astype(int), shots.astype(int), pictures.astype(int), panes.astype(int), (0, 0))

    is_stated = ~np.isnan(outputs).any(1)
    if is_stated.any():
        size = reference = outputs[is_stated][0]
        refuse(is_stated & (outputs != size).any(1), "has another output size than the rows before; keep one")
        is_odd = (size % 2 != 0) | (size < 2) | (size > LARGEST_SIDE)
        refuse(
            is_stated & is_odd.any(), f"has an output size that cannot be encoded; give even sides to {LARGEST_SIDE}"
        )
    else:
        size = np.array(usual_size(crops, source))
        reference = size if panes.any() else sizes[0]
    fits_one_way = np.any([_is_like(joined, reference) for joined in _joined_sizes(sizes, panes)], axis=0)
    whose = "the output's columns" if is_stated.any() else "the other rows"
    refuse(
        ~fits_one_way[np.cumsum(panes == 0) - 1],
        f"has another aspect than {whose}, which would stretch it; keep one aspect",
    )
    source.check_table_times(path, times)
    return replace(crops, size=(int(size[0]), int(size[1])))


def _is_like(sizes: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(frames,) flags: of the same aspect, but for rounding."""
    stretch = np.abs(sizes[:, 0] * reference[1] - sizes[:, 1] * reference[0])
    return stretch <= SIZE_ROUNDING * (sizes.sum(1) + reference.sum())


def _is_within(inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """(rows, 2) flags, for x and y."""
    return (inner[:, :2] >= outer[:, :2]) & (inner[:, :2] + inner[:, 2:] <= outer[:, :2] + outer[:, 2:])
