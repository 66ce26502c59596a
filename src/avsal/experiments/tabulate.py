"""Result tables as text."""

import pandas as pd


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
