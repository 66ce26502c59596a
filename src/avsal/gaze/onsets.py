"""The user's table of when each observer's videos began: `--onsets`."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import spelt_alike
from avsal.gaze.design_table import Names, filled_cells, read_design_table, video_key
from avsal.gaze.names import some
from avsal.gaze.recording import Recording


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

    def check(self, recordings: Sequence[Recording], video: str, context: Context) -> None:
        """Name those who have an onset of this video, and no gaze."""
        found = {"", *(name for recording in recordings for name in self._names_of(recording))}
        expected = [name for name, rows in self.rows.items() if any(row.video == video_key(video) for row in rows)]
        if unused := [name for name in expected if name not in found]:
            context.notify(f"{self.path}: the rows for {some(unused)} are not used, since no gaze file has them")

    def spans(self, recording: Recording, video: str) -> list[tuple[float, float]]:
        """The start and end of each trial of a video. With no end given, it lasts until the observer's next."""
        observer = next(self._names_of(recording), "")
        rows = [row for row in self.rows.get(observer, []) if row.is_for(recording.file)]
        spans = []
        for row in rows:
            if row.video == video_key(video):
                next_onset = min((other.onset for other in rows if other.onset > row.onset), default=math.inf)
                spans.append((row.onset, next_onset if row.end is None else row.end))
        return list(dict.fromkeys(spans))

    def _names_of(self, recording: Recording) -> Iterator[str]:
        """The table's names for a recording: its observer's, and then its file's."""
        return filter(None, map(Names(self.rows).find, (recording.observer, recording.file.stem, recording.file.name)))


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
    if "observer" in table:
        # P1 and p1 are one person, unless both watched one video.
        usual = spelt_alike(table["observer"].astype("category")).astype(object)
        spellings = table.groupby([usual, table["video"].map(video_key)])["observer"].transform("nunique")
        table["observer"] = table["observer"].where(usual.isin(usual[spellings > 1]), usual)
    rows = defaultdict(list)
    for line, cells in filled_cells(table).items():
        row = _Row(video_key(cells["video"]), cells["onset"], cells.get("end"), cells.get("file"))
        if row.end is not None and row.end <= row.onset:
            raise AvsalError(f"{path}: line {line} ends before it starts; correct it")
        rows[cells.get("observer", "")].append(row)
    return Onsets(path, dict(rows))
