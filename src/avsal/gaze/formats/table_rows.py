"""What each row of a gaze table is: a look, lost gaze, a message, or something else."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import label_key, spelt_alike
from avsal.gaze.eyes import choose_eye, without_lost_codes
from avsal.gaze.formats.presets import ONE_IS_VALID, TOBII_SCALE, Preset
from avsal.gaze.formats.table_layout import EYE_PREFIXES, Layout
from avsal.gaze.names import some
from avsal.gaze.reading import Reading

_MIN_CONFIDENCE = 0.6  # Pupil Labs' own default
_ZERO, _ONE = r"0(?:[.,]0*)?", r"1(?:[.,]0*)?"
_YES, _NO = "true|t|yes|y|wahr|vrai", "false|f|no|n|falsch|faux"
_GAZE_SENSOR = r".*\b(?:eye ?track\w*|et|gaze)\b.*|eye"
_SAMPLE_TYPE = "smp|prediction"  # SMI's and Gorilla's, in a table whose columns the user has named
_FIXATION, _SACCADE, _BLINK = "fix(?:ation)?", "sacc(?:ade)?", "blink|eyes ?not ?found|lost|track ?loss"
_NO_MESSAGE = rf"{_ZERO}|\.|-|n/?a|nan|none|sample|unclassified|{_FIXATION}|{_SACCADE}|{_BLINK}"
_SUMMARY = r"(?:grand |sub ?)?(?:means?|averages?|avg|median|totals?|sum):?"
_SPREAD = "sd|se|sem|std|stdev|min|max"  # someone's initials or name, unless there is a mean too
_LEFT, _RIGHT = "l|left|os", "r|right|od"
# What validity columns hold.
_GOOD_WORDS, _BAD_WORDS = frozenset({"valid", *_YES.split("|")}), frozenset({"invalid", *_NO.split("|")})
_NO_VALUE = frozenset({".", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_TOBII_CODES = frozenset("01234")
_YES_OR_NO_COLUMN = re.compile("valid(?!ity)|tracked")


def matches(rows: pd.DataFrame, role: str, pattern: str) -> np.ndarray:
    """Whether each row's label in this role is the pattern, in any letter case; (n,), and all false with no column."""
    if role not in rows:
        return np.zeros(len(rows), bool)
    cells = rows[role].cat
    fits = [bool(re.fullmatch(pattern, label_key(label) or label, re.I)) for label in cells.categories]
    return np.array([*fits, False])[cells.codes.to_numpy()]


def message_rows(rows: pd.DataFrame) -> np.ndarray:
    """Whether each row brings a message, (n,). Gazepoint repeats the last one on every row, which brings none."""
    if "event" not in rows:
        return np.zeros(len(rows), bool)
    codes = rows["event"].cat.codes.to_numpy()
    is_new = np.diff(codes, prepend=-1) != 0
    return is_new & (codes >= 0) & ~matches(rows, "event", _NO_MESSAGE) & rows["time"].notna().to_numpy()


def summary_rows(path: Path, rows: pd.DataFrame, context: Context) -> np.ndarray:
    """Whether each row is a spreadsheet's mean or total, (n,)."""
    found = np.zeros(len(rows), bool)
    for role in ("observer", "trial"):
        summaries = matches(rows, role, _SUMMARY)
        if summaries.any() and not summaries.all():
            summaries |= matches(rows, role, _SPREAD)
            context.notify(f"{path}: left out the rows called {some(rows[role][summaries])}, which sum up others")
            found |= summaries
    return found


def observers_spelt_alike(path: Path, rows: pd.DataFrame, parts: Sequence[str], context: Context) -> pd.Series:
    """The observer column with one spelling for P1 and p1, unless both watched one thing, as only two people do.

    `parts` are the columns of sessions, blocks and the like.
    """
    observers = rows["observer"]
    usual = spelt_alike(observers)
    if len(usual.cat.categories) == len(observers.cat.categories):
        return observers
    watched = [usual, *(rows[role] for role in ("stimulus", "condition", *parts) if role in rows)]
    is_shared = np.zeros(len(rows), bool)
    for _, own in rows.groupby(watched, observed=True, dropna=False):
        starts = own.drop_duplicates(["observer", "time"])["time"]
        spans = own.groupby("observer", observed=True)["time"].agg(["min", "max"])
        overlap = spans["max"].min() - spans["min"].max()
        if len(spans) > 1 and (starts.duplicated().any() or 2 * overlap > (spans["max"] - spans["min"]).max()):
            is_shared |= (usual == usual[own.index[0]]).to_numpy()
    settled = usual.astype(object).mask(is_shared, observers.astype(object))
    if len(changed := observers[observers.notna() & (settled != observers.astype(object))]):
        context.notify(f"{path}: {some(changed)} is read as {some(settled[changed.index])}; give two people two ids")
    return settled.astype("category")


def gaze_rows(rows: pd.DataFrame, preset: Preset, brings_message: np.ndarray) -> np.ndarray:
    """Whether each row is about gaze, tracked or lost, rather than another sensor or an event; (n,)."""
    is_blank = rows.filter([f"{prefix}x" for prefix in EYE_PREFIXES.values()]).isna().all(axis=1).to_numpy()
    is_other = is_blank & (brings_message | rows["time"].isna().to_numpy() | preset.blank_is_other)
    for role, pattern in (("sensor", _GAZE_SENSOR), ("type", _SAMPLE_TYPE)):
        if (is_sample := matches(rows, role, pattern)).any():
            is_other |= ~is_sample
    if preset.sample_type and "type" in rows:
        is_other |= ~matches(rows, "type", preset.sample_type)
    if "duration" in rows or "end" in rows:  # a list of fixations may have the saccades between them too
        is_other |= matches(rows, "type", _SACCADE) | matches(rows, "event", _SACCADE)
    return ~is_other


def eye_rows(rows: pd.DataFrame, reading: Reading) -> dict[str, np.ndarray]:
    """For left and for right, whether each row is that eye's, (n,)."""
    left, right = matches(rows, "eye", _LEFT), matches(rows, "eye", _RIGHT)
    if reading.eye == "both" and not (left | right).any() and "eye" in rows and rows["eye"].nunique() == 2:
        # Trackers disagree on which eye is number 0, but their mean is the same either way.
        left = (rows["eye"] == min(rows["eye"].dropna().unique())).to_numpy()
        right = ~left
    return {"left": left, "right": right}


def positions(layout: Layout, rows: pd.DataFrame, reading: Reading) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """(n, 2) as the file has them, and (n,) flags of the rows that are marked as lost, by the prefix of each eye.

    A position is NaN where gaze was lost, and infinite where it is only known to be off the video.
    """
    origin = reading.stated_origin() or layout.preset.origin
    written = {
        eye: without_lost_codes(rows[[f"{prefix}x", f"{prefix}y"]].to_numpy(), origin)
        for eye, prefix in EYE_PREFIXES.items()
        if f"{prefix}x" in rows and f"{prefix}y" in rows
    }
    has_position = np.any([~np.isnan(xy[:, 0]) for xy in written.values()], axis=0)
    invalid = _invalid_rows(layout, rows, has_position, reading)
    lost = _lost_rows(rows, invalid)
    eyes = {}
    for eye, xy in written.items():
        is_lost = lost[""] | lost[EYE_PREFIXES[eye]]
        eyes[eye] = np.where(is_lost[:, None], np.nan, xy) if is_lost.any() else xy
    is_chosen_by_row = reading.eye not in eyes and "both" in eyes and matches(rows, "eye", f"{_LEFT}|{_RIGHT}").any()
    xy = choose_eye(layout.table.path, eyes, "both" if is_chosen_by_row else reading.eye)
    if layout.preset.blank_is_beside and invalid:
        is_rated = rows[[f"{prefix}valid" for prefix in invalid]].notna().any(axis=1).to_numpy()
        is_valid = is_rated & ~np.all(list(invalid.values()), axis=0) & ~lost[""] & ~lost[EYE_PREFIXES[reading.eye]]
        xy = np.where((is_valid & ~has_position)[:, None], np.inf, xy)
    return xy, lost


def _lost_rows(rows: pd.DataFrame, invalid: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The rows that any column marks as lost, each (n,), by the prefix of the eye; that of both eyes is empty."""
    lost = {
        prefix: matches(rows, f"{prefix}lost", f"{_YES}|{_ONE}|{_BLINK}") | invalid.get(prefix, False)
        for prefix in EYE_PREFIXES.values()
    }
    for role in ("type", "event"):
        lost[""] |= matches(rows, role, _BLINK)
    if "confidence" in rows:
        lost[""] |= ~(rows["confidence"].to_numpy() >= _MIN_CONFIDENCE)
    if "on_surface" in rows:  # Neon gives a look beside the surface a position outside 0 to 1
        is_within = (rows["x"].between(0, 1) & rows["y"].between(0, 1)).to_numpy()
        lost[""] |= is_within & matches(rows, "on_surface", f"{_NO}|{_ZERO}")
    lost[""] |= lost["left_"] & lost["right_"]
    return lost


def _invalid_rows(
    layout: Layout, rows: pd.DataFrame, has_position: np.ndarray, reading: Reading
) -> dict[str, np.ndarray]:
    """The rows that are marked invalid, each (n,), by the prefix of the eye. `has_position` is (n,)."""
    columns = {prefix: rows[f"{prefix}valid"] for prefix in EYE_PREFIXES.values() if f"{prefix}valid" in rows}
    if not columns:
        if reading.valid is not None:
            raise AvsalError(f"{layout.table.path}: has no validity column; name it with --columns.valid")
        return {}
    columns = {prefix: cells.map(_validity_code, na_action="ignore") for prefix, cells in columns.items()}
    written = {value for cells in columns.values() for value in cells.dropna().unique()} - _NO_VALUE
    if reading.valid is not None:
        good = frozenset(map(_validity_code, str(reading.valid).replace(",", " ").split()))
    else:
        stated = None if "valid" in reading.columns else layout.preset.valid  # the user's column is not the tracker's
        good = _GOOD_WORDS | (stated or _plain_scale(layout, columns.values(), written, has_position))
    return {prefix: cells.isin(written - good).to_numpy() for prefix, cells in columns.items()}


def _validity_code(label: str) -> str:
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
