"""Fit the weights that turn synchrony, mouth activity and speech into turns, by least squares."""

from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

import corpus
import numpy as np
import recordings
from scipy.optimize import least_squares
from turn_examples import Example, all_examples

from avsal.audio.levels import STEP
from avsal.core.library_threads import single_threaded_libraries
from avsal.core.maps import nearest_keys
from avsal.crossmodal.turns import BLOCK, Mouths, TurnCues, TurnWeights, by_block, heard_turns, seeming_turns, turn_cues
from avsal.cues.lip_synchrony import FilmSoFar

# Starting values, which a weak prior also pulls towards.
HEARD = {
    "synchrony": 0.2, "liveliness": 1, "speech": -1.5, "pause": -1, "pair": 0.7, "overlap": 1.5,
    "carried_turn": 1, "size": 2, "time_in_view": 1, "log_slow_switching": -2.5, "log_quick_switching": 0.5,
    "log_quick": -1, "log_no_one": -2, "log_pair": -2, "log_off_screen": 0,
}  # fmt: skip
MUTE = {"mute_activity": 1, "mute_constant": 2, "log_mute_switching": -1}
START = TurnWeights(**HEARD, **MUTE)
UNITS = {"synchrony": 0.1, "pair": 0.3}  # of each weight, to the optimiser and the prior; the others' is 1
PRIOR = 0.1  # the error that a unit's move away from the start counts as
# The kinds of example, and how much each counts.
KINDS = {
    "own": 2, "exchange": 0.5, "dubbed": 2, "duet": 1.5, "both": 0.3, "no mouth": 0.4,
    "own, edited": 0.5, "dubbed, edited": 0.8,
    "conversation": 2, "alone": 0.4, "drama": 3, "dubbed drama": 1, "muted": 1,
}  # fmt: skip
LISTENER_COST = 2  # of naming a listener of the drama, against missing its speaker
LIKELY_OFFSETS = 6  # of each example, under the starting weights; the fit spares itself the others
FOLDS = 3  # of the conversations and the drama, in runs of consecutive videos


class Case(NamedTuple):
    """An example, with all that no weight changes worked out. The last two are (faces, blocks)."""

    key: str
    kind: str
    cues: TurnCues | Mouths  # the latter where there is no sound
    prior: np.ndarray
    had_turn: np.ndarray
    speaks: np.ndarray
    counts: np.ndarray  # how much each answer counts

    def errors(self, weights: TurnWeights) -> np.ndarray:
        if self.kind == "muted":
            turns = seeming_turns(self.cues, weights)
        else:
            turns = heard_turns(self.cues, weights, self.had_turn).probability(self.prior)
        return ((turns - self.speaks) * np.sqrt(self.counts)).ravel()


def prepare(examples: list[Example]) -> list[Case]:
    """What earlier clips of a video leave for a later one is found under the starting weights."""
    cases, films = [], defaultdict(FilmSoFar)
    for example in examples:
        key, kind, mouths, span = example.key, example.kind, example.mouths, example.span
        cues, before = turn_cues(mouths, example.speech), films[key, kind, example.edit]
        had_turn = before.had_turn(example.people, span.times[0]) if span else 0.0
        found, prior = heard_turns(cues, START, had_turn), before.offsets.prior
        likely = np.argsort(-np.log(prior) - np.logaddexp(*found.log_likelihoods))[:LIKELY_OFFSETS]
        near_speech = cues.seconds[likely[0]] / (BLOCK * STEP)
        if span:
            blocks = nearest_keys(span.times[0] + STEP * np.arange(mouths.seen.shape[1]), span.times) // BLOCK
            films[key, kind, example.edit] = before.plus(
                span, found, example.people, (found.probability(prior) * near_speech)[:, blocks]
            )

        counts = mouths.seen & ~np.isnan(example.speaks)
        if kind != "both":  # the labels mark moving mouths, so two at once need not be two voices
            counts &= example.speaks.sum(0) < 2
        if kind == "drama":
            counts = counts * np.where(example.speaks == 0, LISTENER_COST, 1)
        speaks, counts = by_block(np.nan_to_num(example.speaks)), by_block(counts) * near_speech
        cues = cues._replace(synchrony=cues.synchrony[likely], speech=cues.speech[likely], seconds=cues.seconds[likely])
        if counts.any():
            cases.append(Case(key, kind, mouths if kind == "muted" else cues, prior[likely], had_turn, speaks, counts))
    return cases


@single_threaded_libraries()
def fit(cases: list[Case], iterations: int) -> dict[str, float]:
    totals = Counter()
    for case in cases:
        totals[case.kind] += case.counts.sum()
    cases = [case._replace(counts=case.counts * KINDS[case.kind] / totals[case.kind]) for case in cases]
    heard = best_values(HEARD, MUTE, [case for case in cases if case.kind != "muted"], iterations)
    return heard | best_values(MUTE, heard, [case for case in cases if case.kind == "muted"], iterations)


def best_values(start: dict, fixed: dict, cases: list[Case], iterations: int) -> dict[str, float]:
    units, origin = np.array([UNITS.get(name, 1) for name in start]), np.array(list(start.values()))

    def errors(moves: np.ndarray) -> np.ndarray:
        weights = TurnWeights(**fixed, **dict(zip(start, origin + units * moves, strict=True)))
        return np.concatenate([*(case.errors(weights) for case in cases), PRIOR * moves])

    moves = least_squares(errors, np.zeros(len(start)), ftol=3e-3, x_scale=2, max_nfev=iterations).x
    return dict(zip(start, (origin + units * moves).round(3).tolist(), strict=True))


def main() -> None:
    parser = recordings.parser(__doc__)
    parser.add_argument("--iterations", type=int, default=6, help="the most steps of each fit")
    options = parser.parse_args()
    data, talker_folds = options.data, recordings.talker_folds(options.data)
    cases = prepare(all_examples(data, options.cache))

    film_folds: list[list[str]] = [[] for _ in range(FOLDS)]
    for folder in ("conversation", "drama"):
        for fold, videos in zip(film_folds, np.array_split(corpus.videos(data, folder), FOLDS), strict=True):
            fold += [f"{folder}/{video.stem}" for video in videos]
    hidden = [[], *film_folds, *([str(fold)] for fold in range(len(talker_folds)))]
    training_sets = [[case for case in cases if case.key not in keys] for keys in hidden]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        shipped, *without = pool.map(partial(fit, iterations=options.iterations), training_sets)

    held_out = {
        key: values | {"fold": None} for keys, values in zip(film_folds, without[:FOLDS], strict=True) for key in keys
    }
    for fold, names in enumerate(talker_folds):
        keys = [f"talkers/{name}" for name in names]
        if "45a" in names:  # the GRID talker
            keys += [f"talker-duets/{path.stem}" for path in corpus.videos(data, "talker-duets")]
        held_out |= dict.fromkeys(keys, without[FOLDS + fold] | {"fold": fold})
    corpus.write_fit("turns", shipped, held_out)


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
