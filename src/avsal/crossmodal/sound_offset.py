"""How late a film's sound is against its lips, and whether it is theirs at all, from the clips so far.

A clip gives log odds for each of `OFFSETS`: how much better that offset explains it than a dub would.
"""

from typing import NamedTuple, Self

import numpy as np

from avsal.audio.levels import STEP
from avsal.crossmodal.lips import OFFSETS
from avsal.crossmodal.markov import normalised

USUAL_OFFSET = 0.2  # seconds, up to which ordinary files are off
USUAL_SPREAD = 0.14  # sigma, in seconds
FAR_OFF = 0.04  # the share of films whose offset may be any of `OFFSETS`
DUBBED = 0.5  # the probability that a film's voices are no lips' own, before any is seen; high, to err towards no one
UNLIKE_ITS_FILM = 0.05  # the probability that a clip has another offset, as in a compilation
FADING = 0.9  # of the recent evidence, each time that a clip adds to it; an offset can drift
SURE = 0.9  # the probability at which an unusual offset is stated
WITHIN_A_STEP = (0.25, 0.5, 0.25)  # people differ in how early their lips move

_USUAL = np.exp(normalised(-0.5 * (STEP * OFFSETS / USUAL_SPREAD) ** 2))
OFFSET_PRIOR = (1 - DUBBED) * ((1 - FAR_OFF) * _USUAL + FAR_OFF / len(OFFSETS))


class OffsetEvidence(NamedTuple):
    """Sums of the clips' log odds, (offsets,)."""

    recent: np.ndarray = np.zeros(len(OFFSETS))
    whole: np.ndarray = np.zeros(len(OFFSETS))

    def plus(self, log_odds: np.ndarray) -> Self:
        """With one more clip. However sure it is, it may be unlike its film, and so cannot outvote many others."""
        largest = log_odds.max()
        odds = np.exp(log_odds - largest)
        at_any_offset = np.average(odds, weights=OFFSET_PRIOR)
        votes = largest + np.log((1 - UNLIKE_ITS_FILM) * _blurred(odds) + UNLIKE_ITS_FILM * at_any_offset)
        return type(self)(FADING * self.recent + votes, self.whole + votes)

    @property
    def prior(self) -> np.ndarray:
        """(offsets,) probabilities for the next clip. What they leave of 1 is the probability of a dub."""
        return (1 - UNLIKE_ITS_FILM) * _blurred(_posterior(self.recent)) + UNLIKE_ITS_FILM * OFFSET_PRIOR

    @property
    def clear_offset(self) -> float:
        """Seconds by which the film's sound is late, if it is surely off by over `USUAL_OFFSET`; otherwise 0."""
        posterior, seconds = _posterior(self.whole), STEP * OFFSETS
        is_near_best = np.abs(OFFSETS - OFFSETS[posterior.argmax()]) <= 2
        is_unusual = np.abs(seconds) > USUAL_OFFSET + STEP / 2
        if posterior[is_near_best & is_unusual].sum() < SURE:
            return 0.0
        return float(np.average(seconds, weights=posterior * is_near_best))


def _posterior(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(normalised(np.append(np.log(OFFSET_PRIOR) + log_odds, np.log(DUBBED))))[:-1]


def _blurred(by_offset: np.ndarray) -> np.ndarray:
    return np.convolve(by_offset, WITHIN_A_STEP, "same")
