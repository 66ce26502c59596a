"""The likelihood of gaze under the four weights of `conversation`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.maps import unit_mass
from avsal.fitting.optimiser import Prior
from avsal.fitting.sample import STRAY_LOOKS, SampledFrame
from avsal.models import Request
from avsal.models.conversation import EMPTY_MASS, Conversation, face_weights
from avsal.scoring.weights import density_at

CUES = ("center", "low_level", "mute_faces", "talking_faces")
PRIOR_SIGMA = 0.5  # of a weight's logarithm
LOG_LIMIT = 20  # a weight's logarithm is no further from 0, so one that starts at 0 stays all but there


class ConversationCues(NamedTuple):
    """Of one frame."""

    densities: np.ndarray  # (points, cues), over a uniform map's
    has_low_level: bool  # a blank picture has none
    mute_faces: int
    talking_faces: int


class ConversationLikelihood:
    """As `FullLikelihood`. Its values are the logarithms of the weights."""

    def __init__(self, model: Conversation, frames: Sequence[SampledFrame]) -> None:
        weights = np.array([getattr(model, f"{cue}_weight") for cue in CUES])
        means = np.log(np.maximum(weights / weights.sum(), np.exp(-LOG_LIMIT)))
        limits = np.full(len(CUES), LOG_LIMIT)
        self.prior = Prior(means, np.full(len(CUES), PRIOR_SIGMA), -limits, limits)

        densities, has_low_level, mute, talking = zip(*(frame.cues for frame in frames), strict=True)
        self._densities, self._has_low_level = np.concatenate(densities), np.array(has_low_level)
        self._points_per_frame = [len(frame.points) for frame in frames]
        places = np.arange(np.add(mute, talking).max())[:, None]
        self._present, self._talking = places < np.add(mute, talking), places < np.array(talking)

    @staticmethod
    def read_cues(
        model: Conversation, clip: Clip, frames: np.ndarray, points: list[np.ndarray]
    ) -> list[ConversationCues]:
        result, size = model.analyse(clip, Request(parts=True, tracks=True)), clip.shape[::-1]
        assert result.tracks
        talking = result.tracks.present & (result.tracks.speaking > 0.5)
        mute = result.tracks.present & ~talking
        return [
            ConversationCues(
                np.column_stack([density_at(unit_mass(result.parts[cue][[frame]])[0], own, size) for cue in CUES]),
                result.parts["low_level"][frame].sum() > EMPTY_MASS,
                mute[:, frame].sum(),
                talking[:, frame].sum(),
            )
            for frame, own in zip(frames, points, strict=True)
        ]

    def parameters(self, values: np.ndarray) -> dict[str, float]:
        weights = np.exp(values) / np.exp(values).sum()
        return {f"{cue}_weight": weight for cue, weight in zip(CUES, weights.tolist(), strict=True)}

    def __call__(self, values: np.ndarray) -> np.ndarray:
        center, low_level, mute, talking = np.exp(values)
        faces = face_weights(self._present, self._talking, talking, mute)
        on_mute, on_talking = (faces * ~self._talking).sum(0), (faces * self._talking).sum(0)
        masses = np.column_stack([np.full(len(on_mute), center), low_level * self._has_low_level, on_mute, on_talking])
        shares = np.repeat(masses / masses.sum(1, keepdims=True), self._points_per_frame, axis=0)
        return np.log((shares * self._densities).sum(1) + STRAY_LOOKS)
