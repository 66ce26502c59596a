"""Fit the parameters of MMS that the paper's text does not give.

Four groups are searched apart, each with the others at their starting values, so that one table of scores serves
every fold. The starting values and the grids were narrowed in trials on all the data.
The data are too few to trust the best single candidate, so each is averaged with those like it.
"""

import itertools

import corpus
import numpy as np

from avsal.core.library_threads import single_threaded_libraries
from avsal.models.mms import MMS

START = {
    "spatial_blur": 0.03, "temporal_blur": 0.025, "spatial_tau": -1.0, "temporal_tau": 1.5,
    "velocity_rows": 3, "acceleration_rows": 8, "mfcc_count": 1, "kernel_width": 0.5, "regularisation": 0.0001,
    "detrending": 0.15, "read_out": "first", "audio_blur": 10 / 240, "audio_smoothing": 0.1, "audio_tau": 0.5,
}  # fmt: skip
# A wider spatial blur would fade the rim so far as to be a centre bias, which MMS does not have.
VISUAL = {
    "spatial_blur": [0.02, 0.04],
    "temporal_blur": [0.02, 0.025, 0.033],
    "spatial_tau": [-3.0, -1.0],
    "temporal_tau": [1.5, 3.0],
}
FEATURES = {
    "velocity_rows": [3, 8, 25],
    "acceleration_rows": [8, 16, 25],
    "read_out": ["visual", "weighted", "audio", "first"],
}
CORRELATION = {
    "mfcc_count": [1, 2, 8],
    "detrending": [0.0, 0.15],
    "kernel_width": [0.5, 1.0],
    "regularisation": [1e-4, 1e-3],
}
AUDIO_MAP = {"audio_blur": [0.025, 0.042, 0.06], "audio_smoothing": [0.1, 1.0], "audio_tau": [0.0, 0.5, 1.0]}
DUET_WORTH = {"talker-duets": 0.6, "source-duets": 0.15}  # NSS that following the sound in every pair is worth
LIKENESS = 0.15  # how much a candidate counts towards one that differs in one parameter


def best_neighbourhood(trials: list[tuple[dict, dict[str, float]]], hidden: set[str]) -> dict:
    """The candidate that, together with those like it, has the best sum of each folder's mean score."""
    totals = []
    for _, scores in trials:
        folders = itertools.groupby(sorted(scores.keys() - hidden), lambda key: key.split("/")[0])
        totals.append(sum(np.mean([scores[key] for key in keys]) for _, keys in folders))
    levels = np.array([list(map(str, values.values())) for values, _ in trials])
    likeness = LIKENESS ** (levels[:, None] != levels).sum(2)
    return trials[(likeness @ totals).argmax()][0]


def main() -> None:
    data = corpus.data_folder(__doc__)
    watched, duets = list(corpus.films(data, *corpus.GAZE)), list(corpus.films(data, *corpus.DUETS))
    heard = [film for film in watched if film.clips[0].sound]

    def trial(values: dict, component: str, films: list[corpus.Film], pairs: list[corpus.Film]) -> tuple[dict, dict]:
        model = MMS(**START | values, component=component)
        shifts = corpus.duet_shifts(pairs, model.maps)
        following = {key: DUET_WORTH[key.split("/")[0]] * np.tanh(shift / 0.02) for key, shift in shifts.items()}
        return values, {film.key: corpus.nss(film, model.maps) for film in films} | following

    searches = [
        [trial(values, "visual", watched, []) for values in corpus.candidates(VISUAL)],
        *(
            [trial(values, "all", heard, duets) for values in corpus.candidates(grid)]
            for grid in (FEATURES, CORRELATION, AUDIO_MAP)
        ),
    ]

    def fit(hidden: set[str]) -> dict:
        return {name: level for trials in searches for name, level in best_neighbourhood(trials, hidden).items()}

    folds = [(fold, fold) for fold in corpus.gaze_folds(data, 6)] + corpus.duet_folds(data)
    corpus.write_fit("mms", fit(set()), {video: fit(hidden) for tested, hidden in folds for video in tested})


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
