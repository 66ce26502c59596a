"""Labels that are one, however they were typed."""

from __future__ import annotations

import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def label_key(label: str) -> str:
    """What stays of a label however it is typed: no letter case, wide letters or final full stop."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def spelt_alike(cells: pd.Series) -> pd.Series:
    """Labels that differ only in how they were typed, as Muted and muted, take the commonest spelling."""
    labels = cells.cat.categories
    if len(set(map(label_key, labels))) == len(labels):
        return cells
    # Rarest first, so that the commonest is written last. Of two as common, the plainer wins.
    counts = cells.value_counts()
    ranked = sorted(labels, key=lambda label: (counts[label], label == label_key(label)))
    usual = {label_key(label): label for label in ranked}
    return cells.astype(object).map({label: usual[label_key(label)] for label in labels}).astype("category")
