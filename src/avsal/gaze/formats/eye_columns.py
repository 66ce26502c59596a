"""What a gaze table says beside positions: the pupil's size, and which of the tracker's fixations a sample is in."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from avsal.gaze.formats.table_rows import matches
from avsal.gaze.reading import Eye

_IN_FIXATION = r"fix(?:ation)?|1(?:[.,]0*)?"


def as_sizes(cells: pd.Series) -> pd.Series:
    """A column of pupil sizes as numbers. It is read unasked, so what is no number is a gap and no fault."""
    if cells.dtype.kind in "fiu":
        return cells.astype(float)
    return pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce").astype(float)


def pupils(rows: pd.DataFrame, lost: Mapping[str, np.ndarray], eye: Eye) -> np.ndarray | None:
    """As `Recording.pupils`. `lost` has (n,) flags by the prefix of each eye."""
    sides = [side for side in ("left", "right") if eye in ("both", side) and f"{side}_pupil" in rows]
    sizes = [np.where(lost[f"{side}_"], np.nan, rows[f"{side}_pupil"]) for side in sides]
    if not sizes and "pupil" in rows:
        sizes = [rows["pupil"].to_numpy()]
    return np.column_stack([sizes[0], sizes[-1]]) if sizes else None


def tracker_fixation(rows: pd.DataFrame, eye: Eye) -> np.ndarray | None:
    """As `Recording.tracker_fixation`, from a fixation's number, or the kind of each row's movement, or both."""
    is_fixation = matches(rows, "movement", _IN_FIXATION)
    if numbered := [role for role in ("fixation", "right_fixation") if role in rows and rows[role].notna().any()]:
        number = rows[numbered[-1] if eye == "right" else numbered[0]].to_numpy()
        is_fixation = (number >= 0) & (is_fixation if is_fixation.any() else True)
    elif is_fixation.any():
        number = np.cumsum(np.diff(is_fixation, prepend=False) & is_fixation)
    else:
        return None
    position = rows.reindex(columns=["fixation_x", "fixation_y"]).to_numpy(float)
    return np.column_stack([np.where(is_fixation, number, np.nan), position])
