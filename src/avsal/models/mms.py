"""Min, Zhai, Zhou, Zhang, Yang and Guan (2020), "A Multimodal Saliency Model for Videos With High Audio-Visual
Correspondence". docs/papers.md maps each equation to its function."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import cv2
import numpy as np

from avsal.audio.spectra import MEL_BANDS, mfccs
from avsal.clips.clip import Clip, once_per_clip
from avsal.core.maps import between_keys, resample, rescale, smooth_in_time
from avsal.crossmodal.kcca import READ_OUTS, TINY, row_scores
from avsal.cues.notices import NO_SOUND
from avsal.cues.regions import RegionMotion, region_motion
from avsal.models import fusion
from avsal.models.contract import BaseModel, ClipResult, Request
from avsal.models.parameters import fitted, fitted_parameter, parameter
from avsal.vision.motion import coarse_difference
from avsal.vision.surprise import surprise

_fitted = partial(fitted_parameter, fitted("mms"))
PARTS = ("spatial", "temporal", "audio")
PARTS_OF_COMPONENT = {"all": PARTS, **{name: (name,) for name in PARTS}, "visual": ("spatial", "temporal")}
FUSIONS = ("adaptive", *fusion.PLAIN_FUSIONS)

SPATIAL_SIDE = 54  # pixels on the short side
SPATIAL_RATE = 4  # frames a second; the map is interpolated between them
LONGEST_MFCC_WINDOW = 0.25  # seconds; otherwise a window is two frames long
AUDIO_FADE = (1.0, 2.0)  # seconds of shot over which the audio map comes into use
FEWEST_FRAMES = 8  # in which to correlate sound and motion
LEAST_VARIANCE = 1e-10  # of a region's motion, under which the region is still
FLOOR = 1e-3  # of the peak, so that a blank frame gives a flat map

# A map whose range is under its noise level is not stretched to 1, or a still or black frame would get a peak.
ENTROPY_NOISE = 0.2  # bits
SPATIAL_NOISE = 1  # of the three channels' sum, which reaches 3
CHANGE_NOISE = 0.25  # grey levels
AUDIO_NOISE = 1e-3  # coarse cells a frame
PLAIN_FUSION_NOISE = 1e-3
FINAL_NOISE = 0.05


@dataclass(frozen=True, kw_only=True)
class MMS(BaseModel):
    """Min et al. 2020: surprise, motion, and the regions that move with the sound. No learned network."""

    name: ClassVar[str] = "mms"
    component: str = parameter("all", "paper", "Which map to give", choices=tuple(PARTS_OF_COMPONENT))
    fusion: str = parameter("adaptive", "paper", "How the three maps are joined (Eq. 29-35)", choices=FUSIONS)
    spatial_blur: float = _fitted("spatial_blur", "Sigma of the spatial map's blur, as a share of the long side", 0, 1)
    lag: float = parameter(0.11, "paper", "Seconds between the frames that the temporal map compares (Eq. 11)", 0, 5)
    temporal_blur: float = _fitted(
        "temporal_blur", "Sigma of the temporal map's blur, as a share of the long side", 0, 1
    )
    regions: int = parameter(25, "paper", "Number of space-time regions in a clip", 2, 255)
    velocity_rows: int = _fitted("velocity_rows", "Regions kept for their varying velocity (m1)", 1, 255)
    acceleration_rows: int = _fitted("acceleration_rows", "Regions kept for their varying acceleration (m2)", 1, 255)
    mfcc_count: int = _fitted("mfcc_count", "MFCCs that describe the sound, each with its slope (N/2)", 1, MEL_BANDS)
    detrending: float = _fitted(
        "detrending", "Sigma in seconds of the trend that a second KCCA leaves out; 0 for none", 0, 10
    )
    kernel_width: float = _fitted("kernel_width", "Sigma of KCCA's kernel, over the frames' median distance", 0.01, 100)
    regularisation: float = _fitted("regularisation", "KCCA's eta (Eq. 23), over the number of frames", 1e-8, 100)
    read_out: str = _fitted("read_out", "Which of KCCA's variates score a region (Eq. 27)", choices=READ_OUTS)
    correlation_power: float = _fitted("correlation_power", "Power of each region's correlation in the audio map", 0, 8)
    audio_blur: float = _fitted("audio_blur", "Sigma of the audio map's blur, as a share of the long side", 0, 1)
    audio_smoothing: float = _fitted("audio_smoothing", "Sigma in seconds of the audio map's smoothing", 0, 10)
    spatial_tau: float = _fitted("spatial_tau", "Raises the spatial map's weight (tau_s of Eq. 33)", -20, 20)
    temporal_tau: float = _fitted("temporal_tau", "Raises the temporal map's weight (tau_t of Eq. 33)", -20, 20)
    audio_tau: float = _fitted("audio_tau", "Lowers the audio map's weight (tau_a of Eq. 35)", -20, 20)

    def analyse(self, clip: Clip, request: Request) -> ClipResult:
        if not (request.maps or request.parts):
            return ClipResult()
        makers = {"spatial": self.spatial, "temporal": self.temporal, "audio": self.audio}
        parts = {name: makers[name](clip) for name in (PARTS if request.parts else PARTS_OF_COMPONENT[self.component])}
        return ClipResult(
            maps=self.join(clip, parts) if request.maps else None,
            parts=parts if request.parts else {},
            notices=frozenset([NO_SOUND] if "audio" in parts and clip.sound is None else []),
        )

    def spatial(self, clip: Clip) -> np.ndarray:
        """Eq. 9: where the picture is hard to predict. (frames, *coarse_shape), from 0 to 1."""
        keys, entropy = _channel_entropy(clip)
        # The blur sees zero beyond the edges, so a level that is everywhere the same must be zero too.
        entropy = entropy - entropy.min((2, 3), keepdims=True)
        channels = rescale(resample(entropy, clip.coarse_shape, self.spatial_blur), noise=ENTROPY_NOISE)
        return rescale(between_keys(channels.sum(1), clip.times[keys], clip.times), noise=SPATIAL_NOISE)

    def temporal(self, clip: Clip) -> np.ndarray:
        """Eq. 10-12: where the picture changes. (frames, *coarse_shape), from 0 to 1."""
        change = _intensity_change(clip, max(1, round(self.lag * clip.rate)))
        return rescale(resample(change, clip.coarse_shape, self.temporal_blur), noise=CHANGE_NOISE)

    def audio(self, clip: Clip) -> np.ndarray:
        """Eq. 13-27: what moves with the sound. (frames, *coarse_shape), from 0 to 1.

        All zero where there is no sound, or too short a shot to correlate.
        """
        if not audio_trust(clip):
            return np.zeros((len(clip.times), *clip.coarse_shape), np.float32)
        regions = region_motion(clip, self.regions)
        return self.paint(clip, regions, self.correlations(clip, regions))

    def paint(self, clip: Clip, regions: RegionMotion, correlations: np.ndarray) -> np.ndarray:
        """The audio map from each region's correlation, which is weighted by its mean velocity and smoothed."""
        key_times = clip.times[regions.keys]
        relative = correlations / max(correlations.max(), TINY)
        strength = np.where(relative > 0, relative**self.correlation_power, 0) * regions.velocity.mean(1)
        blurred = resample(strength.astype(np.float32)[regions.labels], clip.coarse_shape, self.audio_blur)
        smooth = smooth_in_time(blurred, key_times, self.audio_smoothing)
        return rescale(between_keys(smooth, key_times, clip.times), noise=AUDIO_NOISE)

    def correlations(self, clip: Clip, regions: RegionMotion) -> np.ndarray:
        """Eq. 15-27. (regions,): how closely each moves with the sound; 0 for one that is not selected."""
        by_velocity = _most_varied(regions.velocity, self.velocity_rows)
        by_acceleration = _most_varied(regions.acceleration, self.acceleration_rows)
        motion = np.vstack([regions.velocity[by_velocity], regions.acceleration[by_acceleration]])
        correlations = np.zeros(len(regions.velocity))
        if not len(motion):
            return correlations
        cepstra = _frame_mfccs(clip)[: self.mfcc_count]
        sound = np.vstack([cepstra, np.gradient(cepstra, axis=1)])
        scores = self._row_scores(motion, sound)
        if self.detrending:
            # Slow rises and falls find instruments and machines, but in speech they drown the syllables.
            fast_motion, fast_sound = (_detrended(rows, clip.times, self.detrending) for rows in (motion, sound))
            scores = (scores + self._row_scores(fast_motion, fast_sound)) / 2
        np.maximum.at(correlations, np.concatenate([by_velocity, by_acceleration]), scores)
        return correlations

    def join(self, clip: Clip, parts: dict[str, np.ndarray]) -> np.ndarray:
        """Eq. 29-35: the map of `component`, (frames, *coarse_shape), from the parts that it needs."""
        if self.component in PARTS:
            joined = parts[self.component]
        else:
            trust = audio_trust(clip) if self.component == "all" else 0.0
            joined = self._adaptive(parts, trust) if self.fusion == "adaptive" else self._plain(parts, trust)
        return rescale(joined, noise=FINAL_NOISE) + FLOOR

    def _adaptive(self, parts: dict[str, np.ndarray], trust: float) -> np.ndarray:
        visual = fusion.fuse_visual(parts["spatial"], parts["temporal"], self.spatial_tau, self.temporal_tau)
        if not trust:
            return visual
        weight = trust * fusion.audio_weight(parts["temporal"], parts["audio"], self.audio_tau)
        audio = np.where(weight > 0, trust * parts["audio"], 0)
        return fusion.fuse_audio(visual, audio, weight)

    def _plain(self, parts: dict[str, np.ndarray], trust: float) -> np.ndarray:
        combine = fusion.PLAIN_FUSIONS[self.fusion]
        both = combine(parts["spatial"], parts["temporal"])
        visual = rescale(both, noise=PLAIN_FUSION_NOISE)
        if not trust or not parts["audio"].any():
            return visual
        return (1 - trust) * visual + trust * rescale(combine(both, parts["audio"]), noise=PLAIN_FUSION_NOISE)

    def _row_scores(self, motion: np.ndarray, sound: np.ndarray) -> np.ndarray:
        return row_scores(
            motion, sound, width=self.kernel_width, regularisation=self.regularisation, read_out=self.read_out
        )


def _detrended(rows: np.ndarray, times: np.ndarray, seconds: float) -> np.ndarray:
    return rows - smooth_in_time(rows.T, times, seconds).T


def audio_trust(clip: Clip) -> float:
    """From 0, with no sound or too few frames to correlate with it, to 1."""
    if clip.sound is None or len(clip.times) < FEWEST_FRAMES:
        return 0.0
    return float(np.interp(clip.duration, AUDIO_FADE, (0, 1)))


def _most_varied(rows: np.ndarray, count: int) -> np.ndarray:
    """The indices of up to `count` rows, by falling variance."""
    variance = rows.var(1)
    order = np.argsort(-variance, kind="stable")[:count]
    return order[variance[order] > LEAST_VARIANCE]


@once_per_clip
def _channel_entropy(clip: Clip) -> tuple[np.ndarray, np.ndarray]:
    """Indices of key frames, and their entropy maps in bits, (keys, 3, height, width)."""
    keys = clip.key_frames(SPATIAL_RATE)
    scale = min(1, SPATIAL_SIDE / min(clip.shape))
    shape = round(clip.shape[0] * scale), round(clip.shape[1] * scale)
    planes = np.concatenate([clip.rgb(key, shape).transpose(2, 0, 1) for key in keys])
    return keys, surprise(planes).reshape(len(keys), 3, *shape)


@once_per_clip
def _intensity_change(clip: Clip, lag: int) -> np.ndarray:
    """Eq. 10-11, taken at twice the maps' size: (frames, *coarse_shape) in grey levels."""
    fine = 2 * clip.shape[0], 2 * clip.shape[1]
    intensity = np.stack([_intensity(clip.rgb(index, fine)) for index in range(len(clip.times))])
    return coarse_difference(intensity, lag, clip.coarse_shape)


def _intensity(rgb: np.ndarray) -> np.ndarray:
    """Eq. 10: the rounded mean of the three uint8 channels."""
    red, green, blue = cv2.split(rgb)
    return ((red.astype(np.uint16) + green + blue + 1) // 3).astype(np.uint8)


@once_per_clip
def _frame_mfccs(clip: Clip) -> np.ndarray:
    """(MEL_BANDS, frames), of windows that overlap by half."""
    assert clip.sound is not None
    return mfccs(clip.sound, clip.times, min(2 / clip.rate, LONGEST_MFCC_WINDOW)).T
