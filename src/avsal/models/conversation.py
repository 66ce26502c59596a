"""Coutrot and Guyader (2014), "An Audiovisual Attention Model for Natural Conversation Scenes".
docs/papers.md maps each part to its function."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from avsal.audio.changes import join_scores
from avsal.audio.voice import speech_segments
from avsal.core.errors import AvsalError
from avsal.core.maps import between_keys, centre_gaussian, resample, unit_mass
from avsal.crossmodal.diarization import label_clusters, merge_segments
from avsal.cues.shared_cues import NO_FACES, NO_SOUND, face_tracks, forward_flow, given_speakers
from avsal.media.clip import Clip, once_per_clip
from avsal.models.parameters import check_parameters, fitted, parameter
from avsal.vision import marat
from avsal.vision.faces import CENTRE, EYES, MOUTH, SIZE
from avsal.vision.motion import coarse_difference, magnitude, without_camera
from avsal.vision.ovals import mean_in_ovals, paint_ovals

FITTED = fitted("conversation")
STATIC_RATE = 2  # frames a second; the static map is interpolated between them


@dataclass(frozen=True, kw_only=True)
class Conversation:
    """Coutrot and Guyader 2014: low-level saliency, the centre, and faces, with twice the weight on who speaks."""

    name: ClassVar[str] = "conversation"
    center_weight: float = parameter(0.05, "paper", "alpha_CB; the four weights may have any sum")
    low_level_weight: float = parameter(0.20, "paper", "alpha_LS")
    mute_faces_weight: float = parameter(0.25, "paper", "alpha_MF, shared by the faces that do not speak")
    talking_faces_weight: float = parameter(0.50, "paper", "alpha_TF")
    speakers: str = parameter("auto", "paper", "Weigh faces by who speaks, or all alike", choices=("auto", "equal"))
    center_deviation: float = parameter(1 / 6, "chosen", "Of the centre bias, as a share of each side", 0.01, 10)
    oval_size: float = parameter(FITTED["oval_size"], "fitted", "A face's oval over its box", 0.1, 5)
    voice_padding: float = parameter(FITTED["voice_padding"], "fitted", "Seconds added to each side of speech", 0, 2)
    bic_window: float = parameter(0.2, "paper", "L of delta-BIC, in seconds", 0.04, 4)
    turn_threshold: float = parameter(1.0, "paper", "T, over which a pause is a change of speaker", -100, 100)

    def __post_init__(self) -> None:
        check_parameters(self)
        if not self.center_weight + self.low_level_weight + self.mute_faces_weight + self.talking_faces_weight:
            raise AvsalError("conversation: all four weights are 0; make one positive")

    def maps(self, clip: Clip) -> np.ndarray:
        """The mixture. A cue that is empty in a frame drops out, and the others share its weight."""
        low_level = _low_level(clip)
        mass = low_level.sum((1, 2), keepdims=True)
        maps = resample(
            low_level * (self.low_level_weight * (mass > 1e-3) / np.maximum(mass, 1e-3)).astype(np.float32), clip.shape
        )
        maps *= np.float32(np.prod(clip.coarse_shape) / np.prod(clip.shape))
        maps += self.center_weight * unit_mass(centre_gaussian(clip.shape, self.center_deviation))
        shares = face_weights(
            face_tracks(clip).present, self.speaking(clip), self.talking_faces_weight, self.mute_faces_weight
        )
        maps += self._ovals(clip, shares)
        return maps

    def cues(self, clip: Clip) -> dict[str, np.ndarray]:
        present, speaking = face_tracks(clip).present, self.speaking(clip)
        centre = centre_gaussian(clip.shape, self.center_deviation)
        return {
            "center": np.broadcast_to(centre, (len(clip.times), *clip.shape)),
            "low_level": _low_level(clip),
            "mute_faces": self._ovals(clip, present & ~speaking),
            "talking_faces": self._ovals(clip, speaking),
        }

    def speaking(self, clip: Clip) -> np.ndarray:
        """Flags (tracks, frames): the user's, or those of the paper's diarization."""
        tracks, given = face_tracks(clip), given_speakers(clip)
        no_one = np.zeros_like(tracks.present)
        if not len(tracks):
            clip.remarks.add(NO_FACES)
        elif tracks.present.sum(0).max() == 1:
            clip.remarks.add("shows one face at a time, so who speaks makes no difference to this model's maps")
        if self.speakers == "equal":
            return no_one
        if given is not None:
            return given > 0
        if clip.sound is None:
            clip.remarks.add(NO_SOUND)
            return no_one
        segments, frames = self.speech(clip)
        if not len(segments) or not len(tracks):
            return no_one
        if frames[0].all():
            clip.remarks.add("has sound without a pause, such as music or overlapping speech, so turns cannot be found")
        faces = tracks.faces * np.float32(clip.coarse_shape[1] / clip.shape[1])
        means = mean_in_ovals(faces[..., CENTRE], faces[..., SIZE] / 2, _dynamic(clip))
        activity = np.where(tracks.present, means, np.nan)
        audio_scores = join_scores(clip.sound, segments, self.bic_window)
        return label_clusters(merge_segments(audio_scores, activity, frames, self.turn_threshold), activity, frames)

    def speech(self, clip: Clip) -> tuple[np.ndarray, np.ndarray]:
        """The speech segments that reach into the clip, and flags (segments, frames) for the frames of each."""
        segments = speech_segments(clip.sound, self.voice_padding) if clip.sound else np.empty((0, 2))
        frames = (clip.times >= segments[:, :1]) & (clip.times < segments[:, 1:])
        return segments[frames.any(1)], frames[frames.any(1)]

    def _ovals(self, clip: Clip, masses: np.ndarray) -> np.ndarray:
        faces = face_tracks(clip).faces
        # On the features, between the eyes and the mouth, and not on the box, which takes in the forehead.
        centres = (faces[..., EYES] + faces[..., MOUTH]) / 2
        return paint_ovals(centres, faces[..., SIZE] * self.oval_size / 2, masses, clip.shape)


def face_weights(present: np.ndarray, speaking: np.ndarray, talking: float, mute: float) -> np.ndarray:
    """Each face's weight, (tracks, frames). Together they have `talking + mute` wherever there is a face.

    A lone talker among N faces gets `talking` and each other face `mute / (N - 1)`. Several talkers keep that ratio.
    """
    weights = present * np.where(speaking, talking * np.maximum(present.sum(0) - 1, 1), mute)
    weights = np.where(weights.sum(0) > 0, weights, present)
    return (talking + mute) * weights / np.maximum(weights.sum(0), 1e-12)


@once_per_clip
def _dynamic(clip: Clip) -> np.ndarray:
    if len(clip.times) == 1:
        return np.zeros((1, *clip.coarse_shape), np.float32)
    speed = magnitude(without_camera(forward_flow(clip)))
    change = coarse_difference(clip.grey, 1, clip.coarse_shape)
    return marat.dynamic_saliency(np.concatenate([speed[:1], speed]), change)


@once_per_clip
def _low_level(clip: Clip) -> np.ndarray:
    keys = clip.key_frames(STATIC_RATE)
    static = resample(np.stack([marat.static_saliency(clip.grey[key]) for key in keys]), clip.coarse_shape)
    return marat.fuse(between_keys(static, clip.times[keys], clip.times), _dynamic(clip))
