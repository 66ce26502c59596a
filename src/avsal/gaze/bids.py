"""BIDS eye tracking: a headerless table for each eye, described by JSON files beside or above it."""

import glob
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.tables import Table, check_size, open_table, open_text, quoted, typical_step
from avsal.gaze.reading import Origin, Reading, TimeUnit
from avsal.gaze.recording import SECONDS, Recording, Showing, choose_eye

_COLUMNS = ("timestamp", "x_coordinate", "y_coordinate")
_ORIGINS: dict[tuple[str, ...], Origin] = {
    ("top", "left"): "top-left",
    ("bottom", "left"): "bottom-left",
    ("center", "center"): "center",
}


def eye_files(path: Path) -> list[Path]:
    """The files of every eye in the run that `path` belongs to."""
    pattern = re.sub(r"(?<=_recording-eye)\d", "?", glob.escape(path.name.replace("_physioevents.", "_physio.")))
    return sorted(path.parent.glob(pattern)) or [path]


def read_bids(path: Path, reading: Reading) -> list[Recording]:
    try:
        return [_read_run(path, reading)]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise AvsalError(
            f"{path}: its JSON files do not describe it as BIDS requires ({quoted(error)}); run the BIDS validator"
        ) from error


def _read_run(path: Path, reading: Reading) -> Recording:
    times, positions = {}, {}
    for file in eye_files(path):
        about = _sidecar(file, "physio")
        if about.get("SampleCoordinateSystem") != "gaze-on-screen":
            raise AvsalError(
                f"{file}: no JSON file beside it says that SampleCoordinateSystem is gaze-on-screen; "
                "give an eye-tracking recording with positions on the screen, together with its _physio.json"
            )
        units = str(about.get("x_coordinate", {}).get("Units", "unstated"))
        if not reading.units and not re.fullmatch(r"px|pix(els?)?", units, re.I):
            raise AvsalError(f"{file}: positions are in {quoted(units)} units; convert them to pixels, or give --units")
        rows = _headerless(file, about, _COLUMNS).dropna(subset="timestamp")
        eye: str = about["RecordedEye"] if about.get("RecordedEye") in ("left", "right") else "both"
        times[eye], positions[eye] = rows["timestamp"].to_numpy(), rows[list(_COLUMNS[1:])].to_numpy()
    time = np.unique(np.concatenate(list(times.values())))
    eyes = {eye: np.full((len(time), 2), np.nan) for eye in times}
    for eye in eyes:
        eyes[eye][time.searchsorted(times[eye])] = positions[eye]
    unit = reading.time_unit or _time_unit(path, about, time)
    screen = _sidecar(path, "events").get("StimulusPresentation", {})
    size = screen.get("ScreenResolution")
    width, height = map(float, size) if isinstance(size, list) else (0, 0)
    return Recording(
        observer=path.name.split("_")[0],
        time=time,
        xy=choose_eye(path, eyes, reading.eye),
        unit=unit,
        units="pixels",
        origin=reading.origin or _ORIGINS[tuple(screen.get("ScreenOrigin", ("top", "left")))],
        screen=(width, height) if width > 0 and height > 0 else None,
        showings=tuple(_showings(path, time[0], float(about.get("StartTime", 0)), SECONDS[unit])),
    )


def _time_unit(path: Path, about: dict[str, Any], time: np.ndarray) -> TimeUnit:
    stated = about.get("timestamp", {}).get("Units")
    steps = typical_step(time) * float(about.get("SamplingFrequency", 0))
    for unit, seconds in SECONDS.items():
        if stated == unit or (stated not in SECONDS and 0.5 < steps * seconds < 2):
            return cast(TimeUnit, unit)
    raise AvsalError(f"{path}: its JSON file gives no unit for the timestamps; give --time-unit")


def _showings(path: Path, first: float, start_time: float, tick: float) -> Iterator[Showing]:
    """Stimuli from the run's events, whose clock reads `start_time` at the first sample; and the tracker's messages."""
    for file in _related(path, "events.tsv")[-1:]:
        table = open_table(file, "onset stimfile")
        onset, name = table.find("onset"), table.find("stimfile")
        if onset is not None and name is not None:
            for seconds, stimulus in table.read({"onset": onset, "name": name}, text=["name"]).dropna().to_numpy():
                if stimulus != "n/a":
                    yield Showing((stimulus,), first + (seconds - start_time) / tick)
    about = _sidecar(path, "physioevents")
    if about.get("OnsetSource") == "timestamp" and "message" in about.get("Columns", ()):
        for file in _related(path, "physioevents.tsv.gz")[-1:]:
            for time, text in _headerless(file, about, ("onset", "message")).dropna().to_numpy():
                if text != "n/a":
                    yield Showing((text,), time, message=True)


def _headerless(path: Path, about: dict[str, Any], names: tuple[str, ...]) -> Any:
    check_size(path)
    columns = list(about["Columns"])
    return Table(path, columns).read({name: columns.index(name) for name in names}, text=["message"])


def _related(path: Path, ending: str) -> list[Path]:
    """Files with this ending that apply to `path` by BIDS's rule of inheritance, the most specific last."""
    path = path.absolute()
    folders = list(path.parents[:4])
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
            about |= json.load(text)
    return about
