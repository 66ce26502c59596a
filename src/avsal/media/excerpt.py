"""The part of a video that `--start` and `--end` ask for."""

import math
from dataclasses import dataclass

ROUNDING = 5e-4  # seconds by which a frame may miss a boundary that was meant to be on it


@dataclass(frozen=True)
class Excerpt:
    """Seconds on the container's clock. A frame is in it from `start` and before `end`."""

    start: float = -math.inf
    end: float = math.inf

    def is_ahead(self, time: float) -> bool:
        """Whether it begins after `time`."""
        return time < self.start - ROUNDING

    def is_over(self, time: float) -> bool:
        return time >= self.end - ROUNDING


WHOLE = Excerpt()
