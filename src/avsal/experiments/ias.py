"""EyeLink's interest area files, in screen pixels and perhaps with times."""

import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd

from avsal.core.errors import AvsalError
from avsal.core.tables import check_size, open_text, quoted
from avsal.experiments.outlines import CORNERS, ELLIPSE, POLYGON, RECTANGLE

ENDING = ".ias"
_NUMBER = r"[-+]?\d+(?:\.\d*)?"
_PAIR = rf"{_NUMBER}\s*,\s*{_NUMBER}"
_LINE = re.compile(
    rf"(?:(?P<start>{_NUMBER})\s+(?P<end>{_NUMBER})\s+)?"
    rf"(?:(?P<shape>RECTANGLE|ELLIPSE)\s+(?P<id>\d+)(?P<corners>(?:\s+{_NUMBER}){{4}})"
    rf"|FREEHAND\s+(?P<freehand_id>\d+)(?P<points>(?:\s+{_PAIR}){{3,}}))"
    r"(?:\s+(?P<label>.+))?",
    re.IGNORECASE,
)


def read_ias(path: Path) -> pd.DataFrame:
    """A file's areas by line, with times in seconds; or those of a folder, in which NAME.ias is for the video NAME."""
    if not path.is_dir():
        return _read_file(path)
    files = sorted(file for file in path.iterdir() if file.suffix.lower() == ENDING and not file.name.startswith("."))
    if not files:
        raise AvsalError(f"{path}: holds no {ENDING} files; give a table of areas, or a folder of NAME{ENDING}")
    tables = []
    for file in files:
        rows = _read_file(file)
        tables.append(rows.assign(video=file.stem).set_axis([f"{line} of {file.name}" for line in rows.index]))
    return pd.concat(tables)


def _read_file(path: Path) -> pd.DataFrame:
    check_size(path)
    with open_text(path) as file:
        lines = {number: unicodedata.normalize("NFC", line.strip()) for number, line in enumerate(file, 1)}
    rows = {number: _parse(path, number, line) for number, line in lines.items() if line and not line.startswith("#")}
    if not rows:
        raise AvsalError(f"{path}: has no interest areas; export it again")
    table = pd.DataFrame.from_dict(rows, orient="index")
    # An area's last millisecond is its own, unless its next row begins with that one.
    next_start = table.sort_values("time").groupby("area")["time"].shift(-1).reindex(table.index)
    return table.assign(time=table["time"] / 1000, end=(table["end"] + (table["end"] != next_start)) / 1000)


def _parse(path: Path, number: int, line: str) -> dict[str, object]:
    """Times stay in milliseconds. EyeLink writes those after the message that loads the file as negative."""
    found = _LINE.fullmatch(line)
    if not found:
        raise AvsalError(
            f"{path}: line {number}, {quoted(line)}, is no RECTANGLE, ELLIPSE or FREEHAND area; "
            "correct it, or export the file again"
        )
    corners = [float(side) for side in found["corners"].split()] if found["corners"] else [np.nan] * len(CORNERS)
    return {
        "area": (found["label"] or "").strip('"') or found["id"] or found["freehand_id"],
        "time": abs(float(found["start"] or 0)),
        "end": abs(float(found["end"] or "nan")),
        "shape": {"RECTANGLE": RECTANGLE, "ELLIPSE": ELLIPSE, "": POLYGON}[(found["shape"] or "").upper()],
        **dict(zip(CORNERS, corners, strict=True)),
        "points": tuple(map(float, re.findall(_NUMBER, found["points"] or ""))),
    }
