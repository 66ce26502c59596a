"""The user's areas of interest: reading them, putting them on a video, and checking them."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import label_key, quoted, spelt_alike, typical_step
from avsal.experiments import ias
from avsal.experiments.design_rows import SELECTORS, Assignment
from avsal.experiments.outlines import (
    CORNERS,
    ELLIPSE,
    POLYGON,
    RECTANGLE,
    Outlines,
    holds_throughout,
    lasts_until_next,
)
from avsal.gaze import Trial
from avsal.gaze.align import Stimulus
from avsal.gaze.design_table import read_design_table
from avsal.gaze.points import TIME_TOLERANCE
from avsal.gaze.reading import Rect
from avsal.media.face_table import LARGEST_FRACTION
from avsal.media.source import Source

_SHAPES = {
    **dict.fromkeys((RECTANGLE, "rect", "box"), RECTANGLE),
    **dict.fromkeys((ELLIPSE, "oval", "circle"), ELLIPSE),
    **dict.fromkeys((POLYGON, "freehand"), POLYGON),
}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_POINTS = re.compile(rf"{_NUMBER}\s+{_NUMBER}(?:\s+{_NUMBER}\s+{_NUMBER}){{2,}}")
_YES, _NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")
_TRACKED_STEP = 0.2  # seconds; rows that are usually this close were written by a tracker, and not by hand
_LONG_GAP = 0.5  # seconds between such rows, over which the thing may well have been hidden


def read_areas(path: Path, context: Context) -> pd.DataFrame:
    """Rows with `area`, `time`, `end`, `shape`, `points` and `CORNERS`, which are NaN in a row that hides its area."""
    if is_eyelink(path):
        rows = ias.read_ias(path)
        rows["area"] = spelt_alike(rows["area"].astype("category")).astype(object)
    else:
        rows = _read_table(path, context)
    polygons = rows["points"][rows["points"].map(len) > 0]
    if len(polygons):
        boxes = [(min(each[::2]), min(each[1::2]), max(each[::2]), max(each[1::2])) for each in polygons]
        rows.loc[polygons.index, CORNERS] = boxes
    is_flat = (rows["right"] <= rows["left"]) | (rows["bottom"] <= rows["top"])
    _refuse(path, is_flat, "has no area; give left < right and top < bottom")
    _refuse(path, rows["end"] <= rows["time"], "ends before it starts; correct it")
    return rows.drop_duplicates()


def is_eyelink(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ias.ENDING


def _read_table(path: Path, context: Context) -> pd.DataFrame:
    optional = (*CORNERS, "end", "duration", "visible", "shape", "points", *SELECTORS)
    rows = read_design_table(
        path, ("area", "time"), optional=("video", *optional), may_be_empty=optional, tell_unused=context.notify
    )
    _check_labels(path, rows, "shape", _SHAPES, f"give {RECTANGLE}, {ELLIPSE} or {POLYGON}")
    _check_labels(path, rows, "visible", _YES + _NO, "give 1 or 0")
    if "points" not in rows and (missing := [side for side in CORNERS if side not in rows]):
        raise AvsalError(
            f"{path}: has no column {', '.join(missing)}, or leaves it empty; "
            "give each box's four sides, or a polygon's points"
        )
    rows = rows.assign(**rows.reindex(columns=CORNERS))
    labels = rows.reindex(columns=["shape", "points", "visible"]).astype(object).fillna("")
    is_hidden = labels["visible"].map(label_key).isin(_NO)
    rows.loc[is_hidden, CORNERS] = np.nan
    points = labels["points"].mask(is_hidden, "")
    shape = _shapes(path, rows, labels["shape"].map(label_key).map(_SHAPES), points)
    rows = rows.assign(end=_ends(path, rows), shape=shape, points=[tuple(map(float, cell.split())) for cell in points])
    return rows.drop(columns=["duration", "visible"], errors="ignore")


def _shapes(path: Path, rows: pd.DataFrame, stated: pd.Series, points: pd.Series) -> pd.Series:
    """Each row's shape: the one that is `stated`, or else the one that its box or its text of `points` implies."""
    has_points, sides = points != "", rows[CORNERS].notna().sum(axis=1)
    shape = stated.fillna(has_points.map({True: POLYGON, False: RECTANGLE}))
    is_garbled = has_points & points.map(_POINTS.fullmatch).isna()
    _refuse(path, is_garbled, "has points that cannot be read; give three or more as x y x y x y, with no commas")
    _refuse(path, has_points & (shape != POLYGON), f"has points, which only a {POLYGON} takes; correct its shape")
    _refuse(path, (shape == POLYGON) & ~has_points & (sides > 0), f"is a {POLYGON} without points; give them")
    is_partial = ~has_points & sides.between(1, len(CORNERS) - 1)
    _refuse(path, is_partial, "lacks a side of its box; give all four, or none to hide the area")
    is_in_doubt = stated.isna() & (sides > 0) & rows["area"].isin(rows["area"][shape == ELLIPSE])
    _refuse(path, is_in_doubt, f"has no shape, though its area is an {ELLIPSE} on another line; fill it in")
    return shape


def _check_labels(path: Path, rows: pd.DataFrame, column: str, allowed: Collection[str], remedy: str) -> None:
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


def on_video(area: Assignment, trials: Sequence[Trial], source: Source, context: Context) -> Iterator[Assignment]:
    """An area with its rows in order of time, in the video's pixels and on its clock. `area.trials` index `trials`.

    EyeLink's areas are on the screen, so there is one for each place that the video had there.
    """
    rows = area.rows.sort_values("time", kind="stable")
    if not is_eyelink(area.path):
        yield area._replace(rows=rows)
        return
    if rows["end"].notna().any():
        context.notify(f"{area.path}: its times are taken to count from the video's first frame")
    start = Stimulus(source).start
    rows = rows.assign(time=rows["time"] + start, end=rows["end"] + start)
    places = [trials[index].video_rect for index in area.trials]
    for place in dict.fromkeys(places or [None]):
        if place is None:
            context.notify(
                f"{area.path}: no gaze says where the video was on the screen, so these screen pixels are taken for "
                "the video's; if it did not fill the screen unscaled, give the tracker's own export as --gaze"
            )
        moved = rows if place is None else _from_screen(rows, place, (source.width, source.height))
        yield area._replace(rows=moved, trials=area.trials[np.array([each == place for each in places], bool)])


def _from_screen(rows: pd.DataFrame, video_rect: Rect, size: tuple[int, int]) -> pd.DataFrame:
    def moved(positions: np.ndarray | tuple[float, ...]) -> np.ndarray:
        pairs = np.reshape(positions, (-1, 2))
        return ((pairs - video_rect[:2]) * size / video_rect[2:]).reshape(np.shape(positions))

    corners = dict(zip(CORNERS, moved(rows[CORNERS].to_numpy()).T, strict=True))
    return rows.assign(**corners, points=[tuple(moved(points)) for points in rows["points"]])


def check_area(area: Assignment, source: Source, times: np.ndarray, context: Context) -> None:
    """Refuse rows that contradict each other or miss the video, and tell of doubtful ones. `times` are analysed."""
    path, rows, name = area.path, area.rows, quoted(area.name)
    later = rows.shift(-1)
    overlaps = (rows["end"] > later["time"] + TIME_TOLERANCE) & (rows["end"] != later["end"])
    is_doubled = rows["time"].duplicated() | (overlaps & rows["left"].notna())
    _refuse(path, is_doubled, "gives an area a second box at one time; give each box its own name")
    if len(source.times) > 1:  # a still image is shown for any length of time
        source.check_table_times(path, pd.concat([rows["time"], rows["end"].dropna()]).to_numpy())

    corners = rows[CORNERS].dropna().to_numpy()
    is_off = (corners[:, :2] >= (source.width, source.height)).any(1) | (corners[:, 2:] <= 0).any(1)
    if len(corners) and is_off.all() and is_eyelink(path):  # the screen may have shown more than the video
        context.notify(f"{path}: {name} lies beside {source.name}, where gaze is not counted")
    elif len(corners) and (is_off.all() or corners.max() <= LARGEST_FRACTION):
        picture = f"the {source.width} x {source.height} picture of {source.name}"
        raise AvsalError(f"{path}: the boxes of {name} do not fit {picture}; give them in its pixels")

    if len(corners) and not Outlines.of(rows, times).is_there.any():
        context.notify(f"{path}: {name} is never there in what is analysed of {source.name}; give seconds on its clock")
    if holds_throughout(rows) and rows["time"].iloc[0] > source.info.start + _TRACKED_STEP:
        context.notify(f"{path}: {name} has one row, so it holds before its time too; give it an `end` if it does not")
    is_long_gap = lasts_until_next(rows) & (later["time"] - rows["time"] > _LONG_GAP)
    if is_long_gap.any() and typical_step(rows["time"].to_numpy()) <= _TRACKED_STEP:
        context.notify(
            f"{path}: {name} is moved across the gap after line {is_long_gap.idxmax()}; "
            "if it was hidden then, add a row without a box"
        )
