"""Keeping a label such as -6dB from being run by a spreadsheet, and getting it back whole."""

import re

# Apostrophes of the label's own count too, so that removing one always gives back what was written.
_FORMULA = re.compile(r"[' ]*[=+\-@\t\r]")


def guarded(text: str) -> str:
    """With an apostrophe first, if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    return text.removeprefix("'") if _FORMULA.match(text) else text
