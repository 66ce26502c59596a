"""Fit how `deep` adapts the network's map to video. Run network/train_gaze.py first.

The score is the product of NSS and CC, since NSS alone would reward a map that is sharper than the gaze.
"""

import corpus

from avsal.core.library_threads import single_threaded_libraries
from avsal.models.deep import Deep

GRID = {
    "sharpness": [0.9, 1.1, 1.3],
    "blur": [0.004, 0.012],
    "center_deviation": [0.16, 0.19, 0.22, 0.25],
    "smoothing": [0.08, 0.2],
}


def main() -> None:
    data = corpus.data_folder(__doc__)
    trials = [(values, {}) for values in corpus.candidates(GRID)]
    for film in corpus.films(data, *corpus.GAZE):
        held_out_head = corpus.held_out_parts("deep", film.key)
        for values, scores in trials:
            scores[film.key] = corpus.nss_and_cc(film, Deep(**values, **held_out_head).maps).prod()
    corpus.write_best("deep", trials, corpus.gaze_folds(data, corpus.WATCHED_FOLDS))


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
