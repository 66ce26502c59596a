"""The likelihood of gaze under `full`. The density is the read-out's own, taken only where someone looked."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.maps import gaussian_profiles
from avsal.fitting.optimiser import Prior
from avsal.fitting.sample import STRAY_LOOKS, SampledFrame
from avsal.models.full import Full
from avsal.models.lag import lingering_share
from avsal.models.read_out import FaceCues, ReadOut, Scenery

# Sigmas of the prior. Viewers' habits hold from one video to the next, so a little gaze may move those far. What the
# other weights learn from one video is mostly true of that video alone.
USUAL_SIGMA = 0.15
SIGMAS = {
    **dict.fromkeys(("face_aim", "face_mass"), 1.0),
    **dict.fromkeys(("face_width", "face_height", "face_scatter", "face_halo", "face_delay"), 0.5),
    **dict.fromkeys(("scene_faces", "speaker_gain", "motion_mass", "center_mass", "cut_mass", "source_mass"), 0.7),
    **dict.fromkeys(("scene_pull", "motion_pull", "face_off_center"), 1.5),
    "carry_over": 0.07,
}
FITTED = (*(field.name for field in fields(ReadOut) if field.name != "speaker_hearing"), "carry_over")
FACE_WEIGHTS = tuple(name for name in FITTED if name.startswith(("face_", "speaker_")))
SCENERY_WEIGHTS = tuple(name for name in FITTED if name not in (*FACE_WEIGHTS, "carry_over"))

MOST_FACES = 12  # in a frame; those that draw the least gaze are left out
BATCH_FRAMES = 40  # whose maps fit in the processor's cache

Weights = tuple[tuple[str, float], ...]


class FullCues(NamedTuple):
    """Each has one frame."""

    scenery: Scenery
    faces: FaceCues


class Term(NamedTuple):
    """Some of the mixture's parts, summed."""

    density: np.ndarray  # at each point, over a uniform map's, and times their mass
    mass: np.ndarray  # in each point's frame


class FullLikelihood:
    """Called with the parameters' values, it gives (points,): the logarithm of each one's density over a uniform map's.

    `model` has the values that the prior pulls towards, and those that are not fitted. The map that lingers over a cut
    stays that of the model that the frames were sampled with.
    """

    def __init__(self, model: Full, frames: Sequence[SampledFrame]) -> None:
        declared = {field.name: field.metadata for field in fields(model)}
        lowest, highest = np.array([declared[name]["range"] for name in FITTED], float).T
        sigmas = np.array([SIGMAS.get(name, USUAL_SIGMA) for name in FITTED])
        self.prior = Prior(np.array([getattr(model, name) for name in FITTED], float), sigmas, lowest, highest)

        batches = []
        for _, same_shape in groupby(frames, lambda frame: frame.shape):
            run = list(same_shape)
            batches += [FrameBatch(run[first : first + BATCH_FRAMES]) for first in range(0, len(run), BATCH_FRAMES)]
        self._since_cut = np.concatenate([batch.scenery.since_cut[batch.frame] for batch in batches])
        self._lingering_density = np.concatenate([frame.lingering_density for frame in frames])

        # A step of the finite differences changes one of the two terms, and the other is remembered.
        @lru_cache(maxsize=16)
        def term(method: Any, weights: Weights) -> Term:
            read_out = ReadOut(speaker_hearing=model.speaker_hearing, **dict(weights))
            return Term(*map(np.concatenate, zip(*(method(batch, read_out) for batch in batches), strict=True)))

        self._term = term

    @staticmethod
    def read_cues(model: Full, clip: Clip, frames: np.ndarray, points: list[np.ndarray]) -> list[FullCues]:
        scenery, faces = model.scenery(clip, clip.times[frames]), model.face_cues(clip).at(frames)
        masses = sum(model.face_masses(faces).values(), np.zeros(1))
        cues = []
        for index in range(len(frames)):
            tracks = np.argsort(-masses[:, index], kind="stable")[:MOST_FACES]
            seen = tracks[masses[tracks, index] > 0]
            cues.append(FullCues(scenery.at(np.array([index])), faces.at(np.array([index])).only(seen)))
        return cues

    def parameters(self, values: np.ndarray) -> dict[str, float]:
        return dict(zip(FITTED, values.tolist(), strict=True))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        named = self.parameters(values)
        scenery = self._term(FrameBatch.scenery_term, tuple((name, named[name]) for name in SCENERY_WEIGHTS))
        faces = self._term(FrameBatch.face_term, tuple((name, named[name]) for name in FACE_WEIGHTS))
        density = (scenery.density + faces.density) / (scenery.mass + faces.mass)
        lingering = lingering_share(self._since_cut, named["carry_over"])
        return np.log((1 - lingering) * density + lingering * self._lingering_density + STRAY_LOOKS)


class FrameBatch:
    """A few frames of one shape, with their cues stacked as those of a clip are."""

    def __init__(self, frames: Sequence[SampledFrame]) -> None:
        self.shape = frames[0].shape
        self.scenery = _stacked([frame.cues.scenery for frame in frames], axis=0)
        tracks = max(len(frame.cues.faces.size) for frame in frames)
        self.faces = _stacked([_padded(frame.cues.faces, tracks) for frame in frames], axis=1)
        self.frame = np.repeat(np.arange(len(frames)), [len(frame.points) for frame in frames])  # of each point
        self.x, self.y = np.concatenate([frame.points for frame in frames]).astype(int).T

    def scenery_term(self, read_out: ReadOut) -> Term:
        maps = sum(read_out.scenery_parts(self.scenery).values(), np.zeros(1, np.float32))
        _, rows, columns = maps.shape
        at_points = maps[self.frame, self.y * rows // self.shape[0], self.x * columns // self.shape[1]]
        return Term(at_points * np.float64(rows * columns), maps.sum((1, 2))[self.frame])

    def face_term(self, read_out: ReadOut) -> Term:
        face_masses = sum(read_out.face_masses(self.faces).values(), np.zeros(1))
        centres, sigmas, masses = read_out.face_gaussians(self.faces, face_masses, max(self.shape))
        across = gaussian_profiles(centres[..., 0], sigmas[..., 0], self.shape[1])[:, self.frame, self.x]
        down = gaussian_profiles(centres[..., 1], sigmas[..., 1], self.shape[0])[:, self.frame, self.y]
        return Term((masses[:, self.frame] * across * down).sum(0) * np.prod(self.shape), masses.sum(0)[self.frame])


def _stacked(cues: Sequence[Any], axis: int) -> Any:
    joined = {name: np.concatenate([getattr(each, name) for each in cues], axis) for name in vars(cues[0])}
    return replace(cues[0], **joined)


def _padded(faces: FaceCues, tracks: int) -> FaceCues:
    """With absent faces added, up to that many tracks."""
    missing = tracks - len(faces.size)
    by_track = {name: values for name, values in vars(faces).items() if name != "since_cut"}
    absent = {name: np.zeros((missing, *values.shape[1:]), values.dtype) for name, values in by_track.items()}
    return replace(faces, **{name: np.concatenate([values, absent[name]]) for name, values in by_track.items()})
