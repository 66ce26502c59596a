"""The user's areas of interest: their table, where each is at each moment, and which one a point is in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import label_key, quoted, typical_step
from avsal.experiments.design_rows import SELECTORS, Assignment
from avsal.gaze.design_table import read_design_table
from avsal.gaze.points import TIME_TOLERANCE
from avsal.media.face_table import LARGEST_FRACTION
from avsal.media.source import Source
from avsal.studies.regions import NOTHING, nearest_of
from avsal.studies.time_grid import GazePoints, TimeGrid

CORNERS = ["left", "top", "right", "bottom"]
_RECTANGLE = ("rectangle", "rect", "box")
_YES, _NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")
_TRACKED_STEP = 0.2  # seconds; rows that are usually this close were written by a tracker, and not by hand
_LONG_GAP = 0.5  # seconds between such rows, over which the thing may well have been hidden


def read_areas(path: Path, context: Context) -> pd.DataFrame:
    """Rows in order of time, with `end` and `CORNERS`. A row that hides its area has NaN corners."""
    optional = (*CORNERS, "end", "duration", "visible", "shape", *SELECTORS)
    rows = read_design_table(
        path, ("area", "time"), optional=("video", *optional), may_be_empty=optional, tell_unused=context.notify
    )
    _check_labels(path, rows, "shape", _RECTANGLE, "only rectangles are drawn, so give the box around it")
    if missing := [side for side in CORNERS if side not in rows]:
        raise AvsalError(f"{path}: has no column {', '.join(missing)}, or leaves it empty; give each box's four sides")
    _check_labels(path, rows, "visible", _YES + _NO, "give 1 or 0")
    if "visible" in rows:
        rows.loc[rows["visible"].fillna("").map(label_key).isin(_NO), CORNERS] = np.nan
    rows = rows.assign(end=_ends(path, rows)).drop(columns=["duration", "visible", "shape"], errors="ignore")
    rows = rows.drop_duplicates().sort_values("time", kind="stable")

    gaps = rows[CORNERS].isna().sum(axis=1)
    _refuse(path, gaps.between(1, len(CORNERS) - 1), "lacks a side of its box; give all four, or none to hide the area")
    is_flat = (rows["right"] <= rows["left"]) | (rows["bottom"] <= rows["top"])
    _refuse(path, is_flat, "has no area; give left < right and top < bottom")
    _refuse(path, rows["end"] <= rows["time"], "ends before it starts; correct it")
    return rows


def _check_labels(path: Path, rows: pd.DataFrame, column: str, allowed: Sequence[str], remedy: str) -> None:
    for line, cell in rows[column].dropna().items() if column in rows else ():
        if label_key(cell) not in allowed:
            raise AvsalError(f"{path}: line {line} has {quoted(cell)} for {column}; {remedy}")


def _ends(path: Path, rows: pd.DataFrame) -> pd.Series:
    """Each row's `end`, or else the end of its `duration`, or NaN."""
    given = rows.reindex(columns=["end", "duration"])
    of_duration = rows["time"] + given["duration"]
    disagree = (given["end"] - of_duration).abs() > 2 * TIME_TOLERANCE
    _refuse(path, disagree, "has an end that is not its time plus its duration; keep one of the two")
    return given["end"].fillna(of_duration)


def _refuse(path: Path, is_faulty: pd.Series, fault: str) -> None:
    if is_faulty.any():
        raise AvsalError(f"{path}: line {is_faulty.idxmax()} {fault}")


def check_area(area: Assignment, source: Source, grid: TimeGrid, context: Context) -> None:
    """Refuse rows that contradict each other or miss the video, and say how doubtful ones are taken."""
    path, rows, name = area.path, area.rows, quoted(area.name)
    later = rows.shift(-1)
    overlaps = (rows["end"] > later["time"] + TIME_TOLERANCE) & (rows["end"] != later["end"])
    is_doubled = rows["time"].duplicated() | (overlaps & rows["left"].notna())
    _refuse(path, is_doubled, "gives an area a second box at one time; give each box its own name")
    if len(source.times) > 1:  # a still image is shown for any length of time
        source.check_table_times(path, pd.concat([rows["time"], rows["end"].dropna()]).to_numpy())

    corners = rows[CORNERS].dropna().to_numpy()
    is_off = (corners[:, :2] >= (source.width, source.height)).any(1) | (corners[:, 2:] <= 0).any(1)
    if len(corners) and (is_off.all() or corners.max() <= LARGEST_FRACTION):
        picture = f"the {source.width} x {source.height} picture of {source.name}"
        raise AvsalError(f"{path}: the boxes of {name} do not fit {picture}; give them in its pixels")

    if len(corners) and np.isnan(boxes_at(rows, grid.times)).all():
        context.notify(f"{path}: {name} is never there in what is analysed of {source.name}; give seconds on its clock")
    if _holds_throughout(rows) and rows["time"].iloc[0] > source.info.start + _TRACKED_STEP:
        context.notify(f"{path}: {name} has one row, so it holds before its time too; give it an `end` if it does not")
    is_long_gap = _moves_on(rows) & (later["time"] - rows["time"] > _LONG_GAP)
    if is_long_gap.any() and typical_step(rows["time"].to_numpy()) <= _TRACKED_STEP:
        context.notify(
            f"{path}: {name} is moved across the gap after line {is_long_gap.idxmax()}; "
            "if it was hidden then, add a row without a box"
        )


def _holds_throughout(rows: pd.DataFrame) -> bool:
    return len(rows) == 1 and bool(rows["end"].isna().all())


def _moves_on(rows: pd.DataFrame) -> pd.Series:
    """Whether each row's box is there until the next row, which has a box too."""
    later = rows.shift(-1)
    ends_first = rows["end"] <= later["time"] + TIME_TOLERANCE
    return rows["left"].notna() & later["left"].notna() & ~ends_first


def boxes_at(rows: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    """(n, 4) corners of one area at (n,) times, from its rows in order of time; NaN while it is absent."""
    starts, corners = rows["time"].to_numpy(), rows[CORNERS].to_numpy()
    if _holds_throughout(rows):
        return np.tile(corners, (len(times), 1))
    moves_on, ends = _moves_on(rows).to_numpy(), rows["end"].fillna(np.inf).to_numpy(copy=True)
    if len(rows) > 1 and moves_on[-2] and np.isinf(ends[-1]):  # a movement's last row is its last moment
        ends[-1] = starts[-1] + 2 * TIME_TOLERANCE

    row = starts.searchsorted(times + TIME_TOLERANCE, "right") - 1
    moving = np.column_stack([np.interp(np.maximum(times, starts[row]), starts, side) for side in corners.T])
    boxes = np.where(moves_on[row, None], moving, corners[row])
    boxes[(row < 0) | (times + TIME_TOLERANCE > ends[row])] = np.nan
    return boxes


@dataclass(frozen=True, eq=False)
class Areas:
    """The areas of one video's trials. A point's `trial` is a position in `trials`."""

    measures: Mapping[str, str]  # the column of each of the study's areas
    assignments: Sequence[Assignment]
    trials: pd.Index
    times: np.ndarray  # (moments,)

    def looked_at(self, points: GazePoints, margin: float) -> tuple[np.ndarray, np.ndarray]:
        """(points,): each one's area among `measures`, or `NOTHING`; and (trials, areas): which are ever there."""
        found = np.full(len(points.trial), NOTHING, np.int16)
        is_shown = np.zeros((len(self.trials), len(self.measures)), bool)
        if not self.assignments:
            return found, is_shown
        # Trials with the same rows, which as a rule is all of them, share one layout of boxes.
        membership = np.column_stack([self.trials.isin(each.trials) for each in self.assignments])
        layouts, layout_of_trial = np.unique(membership, axis=0, return_inverse=True)
        for number, layout in enumerate(layouts):
            own = list(compress(self.assignments, layout))
            if not own:
                continue
            places = np.array([list(self.measures).index(each.name) for each in own])
            boxes = np.stack([boxes_at(each.rows, self.times) for each in own], 1)
            is_member = layout_of_trial.ravel() == number
            is_shown[np.ix_(is_member, places)] = np.isfinite(boxes).any((0, 2))
            rows = is_member[points.trial]
            nearest = nearest_of(boxes, points.moment[rows], points.take(rows), margin)
            found[rows] = np.where(nearest == NOTHING, NOTHING, places[nearest])
        return found, is_shown
