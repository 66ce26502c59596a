"""The network's map on key frames, carried between them along the optical flow."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.errors import AvsalError
from avsal.core.maps import between_keys, centre_gaussian, resample, smooth_in_time, unit_mass
from avsal.cues.flow import slow_flow
from avsal.cues.scene import carry_along_flow, network_frames, scene_maps
from avsal.models.contract import BaseModel, ClipResult, Request
from avsal.models.lag import CARRY_OVER, CARRY_OVER_HELP, LAG, LAG_HELP, LONGEST_LAG, lingering_share, since_cut
from avsal.models.parameters import changed_parameters, fitted, fitted_parameter, parameter
from avsal.vision import network

_fitted = partial(fitted_parameter, fitted("deep"))
FLOOR = 1e-4  # of a uniform map; powers of smaller values would be denormal numbers, which are slow
FOR_OUR_NETWORK = ("sharpness", "blur", "center_deviation", "smoothing", "lag", "carry_over", "gaze_head")
FOR_USERS_NETWORK = ("network_input", "network_output")


@dataclass(frozen=True, kw_only=True)
class Deep(BaseModel):
    """Our small network on single frames, or your own. Does not listen."""

    name: ClassVar[str] = "deep"
    sharpness: float = _fitted("sharpness", "The power that our network's map is raised to", 0, 4)
    blur: float = _fitted("blur", "Sigma of the blur of our network's map, as a share of the long side", 0, 1)
    center_deviation: float = _fitted(
        "center_deviation", "Sigma of the centre bias on our network, as a share of each side", 0.05
    )
    smoothing: float = _fitted("smoothing", "Sigma of the smoothing in time of our network's map, in seconds", 0, 10)
    lag: float = parameter(LAG, "chosen", LAG_HELP, 0, LONGEST_LAG)
    carry_over: float = parameter(CARRY_OVER, "fitted", CARRY_OVER_HELP, 0, LONGEST_LAG)
    network: str = parameter("", "chosen", "An ONNX file to use in place of our network; its map is used as it is")
    network_input: str = parameter(
        "imagenet", "chosen", "How your network wants its RGB scaled", choices=("imagenet", "unit", "bytes")
    )
    network_output: str = parameter("map", "chosen", "What your network gives", choices=("map", "log", "logit"))

    gaze_head: Path | None = None  # another than the shipped one, for cross-validation

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in changed_parameters(self):
            if self.network and name in FOR_OUR_NETWORK:
                raise AvsalError(f"deep: {name} applies only to our network, not to yours; leave it out")
            if not self.network and name in FOR_USERS_NETWORK:
                raise AvsalError(f"deep: {name} applies only to your `network`; leave it out")

    @property
    def files(self) -> Mapping[str, Path]:
        path = Path(self.network)
        return {"network": path} if path.is_file() else {}

    def analyse(self, clip: Clip, request: Request) -> ClipResult:
        if not (request.maps or request.parts):
            return ClipResult()
        if self.network:
            slow_maps = carry_along_flow(clip, self._users_key_maps(clip))
        else:
            slow_maps = self._calibrated(clip, self.lag if request.lag else 0)
        maps = between_keys(resample(slow_maps, clip.shape), slow_flow(clip).times, clip.times)
        lingers = request.lag and not self.network
        return ClipResult(
            maps=maps if request.maps else None,
            parts={"scene": maps.copy() if request.maps else maps} if request.parts else {},
            lingering=lingering_share(since_cut(clip, clip.times), self.carry_over) if lingers else None,
        )

    def _calibrated(self, clip: Clip, lag: float) -> np.ndarray:
        """Densities at the times of `slow_flow`. The network's own map has no centre bias."""
        times = slow_flow(clip).times
        steady = smooth_in_time(scene_maps(clip, self.gaze_head), times, self.smoothing, at=times - lag)
        sharpened = np.maximum(steady, FLOOR) ** self.sharpness
        blurred = resample(sharpened, clip.coarse_shape, self.blur)
        return unit_mass(blurred * centre_gaussian(clip.coarse_shape, self.center_deviation))

    def _users_key_maps(self, clip: Clip) -> np.ndarray:
        """(key frames, *clip.coarse_shape), from the user's network."""
        path = Path(self.network)
        shape = network.users_input_shape(path, clip.shape)
        pictures = (clip.rgb(key, shape) for key in network_frames(clip))
        outputs = (network.run_users_network(path, picture, self.network_input) for picture in pictures)
        return np.stack([resample(self._as_map(output), clip.coarse_shape) for output in outputs])

    def _as_map(self, output: np.ndarray) -> np.ndarray:
        if self.network_output == "log":
            return np.exp(output - output.max())
        if self.network_output == "logit":
            return np.exp(-np.logaddexp(0, -output))  # the logistic function, exact in its lower tail
        if output.min() < 0:
            raise AvsalError(f"{self.network}: gives negative values; add --set network_output=log, or logit")
        return output
