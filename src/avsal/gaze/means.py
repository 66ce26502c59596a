"""What becomes of a table's other columns where several of its rows are merged into one."""

from collections.abc import Mapping

import numpy as np


def column_means(columns: Mapping[str, np.ndarray], rows: np.ndarray, into: np.ndarray) -> dict[str, np.ndarray]:
    """Each merged row's mean of a column whose numbers change within one, and its first value of any other column.

    `rows` and `into` are (m,): row `rows[i]` goes into merged row `into[i]`. Those count from 0, and none is empty.
    """
    if not columns:
        return {}
    import pandas as pd

    from avsal.gaze.design_table import as_numbers

    merged = {}
    for name, cells in columns.items():
        values = pd.Series(cells[rows])
        numbers = values if cells.dtype.kind == "f" else as_numbers(values.astype(object))
        is_numeric = pd.api.types.infer_dtype(numbers) in ("integer", "floating", "mixed-integer-float")
        if is_numeric and numbers.groupby(into).nunique().max() > 1:
            merged[name] = numbers.astype(float).groupby(into).mean().to_numpy()
        else:
            merged[name] = values.groupby(into).first().to_numpy()
    return merged
