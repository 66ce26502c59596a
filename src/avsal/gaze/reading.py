"""What a user can say about a gaze file that the file does not say itself."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal, get_args

from avsal.core.errors import AvsalError

TimeUnit = Literal["s", "ms", "us", "ns", "frame"]
Units = Literal["pixels", "fraction", "height", "norm"]
Origin = Literal[
    "top-left", "top-center", "top-right", "center-left", "center", "center-right",
    "bottom-left", "bottom-center", "bottom-right",
]  # fmt: skip
Placement = Literal["fit", "center", "stretch"]
Eye = Literal["both", "left", "right"]
Rect = tuple[float, float, float, float]  # left, top, width and height, in screen pixels

LABEL_ROLES = ("observer", "trial", "stimulus", "condition", "event", "eye", "valid", "lost")
ROLES = (*LABEL_ROLES, "time", "duration", "end", "x", "y", "left_x", "left_y", "right_x", "right_y", "pupil")
EVERY_TRIAL = "all"
TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".gz")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read gaze files. Each option overrides what a file says.

    Parameters
    ----------
    files
        A table of file and observer, which says whose each gaze file is; then any columns, such as session or shift_x.
    stimulus
        The video's name in the recording, or the text of the message that marks its start. Default: its file name.
    start_message
        The message, or a part of it, that marks the video's start in every trial, such as VIDEO_START.
    end_message
        The message, or a part of it, that marks the video's end, where that is not plain from its words.
    trial
        The trial that shows the video, where the file does not say; or "all", if every trial does.
    onset
        When the first frame appeared, in the gaze file's own time unit; or "first", for each observer's first row.
    onsets
        A table of observer, video and onset, which says when each observer's video began, in the gaze file's time unit.
    time_unit
        The unit of times and durations.
    columns
        Name a table's columns, as in --columns.x POR_X: observer, trial, stimulus, condition, time, x, y, pupil...
    screen
        Width and height of the screen, in pixels, that positions refer to.
    placement
        How the video sat on the screen: scaled to fit, unscaled in the center, or stretched over all of it.
    video_rect
        Where the video sat on the screen: left, top, width and height, in pixels.
    units
        Whether positions are pixels, fractions from 0 to 1, or in PsychoPy's height or norm units.
    origin
        Where position 0, 0 is. From the bottom and the center, y grows upwards; from the right, x grows leftwards.
    eye
        The eye to use; both gives the mean of those that were tracked.
    condition
        Keep only the trials of this condition, such as AudioVisual in Coutrot's databases.
    valid
        The values of a table's validity column that mean good gaze, as 1, or 0,1 on Tobii's scale.
    shifts
        By observer, the x and y in video pixels by which to move their gaze. A study takes them from its groups.
    tracker_fixations
        Also read which of the tracker's own fixations each sample is in, for a study that is to use them.
    """

    files: Path | None = None
    stimulus: str | None = None
    start_message: str | None = None
    end_message: str | None = None
    trial: str | None = None
    onset: float | Literal["first"] | None = None
    onsets: Path | None = None
    time_unit: TimeUnit | None = None
    columns: dict[str, str] = field(default_factory=dict)
    screen: tuple[int, int] | None = None
    placement: Placement | None = None
    video_rect: Rect | None = None
    units: Units | None = None
    origin: Origin | None = None
    eye: Eye = "both"
    condition: str | None = None
    valid: str | None = None
    shifts: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    tracker_fixations: bool = False

    def __post_init__(self) -> None:
        choices = {"time_unit": TimeUnit, "units": Units, "origin": Origin, "placement": Placement, "eye": Eye}
        for name, kind in choices.items():
            if (value := getattr(self, name)) not in (None, *get_args(kind)):
                raise AvsalError(f"{name} cannot be {value!r}; choose from {', '.join(get_args(kind))}")
        if unknown := [role for role in self.columns if role not in ROLES]:
            raise AvsalError(f"--columns has no role {unknown[0]!r}; choose from {', '.join(ROLES)}")
        if self.onset not in (None, "first") and (isinstance(self.onset, str) or not math.isfinite(self.onset or 0)):
            raise AvsalError(f"--onset cannot be {self.onset!r}; give a time or 'first', or a message as --stimulus")
        for name, numbers, count in (("--screen", self.screen, 2), ("--video-rect", self.video_rect, 4)):
            if numbers and not (len(numbers) == count and all(map(math.isfinite, numbers)) and min(numbers[-2:]) > 0):
                raise AvsalError(f"{name} cannot be {numbers}; give {count} numbers, with width and height above 0")
        if str(self.trial).lower().endswith(TABLE_ENDINGS):
            raise AvsalError(f"{self.trial}: --trial takes one trial's label; a table goes to --trials of avsal study")
        if self.placement and self.video_rect:
            raise AvsalError("--placement and --video-rect both say where the video was; give one of them")
        starts = {"--onset": self.onset, "--onsets": self.onsets, "--start-message": self.start_message}
        given = [name for name, value in starts.items() if value is not None]
        if len(given) > 1:
            raise AvsalError(f"{given[0]} and {given[1]} both say when the video began; give one of them")

    @property
    def tables(self) -> list[Path]:
        """The user's tables that it names."""
        return [Path(table) for table in (self.files, self.onsets) if table]

    def first_given(self) -> str | None:
        """The first option that differs from its default, as the command line spells it."""
        default = Reading()
        given = (each.name for each in fields(self) if getattr(self, each.name) != getattr(default, each.name))
        return next((f"--{name.replace('_', '-')}" for name in given), None)

    def stated_origin(self) -> Origin | None:
        """The origin that was given, or that the units imply."""
        return self.origin or ("center" if self.units in ("height", "norm") else None)
