"""What the user says of a study in tables: its groups, areas, trials and events."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import quoted
from avsal.gaze import Viewing
from avsal.gaze.design_table import Names, read_design_table
from avsal.gaze.groups import Groups
from avsal.gaze.names import label_key, some
from avsal.gaze.points import TIME_TOLERANCE
from avsal.media.face_table import LARGEST_FRACTION
from avsal.media.source import Source

CORNERS = ["left", "top", "right", "bottom"]
FACE_MEASURES = ("on_faces", "on_eyes", "on_mouth", "on_speaker")
ON_NEW_SPEAKER = "on_new_speaker"
_LEEWAY = 1  # seconds by which a time may lie outside its video without a word


class VideoRows(NamedTuple):
    """A table whose `video`, if it has that column, holds the study's own names."""

    path: Path
    rows: pd.DataFrame  # by line

    def of(self, video: str) -> pd.DataFrame:
        return self.rows[self.rows["video"] == video] if "video" in self.rows else self.rows


@dataclass(frozen=True, eq=False)
class Design:
    """Each table is None if it was not given."""

    groups: Groups | None
    areas: VideoRows | None
    trials: VideoRows | None
    events: VideoRows | None

    @property
    def files(self) -> dict[str, Path]:
        return {name: table.path for name, table in vars(self).items() if table is not None}

    @property
    def area_measures(self) -> dict[str, str]:
        """The column of each area's dwell, which R can take as a name."""
        measures: dict[str, str] = {}
        for area in self.areas.rows["area"].unique() if self.areas else ():
            word = re.sub(r"\W", "_", area)
            while f"on_{word}" in (*FACE_MEASURES, ON_NEW_SPEAKER, *measures.values()):
                word = f"area_{word}"
            measures[area] = f"on_{word}"
        return measures

    def area_boxes(self, video: str, source: Source, times: np.ndarray) -> dict[str, np.ndarray]:
        """Each of the video's areas at (n,) times, as (n, 4) corners. They are NaN outside its first and last rows."""
        if self.areas is None or (rows := self.areas.of(video)).empty:
            return {}
        path, corners = self.areas.path, rows[CORNERS].to_numpy()
        is_off = (corners[:, :2] >= (source.width, source.height)).any(1) | (corners[:, 2:] <= 0).any(1)
        if corners.max() <= LARGEST_FRACTION or pd.Series(is_off, rows.index).groupby(rows["area"]).all().any():
            picture = f"the {source.width} x {source.height} picture of {video}"
            raise AvsalError(f"{path}: some areas do not fit {picture}; give them in its pixels")
        boxes = {}
        for area, own in rows.groupby("area", sort=False):
            keys = own.sort_values("time")
            source.check_table_times(path, keys["time"].to_numpy())
            box = np.column_stack([np.interp(times, keys["time"], keys[corner]) for corner in CORNERS])
            if len(keys) > 1:
                first, last = keys["time"].iloc[[0, -1]]
                box[(times < first - TIME_TOLERANCE) | (times > last + TIME_TOLERANCE)] = np.nan
            boxes[area] = box
        return boxes

    def event_times(self, video: str, source: Source, context: Context) -> dict[str, np.ndarray]:
        """The rising times of each of the video's events, in seconds."""
        if self.events is None:
            return {}
        rows, start = self.events.of(video), source.info.start
        is_outside = ~rows["time"].between(start - _LEEWAY, start + (source.duration or np.inf) + _LEEWAY)
        if is_outside.any():
            context.notify(
                f"{self.events.path}: {is_outside.sum()} event(s), as on line {is_outside.idxmax()}, lie outside "
                f"{video} and are left out; give seconds on its clock"
            )
        return {event: np.unique(times) for event, times in rows[~is_outside].groupby("event", sort=False)["time"]}

    def trial_rows(self, video: str, viewings: Sequence[Viewing], context: Context) -> list[Mapping[str, object]]:
        """What --trials says of each viewing. A row for one observer adds to, and overrides, a row for all."""
        if self.trials is None:
            return [{} for _ in viewings]
        path, rows = self.trials.path, self.trials.of(video)
        written = Names(viewing.observer for viewing in viewings).claim(rows["observer"].dropna().unique())
        by_observer: dict[str | None, list[tuple[int, dict[str, object]]]] = {}
        for line, row in rows.to_dict("index").items():
            cells = {name: cell for name, cell in row.items() if name != "video" and not pd.isna(cell)}
            by_observer.setdefault(cells.pop("observer", None), []).append((line, cells))
        found: list[Mapping[str, object]] = []
        for viewing in viewings:
            own = by_observer.get(written.get(viewing.observer, ""), [])
            found.append(_one_row(path, by_observer.get(None, []), viewing) | _one_row(path, own, viewing))
        if not written and None not in by_observer:
            context.notify(f"{path}: has no row for {video} and its observers, so those trials have no condition")
        elif None not in by_observer and (absent := [one.observer for one in viewings if one.observer not in written]):
            context.notify(f"{path}: has no row for {some(absent)} on {video}, so those trials have no condition")
        return found


def _one_row(path: Path, rows: list[tuple[int, dict[str, object]]], viewing: Viewing) -> dict[str, object]:
    """Several rows for one video and observer are told apart by `trial`."""
    if len(rows) > 1 and viewing.label and all("trial" in cells for _, cells in rows):
        rows = [row for row in rows if label_key(str(row[1]["trial"])) == label_key(viewing.label)] or rows
    if len(rows) > 1:
        raise AvsalError(
            f"{path}: lines {rows[0][0]} and {rows[1][0]} both fit a trial of {quoted(viewing.observer)}; "
            "tell them apart by the columns video, observer and trial"
        )
    return rows[0][1] if rows else {}


def read_areas(path: Path) -> pd.DataFrame:
    rows = read_design_table(path, ("area", "time", *CORNERS), optional=("video",)).drop_duplicates()
    faults = {
        "has no area; give left < right and top < bottom": (rows.right <= rows.left) | (rows.bottom <= rows.top),
        "gives an area a second box at one time; give each box its own name": rows.drop(columns=CORNERS).duplicated(),
    }
    for fault, lines in faults.items():
        if lines.any():
            raise AvsalError(f"{path}: line {lines.idxmax()} {fault}")
    return rows


def read_trials(path: Path) -> pd.DataFrame:
    if not path.exists():
        raise AvsalError(f"{path}: no such file; --trials takes a table, and --trial the label of one trial to read")
    loose = ("observer", "condition", "trial")
    rows = read_design_table(path, ("video",), optional=loose, may_be_empty=loose).drop_duplicates()
    return rows if "observer" in rows else rows.assign(observer=None)


def read_events(path: Path) -> pd.DataFrame:
    return read_design_table(path, ("event", "time"), optional=("video",))


def for_videos(path: Path, rows: pd.DataFrame, videos: Sequence[str], is_whole: bool, context: Context) -> VideoRows:
    """Match a table's videos to the study's. Unless that `is_whole`, the table may well list others."""
    if "video" not in rows:
        return VideoRows(path, rows)
    names = Names(videos, of_videos=True)
    matched = rows["video"].map({written: names.find(written) for written in rows["video"].unique()})
    unknown = rows["video"][matched.isna()]
    if len(unknown) == len(rows) and is_whole:
        raise AvsalError(f"{path}: names {some(unknown)}, but the videos are {some(videos)}; correct `video`")
    if len(unknown) == len(rows) or (len(unknown) and is_whole):
        context.notify(f"{path}: the rows for {some(unknown)} are not used, since the study has no such video")
    return VideoRows(path, rows.assign(video=matched).dropna(subset="video"))
