"""Trials: all that the gaze and the user's tables say about each, and which are one participant's."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import column_key, label_key, quoted, spelt_alike
from avsal.experiments.design_rows import DesignRows
from avsal.gaze import Gaze, Trial
from avsal.gaze.design_table import Names, as_numbers, filled_cells
from avsal.gaze.names import id_key, some
from avsal.studies.design import Design

KEYS = ["observer", "group", "video", "trial", "condition"]
OWN = "own "  # marks a user's column, until all videos are done and it is known whether one of ours has its name
GUESSED = "speakers_guessed"
ADDED_COLUMNS = ("picture_share", "pupil", "person", GUESSED)  # last, so that no column of an earlier release moves
_Rows = dict[int, dict[str, Any]]  # the filled cells of a table, by line


def describe_trials(video: str, gaze: Gaze, design: Design, context: Context) -> tuple[pd.DataFrame, set[int]]:
    """A row for each of `gaze.trials`: `KEYS`, its quality and the user's columns. And the lines used of --trials."""
    with_rows = [gaze.trials[index] for index in np.flatnonzero(np.bincount(gaze.trial))]
    if crowds := [each for each in with_rows if each.file and math.isnan(each.tracked)]:
        raise AvsalError(
            f"{crowds[0].file}: {some(each.observer for each in crowds)} looks at several places at once, and a study "
            "must know whose each look is; name that column with --columns.observer or --columns.trial"
        )
    observers = [trial.observer for trial in gaze.trials]
    of_observers = design.groups.of(observers) if design.groups else [{}] * len(observers)
    variables = pd.DataFrame([each.variables for each in gaze.trials], range(len(observers)), dtype=object)
    of_files = filled_cells(variables.apply(as_numbers)) if len(variables.columns) else {}
    listed = _listed_rows(design.trials, video, gaze.trials, context) if design.trials else [{}] * len(observers)
    shown, rows = Counter[str](), []
    for index, trial in enumerate(gaze.trials):
        shown[trial.observer] += 1
        of_observer = dict(of_observers[index])
        of_trial = {column: cell for cells in listed[index].values() for column, cell in cells.items()}
        row = {
            "observer": trial.observer,
            "group": of_observer.pop("group", None),
            "video": video,
            "trial": of_trial.pop("trial", trial.label or str(shown[trial.observer])),
            "condition": of_trial.pop("condition", trial.condition),
            "tracked": trial.tracked,
            "picture_share": trial.picture_share,
        }
        sources = {"the gaze": of_files.get(index, {}), "--groups": of_observer, "--trials": of_trial}
        rows.append(row | own_columns(_merged(sources, context)))
    trials = pd.DataFrame(rows, dtype=object).astype({"tracked": float, "picture_share": float})
    return trials, {line for own in listed for line in own}


def _merged(sources: Mapping[str, Mapping[str, object]], context: Context) -> dict[str, object]:
    """The cells of each source by column. A later source has the say."""
    merged: dict[str, object] = {}
    for source, cells in sources.items():
        for column, cell in cells.items():
            if merged.get(column, cell) != cell:
                context.notify(f"{quoted(column)} of {source} replaces another column of that name; rename one")
            merged[column] = cell
    return merged


def _listed_rows(table: DesignRows, video: str, trials: Sequence[Trial], context: Context) -> list[_Rows]:
    """The rows of --trials for each trial: first one for all, if there is one, and then the observer's own."""
    rows = filled_cells(table.of(video).drop(columns="video"))
    counts = Counter(trial.observer for trial in trials)
    meant = Names(counts).match(cells["observer"] for cells in rows.values() if "observer" in cells)
    for_all: _Rows = {}
    by_observer: dict[str | None, _Rows] = defaultdict(dict)
    for line, cells in rows.items():
        if "observer" in cells:
            by_observer[meant.get(cells.pop("observer"))][line] = cells
        else:
            for_all[line] = cells

    found = []
    for trial in trials:
        fitting: _Rows = {}
        for candidates in (for_all, by_observer[trial.observer]):
            if len(candidates) > 1 or counts[trial.observer] > 1:
                candidates = {line: cells for line, cells in candidates.items() if _fits(cells, trial, candidates)}
            if len(candidates) > 1:
                first, second, *_ = candidates
                raise AvsalError(
                    f"{table.path}: lines {first} and {second} both fit a trial of {quoted(trial.observer)}; "
                    "tell them apart by the columns video, observer and trial"
                )
            fitting |= candidates
        found.append(fitting)
    if absent := [trial.observer for trial, own in zip(trials, found, strict=True) if not own]:
        context.notify(f"{table.path}: has no row for {len(absent)} trial(s) of {some(absent)} on {video}")
    return found


def _fits(cells: Mapping[str, Any], trial: Trial, rivals: _Rows) -> bool:
    """Whether a row is for this one of several trials.

    Its `trial` tells. Without that, and among `rivals`, so does any column that the gaze has too, such as `session`.
    """
    if "trial" in cells and trial.label:
        return _same_label(cells["trial"], trial.label)
    known = {column_key(name): value for name, value in trial.variables.items()} | {"condition": trial.condition}
    shared = [(cell, known[column_key(name)]) for name, cell in cells.items() if known.get(column_key(name))]
    return len(rivals) == 1 or all(_same_label(cell, value) for cell, value in shared)


def _same_label(one: object, other: object) -> bool:
    return label_key(str(one)).lstrip("0") == label_key(str(other)).lstrip("0")


def own_columns(columns: Mapping[str, object]) -> dict[str, object]:
    return {OWN + name: cells for name, cells in columns.items()}


def with_own_names(table: pd.DataFrame, reserved: Iterable[str]) -> pd.DataFrame:
    """The user's columns go under their names, or with `own_` before a name that one of ours has.

    They follow our own, but for `ADDED_COLUMNS`.
    """
    own = [name for name in table if name.startswith(OWN)]
    taken, names = {name.casefold() for name in reserved}, {}
    for column in own:
        name = column.removeprefix(OWN)
        while name.casefold() in taken:
            name = f"own_{name}"
        taken.add(name.casefold())
        names[column] = name
    last = [*own, *(name for name in ADDED_COLUMNS if name in table)]
    return table[[*table.columns.drop(last), *last]].rename(columns=names)


def design_cells(trials: pd.DataFrame, reference_group: str | None) -> np.ndarray:
    """(trials,): a number for each pairing of group and condition; -1 if a trial lacks one, or is alone in it.

    If that would leave no one, all are in cell 0. With a `reference_group`, the others' trials have -1.
    """
    if reference_group is not None:
        is_member, cells = (trials["group"] == reference_group).to_numpy(), np.full(len(trials), -1)
        cells[is_member] = design_cells(trials[is_member], None)
        return cells
    factors = [name for name in ("group", "condition") if trials[name].notna().any()]
    if factors:
        cells = trials.groupby(factors).ngroup().fillna(-1).astype(int)
        cells = cells.where(trials["observer"].groupby(cells).transform("nunique") > 1, -1)
        if cells.max() >= 0:
            return cells.to_numpy()
    return np.zeros(len(trials), int)


def spell_alike(trials: pd.DataFrame, tables: Sequence[pd.DataFrame]) -> None:
    """Give each observer and condition of `trials`, which are all the study's, its first spelling in all `tables`.

    Ids such as P1 and p1, or 01 and 1, are one person's, unless a video has both. Muted and muted are one condition.
    """
    usual: dict[str, str] = {}
    for _, alike in trials.drop_duplicates(["observer", "video"]).groupby(trials["observer"].map(id_key)):
        if alike["video"].is_unique:
            usual |= dict.fromkeys(alike["observer"], alike["observer"].iloc[0])
    _respell(tables, "observer", usual)
    written = trials["condition"].dropna()
    _respell(tables, "condition", dict(zip(written, spelt_alike(written.astype("category")), strict=True)))


def _respell(tables: Sequence[pd.DataFrame], column: str, usual: dict[str, str]) -> None:
    if changes := {spelling: other for spelling, other in usual.items() if spelling != other}:
        for table in tables:
            table[column] = table[column].replace(changes)


def tell_if_files_are_people(named_after_files: Iterable[str], context: Context) -> None:
    """Files with no id in them may be one person's sessions or videos, and would then count as several people."""
    if len(names := sorted(set(named_after_files))) > 1:
        context.notify(
            f"gaze files that state no id each count as a participant of their own, as {some(names)} do; "
            "if several files are one person's, say whose each is with --files"
        )
