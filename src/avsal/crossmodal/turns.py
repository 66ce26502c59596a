"""From synchrony, mouth activity and speech to turns: no one, one face, or two at once."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from avsal.audio.levels import STEP
from avsal.core.maps import logistic
from avsal.crossmodal.lips import OFFSETS
from avsal.crossmodal.markov import normalised, state_posterior

OFFSET_PRIOR = normalised(-0.5 * (STEP * OFFSETS / 0.14) ** 2)  # real files are off by up to about 0.2 s
ACTIVITY_RANGE = (-4, 2)  # log odds, beyond which the network is no more often right
LEVELLING_STEPS = 75
FAINT_SYNCHRONY = 0.1  # more than a photograph's or hair's, and less than nearly any talker's
STRONGEST_VOTE = 3.0  # nats that one clip may hold against an offset in later clips
OFFSET_CHANGES = 0.05  # the probability that a clip's offset is not its film's, as in a compilation
UNSEEN = -200  # the evidence for a face that is not in view


@dataclass(frozen=True, kw_only=True)
class TurnWeights:
    """Fitted by training/fit_turns.py. Evidence is in nats a second that a face has the turn, not no one."""

    synchrony: float  # times `levelled` synchrony, summed over a second
    resting: float  # times `Mouths.activity` where that is negative, during speech
    speech: float  # the constant during speech
    pause: float  # and where there is none
    pair: float  # times the sum of two faces' evidence, that both have the turn
    overlap: float  # added to that
    log_slow_switching: float  # how often a second the turn is open to anyone, in a monologue
    log_quick_switching: float  # and in a lively exchange
    log_quick: float  # the odds that a clip is such an exchange
    log_no_one: float  # the odds that an open turn goes to no one, against a single face
    log_pair: float  # and to two faces
    log_off_screen: float  # the odds that every voice in a clip comes from off screen
    mute_activity: float  # times `Mouths.activity`, where there is no sound to go by
    mute_constant: float
    log_mute_switching: float


class Mouths(NamedTuple):
    """What the lip networks made of each face."""

    seen: np.ndarray  # (faces, steps) flags
    activity: np.ndarray  # (faces, steps): the log odds that it talks, by its looks alone
    synchrony: np.ndarray  # (offsets, faces, steps)


class Turns(NamedTuple):
    probability: np.ndarray  # (faces, steps): that this face has the turn, pauses included
    offset_evidence: np.ndarray  # (offsets,) log likelihoods, for `offset_prior`


def heard_turns(mouths: Mouths, speech: np.ndarray, weights: TurnWeights, prior: np.ndarray = OFFSET_PRIOR) -> Turns:
    """Who has the turn in the sound.

    The sound has one offset and the turns one pace throughout, or else it belongs to no face at all. Each of these
    hypotheses is weighed by how well it explains the whole clip.

    Args:
        mouths: of the faces.
        speech: (steps,) the probability that someone speaks.
        weights: the fitted weights.
        prior: (offsets,) log probabilities of the sound's offset.
    """
    in_time = weights.synchrony * levelled(mouths.synchrony) / STEP
    during_speech = weights.speech + weights.resting * mouths.activity.clip(ACTIVITY_RANGE[0], 0)
    evidence = in_time + speech * during_speech + (1 - speech) * weights.pause
    paces = weights.log_slow_switching, weights.log_quick_switching
    slow, quick = (_smooth(evidence, mouths.seen, weights, pace, pairs=True) for pace in paces)
    log_likelihoods = np.array([slow[1], quick[1]]) + normalised(np.array([0, weights.log_quick]))[:, None]

    hypotheses = np.append(prior + log_likelihoods, weights.log_off_screen)
    p_slow, p_quick = np.exp(normalised(hypotheses))[:-1].reshape(2, -1)
    probability = np.tensordot(p_slow, slow[0], 1) + np.tensordot(p_quick, quick[0], 1)
    votes = np.logaddexp(np.logaddexp(*log_likelihoods), weights.log_off_screen)
    return Turns(probability, np.maximum(votes - votes.max(), -STRONGEST_VOTE))


def levelled(synchrony: np.ndarray) -> np.ndarray:
    """`Mouths.synchrony` over its own size nearby, so that a mumbling or turned mouth counts as a clear one does."""
    power = np.square(synchrony).mean(0)
    nearby = cv2.blur(power, (LEVELLING_STEPS, 1), borderType=cv2.BORDER_REFLECT)
    return synchrony / np.sqrt(nearby + FAINT_SYNCHRONY**2)


def offset_prior(earlier_evidence: np.ndarray | None) -> np.ndarray:
    """(offsets,) log probabilities, given the sum of `Turns.offset_evidence` over earlier clips of the film."""
    if earlier_evidence is None:
        return OFFSET_PRIOR
    of_the_film = np.exp(normalised(OFFSET_PRIOR + earlier_evidence))
    within_a_step = np.convolve(of_the_film, (0.25, 0.5, 0.25), "same")  # people differ in how early their lips move
    return normalised(np.log((1 - OFFSET_CHANGES) * within_a_step + OFFSET_CHANGES * np.exp(OFFSET_PRIOR)))


def seeming_turns(mouths: Mouths, weights: TurnWeights) -> np.ndarray:
    """(faces, steps): the probability that each face has the turn, by the picture alone."""
    evidence = weights.mute_constant + weights.mute_activity * mouths.activity.clip(*ACTIVITY_RANGE)
    return _smooth(evidence[None], mouths.seen, weights, weights.log_mute_switching, pairs=False)[0][0]


def _smooth(
    evidence: np.ndarray, seen: np.ndarray, weights: TurnWeights, log_switching: float, pairs: bool
) -> tuple[np.ndarray, np.ndarray]:
    """From (hypotheses, faces, steps) nats a second to probabilities, and each hypothesis's log likelihood."""
    faces = len(seen)
    groups = [(), *combinations(range(faces), 1), *(combinations(range(faces), 2) if pairs else ())]
    members = np.array([[face in group for face in range(faces)] for group in groups], np.float32)
    sizes = members.sum(1).astype(int)
    odds = np.exp([weights.log_no_one, 0, weights.log_pair])[sizes] / np.bincount(sizes)[sizes]

    of_faces = np.where(seen, STEP * evidence, UNSEEN).swapaxes(1, 2)
    of_groups = of_faces @ members.T * np.where(sizes == 2, weights.pair, 1) + STEP * weights.overlap * (sizes == 2)
    switching = float(logistic(np.array(log_switching + np.log(STEP))))
    posterior, log_likelihoods = state_posterior(of_groups, odds / odds.sum(), switching)
    return (posterior @ members).swapaxes(1, 2), log_likelihoods
