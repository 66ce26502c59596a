"""The user's table of when each observer's videos began."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from avsal.core.errors import AvsalError
from avsal.gaze.design_table import Names, filled_cells, read_design_table, video_key


class _Row(NamedTuple):
    video: str  # its `video_key`
    onset: float
    end: float | None
    file: str | None  # the gaze file's name, where an observer has several with clocks of their own

    def is_for(self, file: Path) -> bool:
        return self.file is None or video_key(self.file) in (video_key(file.name), video_key(file.stem))


@dataclass(frozen=True)
class Onsets:
    """Times are in the gaze files' own unit."""

    path: Path
    rows: dict[str, list[_Row]]  # by observer; under "" if the table is the same for all

    def spans(self, observer: str, file: Path, video: str) -> list[tuple[float, float]]:
        """The start and end of each showing of a video. With no end given, it lasts until the observer's next."""
        listed = Names(self.rows)
        own = listed.find(observer) or listed.find(file.stem) or listed.find(file.name) or ""
        rows = [row for row in self.rows.get(own, []) if row.is_for(file)]
        spans = []
        for row in rows:
            if row.video == video_key(video):
                next_onset = min((other.onset for other in rows if other.onset > row.onset), default=math.inf)
                spans.append((row.onset, next_onset if row.end is None else row.end))
        return list(dict.fromkeys(spans))


def read_onsets(path: Path, tell_unused: Callable[[str], None] | None = None) -> Onsets:
    """Read the columns `video` and `onset`, and if they are there, `observer`, `file` and `end`."""
    table = read_design_table(
        path,
        ("video", "onset"),
        optional=("observer", "file", "end"),
        may_be_empty=("file", "end"),
        of_participants=True,
        tell_unused=tell_unused,
    )
    rows = defaultdict(list)
    for line, cells in filled_cells(table).items():
        row = _Row(video_key(cells["video"]), cells["onset"], cells.get("end"), cells.get("file"))
        if row.end is not None and row.end <= row.onset:
            raise AvsalError(f"{path}: line {line} ends before it starts; correct it")
        rows[cells.get("observer", "")].append(row)
    return Onsets(path, dict(rows))
