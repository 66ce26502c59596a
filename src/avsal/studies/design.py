"""What the user says of a study in tables: its groups, areas, trials, events and periods."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from avsal.core.context import Context, ignore
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.tables import label_key, quoted
from avsal.experiments.areas import is_eyelink, read_areas
from avsal.experiments.design_rows import SELECTORS, DesignRows, for_videos
from avsal.experiments.groups import Groups
from avsal.gaze.design_table import read_design_table
from avsal.gaze.names import some

FACE_MEASURES = ("on_faces", "on_eyes", "on_mouth", "on_speaker")
ON_NEW_SPEAKER = "on_new_speaker"
CUT, TURN = "cut", "change of turn"  # the events that we find
ROW_TABLES = ("areas", "trials", "events", "periods")  # the fields of a `Design` that are `DesignRows`
OF_PERIODS = ("dwell", "first_look", "visits")


class PeriodMeasure(NamedTuple):
    period: str
    area: str  # one of `Design.regions`
    kind: str  # one of `OF_PERIODS`


@dataclass(frozen=True, eq=False)
class Design:
    """Each table is None if it was not given."""

    groups: Groups | None
    areas: DesignRows | None
    trials: DesignRows | None
    events: DesignRows | None
    periods: DesignRows | None
    people: Sequence[str] = ()  # those who have a name

    @property
    def files(self) -> dict[str, Path]:
        tables = {name: getattr(self, name) for name in ("groups", *ROW_TABLES)}
        return {name: table.path for name, table in tables.items() if table is not None}

    @cached_property
    def area_measures(self) -> dict[str, str]:
        """For each area, in the table's order, the column of its dwell."""
        return _dwell_columns(self.areas.rows["area"].unique() if self.areas else (), "area", taken=())

    @cached_property
    def people_measures(self) -> dict[str, str]:
        """The same for each person who has a name."""
        return _dwell_columns(self.people, "person", taken=self.area_measures.values())

    @cached_property
    def regions(self) -> dict[str, str]:
        """For each name that `periods.csv` has in `area`, the column of its dwell in a whole trial."""
        regions = {column.removeprefix("on_"): column for column in FACE_MEASURES}
        own: dict[str, str] = {}
        for area, column in (self.area_measures | self.people_measures).items():
            is_taken = area in regions or area in own
            own[column.removeprefix("on_") if is_taken else area] = column
        return own | regions

    @cached_property
    def period_measures(self) -> dict[str, PeriodMeasure]:
        """What each column of a trial's means over a period holds."""
        periods = self.periods.rows["period"].unique() if self.periods else ()
        measures: dict[str, PeriodMeasure] = {}
        for period, (area, of_dwell), kind in product(periods, self.regions.items(), OF_PERIODS):
            column = f"{kind}_{of_dwell.removeprefix('on_')}_in_{column_word(period)}"
            while column in measures:
                column += "_"
            measures[column] = PeriodMeasure(period, area, kind)
        return measures


def _dwell_columns(names: Iterable[str], kind: str, taken: Collection[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for name in names:
        word = column_word(name)
        while f"on_{word}" in (*FACE_MEASURES, ON_NEW_SPEAKER, *taken, *columns.values()):
            word = f"{kind}_{word}"
        columns[name] = f"on_{word}"
    return columns


def column_word(name: str) -> str:
    """A user's name as part of a column's, which R can take."""
    return re.sub(r"\W", "_", name)


def read_design(
    videos: Sequence[str],
    is_whole: bool,
    context: Context,
    *,
    groups: Groups | None,
    areas: PathLike | None,
    trials: PathLike | None,
    events: PathLike | None,
    periods: PathLike | None,
    people: Sequence[str],
) -> Design:
    """Read the tables for these videos. Unless the study `is_whole`, they may list only others."""

    def table(path: PathLike | None, read: Callable[[Path, Context], pd.DataFrame]) -> DesignRows | None:
        if path is None:
            return None
        return for_videos(Path(path), read(Path(path), context), videos, is_whole, context)

    area_rows, trial_rows = _with_ids(table(areas, read_areas)), table(trials, _read_trials)
    event_rows, period_rows = _with_ids(table(events, _read_events)), table(periods, _read_periods)
    if period_rows:
        _check_events(period_rows, event_rows)
    if area_rows and (
        both := [name for name in area_rows.rows["area"].unique() if label_key(name) in map(label_key, people)]
    ):
        raise AvsalError(f"{area_rows.path}: {some(both)} is the name of an area and of a person; rename one of them")
    return Design(groups, area_rows, trial_rows, event_rows, period_rows, people)


def _with_ids(table: DesignRows | None) -> DesignRows | None:
    """A column `ID` is not used, but is kept to be checked against the observers."""
    if table is None or "observer" in table.rows or is_eyelink(table.path):
        return table
    rows = read_design_table(table.path, ("time",), optional=("id",), may_be_empty=("id",), tell_unused=ignore)
    return table._replace(ids=rows["id"].dropna().unique().tolist()) if "id" in rows else table


def _read_trials(path: Path, _: Context) -> pd.DataFrame:
    if not path.exists():
        raise AvsalError(f"{path}: no such file; --trials takes a table, and --trial the label of one trial to read")
    optional = ("observer", "condition", "trial")
    return read_design_table(path, ("video",), optional=optional, may_be_empty=optional).drop_duplicates()


def _read_events(path: Path, context: Context) -> pd.DataFrame:
    return read_design_table(
        path, ("event", "time"), optional=("video", *SELECTORS), may_be_empty=SELECTORS, tell_unused=context.notify
    )


def _read_periods(path: Path, context: Context) -> pd.DataFrame:
    """`event` is NaN for the video's start, and `end` for its end."""
    rows = read_design_table(
        path,
        ("period", "event", "start", "end"),
        optional=("video", *SELECTORS),
        may_be_empty=("event", "end", *SELECTORS),
        tell_unused=context.notify,
    )
    if (is_reversed := rows["end"] <= rows["start"]).any():
        raise AvsalError(f"{path}: line {is_reversed.idxmax()} ends before it starts; give both from the event")
    return rows


def _check_events(periods: DesignRows, events: DesignRows | None) -> None:
    known = [*(events.rows["event"].unique() if events else ()), CUT, TURN]
    for line, event in periods.rows["event"].dropna().items():
        if label_key(event) not in map(label_key, known):
            raise AvsalError(
                f"{periods.path}: line {line} counts from {quoted(event)}, but the events are {some(known)}; "
                "list it in --events, or leave the cell empty to count from the video's start"
            )
