"""Labels in tables: one label however it was typed, and text that a spreadsheet must not run."""

import re
import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# Apostrophes of the label's own count too, so that removing one always gives back what was written.
_FORMULA = re.compile(r"[' ]*[=+\-@\t\r]")


def guarded(text: str) -> str:
    """With an apostrophe first, if a spreadsheet would take it for a formula, as it would -6dB."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    return text.removeprefix("'") if _FORMULA.match(text) else text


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
