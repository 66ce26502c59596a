"""The baseline that every saliency model has to beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.maps import centre_gaussian
from avsal.models.contract import BaseModel, ClipResult, Request
from avsal.models.parameters import parameter


@dataclass(frozen=True, kw_only=True)
class Center(BaseModel):
    """A fixed Gaussian at the centre of the picture."""

    name: ClassVar[str] = "center"
    deviation: float = parameter(0.2, "chosen", "Sigma of the Gaussian, as a share of each side", 0.01, 10)

    def analyse(self, clip: Clip, request: Request) -> ClipResult:
        maps = np.broadcast_to(centre_gaussian(clip.shape, self.deviation), (len(clip.times), *clip.shape))
        return ClipResult(maps=maps if request.maps else None, parts={"center": maps} if request.parts else {})
