"""What each row of a gaze table is: a look, lost gaze, a message, or something else."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from avsal.core.context import Context
from avsal.core.tables import label_key, spelt_alike
from avsal.gaze.eyes import choose_eye, without_lost_codes
from avsal.gaze.formats.presets import Preset
from avsal.gaze.formats.table_layout import EYE_PREFIXES, Layout
from avsal.gaze.formats.validity import invalid_rows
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
    is_blank = (
        rows[[f"{prefix}x" for prefix in EYE_PREFIXES.values() if f"{prefix}x" in rows]].isna().all(axis=1).to_numpy()
    )
    is_other = is_blank & (brings_message | rows["time"].isna().to_numpy() | preset.blank_is_other)
    for role, pattern in (("sensor", _GAZE_SENSOR), ("type", _SAMPLE_TYPE)):
        if (is_sample := matches(rows, role, pattern)).any():
            is_other |= ~is_sample
    if preset.sample_type and "type" in rows:
        is_other |= ~matches(rows, "type", preset.sample_type)
    if "duration" in rows or "end" in rows:  # a list of fixations may have the saccades between them too
        is_other |= matches(rows, "type", _SACCADE) | matches(rows, "event", _SACCADE)
    return ~is_other


def eye_rows(rows: pd.DataFrame, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
    """Whether each row is the left eye's, and whether it is the right's; each (n,)."""
    left, right = matches(rows, "eye", _LEFT), matches(rows, "eye", _RIGHT)
    if reading.eye == "both" and not (left | right).any() and "eye" in rows and rows["eye"].nunique() == 2:
        # Trackers disagree on which eye is number 0, but their mean is the same either way.
        first = (rows["eye"] == min(rows["eye"].dropna().unique())).to_numpy()
        return first, ~first
    return left, right


def positions(layout: Layout, rows: pd.DataFrame, reading: Reading) -> np.ndarray:
    """(n, 2) as the file has them; NaN where gaze was lost, and infinite where it is only known to be off the video."""
    origin = reading.stated_origin() or layout.preset.origin
    written = {
        eye: without_lost_codes(rows[[f"{prefix}x", f"{prefix}y"]].to_numpy(), origin)
        for eye, prefix in EYE_PREFIXES.items()
        if f"{prefix}x" in rows and f"{prefix}y" in rows
    }
    has_position = np.any([~np.isnan(xy[:, 0]) for xy in written.values()], axis=0)
    invalid = invalid_rows(layout, rows, has_position, reading)
    lost = _lost_rows(rows, invalid)
    eyes = {}
    for eye, xy in written.items():
        is_lost = lost[""] | lost[EYE_PREFIXES[eye]]
        eyes[eye] = np.where(is_lost[:, None], np.nan, xy) if is_lost.any() else xy
    has_row_for_each_eye = "both" in eyes and matches(rows, "eye", f"{_LEFT}|{_RIGHT}").any()
    xy = choose_eye(
        layout.table.path, eyes, "both" if has_row_for_each_eye and reading.eye not in eyes else reading.eye
    )
    if layout.preset.blank_is_beside and invalid:
        is_rated = rows[[f"{prefix}valid" for prefix in invalid]].notna().any(axis=1).to_numpy()
        is_valid = is_rated & ~np.all(list(invalid.values()), axis=0) & ~lost[""] & ~lost[EYE_PREFIXES[reading.eye]]
        xy = np.where((is_valid & ~has_position)[:, None], np.inf, xy)
    return xy


def _lost_rows(rows: pd.DataFrame, invalid: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The rows that any column marks as lost, each (n,), by the prefix of the eye."""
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
