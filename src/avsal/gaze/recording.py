"""What every reader returns: gaze as the file has it, with all that the file says about trials, clock and screen."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from avsal.gaze.reading import Origin, Placement, Rect, TimeUnit, Units

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


class Message(NamedTuple):
    """Free text that the experiment wrote into the recording."""

    time: float
    text: str


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordedTrial:
    """A trial as its file states it. Times are in the recording's unit."""

    label: str | None = None
    condition: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    names: tuple[str, ...] = ()  # of its stimulus
    start: float = -math.inf
    end: float = math.inf
    onset: float | None = None  # of its stimulus
    offset: float = math.inf
    rect: Rect | None = None
    box: Rect | None = None  # of its element in a web page
    corner: tuple[float, float] | None = None  # the stimulus's top left, where its size is not stated
    frames: np.ndarray | None = None  # (n, 2): when a frame appeared, and its index
    frames_seen: np.ndarray | None = None  # (n, 2): some moment at which a frame was on the screen, and its index


@dataclass(frozen=True, eq=False, kw_only=True)
class Recording:
    """One observer on one clock."""

    observer: str = ""  # readers leave it empty if the file states none
    file: Path = Path()  # readers leave this to `read_gaze`
    time: np.ndarray  # (n,)
    xy: np.ndarray  # (n, 2), NaN where the eye was lost
    duration: np.ndarray | None = None  # (n,) in `unit`; None for samples
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)  # a table's others, each (n,)
    pupils: np.ndarray | None = None  # (n, 2): each eye's size, or one size twice; unknown unless it is over 0
    tracker_fixation: np.ndarray | None = None  # (n, 3), as in `Gaze`, but placed as `xy` is
    unit: TimeUnit
    frame_rate: float | None = None  # of the frames that `time` counts
    onset: float | None = None  # of every trial that states none
    trials: tuple[RecordedTrial, ...] = (RecordedTrial(),)
    whole: RecordedTrial = RecordedTrial()  # stands for the recording where none of its trials is meant
    messages: tuple[Message, ...] = ()  # in order of time
    end: float = math.inf  # when its one trial stopped, where the file states that
    dropped: Mapping[str, int] = field(default_factory=dict)  # how many more rows the file has, by cause
    plain: bool = False  # unless told otherwise, already in video pixels and on the container's clock
    anonymous: bool = False  # the file does not say whose each row is
    crowd: bool = False  # the rows are those of many people, who are not told apart
    named_after_file: bool = False  # nothing states `observer`
    unique_name: bool = False  # `observer` means this person in any file
    units: Units | None = None
    origin: Origin = "top-left"
    screen: tuple[float, float] | None = None
    placement: Placement | Rect | None = None
    shift: tuple[float, float] = (0, 0)  # video pixels by which the user moves its gaze
    on_media: bool = False  # positions are pixels of the stimulus, not of the screen
    unplaced: str | None = None  # the cause and remedy to give if the video's place is unknown

    def trial_at(self, time: float) -> RecordedTrial:
        """The last trial that spans a time, or else one that spans everything."""
        return next((trial for trial in reversed(self.trials) if trial.start <= time < trial.end), self.whole)

    def rows(self, index: np.ndarray) -> Recording:
        """With only these rows, in this order."""
        return replace(
            self,
            time=self.time[index],
            xy=self.xy[index],
            duration=None if self.duration is None else self.duration[index],
            pupils=None if self.pupils is None else self.pupils[index],
            tracker_fixation=None if self.tracker_fixation is None else self.tracker_fixation[index],
            columns={name: cells[index] for name, cells in self.columns.items()},
        )

    def dropping(self, cause: str, count: int) -> Recording:
        """With so many more of the file's rows counted as left out."""
        return replace(self, dropped={**self.dropped, cause: self.dropped.get(cause, 0) + count})

    def in_order(self) -> Recording:
        """With its rows sorted by time."""
        is_sorted = (self.time[1:] >= self.time[:-1]).all()
        return self if is_sorted else self.rows(np.argsort(self.time, kind="stable"))


@dataclass(frozen=True, eq=False, kw_only=True)
class ChosenTrial(RecordedTrial):
    """A trial that was chosen for a video."""

    recording: Recording
    is_stated: bool  # the file or the user says that it shows this video; otherwise it is just all there is
