"""Crop paths: planning one from a model's maps, and reading and writing them as tables."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.files import write_csv
from avsal.core.tables import read_numbers
from avsal.engine.runner import map_clips, to_densities
from avsal.media.clip import Clip, Span
from avsal.media.planes import even
from avsal.media.source import Source
from avsal.models import Model
from avsal.render import camera

COLUMNS = ("time", "left", "top", "width", "height")
SHARPNESS = 1.5  # the power of the maps: a crop is composed around peaks, not around the haze between them
Area = tuple[int, int, int, int]  # left, top, right, bottom in map cells


@dataclass(frozen=True)
class CropPath:
    times: np.ndarray
    boxes: np.ndarray  # whole left, top, width, height in displayed pixels

    def save(self, path: Path) -> None:
        write_csv(path, COLUMNS, ((time, *box.tolist()) for time, box in zip(self.times, self.boxes, strict=True)))

    def at(self, time: float) -> np.ndarray:
        """The last row at or before `time`, allowing for a table's rounding."""
        return self.boxes[max(0, int(np.searchsorted(self.times, time + 1e-3)) - 1)]


def parse_aspect(aspect: str | float, source: Source) -> float:
    try:
        parts = [float(part) for part in str(aspect).lower().replace("x", ":").replace("/", ":").split(":")]
        ratio = parts[0] / parts[1] if len(parts) == 2 and min(parts) > 0 else parts[0] if len(parts) == 1 else 0
    except ValueError:
        ratio = 0
    if not 0 < ratio < math.inf:
        raise AvsalError(f"--aspect {aspect}: is not an aspect; give width:height, such as 9:16")
    if min(source.height * ratio, source.width / ratio) < min(16, source.width / 4, source.height / 4):
        raise AvsalError(f"{source.name}: a crop of {aspect} would be a few pixels across; choose a milder aspect")
    return ratio


def read_path(path: Path, source: Source) -> CropPath:
    table = read_numbers(path, COLUMNS)
    times, boxes = table["time"], np.column_stack([table[name] for name in COLUMNS[1:]]).round()
    if not len(times):
        raise AvsalError(f"{path}: has no rows; write one with `avsal reframe --path`")
    size = source.width, source.height
    faults = {
        "is not later than the row before; put the rows in order": np.diff(times, prepend=-np.inf) <= 0,
        "has no area; give a width and a height of 2 or more": (boxes[:, 2:] < 2).any(1),
        f"leaves the {size[0]} x {size[1]} picture; move it inside": (
            (boxes[:, :2] < 0) | (boxes[:, :2] + boxes[:, 2:] > size)
        ).any(1),
        "has another aspect than the first row, which would stretch it; keep one aspect": (
            np.abs(boxes[:, 2] * boxes[0, 3] - boxes[:, 3] * boxes[0, 2])
            > 2 * (boxes[:, 2:].sum(1) + boxes[0, 2:].sum())
        ),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise AvsalError(f"{path}: the crop at {times[rows.argmax()]:.3f} s {fault}")
    if source.info.misses(times):
        raise AvsalError(f"{path}: its times lie outside {source.name}; give seconds on the video's clock")
    return CropPath(times, boxes.astype(int))


@dataclass(frozen=True)
class _Piece:
    """All that planning keeps of a clip: a few hundred bytes for each tenth of a second."""

    span: Span
    area: Area
    times: np.ndarray
    profiles: tuple[np.ndarray, np.ndarray]  # attention by column and by row


def plan_path(
    source: Source, model: Model, ratio: float, threads: int | None, progress: Callable[[float], None] | None
) -> CropPath:
    pieces = []
    for _, piece in map_clips(source, partial(_summarise, model), threads=threads):
        pieces.append(piece)
        if progress:
            progress(piece.times[-1] - source.info.start)
    shots = [list(shot) for _, shot in groupby(pieces, lambda piece: piece.span.shot_start)]
    planned = [_plan_shot(shot, area, source, ratio) for shot, area in zip(shots, _shot_areas(shots), strict=True)]
    return CropPath(*map(np.concatenate, zip(*planned, strict=True)))


def _summarise(model: Model, clip: Clip) -> _Piece:
    frames = clip.key_frames(camera.RATE)
    maps, (rows, columns) = to_densities(clip, model.maps(clip)[frames] ** SHARPNESS), clip.area
    profiles = maps.sum(1).astype(np.float16), maps.sum(2).astype(np.float16)
    return _Piece(clip.span, (columns.start, rows.start, columns.stop, rows.stop), clip.times[frames], profiles)


def _shot_areas(shots: list[list[_Piece]]) -> Iterator[Area]:
    """What is inside the bars throughout each shot. Bars that differ by a cell or two count as the same."""

    def common(areas: list[Area]) -> Area:
        left, top, right, bottom = zip(*areas, strict=True)
        return max(left), max(top), min(right), min(bottom)

    own = [common([piece.area for piece in shot]) for shot in shots]
    distinct = set(own)
    for area in own:
        yield common([other for other in distinct if np.abs(np.subtract(other, area)).max() <= 2])


def _plan_shot(shot: list[_Piece], area: Area, source: Source, ratio: float) -> tuple[np.ndarray, np.ndarray]:
    cell = np.divide((source.width, source.height), source.map_shape[::-1])
    low, high = np.ceil(cell * area[:2] - 1e-6), np.floor(cell * area[2:] + 1e-6)
    room = high - low
    axis = int(room[0] / room[1] < ratio)  # the one that the crop can move along
    size = np.array([even(min(room[0], room[1] * ratio + 1)), even(min(room[1], room[0] / ratio + 1))])

    times = np.concatenate([piece.span.finished_times for piece in shot])
    steps = ((np.concatenate([piece.times for piece in shot]) - times[0]) * camera.RATE).astype(int)
    sums = np.zeros((steps.max() + 1, area[axis + 2] - area[axis]), np.float32)
    np.add.at(sums, steps, np.concatenate([piece.profiles[axis][:, area[axis] : area[axis + 2]] for piece in shot]))
    attention = sums / np.maximum(np.bincount(steps), 1)[:, None]

    corners = np.tile(low + (room - size) // 2, (len(times), 1))
    starts = camera.follow(attention, min(size[axis] / cell[axis], attention.shape[1]), times - times[0])
    corners[:, axis] = np.round((area[axis] + starts) * cell[axis]).clip(
        low[axis], max(low[axis], high[axis] - size[axis])
    )
    return times, np.hstack([corners, np.tile(size, (len(times), 1))]).astype(np.int32)
