"""Our own audio-visual model. This file gathers the cues; read_out.py joins them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.maps import between_keys, nearest_keys, paint_gaussians, resample, smooth_in_time
from avsal.crossmodal.sources import SourceWeights
from avsal.crossmodal.turns import TurnWeights
from avsal.cues import face_features
from avsal.cues.face_features import smooth_tracks
from avsal.cues.faces import NETWORK_FACES, FaceDetector, face_tracks
from avsal.cues.flow import object_speed, slow_flow
from avsal.cues.lip_synchrony import LipSynchrony
from avsal.cues.notices import NO_FACES, NO_SOUND
from avsal.cues.people import identify
from avsal.cues.scene import scene_maps
from avsal.cues.sources import SourceFinder, source_maps
from avsal.cues.speakers import SpeakerFinder, SpeakerProbabilities, find_speakers, settled_speakers
from avsal.cues.speech import NetworkSpeech, Speech, SpeechDetector, detect_speech, speech_series
from avsal.models.contract import BaseModel, ClipFaces, ClipResult, Request
from avsal.models.lag import CARRY_OVER, CARRY_OVER_HELP, LAG, LAG_HELP, LONGEST_LAG, lingering_share, since_cut
from avsal.models.parameters import fitted, parameter
from avsal.models.read_out import WEIGHT_LIMIT, FaceCues, ReadOut, Scenery
from avsal.vision.faces import CENTRE, EYES, MOUTH, SIZE, Tracks
from avsal.vision.motion import magnitude, visible

LIP_SYNCHRONY = LipSynchrony(TurnWeights(**fitted("turns")), fitted("rest")["level"])
NETWORK_SPEECH = NetworkSpeech()
SOURCE_FINDER = SourceFinder(SourceWeights(**fitted("sources")))

# Sigmas of the smoothing in time, in seconds.
SCENE_SMOOTHING = 0.2
MOTION_SMOOTHING = 0.35
BUSY_SMOOTHING = 0.5
PRESENCE_SMOOTHING = 0.08
TURN_SMOOTHING = 0.15

# Sigmas of the blurs, in long sides.
SHARP_SCENE_BLUR = 0.004
WIDE_SCENE_BLUR = 0.05
MOTION_BLUR = 0.015

SCENE_FLOOR = 1e-3  # of a uniform map, added before the logarithm
MOTION_LAGS = 2  # times `lag`: following a thing is quick, and turning to what has begun to move takes a saccade
SLOW_SPEED = 0.004  # long sides a second: motion that hardly counts
BRISK_SPEED = 0.02  # long sides a second: motion that makes a picture busy
FACE_SIGMA = 0.6  # of a face's size: how far around it the scene's gaze counts as on it
CACHED_FRAMES = 16  # whose maps fit in the processor's cache
LEAST_UNEXPLAINED = 0.1  # no source is sought unless a speaker leaves this much of the sound unexplained

# What a request for attention without the lag of gaze changes.
WITHOUT_LAG = {"lag": 0, "carry_over": 0, "speaker_delay": 0, "cut_mass": -WEIGHT_LIMIT, "face_delay": -WEIGHT_LIMIT}


@dataclass(frozen=True, kw_only=True)
class Full(ReadOut, BaseModel):
    """Our own model: scene, motion, faces, who speaks and where sounds come from, as one calibrated density."""

    name: ClassVar[str] = "full"
    finds_speakers: ClassVar[bool] = True

    lag: float = parameter(LAG, "chosen", LAG_HELP, 0, LONGEST_LAG)
    carry_over: float = parameter(CARRY_OVER, "fitted", CARRY_OVER_HELP, 0, LONGEST_LAG)
    speaker_delay: float = parameter(0.4, "chosen", "Seconds that gaze takes to reach a new speaker", 0, 5)

    gaze_head: Path | None = None  # another than the shipped one, for cross-validation
    face_detector: FaceDetector = NETWORK_FACES
    speech_detector: SpeechDetector = NETWORK_SPEECH
    speaker_finder: SpeakerFinder = LIP_SYNCHRONY
    source_finder: SourceFinder = SOURCE_FINDER

    def prepare(self, clip: Clip, request: Request) -> None:
        """All but the last word on who speaks, which rests on the film so far, and the mixture."""
        if request.series:
            detect_speech(clip, self.speech_detector)
        if request.maps or request.parts or request.tracks:
            speakers = find_speakers(clip, self.speaker_finder, self._tracks(clip).without_backs, self._speech(clip))
            if request.maps or request.parts:
                scene_maps(clip, self.gaze_head)
                object_speed(clip)
                self._source(clip, slow_flow(clip).times, speakers)

    def analyse(self, clip: Clip, request: Request) -> ClipResult:
        series = {"speech": speech_series(clip, self.speech_detector)} if request.series else {}
        if not (request.maps or request.parts or request.tracks):
            return ClipResult(series=series)
        tracks, speakers = self._tracks(clip), self._speakers(clip)
        notices = speakers.notices
        if clip.sound is None:
            notices |= {NO_SOUND}
        if request.tracks and not len(tracks):
            notices |= {NO_FACES}
        viewer = self if request.lag else replace(self, **WITHOUT_LAG)  # type: ignore[arg-type]
        return replace(
            viewer._mixture(clip, request) if request.maps or request.parts else ClipResult(),
            tracks=ClipFaces.of(clip, tracks, speakers.speaks) if request.tracks else None,
            series=series,
            sound_offset=speakers.sound_offset,
            notices=notices,
            notices_if_any=speakers.notices_of_tracks if request.tracks else speakers.notices_if_any,
        )

    def scenery(self, clip: Clip, times: np.ndarray) -> Scenery:
        """The cues that are maps, on the coarse grid at those times."""
        slow_times, shape = slow_flow(clip).times, clip.coarse_shape
        scene = smooth_in_time(scene_maps(clip, self.gaze_head), slow_times, SCENE_SMOOTHING, at=times - self.lag)
        motion_times = times - MOTION_LAGS * self.lag
        recent_speed = smooth_in_time(object_speed(clip), slow_times, MOTION_SMOOTHING, at=motion_times)
        return Scenery(
            log_scene=np.log(resample(scene, shape, SHARP_SCENE_BLUR) + SCENE_FLOOR),
            log_wide_scene=np.log(resample(scene, shape, WIDE_SCENE_BLUR) + SCENE_FLOOR),
            log_motion=np.log1p(resample(recent_speed, shape, MOTION_BLUR) / np.float32(SLOW_SPEED)),
            faces=self._on_faces(clip, times),
            source=self._source(clip, times, self._speakers(clip)),
            busy=_share_in_motion(clip, times),
            since_cut=since_cut(clip, times),
        )

    def face_cues(self, clip: Clip) -> FaceCues:
        """The cues of each face, at `clip.times`."""
        tracks, speakers, long_side = self._tracks(clip), self._speakers(clip), max(clip.shape)
        speed = face_features.speed(clip, tracks)
        faces = self._trailing_faces(clip, clip.times)
        return FaceCues(
            eyes=faces[..., EYES] / long_side,
            mouth=faces[..., MOUTH] / long_side,
            size=tracks.sizes / long_side,
            speed=speed,
            log_network_mass=face_features.log_network_mass(clip, tracks, self.gaze_head),
            log_size=face_features.log_size(clip, tracks),
            centrality=face_features.centrality(clip, tracks),
            log_confidence=face_features.log_confidence(clip, tracks),
            log_mouth_motion=face_features.log_mouth_motion(clip, tracks.without_backs, self.speaker_delay),
            log_speed=face_features.log_speed(speed),
            log_time_in_view=face_features.log_time_in_view(clip, tracks),
            presence=smooth_tracks(tracks.present, clip.times, PRESENCE_SMOOTHING),
            turned_away=smooth_tracks(tracks.is_back, clip.times, TURN_SMOOTHING),
            heard=self._a_moment_ago(clip, speakers.heard, clip.times),
            unheard=self._a_moment_ago(clip, speakers.unheard, clip.times),
            since_cut=since_cut(clip, clip.times)[None],
        )

    def _mixture(self, clip: Clip, request: Request) -> ClipResult:
        """The map, its six parts, or both. In each frame, each part sums to its share of the map."""
        slow_times, faces = slow_flow(clip).times, self.face_cues(clip)
        scenery_parts, face_masses = self.scenery_parts(self.scenery(clip, slow_times)), self.face_masses(faces)
        lingering = lingering_share(since_cut(clip, clip.times), self.carry_over)
        maps = None
        if request.maps:
            background = sum(scenery_parts.values(), np.zeros(1, np.float32))
            background *= np.float32(np.prod(clip.coarse_shape) / np.prod(clip.shape))  # the finer grid keeps its mass
            maps = self.paint_faces(faces, sum(face_masses.values(), np.zeros(1)), clip.shape)
            for first in range(0, len(maps), CACHED_FRAMES):
                some = slice(first, first + CACHED_FRAMES)
                maps[some] += resample(between_keys(background, slow_times, clip.times[some]), clip.shape)
        if not request.parts:
            return ClipResult(maps=maps, lingering=lingering)
        parts = {name: between_keys(part, slow_times, clip.times) for name, part in scenery_parts.items()}
        parts |= {name: self.paint_faces(faces, mass, clip.coarse_shape) for name, mass in face_masses.items()}
        total = sum(part.sum((1, 2), keepdims=True) for part in parts.values())
        parts = {name: part / total for name, part in parts.items()}
        shares = {name: part.sum((1, 2)) for name, part in parts.items()}
        return ClipResult(maps=maps, parts=parts, shares=shares, lingering=lingering)

    def _tracks(self, clip: Clip) -> Tracks:
        return face_tracks(clip, self.face_detector)

    def _speech(self, clip: Clip) -> Speech | None:
        return detect_speech(clip, self.speech_detector) if len(self._tracks(clip)) else None

    def _speakers(self, clip: Clip) -> SpeakerProbabilities:
        identify(clip, self._tracks(clip))  # every clip adds to who is who, whether or not its speakers ask
        return settled_speakers(clip, self.speaker_finder, self._tracks(clip).without_backs, self._speech(clip))

    def _a_moment_ago(self, clip: Clip, turns: np.ndarray, times: np.ndarray) -> np.ndarray:
        """From (tracks, frames) to (tracks, times), delayed as gaze is."""
        return smooth_tracks(turns, clip.times, TURN_SMOOTHING, at=times - self.speaker_delay)

    def _trailing_faces(self, clip: Clip, times: np.ndarray) -> np.ndarray:
        """(tracks, times, FIELDS): where each face was `lag` seconds before."""
        return between_keys(self._tracks(clip).faces.swapaxes(0, 1), clip.times, times - self.lag).swapaxes(0, 1)

    def _on_faces(self, clip: Clip, times: np.ndarray) -> np.ndarray:
        """(times, *coarse_shape): up to 1 on each face."""
        coarse_faces = self._trailing_faces(clip, times) / 2
        sigmas = np.maximum(FACE_SIGMA * coarse_faces[..., SIZE], 1)
        mass_for_a_peak_of_1 = 2 * np.pi * sigmas.prod(-1)
        masses = self._tracks(clip).present[:, nearest_keys(clip.times, times)] * mass_for_a_peak_of_1
        return np.minimum(paint_gaussians(coarse_faces[..., CENTRE], sigmas, masses, clip.coarse_shape), 1)

    def _source(self, clip: Clip, times: np.ndarray, speakers: SpeakerProbabilities) -> np.ndarray:
        """(times, *coarse_shape): the source of whatever sound no speaker accounts for."""
        anyone_is_heard = np.interp(times, clip.times, speakers.heard.sum(0)).clip(0, 1)
        unexplained = 1 - anyone_is_heard
        if clip.sound is None or unexplained.max() < LEAST_UNEXPLAINED:
            return np.zeros((len(times), *clip.coarse_shape), np.float32)
        sources = between_keys(source_maps(clip, self.source_finder, self.gaze_head), slow_flow(clip).times, times)
        return sources * unexplained.astype(np.float32)[:, None, None]


def _share_in_motion(clip: Clip, times: np.ndarray) -> np.ndarray:
    """At those times: how much of the picture moves briskly, the camera's motion included."""
    slow_times, flow = slow_flow(clip)
    every_other_cell = flow[:, :, ::2, ::2]
    moving = magnitude(visible(every_other_cell)) > BRISK_SPEED * max(clip.coarse_shape)
    return smooth_in_time(moving.mean((1, 2)), slow_times, BUSY_SMOOTHING, at=times)
