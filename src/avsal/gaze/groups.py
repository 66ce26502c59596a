"""The user's table of which group each observer is in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from avsal.core.errors import AvsalError
from avsal.core.tables import quoted
from avsal.gaze.design_table import Names, read_design_table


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
