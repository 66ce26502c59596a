"""Gaze in tables with a header: plain ones, and the exports of most trackers. Each trial becomes a recording."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import Table, column_key, spelt_alike, typical_step
from avsal.core.tables.header import split_cells
from avsal.gaze.eyes import merge_eye_rows, no_such_eye
from avsal.gaze.formats import eye_columns, table_rows
from avsal.gaze.formats.data_viewer import FRAME_ROLES, with_frames, with_participants
from avsal.gaze.formats.jspsych import read_jspsych
from avsal.gaze.formats.presets import IMOTIONS, SESSION_LABEL, SMI, WEBGAZER, Preset
from avsal.gaze.formats.table_layout import OTHER, TEXT_ROLES, Layout, durations, open_gaze_table, recognise, time_unit
from avsal.gaze.names import PART_OF_STUDY, condition_column, observer_in_name, stimulus_column
from avsal.gaze.reading import Reading, Rect
from avsal.gaze.recording import SECONDS, Message, RecordedTrial, Recording

_TRIAL_ROLES = ("observer", "trial", "stimulus", "alias", "condition")
_START_EVENT = "(?:Video|Image)StimulusStart|(?:Movie|Image)Start|StartMedia"
_END_EVENT = "(?:Video|Image)StimulusEnd|(?:Movie|Image)End|EndMedia"
_PAIR = r"^\W?\s*([^,;\s]+)[,;\s]+([^,;\s\])]+)"  # as Python writes a tuple, a list or an array
_SMI_MESSAGE = re.compile(r"^#\sMessage:\s*")
_NO_VALUE = ("NA", ".")  # as R and Data Viewer write it
_LONGEST_LEAD = 0.25  # seconds from a stimulus's start to its first sample
_LONGEST_DURATION = 50  # typical steps between rows
_REPLAYED = 1.5  # rows that add up to this many times their span cover it more than once
_LEAST_SAMPLES = 10  # in a run of rising times, for it to be a trial and not shuffled rows


def read_table(path: Path, reading: Reading, wanted: Sequence[str], context: Context) -> list[Recording]:
    """`wanted` are the names that the stimulus may have."""
    table = open_gaze_table(path, reading)
    if table.find(WEBGAZER) is not None:
        return read_jspsych(table, reading, wanted)
    layout = recognise(table, reading)
    preset, roles = layout.preset, layout.roles
    every_row = _read_rows(layout, reading, wanted)
    if "observer" in roles:
        if table.keys[roles["observer"]] == SESSION_LABEL and "observer" not in reading.columns:
            every_row = with_participants(every_row, table.names[roles["observer"]], context)
        every_row["observer"] = _observers(layout, every_row, reading, context)
    brings_message = table_rows.message_rows(every_row)
    is_summary = table_rows.summary_rows(path, every_row, context)
    is_gaze = table_rows.gaze_rows(every_row, preset, brings_message) & ~is_summary
    rows = every_row if is_gaze.all() else every_row[is_gaze]
    if rows.empty and preset.sample_type and not every_row.empty:  # as Gorilla's files of calibration
        return []
    if rows.empty:
        raise AvsalError(f"{path}: has a header but no rows of gaze; export it again")
    table.require(rows, {role: roles[role] for role in ("time", "observer") if role in roles})

    groups = _groups(rows, runs=not preset.plain)
    whole = _as_one_recording(layout, rows, groups, reading, context)
    variables, columns = _other_columns(rows, groups)
    frames = rows.filter(["frame", "end_frame"]).to_numpy()
    has_frames = np.isfinite(frames).any()
    first_frame = 0 if (frames == 0).any() else 1
    if has_frames:
        columns |= {role: rows[role].to_numpy() for role in FRAME_ROLES if role in rows}
    whole = replace(whole, columns=columns)
    group_of_row = _group_of_each_row(every_row, is_gaze, groups)
    not_gaze = np.bincount(group_of_row[~is_gaze], minlength=len(groups))
    messages = _messages(every_row[brings_message], group_of_row[brings_message], len(groups))
    sides = table_rows.eye_rows(rows, reading)
    if reading.eye != "both" and f"{reading.eye}_x" not in rows and not sides[reading.eye].any():
        raise no_such_eye(path, reading.eye)

    recordings = []
    firsts = rows.iloc[[group[0] for group in groups]].to_dict("records")
    starts, ends = (_event_times(every_row, brings_message, kind) for kind in (_START_EVENT, _END_EVENT))
    for number, (group, first) in enumerate(zip(groups, firsts, strict=True)):
        cells = {role: value for role, value in first.items() if not pd.isna(value)}
        recording = replace(
            whole if len(groups) == 1 else whole.rows(group),
            observer=cells.get("observer", whole.observer),
            screen=whole.screen or _screen(cells),
            messages=whole.messages or messages[number],
            dropped={"not_gaze": int(not_gaze[number])},
        )
        parts = [recording]
        if "x" in rows and any(side[group].any() for side in sides.values()):
            parts = [_from_eye_rows(recording, {eye: side[group] for eye, side in sides.items()}, reading.eye)]
        elif "observer" in roles or not preset.plain:
            parts = _split_at_restarts(recording)
        trial = RecordedTrial(
            label=cells.get("trial"),
            condition=cells.get("condition"),
            variables=variables[number],
            names=tuple(cells[role] for role in ("stimulus", "alias") if role in cells),
            rect=_rect(cells, preset),
        )
        own_starts, own_ends = (times[cells.get("observer"), cells.get("trial")] for times in (starts, ends))
        for part in parts:
            if trial.names and preset.names_while_shown:
                trial = replace(trial, onset=_onset(part, preset, own_starts))
                part = replace(part, end=_end(part, own_starts, own_ends))
            elif preset.spans_trial and trial.label:
                part = replace(part, end=_end(part, (), ()))
            recordings.append(with_frames(part, trial, first_frame) if has_frames else replace(part, trials=(trial,)))
    return recordings


def _read_rows(layout: Layout, reading: Reading, wanted: Sequence[str]) -> pd.DataFrame:
    """Columns go by their roles, and the others by their names after OTHER."""
    table = layout.table
    labels = {OTHER + name: index for name, index in layout.labels.items()}
    measurements = {OTHER + name: index for name, index in layout.measurements.items()}
    pairs = [role for role in layout.roles if role.endswith(("_x", "_y")) and layout.preset.paired]
    kept = {index: name for name, index in (labels | measurements).items()}
    pupils = {role: index for role, index in layout.pupils.items() if index not in kept}
    rows = table.read(
        layout.roles | labels | measurements | pupils,
        text=TEXT_ROLES | labels.keys() | set(pairs),
        unchecked=measurements.keys() | pupils.keys(),
        comment=layout.preset.comment,
    )
    for role, index in layout.pupils.items():
        rows[role] = eye_columns.as_sizes(rows[kept.get(index, role)])
    for role in pairs:
        rows[role] = pd.to_numeric(rows[role].str.extract(_PAIR)["xy".index(role[-1])], errors="coerce")
    candidates = {name: rows[OTHER + name] for name in layout.labels}
    found = {}
    if "stimulus" not in rows:
        by_trial = {table.names[layout.roles["trial"]]: rows["trial"]} if "trial" in rows else {}
        candidates = by_trial | candidates
        found["stimulus"] = stimulus_column(table.path, candidates, wanted)
    if "condition" not in rows:
        by_type = {table.names[layout.roles["type"]]: rows["type"]} if "type" in rows else {}
        candidates = candidates | by_type
        found["condition"] = condition_column(candidates, reading.condition)
    for role, name in found.items():
        if name is not None:
            rows = rows.assign(**{role: candidates[name]}).drop(columns=OTHER + name, errors="ignore")
    for role in {"trial", "stimulus", "condition", *_parts_of_study(rows)} & set(rows):
        rows[role] = spelt_alike(rows[role])
    if layout.preset.plain and "type" in rows:  # it may as well be the user's own word for a kind of trial
        rows[OTHER + table.names[layout.roles["type"]]] = rows["type"]
    return rows


def _observers(layout: Layout, rows: pd.DataFrame, reading: Reading, context: Context) -> pd.Series:
    """The observer column, with one name for each person."""
    table, person = layout.table, observer_in_name(layout.table.path)
    is_recording_id = table.keys[layout.roles["observer"]] == "recordingid" and "observer" not in reading.columns
    if person and is_recording_id and rows["observer"].nunique() == 1:  # one person may have many of Neon's recordings
        return rows["observer"].cat.rename_categories([person])
    return table_rows.observers_spelt_alike(table.path, rows, _parts_of_study(rows), context)


def _parts_of_study(rows: pd.DataFrame) -> list[str]:
    """The columns of labels for a session, a block and the like."""
    names = [name for name in rows if re.fullmatch(PART_OF_STUDY, column_key(name.removeprefix(OTHER)))]
    return [name for name in names if rows[name].dtype == "category"]


def _groups(rows: pd.DataFrame, *, runs: bool) -> list[np.ndarray]:
    """The row numbers of each trial. With `runs`, a stimulus that is shown again starts a new one."""
    labelled = [name for name in (*_TRIAL_ROLES, *_parts_of_study(rows)) if name in rows]
    if not labelled:
        return [np.arange(len(rows))]
    keys = pd.DataFrame({name: rows[name].cat.codes for name in labelled})
    if runs:
        viewer = [keys[role] for role in ("observer", "trial") if role in keys] or [np.zeros(len(keys))]
        keys["run"] = keys.groupby(viewer).diff().ne(0).any(axis=1).groupby(viewer).cumsum()
    return sorted(keys.groupby(list(keys), sort=False).indices.values(), key=lambda group: group[0])


def _group_of_each_row(rows: pd.DataFrame, is_gaze: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    """The group of every row, (n,). An event goes with the gaze after it, unless it has the labels of that before."""
    places = np.flatnonzero(is_gaze)
    group_of_row = np.zeros(len(rows), int)
    for number, group in enumerate(groups):
        group_of_row[places[group]] = number
    events = np.flatnonzero(~is_gaze)
    following = places.searchsorted(events)
    after, before = places[np.minimum(following, len(places) - 1)], places[np.maximum(following - 1, 0)]
    looks_back = np.zeros(len(events), bool)
    for role in _TRIAL_ROLES:
        if role in rows:
            codes = rows[role].cat.codes.to_numpy()
            looks_back |= (codes[events] >= 0) & (codes[events] == codes[before]) & (codes[events] != codes[after])
    group_of_row[events] = group_of_row[np.where(looks_back, before, after)]
    return group_of_row


def _messages(rows: pd.DataFrame, group_of_row: np.ndarray, count: int) -> list[tuple[Message, ...]]:
    """Each of `count` groups' messages, from the rows that bring one."""
    found: list[list[Message]] = [[] for _ in range(count)]
    for group, time, text in zip(group_of_row, rows["time"], rows.get("event", ()), strict=True):
        found[group].append(Message(time, text))
    return [tuple(sorted(messages)) for messages in found]


def _as_one_recording(
    layout: Layout, rows: pd.DataFrame, groups: Sequence[np.ndarray], reading: Reading, context: Context
) -> Recording:
    table, preset, roles = layout.table, layout.preset, layout.roles
    time = rows["time"].to_numpy()
    step = typical_step(time[max(groups, key=len)])
    unit = reading.time_unit or time_unit(layout, rows, step)
    duration = durations(layout, rows, unit)
    if duration is not None and "observer" in roles and step and np.median(duration) > _LONGEST_DURATION * max(step, 1):
        raise AvsalError(
            f"{table.path}: durations are far longer than the gaps between rows; name their unit, as duration_ms"
        )
    is_anonymous = preset.plain and "observer" not in roles
    if is_anonymous and duration is None and len(groups) == 1 and "eye" not in roles and (np.diff(time) < 0).any():
        raise AvsalError(
            f"{table.path}: time runs backwards at line {rows.index[np.argmax(np.diff(time) < 0) + 1]}, as if another "
            "observer began; name their column with --columns.observer, or sort the rows"
        )
    xy, lost = table_rows.positions(layout, rows, reading)
    recording = Recording(
        time=time,
        xy=xy,
        pupils=eye_columns.pupils(rows, lost, reading.eye),
        tracker_fixation=eye_columns.tracker_fixation(rows, reading.eye),
        duration=duration,
        unit=unit,
        plain=preset.plain,
        anonymous=is_anonymous,
        onset=_first_frame(table.path, time, context) if unit == "frame" and reading.onset is None else None,
        units=preset.units,
        origin=preset.origin,
        placement=preset.placement,
        on_media=preset.on_media,
    )
    return _with_notes(table, recording, roles["time"]) if preset in (SMI, IMOTIONS) else recording


def _other_columns(
    rows: pd.DataFrame, groups: Sequence[np.ndarray]
) -> tuple[list[dict[str, str]], dict[str, np.ndarray]]:
    """Each group's variables, from the columns that hold one value in every group; and the other columns, each (n,)."""
    variables: list[dict[str, str]] = [{} for _ in groups]
    columns = {}
    for column in (name for name in rows if name.startswith(OTHER)):
        name, cells = column.removeprefix(OTHER), rows[column]
        is_filled = cells.notna().to_numpy()
        values = (cells.cat.codes if cells.dtype == "category" else cells).to_numpy()
        filled = [group[is_filled[group]] for group in groups]
        if all((values[group] == values[group[:1]]).all() for group in filled):
            for own, group in zip(variables, filled, strict=True):
                if len(group) and cells.array[group[0]] not in _NO_VALUE:
                    own[name] = str(cells.array[group[0]])
        else:
            columns[name] = cells.to_numpy()
    return variables, columns


def _from_eye_rows(recording: Recording, sides: dict[str, np.ndarray], eye: str) -> Recording:
    if eye == "both":
        return merge_eye_rows(recording, ~sides["right"])
    return recording.rows(sides[eye]).dropping("other_eye", int(np.count_nonzero(~sides[eye])))


def _split_at_restarts(recording: Recording) -> list[Recording]:
    """Rows that cover one time again and again are several trials, though no column says so."""
    time = recording.time
    restarts = np.flatnonzero(time[1:] < time[:-1]) + 1
    if not len(restarts):
        return [recording]
    runs = np.split(np.arange(len(time)), restarts)
    if recording.duration is None:
        covered = sum(np.ptp(time[run]) for run in runs) if len(runs) * _LEAST_SAMPLES <= len(time) else 0
        span = np.ptp(time)
    else:
        covered = recording.duration.sum() if len(runs) * 2 <= len(time) else 0
        span = (time + recording.duration).max() - time.min()
    if covered < _REPLAYED * span:
        return [recording]
    return [replace(recording.rows(run), dropped={} if run[0] else recording.dropped) for run in runs]


def _event_times(rows: pd.DataFrame, brings_message: np.ndarray, kind: str) -> dict[tuple[Any, ...], list[float]]:
    """The times of these events, by observer and recording, wherever in the file their rows stand."""
    times = defaultdict(list)
    for row in rows[brings_message & table_rows.matches(rows, "event", kind)].to_dict("records"):
        labels = (row.get(role) for role in ("observer", "trial"))
        times[tuple(label if isinstance(label, str) else None for label in labels)].append(row["time"])
    return times


def _onset(recording: Recording, preset: Preset, start_events: Sequence[float]) -> float:
    """When a stimulus appeared: at its start event, or at 0 on a clock of its own, or else with its first row."""
    first = recording.time.min(initial=math.inf)
    lead = _LONGEST_LEAD / SECONDS.get(recording.unit, 1)
    earliest, latest = first - lead, recording.time.max(initial=-math.inf) - lead
    starts = [time for time in start_events if earliest <= time <= max(first, latest)]
    if starts:
        return min(starts, key=lambda time: abs(time - first))
    return 0 if preset.clock_restarts and (earliest < 0 or recording.duration is not None) else first


def _end(recording: Recording, start_events: Sequence[float], end_events: Sequence[float]) -> float:
    """When a stimulus went: at its end event, or else with its last sample. Fixations need not last until then."""
    lead = _LONGEST_LEAD / SECONDS.get(recording.unit, 1)
    under_way = recording.time.min(initial=math.inf) + lead
    next_start = min((time for time in start_events if time > under_way), default=math.inf)
    if ends := [time for time in end_events if under_way < time <= next_start + lead]:
        return min(ends)
    step = typical_step(recording.time)
    return recording.time.max() + step if step and recording.duration is None else math.inf


def _rect(cells: dict[str, Any], preset: Preset) -> Rect | None:
    corner = 0 if preset.on_media else math.nan
    left, top, width, height = (cells.get(f"rect_{part}", corner) for part in ("left", "top", "width", "height"))
    return (left, top, width, height) if width > 0 and height > 0 and not math.isnan(left + top) else None


def _first_frame(path: Path, frames: np.ndarray, context: Context) -> int:
    if frames.min() <= 0:
        return 0
    context.notify(f"{path}: frames are taken to count from 1; if they count from 0, give --onset 0")
    return 1


def _screen(cells: dict[str, Any]) -> tuple[float, float] | None:
    size = re.findall(r"\d+", cells.get("resolution", "")) or [cells.get(f"screen_{n}", 0) for n in ("width", "height")]
    return (float(size[0]), float(size[1])) if len(size) == 2 and min(map(float, size)) > 0 else None


def _with_notes(table: Table, recording: Recording, time_column: int) -> Recording:
    """Add what SMI and iMotions write after a #: the observer and the screen above the header, and SMI's messages."""
    with table.open() as file:
        rows = [split_cells(line, table.separator) for line in file if "#" in line]
    notes, messages = {}, []
    for cells in rows:
        if note := re.match(rf"#+([^:{table.separator}]*)[:{table.separator}](.*)", table.separator.join(cells)):
            notes[note[1].strip()] = note[2].strip(f" \t{table.separator}")
        elif "MSG" in cells and len(cells) > time_column and (time := re.match(r"\d{1,18}", cells[time_column])):
            # A separator within a message is not quoted, so the message goes on until an empty cell.
            rest = dropwhile(lambda cell: not _SMI_MESSAGE.match(cell), cells)
            text = table.separator.join(takewhile(bool, rest))
            messages.append(Message(float(time[0]), _SMI_MESSAGE.sub("", text)))
    return replace(
        recording,
        observer=notes.get("Subject") or notes.get("Respondent Name") or "",
        screen=_screen({"resolution": notes.get("Calibration Area", "")}),
        messages=tuple(sorted(message for message in messages if message.text)),
    )
