"""Fit rho of late fusion, for the largest relative gain in whichever of NSS and CC gains less."""

import corpus
import numpy as np

from avsal.core.library_threads import single_threaded_libraries
from avsal.core.maps import resample
from avsal.models.fusion import fuse_late

CANDIDATES = [{"rho": rho} for rho in (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 1.0)]


def scores(film: corpus.Film) -> np.ndarray:
    """NSS and CC of `deep` alone, and then of each candidate."""
    deep, mms = (corpus.held_out_model(name, film.key) for name in ("deep", "mms"))
    maps = {clip: (deep.maps(clip), resample(mms.maps(clip), clip.shape)) for clip in film.clips}
    fused = [corpus.nss_and_cc(film, lambda clip, v=values: fuse_late(*maps[clip], **v)) for values in CANDIDATES]
    return np.array([corpus.nss_and_cc(film, lambda clip: maps[clip][0]), *fused])


def main() -> None:
    data = corpus.data_folder(__doc__)
    table = {film.key: scores(film) for film in corpus.films(data, *corpus.GAZE)}

    def best(hidden: set[str]) -> dict:
        means = np.mean([rows for key, rows in table.items() if key not in hidden], axis=0)
        return CANDIDATES[(means[1:] / means[0]).min(1).argmax()]

    corpus.write_fit(
        "late_fusion", best(set()), {key: best(fold) for fold in corpus.gaze_folds(data, 6) for key in fold}
    )


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
