"""Fit how far to trust a region that moves with the sound.

The examples are pairs of sources side by side, with the sound of the left, of the right, or of neither. Each pair is
read by networks that never saw it, as in use.
"""

from itertools import combinations

import corpus
import cv2
import numpy as np
import recordings
from recordings import Recording
from scipy.optimize import minimize

from avsal.audio.levels import STEP, relative_levels, spectrum_times, with_margins
from avsal.core.library_threads import single_threaded_libraries
from avsal.core.maps import nearest_keys
from avsal.crossmodal.sources import SOURCE_CELL, SourceWeights, region_synchrony, source_posterior
from avsal.vision.cell_motion import cell_motion

START = {"synchrony": 0.25, "cost": 0.2, "log_off_screen": 0}
STEPS = STEP * np.arange(150)
HALF = (80, 60)  # width and height, in map cells
LEFT, RIGHT, NEITHER = range(3)


def picture(recording: Recording) -> np.ndarray:
    """uint8 (steps, 60, 80) from its start."""
    times, firsts = np.unique(np.concatenate([clip[0].times for clip in recording.clips]), return_index=True)
    frames = [frame for clip in recording.clips for frame in clip[0].frames]
    return np.stack(
        [cv2.resize(frames[at], HALF, interpolation=cv2.INTER_AREA) for at in firsts[nearest_keys(times, STEPS)]]
    )


def examples_of(sources: list[Recording], fold: int) -> list[tuple[np.ndarray, int]]:
    """`region_synchrony` and the right answer."""
    pictures = [picture(source) for source in sources]
    levels = [relative_levels(source.sound.at(spectrum_times(with_margins(STEPS)))) for source in sources]
    random, examples = np.random.default_rng(fold), []
    for left, right in combinations(range(len(sources)), 2):
        motion = cell_motion(np.concatenate([pictures[left], pictures[right]], 2), SOURCE_CELL, steady=False)
        # As many sounds come from off screen as from on it.
        others = random.choice([index for index in range(len(sources)) if index not in (left, right)], 2)
        for answer, heard in ((LEFT, left), (RIGHT, right), (NEITHER, others[0]), (NEITHER, others[1])):
            examples.append((region_synchrony(motion, levels[heard], corpus.fold_networks("sources", fold)), answer))
    return examples


def fit(examples: list[tuple[np.ndarray, int]]) -> dict:
    def loss(values: np.ndarray) -> float:
        weights, total = SourceWeights(**dict(zip(START, values.tolist(), strict=True))), 0.0
        for synchrony, answer in examples:
            columns = source_posterior(synchrony, weights).sum(1, dtype=float).mean(0)
            left = np.interp(len(columns) / 2, np.arange(len(columns)) + 1, columns.cumsum())
            total -= np.log(0.02 + (left, columns.sum() - left, 1 - columns.sum())[answer])
        return total / len(examples)

    bounds = (0, 2), (0, 5), (-3, 3)
    found = minimize(loss, list(START.values()), bounds=bounds, options={"eps": 1e-3, "ftol": 1e-4})
    return dict(zip(START, found.x.round(3).tolist(), strict=True))


def main() -> None:
    options = recordings.parser(__doc__).parse_args()
    sources, folds = recordings.sources(options.data, options.cache), recordings.source_folds(options.data)
    examples = [examples_of([own for own in sources if own.name in names], fold) for fold, names in enumerate(folds)]
    held_out = {}
    for fold, names in enumerate(folds):
        values = fit([example for others in examples[:fold] + examples[fold + 1 :] for example in others])
        held_out |= {f"sources/{name}": values | {"fold": fold} for name in names}
    corpus.write_fit("sources", fit([example for own in examples for example in own]), held_out)


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
