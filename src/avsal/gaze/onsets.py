"""The user's table of when each observer's videos began."""

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from avsal.core.errors import AvsalError
from avsal.core.tables import open_table
from avsal.gaze.names import stimulus_key
from avsal.gaze.presets import PLAIN

_COLUMNS = {
    "observer": PLAIN.columns["observer"],
    "video": PLAIN.columns["stimulus"],
    "onset": "onset start time",
    "end": "end offset",
}


class _Row(NamedTuple):
    video: str  # its `stimulus_key`
    onset: float
    end: float  # NaN if not given


@dataclass(frozen=True)
class Onsets:
    """Times are in the gaze files' own unit."""

    path: Path
    rows: dict[str, list[_Row]]  # by observer; under "" if the table is the same for all

    def spans(self, observer: str, file: Path, video: str) -> list[tuple[float, float]]:
        """The start and end of each showing of a video. With no end given, it lasts until the observer's next."""
        rows = next((self.rows[name] for name in (observer, file.stem, file.name, "") if name in self.rows), [])
        spans = []
        for row in rows:
            if row.video == stimulus_key(video):
                next_onset = min((other.onset for other in rows if other.onset > row.onset), default=math.inf)
                spans.append((row.onset, next_onset if math.isnan(row.end) else row.end))
        return spans


def read_onsets(path: Path) -> Onsets:
    """Read the columns `video` and `onset`, and if they are there, `observer` and `end`."""
    table = open_table(path, " ".join(_COLUMNS.values()))
    columns = {role: index for role, pattern in _COLUMNS.items() if (index := table.find(pattern)) is not None}
    if missing := [role for role in ("video", "onset") if role not in columns]:
        raise table.missing_columns(missing, "give the columns observer, video and onset")
    cells = table.read(columns, text=("observer", "video"))
    table.require(cells, {role: index for role, index in columns.items() if role != "end"})
    rows = defaultdict(list)
    for line, row in cells.to_dict("index").items():
        if row.get("end", math.inf) <= row["onset"]:
            raise AvsalError(f"{path}: line {line} ends before it starts; correct it")
        rows[row.get("observer", "")].append(_Row(stimulus_key(row["video"]), row["onset"], row.get("end", math.nan)))
    return Onsets(path, dict(rows))
