"""Recognising a gaze table: which kind it is, which column holds what, and the unit of its times."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from avsal.core.errors import AvsalError
from avsal.core.tables import Table, column_key, open_table, quoted
from avsal.gaze.formats.presets import (
    FIXATION_ROLES,
    FIXATION_START,
    PLAIN,
    PRESETS,
    PUPIL_COLUMNS,
    SCENE_CAMERA,
    UNIT_ENDINGS,
    WEBGAZER,
    Preset,
)
from avsal.gaze.reading import LABEL_ROLES, Reading, TimeUnit
from avsal.gaze.recording import SECONDS

OTHER = "other "  # before the name of a column that has no role, so that it cannot be taken for one
EYE_PREFIXES = {"both": "", "left": "left_", "right": "right_"}
FLAG_ROLES = tuple(prefix + flag for prefix in EYE_PREFIXES.values() for flag in ("valid", "lost"))
TEXT_ROLES = frozenset(
    {
        *LABEL_ROLES,
        *FLAG_ROLES,
        "alias",
        "sensor",
        "type",
        "resolution",
        "on_surface",
        "frame_name",
        "end_frame_name",
        "movement",
    }
)
_MOST_NUMERIC_LABELS = 50  # a column whose early rows have more distinct numbers is a measurement
# A tracker's export has dozens of columns that describe the eyes and the apparatus, not the trial.
_APPARATUS = re.compile(
    "pupil|time|position|direction|point|gaze|pog|valid|calibration|distance|openness|mouse|aoi|saccad|media|basedata"
    "|(px|mm|norm|scaled)$|^(cam|eyepos|export)"
)
# Tobii's trackers run at 30 to 1200 Hz, so steps are 0.8 to 33 ms or 800 to 33,000 us.
_LEAST_MICROSECOND_STEP = 150
# The longest typical step, in seconds, of fixations, of a long run of samples, and of a few samples.
_FIXATION_STEP, _SAMPLE_STEP, _SPARSE_STEP = 60, 0.49, 8
_FEW_ROWS = 50
_SHORTEST_STEP = 1e-4  # seconds; the fastest trackers take 5 times as long


@dataclass(frozen=True)
class Layout:
    table: Table
    preset: Preset
    roles: dict[str, int]  # the column of each role that is there
    labels: dict[str, int]  # by name, the other columns that hold words or a few numbers
    measurements: dict[str, int]  # and the rest that are kept

    @property
    def pupils(self) -> dict[str, int]:
        """The columns of the pupil's size, unless the user named one. They stay among a plain table's others too."""
        found = {role: self.table.find(pattern, first=True) for role, pattern in PUPIL_COLUMNS.items()}
        free = {role: index for role, index in found.items() if index is not None and index not in self.roles.values()}
        return {} if "pupil" in self.roles else free


def open_gaze_table(path: Path, reading: Reading) -> Table:
    patterns = [pattern for preset in (*PRESETS, PLAIN) for pattern in preset.columns.values() if pattern]
    named = [column_key(name) for name in reading.columns.values()]
    return open_table(path, " ".join([*dict.fromkeys(patterns), *named, SCENE_CAMERA, WEBGAZER]))


def has_gaze_columns(path: Path, reading: Reading) -> bool:
    """Whether a file has a header with times and positions, as a participant list or a note has not."""
    table = open_gaze_table(path, reading)
    try:
        named = named_columns(table, reading)
    except AvsalError:
        return False
    return table.find(WEBGAZER) is not None or any(_roles(table, each, named, reading) for each in (*PRESETS, PLAIN))


def named_columns(table: Table, reading: Reading) -> dict[str, int]:
    """The columns that the user named, by role. A name as written goes before one that only looks alike."""
    columns = {}
    for role, name in reading.columns.items():
        index = table.names.index(name) if name in table.names else table.find(column_key(name))
        if index is None:
            raise table.missing_columns([quoted(name)], f"correct --columns.{role}")
        columns[role] = index
    return columns


def recognise(table: Table, reading: Reading) -> Layout:
    """A table whose times or positions the user has named is a plain one, whatever wrote it."""
    named = named_columns(table, reading)
    is_custom = not named.keys() <= {*LABEL_ROLES, "pupil"}
    for preset in (PLAIN,) if is_custom else (*PRESETS, PLAIN):
        if preset is PLAIN and not is_custom and table.find(SCENE_CAMERA) is not None:
            raise AvsalError(
                f"{table.path}: positions are in the scene camera's picture, which moves with the head, and not on "
                "the video; map them to the screen as a surface in Pupil's software and export that"
            )
        if roles := _roles(table, preset, named, reading):
            return Layout(table, preset, roles, *_other_columns(table, preset, roles))
    missing = [role for role in ("time", "x", "y") if role not in named and table.find(PLAIN.columns[role]) is None]
    raise table.missing_columns(missing, f"name the columns, as in --columns.{missing[0]} NAME")


def _roles(table: Table, preset: Preset, named: dict[str, int], reading: Reading) -> dict[str, int] | None:
    """The column of each role, if the table is of this kind."""

    def has(*roles: str) -> bool:
        return all(role in named or table.find(preset.columns.get(role, ""), first=True) is not None for role in roles)

    eyes = [prefix for prefix in EYE_PREFIXES.values() if has(f"{prefix}x", f"{prefix}y")]
    if not (eyes and has("time")) or (preset.signature and table.find(preset.signature, first=True) is None):
        return None
    if preset.one_row_each and not _changes_with_each_row(table, preset.one_row_each):
        return None
    if {"left_x", "right_x"} & named.keys() and "x" not in named:
        eyes = [prefix for prefix in eyes if prefix] or eyes
    # Wide exports are read faster, and more surely, without the eyes that are not wanted.
    wanted = [EYE_PREFIXES[reading.eye]] if EYE_PREFIXES[reading.eye] in eyes else eyes
    left_out = {prefix + axis for prefix in EYE_PREFIXES.values() if prefix not in wanted for axis in "xy"}
    if preset.columns.get("stimulus") == PLAIN.columns["stimulus"]:
        left_out |= {"stimulus", "condition"}  # those are found by their values too
    if not (has("frame") or has("end_frame")):  # alone, the name of a frame's video is a stimulus column as any other
        left_out |= {"frame_name", "end_frame_name"}
    if not reading.tracker_fixations:
        left_out.update(FIXATION_ROLES)
    if "end" in named:
        left_out.add("duration")
    roles = {
        role: index
        for role, pattern in preset.columns.items()
        if role not in left_out and role not in named
        if (index := table.find(pattern, first=role in TEXT_ROLES)) is not None and index not in named.values()
    } | named
    if preset is PLAIN and table.find(FIXATION_START, first=True) not in (None, roles.get("time")):
        # These are samples, and their durations are those of the fixations that they belong to.
        roles = {role: index for role, index in roles.items() if role in named or role not in ("duration", "end")}
    return roles if "time" in roles else None


def _changes_with_each_row(table: Table, column: str) -> bool:
    index = table.find(column)
    if index is None:
        return False
    cells = table.early_cells([index])[index].dropna()
    # Counts start again with each stimulus, so a few neighbours may be equal by chance.
    return len(cells) < 2 or (cells != cells.shift()).iloc[1:].mean() > 0.5


def _other_columns(table: Table, preset: Preset, roles: dict[str, int]) -> tuple[dict[str, int], dict[str, int]]:
    """A `Layout`'s labels and measurements."""
    others = {name: index for index, name in enumerate(table.names) if name and index not in roles.values()}
    if not preset.keeps_columns:
        others = {name: index for name, index in others.items() if not _APPARATUS.search(table.keys[index])}
    if not others or preset.comment:
        return {}, {}
    early = table.early_cells(others.values())
    measurements = {name: index for name, index in others.items() if _is_measurement(early[index])}
    labels = {name: index for name, index in others.items() if name not in measurements}
    return labels, measurements if preset.keeps_columns else {}


def _is_measurement(cells: pd.Series) -> bool:
    distinct = cells.dropna().drop_duplicates()
    return len(distinct) > _MOST_NUMERIC_LABELS and bool(distinct.str.fullmatch(r"[-+\d.,eE ]+").all())


def time_unit(layout: Layout, rows: pd.DataFrame, step: float) -> TimeUnit:
    """From the format or the column's name, or else from `step`, the typical time between rows."""
    path, name = layout.table.path, layout.table.names[layout.roles["time"]]
    unit = layout.preset.unit or _stated_unit(name)
    are_samples = "duration" not in rows and "end" not in rows
    longest = _SPARSE_STEP if are_samples else _FIXATION_STEP
    if layout.preset.plain:
        is_long_run = are_samples and len(rows) > _FEW_ROWS
        if not unit and step > (_SAMPLE_STEP if is_long_run else longest):
            raise AvsalError(
                f"{path}: rows are {step:g} apart, too far for gaze timed in seconds; "
                "say what the unit is with --time-unit s, ms, us, ns or frame"
            )
        return unit or "s"
    unit = unit or ("us" if step > _LEAST_MICROSECOND_STEP else "ms")
    seconds = step * SECONDS.get(unit, 0)
    if seconds and not _SHORTEST_STEP < seconds <= longest:  # as when a spreadsheet wrote 7000 as 7.000
        raise AvsalError(
            f"{path}: {quoted(name)} puts rows {step:g} {unit} apart, as no gaze is; "
            "save it without thousands separators, or say what the unit is with --time-unit"
        )
    return unit


def durations(layout: Layout, rows: pd.DataFrame, unit: TimeUnit) -> np.ndarray | None:
    """(n,) in `unit`, or None if the rows are samples."""
    table, columns = layout.table, layout.roles
    role = next((role for role in ("duration", "end") if role in rows and rows[role].notna().any()), None)
    if role is None:
        return None
    table.require(rows, {role: columns[role]})
    name, values = table.names[columns[role]], rows[role].to_numpy()
    own_unit = _stated_unit(name) or layout.preset.duration_unit or unit
    if own_unit != unit:
        if "frame" in (own_unit, unit):
            raise AvsalError(f"{table.path}: {quoted(name)} and the times mix frames and seconds; use one for both")
        values = values * SECONDS[own_unit] / SECONDS[unit]
    duration = values if role == "duration" else values - rows["time"].to_numpy()
    if (duration < 0).any():
        line = rows.index[np.argmax(duration < 0)]
        raise AvsalError(f"{table.path}: line {line} ends before it starts; correct {quoted(name)} or remove the row")
    return duration if duration.any() else None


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
