"""The small tables in which a user describes a study, and matching the names in them to observers and videos."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from avsal.core.errors import AvsalError
from avsal.core.tables import Table, column_key, label_key, open_whole_table, quoted, spelt_alike
from avsal.gaze.formats.presets import PLAIN
from avsal.gaze.names import CONDITION_COLUMN, STIMULUS_COLUMN, stimulus_key

if TYPE_CHECKING:
    import pandas as pd

SHIFT = ("shift_x", "shift_y")  # video pixels by which a participant's gaze is moved

# As for `Table.find`. Any other column goes by its own name alone.
_SYNONYMS = {
    "observer": PLAIN.columns["observer"],
    "file": "file(?:name|path)? gazefile path",
    "video": f"video {STIMULUS_COLUMN}",
    "trial": "trial trial(?:id|index|number|num|nr|no)",
    "condition": CONDITION_COLUMN,
    "group": "group groupname",
    "area": "area aoi",
    "time": "time(?:s|sec|seconds)? start(?:time)?(?:s|sec|seconds)? onset(?:s|sec|seconds)?",
    "onset": "onset start time",
    "start": "start(?:time)?(?:s|sec|seconds)? from begin",
    "period": "period window",
    "end": "end(?:time)?(?:s|sec|seconds)? offset stop to",
}
_NUMERIC = ("time", "onset", "start", "end", "duration", "left", "top", "right", "bottom", *SHIFT)
_CATEGORIES = ("group", "condition", "area", "event", "period")  # in which Muted and muted are one
_NO_VALUE = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan")
_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d{0,14}|(?=[.,]\d))(?:[.,]\d+)?(?:[eE][-+]?\d{1,2})?")  # 007 is a name
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_design_table(
    path: Path,
    required: Sequence[str],
    *,
    optional: Sequence[str] = (),
    may_be_empty: Collection[str] = (),
    of_participants: bool = False,
    tell_unused: Callable[[str], None] | None = None,
) -> pd.DataFrame:
    """Every row, by line, with these columns under these names. Times and coordinates are numbers, and the rest text.

    Args:
        optional: columns that are left out of the result if they are absent or wholly empty.
        may_be_empty: columns that may have gaps, which are NaN.
        of_participants: `ID` is the observer, if no other column is.
        tell_unused: is told the names of the table's other columns. Without it they follow in the result, as numbers
            where all their cells are, and the caller must carry them to its output.
    """
    patterns = {name: _SYNONYMS.get(name, column_key(name)) for name in (*required, *optional)}
    if of_participants:
        patterns["observer"] += " id"
    table = open_whole_table(path, " ".join(patterns.values()))
    columns = {name: index for name, pattern in patterns.items() if (index := table.find(pattern)) is not None}
    if missing := [name for name in required if name not in columns]:
        raise table.missing_columns(missing, f"give the columns {', '.join(required)}")
    others = _other_columns(table, columns.values())
    labels = [name for name in columns if name not in _NUMERIC]
    rows = table.read(columns | others, text=[*labels, *others])
    if rows.empty:
        raise AvsalError(f"{path}: has a header but no rows; fill it in")

    for name in set(labels) & set(may_be_empty):
        rows[name] = rows[name].mask(rows[name].isin(_NO_VALUE))
    for name in set(labels) & set(_CATEGORIES):
        rows[name] = spelt_alike(rows[name])
    rows = rows.astype(dict.fromkeys([*labels, *others], object))
    rows = rows.drop(columns=[name for name in rows if name not in required and rows[name].isna().all()])
    table.require(rows, {name: index for name, index in columns.items() if name in rows and name not in may_be_empty})

    filled = [name for name in others if name in rows]
    if tell_unused is None:
        return rows.assign(**{name: as_numbers(rows[name]) for name in filled})
    if filled:
        tell_unused(
            f"{path}: does not use the column(s) {', '.join(map(quoted, filled))}; "
            f"the columns that count are {', '.join(patterns)}"
        )
    return rows.drop(columns=filled)


def _other_columns(table: Table, known: Collection[int]) -> dict[str, int]:
    """The index of each by its name, or by its place if it has none. R's and pandas's row numbers are no column."""
    has_row_numbers = not table.names[0] and table.early_cells([0])[0].dropna().str.isdecimal().all()
    others: dict[str, int] = {}
    for index, name in enumerate(table.names):
        if index in known or (index == 0 and has_row_numbers):
            continue
        if name in others:
            raise AvsalError(f"{table.path}: has two columns called {quoted(name)}; rename or remove one")
        others[name or f"column {index + 1}"] = index
    return others


def filled_cells(rows: pd.DataFrame) -> dict[int, dict[str, Any]]:
    """For each line, its cells by column, without the empty ones."""
    return {
        line: {column: cell for column, cell in row.items() if cell is not None and cell == cell}
        for line, row in rows.to_dict("index").items()
    }


def shift_of(cells: Mapping[str, Any]) -> tuple[float, float]:
    """The x and y of a row of `filled_cells`; 0 where it has none."""
    return cells.get("shift_x", 0.0), cells.get("shift_y", 0.0)


def as_numbers(cells: pd.Series) -> pd.Series:
    """A column of text as numbers, if every cell plainly is one. Otherwise it stays as it was written."""
    import pandas as pd

    written = [cell for cell in cells.dropna().unique() if cell not in _NO_VALUE]
    if not all(isinstance(cell, str) and _NUMBER.fullmatch(cell) for cell in written):
        return cells
    with_commas = [cell for cell in written if "," in cell]
    if with_commas and (all(map(_THOUSANDS.fullmatch, with_commas)) or any("." in cell for cell in written)):
        return cells  # one of the marks may group thousands
    numbers = {cell: int(cell) if cell.lstrip("+-").isdecimal() else float(cell.replace(",", ".")) for cell in written}
    return pd.Series([numbers.get(cell) for cell in cells], cells.index, object)


def video_key(name: str) -> str:
    """What stays of a video's name however it is typed, with or without its folder and ending."""
    return stimulus_key(label_key(name))


class Names:
    """Finds which observer or video a table means, though a spreadsheet changed its case or dropped its zeros."""

    def __init__(self, names: Iterable[str], *, of_videos: bool = False) -> None:
        plain = video_key if of_videos else label_key
        self._keys: list[Callable[[str], str]] = [str, plain, lambda name: plain(name).lstrip("0")]
        # By how loose a key is, and the key: the names that have it.
        self._names: dict[tuple[int, str], list[str]] = defaultdict(list)
        for name in dict.fromkeys(names):
            for looseness, key in enumerate(self._keys):
                self._names[looseness, key(name)].append(name)

    def find(self, written: str) -> str | None:
        """The one name that fits best, if there is one."""
        return self._find(written)[1]

    def claim(self, written: Iterable[str]) -> dict[str, str]:
        """For each name that any of `written` means, the one that fits it best."""
        fits = sorted(((*self._find(each), each) for each in written), key=lambda fit: -fit[0])
        return {name: each for _, name, each in fits if name is not None}

    def match(self, written: Iterable[str]) -> dict[str, str]:
        """For each of `written` that fits best, in any letter case, the name that it means."""
        meant = {each: self.find(each) for each in dict.fromkeys(written)}
        best = self.claim(meant)
        return {each: name for each, name in meant.items() if name and label_key(each) == label_key(best[name])}

    def _find(self, written: str) -> tuple[int, str | None]:
        for looseness, key in enumerate(self._keys):
            if names := self._names.get((looseness, key(written))):
                return looseness, names[0] if len(names) == 1 else None
        return len(self._keys), None
