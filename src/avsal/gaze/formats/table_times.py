"""The unit of a table's times, and the durations of its rows."""

import re

import numpy as np
import pandas as pd

from avsal.core.errors import AvsalError
from avsal.core.tables import Table, column_key, quoted
from avsal.gaze.formats.presets import UNIT_ENDINGS
from avsal.gaze.reading import TimeUnit
from avsal.gaze.recording import SECONDS

# Tobii's trackers run at 30 to 1200 Hz, so steps are 0.8 to 33 ms or 800 to 33,000 us.
_LEAST_MICROSECOND_STEP = 150
# The longest typical step, in seconds, of fixations, of a long run of samples, and of a few samples.
_FIXATION_STEP, _SAMPLE_STEP, _SPARSE_STEP = 60, 0.49, 8
_FEW_ROWS = 50
_SHORTEST_STEP = 1e-4  # seconds; the fastest trackers take 5 times as long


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


def time_unit(table: Table, columns: dict[str, int], rows: pd.DataFrame, step: float, plain: bool) -> TimeUnit:
    """From the column's name, or else from `step`, the typical time between rows."""
    if unit := _stated_unit(table.names[columns["time"]]):
        return unit
    if not plain:
        return "us" if step > _LEAST_MICROSECOND_STEP else "ms"
    if "duration" in rows or "end" in rows:
        longest: float = _FIXATION_STEP
    else:
        longest = _SAMPLE_STEP if len(rows) > _FEW_ROWS else _SPARSE_STEP
    if step > longest:
        raise AvsalError(
            f"{table.path}: rows are {step:g} apart, too far for gaze timed in seconds; "
            "say what the unit is with --time-unit s, ms, us, ns or frame"
        )
    return "s"


def check_rate(table: Table, columns: dict[str, int], rows: pd.DataFrame, step: float, unit: TimeUnit) -> None:
    """Refuse a tracker's times if no tracker has their typical `step`, as when a spreadsheet wrote 7000 as 7.000."""
    seconds = step * SECONDS.get(unit, 0)
    longest = _FIXATION_STEP if "duration" in rows or "end" in rows else _SPARSE_STEP
    if seconds and not _SHORTEST_STEP < seconds <= longest:
        raise AvsalError(
            f"{table.path}: {quoted(table.names[columns['time']])} puts rows {step:g} {unit} apart, as no gaze is; "
            "save it without thousands separators, or say what the unit is with --time-unit"
        )


def durations(
    table: Table, columns: dict[str, int], rows: pd.DataFrame, unit: TimeUnit, own_unit: TimeUnit | None
) -> np.ndarray | None:
    """(n,) in `unit`, or None if the rows are samples. `own_unit` is their column's, if that is known."""
    role = next((role for role in ("duration", "end") if role in rows and rows[role].notna().any()), None)
    if role is None:
        return None
    table.require(rows, {role: columns[role]})
    name, values = table.names[columns[role]], rows[role].to_numpy()
    own_unit = _stated_unit(name) or own_unit or unit
    if own_unit != unit:
        if "frame" in (own_unit, unit):
            raise AvsalError(f"{table.path}: {quoted(name)} and the times mix frames and seconds; use one for both")
        values = values * SECONDS[own_unit] / SECONDS[unit]
    duration = values if role == "duration" else values - rows["time"].to_numpy()
    if (duration < 0).any():
        line = rows.index[np.argmax(duration < 0)]
        raise AvsalError(f"{table.path}: line {line} ends before it starts; correct {quoted(name)} or remove the row")
    return duration if duration.any() else None
