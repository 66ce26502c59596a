"""Result tables as CSV files and as text."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from avsal.core.files import PathLike
from avsal.core.outputs import atomic_output, csv_cell

_ROWS_AT_ONCE = 50_000


def save_table(path: PathLike, table: pd.DataFrame, inputs: Sequence[Path]) -> None:
    """An undefined value is an empty cell."""
    with atomic_output(path, inputs) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(csv_cell, table.columns))
        for start in range(0, len(table), _ROWS_AT_ONCE):
            columns = table.iloc[start : start + _ROWS_AT_ONCE].items()
            writer.writerows(zip(*(_as_text(values, time=name == "time") for name, values in columns), strict=True))


def _as_text(values: pd.Series, *, time: bool) -> list[str]:
    """Each distinct value is formatted once, which is most of the work in a long table."""
    codes, distinct = pd.factorize(values)
    texts = [str(csv_cell(value, time=time)) for value in distinct.tolist()]
    return np.array([*texts, ""], object)[codes].tolist()  # an undefined value has the code -1


def show_table(table: pd.DataFrame) -> str:
    """Text to the left and numbers to the right."""
    columns = []
    for name, values in table.items():
        if pd.api.types.is_float_dtype(values):
            cells = ["-" if value != value else f"{value:z.3f}" for value in values]
        else:
            cells = [printable(str(value)) for value in values]
        cells.insert(0, printable(str(name)))
        pad, width = str.rjust if pd.api.types.is_numeric_dtype(values) else str.ljust, max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    return "\n".join("  ".join(row) for row in zip(*columns, strict=True))


def printable(text: str) -> str:
    """Names come from files, and must not steer a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
