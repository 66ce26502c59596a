"""jsPsych's CSV with its WebGazer extension: a row for each trial, whose gaze is JSON in one cell."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.tables import Table, column_key
from avsal.gaze.eyes import no_such_eye
from avsal.gaze.formats.presets import PLAIN, WEBGAZER
from avsal.gaze.formats.table_layout import OTHER, named_columns
from avsal.gaze.formats.trial_messages import with_named_variables
from avsal.gaze.reading import Reading, Rect
from avsal.gaze.recording import RecordedTrial, Recording

_RESPONSE_LAG = 20  # milliseconds from a response to the trial's end: about one frame of the display
_UNPLACED = (
    "jsPsych did not record where the video was in the window; give --video-rect LEFT TOP WIDTH HEIGHT, "
    "or list the video among the extension's targets"
)
_ROLES = {
    "gaze": WEBGAZER,
    "targets": "webgazertargets",
    "elapsed": "timeelapsed",
    "observer": PLAIN.columns["observer"] + " prolificpid runid",
    "trial": PLAIN.columns["trial"],
}


def read_jspsych(table: Table, reading: Reading, wanted: Sequence[str]) -> list[Recording]:
    """Times are milliseconds from each trial's start, and positions are pixels of the browser's window."""
    path = table.path
    if reading.eye != "both":
        raise no_such_eye(path, reading.eye)
    named = {role: index for role, index in named_columns(table, reading).items() if role in _ROLES}
    found = {role: index for role, name in _ROLES.items() if (index := table.find(name, first=True)) is not None}
    roles = found | named
    others = {OTHER + name: index for index, name in enumerate(table.names) if index not in roles.values()}
    cells = table.read(roles | others, text=(roles.keys() - {"elapsed"}) | others.keys())
    lengths = cells["elapsed"].diff().to_dict() if "elapsed" in roles else {}
    recordings = []
    for line, row in cells.to_dict("index").items():
        filled = {name: value for name, value in row.items() if isinstance(value, str)}
        try:
            predictions = json.loads(filled.get("gaze", "[]")) or []
            samples = np.array([[each["t"], each["x"], each["y"]] for each in predictions], float)
            box = _video_box(json.loads(filled.get("targets", "{}")))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise AvsalError(f"{path}: line {line} does not hold jsPsych's gaze as JSON; export it again") from error
        if not len(samples):
            continue
        samples = samples[np.isfinite(samples[:, 0])]
        variables = {name.removeprefix(OTHER): value for name, value in filled.items() if name in others}
        end = _trial_end(table, line, samples[:, 0].max(initial=0), lengths.get(line, math.nan), variables)
        recordings.append(
            Recording(
                observer=filled.get("observer", ""),
                time=samples[:, 0],
                xy=samples[:, 1:],
                unit="ms",
                onset=0,
                end=end,
                units="pixels",
                trials=(RecordedTrial(label=filled.get("trial"), variables=variables, box=box),),
                unplaced=_UNPLACED,
            )
        )
    if not recordings:
        raise AvsalError(f"{path}: no jsPsych trial in it has gaze; export it again")
    rest = replace(reading, columns={role: name for role, name in reading.columns.items() if role not in _ROLES})
    trials = with_named_variables(path, [recording.trials[0] for recording in recordings], rest, wanted)
    return [replace(recording, trials=(trial,)) for recording, trial in zip(recordings, trials, strict=True)]


def _trial_end(table: Table, line: int, last_sample: float, length: float, variables: dict[str, str]) -> float:
    """In milliseconds: after the trial's `length` on jsPsych's clock, or at a response that no sample follows."""
    if 0 < length < last_sample / 2:
        raise AvsalError(
            f"{table.path}: line {line} has gaze long after its time_elapsed; save it without thousands separators"
        )
    responses = [value.replace(",", ".") for name, value in variables.items() if column_key(name) == "rt"]
    bounds = [length, *(float(rt) + _RESPONSE_LAG for rt in responses if re.fullmatch(r"\d+(\.\d*)?", rt))]
    return min((bound for bound in bounds if bound > last_sample), default=math.inf)


def _video_box(targets: dict[str, Any] | None) -> Rect | None:
    """The box of the only target, or of the only one whose selector speaks of a video."""
    boxes = [box for selector, box in (targets or {}).items() if "video" in selector] or list((targets or {}).values())
    if len(boxes) != 1:
        return None
    left, top, width, height = (float(boxes[0][key]) for key in ("x", "y", "width", "height"))
    return (left, top, width, height) if min(width, height) > 0 else None
