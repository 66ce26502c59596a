"""BIDS eye tracking: a headerless table for each eye, described by JSON files beside or above it."""

import glob
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import Table, check_size, column_key, open_table, open_text, quoted, typical_step
from avsal.gaze.eyes import merge_eye_rows, no_such_eye, without_lost_codes
from avsal.gaze.formats.trial_messages import free_text, read_trials, with_named_variables
from avsal.gaze.reading import Origin, Reading, TimeUnit
from avsal.gaze.recording import SECONDS, Message, RecordedTrial, Recording

FILE_NAME = re.compile(r"_physio(events)?\.tsv(\.gz)?$")
_COLUMNS = ("timestamp", "x_coordinate", "y_coordinate")
_PUPIL = "pupil_size"
_EVENT_COLUMNS = {column_key(name): name for name in ("onset", "duration", "stim_file", "trial_type", "trial")}
_RECORDING = re.compile(r"(?<=_recording-)[^_]+")
_FIRST_SAMPLE_LAG = 1  # seconds from the start of a recording within which its first sample comes
_FOLDER_DEPTH = 4  # data set, subject, session, kind of data


def eye_files(path: Path) -> list[Path]:
    """The files of every eye in the run that `path` belongs to, whatever their labels. Other sensors' are left out."""
    pattern = _RECORDING.sub("*", glob.escape(path.name.replace("_physioevents.", "_physio.")))
    count = path.name.count("_")
    files = [file for file in sorted(path.parent.glob(pattern)) if file.name.count("_") == count]
    return [file for file in files if "x_coordinate" in str(_sidecar(file, "physio").get("Columns"))] or [path]


def read_bids(path: Path, reading: Reading, wanted: Sequence[str], context: Context) -> list[Recording]:
    """One run, with all its eyes. `wanted` are the names that the stimulus may have."""
    try:
        return [_read_run(path, reading, wanted, context)]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise _invalid(path, error) from error


def _invalid(path: Path, cause: object) -> AvsalError:
    return AvsalError(
        f"{path}: its JSON files do not describe it as BIDS requires ({quoted(cause)}); run the BIDS validator"
    )


def _read_run(path: Path, reading: Reading, wanted: Sequence[str], context: Context) -> Recording:
    presentation = _sidecar(path, "events").get("StimulusPresentation", {})
    origin = reading.stated_origin() or _origin(presentation.get("ScreenOrigin", ("top", "left")))
    eyes: dict[str, np.ndarray] = {}  # each (n, 4): time, x, y and the pupil's size
    messages: list[Message] = []
    for file in eye_files(path):
        about = _sidecar(file, "physio")
        _check_on_screen(file, about, reading)
        names = (*_COLUMNS, _PUPIL) if _PUPIL in about["Columns"] else _COLUMNS
        rows = _headerless(file, about, names).dropna(subset="timestamp")
        eye = str(about.get("RecordedEye")).lower()
        eye = eye if eye in ("left", "right") else "both"
        if eye in eyes:
            raise _invalid(file, "two files have one RecordedEye")
        eyes[eye] = rows.reindex(columns=[*_COLUMNS, _PUPIL]).to_numpy()
        messages = messages or list(_messages(file, about, eyes[eye][:, 0]))
    if reading.eye not in ("both", *eyes):
        raise no_such_eye(path, reading.eye)
    chosen = [reading.eye] if reading.eye in eyes else list(eyes)
    cells = np.concatenate([eyes[eye] for eye in chosen])
    unit = reading.time_unit or _time_unit(path, about, eyes[eye][:, 0])
    events = with_named_variables(path, list(_events(path, SECONDS[unit])), reading, wanted)
    events = [trial for trial in events if trial.names]
    if events and reading.onset is None and not reading.onsets:
        zero = _events_zero(path, float(about.get("StartTime", 0)), eyes[eye][:, 0], SECONDS[unit], events, context)
        events = [replace(trial, onset=zero + (trial.onset or 0), offset=zero + trial.offset) for trial in events]
    size = presentation.get("ScreenResolution")
    width, height = map(float, size) if isinstance(size, list) else (0, 0)
    recording = Recording(
        observer=path.name.split("_")[0],
        unique_name=True,
        time=cells[:, 0],
        xy=without_lost_codes(cells[:, 1:3], origin),
        pupils=cells[:, [3, 3]],
        unit=unit,
        units="pixels",
        origin=origin,
        screen=(width, height) if width > 0 and height > 0 else None,
        trials=tuple(events) or read_trials(path, messages, replace(reading, columns={}), wanted),
        messages=free_text(messages),
    )
    is_left = np.repeat([eye == "left" for eye in chosen], [len(eyes[eye]) for eye in chosen])
    return merge_eye_rows(recording, is_left).dropping("other_eye", sum(map(len, eyes.values())) - len(cells))


def _check_on_screen(file: Path, about: dict[str, Any], reading: Reading) -> None:
    if str(about.get("SampleCoordinateSystem")).lower() != "gaze-on-screen":
        raise AvsalError(
            f"{file}: no JSON file beside it says that SampleCoordinateSystem is gaze-on-screen; "
            "give an eye-tracking recording with positions on the screen, together with its _physio.json"
        )
    units = str(about.get("x_coordinate", {}).get("Units", "unstated"))
    if not reading.units and not re.fullmatch(r"px|pix(els?)?", units, re.I):
        raise AvsalError(f"{file}: positions are in {quoted(units)} units; convert them to pixels, or give --units")


def _origin(sides: Sequence[str]) -> Origin:
    """BIDS puts the vertical side first, and some writers the other."""
    first, second = (side.lower() for side in sides)
    for name in (f"{first}-{second}", f"{second}-{first}", first if first == second else ""):
        if name in get_args(Origin):
            return cast(Origin, name)
    raise ValueError(f"ScreenOrigin {sides}")


def _time_unit(path: Path, about: dict[str, Any], time: np.ndarray) -> TimeUnit:
    stated = about.get("timestamp", {}).get("Units")
    steps = typical_step(time) * float(about.get("SamplingFrequency", 0))
    for unit, seconds in SECONDS.items():
        if stated == unit or (stated not in SECONDS and 0.5 < steps * seconds < 2):
            return cast(TimeUnit, unit)
    raise AvsalError(f"{path}: its JSON file gives no unit for the timestamps; give --time-unit")


def _events_zero(
    path: Path, start_time: float, time: np.ndarray, tick: float, events: Sequence[RecordedTrial], context: Context
) -> float:
    """The events' second 0 on the clock of the samples' (n,) times, which counts `tick` seconds."""

    def has_events(zero: float) -> bool:
        return any(zero + (trial.onset or 0) <= time.max() and zero + trial.offset > time[0] for trial in events)

    # By the standard, the events' clock reads StartTime at the first sample.
    zero = time[0] - start_time / tick
    if has_events(zero):
        return zero
    for timestamp in (start_time, start_time / tick):
        if abs(timestamp - time[0]) * tick < _FIRST_SAMPLE_LAG and has_events(timestamp):
            context.notify(
                f"{path}: StartTime is the tracker's first timestamp, as eye2bids writes it, so the events' onsets "
                "are taken to count from there"
            )
            return timestamp
    raise AvsalError(
        f"{path}: with a StartTime of {start_time:.12g}, no event falls within the recording; "
        "set it to the seconds that the events' clock read at the first sample"
    )


def _events(path: Path, tick: float) -> Iterator[RecordedTrial]:
    """A trial for each of the run's events, timed in units of `tick` seconds."""
    for file in _related(path, "events.tsv")[-1:]:
        table = open_table(file, "onset duration stimfile")
        if "onset" not in table.keys:
            return
        columns = {_EVENT_COLUMNS.get(column_key(name), name): index for index, name in enumerate(table.names)}
        rows = table.read(columns, text=columns.keys() - {"onset", "duration"}).dropna(subset="onset")
        stimulus_onsets = rows["onset"]
        if "stim_file" in rows:
            stimulus_onsets = stimulus_onsets[rows["stim_file"].notna() & (rows["stim_file"] != "n/a")]
        for row in rows.to_dict("records"):
            onset, duration = row.pop("onset"), row.pop("duration", math.nan)
            next_onset = min(stimulus_onsets[stimulus_onsets > onset], default=math.inf)
            offset = onset + duration if duration > 0 else next_onset
            variables = {name: value for name, value in row.items() if isinstance(value, str) and value != "n/a"}
            if "trial_type" in variables and "condition" not in table.keys:
                variables["condition"] = variables.pop("trial_type")
            yield RecordedTrial(
                label=variables.pop("trial", None), variables=variables, onset=onset / tick, offset=offset / tick
            )


def _messages(file: Path, about_samples: dict[str, Any], time: np.ndarray) -> Iterator[Message]:
    """The tracker's messages. Their onsets count the rows of samples, unless OnsetSource names a column of those."""
    about = _sidecar(file, "physioevents")
    if "message" not in about.get("Columns", ()):
        return
    for events in _related(file, "physioevents.tsv.gz")[-1:]:
        rows = _headerless(events, about, ("onset", "message")).dropna()
        onsets, source = rows["onset"].to_numpy(), about.get("OnsetSource", about.get("ForeignIndexColumn"))
        if source not in about_samples["Columns"]:
            inside = np.clip(onsets, 0, len(time) - 1)
            onsets = np.interp(inside, np.arange(len(time)), time) + (onsets - inside) * typical_step(time)
        elif source != "timestamp":
            clocks = _headerless(file, about_samples, (str(source), "timestamp")).dropna()
            onsets = np.interp(onsets, clocks[source], clocks["timestamp"])
        yield from (Message(onset, text) for onset, text in zip(onsets, rows["message"], strict=True) if text != "n/a")


def _headerless(path: Path, about: dict[str, Any], names: tuple[str, ...]) -> Any:
    check_size(path)
    columns = list(about["Columns"])
    return Table(path, columns).read({name: columns.index(name) for name in names}, text=["message"])


def _related(path: Path, ending: str) -> list[Path]:
    """Files with this ending that apply to `path` by BIDS's rule of inheritance, the most specific last."""
    path = path.absolute()
    folders = list(path.parents[:_FOLDER_DEPTH])
    depth = next((i for i, folder in enumerate(folders) if (folder / "dataset_description.json").is_file()), 0)
    entities = set(path.name.split("_")[:-1])
    return [
        file
        for folder in folders[depth::-1]
        for file in sorted(folder.glob(f"*{ending}"), key=lambda file: len(file.name))
        if file.name.split("_")[-1] == ending and entities.issuperset(file.name.split("_")[:-1])
    ]


def _sidecar(path: Path, kind: str) -> dict[str, Any]:
    about: dict[str, Any] = {}
    for file in _related(path, f"{kind}.json"):
        check_size(file)
        with open_text(file) as text:
            try:
                about |= json.load(text)
            except (TypeError, ValueError) as error:
                raise _invalid(path, error) from error
    return about
