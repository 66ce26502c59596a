"""Min, Zhai, Zhou, Zhang, Yang and Guan (2020), "A Multimodal Saliency Model for Videos With High Audio-Visual
Correspondence". docs/papers.md maps each equation to its function."""

from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

import cv2
import numpy as np

from avsal.audio.spectra import mfccs
from avsal.core.maps import between_keys, mix_frames, nearest_keys, resample, rescale, smooth_in_time
from avsal.crossmodal.kcca import READ_OUTS, row_scores
from avsal.cues.flow import forward_flow
from avsal.cues.notices import NO_SOUND
from avsal.media.clip import Clip, once_per_clip
from avsal.models import fusion
from avsal.models.contract import BaseModel, ClipResult, Request
from avsal.models.parameters import check_parameters, fitted, parameter
from avsal.vision.flow import optical_flow
from avsal.vision.motion import coarse_difference, velocity_and_acceleration, visible
from avsal.vision.regions import region_means, segment
from avsal.vision.surprise import surprise

FITTED = fitted("mms")
PARTS = ("spatial", "temporal", "audio")
PARTS_OF_COMPONENT = {"all": PARTS, **{name: (name,) for name in PARTS}, "visual": ("spatial", "temporal")}
COMPONENTS = tuple(PARTS_OF_COMPONENT)
SPATIAL_SIDE = 54  # pixels on the short side
SPATIAL_RATE = 4  # frames a second; the map is interpolated between them
REGION_RATE = 4  # frames a second that are segmented; the others take the nearest one's regions
MOTION_CONTRAST = 40  # Lab levels that a factor of e in speed is worth to the segmentation
AUDIO_FADE = (1.0, 2.0)  # seconds of shot over which KCCA rises from chance to use
FLOOR = 1e-3  # of the peak, so that a blank frame gives a flat map


@dataclass(frozen=True, kw_only=True)
class MMS(BaseModel):
    """Min et al. 2020: surprise, motion, and the regions that move with the sound. No learned network."""

    name: ClassVar[str] = "mms"
    component: str = parameter("all", "paper", "Which map to give", choices=COMPONENTS)
    fusion: str = parameter("adaptive", "paper", "Eq. 32-35, 29, 30 or 31", choices=("adaptive", *fusion.PLAIN_FUSIONS))
    spatial_blur: float = parameter(FITTED["spatial_blur"], "fitted", "g of Eq. 9, over the long side", 0, 1)
    lag: float = parameter(0.11, "paper", "tau of Eq. 11 in seconds: 3 frames at 25 to 30 a second", 0, 5)
    temporal_blur: float = parameter(FITTED["temporal_blur"], "fitted", "g of Eq. 12, over the long side", 0, 1)
    regions: int = parameter(25, "paper", "Space-time regions in a clip", 2, 255)
    velocity_rows: int = parameter(FITTED["velocity_rows"], "fitted", "m1: regions chosen by velocity", 1, 255)
    acceleration_rows: int = parameter(FITTED["acceleration_rows"], "fitted", "m2: and by acceleration", 1, 255)
    mfcc_count: int = parameter(FITTED["mfcc_count"], "fitted", "N/2: MFCCs, and as many derivatives", 1, 40)
    detrending: float = parameter(FITTED["detrending"], "fitted", "Seconds of trend taken from the features", 0, 10)
    kernel_width: float = parameter(FITTED["kernel_width"], "fitted", "sigma, over the median distance", 0.01, 100)
    regularisation: float = parameter(FITTED["regularisation"], "fitted", "eta of Eq. 23, for each frame", 1e-8, 100)
    read_out: str = parameter(FITTED["read_out"], "fitted", "The reading of Eq. 27", choices=READ_OUTS)
    audio_blur: float = parameter(
        FITTED["audio_blur"], "fitted", "Smoothing of the audio map, over the long side", 0, 1
    )
    audio_smoothing: float = parameter(FITTED["audio_smoothing"], "fitted", "And in time, in seconds", 0, 10)
    spatial_tau: float = parameter(FITTED["spatial_tau"], "fitted", "tau_s of Eq. 33", -20, 20)
    temporal_tau: float = parameter(FITTED["temporal_tau"], "fitted", "tau_t of Eq. 33", -20, 20)
    audio_tau: float = parameter(FITTED["audio_tau"], "fitted", "tau_a of Eq. 35", -20, 20)

    def __post_init__(self) -> None:
        check_parameters(self)

    def analyse(self, clip: Clip, request: Request) -> ClipResult:
        needed = PARTS if request.parts else PARTS_OF_COMPONENT[self.component] if request.maps else ()
        makers = {"spatial": self.spatial, "temporal": self.temporal, "audio": self.audio}
        parts = {name: makers[name](clip) for name in needed}
        return ClipResult(
            maps=self._joined(clip, parts) if request.maps else None,
            parts=parts if request.parts else {},
            notices=frozenset([NO_SOUND] if "audio" in needed and clip.sound is None else []),
        )

    def spatial(self, clip: Clip) -> np.ndarray:
        """Eq. 9."""
        keys, entropy = _channel_entropy(clip)
        # The blur sees zero beyond the edges, so a level that is everywhere the same must be zero too.
        entropy = entropy - entropy.min((2, 3), keepdims=True)
        channels = rescale(resample(entropy, clip.coarse_shape, self.spatial_blur), noise=0.2)
        return rescale(between_keys(channels.sum(1), clip.times[keys], clip.times), noise=1)

    def temporal(self, clip: Clip) -> np.ndarray:
        """Eq. 10-12."""
        change = _intensity_change(clip, max(1, round(self.lag * clip.rate)))
        return rescale(resample(change, clip.coarse_shape, self.temporal_blur), noise=0.25)

    def audio(self, clip: Clip) -> np.ndarray:
        """Eq. 13-27. All zero where there is no sound, or too short a shot to correlate."""
        blank = np.zeros((len(clip.times), *clip.coarse_shape), np.float32)
        if not _audio_trust(clip):
            return blank
        keys, labels, velocity, acceleration = _region_motion(clip, self.regions)
        chosen = [_most_varied(velocity, self.velocity_rows), _most_varied(acceleration, self.acceleration_rows)]
        visual = np.vstack([velocity[chosen[0]], acceleration[chosen[1]]])
        if not len(visual):
            return blank
        cepstra = _frame_mfccs(clip)[: self.mfcc_count]
        heard = np.vstack([cepstra, np.gradient(cepstra, axis=1)])
        if self.detrending:
            visual, heard = (rows - smooth_in_time(rows.T, clip.times, self.detrending).T for rows in (visual, heard))
        scores = row_scores(
            visual, heard, width=self.kernel_width, regularisation=self.regularisation, read_out=self.read_out
        )
        correlation = np.zeros(len(velocity))
        np.maximum.at(correlation, np.concatenate(chosen), scores)
        painted = (correlation * velocity.mean(1)).astype(np.float32)[labels]
        blurred = resample(painted, clip.coarse_shape, self.audio_blur)
        smooth = smooth_in_time(blurred, clip.times[keys], self.audio_smoothing)
        return rescale(between_keys(smooth, clip.times[keys], clip.times), noise=1e-3)

    def _joined(self, clip: Clip, parts: dict[str, np.ndarray]) -> np.ndarray:
        joined = parts[self.component] if self.component in PARTS else self._fused(clip, parts)
        return rescale(joined, noise=0.05) + FLOOR

    def _fused(self, clip: Clip, parts: dict[str, np.ndarray]) -> np.ndarray:
        spatial, temporal = parts["spatial"], parts["temporal"]
        trust = _audio_trust(clip) if self.component == "all" else 0
        audio = parts["audio"] if trust else None
        if self.fusion == "adaptive":
            visual = fusion.fuse_visual(spatial, temporal, self.spatial_tau, self.temporal_tau)
            if audio is None:
                return visual
            weight = trust * fusion.audio_weight(temporal, audio, self.audio_tau)
            return fusion.fuse_audio(visual, audio * ((weight > 0) * np.float32(trust)), weight)
        join = fusion.PLAIN_FUSIONS[self.fusion]
        visual = rescale(join(spatial, temporal), noise=1e-3)
        if audio is None or not audio.any():
            return visual
        return (1 - trust) * visual + trust * rescale(reduce(join, (spatial, temporal, audio)), noise=1e-3)


def _audio_trust(clip: Clip) -> float:
    if clip.sound is None:
        return 0.0
    return float(np.interp(clip.duration, AUDIO_FADE, (0, 1))) if len(clip.times) >= 8 else 0.0


def _most_varied(rows: np.ndarray, count: int) -> np.ndarray:
    variance = rows.var(1)
    order = np.argsort(-variance, kind="stable")[:count]
    return order[variance[order] > 1e-10]


@once_per_clip
def _channel_entropy(clip: Clip) -> tuple[np.ndarray, np.ndarray]:
    """Key frames, and their entropy maps (keys, 3, height, width)."""
    keys, scale = clip.key_frames(SPATIAL_RATE), min(1, SPATIAL_SIDE / min(clip.shape))
    shape = round(clip.shape[0] * scale), round(clip.shape[1] * scale)
    planes = np.concatenate([clip.rgb(key, shape).transpose(2, 0, 1) for key in keys])
    return keys, surprise(planes).reshape(len(keys), 3, *shape)


@once_per_clip
def _intensity_change(clip: Clip, lag: int) -> np.ndarray:
    thirds, fine = np.full((1, 3), 1 / 3), (2 * clip.shape[0], 2 * clip.shape[1])
    intensity = np.stack([cv2.transform(clip.rgb(index, fine), thirds) for index in range(len(clip.times))])
    return coarse_difference(intensity, lag, clip.coarse_shape)


@once_per_clip
def _frame_mfccs(clip: Clip) -> np.ndarray:
    assert clip.sound is not None
    return mfccs(clip.sound, clip.times, min(2 / clip.rate, 0.25)).T


@once_per_clip
def _region_motion(clip: Clip, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Key frames, their region labels, and each region's velocity and acceleration in every frame."""
    forward, backward = visible(forward_flow(clip)), visible(optical_flow(clip.grey[1:], clip.grey[:-1]))
    velocity, acceleration = velocity_and_acceleration(forward, backward)
    keys = clip.key_frames(REGION_RATE)
    colour = np.stack([cv2.cvtColor(clip.rgb(key, clip.coarse_shape), cv2.COLOR_RGB2Lab) for key in keys])
    # Slow averages, so that a region lasts through its pauses.
    speeds = np.stack(
        [smooth_in_time(values, clip.times, 0.7, at=clip.times[keys]) for values in (velocity, acceleration)], -1
    )
    speeds /= speeds.mean((0, 1, 2)) + 1e-3
    features = np.concatenate([colour, MOTION_CONTRAST * np.log1p(speeds)], -1, dtype=np.float32)
    between = mix_frames(
        np.searchsorted(keys, np.arange(len(forward)), "right") == np.arange(1, len(keys))[:, None], forward
    )
    labels = segment(features, between, 0.1 + speeds[..., 1], count)
    each_frame = labels[nearest_keys(clip.times[keys], clip.times)]
    return keys, labels, region_means(each_frame, velocity), region_means(each_frame, acceleration)
