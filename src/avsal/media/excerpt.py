"""The part of a video that `--start` and `--end` ask for."""

import math
import re
from dataclasses import dataclass

ROUNDING = 5e-4  # seconds by which a frame may miss a boundary that was meant to be on it
_CLOCK_TIME = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:\.\d*)?)")  # as in 1:05 or 1:02:03.5


@dataclass(frozen=True)
class Excerpt:
    """Seconds on the container's clock. A frame is in it from `start` and before `end`."""

    start: float = -math.inf
    end: float = math.inf

    def starts_after(self, time: float) -> bool:
        """Whether it begins after `time`."""
        return time < self.start - ROUNDING

    def ends_by(self, time: float) -> bool:
        return time >= self.end - ROUNDING

    def holds(self, time: float) -> bool:
        return not (self.starts_after(time) or self.ends_by(time))


WHOLE = Excerpt()


def to_seconds(time: float | str) -> float:
    """From seconds, or from minutes and seconds or hours, minutes and seconds as a player shows them.

    Raises ValueError for any other text.
    """
    if isinstance(time, str) and (match := _CLOCK_TIME.fullmatch(time.strip())):
        hours, minutes, seconds = (float(part or 0) for part in match.groups())
        return 3600 * hours + 60 * minutes + seconds
    return float(time)
