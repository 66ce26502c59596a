"""The user's table of whose each gaze file is: `--files`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import quoted
from avsal.gaze.design_table import SHIFT, filled_cells, read_design_table, shift_of
from avsal.gaze.names import folded, some
from avsal.gaze.recording import RecordedTrial, Recording

_OF_TRIALS = ("condition", "trial", "video")


@dataclass(frozen=True)
class Owners:
    path: Path
    rows: Mapping[int, Mapping[str, Any]]  # by line

    def check(self, files: Sequence[Path], context: Context) -> None:
        """Each row should fit one of a run's `files`."""
        by_line = defaultdict(list)
        for file in files:
            by_line[self._line_of(file)].append(str(file))
        for line, own in by_line.items():
            if line is not None and len(own) > 1:
                raise AvsalError(f"{self.path}: line {line} fits {some(own)}; give each its folder and ending")
        if unused := [cells["file"] for line, cells in self.rows.items() if line not in by_line]:
            context.notify(f"{self.path}: the rows for {some(unused)} are not used, since no such gaze file is read")

    def apply(self, recordings: Sequence[Recording], context: Context) -> list[Recording]:
        """One file's recordings with what its row says."""
        file, stated = recordings[0].file, {each.observer for each in recordings if each.observer}
        line = self._line_of(file)
        if line is None and not stated:
            raise AvsalError(f"{self.path}: has no row for {quoted(file)}, which names no observer; add one")
        if line is None:
            context.notify(f"{self.path}: has no row for {quoted(file)}, which is read as it is")
            return list(recordings)
        cells = self.rows[line]
        if "observer" in cells and len(stated) > 1:
            raise AvsalError(
                f"{self.path}: line {line} gives one observer to a file that holds {some(sorted(stated))}; "
                "leave that cell empty"
            )
        return [
            replace(
                recording,
                observer=cells.get("observer", recording.observer),
                unique_name=recording.unique_name or "observer" in cells,
                shift=shift_of(cells),
                trials=tuple(_described(trial, cells, recordings) for trial in recording.trials),
                whole=_described(recording.whole, cells, recordings),
            )
            for recording in recordings
        ]

    def _line_of(self, file: Path) -> int | None:
        """The row that gives most of the file's path. It may leave out the ending."""
        parts = _parts(str(file.resolve()))
        given = _parts(str(file.absolute()))
        without_ending = (*given[:-1], folded(file.stem))
        tails = [path[-length:] for length in range(len(given), 0, -1) for path in (given, without_ending)]
        return next((self._lines[tail] for tail in (parts, *tails) if tail in self._lines), None)

    @cached_property
    def _lines(self) -> dict[tuple[str, ...], int]:
        """Each row's line, by the parts of its path as written, and as seen from the table's folder."""
        lines: dict[tuple[str, ...], int] = {}
        for line, cells in self.rows.items():
            written = cells["file"].replace("\\", "/")
            for parts in (_parts(written), _parts(str((self.path.parent / written).resolve()))):
                if lines.setdefault(parts, line) != line:
                    raise AvsalError(f"{self.path}: lines {lines[parts]} and {line} are for one file; keep one of them")
        return lines


def read_owners(path: Path) -> Owners:
    """Read the columns `file` and `observer`. An empty observer leaves the ids that the file states."""
    optional = (*_OF_TRIALS, *SHIFT)
    table = read_design_table(
        path, ("file", "observer"), optional=optional, may_be_empty=("observer", *optional), of_participants=True
    )
    return Owners(path, filled_cells(table.drop_duplicates()))


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in folded(path).replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _described(trial: RecordedTrial, cells: Mapping[str, Any], recordings: Sequence[Recording]) -> RecordedTrial:
    """`recordings` are all of the trial's file. A row's video holds only for a file that names none."""
    others = {name: str(cell) for name, cell in cells.items() if name not in ("file", "observer", *_OF_TRIALS, *SHIFT)}
    gives_video = "video" in cells and not any(each.names for recording in recordings for each in recording.trials)
    return replace(
        trial,
        label=cells.get("trial", trial.label),
        condition=cells.get("condition", trial.condition),
        names=(cells["video"],) if gives_video else trial.names,
        variables={**trial.variables, **others},
    )
