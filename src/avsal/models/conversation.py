"""Coutrot and Guyader (2014), "An Audiovisual Attention Model for Natural Conversation Scenes".
docs/papers.md maps each part to its function."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.errors import AvsalError
from avsal.core.maps import centre_gaussian, resample, unit_mass
from avsal.cues.diarization import Diarization
from avsal.cues.faces import NETWORK_FACES, FaceDetector, face_tracks, given_speakers
from avsal.cues.low_level import low_level_maps
from avsal.cues.notices import NO_FACES, NO_SOUND
from avsal.cues.speakers import SpeakerFinder, SpeakerProbabilities, find_speakers
from avsal.cues.speech import EnergySpeech, SpeechDetector, detect_speech, speech_series
from avsal.models.contract import BaseModel, ClipFaces, ClipResult, Request
from avsal.models.parameters import changed_parameters, fitted, parameter
from avsal.vision.faces import EYES, MOUTH, SIZE, Tracks
from avsal.vision.ovals import paint_ovals

FITTED = fitted("conversation")
MOUTH_AT_REST = fitted("rest")["level"]
ENERGY_SPEECH = EnergySpeech()
DIARIZATION_PARAMETERS = ("voice_padding", "bic_window", "turn_threshold")
EMPTY_MASS = 1e-3  # a low-level map that sums to less than this is blank
ONE_FACE = "shows one face at a time, so who speaks makes no difference to this model's maps"


@dataclass(frozen=True, kw_only=True)
class Conversation(BaseModel):
    """Coutrot and Guyader 2014: low-level saliency, the centre, and faces, with twice the weight on who speaks."""

    name: ClassVar[str] = "conversation"
    finds_speakers: ClassVar[bool] = True

    center_weight: float = parameter(0.05, "paper", "Weight of the centre bias (alpha_CB); weights may have any sum")
    low_level_weight: float = parameter(0.20, "paper", "Weight of low-level saliency (alpha_LS)")
    mute_faces_weight: float = parameter(0.25, "paper", "Weight that the silent faces share (alpha_MF)")
    talking_faces_weight: float = parameter(0.50, "paper", "Weight of the face that speaks (alpha_TF)")
    speakers: str = parameter("auto", "paper", "Weigh faces by who speaks, or all alike", choices=("auto", "equal"))
    center_deviation: float = parameter(1 / 6, "chosen", "Sigma of the centre bias, as a share of each side", 0.01, 10)
    oval_size: float = parameter(FITTED["oval_size"], "fitted", "Size of a face's oval, over its box's", 0.1, 5)
    voice_padding: float = parameter(FITTED["voice_padding"], "fitted", "Seconds added to each side of speech", 0, 2)
    bic_window: float = parameter(
        Diarization.bic_window, "paper", "Seconds of sound in which delta-BIC seeks a change of voice (L)", 0.04, 4
    )
    turn_threshold: float = parameter(
        Diarization.turn_threshold, "paper", "Score over which a pause is a change of speaker (T)", -100, 100
    )

    face_detector: FaceDetector = NETWORK_FACES
    speech_detector: SpeechDetector = ENERGY_SPEECH
    speaker_finder: SpeakerFinder | None = None  # None is the paper's, with the three parameters above

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self._weights().any():
            raise AvsalError("conversation: all four weights are 0; make one positive")
        for name in changed_parameters(self):
            if self.speaker_finder is not None and name in DIARIZATION_PARAMETERS:
                raise AvsalError(f"conversation: {name} does not reach your speaker_finder; leave it out")

    def analyse(self, clip: Clip, request: Request) -> ClipResult:
        series = {"speech": speech_series(clip, self.speech_detector, self.voice_padding)} if request.series else {}
        if not (request.maps or request.parts or request.tracks):
            return ClipResult(series=series)
        tracks = face_tracks(clip, self.face_detector)
        speakers = self._speakers(clip, tracks)
        talking = tracks.present & (speakers.speaks > 0.5)
        return ClipResult(
            maps=self._mixture(clip, tracks, talking) if request.maps else None,
            parts=self._parts(clip, tracks, talking) if request.parts else {},
            tracks=ClipFaces.of(clip, tracks, speakers.speaks) if request.tracks else None,
            series=series,
            notices=self._notices(clip, tracks) | speakers.notices,
            notices_if_any=speakers.notices_of_tracks if request.tracks else speakers.notices_if_any,
        )

    def _speakers(self, clip: Clip, tracks: Tracks) -> SpeakerProbabilities:
        if self.speakers == "equal":
            return SpeakerProbabilities.no_one(tracks)
        parameters = {name: getattr(self, name) for name in DIARIZATION_PARAMETERS}
        finder = self.speaker_finder or Diarization(rest=MOUTH_AT_REST, **parameters)
        return find_speakers(clip, finder, tracks.without_backs, detect_speech(clip, self.speech_detector))

    def _weights(self) -> np.ndarray:
        return np.array([self.center_weight, self.low_level_weight, self.mute_faces_weight, self.talking_faces_weight])

    def _mixture(self, clip: Clip, tracks: Tracks, talking: np.ndarray) -> np.ndarray:
        """The weighted sum. A cue that is empty in a frame drops out, and the others share its weight."""
        # Only the weights' ratios count, and float32 maps could not hold weights of any size.
        center, low_level, mute_faces, talking_faces = (self._weights() / self._weights().max()).tolist()

        coarse = low_level_maps(clip)
        mass = coarse.sum((1, 2), keepdims=True)
        gain = np.where(mass > EMPTY_MASS, low_level / np.maximum(mass, EMPTY_MASS), 0)
        maps = resample(coarse * gain.astype(np.float32), clip.shape)
        maps *= np.float32(np.prod(clip.coarse_shape) / np.prod(clip.shape))  # the finer grid keeps the same mass

        maps += center * unit_mass(centre_gaussian(clip.shape, self.center_deviation))
        maps += self._ovals(clip, tracks, face_weights(tracks.present, talking, talking_faces, mute_faces))
        return maps

    def _parts(self, clip: Clip, tracks: Tracks, talking: np.ndarray) -> dict[str, np.ndarray]:
        """The four cues before their weights, as the paper's expectation-maximisation takes them."""
        centre = centre_gaussian(clip.shape, self.center_deviation)
        return {
            "center": np.broadcast_to(centre, (len(clip.times), *clip.shape)),
            "low_level": low_level_maps(clip),
            "mute_faces": self._ovals(clip, tracks, tracks.present & ~talking),
            "talking_faces": self._ovals(clip, tracks, talking),
        }

    def _ovals(self, clip: Clip, tracks: Tracks, masses: np.ndarray) -> np.ndarray:
        # On the features, between the eyes and the mouth, and not on the box, which takes in the forehead.
        centres = (tracks.faces[..., EYES] + tracks.faces[..., MOUTH]) / 2
        radii = tracks.faces[..., SIZE] * self.oval_size / 2
        return paint_ovals(centres, radii, masses, clip.shape)

    def _notices(self, clip: Clip, tracks: Tracks) -> frozenset[str]:
        notices = set()
        if not len(tracks):
            notices.add(NO_FACES)
        if tracks.present.sum(0).max() == 1:
            notices.add(ONE_FACE)
        if clip.sound is None and self.speakers == "auto" and given_speakers(clip) is None:
            notices.add(NO_SOUND)
        return frozenset(notices)


def face_weights(present: np.ndarray, speaking: np.ndarray, talking: float, mute: float) -> np.ndarray:
    """Each face's weight, from (tracks, frames) flags. Together they have `talking + mute` wherever there is a face.

    A lone talker among N faces gets `talking` and each other face `mute / (N - 1)`. Several talkers keep that ratio.
    """
    other_faces = np.maximum(present.sum(0) - 1, 1)
    weights = present * np.where(speaking, talking * other_faces, mute)
    weights = np.where(weights.sum(0) > 0, weights, present)  # where their own kind has no weight, faces share alike
    total = weights.sum(0)
    return (talking + mute) * (weights / np.where(total > 0, total, 1))
