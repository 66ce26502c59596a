"""The network's map on key frames, carried between them along the optical flow."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.maps import between_keys, centre_gaussian, resample, smooth_in_time, unit_mass
from avsal.cues.shared_cues import carried, network_frames, scene_maps, slow_flow
from avsal.media.clip import Clip
from avsal.models.parameters import check_parameters, fitted, parameter
from avsal.vision import network

FITTED = fitted("deep")


@dataclass(frozen=True, kw_only=True)
class Deep:
    """Our small network on single frames, or your own. Does not listen."""

    name: ClassVar[str] = "deep"
    sharpness: float = parameter(FITTED["sharpness"], "fitted", "The power that our network's map is raised to", 0, 4)
    blur: float = parameter(FITTED["blur"], "fitted", "Its blur, over the long side", 0, 1)
    center_deviation: float = parameter(FITTED["center_deviation"], "fitted", "Its centre bias, over each side", 0.05)
    smoothing: float = parameter(FITTED["smoothing"], "fitted", "Its smoothing in time, in seconds", 0, 10)
    network: str = parameter("", "chosen", "An ONNX file to use in place of ours, with none of the above")
    network_input: str = parameter("imagenet", "chosen", "The scale of its RGB", choices=("imagenet", "unit", "bytes"))
    network_output: str = parameter("map", "chosen", "What it gives", choices=("map", "log", "logit"))

    def __post_init__(self) -> None:
        check_parameters(self)

    def maps(self, clip: Clip) -> np.ndarray:
        slow = carried(clip, self._foreign(clip)) if self.network else self._calibrated(clip)
        return between_keys(resample(slow, clip.shape), slow_flow(clip)[0], clip.times)

    def cues(self, clip: Clip) -> dict[str, np.ndarray]:
        return {"scene": self.maps(clip)}

    def _calibrated(self, clip: Clip) -> np.ndarray:
        """Densities at the times of `slow_flow`. The network learnt from photographs, less their centre bias."""
        times = slow_flow(clip)[0]
        steady = smooth_in_time(scene_maps(clip), times, self.smoothing)
        sharp = resample(np.maximum(steady, 1e-4) ** self.sharpness, clip.coarse_shape, self.blur)
        return unit_mass(sharp * centre_gaussian(clip.coarse_shape, self.center_deviation))

    def _foreign(self, clip: Clip) -> np.ndarray:
        path = Path(self.network)
        shape = network.foreign_input_shape(path, clip.shape)
        maps = []
        for key in network_frames(clip):
            output = network.foreign_look(path, clip.rgb(key, shape), self.network_input)
            if self.network_output != "map":
                output = np.exp(output - output.max() if self.network_output == "log" else -np.logaddexp(0, -output))
            elif output.min() < 0:
                raise AvsalError(f"{path}: gives negative values; add --set network_output=log, or logit")
            maps.append(resample(output, clip.coarse_shape))
        return np.stack(maps)
