"""Gaze in tables with a header: plain ones, and the exports of Tobii, SMI, Gazepoint and Pupil Labs."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from avsal.core.errors import AvsalError, notices
from avsal.core.tables import Table, column_key, open_table, quoted, typical_step
from avsal.gaze.presets import PLAIN, PRESETS, SCENE_CAMERA, UNIT_ENDINGS, Preset
from avsal.gaze.reading import Reading, TimeUnit
from avsal.gaze.recording import MEDIA_ENDING, SECONDS, Recording, Showing, choose_eye

_TEXT = ("observer", "trial", "stimulus", "alias", "event", "sensor", "type", "resolution")
_VALIDITY = ("valid", "left_valid", "right_valid")
_EYES = {"both": "", "left": "left_", "right": "right_"}
_MIN_CONFIDENCE = 0.6  # Pupil Labs' own default


def read_table(path: Path, observer: str, reading: Reading) -> list[Recording]:
    """`observer` names the viewer if the table does not."""
    named = {role: column_key(name) or "(?!)" for role, name in reading.columns.items()}
    presets = [replace(PLAIN, columns={**PLAIN.columns, **named})] if named else [*PRESETS, PLAIN]
    patterns = (pattern for preset in presets for pattern in preset.columns.values())
    table = open_table(path, " ".join([*patterns, SCENE_CAMERA]))
    preset, columns = _recognise(table, presets, reading)
    plain, smi = preset.name == PLAIN.name, preset.name == "SMI"
    rows = table.read(columns, text=_TEXT + _VALIDITY, comment="#" if smi else None)
    table.require(rows, {role: columns[role] for role in ("time", "observer") if role in columns})
    starts = rows[_matches(rows, "event", "VideoStimulusStart|MovieStart", absent=False)]
    for role, pattern in preset.keep.items():
        rows = rows[_matches(rows, role, pattern, absent=True)]
    if rows.empty:
        raise AvsalError(f"{path}: has a header but no rows of gaze; export it again")

    time, xy = rows["time"].to_numpy(), _positions(path, rows, preset, reading)
    groups = _groups(rows, runs=not plain)
    step = typical_step(time[max(groups, key=len)])
    unit = reading.time_unit or preset.unit or _time_unit(table, columns, rows, step, plain)
    duration = _durations(table, columns, rows, unit)
    if duration is not None and "observer" in columns and step and np.median(duration) > 50 * max(step, 1):
        raise AvsalError(
            f"{path}: durations are far longer than the gaps between rows; name their unit, as duration_ms"
        )
    template = Recording(
        observer=observer,
        time=time,
        xy=xy,
        unit=unit,
        plain=plain,
        onset=_first_frame(path, time) if unit == "frame" and reading.onset is None else None,
        units=preset.units,
        origin=preset.origin,
        placement=preset.placement,
    )
    if smi:
        return [_with_smi_notes(table, template, columns["time"])]
    if plain and duration is None and len(groups) == 1 and "observer" not in columns and (np.diff(time) < 0).any():
        raise AvsalError(
            f"{path}: time runs backwards at line {rows.index[np.argmax(np.diff(time) < 0) + 1]}, as if another "
            "observer began; name their column with --columns.observer, or sort the rows"
        )
    recordings = []
    for group, first in zip(groups, rows.iloc[[group[0] for group in groups]].to_dict("records"), strict=True):
        facts = {role: value for role, value in first.items() if not pd.isna(value)}
        recordings.append(
            replace(
                template,
                observer=facts.get("observer", observer),
                time=time[group],
                xy=xy[group],
                duration=None if duration is None else duration[group],
                screen=_screen(facts),
                showings=_showings(facts, None if plain else _start(facts, starts, unit)),
            )
        )
    return recordings


def _recognise(table: Table, presets: list[Preset], reading: Reading) -> tuple[Preset, dict[str, int]]:
    for role, name in reading.columns.items():
        if table.find(presets[0].columns[role]) is None:
            raise table.missing_columns([quoted(name)], f"correct --columns.{role}")
    for preset in presets:
        if preset.name == PLAIN.name and not reading.columns and table.find(SCENE_CAMERA) is not None:
            raise AvsalError(
                f"{table.path}: positions are in the scene camera's picture, which moves with the head, and not on "
                "the video; map them to the screen as a surface in Pupil's software and export that"
            )
        eyes = [prefix for prefix in _EYES.values() if _has(table, preset, f"{prefix}x", f"{prefix}y")]
        if eyes and _has(table, preset, "time") and (not preset.signature or table.find(preset.signature) is not None):
            # Wide exports are read faster, and more surely, without the eyes that are not wanted.
            wanted = [_EYES[reading.eye]] if _EYES[reading.eye] in eyes else eyes
            unused = {prefix + axis for prefix in _EYES.values() if prefix not in wanted for axis in "xy"}
            found = {role: table.find(pattern) for role, pattern in preset.columns.items() if role not in unused}
            return preset, {role: index for role, index in found.items() if index is not None}
    missing = [role for role in ("time", "x", "y") if not _has(table, presets[-1], role)]
    raise table.missing_columns(
        missing, f"name the columns, as in --columns.{missing[0]} NAME, in a table saved as UTF-8 or xlsx"
    )


def _has(table: Table, preset: Preset, *roles: str) -> bool:
    return all(table.find(preset.columns.get(role, "")) is not None for role in roles)


def _matches(rows: pd.DataFrame, role: str, pattern: str, *, absent: bool) -> np.ndarray:
    if role not in rows:
        return np.full(len(rows), absent)
    labels = [label for label in rows[role].cat.categories if re.fullmatch(pattern, label, re.I)]
    return rows[role].isin(labels).to_numpy()


def _positions(path: Path, rows: pd.DataFrame, preset: Preset, reading: Reading) -> np.ndarray:
    eyes = {}
    for eye, prefix in _EYES.items():
        if f"{prefix}x" in rows:
            xy = rows[[f"{prefix}x", f"{prefix}y"]].to_numpy()
            tracked = _matches(rows, f"{prefix}valid", r"true|1(?:[.,]0*)?", absent=True)
            if preset.lost_at_zero:
                tracked = tracked & xy.any(axis=1)
            if "confidence" in rows:
                tracked = tracked & (rows["confidence"].to_numpy() >= _MIN_CONFIDENCE)
            eyes[eye] = np.where(tracked[:, None], xy, np.nan)
    return choose_eye(path, eyes, reading.eye)


def _groups(rows: pd.DataFrame, *, runs: bool) -> list[np.ndarray]:
    """Row numbers for each observer, trial and stimulus. With `runs`, a stimulus shown again starts a new group."""
    codes = {role: rows[role].cat.codes for role in ("observer", "trial", "stimulus", "alias") if role in rows}
    if not codes:
        return [np.arange(len(rows))]
    keys = pd.DataFrame(codes)
    if runs:
        viewer = [keys[role] for role in ("observer", "trial") if role in keys] or [np.zeros(len(keys))]
        keys["run"] = keys.groupby(viewer).diff().ne(0).any(axis=1).groupby(viewer).cumsum()
    return list(keys.groupby(list(keys), sort=False).indices.values())


def _stated_unit(name: str) -> TimeUnit | None:
    """The unit in a column's name, as in `time_ms`, `Time [ms]`, `TimeMs` or `timems`."""
    key = column_key(name)
    if key.startswith("frame"):
        return "frame"
    stem = ".*(?:time|stamp|start|onset|end|duration|dur)|t"
    words = [column_key(word) for word in re.findall(r"[^\W_]+", name)]
    for unit, ending in UNIT_ENDINGS.items():
        if re.fullmatch(f"(?:{stem})(?:in)?(?:{ending})", key) or (len(words) > 1 and re.fullmatch(ending, words[-1])):
            # `timestamps` and `durations` are plurals.
            return None if unit == "s" and len(words) == 1 and not re.search("sec", key) else unit
    return None


def _time_unit(table: Table, columns: dict[str, int], rows: pd.DataFrame, step: float, plain: bool) -> TimeUnit:
    if unit := _stated_unit(table.names[columns["time"]]):
        return unit
    if not plain:
        # Tobii writes either. Its trackers run at 30 to 1200 Hz, so steps are 0.8 to 33 ms or 800 to 33,000 us.
        return "us" if step > 150 else "ms"
    # In seconds, fixations follow each other within a minute, and a long run of samples at over 2 Hz.
    longest = 60 if "duration" in rows or "end" in rows else 0.49 if len(rows) > 50 else 8
    if step > longest:
        raise AvsalError(
            f"{table.path}: rows are {step:g} apart, too far for gaze timed in seconds; "
            "say what the unit is with --time-unit s, ms, us, ns or frame"
        )
    return "s"


def _durations(table: Table, columns: dict[str, int], rows: pd.DataFrame, unit: TimeUnit) -> np.ndarray | None:
    role = next((role for role in ("duration", "end") if role in rows and rows[role].notna().any()), None)
    if role is None:
        return None
    table.require(rows, {role: columns[role]})
    name, values = table.names[columns[role]], rows[role].to_numpy()
    own_unit = _stated_unit(name) or unit
    if own_unit != unit:
        if "frame" in (own_unit, unit):
            raise AvsalError(f"{table.path}: {quoted(name)} and the times mix frames and seconds; use one for both")
        values = values * SECONDS[own_unit] / SECONDS[unit]
    duration = values if role == "duration" else values - rows["time"].to_numpy()
    if (duration < 0).any():
        line = rows.index[np.argmax(duration < 0)]
        raise AvsalError(f"{table.path}: line {line} ends before it starts; correct {quoted(name)} or remove the row")
    return duration if duration.any() else None


def _first_frame(path: Path, frames: np.ndarray) -> float:
    if frames.min() > 0:
        notices.warning("%s: frames are taken to count from 1; if they count from 0, give --onset 0", path)
    return float(frames.min() > 0)


def _screen(facts: dict[str, Any]) -> tuple[float, float] | None:
    size = re.findall(r"\d+", facts.get("resolution", "")) or [facts.get(f"screen_{n}", 0) for n in ("width", "height")]
    return (float(size[0]), float(size[1])) if len(size) == 2 and min(map(float, size)) > 0 else None


def _start(facts: dict[str, Any], starts: pd.DataFrame, unit: TimeUnit) -> float:
    """When a stimulus appeared: at the event just before its first sample, or else with that sample."""
    lead = facts["time"] - starts["time"]
    near = lead.between(0, 0.25 / SECONDS.get(unit, 1))
    for role in {"observer", "trial"} & facts.keys():
        near &= starts[role] == facts[role]
    return facts["time"] - (lead[near].min() if near.any() else 0)


def _showings(facts: dict[str, Any], start: float | None) -> tuple[Showing, ...]:
    names = tuple(facts[role] for role in ("stimulus", "alias") if role in facts)
    left, top, width, height = (facts.get(f"rect_{part}", math.nan) for part in ("left", "top", "width", "height"))
    rect = (left, top, width, height) if width > 0 and height > 0 and not math.isnan(left + top) else None
    return (Showing(names, start, rect=rect),) if names else ()


def _with_smi_notes(table: Table, recording: Recording, time_column: int) -> Recording:
    """Add what the ## lines and the MSG rows say."""
    notes, messages = {}, []
    with table.open() as file:
        for line in (line for line in file if "#" in line):
            if line.startswith("##"):
                name, _, value = line[2:].partition(":")
                notes[name.strip()] = value.strip()
            elif found := re.match(
                r"(\d{1,18})\W+MSG\W.*?# Message:(.*)", line.split(table.separator, time_column)[-1]
            ):
                messages.append((float(found[1]), found[2].strip(f' \t"{table.separator}')))
    return replace(
        recording,
        observer=notes.get("Subject") or recording.observer,
        screen=_screen({"resolution": notes.get("Calibration Area", "")}),
        showings=tuple(_smi_showings(messages)),
    )


def _smi_showings(messages: list[tuple[float, str]]) -> Iterator[Showing]:
    media = np.array([*sorted(time for time, text in messages if MEDIA_ENDING.search(text)), math.inf])
    for time, text in messages:
        yield Showing((text,), time, media[media.searchsorted(time, "right")], message=not MEDIA_ENDING.search(text))
