"""What a user can say about a gaze file that the file does not say itself."""

import math
from dataclasses import dataclass, field
from typing import Literal, get_args

from avsal.core.errors import AvsalError

TimeUnit = Literal["s", "ms", "us", "ns", "frame"]
Units = Literal["pixels", "fraction"]
Origin = Literal["top-left", "bottom-left", "center"]
Placement = Literal["fit", "center", "stretch"]
Eye = Literal["both", "left", "right"]
Rect = tuple[float, float, float, float]

ROLES = ("observer", "trial", "stimulus", "time", "duration", "end", "x", "y", "left_x", "left_y", "right_x", "right_y")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read gaze files. Each option overrides what a file says.

    Parameters
    ----------
    stimulus
        The video's name in the recording, or the text of the message that marks its start. Default: its file name.
    onset
        When the first frame appeared, in the gaze file's own time unit; or "first", for each observer's first row.
    time_unit
        The unit of times and durations.
    columns
        Name a table's columns, as in --columns.x POR_X: observer, trial, stimulus, time, duration, end, x, y, left_x...
    screen
        Width and height of the screen, in pixels, that positions refer to.
    placement
        How the video sat on the screen: scaled to fit, unscaled in the center, or stretched over all of it.
    video_rect
        Where the video sat on the screen: left, top, width and height, in pixels.
    units
        Whether positions are pixels or fractions from 0 to 1.
    origin
        Where position 0, 0 is. From bottom-left and center, y grows upwards.
    eye
        The eye to use; both gives the mean of those that were tracked.
    condition
        The sound condition in Coutrot's databases, such as OriginalSounds or AudioVisual.
    """

    stimulus: str | None = None
    onset: float | Literal["first"] | None = None
    time_unit: TimeUnit | None = None
    columns: dict[str, str] = field(default_factory=dict)
    screen: tuple[int, int] | None = None
    placement: Placement | None = None
    video_rect: Rect | None = None
    units: Units | None = None
    origin: Origin | None = None
    eye: Eye = "both"
    condition: str | None = None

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
        if self.placement and self.video_rect:
            raise AvsalError("--placement and --video-rect both say where the video was; give one of them")
