"""Fit the parameters of MMS that the paper's text does not give.

Three groups are searched apart, each with the others at their starting values, so that one table of scores serves
every fold. The data are too few to trust the best single candidate: each parameter takes the level with the best
main effect over all candidates.
"""

import itertools

import corpus
import numpy as np

from avsal.models.mms import MMS
from avsal.threads import single_threaded_libraries

START = {
    "spatial_blur": 0.03, "temporal_blur": 10 / 240, "spatial_tau": 0.2, "temporal_tau": 0.2,
    "velocity_rows": 10, "acceleration_rows": 10, "mfcc_count": 10, "kernel_width": 1.0, "regularisation": 0.001,
    "read_out": "audio", "audio_blur": 10 / 240, "audio_smoothing": 0.1, "audio_tau": 0.5,
}  # fmt: skip
# A wider spatial blur would fade the rim so far as to be a centre bias, which MMS does not have.
VISUAL = {
    "spatial_blur": [0.02, 0.03, 0.04],
    "temporal_blur": [0.015, 0.02, 0.025, 0.033, 0.042],
    "spatial_tau": [-3.0, -1.0, 0.2],
    "temporal_tau": [0.2, 1.5, 3.0],
}
CORRELATION = {
    "velocity_rows": [3, 6, 12, 25],
    "acceleration_rows": [6, 12, 25],
    "mfcc_count": [2, 4, 8, 13],
    "kernel_width": [0.5, 1.0, 2.0, 4.0],
    "regularisation": [1e-5, 1e-4, 1e-3, 1e-2],
    "read_out": ["visual", "weighted", "audio", "first"],
}
AUDIO_MAP = {"audio_blur": [0.015, 0.025, 0.042], "audio_smoothing": [0.1, 1.0], "audio_tau": [-0.5, 0.5, 1.5, 3.0]}
DUET_WORTH = 0.25  # NSS that following the sound in every duet is worth


def candidates(grid: dict[str, list], most: int) -> list[dict]:
    every = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    return [every[index] for index in np.random.default_rng(0).permutation(len(every))[:most]]


def best_levels(grid: dict[str, list], trials: list[tuple[dict, dict[str, float]]], hidden: set[str]) -> dict:
    """Least squares of the score, a sum of each folder's mean, on one indicator for each level."""
    totals = []
    for _, scores in trials:
        folders = itertools.groupby(sorted(scores.keys() - hidden), lambda key: key.split("/")[0])
        totals.append(sum(np.mean([scores[key] for key in keys]) for _, keys in folders))
    levels = [(name, level) for name in grid for level in grid[name]]
    design = np.array([[values[name] == level for name, level in levels] for values, _ in trials], float)
    effects = dict(zip(levels, np.linalg.lstsq(design, np.array(totals) - np.mean(totals))[0], strict=True))
    return {name: max(grid[name], key=lambda level: effects[name, level]) for name in grid}


def main() -> None:
    data = corpus.data_folder(__doc__)
    watched, duets = list(corpus.films(data, *corpus.GAZE)), list(corpus.films(data, *corpus.DUETS))
    heard = [film for film in watched if film.clips[0].sound]

    def trial(values: dict, component: str, films: list[corpus.Film], pairs: list[corpus.Film]) -> tuple[dict, dict]:
        model = MMS(**START | values, component=component)
        clear_shift = 0.1 if component == "audio" else 0.02
        shifts = corpus.duet_shifts(pairs, model.maps)
        following = {key: DUET_WORTH * np.tanh(shift / clear_shift) for key, shift in shifts.items()}
        return values, {film.key: corpus.nss(film, model.maps) for film in films} | following

    searches = [
        (VISUAL, [trial(values, "visual", watched, []) for values in candidates(VISUAL, 36)]),
        (CORRELATION, [trial(values, "audio", [], duets) for values in candidates(CORRELATION, 300)]),
        (AUDIO_MAP, [trial(values, "all", heard, duets) for values in candidates(AUDIO_MAP, 24)]),
    ]

    def fit(hidden: set[str]) -> dict:
        return {name: level for grid, trials in searches for name, level in best_levels(grid, trials, hidden).items()}

    folds = [(fold, fold) for fold in corpus.gaze_folds(data, 3)] + corpus.duet_folds(data)
    corpus.write_fit("mms", fit(set()), {video: fit(hidden) for tested, hidden in folds for video in tested})


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
