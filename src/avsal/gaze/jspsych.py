"""jsPsych's CSV with its WebGazer extension: a row for each trial, whose gaze is JSON in one cell."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.tables import Table, column_key
from avsal.gaze.eyes import no_such_eye
from avsal.gaze.presets import PLAIN, WEBGAZER
from avsal.gaze.reading import Reading, Rect
from avsal.gaze.recording import Recording, Trial
from avsal.gaze.table_layout import named_columns
from avsal.gaze.trial_messages import with_named_variables

_RESPONSE_LAG = 20  # milliseconds from a response to the trial's end: about one frame of the display
_ROLES = {
    "gaze": WEBGAZER,
    "targets": "webgazertargets",
    "observer": PLAIN.columns["observer"] + " prolificpid runid",
    "trial": PLAIN.columns["trial"],
}


def read_jspsych(table: Table, observer: str, reading: Reading, wanted: Sequence[str]) -> list[Recording]:
    """Times are milliseconds from each trial's start, and positions are pixels of the browser's window."""
    if reading.eye != "both":
        raise no_such_eye(table.path, reading.eye)
    named = {role: index for role, index in named_columns(table, reading).items() if role in _ROLES}
    roles = {
        role: index for role, name in _ROLES.items() if (index := table.find(name, first=True)) is not None
    } | named
    others = {f" {name}": index for index, name in enumerate(table.names) if index not in roles.values()}
    cells = table.read(roles | others, text=[*roles, *others])
    recordings, elapsed = [], math.nan
    for line, row in cells.to_dict("index").items():
        filled = {name: value for name, value in row.items() if isinstance(value, str)}
        numbers = {column_key(name): _number(value) for name, value in filled.items() if name in others}
        elapsed, elapsed_before = numbers.get("timeelapsed", math.nan), elapsed
        try:
            samples = np.array(
                [[each[key] for key in "txy"] for each in json.loads(filled.get("gaze", "[]")) or ()], float
            )
            box = _video_box(json.loads(filled.get("targets", "{}")))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise AvsalError(
                f"{table.path}: line {line} does not hold jsPsych's gaze as JSON; export it again"
            ) from error
        if len(samples):
            samples = samples[np.isfinite(samples[:, 0])]
            # A trial is over by the time that the experiment states, or at a response that no sample follows.
            bounds = (elapsed - elapsed_before, numbers.get("rt", math.nan) + _RESPONSE_LAG)
            end = min((bound for bound in bounds if bound > samples[:, 0].max(initial=0)), default=math.inf)
            variables = {name.strip(): value for name, value in filled.items() if name in others}
            recordings.append(
                Recording(
                    observer=filled.get("observer", observer),
                    time=samples[:, 0],
                    xy=samples[:, 1:],
                    unit="ms",
                    onset=0,
                    end=end,
                    units="pixels",
                    trials=(Trial(label=filled.get("trial"), variables=variables, box=box),),
                    unplaced=(
                        "jsPsych did not record where the video was in the window; give --video-rect LEFT TOP WIDTH "
                        "HEIGHT, or list the video among the extension's targets"
                    ),
                )
            )
    if not recordings:
        raise AvsalError(f"{table.path}: no jsPsych trial in it has gaze; export it again")
    rest = replace(reading, columns={role: name for role, name in reading.columns.items() if role not in _ROLES})
    trials = with_named_variables(table.path, [recording.trials[0] for recording in recordings], rest, wanted)
    return [replace(recording, trials=(trial,)) for recording, trial in zip(recordings, trials, strict=True)]


def _number(cell: str) -> float:
    with suppress(ValueError):
        return float(cell.replace(",", "."))
    return math.nan


def _video_box(targets: dict[str, Any] | None) -> Rect | None:
    """The box of the only target, or of the only one whose selector speaks of a video."""
    boxes = [box for selector, box in (targets or {}).items() if "video" in selector] or list((targets or {}).values())
    if len(boxes) != 1:
        return None
    left, top, width, height = (float(boxes[0][key]) for key in ("x", "y", "width", "height"))
    return (left, top, width, height) if min(width, height) > 0 else None
