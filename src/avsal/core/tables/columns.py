"""Columns of numbers by name, for tables whose layout is fixed."""

from collections.abc import Sequence

import numpy as np

from avsal.core.files import PathLike
from avsal.core.tables.header import open_table
from avsal.core.tables.table import column_key


def read_numbers(
    path: PathLike, columns: Sequence[str], *, optional: Sequence[str] = (), text: Sequence[str] = ()
) -> dict[str, np.ndarray]:
    """Read columns by name, each (rows,): float64, or str for the names in `text`.

    Every cell of `columns` must be filled. An `optional` column is left out of the result if it is absent or empty,
    and may have gaps, which are NaN or "".
    """
    names = list(dict.fromkeys([*columns, *optional, *text]))
    table = open_table(path, "|".join(column_key(name) for name in names))
    found = {name: index for name in names if (index := table.find(column_key(name))) is not None}
    required = [name for name in names if name not in optional]
    if missing := [name for name in required if name not in found]:
        raise table.missing_columns(missing, f"give the columns {', '.join(required)}")
    rows = table.read(found, text=text)
    table.require(rows, {name: found[name] for name in required})
    return {
        name: rows[name].astype(object).fillna("").to_numpy(str) if name in text else rows[name].to_numpy(copy=True)
        for name in found
        if name in required or rows[name].notna().any()
    }


def typical_step(time: np.ndarray) -> float:
    """The median gap between the distinct values of (n,) times, in their unit; 0 if there is none."""
    gaps = np.diff(np.sort(time, kind="stable"))
    gaps = gaps[gaps > 0]
    return float(np.median(gaps)) if len(gaps) else 0.0
