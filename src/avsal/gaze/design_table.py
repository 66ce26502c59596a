"""The small tables in which a user describes a study, and matching the names in them to observers and videos."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from avsal.core.errors import AvsalError
from avsal.core.tables import open_table, quoted
from avsal.gaze.names import CONDITION_COLUMN, STIMULUS_COLUMN, label_key, spelt_alike, stimulus_key
from avsal.gaze.presets import PLAIN

if TYPE_CHECKING:
    import pandas as pd

_SYNONYMS = {
    "observer": PLAIN.columns["observer"],
    "video": f"video {STIMULUS_COLUMN}",
    "condition": CONDITION_COLUMN,
    "group": "group groupname",
    "area": "area aoi",
    "time": "time times timesec timeseconds",
}
_NUMERIC = ("time", "left", "top", "right", "bottom")
_CATEGORIES = ("group", "condition", "area", "event")  # in which Muted and muted are one
_NO_VALUE = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan")
_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d{0,14}|(?=[.,]\d))(?:[.,]\d+)?(?:[eE][-+]?\d{1,2})?")  # 007 is a name
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_design_table(
    path: Path,
    required: Sequence[str],
    *,
    optional: Sequence[str] = (),
    may_be_empty: Collection[str] = (),
    keep_others: bool = False,
) -> pd.DataFrame:
    """The rows, by line, with these columns under these names. Times and coordinates are numbers, and the rest text.

    With `keep_others` the table's other columns follow, as numbers where all their cells are.
    """
    patterns = {name: _SYNONYMS.get(name, name) for name in (*required, *optional)}
    table = open_table(path, " ".join(patterns.values()))
    columns = {name: index for name, pattern in patterns.items() if (index := table.find(pattern)) is not None}
    if missing := [name for name in required if name not in columns]:
        raise table.missing_columns(missing, f"give the columns {', '.join(required)}")
    others: dict[str, int] = {}
    for index, name in enumerate(table.names):
        if keep_others and name and index not in columns.values():
            if name in others:
                raise AvsalError(f"{path}: has two columns called {quoted(name)}; rename or remove one")
            others[name] = index
    rows = table.read(columns | others, text=[*others, *(name for name in columns if name not in _NUMERIC)])
    rows = rows[~rows.iloc[:, 0].isin(table.names)]  # the header again, where two tables were joined
    if rows.empty:
        raise AvsalError(f"{path}: has a header but no rows; fill it in")
    rows = rows.drop(columns=[name for name in columns if name in optional and rows[name].isna().all()])
    table.require(rows, {name: index for name, index in columns.items() if name in rows and name not in may_be_empty})
    for name in set(_CATEGORIES) & set(columns) & set(rows):
        rows[name] = spelt_alike(rows[name])
    rows = rows.astype({name: object for name in rows if name in others or name not in _NUMERIC})
    for name in set(may_be_empty) & set(rows):
        rows[name] = rows[name].mask(rows[name].isin(_NO_VALUE))
    for name in others:
        rows[name] = as_numbers(rows[name])
    return rows


def as_numbers(cells: pd.Series) -> pd.Series:
    """A column of text as numbers, if every cell plainly is one. Otherwise it stays as it was written."""
    import pandas as pd

    written = [cell for cell in cells.dropna().unique() if cell not in _NO_VALUE]
    if not all(isinstance(cell, str) and _NUMBER.fullmatch(cell) for cell in written):
        return cells
    with_commas = [cell for cell in written if "," in cell]
    if with_commas and all(map(_THOUSANDS.fullmatch, with_commas)):
        return cells
    numbers = {cell: int(cell) if cell.lstrip("+-").isdecimal() else float(cell.replace(",", ".")) for cell in written}
    return pd.Series([numbers.get(cell) for cell in cells], cells.index, object)


class Names:
    """Finds which observer or video a table means, though a spreadsheet changed its case or dropped its zeros."""

    def __init__(self, names: Iterable[str], *, of_videos: bool = False) -> None:
        plain: Callable[[str], str] = stimulus_key if of_videos else label_key
        self._keys: list[Callable[[str], str]] = [str, plain, lambda name: plain(name).lstrip("0")]
        self._bearers: dict[tuple[int, str], list[str]] = defaultdict(list)
        for name in dict.fromkeys(names):
            for looseness, key in enumerate(self._keys):
                self._bearers[looseness, key(name)].append(name)

    def find(self, written: str) -> str | None:
        """The one name that fits best, if there is one."""
        return self._find(written)[1]

    def claim(self, written: Iterable[str]) -> dict[str, str]:
        """For each name that any of `written` means, the one that fits it best."""
        fits = sorted(((*self._find(each), each) for each in written), key=lambda fit: -fit[0])
        return {name: each for _, name, each in fits if name is not None}

    def _find(self, written: str) -> tuple[int, str | None]:
        for looseness, key in enumerate(self._keys):
            if bearers := self._bearers.get((looseness, key(written))):
                return looseness, bearers[0] if len(bearers) == 1 else None
        return len(self._keys), None
