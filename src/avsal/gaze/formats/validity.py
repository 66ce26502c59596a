"""Which values of a table's validity columns mean that gaze was lost."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from avsal.core.errors import AvsalError
from avsal.core.tables import label_key
from avsal.gaze.formats.presets import ONE_IS_VALID, TOBII_SCALE
from avsal.gaze.formats.table_layout import EYE_PREFIXES, Layout
from avsal.gaze.names import some
from avsal.gaze.reading import Reading

_GOOD_WORDS = frozenset({"valid", "true", "t", "yes", "y", "wahr", "vrai"})
_BAD_WORDS = frozenset({"invalid", "false", "f", "no", "n", "falsch", "faux"})
_NO_VALUE = frozenset({".", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_TOBII_CODES = frozenset("01234")
_YES_OR_NO_COLUMN = re.compile("valid(?!ity)|tracked")


def invalid_rows(
    layout: Layout, rows: pd.DataFrame, has_position: np.ndarray, reading: Reading
) -> dict[str, np.ndarray]:
    """The rows that are marked invalid, each (n,), by the prefix of the eye. `has_position` is (n,)."""
    columns = {prefix: rows[f"{prefix}valid"] for prefix in EYE_PREFIXES.values() if f"{prefix}valid" in rows}
    if not columns:
        if reading.valid is not None:
            raise AvsalError(f"{layout.table.path}: has no validity column; name it with --columns.valid")
        return {}
    columns = {prefix: cells.map(_value, na_action="ignore") for prefix, cells in columns.items()}
    written = {value for cells in columns.values() for value in cells.dropna().unique()} - _NO_VALUE
    if reading.valid is not None:
        good = frozenset(map(_value, str(reading.valid).replace(",", " ").split()))
    else:
        stated = None if "valid" in reading.columns else layout.preset.valid  # the user's column is not the tracker's
        good = _GOOD_WORDS | (stated or _plain_scale(layout, columns.values(), written, has_position))
    return {prefix: cells.isin(written - good).to_numpy() for prefix, cells in columns.items()}


def _value(label: str) -> str:
    """One spelling for 1, 1.0 and 1,00, and for TRUE and True."""
    return re.sub(r"(?<=\d)[.,]0*$", "", label_key(label) or label)


def _plain_scale(
    layout: Layout, columns: Collection[pd.Series], written: set[str], has_position: np.ndarray
) -> frozenset[str]:
    """The numbers that mean good gaze in a table that states no scale, if its values leave no doubt."""
    codes = written - _GOOD_WORDS - _BAD_WORDS
    if codes <= _TOBII_CODES and codes & {"3", "4"}:
        return TOBII_SCALE
    indices = [index for role, index in layout.roles.items() if role.endswith("valid")]
    says_yes_or_no = all(_YES_OR_NO_COLUMN.search(layout.table.keys[index]) for index in indices)
    # Tobii's scale gives 0 to good gaze, so positions that mostly have a 0 may be flawless or worthless.
    zeros, ones = (sum((cells[has_position] == code).sum() for cells in columns) for code in "01")
    if codes <= {"0", "1"} and (says_yes_or_no or zeros <= ones):
        return ONE_IS_VALID
    raise AvsalError(
        f"{layout.table.path}: {some(layout.table.names[index] for index in indices)} holds {some(sorted(codes))}, and "
        "nothing says which values mean good gaze; give --valid 1, or --valid 0,1 on Tobii's scale from 0 to 4"
    )
