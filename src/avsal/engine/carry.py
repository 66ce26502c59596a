"""Carrying evidence about the whole film, such as its sound's offset, from earlier clips to later ones."""

from collections import deque
from collections.abc import Hashable

import numpy as np

from avsal.media.clip import Clip

FADING = 0.9  # of the evidence so far, each time that a clip adds to it; an offset can drift


class Carry:
    """Gives each clip the sum of `Clip.to_carry` over the clips before it, less the last `delay` of them.

    Those last ones may still be under analysis. They are left out even if they are done, so that no clip waits for
    another, and the number of threads changes no result.
    """

    def __init__(self, delay: int) -> None:
        self._delay = delay
        self._recent: deque[dict[Hashable, np.ndarray]] = deque()
        self._sums: dict[Hashable, np.ndarray] = {}

    def hand_to(self, clip: Clip) -> None:
        """Call it on each clip in order, before its analysis, with at most `delay` earlier clips unfinished."""
        if len(self._recent) > self._delay:
            for key, evidence in self._recent.popleft().items():
                self._sums[key] = FADING * self._sums.get(key, 0) + evidence
        clip.carried = dict(self._sums)
        self._recent.append(clip.to_carry)
