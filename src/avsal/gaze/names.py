"""The names of stimuli and observers, and finding the column or trial variable that holds them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from avsal.core.errors import AvsalError
from avsal.core.files import IMAGE_ENDINGS, VIDEO_ENDINGS
from avsal.core.tables import column_key, label_key, quoted

if TYPE_CHECKING:
    import pandas as pd

_VIDEO = "|".join(map(re.escape, (*VIDEO_ENDINGS, ".xvd")))
MEDIA = "|".join([_VIDEO, *map(re.escape, (*IMAGE_ENDINGS, ".gif"))])  # any ending, as a regular expression
MEDIA_ENDING = re.compile(f"(?:{MEDIA})$", re.I)
VIDEO_ENDING = re.compile(f"(?:{_VIDEO})$", re.I)
STIMULUS_COLUMN = "(?:stimulus|stim|video|media|clip|movie)(?:id|name|file|filename)?"
CONDITION_COLUMN = "condition(?:name|id)? cond"
PART_OF_STUDY = (
    "(?:(?:session|block|run|repetition|repeat|recording|screen)(?:id|name|index|number|nr|no)?|recordingsessionlabel)"
)
# NAME.gaze.csv or NAME.gaze.PERSON.csv, with any ending
NAMED_AFTER_VIDEO = re.compile(r"(?P<video>.+)\.gaze(?:\.(?P<observer>.+?))??\.(?!gz$)[^.]+(?:\.gz)?", re.I)
_LISTED = 3


def folded(text: str) -> str:
    """Text without its letter case, and with accents composed, as macOS's file names are not."""
    return unicodedata.normalize("NFC", text).casefold()


def id_key(observer: str) -> str:
    """What stays of an observer's id through typing and spreadsheets: no letter case, and no zeros in front."""
    return label_key(observer).lstrip("0")


def stimulus_key(name: str) -> str:
    """A stimulus's name without its folder, ending and letter case, or the quotes and brackets of a list of one."""
    file_name = re.split(r"[\\/]", re.sub(r"""^\[?["'](.*)["']\]?$""", r"\1", name.strip()))[-1]
    return folded(MEDIA_ENDING.sub("", file_name))


def observer_in_name(file: Path) -> str | None:
    """The PERSON of NAME.gaze.PERSON.csv."""
    found = NAMED_AFTER_VIDEO.fullmatch(file.name)
    return found["observer"] if found else None


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_ENDINGS)


def some(names: Iterable[str]) -> str:
    """The first few of the distinct names, for a message."""
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(map(quoted, names[:_LISTED])) + more


def stimulus_column(path: Path, columns: Mapping[str, pd.Series], wanted: Sequence[str]) -> str | None:
    """Which of these categorical columns names the stimulus.

    It is the one that holds a `wanted` name; or else one of files of that kind; or else one that is called so.
    """
    called = [name for name in columns if re.fullmatch(STIMULUS_COLUMN, column_key(name))]
    for key in map(stimulus_key, wanted):
        holders = {}
        for name, cells in columns.items():
            labels = [label for label in cells.cat.categories if stimulus_key(label) == key]
            # A bare number could be anything, unless the column's name says what it is.
            if any(name in called or not label.isdecimal() for label in labels):
                holders[name] = cells.isin(labels)
        names = [name for name in holders if name in called] or list(holders)
        if any(not holders[name].equals(holders[names[0]]) for name in names):
            raise AvsalError(f"{path}: {some(names)} each hold {quoted(key)}; pick one with --columns.stimulus")
        if names:
            return names[0]
    ending = MEDIA_ENDING if any(map(is_image, wanted)) else VIDEO_ENDING
    of_files = [name for name, cells in columns.items() if any(map(ending.search, cells.cat.categories))]
    return next(iter(of_files or called), None)


def condition_column(columns: Mapping[str, pd.Series], wanted: str | None) -> str | None:
    """Which of these categorical columns is called the condition, or else holds the `wanted` one."""
    called = [name for name in columns if re.fullmatch(CONDITION_COLUMN.replace(" ", "|"), column_key(name))]
    if called or not wanted:
        return next(iter(called), None)
    holders = (name for name, cells in columns.items() if label_key(wanted) in map(label_key, cells.cat.categories))
    return next(holders, None)
