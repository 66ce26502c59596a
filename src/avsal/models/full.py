"""Our own audio-visual model. This file gathers the cues; read_out.py joins them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from avsal.core.maps import between_keys, nearest_keys, resample, smooth_in_time, unit_mass
from avsal.crossmodal.lips import LipReader
from avsal.crossmodal.onsets import sound_source
from avsal.cues.shared_cues import (
    NO_SOUND,
    face_tracks,
    network_frames,
    network_outputs,
    object_speed,
    scene_maps,
    slow_flow,
)
from avsal.cues.speakers import LIP_READER, mouths, sound_envelope, speaking
from avsal.media.clip import Clip, once_per_clip
from avsal.models.parameters import check_parameters, parameter
from avsal.models.read_out import People, ReadOut, Scenery
from avsal.vision.faces import CENTRE, CONFIDENCE, EYES, MOUTH, SIZE, blobs, profiles
from avsal.vision.motion import coarse_difference, magnitude, visible

SCENE_SMOOTHING = 0.12  # seconds
MOTION_DELAY, MOTION_SMOOTHING = 0.15, 0.35  # seconds
SLOW, BRISK = 0.004, 0.02  # long sides a second: motion that hardly counts, and that makes a picture busy


@dataclass(frozen=True, kw_only=True)
class Full(ReadOut):
    """Our own model: scene, motion, faces, who speaks and where sounds come from, as one calibrated density."""

    name: ClassVar[str] = "full"
    speaker_delay: float = parameter(0.4, "chosen", "Seconds that gaze takes to reach a new speaker", 0, 5)
    lips: LipReader = LIP_READER

    def __post_init__(self) -> None:
        check_parameters(self)

    def maps(self, clip: Clip) -> np.ndarray:
        key_times, people = slow_flow(clip)[0], self.people(clip)
        background = sum(self.scenery_parts(self.scenery(clip)).values(), np.zeros(1, np.float32))
        maps = between_keys(resample(background, clip.shape), key_times, clip.times)
        maps *= np.float32(np.prod(clip.coarse_shape) / np.prod(clip.shape))
        maps += self.paint_faces(people, sum(self.face_masses(people).values(), np.zeros(1)), clip.shape)
        return maps

    def cues(self, clip: Clip) -> dict[str, np.ndarray]:
        """The six parts. In each frame, each sums to its share of the map."""
        key_times, people = slow_flow(clip)[0], self.people(clip)
        parts = {
            name: between_keys(part, key_times, clip.times)
            for name, part in self.scenery_parts(self.scenery(clip)).items()
        }
        parts |= {
            name: self.paint_faces(people, mass, clip.coarse_shape) for name, mass in self.face_masses(people).items()
        }
        total = sum(part.sum((1, 2), keepdims=True) for part in parts.values())
        return {name: part / total for name, part in parts.items()}

    def speaking(self, clip: Clip) -> np.ndarray:
        """The probability that each face speaks, (tracks, frames)."""
        if clip.sound is None:
            clip.remarks.add(NO_SOUND)
        return speaking(clip, self.lips).speaks

    def scenery(self, clip: Clip) -> Scenery:
        (times, flow), shape = slow_flow(clip), clip.coarse_shape
        scene = smooth_in_time(scene_maps(clip), times, SCENE_SMOOTHING)
        sharp, wide = (np.log(resample(scene, shape, blur) + 1e-3) for blur in (0.008, 0.05))
        recent = smooth_in_time(object_speed(clip), times, MOTION_SMOOTHING, at=times - MOTION_DELAY)
        motion = np.log1p(resample(recent, shape, 0.015) / np.float32(SLOW))
        moving = magnitude(visible(flow[:, :, ::2, ::2])) > BRISK * max(shape)
        busy = smooth_in_time(moving.mean((1, 2)), times, 0.5)
        return Scenery(
            sharp,
            wide,
            motion,
            self._listeners(clip, times),
            self._source(clip, times),
            busy,
            _since_cut(clip, times),
        )

    def people(self, clip: Clip) -> People:
        tracks, side, times = face_tracks(clip), max(clip.shape), clip.times
        keys, scene = network_frames(clip), network_outputs(clip)[0]
        # The network's mass on each face, through a Gaussian window of the face's size.
        to_grid = np.divide(scene.shape[1:], clip.shape)[::-1]
        centres, spreads = (
            tracks.faces[:, keys, CENTRE] * to_grid,
            np.maximum(tracks.faces[:, keys, SIZE] * to_grid / 2, 1),
        )
        down, across = (profiles(centres[..., axis], spreads[..., axis], scene.shape[2 - axis]) for axis in (1, 0))
        mass = np.einsum("tkh,khw,tkw->kt", down, scene, across, optimize=True) * 2 * np.pi * spreads.prod(-1).T
        steps = np.diff(tracks.faces[..., CENTRE], axis=1, prepend=tracks.faces[:, :1, CENTRE])
        speed = smooth_in_time(np.linalg.norm(steps, axis=2).T * clip.rate / side, times, 0.3).T
        clues = [
            smooth_in_time(np.log(mass / 0.1 + 0.01), times[keys], 0.4, at=times).T,
            np.log(np.minimum(tracks.sizes / side, 0.25) / 0.1),
            -((tracks.faces[..., CENTRE] / clip.shape[::-1] - 0.5) ** 2).sum(-1),
            smooth_in_time(np.log(tracks.faces[..., CONFIDENCE].T / 0.8), times, 0.5).T,
            smooth_in_time(mouths(clip).activity.T, times, 0.3, at=times - self.speaker_delay).T + 1,
            np.log1p(speed / 0.03),
            np.log(smooth_in_time(tracks.present.T, times, 1.0).T + 0.01),
        ]
        return People(
            tracks.faces[..., EYES] / side,
            tracks.faces[..., MOUTH] / side,
            tracks.sizes / side,
            speed,
            np.stack(clues, -1),
            smooth_in_time(tracks.present.T, times, 0.08).T,
            self._turns(clip, times),
            _since_cut(clip, times)[None],
        )

    def _turns(self, clip: Clip, times: np.ndarray) -> np.ndarray:
        """Who was heard a moment ago, and who only seemed to speak: (tracks, times, 2)."""
        read = speaking(clip, self.lips)
        turns = np.stack([read.heard.T, read.unheard.T], -1)
        return smooth_in_time(turns, clip.times, 0.15, at=times - self.speaker_delay).swapaxes(0, 1)

    def _listeners(self, clip: Clip, times: np.ndarray) -> np.ndarray:
        tracks, frames = face_tracks(clip), nearest_keys(clip.times, times)
        heard, faces = self._turns(clip, times)[..., 0], tracks.faces[:, frames] / 2
        listening = (heard.sum(0) - heard).clip(0, 1)
        spreads = np.maximum(0.6 * faces[..., SIZE], 1)
        areas = 2 * np.pi * spreads.prod(-1) * tracks.present[:, frames]
        return np.minimum(blobs(faces[..., CENTRE], spreads, listening * areas, clip.coarse_shape), 1)

    def _source(self, clip: Clip, times: np.ndarray) -> np.ndarray:
        """The source of whatever sound no speaker accounts for."""
        unexplained = 1 - np.interp(times, clip.times, speaking(clip, self.lips).heard.sum(0)).clip(0, 1)
        if clip.sound is None:
            clip.remarks.add(NO_SOUND)
        if clip.sound is None or unexplained.max() < 0.1:
            return np.zeros((len(times), *clip.coarse_shape), np.float32)
        return _sound_source(clip) * unexplained.astype(np.float32)[:, None, None]


def _since_cut(clip: Clip, times: np.ndarray) -> np.ndarray:
    """A lone frame is a still picture, which is looked at for seconds, not for the instant after a cut."""
    return times - clip.span.shot_start + 5 * (len(clip.times) == 1)


@once_per_clip
def _sound_source(clip: Clip) -> np.ndarray:
    envelope, grid = sound_envelope(clip), (clip.shape[0] // 4, clip.shape[1] // 4)
    assert envelope is not None
    change = resample(coarse_difference(clip.grey, 1, grid), grid, 0.012)
    found = sound_source(change, envelope, clip.times - 0.5 / clip.rate, slow_flow(clip)[0])
    # People look at the thing that sounds, not at the air that it moves through.
    place = resample(found, clip.coarse_shape, 0.03) * np.sqrt(scene_maps(clip))
    return unit_mass(place) * found.sum((1, 2), keepdims=True)
