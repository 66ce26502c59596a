"""What the fitter asks of each model that it can fit."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from avsal.clips.clip import Clip
from avsal.fitting.optimiser import Prior
from avsal.fitting.sample import Frame

STRAY_LOOKS = 1e-3  # of a uniform map, added to every density, so that no one point can decide a fit


class Likelihood(Protocol):
    """How well a model's parameters explain the gaze on some frames."""

    def __init__(self, model: Any, frames: Sequence[Frame]) -> None:
        """`model` has the values that the prior pulls towards, and those that are not fitted."""

    @staticmethod
    def read_cues(model: Any, clip: Clip, frames: np.ndarray, points: list[np.ndarray]) -> Sequence[Any]:
        """A `CueReader`, once it is given its model."""
        ...

    @property
    def prior(self) -> Prior: ...

    def parameters(self, values: np.ndarray) -> Mapping[str, float]:
        """The model's parameters by name, from the optimiser's values."""
        ...

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """(points,) in the frames' order: the logarithm of each gaze point's density, over a uniform map's."""
        ...
