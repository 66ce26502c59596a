"""The choices behind a study's numbers."""

import math
from dataclasses import dataclass

import numpy as np

from avsal.core.errors import AvsalError
from avsal.gaze.angles import Length, Screen

# Chosen, as is usual for screen-based trackers.
DISPERSION = Length(2, in_degrees=True)
SHORTEST_FIXATION = 0.08  # seconds
WINDOW = (-0.5, 2.0)  # seconds from an event
STEP = 0.05  # seconds

_MOST_BINS = 2000
_LONGEST_SHORTEST = 2  # seconds; more is meant as milliseconds


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`avsal.study` describes each."""

    screen: Screen
    margin: Length
    blur: Length
    dispersion: Length
    shortest_fixation: float
    least_tracked: float
    window: tuple[float, float]
    step: float
    seed: int
    reference_group: str | None = None
    tracker_fixations: bool = False

    def __post_init__(self) -> None:
        before, after = self.window
        if not 0 <= self.least_tracked <= 1:
            raise AvsalError(f"--least-tracked cannot be {self.least_tracked}; give a share from 0 to 1")
        if not 0 < self.shortest_fixation <= _LONGEST_SHORTEST:
            raise AvsalError(f"--shortest-fixation cannot be {self.shortest_fixation}; give seconds, such as 0.1")
        if not -math.inf < before <= 0 < after < math.inf:
            raise AvsalError(f"--window cannot be {before} {after}; give seconds around the event, such as -0.5 2")
        if not (after - before) / _MOST_BINS <= self.step <= after / 2:
            raise AvsalError(
                f"--step cannot be {self.step}; give seconds that cut the window into 2 to {_MOST_BINS} bins"
            )
        if self.seed < 0:
            raise AvsalError(f"the seed cannot be {self.seed}; give a whole number from 0 up")

    @property
    def bin_edges(self) -> np.ndarray:
        """Seconds from the event, which is on an edge."""
        first, last = (round(seconds / self.step) for seconds in self.window)
        return (np.arange(first, last + 1) * self.step).round(9)
