"""What the user says of a study in tables: its groups, areas, trials and events."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from avsal.core.context import Context, ignore
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.experiments.design_rows import SELECTORS, DesignRows, for_videos
from avsal.experiments.groups import Groups
from avsal.gaze.design_table import read_design_table
from avsal.studies.areas import read_areas

FACE_MEASURES = ("on_faces", "on_eyes", "on_mouth", "on_speaker")
ON_NEW_SPEAKER = "on_new_speaker"


@dataclass(frozen=True, eq=False)
class Design:
    """Each table is None if it was not given."""

    groups: Groups | None
    areas: DesignRows | None
    trials: DesignRows | None
    events: DesignRows | None

    @property
    def files(self) -> dict[str, Path]:
        return {name: table.path for name, table in vars(self).items() if table is not None}

    @property
    def area_measures(self) -> dict[str, str]:
        """For each area, in the table's order, the column of its dwell."""
        measures: dict[str, str] = {}
        for area in self.areas.rows["area"].sort_index().unique() if self.areas else ():
            word = column_word(area)
            while f"on_{word}" in (*FACE_MEASURES, ON_NEW_SPEAKER, *measures.values()):
                word = f"area_{word}"
            measures[area] = f"on_{word}"
        return measures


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
) -> Design:
    """Read the tables for these videos. Unless the study `is_whole`, they may list only others."""

    def table(path: PathLike | None, read: Callable[[Path, Context], pd.DataFrame]) -> DesignRows | None:
        if path is None:
            return None
        return for_videos(Path(path), read(Path(path), context), videos, is_whole, context)

    area_rows, trial_rows = _with_ids(table(areas, read_areas)), table(trials, _read_trials)
    return Design(groups, area_rows, trial_rows, _with_ids(table(events, _read_events)))


def _with_ids(table: DesignRows | None) -> DesignRows | None:
    """A column `ID` is not used, but is kept to be checked against the observers."""
    if table is None or "observer" in table.rows:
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
