"""A design table's rows, and the videos and trials that each is for."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import label_key
from avsal.gaze.design_table import Names
from avsal.gaze.names import some

# Columns that keep a row to some trials. A row that fills in an earlier one overrides those that do not.
SELECTORS = ("observer", "trial", "condition", "group")
_LISTED_LINES = 5


class Assignment(NamedTuple):
    """One area's or event's rows for some of a video's trials."""

    path: Path
    name: str
    rows: pd.DataFrame  # by line
    trials: pd.Index  # of the table of trials


class DesignRows(NamedTuple):
    """A table whose `video`, if it has that column, holds the study's own names."""

    path: Path
    rows: pd.DataFrame  # by line
    ids: Sequence[str] = ()  # the cells of a column `ID` that is not used

    def of(self, video: str) -> pd.DataFrame:
        return self.rows[self.rows["video"] == video] if "video" in self.rows else self.rows

    def assign(self, column: str, video: str, trials: pd.DataFrame, context: Context) -> list[Assignment]:
        """For each name in `column`, its rows for each of the video's trials. No trial has a name twice."""
        if named := Names(trials["observer"]).match(self.ids):  # or they are the rows' numbers: only the user knows
            raise AvsalError(
                f"{self.path}: its column ID holds names of observers, such as {some(named)}; call it observer if each "
                "row is for that one alone, or else remove it"
            )
        rows = self.of(video)
        found = [
            Assignment(self.path, name, own, members)
            for name, named in rows.groupby(column, sort=False)
            for own, members in _most_particular(named, trials)
        ]
        without = trials.drop(index=[trial for each in found for trial in each.trials])
        if len(rows) and len(without):
            context.notify(f"{self.path}: has no {column} for {len(without)} trial(s) of {some(without['observer'])}")
        return found

    def tell_unused(self, videos: Sequence[str], used: Collection[int], context: Context) -> None:
        """Name the rows for these videos whose lines are not among those `used`."""
        lines = sorted({line for video in videos for line in self.of(video).index}.difference(used))
        if not lines:
            return
        listed = ", ".join(map(str, lines[:_LISTED_LINES]))
        if len(lines) > _LISTED_LINES:
            listed += f" and {len(lines) - _LISTED_LINES} more"
        names = self.rows.loc[lines].filter(SELECTORS).stack().dropna()
        whose = f", for {some(names)}," if len(names) else ""
        context.notify(f"{self.path}: line(s) {listed}{whose} count for no trial, and are not used; check their names")


def for_videos(path: Path, rows: pd.DataFrame, videos: Sequence[str], is_whole: bool, context: Context) -> DesignRows:
    """Match a table's videos to the study's. Unless that `is_whole`, the table may well list only others."""
    if "video" not in rows:
        return DesignRows(path, rows)
    names = Names(videos, of_videos=True)
    matched = rows["video"].map({written: names.find(written) for written in rows["video"].unique()})
    unknown = rows["video"][matched.isna()]
    if len(unknown) == len(rows) and is_whole:
        raise AvsalError(f"{path}: names {some(unknown)}, but the videos are {some(videos)}; correct `video`")
    if len(unknown):
        context.notify(f"{path}: the rows for {some(unknown)} are not used, since the study has no such video")
    return DesignRows(path, rows.assign(video=matched).dropna(subset="video"))


def _most_particular(rows: pd.DataFrame, trials: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.Index]]:
    """Each set of rows that have the same `SELECTORS`, with the trials that no more particular set is for."""
    wanted, actual = (_keys(table.reindex(columns=SELECTORS)) for table in (rows, trials))
    actual["observer"] = trials["observer"]
    if "observer" in rows:
        meant = Names(trials["observer"]).match(rows["observer"].dropna())
        wanted["observer"] = [meant.get(name, name) for name in rows["observer"].fillna("")]
    sets = {cells: rows.loc[own.index] for cells, own in wanted.groupby(list(SELECTORS), sort=False)}
    is_free = np.ones(len(trials), bool)
    for cells in sorted(sets, key=lambda cells: [cell == "" for cell in cells]):
        fits = is_free.copy()
        for column, cell in zip(SELECTORS, cells, strict=True):
            if cell:
                fits &= (actual[column] == cell).to_numpy()
        if fits.any():
            is_free &= ~fits
            yield sets[cells], trials.index[fits]


def _keys(labels: pd.DataFrame) -> pd.DataFrame:
    """Each label however it was typed, and "" for none."""
    return labels.astype(object).fillna("").map(label_key)
