"""The baseline that every saliency model has to beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from avsal.core.maps import centre_gaussian
from avsal.media.clip import Clip
from avsal.models.parameters import check_parameters, parameter


@dataclass(frozen=True, kw_only=True)
class Center:
    """A fixed Gaussian at the centre of the picture."""

    name: ClassVar[str] = "center"
    deviation: float = parameter(0.2, "chosen", "The Gaussian's deviation, as a share of each side", 0.01, 10)

    def __post_init__(self) -> None:
        check_parameters(self)

    def maps(self, clip: Clip) -> np.ndarray:
        return np.broadcast_to(centre_gaussian(clip.whole_shape, self.deviation), (len(clip.times), *clip.whole_shape))

    def cues(self, clip: Clip) -> dict[str, np.ndarray]:
        return {"center": self.maps(clip)}
