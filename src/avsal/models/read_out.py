"""How `full` joins its cues: a mixture of six parts, whose masses compete for the gaze.

Each part is a product of powers of the cues, so its logarithm is linear in the weights.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from avsal.core.maps import cell_centres, centre_gaussian, logistic
from avsal.media.geometry import Shape
from avsal.models.parameters import fitted, parameter
from avsal.vision.faces import blobs

FITTED = fitted("full")
FACE_CLUES = ("network", "size", "off_center", "confidence", "stirring", "speed", "age")
HALO = 0.03  # of the long side
SETTLING = 0.5  # seconds in which the pull of the centre after a cut falls by a factor of e


def _weight(name: str, help: str) -> float:
    return parameter(FITTED[name], "fitted", help, -20, 20)


@dataclass(frozen=True)
class Scenery:
    """Cues that are maps, on the coarse grid at a few frames a second. The first axis is frames."""

    log_scene: np.ndarray  # the network's map, over a uniform one
    log_wide_scene: np.ndarray  # the same, blurred
    log_motion: np.ndarray  # speed against the camera's, a moment ago; 0 at rest
    listeners: np.ndarray  # up to 1 on the faces of those who keep quiet while another is heard
    source: np.ndarray  # where the sound comes from; sums to how far that is trusted
    busy: np.ndarray  # from 0 to 1: how much of the picture moves, the camera's motion included
    since_cut: np.ndarray

    def at(self, frames: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[frames] for field in fields(self)))


@dataclass(frozen=True)
class People:
    """Cues of each face. The first two axes are tracks and frames; lengths are over the picture's long side."""

    eyes: np.ndarray  # x and y
    mouth: np.ndarray
    size: np.ndarray
    speed: np.ndarray  # a second
    clues: np.ndarray  # FACE_CLUES
    presence: np.ndarray  # from 0 to 1
    speaking: np.ndarray  # heard and unheard, from 0 to 1, a moment ago
    since_cut: np.ndarray  # (1, frames)

    def at(self, frames: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[:, frames] for field in fields(self)))


@dataclass(frozen=True, kw_only=True)
class ReadOut:
    """The weights. Masses are logarithms, relative to the scene's."""

    scene_sharpness: float = _weight("scene_sharpness", "The power of the network's map in the scene part")
    scene_context: float = _weight("scene_context", "The power of its blurred copy there")
    scene_softening: float = _weight("scene_softening", "How much of that power passes to the copy in a busy picture")
    scene_motion: float = _weight("scene_motion", "The power of motion there")
    scene_pull: float = _weight("scene_pull", "The pull of the centre there")
    scene_listeners: float = _weight("scene_listeners", "How much it and the motion part turn from listeners")
    motion_mass: float = _weight("motion_mass", "The mass of the motion part")
    motion_sharpness: float = _weight("motion_sharpness", "The power of motion in it")
    motion_scene: float = _weight("motion_scene", "The power of the network's map in it")
    motion_pull: float = _weight("motion_pull", "The pull of the centre in it")
    motion_gain: float = _weight("motion_gain", "How its mass grows as motion stands out more")
    center_mass: float = _weight("center_mass", "The mass of the centre part")
    center_spread: float = _weight("center_spread", "The logarithm of its deviation, over each side")
    cut_mass: float = _weight("cut_mass", "The mass of the return to the centre, at a cut")
    cut_spread: float = _weight("cut_spread", "The logarithm of its deviation")
    source_mass: float = parameter(1.0, "chosen", "The mass of a trusted sound source that is not a speaker", -20, 20)
    face_mass: float = _weight("face_mass", "The mass of a face")
    face_network: float = _weight("face_network", "The power of the network's mass on that face")
    face_size: float = _weight("face_size", "The power of its size")
    face_off_center: float = _weight("face_off_center", "The pull of the centre on it")
    face_confidence: float = _weight("face_confidence", "The power of the detector's confidence")
    face_stirring: float = _weight("face_stirring", "The power of the change at its mouth")
    face_speed: float = _weight("face_speed", "The power of its speed over the picture")
    face_age: float = _weight("face_age", "The power of how long it stays in view")
    face_crowding: float = _weight("face_crowding", "The log odds that faces share one mass rather than add theirs")
    face_delay: float = _weight("face_delay", "The logarithm of the seconds that gaze takes to find faces after a cut")
    face_aim: float = _weight("face_aim", "Where on a face gaze falls, from the eyes at 0 to the mouth at 1")
    face_aim_size: float = _weight("face_aim_size", "How that moves with the logarithm of its size")
    face_width: float = _weight("face_width", "The logarithm of its deviation across, over the face's size")
    face_height: float = _weight("face_height", "And down")
    face_scatter: float = _weight("face_scatter", "The logarithm of the least deviation, over the long side")
    face_smear: float = _weight("face_smear", "The logarithm of the seconds of its travel that gaze spreads over")
    face_halo: float = _weight("face_halo", "The log odds that a look at a face lands loosely around it")
    speaker_gain: float = _weight("speaker_gain", "What being heard adds to the logarithm of a face's mass")
    # The viewers that these were fitted on probably had no sound, and viewers who hear look at speakers more.
    speaker_hearing: float = parameter(
        0.4, "chosen", "Added to it and to scene_listeners, for viewers who hear", -20, 20
    )
    speaker_seen: float = _weight("speaker_seen", "What only seeming to speak adds")

    def scenery_parts(self, cues: Scenery) -> dict[str, np.ndarray]:
        shape = cues.log_scene.shape[1:]
        off_center = cell_centres(shape[0])[:, None] ** 2 + cell_centres(shape[1]) ** 2
        passed = (self.scene_softening * cues.busy)[:, None, None]
        ignored = (self.scene_listeners + self.speaker_hearing) * cues.listeners
        scene = _softmax(
            (self.scene_sharpness - passed) * cues.log_scene + (self.scene_context + passed) * cues.log_wide_scene
            + self.scene_motion * cues.log_motion - self.scene_pull * off_center - ignored
        )  # fmt: skip
        motion = _softmax(
            self.motion_sharpness * cues.log_motion
            + self.motion_scene * cues.log_scene
            - self.motion_pull * off_center
            - ignored
        )
        # In a picture at rest the motion part would be a second scene part, so it gets no mass.
        standing_out = (motion * cues.log_motion).sum((1, 2)) - cues.log_motion.mean((1, 2))
        motion_mass = np.exp(self.motion_mass) * np.maximum(standing_out, 1e-4) ** self.motion_gain
        steady, returning = (
            centre_gaussian(shape, np.exp(spread).item()) for spread in (self.center_spread, self.cut_spread)
        )
        cut_mass = np.exp(self.cut_mass - np.minimum(cues.since_cut / SETTLING, 30))
        return {
            "scene": scene,
            "motion": _scaled(motion, motion_mass),
            "source": cues.source * np.float32(np.exp(self.source_mass)),
            "center": steady * np.float32(np.exp(self.center_mass) / steady.sum())
            + _scaled(returning / returning.sum(), cut_mass),
        }

    def face_masses(self, people: People) -> dict[str, np.ndarray]:
        """(tracks, frames): what each face draws as a face, and what it draws on top of that by speaking."""
        weights = [getattr(self, f"face_{clue}") for clue in FACE_CLUES]
        plain = people.presence * np.exp(people.clues @ weights)
        total = plain * np.exp(people.speaking @ (self.speaker_gain + self.speaker_hearing, self.speaker_seen))
        found = 1 - np.exp(-(people.since_cut + 0.05) / np.exp(self.face_delay))
        scale = np.exp(self.face_mass) * found / (1 + total.sum(0)) ** logistic(np.array(self.face_crowding))
        return {"faces": scale * np.minimum(plain, total), "speaker": scale * np.maximum(total - plain, 0)}

    def face_blobs(self, people: People, masses: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The centres, deviations and masses of a tight and a loose Gaussian for each face, on a grid `side` long."""
        aim = self.face_aim + self.face_aim_size * np.log(people.size.clip(0.06, 0.22) / 0.1)
        centres = people.eyes + aim[..., None] * (people.mouth - people.eyes)
        least = np.hypot(np.exp(self.face_scatter), np.exp(self.face_smear) * people.speed)[..., None]
        tight = np.hypot(people.size[..., None] * np.exp([self.face_width, self.face_height]), least)
        loose, share = np.hypot(tight, HALO), logistic(np.array(self.face_halo))
        deviations = np.maximum(side * np.concatenate([tight, loose]), 0.5)
        return (
            side * np.concatenate([centres, centres]),
            deviations,
            np.concatenate([(1 - share) * masses, share * masses]),
        )

    def paint_faces(self, people: People, masses: np.ndarray, shape: Shape) -> np.ndarray:
        return blobs(*self.face_blobs(people, masses, max(shape)), shape)


def _softmax(logs: np.ndarray) -> np.ndarray:
    values = np.exp(np.maximum(logs - logs.max((1, 2), keepdims=True), -25))
    return values / values.sum((1, 2), keepdims=True)


def _scaled(maps: np.ndarray, masses: np.ndarray) -> np.ndarray:
    return maps * masses.astype(np.float32)[:, None, None]
