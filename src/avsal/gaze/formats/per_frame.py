"""Gaze that data sets store frame by frame: DIEM, Coutrot's databases, and folders of fixation maps."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.files import number_in
from avsal.core.memory import raise_if_out_of_memory
from avsal.core.tables import Table, check_size, open_text
from avsal.gaze.eyes import choose_eye, without_lost_codes
from avsal.gaze.reading import Reading, Rect
from avsal.gaze.recording import RecordedTrial, Recording

_DIEM_ROW = re.compile(r"\d+(\t-?[\d.]+){8}\s*")
_LONGEST_DIEM_ROW = 1000
_DIEM_SCREEN = (1280, 960)
_DIEM_RATE = 30
_DIEM_TRACKED = (1, 2)  # the events of a fixation and a saccade
_MOST_BINARY_LEVELS = 16  # a binary map that was saved with loss has a few levels, and a blurred one has many
_DIEM_COLUMNS = ("frame", *(f"{eye} {part}" for eye in ("left", "right") for part in ("x", "y", "pupil", "event")))


def is_diem(path: Path) -> bool:
    with open_text(path) as file:
        return bool(_DIEM_ROW.fullmatch(file.readline(_LONGEST_DIEM_ROW)))


def read_diem(path: Path, reading: Reading) -> list[Recording]:
    """One observer's file of `event_data`, whose name ends in the video's size."""
    check_size(path)
    table = Table(path, _DIEM_COLUMNS)
    rows = table.read({name: index for index, name in enumerate(_DIEM_COLUMNS)})
    table.require(rows, {"frame": 0})
    eyes, pupils = {}, {}
    for eye in ("left", "right"):
        xy = rows[[f"{eye} x", f"{eye} y"]].to_numpy()
        tracked = rows[f"{eye} event"].isin(_DIEM_TRACKED).to_numpy()
        eyes[eye] = np.where(tracked[:, None], without_lost_codes(xy), np.nan)
        pupils[eye] = np.where(tracked, rows[f"{eye} pupil"], np.nan)
    sides = ["left", "right"] if reading.eye == "both" else [reading.eye] * 2
    rect: Rect | None = None
    if size := re.search(r"_([1-9]\d+)x([1-9]\d+)$", path.stem):
        width, height = int(size[1]), int(size[2])
        rect = (_DIEM_SCREEN[0] - width) / 2, (_DIEM_SCREEN[1] - height) / 2, width, height
    viewer = re.match(r".*?\.asc_\d+", path.stem)
    return [
        Recording(
            observer=viewer[0] if viewer else "",
            time=rows["frame"].to_numpy(),
            xy=choose_eye(path, eyes, reading.eye),
            pupils=np.column_stack([pupils[eye] for eye in sides]),
            unit="frame",
            frame_rate=_DIEM_RATE,
            onset=1,
            units="pixels",
            screen=_DIEM_SCREEN,
            placement=rect or "center",
        )
    ]


def read_coutrot(path: Path, reading: Reading) -> list[Recording]:
    """Every clip of one sound condition."""
    databases = [value for name, value in _load_mat(path).items() if name.lower().startswith("coutrot_database")]
    try:
        conditions = {name: clips for name, clips in databases[0].items() if name != "Header"}
        if reading.condition not in conditions and (reading.condition or len(conditions) != 1):
            raise AvsalError(f"{path}: holds the conditions {', '.join(conditions)}; choose one with --condition")
        condition = reading.condition or next(iter(conditions))
        return [
            Recording(
                observer=str(index + 1),
                time=np.arange(samples.shape[1], dtype=float),
                xy=without_lost_codes(samples.T),
                unit="frame",
                frame_rate=float(clip["info"]["fps"]),
                onset=0,
                trials=(RecordedTrial(names=(name, name.replace("_", "")), condition=condition),),
                plain=True,
                screen=(float(clip["info"]["vidwidth"]), float(clip["info"]["vidheight"])),
                placement=None if reading.screen else "stretch",
            )
            for name, clip in conditions[condition].items()
            for index, samples in enumerate(np.moveaxis(np.atleast_3d(clip["data"]).astype(float)[[0, 1]], 2, 0))
        ]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise AvsalError(
            f"{path}: is not laid out as Coutrot's databases are; export other MATLAB data as a table"
        ) from error


def numbered_files(folder: Path, *patterns: str) -> dict[int, Path]:
    """The files that match the first pattern to match any, by their numbers."""
    for pattern in patterns:
        if files := {number: file for file in folder.glob(pattern) if (number := number_in(file)) is not None}:
            return dict(sorted(files.items()))
    return {}


def read_picture(path: Path) -> np.ndarray:
    """A ground-truth map, (height, width), from a grey picture or a MATLAB file."""
    import cv2

    if path.suffix == ".mat":
        picture = next((value for name, value in _load_mat(path).items() if name in ("eyeMap", "I")), None)
    else:
        data = np.fromfile(path, np.uint8)
        picture = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE) if data.size else None
    if not isinstance(picture, np.ndarray) or picture.ndim != 2:
        raise AvsalError(f"{path}: holds no map that can be read; unpack the data set again")
    return picture


def fixation_maps(folder: Path) -> dict[int, Path]:
    return numbered_files(folder, "fixMap_*.mat", "*.png", "*.mat")


def read_fixation_maps(folder: Path) -> list[Recording]:
    """STAViS's and DHF1K's binary maps, which do not say who looked."""
    files = fixation_maps(folder)
    if not files:
        raise AvsalError(f"{folder}: holds no exports and no numbered fixation maps; give the gaze files themselves")
    frames, points = [], []
    for number, file in files.items():
        picture = read_picture(file)
        rows, columns = np.divmod(np.flatnonzero(picture), picture.shape[1])
        if len(np.unique(picture[rows, columns])) > _MOST_BINARY_LEVELS:
            raise AvsalError(f"{file}: is a blurred map; give the folder of binary fixation maps")
        points.append(np.column_stack([columns, rows]) + 0.5)
        frames.append(np.full(len(rows), float(number)))
    return [
        Recording(
            observer="all",
            crowd=True,
            time=np.concatenate(frames),
            xy=np.concatenate(points),
            unit="frame",
            onset=1,
            units="pixels",
            screen=(picture.shape[1], picture.shape[0]),
            placement="stretch",
        )
    ]


def _load_mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    try:
        return loadmat(path, simplify_cells=True)
    except Exception as error:  # SciPy has no one error for a damaged file
        raise_if_out_of_memory(error)
        raise AvsalError(f"{path}: not a readable MATLAB file; save it again with -v7") from error
