"""Carrying evidence about the whole film, such as its sound's offset, from earlier clips to later ones."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from avsal.core.handover import Handover

FADING = 0.9  # of the evidence so far, each time that a clip adds to it; an offset can drift


@dataclass(frozen=True)
class Carry:
    """One clip's link to the others. It gets the same sums however many of them are analysed side by side."""

    settled: Mapping[Hashable, np.ndarray | None] = field(default_factory=dict)  # the sums over clips that are done
    recent: tuple[Handover, ...] = ()  # of the clips between those and this one
    own: Handover = field(default_factory=Handover)  # whoever analyses the clip must close it

    def exchange(self, key: Hashable, evidence: np.ndarray) -> np.ndarray | None:
        """Hand this clip's evidence on, and wait for the sum of all earlier clips', if they have any."""
        self.own.put(key, evidence)
        total = self.settled.get(key)
        for earlier in self.recent:
            total = _added(total, earlier.get(key))
        return total

    def for_next_clip(self) -> Self:
        settled, recent = dict(self.settled), (*self.recent, self.own)
        while recent and (done := recent[0].all_values()) is not None:
            settled |= {key: _added(settled.get(key), evidence) for key, evidence in done.items()}
            recent = recent[1:]
        return type(self)(settled, recent)


def _added(total: np.ndarray | None, evidence: np.ndarray | None) -> np.ndarray | None:
    if total is None or evidence is None:
        return evidence if total is None else total
    return FADING * total + evidence
