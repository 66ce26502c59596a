"""The user's table of which group each observer is in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import quoted
from avsal.gaze.design_table import Names, read_design_table
from avsal.gaze.names import label_key, some
from avsal.gaze.points import Gaze


@dataclass(frozen=True)
class Groups:
    """Each observer's row: `group`, and any other columns, such as an age."""

    path: Path
    rows: Mapping[str, Mapping[str, object]]

    @property
    def names(self) -> list[str]:
        """The groups, in the table's order."""
        return list(dict.fromkeys(str(row["group"]) for row in self.rows.values()))

    def of(self, observers: Sequence[str]) -> list[Mapping[str, object]]:
        """The row of each of these observers; an empty one for anyone who is not listed."""
        found = Names(observers).claim(self.rows)
        return [self.rows[found[observer]] if observer in found else {} for observer in observers]


def read_groups(path: Path) -> Groups:
    """Read the columns `observer` and `group`. An observer whose group is empty is in none."""
    table = read_design_table(path, ("observer", "group"), may_be_empty=("group",), keep_others=True)
    rows: dict[str, dict[str, object]] = {}
    for line, row in table.dropna(subset="group").to_dict("index").items():
        observer = row.pop("observer")
        if rows.setdefault(observer, row)["group"] != row["group"]:
            raise AvsalError(f"{path}: line {line} puts {quoted(observer)} in a second group; give each observer one")
    return Groups(path, rows)


def gaze_of_group(gaze: Gaze, groups: Groups, name: str, context: Context) -> Gaze:
    """Only the rows of one group's observers."""
    own = dict(zip(gaze.observers, (row.get("group") for row in groups.of(gaze.observers)), strict=True))
    is_member = np.array([group is not None and label_key(str(group)) == label_key(name) for group in own.values()])
    if not is_member.any():
        raise AvsalError(f"{groups.path}: has no observer of this gaze in {quoted(name)}; it has {some(groups.names)}")
    if missing := [observer for observer, group in own.items() if group is None]:
        context.notify(f"{groups.path}: has no group for {some(missing)}, who are not drawn; add their rows")
    rows = is_member[gaze.observer]
    kept = {column: getattr(gaze, column)[rows] for column in ("observer", "time", "duration", "x", "y", "trial")}
    return replace(gaze, **kept, columns={column: cells[rows] for column, cells in gaze.columns.items()})
