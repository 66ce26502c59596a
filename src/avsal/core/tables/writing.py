"""Writing tables as CSV. Pass numbers as numbers: text that a spreadsheet would run as a formula is guarded."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from avsal.core.files import PathLike
from avsal.core.outputs import atomic_output
from avsal.core.tables.labels import guarded

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 50_000


def write_rows(
    path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]], inputs: Iterable[PathLike | None] = ()
) -> None:
    """Stream a table to a file that is none of the `inputs`. None and NaN are empty cells."""
    texts = ([_text(name, value) for name, value in zip(header, row, strict=True)] for row in rows)
    _write(path, header, texts, inputs)


def write_columns(
    path: PathLike, table: pd.DataFrame | Mapping[str, np.ndarray], inputs: Iterable[PathLike | None] = ()
) -> None:
    """As `write_rows`, for a table that is in memory."""
    import pandas as pd

    frame = pd.DataFrame(table)
    _write(path, list(frame.columns), _rows_as_text(frame), inputs)


def _write(
    path: PathLike, header: Sequence[str], rows: Iterable[Sequence[str]], inputs: Iterable[PathLike | None]
) -> None:
    with atomic_output(path, inputs) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(guarded, header))
        writer.writerows(rows)


def _rows_as_text(table: pd.DataFrame) -> Iterator[Sequence[str]]:
    """Each distinct value is formatted once, which is most of the work in a long table."""
    for start in range(0, len(table), _ROWS_AT_ONCE):
        columns = []
        for name, values in table.iloc[start : start + _ROWS_AT_ONCE].items():
            codes, distinct = values.factorize()
            texts = [_text(name, value) for value in distinct.tolist()]
            columns.append(np.array([*texts, ""], object)[codes].tolist())  # an undefined value has the code -1
        yield from zip(*columns, strict=True)


def _text(column: str, value: object) -> str:
    if isinstance(value, str):
        return guarded(value)
    if value is None or value != value:
        return ""
    return f"{value:.6f}" if column == "time" else str(value)
