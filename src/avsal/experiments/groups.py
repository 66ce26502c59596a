"""The user's table of which group each observer is in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import label_key, quoted
from avsal.gaze.design_table import SHIFT, Names, filled_cells, read_design_table, shift_of
from avsal.gaze.names import some
from avsal.gaze.points import Gaze, is_inside


@dataclass(frozen=True)
class Groups:
    """Each observer's filled cells: `group`, and any others, such as an age."""

    path: Path
    rows: Mapping[str, Mapping[str, Any]]

    @property
    def names(self) -> list[str]:
        """The groups, in the table's order."""
        return list(dict.fromkeys(row["group"] for row in self.rows.values() if "group" in row))

    @property
    def shifts(self) -> dict[str, tuple[float, float]]:
        """The x and y by which gaze is to be moved, in video pixels, for each observer as the table spells them."""
        return {observer: shift_of(row) for observer, row in self.rows.items() if any(shift_of(row))}

    def named(self, written: str, option: str) -> str:
        """The group that the value of an option means."""
        if (name := Names(self.names).find(written)) is None:
            raise AvsalError(f"{self.path}: has no group {quoted(written)}, but {some(self.names)}; correct {option}")
        return name

    def of(self, observers: Sequence[str]) -> list[Mapping[str, Any]]:
        """The row of each of these observers; an empty one for anyone who is not listed."""
        found = Names(observers).claim(self.rows)
        return [self.rows[found[observer]] if observer in found else {} for observer in observers]


def read_groups(path: Path) -> Groups:
    """Read the columns `observer` and `group`, and any others. An observer whose group is empty is in none."""
    table = read_design_table(
        path, ("observer", "group"), optional=SHIFT, may_be_empty=("group", *SHIFT), of_participants=True
    )
    rows: dict[str, dict[str, Any]] = {}
    for line, cells in filled_cells(table).items():
        observer = cells.pop("observer")
        known = rows.setdefault(observer, {})
        for column, cell in cells.items():
            if known.setdefault(column, cell) != cell:
                raise AvsalError(
                    f"{path}: line {line} gives {quoted(observer)} a second {column}; give each observer one row, "
                    "and put what differs between their trials in --trials"
                )
    return Groups(path, rows)


def gaze_of_group(gaze: Gaze, groups: Groups, name: str, context: Context) -> Gaze:
    """Only the rows of one group's observers, `shifted`."""
    own = dict(zip(gaze.observers, (row.get("group") for row in groups.of(gaze.observers)), strict=True))
    is_member = np.array([group is not None and label_key(str(group)) == label_key(name) for group in own.values()])
    if not is_member.any():
        raise AvsalError(f"{groups.path}: has no observer of this gaze in {quoted(name)}; it has {some(groups.names)}")
    if missing := [observer for observer, group in own.items() if group is None]:
        context.notify(f"{groups.path}: has no group for {some(missing)}, who are not drawn; add their rows")
    return shifted(gaze.only(is_member[gaze.observer]), groups)


def shifted(gaze: Gaze, groups: Groups) -> Gaze:
    """Gaze that is already read, moved by the table's shifts. Rows that leave the picture are dropped."""
    if not groups.shifts:
        return gaze
    shifts = np.array([shift_of(row) for row in groups.of(gaze.observers)])[gaze.observer]
    moved = replace(gaze, x=gaze.x + shifts[:, 0], y=gaze.y + shifts[:, 1])
    if gaze.tracker_fixation is not None:
        moved = replace(moved, tracker_fixation=gaze.tracker_fixation + np.insert(shifts, 0, 0, axis=1))
    stays = is_inside(moved.x, moved.y, gaze.size or (np.inf, np.inf))
    before = np.bincount(gaze.trial, gaze.duration, len(gaze.trials))
    after = np.bincount(gaze.trial[stays], gaze.duration[stays], len(gaze.trials))
    trials = tuple(
        replace(trial, picture_share=trial.picture_share * left / whole) if whole else trial
        for trial, whole, left in zip(gaze.trials, before, after, strict=True)
    )
    dropped = {**gaze.dropped, "off_picture": gaze.dropped.get("off_picture", 0) + int((~stays).sum())}
    return replace(moved.only(stays), trials=trials, dropped=dropped)
