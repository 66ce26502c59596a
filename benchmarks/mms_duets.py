"""Whether `mms` follows the sound, and what two of its differences from the paper cost. Cross-validated.

Each duet is scored with values fitted without every duet that shares a person or a source clip with it.
The second KCCA, the squared score and the grids were chosen on these same duets, so expect less on new ones.
"""

import time
from dataclasses import replace
from importlib import import_module
from unittest.mock import patch

import numpy as np
import yardstick
from yardstick import corpus, print_table

from avsal.core.library_threads import single_threaded_libraries
from avsal.media import geometry

duets, fit_mms = import_module("duets"), import_module("fit_mms")

SELECTIONS = {
    "As fitted": {},
    "Every region by both": {"velocity_rows": 25, "acceleration_rows": 25},
    "8 by velocity, all by acceleration": {"velocity_rows": 8, "acceleration_rows": 25},
    "8 by each": {"velocity_rows": 8, "acceleration_rows": 8},
}
COARSE_SIDES = (80, 240)  # cells on the long side of the regions and the flow: ours, and as many as the paper's pixels


def summary(shifts) -> str:
    return f"{np.mean(np.greater_equal(shifts, duets.LEAST_SHIFT)):.2f} / {np.mean(shifts):.3f}"


def following(data, pairs) -> None:
    """By the fixed yardstick, on the maps as users get them."""
    shifts = {}
    for duet in pairs:
        fitted = corpus.held_out_model("mms", duet.keys[0])
        models = {label: replace(fitted, **values) for label, values in SELECTIONS.items()}
        left, right = (yardstick.maps_of(video, models) for video in (duet.left, duet.right))
        share = yardstick.scorer(data).left_share
        shifts.setdefault(duet.folder, []).append([share(left[label]) - share(right[label]) for label in models])
    print_table(
        ["follows / shift", "Pairs", *SELECTIONS],
        ([folder, len(own), *map(summary, np.transpose(own))] for folder, own in shifts.items()),
    )


def resolution(data, pairs) -> None:
    """By the quick scores of the fit, with the same parameters at each size."""
    rows = []
    for side in COARSE_SIDES:
        start = time.process_time()
        with patch.object(geometry, "MAP_SIDE", 2 * side), single_threaded_libraries():
            shifts = [fit_mms.shifts(duet, [corpus.held_out_model("mms", duet.keys[0])]) for duet in pairs]
            films = corpus.films(data, "conversation")
            scores = [fit_mms.gaze_scores(film, [corpus.held_out_model("mms", film.key)]) for film in films]
        rows.append([side, summary(shifts), np.mean(scores), round(time.process_time() - start)])
    print_table(["Cells", "sources follows / shift", "conversation NSS", "CPU seconds"], rows)


def main() -> None:
    parser = yardstick.parser(__doc__)
    duets.add_option(parser)
    parser.add_argument("--resolution", action="store_true", help="compare sizes of the analysis instead; slow")
    options = parser.parse_args()
    with duets.every_duet(options.data, options.composed) as pairs:
        if options.resolution:
            resolution(options.data, [duet for duet in pairs if duet.folder == "sources"])
        else:
            following(options.data, pairs)


if __name__ == "__main__":
    main()
