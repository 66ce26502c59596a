"""The one gaze type."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.tables import write_columns

if TYPE_CHECKING:
    import pandas as pd

# Tables round their times, so a row that starts this soon after a frame counts as starting with it.
TIME_TOLERANCE = 1e-3
_SHORTEST_FIXATIONS = 0.05  # seconds: rows that typically last less are samples, though a table gives them durations
_STILL_STEP = 0.04  # seconds between the points that a still image is given, as if it were a video
_OPTIONAL = ("pupil", "tracker_fixation")  # fields of a `Gaze` that are None, or have a value for each row

# Why a row is left out: the keys of `Gaze.dropped`, and their words.
CAUSES = {
    "lost": "lost",
    "off_picture": "off the picture",
    "outside_video": "outside the video's time",
    "not_gaze": "of other sensors, events or totals",
    "repeated": "repeated",
    "other_eye": "of the other eye",
    "other_trials": "of other trials",
}


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One time that one observer watched the video.

    Attributes:
        observer, condition, file: whose it is, its condition, and the file that it was read from.
        label: the trial's name or number in the file; or its count from 1, where an observer has several without.
        variables: the trial's other variables, or the table's other columns that hold one value throughout it.
        fixations: whether its rows are fixations; otherwise they are samples.
        marks_fixations: whether `Gaze.tracker_fixation` was read for its samples.
        named_after_file: whether `observer` is only the file's name, since nothing states an id.
        shown: from when until when the video was on the screen, in seconds on its clock.
        tracked: the share of that time in which there is gaze, on the picture or off it. For fixations this leaves
            out saccades too. It is NaN for a `Gaze` that was not read from a file.
        picture_share: the share of that gaze's time which is on the picture; NaN if there is none.
        stimulus: the video's file name, if one was given.
        screen_span: the screen's width in video pixels, if it is known where the video was on the screen.
        video_rect: that place, as left, top, width and height in screen pixels.
    """

    observer: str
    label: str | None = None
    condition: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    fixations: bool = True
    marks_fixations: bool = False
    named_after_file: bool = False
    shown: tuple[float, float] | None = None
    tracked: float = float("nan")
    picture_share: float = float("nan")
    stimulus: str | None = None
    file: Path | None = None
    screen_span: float | None = None
    video_rect: tuple[float, float, float, float] | None = None


def are_fixations(duration: np.ndarray) -> bool:
    """Whether rows of these stated durations, (n,) in seconds, last as long as fixations do."""
    return not len(duration) or bool(np.median(duration) >= _SHORTEST_FIXATIONS)


def is_inside(x: np.ndarray, y: np.ndarray, size: tuple[float, float]) -> np.ndarray:
    """Whether each position, (n,), is on a picture of this width and height."""
    return (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])


@dataclass(frozen=True, eq=False, repr=False)
class Gaze:
    """Fixations or samples, one for each row, sorted by time. A sample lasts until its observer's next one.

    Attributes:
        observer: (n,) indices into `observers`, their names.
        time, duration: (n,) seconds on the container's clock.
        x, y: (n,) displayed pixels from the top left of a picture of `size` (width, height), where that is known.
        dropped: how many rows were left out, by cause. With those that are kept, they are all the files' rows.
        trial: (n,) indices into `trials`. A trial in which all gaze was lost is listed too, and has no rows.
            By default each observer has one.
        columns: the table's other columns that change within a trial, each (n,).
        still: whether the stimulus is a still image, whose one frame is seen for as long as it is shown.
        pupil: (n,) sizes in the tracker's own unit, with NaN for a gap; or None if no file has any.
        tracker_fixation: (n, 3) the number, x and y of the tracker's own fixation that each sample is in, each NaN if
            it is not stated; or None, unless `Reading.tracker_fixations` asks for them.
    """

    observer: np.ndarray
    time: np.ndarray
    duration: np.ndarray
    x: np.ndarray
    y: np.ndarray
    observers: tuple[str, ...] = ()
    size: tuple[float, float] | None = None
    dropped: Mapping[str, int] = field(default_factory=dict)
    trial: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    trials: tuple[Trial, ...] = ()
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    still: bool = False
    pupil: np.ndarray | None = None
    tracker_fixation: np.ndarray | None = None

    def __post_init__(self) -> None:
        columns = {name: np.asarray(getattr(self, name), float) for name in ("time", "duration", "x", "y")}
        columns["observer"] = np.asarray(self.observer)
        if not self.observers:
            names, columns["observer"] = np.unique(columns["observer"], return_inverse=True)
            object.__setattr__(self, "observers", tuple(map(str, names)))
        columns["trial"] = np.asarray(self.trial) if self.trials else columns["observer"]
        if any(cells.shape != (columns["time"].size,) or not np.isfinite(cells).all() for cells in columns.values()):
            raise AvsalError("gaze: columns differ in length or hold NaN; give one finite value for each row")
        if not self.trials:
            fixations = are_fixations(columns["duration"])
            trials = tuple(Trial(observer=name, fixations=fixations) for name in self.observers)
            object.__setattr__(self, "trials", trials)
        order = np.argsort(columns["time"], kind="stable")
        for name, cells in columns.items():
            object.__setattr__(self, name, cells[order])
        object.__setattr__(self, "columns", {name: np.asarray(cells)[order] for name, cells in self.columns.items()})
        for name in _OPTIONAL:
            if (given := getattr(self, name)) is not None:
                if len(given) != len(order):
                    raise AvsalError(f"gaze: {name} differs in length from the rows; give a value or NaN for each")
                object.__setattr__(self, name, np.asarray(given, float)[order])

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"Gaze({len(self)} rows, {len(self.observers)} observers, size={self.size}, dropped={self.dropped})"

    def at(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The points live at a frame's time, (n, 2) as x and y, and the index of each one's observer, (n,)."""
        time += TIME_TOLERANCE
        ends, latest_ends = self._ends
        first, last = latest_ends.searchsorted(time, "right"), self.time.searchsorted(time, "right")
        rows = first + np.flatnonzero(ends[first:last] > time)
        return np.column_stack([self.x[rows], self.y[rows]]), self.observer[rows]

    def on_frame(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The points that count for the frame of this time, as `at` gives them. A still has those of all its time."""
        if not self.still:
            return self.at(time)
        edges = np.stack([self.time, self.time + self.duration]) - time - TIME_TOLERANCE
        first_step, last_step = np.ceil(np.maximum(edges, 0) / _STILL_STEP).astype(int)
        rows = np.arange(len(self)).repeat(last_step - first_step)
        return np.column_stack([self.x[rows], self.y[rows]]), self.observer[rows]

    def only(self, rows: np.ndarray) -> Gaze:
        """With only the rows that (n,) flags pick."""
        arrays = {name: getattr(self, name) for name in ("observer", "time", "duration", "x", "y", "trial", *_OPTIONAL)}
        kept = {name: cells[rows] for name, cells in arrays.items() if cells is not None}
        return replace(self, **kept, columns={name: cells[rows] for name, cells in self.columns.items()})

    @property
    def end(self) -> float:
        """When the longest trial ended, in seconds; or the last row, if the trials do not say."""
        ends = [trial.shown[1] for trial in self.trials if trial.shown]
        return max(ends) if ends else float((self.time + self.duration).max(initial=0))

    def to_frame(self) -> pd.DataFrame:
        """A pandas table: observer, time, duration, x, y; then trial, condition and the others, where there are any."""
        import pandas as pd

        names = np.array(self.observers, object)[self.observer]
        table = {"observer": names, "time": self.time, "duration": self.duration, "x": self.x, "y": self.y}
        by_trial = {
            "trial": [each.label for each in self.trials],
            "condition": [each.condition for each in self.trials],
        }
        if len(self.trials) > len(self.observers):  # read again, the table must say that all trials show one video
            by_trial["stimulus"] = [each.stimulus for each in self.trials]
        for name in dict.fromkeys(name for each in self.trials for name in each.variables):
            by_trial.setdefault(name, [each.variables.get(name) for each in self.trials])
        others = {name: np.array(values, object)[self.trial] for name, values in by_trial.items() if any(values)}
        for name, cells in (others | dict(self.columns)).items():
            table[f"{name} in file" if name.casefold() in table else name] = cells
        if self.pupil is not None and not any("pupil" in name.casefold() for name in table):
            table["pupil"] = self.pupil
        return pd.DataFrame(table)

    def save(self, path: PathLike) -> None:
        """Write `to_frame`'s columns as a plain table, which `read_gaze` reads."""
        write_columns(path, self.to_frame())

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        ends = self.time + self.duration
        return ends, np.maximum.accumulate(ends)
