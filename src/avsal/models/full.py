"""Our own audio-visual model. This file gathers the cues; read_out.py joins them."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from avsal.core.maps import between_keys, nearest_keys, paint_gaussians, resample, smooth_in_time
from avsal.crossmodal.sources import SourceWeights
from avsal.crossmodal.turns import TurnWeights
from avsal.cues import face_features
from avsal.cues.face_features import smooth_tracks
from avsal.cues.faces import NETWORK_FACES, FaceDetector, face_tracks
from avsal.cues.flow import object_speed, slow_flow
from avsal.cues.lip_synchrony import LipSynchrony
from avsal.cues.notices import NO_FACES, NO_SOUND
from avsal.cues.scene import scene_maps
from avsal.cues.sources import SourceFinder, source_maps
from avsal.cues.speakers import SpeakerFinder, Speakers, find_speakers
from avsal.cues.speech import NetworkSpeech, SpeechDetector, detect_speech, speech_series
from avsal.media.clip import Clip
from avsal.models.contract import BaseModel, ClipFaces, ClipResult, Request
from avsal.models.parameters import check_parameters, fitted, parameter
from avsal.models.read_out import People, ReadOut, Scenery
from avsal.vision.faces import CENTRE, EYES, MOUTH, SIZE, Tracks
from avsal.vision.motion import magnitude, visible

LIP_SYNCHRONY = LipSynchrony(TurnWeights(**fitted("turns")))
NETWORK_SPEECH = NetworkSpeech()
SOURCE_FINDER = SourceFinder(SourceWeights(**fitted("sources")))

# Sigmas of the smoothing in time, in seconds.
SCENE_SMOOTHING = 0.12
MOTION_SMOOTHING = 0.35
BUSY_SMOOTHING = 0.5
PRESENCE_SMOOTHING = 0.08
TURN_SMOOTHING = 0.15

# Sigmas of the blurs, in long sides.
SHARP_SCENE_BLUR = 0.008
WIDE_SCENE_BLUR = 0.05
MOTION_BLUR = 0.015

SCENE_FLOOR = 1e-3  # of a uniform map, added before the logarithm
MOTION_DELAY = 0.15  # seconds that gaze takes to answer motion
SLOW_SPEED = 0.004  # long sides a second: motion that hardly counts
BRISK_SPEED = 0.02  # long sides a second: motion that makes a picture busy
LISTENER_SIGMA = 0.6  # of a face's size: how far around a listener the scene loses gaze
LEAST_UNEXPLAINED = 0.1  # no source is sought unless a speaker leaves this much of the sound unexplained
STILL_VIEWING = 5  # seconds for which a still picture is taken to have been in view


@dataclass(frozen=True, kw_only=True)
class Full(ReadOut, BaseModel):
    """Our own model: scene, motion, faces, who speaks and where sounds come from, as one calibrated density."""

    name: ClassVar[str] = "full"
    finds_speakers: ClassVar[bool] = True

    speaker_delay: float = parameter(0.4, "chosen", "Seconds that gaze takes to reach a new speaker", 0, 5)

    face_detector: FaceDetector = NETWORK_FACES
    speech_detector: SpeechDetector = NETWORK_SPEECH
    speaker_finder: SpeakerFinder = LIP_SYNCHRONY
    source_finder: SourceFinder = SOURCE_FINDER

    def __post_init__(self) -> None:
        check_parameters(self)

    def analyse(self, clip: Clip, request: Request) -> ClipResult:
        series = {"speech": speech_series(clip, detect_speech(clip, self.speech_detector))} if request.series else {}
        if not (request.maps or request.parts or request.tracks):
            return ClipResult(series=series)
        tracks, speakers = self._tracks(clip), self._speakers(clip)
        missing = {NO_SOUND: clip.sound is None, NO_FACES: request.tracks and not len(tracks)}
        return replace(
            self._mixture(clip, request) if request.maps or request.parts else ClipResult(),
            tracks=ClipFaces.of(clip, tracks, speakers.speaks) if request.tracks else None,
            series=series,
            notices=speakers.notices | {notice for notice in missing if missing[notice]},
            notices_if_any=speakers.notices_if_any,
        )

    def scenery(self, clip: Clip) -> Scenery:
        """The cues that are maps, on the coarse grid at the times of `slow_flow`."""
        times, shape = slow_flow(clip).times, clip.coarse_shape
        scene = smooth_in_time(scene_maps(clip), times, SCENE_SMOOTHING)
        recent_speed = smooth_in_time(object_speed(clip), times, MOTION_SMOOTHING, at=times - MOTION_DELAY)
        return Scenery(
            log_scene=np.log(resample(scene, shape, SHARP_SCENE_BLUR) + SCENE_FLOOR),
            log_wide_scene=np.log(resample(scene, shape, WIDE_SCENE_BLUR) + SCENE_FLOOR),
            log_motion=np.log1p(resample(recent_speed, shape, MOTION_BLUR) / np.float32(SLOW_SPEED)),
            listeners=self._listeners(clip, times),
            source=self._source(clip, times),
            busy=_share_in_motion(clip),
            since_cut=_since_cut(clip, times),
        )

    def people(self, clip: Clip) -> People:
        """The cues of each face, at `clip.times`."""
        tracks, speakers, long_side = self._tracks(clip), self._speakers(clip), max(clip.shape)
        speed = face_features.speed(clip, tracks)
        return People(
            eyes=tracks.faces[..., EYES] / long_side,
            mouth=tracks.faces[..., MOUTH] / long_side,
            size=tracks.sizes / long_side,
            speed=speed,
            log_network_mass=face_features.log_network_mass(clip, tracks),
            log_size=face_features.log_size(clip, tracks),
            centrality=face_features.centrality(clip, tracks),
            log_confidence=face_features.log_confidence(clip, tracks),
            log_mouth_motion=face_features.log_mouth_motion(clip, tracks, self.speaker_delay),
            log_speed=face_features.log_speed(speed),
            log_time_in_view=face_features.log_time_in_view(clip, tracks),
            presence=smooth_tracks(tracks.present, clip.times, PRESENCE_SMOOTHING),
            heard=self._a_moment_ago(clip, speakers.heard, clip.times),
            unheard=self._a_moment_ago(clip, speakers.unheard, clip.times),
            since_cut=_since_cut(clip, clip.times)[None],
        )

    def _mixture(self, clip: Clip, request: Request) -> ClipResult:
        """The map, its six parts, or both. In each frame, each part sums to its share of the map."""
        slow_times, people = slow_flow(clip).times, self.people(clip)
        scenery_parts, face_masses = self.scenery_parts(self.scenery(clip)), self.face_masses(people)
        maps = None
        if request.maps:
            background = sum(scenery_parts.values(), np.zeros(1, np.float32))
            maps = between_keys(resample(background, clip.shape), slow_times, clip.times)
            maps *= np.float32(np.prod(clip.coarse_shape) / np.prod(clip.shape))  # the finer grid keeps the same mass
            maps += self.paint_faces(people, sum(face_masses.values(), np.zeros(1)), clip.shape)
        if not request.parts:
            return ClipResult(maps=maps)
        parts = {name: between_keys(part, slow_times, clip.times) for name, part in scenery_parts.items()}
        parts |= {name: self.paint_faces(people, mass, clip.coarse_shape) for name, mass in face_masses.items()}
        total = sum(part.sum((1, 2), keepdims=True) for part in parts.values())
        parts = {name: part / total for name, part in parts.items()}
        return ClipResult(maps=maps, parts=parts, shares={name: part.sum((1, 2)) for name, part in parts.items()})

    def _tracks(self, clip: Clip) -> Tracks:
        return face_tracks(clip, self.face_detector)

    def _speakers(self, clip: Clip) -> Speakers:
        tracks = self._tracks(clip)
        speech = detect_speech(clip, self.speech_detector) if len(tracks) else None
        return find_speakers(clip, self.speaker_finder, tracks, speech)

    def _a_moment_ago(self, clip: Clip, turns: np.ndarray, times: np.ndarray) -> np.ndarray:
        """From (tracks, frames) to (tracks, times), delayed as gaze is."""
        return smooth_tracks(turns, clip.times, TURN_SMOOTHING, at=times - self.speaker_delay)

    def _listeners(self, clip: Clip, times: np.ndarray) -> np.ndarray:
        """(times, *coarse_shape): up to 1 on each face that keeps quiet while another is heard."""
        tracks, frames = self._tracks(clip), nearest_keys(clip.times, times)
        heard = self._a_moment_ago(clip, self._speakers(clip).heard, times)
        another_is_heard = (heard.sum(0) - heard).clip(0, 1)
        coarse_faces = tracks.faces[:, frames] / 2
        sigmas = np.maximum(LISTENER_SIGMA * coarse_faces[..., SIZE], 1)
        mass_for_a_peak_of_1 = 2 * np.pi * sigmas.prod(-1)
        masses = another_is_heard * tracks.present[:, frames] * mass_for_a_peak_of_1
        return np.minimum(paint_gaussians(coarse_faces[..., CENTRE], sigmas, masses, clip.coarse_shape), 1)

    def _source(self, clip: Clip, times: np.ndarray) -> np.ndarray:
        """(times, *coarse_shape): the source of whatever sound no speaker accounts for."""
        anyone_is_heard = np.interp(times, clip.times, self._speakers(clip).heard.sum(0)).clip(0, 1)
        unexplained = 1 - anyone_is_heard
        if clip.sound is None or unexplained.max() < LEAST_UNEXPLAINED:
            return np.zeros((len(times), *clip.coarse_shape), np.float32)
        return source_maps(clip, self.source_finder) * unexplained.astype(np.float32)[:, None, None]


def _share_in_motion(clip: Clip) -> np.ndarray:
    """At the times of `slow_flow`: how much of the picture moves briskly, the camera's motion included."""
    times, flow = slow_flow(clip)
    every_other_cell = flow[:, :, ::2, ::2]
    moving = magnitude(visible(every_other_cell)) > BRISK_SPEED * max(clip.coarse_shape)
    return smooth_in_time(moving.mean((1, 2)), times, BUSY_SMOOTHING)


def _since_cut(clip: Clip, times: np.ndarray) -> np.ndarray:
    """Seconds. A lone frame is a still picture, which is looked at for a while, not for the instant after a cut."""
    is_still = len(clip.times) == 1
    return times - clip.span.shot_start + STILL_VIEWING * is_still
