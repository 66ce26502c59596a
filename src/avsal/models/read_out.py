"""How `full` joins its cues: a mixture of six parts, whose masses compete for the gaze.

Each part is a product of powers of the cues, so its logarithm is linear in the weights.
"""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np

from avsal.core.maps import Shape, cell_centres, centre_gaussian, logistic, paint_gaussians
from avsal.cues.face_features import USUAL_SIZE
from avsal.models.parameters import fitted, parameter

FITTED = fitted("full")
WEIGHT_LIMIT = 20  # no weight may be further from 0
LOG_MASS_LIMIT = 30  # no factor of a mass is further from 1 than e to this power, so float32 holds any mixture
LOG_RANGE = 25  # nats under its peak at which a part is floored, to keep clear of denormal numbers
LEAST_CONTRAST = 1e-4  # of motion against the rest of the picture, so that its logarithm exists
CUT_SETTLING = 0.5  # seconds in which the pull of the centre after a cut falls by a factor of e
HEAD_START = 0.05  # seconds added to the time since a cut, so that faces have some mass in a shot's first frame
AIMED_SIZES = (0.06, 0.22)  # long sides: the range of face sizes over which the aim of gaze changes
HALO = 0.03  # long sides: the sigma that a loose look at a face adds to a tight one's
LEAST_SIGMA = 0.5  # cells


def _weight(name: str, help: str) -> float:
    return parameter(FITTED[name], "fitted", help, -WEIGHT_LIMIT, WEIGHT_LIMIT)


def _chosen(default: float, help: str) -> float:
    return parameter(default, "chosen", help, -WEIGHT_LIMIT, WEIGHT_LIMIT)


@dataclass(frozen=True, kw_only=True)
class Scenery:
    """Cues on the coarse grid at a few frames a second: (frames, height, width), or (frames,) for the last two."""

    log_scene: np.ndarray  # the network's map, over a uniform one
    log_wide_scene: np.ndarray  # the same, blurred
    log_motion: np.ndarray  # speed against the camera's, a moment ago; 0 at rest
    faces: np.ndarray  # up to 1 on each face
    source: np.ndarray  # where the sound comes from; sums to how far that is trusted
    busy: np.ndarray  # from 0 to 1: how much of the picture moves, the camera's motion included
    since_cut: np.ndarray  # seconds

    def at(self, frames: np.ndarray) -> Self:
        """Only the frames of those indices."""
        return type(self)(**{field.name: getattr(self, field.name)[frames] for field in fields(self)})


@dataclass(frozen=True, kw_only=True)
class FaceCues:
    """Cues of each face, (tracks, frames) unless marked. Lengths are in long sides of the picture."""

    eyes: np.ndarray  # (tracks, frames, 2): x and y
    mouth: np.ndarray  # (tracks, frames, 2)
    size: np.ndarray
    speed: np.ndarray  # long sides a second
    presence: np.ndarray  # from 0 to 1
    turned_away: np.ndarray  # from 0 to 1, for the back of a head
    heard: np.ndarray  # the probability that it had the turn a moment ago, and was heard
    unheard: np.ndarray  # the probability that it only seemed to speak then
    since_cut: np.ndarray  # (1, frames), in seconds
    # The functions of these names in cues/face_features.py say what each is.
    log_network_mass: np.ndarray
    log_size: np.ndarray
    centrality: np.ndarray
    log_confidence: np.ndarray
    log_mouth_motion: np.ndarray
    log_speed: np.ndarray
    log_time_in_view: np.ndarray

    def at(self, frames: np.ndarray) -> Self:
        """Only the frames of those indices."""
        return type(self)(**{field.name: getattr(self, field.name)[:, frames] for field in fields(self)})

    def only(self, tracks: np.ndarray) -> Self:
        """Only the faces of those indices."""
        return replace(self, **{name: values[tracks] for name, values in vars(self).items() if name != "since_cut"})


class Gaussians(NamedTuple):
    """As `paint_gaussians` takes them."""

    centres: np.ndarray  # (count, frames, 2): x and y in cells
    sigmas: np.ndarray  # (count, frames, 2)
    masses: np.ndarray  # (count, frames)


@dataclass(frozen=True, kw_only=True)
class ReadOut:
    """The weights. A log mass is relative to the scene part, whose mass is 1."""

    scene_sharpness: float = _weight("scene_sharpness", "Power of the network's map in the scene part")
    scene_context: float = _weight("scene_context", "Power of the network's blurred map in the scene part")
    scene_softening: float = _weight("scene_softening", "Power moved from the sharp to the blurred map when all moves")
    scene_motion: float = _weight("scene_motion", "Power of motion in the scene part")
    scene_pull: float = _weight("scene_pull", "Strength of the centre bias in the scene part")
    scene_faces: float = _weight("scene_faces", "How much the scene and motion parts leave faces to the faces part")
    motion_mass: float = _weight("motion_mass", "Log mass of the motion part")
    motion_sharpness: float = _weight("motion_sharpness", "Power of motion in the motion part")
    motion_scene: float = _weight("motion_scene", "Power of the network's map in the motion part")
    motion_pull: float = _weight("motion_pull", "Strength of the centre bias in the motion part")
    motion_gain: float = _weight("motion_gain", "Power of motion's contrast in the mass of the motion part")
    center_mass: float = _weight("center_mass", "Log mass of the steady centre bias")
    center_spread: float = _weight("center_spread", "Log sigma of the steady centre bias, as a share of each side")
    cut_mass: float = _weight("cut_mass", "Log mass of the return to the centre at a cut")
    cut_spread: float = _weight("cut_spread", "Log sigma of the return to the centre at a cut, as a share of each side")
    source_mass: float = _chosen(1.0, "Log mass of a trusted sound source that is not a speaker")
    face_mass: float = _weight("face_mass", "Log mass of a usual face")
    face_network: float = _weight("face_network", "Power of the network's map on a face, in that face's mass")
    face_size: float = _weight("face_size", "Power of a face's size in its mass")
    face_off_center: float = _weight("face_off_center", "Strength of the centre bias in a face's mass")
    face_confidence: float = _weight("face_confidence", "Power of the detector's confidence in a face's mass")
    face_mouth_motion: float = _weight("face_mouth_motion", "Power of a face's mouth motion in its mass")
    face_speed: float = _weight("face_speed", "Power of a face's speed over the picture in its mass")
    face_age: float = _weight("face_age", "Power of a face's time in view in its mass")
    face_back: float = _weight("face_back", "What being turned away adds to the log mass of a face")
    face_crowding: float = _weight("face_crowding", "Log odds that faces share one mass rather than add theirs")
    face_delay: float = _weight("face_delay", "Log of the seconds that gaze takes to find faces after a cut")
    face_aim: float = _weight("face_aim", "Where on a face gaze falls, from the eyes at 0 to the mouth at 1")
    face_aim_size: float = _weight("face_aim_size", "How far gaze moves towards the mouth with the log size of a face")
    face_width: float = _weight("face_width", "Log sigma of gaze across a face, as a share of the face's size")
    face_height: float = _weight("face_height", "Log sigma of gaze down a face, as a share of the face's size")
    face_scatter: float = _weight("face_scatter", "Log sigma of gaze on the smallest face, as a share of the long side")
    face_smear: float = _weight("face_smear", "Log of the seconds of a moving face's path that gaze spreads over")
    face_halo: float = _weight("face_halo", "Log odds that a look at a face lands loosely around it")
    speaker_gain: float = _weight("speaker_gain", "What being heard adds to the log mass of a face")
    # The viewers that these were fitted on probably had no sound, and viewers who hear look at speakers more.
    speaker_hearing: float = _chosen(0.4, "Added to speaker_gain, for viewers who hear the sound")
    speaker_seen: float = _weight("speaker_seen", "What seeming to speak, unheard, adds to the log mass of a face")

    def scenery_parts(self, cues: Scenery) -> dict[str, np.ndarray]:
        """The four parts that are not faces, each (frames, height, width) and summing to its mass."""
        rows, columns = cues.log_scene.shape[1:]
        squared_radius = cell_centres(rows)[:, None] ** 2 + cell_centres(columns) ** 2
        on_faces = self.scene_faces * cues.faces
        return {
            "scene": self._scene_part(cues, log_prior=-self.scene_pull * squared_radius - on_faces),
            "motion": self._motion_part(cues, log_prior=-self.motion_pull * squared_radius - on_faces),
            "source": cues.source * np.float32(np.exp(self.source_mass)),
            "center": self._center_part(cues),
        }

    def _scene_part(self, cues: Scenery, log_prior: np.ndarray) -> np.ndarray:
        softening = (self.scene_softening * cues.busy)[:, None, None]
        sharp = (self.scene_sharpness - softening) * cues.log_scene
        wide = (self.scene_context + softening) * cues.log_wide_scene
        return _softmax(sharp + wide + self.scene_motion * cues.log_motion + log_prior)

    def _motion_part(self, cues: Scenery, log_prior: np.ndarray) -> np.ndarray:
        density = _softmax(self.motion_sharpness * cues.log_motion + self.motion_scene * cues.log_scene + log_prior)
        # In a picture at rest this would be a second scene part, so its mass follows how far motion stands out.
        contrast = (density * cues.log_motion).sum((1, 2)) - cues.log_motion.mean((1, 2))
        log_mass = self.motion_mass + self.motion_gain * np.log(np.maximum(contrast, LEAST_CONTRAST))
        return _with_mass(density, log_mass)

    def _center_part(self, cues: Scenery) -> np.ndarray:
        shape = cues.log_scene.shape[1:]
        steady = centre_gaussian(shape, float(np.exp(self.center_spread)))
        after_cut = centre_gaussian(shape, float(np.exp(self.cut_spread)))
        steady_part = _with_mass(steady / steady.sum(), np.array([self.center_mass]))
        return steady_part + _with_mass(after_cut / after_cut.sum(), self.cut_mass - cues.since_cut / CUT_SETTLING)

    def face_masses(self, faces: FaceCues) -> dict[str, np.ndarray]:
        """(tracks, frames): what each face draws as a face, and what it draws on top of that by speaking."""
        log_appeal = (
            self.face_network * faces.log_network_mass
            + self.face_size * faces.log_size
            + self.face_off_center * faces.centrality
            + self.face_confidence * faces.log_confidence
            + self.face_mouth_motion * faces.log_mouth_motion
            + self.face_speed * faces.log_speed
            + self.face_age * faces.log_time_in_view
            + self.face_back * faces.turned_away
        )
        log_speech_gain = (self.speaker_gain + self.speaker_hearing) * faces.heard + self.speaker_seen * faces.unheard
        if_silent = faces.presence * _bounded_exp(log_appeal)
        with_speech = faces.presence * _bounded_exp(log_appeal + log_speech_gain)

        share_found = 1 - np.exp(-(faces.since_cut + HEAD_START) / np.exp(self.face_delay))
        crowding = (1 + with_speech.sum(0)) ** logistic(np.array(self.face_crowding))
        scale = np.exp(self.face_mass) * share_found / crowding
        return {
            "faces": scale * np.minimum(if_silent, with_speech),
            "speaker": scale * np.maximum(with_speech - if_silent, 0),
        }

    def face_gaussians(self, faces: FaceCues, masses: np.ndarray, long_side: int) -> Gaussians:
        """A tight and a loose Gaussian for each face, from (tracks, frames) masses, with `long_side` in cells."""
        aim = self.face_aim + self.face_aim_size * np.log(faces.size.clip(*AIMED_SIZES) / USUAL_SIZE)
        centres = faces.eyes + aim[..., None] * (faces.mouth - faces.eyes)

        over_the_face = faces.size[..., None] * np.exp([self.face_width, self.face_height])
        scatter = np.hypot(np.exp(self.face_scatter), np.exp(self.face_smear) * faces.speed)
        tight = np.hypot(over_the_face, scatter[..., None])
        loose = np.hypot(tight, HALO)
        loose_share = logistic(np.array(self.face_halo))
        return Gaussians(
            centres=long_side * np.concatenate([centres, centres]),
            sigmas=np.maximum(long_side * np.concatenate([tight, loose]), LEAST_SIGMA),
            masses=np.concatenate([(1 - loose_share) * masses, loose_share * masses]),
        )

    def paint_faces(self, faces: FaceCues, masses: np.ndarray, shape: Shape) -> np.ndarray:
        """(frames, *shape) maps in which each face has its mass, from (tracks, frames)."""
        return paint_gaussians(*self.face_gaussians(faces, masses, max(shape)), shape)


def _softmax(logs: np.ndarray) -> np.ndarray:
    values = np.exp(np.maximum(logs - logs.max((1, 2), keepdims=True), -LOG_RANGE))
    return values / values.sum((1, 2), keepdims=True)


def _bounded_exp(logs: np.ndarray) -> np.ndarray:
    return np.exp(logs.clip(-LOG_MASS_LIMIT, LOG_MASS_LIMIT))


def _with_mass(densities: np.ndarray, log_masses: np.ndarray) -> np.ndarray:
    return densities * _bounded_exp(log_masses).astype(np.float32)[:, None, None]
