"""A video's trials, with all that the gaze and the user's tables say about each."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.gaze import Gaze
from avsal.gaze.design_table import as_numbers
from avsal.gaze.names import some
from avsal.studies.design import Design

KEYS = ["observer", "group", "video", "trial", "condition"]
OWN = "own "  # before the name of a user's column, until it is known whether one of ours has that name


def describe_trials(video: str, gaze: Gaze, design: Design, context: Context) -> pd.DataFrame:
    """A row for each of `gaze.trials`: `KEYS`, tracked, and the user's own columns."""
    with_rows = [gaze.trials[index] for index in np.flatnonzero(np.bincount(gaze.trial))]
    if crowds := [each for each in with_rows if each.file and math.isnan(each.tracked)]:
        raise AvsalError(
            f"{crowds[0].file}: {some(each.observer for each in crowds)} looks at several places at once, and a study "
            "must know whose each look is; name that column with --columns.observer or --columns.trial"
        )
    observers = [viewing.observer for viewing in gaze.trials]
    of_observers = design.groups.of(observers) if design.groups else [{}] * len(observers)
    variables = pd.DataFrame([each.variables for each in gaze.trials], range(len(observers)), dtype=object)
    of_files = variables.apply(as_numbers).to_dict("index") if len(variables.columns) else {}
    of_trials, shown, rows = design.trial_rows(video, gaze.trials, context), Counter[str](), []
    for index, viewing in enumerate(gaze.trials):
        shown[viewing.observer] += 1
        of_observer, of_trial = dict(of_observers[index]), dict(of_trials[index])
        row = {
            "observer": viewing.observer,
            "group": of_observer.pop("group", None),
            "video": video,
            "trial": of_trial.pop("trial", viewing.label or str(shown[viewing.observer])),
            "condition": of_trial.pop("condition", viewing.condition),
            "tracked": viewing.tracked,
        }
        rows.append(row | own_columns({**of_files.get(index, {}), **of_observer, **of_trial}))
    return pd.DataFrame(rows, dtype=object).astype({"tracked": float})


def own_columns(columns: Mapping[str, object]) -> dict[str, object]:
    return {OWN + name: cells for name, cells in columns.items()}


def with_own_names(table: pd.DataFrame, reserved: Iterable[str]) -> pd.DataFrame:
    """The user's columns go last, under their names; or with `own_` before a name that one of ours has."""
    own = [name for name in table if name.startswith(OWN)]
    taken, names = {name.casefold() for name in reserved}, {}
    for column in own:
        name = column.removeprefix(OWN)
        while name.casefold() in taken:
            name = f"own_{name}"
        taken.add(name.casefold())
        names[column] = name
    return table[[*table.columns.drop(own), *own]].rename(columns=names)


def design_cells(trials: pd.DataFrame) -> np.ndarray:
    """(trials,): a number for each pairing of group and condition; -1 if a trial lacks one, or is alone in it.

    If that would leave no one, all are in cell 0.
    """
    factors = [name for name in ("group", "condition") if trials[name].notna().any()]
    if factors:
        cells = trials.groupby(factors).ngroup().fillna(-1).astype(int)
        cells = cells.where(trials["observer"].groupby(cells).transform("nunique") > 1, -1)
        if cells.max() >= 0:
            return cells.to_numpy()
    return np.zeros(len(trials), int)
