"""Who is one participant across a study's videos, and one condition across its files."""

from collections.abc import Sequence

import pandas as pd

from avsal.core.context import Context
from avsal.core.tables import spelt_alike
from avsal.gaze.names import id_key, some


def spell_observers_alike(trials: pd.DataFrame, tables: Sequence[pd.DataFrame]) -> None:
    """Ids such as P1 and p1, or 01 and 1, become the first of them in `tables`, unless a video has both.

    `trials` has the observer and video of every trial.
    """
    usual: dict[str, str] = {}
    for _, alike in trials.drop_duplicates(["observer", "video"]).groupby(trials["observer"].map(id_key)):
        if alike["video"].is_unique:
            usual |= dict.fromkeys(alike["observer"], alike["observer"].iloc[0])
    _respell(tables, "observer", usual)


def spell_conditions_alike(tables: Sequence[pd.DataFrame]) -> None:
    """Files may differ, as in Muted and muted. The first table has the say."""
    written = tables[0]["condition"].dropna()
    _respell(tables, "condition", dict(zip(written, spelt_alike(written.astype("category")), strict=True)))


def _respell(tables: Sequence[pd.DataFrame], column: str, usual: dict[str, str]) -> None:
    if changes := {spelling: other for spelling, other in usual.items() if spelling != other}:
        for table in tables:
            table[column] = table[column].replace(changes)


def tell_if_files_are_people(trials: pd.DataFrame, named_after_files: set[str], context: Context) -> None:
    """A file for each person and video, with no id in it, looks like many people who each saw one video."""
    unnamed = trials[trials["observer"].isin(named_after_files)]
    if unnamed["video"].nunique() > 1 and unnamed.groupby("observer")["video"].nunique().max() == 1:
        context.notify(
            f"each gaze file counts as a participant of its own, as {some(unnamed['observer'])} do; "
            "if several files are one person's, say whose each is with --files"
        )
