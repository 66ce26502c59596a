"""Fit the parameters of MMS that the paper's text does not give.

Four groups are searched apart, each with the others at their starting values, so that one table of scores serves
every fold. The starting values and the grids were narrowed in trials on all the data.
The data are too few to trust the best single candidate, so each is averaged with those like it.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import corpus
import duets
import numpy as np
from duets import Duet

from avsal.clips.clip import Clip
from avsal.clips.splitting import split
from avsal.core.library_threads import single_threaded_libraries
from avsal.core.maps import unit_mass
from avsal.cues.regions import region_motion
from avsal.engine.analysis import to_densities
from avsal.media.source import open_source
from avsal.models.mms import MMS, audio_trust
from avsal.scoring import metrics

START = {
    "spatial_blur": 0.04, "temporal_blur": 0.02, "spatial_tau": -3.0, "temporal_tau": 1.5,
    "velocity_rows": 8, "acceleration_rows": 25, "mfcc_count": 1, "kernel_width": 0.5, "regularisation": 0.0001,
    "detrending": 0.15, "read_out": "weighted", "audio_blur": 0.06, "audio_smoothing": 0.1, "audio_tau": 1.0,
    "correlation_power": 2.0,
}  # fmt: skip
# A wider blur would fade the rim so far as to be a centre bias, which MMS does not have.
VISUAL = {
    "spatial_blur": [0.02, 0.04],
    "temporal_blur": [0.02, 0.025, 0.033],
    "spatial_tau": [-3.0, -1.0],
    "temporal_tau": [1.5, 3.0],
}
FEATURES = {
    "velocity_rows": [8, 25],
    "acceleration_rows": [8, 16, 25],
    "detrending": [0.0, 0.15],
    "kernel_width": [0.5, 1.0],
}
CORRELATION = {"mfcc_count": [1, 4], "regularisation": [1e-4, 1e-2], "read_out": ["visual", "weighted"]}
AUDIO_MAP = {
    "correlation_power": [1.0, 2.0],
    "audio_blur": [0.042, 0.06],
    "audio_smoothing": [0.1, 1.0],
    "audio_tau": [0.0, 1.0],
}

CLEAR_SHIFT = 0.02  # of the map's mass; a larger shift towards the sound earns little more
LIKENESS = 0.15  # how much a candidate counts towards one that differs in one parameter
GAZE_FOLDS = 6
EVERY = 8  # of the frames, that are scored


@dataclass
class Piece:
    """A clip's maps under many candidates, which share whatever their parameters do not change."""

    clip: Clip
    picture: Clip  # holds the cues of the picture, which both videos of a duet share
    known: dict = field(default_factory=dict)

    @property
    def frames(self) -> np.ndarray:
        return np.arange(self.clip.span.shared_before, len(self.clip.times), EVERY)

    def maps(self, model: MMS) -> np.ndarray:
        """Those of `model.maps(clip)[frames]`."""
        parts = {
            "spatial": self._once(model, ["spatial_blur"], lambda: model.spatial(self.picture)[self.frames]),
            "temporal": self._once(model, ["temporal_blur"], lambda: model.temporal(self.picture)[self.frames]),
        }
        if model.component == "all" and audio_trust(self.clip):
            regions = region_motion(self.picture, model.regions)
            correlations = self._once(model, [*FEATURES, *CORRELATION], lambda: model.correlations(self.clip, regions))
            parts["audio"] = model.paint(self.picture, regions, correlations)[self.frames]
        return model.join(self.clip, parts)

    def _once(self, model: MMS, names: list[str], compute):
        key = tuple((name, getattr(model, name)) for name in names)
        if key not in self.known:
            self.known[key] = compute()
        return self.known[key]


def gaze_scores(film: corpus.Film, models: list[MMS]) -> np.ndarray:
    """Each model's NSS."""
    scores = [[] for _ in models]
    for clip in film.clips:
        piece, corner = Piece(clip, clip), (clip.area[1].start, clip.area[0].start)
        looks = [corpus.gaze_points(film, clip, frame).astype(int) + corner for frame in piece.frames]
        for own, model in zip(scores, models, strict=True):
            maps = to_densities(clip, piece.maps(model))
            own += [metrics.nss(one, points) for one, points in zip(maps, looks, strict=True) if len(points) >= 2]
    return np.mean(scores, axis=1)


def shifts(duet: Duet, models: list[MMS]) -> np.ndarray:
    """For each model, how much more of its map's mass lies on the left with the left sound than with the right."""
    moved = [[] for _ in models]
    for clip, other in zip(split(open_source(duet.left)), split(open_source(duet.right)), strict=False):
        pieces = Piece(clip, clip), Piece(replace(clip, sound=other.sound, _results={}), clip)
        middle = (clip.whole_shape[1] // 2 - clip.area[1].start) // 2  # in coarse cells
        for own, model in zip(moved, models, strict=True):
            with_left, with_right = (unit_mass(piece.maps(model))[..., :middle].sum((1, 2)) for piece in pieces)
            own.extend(with_left - with_right)
    return np.mean(moved, axis=1)


@dataclass
class Search:
    """Candidates for one group of parameters. Each table has their scores under (folder or kind, video)."""

    candidates: list[dict]
    nss: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)
    following: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)

    def best(self, hidden: set[str]) -> dict:
        """The visual candidate with the best NSS, or the audio one that follows best and loses no NSS to the start."""
        nss = self._total(self.nss, hidden)
        if not self.following:
            return self.candidates[self._with_neighbours(nss).argmax()]
        start = self.candidates.index({name: START[name] for name in self.candidates[0]})
        merit = self._with_neighbours(self._total(self.following, hidden))
        return self.candidates[np.where(nss >= nss[start], merit, -np.inf).argmax()]

    def _total(self, table: dict[tuple[str, str], np.ndarray], hidden: set[str]) -> np.ndarray:
        """The sum of each folder's or kind's mean."""
        groups = defaultdict(list)
        for (group, video), scores in table.items():
            if video not in hidden:
                groups[group].append(scores)
        return sum((np.mean(rows, axis=0) for rows in groups.values()), np.zeros(len(self.candidates)))

    def _with_neighbours(self, scores: np.ndarray) -> np.ndarray:
        levels = np.array([list(map(str, values.values())) for values in self.candidates])
        return LIKENESS ** (levels[:, None] != levels).sum(2) @ scores


def search(data: Path, pairs: list[Duet]) -> list[Search]:
    visual, *audio = [Search(corpus.candidates(grid)) for grid in (VISUAL, FEATURES, CORRELATION, AUDIO_MAP)]
    visual_models = [MMS(**START | values, component="visual") for values in visual.candidates]
    audio_models = [MMS(**START | values) for own in audio for values in own.candidates]
    ends = np.cumsum([len(own.candidates) for own in audio])[:-1]
    for film in corpus.films(data, *corpus.GAZE):
        visual.nss[film.folder, film.key] = gaze_scores(film, visual_models)
        if film.clips[0].sound:
            for own, scores in zip(audio, np.split(gaze_scores(film, audio_models), ends), strict=True):
                own.nss[film.folder, film.key] = scores
    for duet in pairs:
        for own, moved in zip(audio, np.split(shifts(duet, audio_models), ends), strict=True):
            own.following[duet.kind, duet.keys[0]] = np.tanh(moved / CLEAR_SHIFT)
    return [visual, *audio]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder, with tools/compose.py beside it")
    duets.add_option(parser)
    options = parser.parse_args()
    with duets.every_duet(options.data, options.composed) as pairs:
        searches = search(options.data, pairs)

    def fit(hidden: set[str]) -> dict:
        return {name: level for own in searches for name, level in own.best(hidden).items()}

    held_out = {video: fit(fold) for fold in corpus.gaze_folds(options.data, GAZE_FOLDS) for video in fold}
    for duet in pairs:
        sharing_a_member = {other.keys[0] for other in pairs if other.members & duet.members}
        held_out |= dict.fromkeys(duet.keys, fit(sharing_a_member))
    corpus.write_fit("mms", fit(set()), held_out)


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
