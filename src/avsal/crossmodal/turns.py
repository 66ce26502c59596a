"""From synchrony, mouth activity and speech to turns: no one, one face, or two at once."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from avsal.audio.levels import STEP
from avsal.core.maps import logistic
from avsal.crossmodal.lips import OFFSETS
from avsal.crossmodal.markov import normalised, state_posterior

OFFSET_PRIOR = normalised(-0.5 * (STEP * OFFSETS / 0.14) ** 2)  # real files are off by up to about 0.2 s
BREATH = 0.5  # seconds on each side of speech in which a face still counts as speaking
ACTIVITY_RANGE = (-4, 2)  # log odds, beyond which the network is no more often right
LEVELLING_STEPS = 75  # over which `synchrony_size` is taken
MOVING, MOVING_STEPS = 0.0, 15  # the mean activity, over so many steps, of a mouth that speaks along with another
# Two chosen levels of `synchrony_size`. A photograph's is about 0.02, hair's 0.07, and 19 in 20 talkers' over 0.14.
NO_SYNCHRONY = 0.04  # under which a face never speaks
FAINT_SYNCHRONY = 0.1  # under which it is not levelled up, and never speaks along with another
STRONGEST_VOTE = 3.0  # nats that one clip may hold against an offset in later clips
OFFSET_FADING = 0.9  # of the evidence so far, each time that a clip adds to it; an offset can drift
OFFSET_CHANGES = 0.05  # the probability that a clip's offset is not its film's, as in a compilation
IMPOSSIBLE = -60  # nats


@dataclass(frozen=True, kw_only=True)
class TurnWeights:
    """Fitted by training/fit_turns.py. Evidence is in nats a second that a face has the turn, not no one."""

    synchrony: float  # times the levelled synchrony, summed over a second
    liveliness: float  # times the function of that name, during speech
    speech: float  # the constant during speech
    pause: float  # and within a `BREATH` of it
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
    """Who has the turn under each hypothesis: a slow or a quick pace of turns, and an offset of the sound."""

    probabilities: np.ndarray  # (paces, offsets, faces, steps): that this face has the turn, pauses included
    log_likelihoods: np.ndarray  # (paces, offsets), with the pace's prior
    log_off_screen: float  # likewise, of the hypothesis that the sound belongs to no face at all

    @property
    def offset_evidence(self) -> np.ndarray:
        """(offsets,) log likelihoods, for `offset_prior`."""
        votes = np.logaddexp(np.logaddexp(*self.log_likelihoods), self.log_off_screen)
        return np.maximum(votes - votes.max(), -STRONGEST_VOTE)

    def probability(self, prior: np.ndarray = OFFSET_PRIOR) -> np.ndarray:
        """(faces, steps), with each hypothesis weighed by how well it explains the whole clip.

        `prior` is the (offsets,) log probabilities of the sound's offset.
        """
        hypotheses = np.append(prior + self.log_likelihoods, self.log_off_screen)
        on_screen = np.exp(normalised(hypotheses))[:-1].reshape(self.log_likelihoods.shape)
        return np.tensordot(on_screen, self.probabilities, 2)


def heard_turns(mouths: Mouths, speech: np.ndarray, weights: TurnWeights) -> Turns:
    """Who has the turn in the sound. `speech` is (steps,): the probability that someone speaks."""
    # Levelled, so that a mumbling or turned mouth counts as a clear one does.
    size = synchrony_size(mouths.synchrony)
    in_time = weights.synchrony * mouths.synchrony / np.hypot(size, FAINT_SYNCHRONY) / STEP
    alone = mouths.seen & (size > NO_SYNCHRONY)
    # Quick turns keep time with the sound as two voices at once do, but one of the mouths rests.
    in_pair = alone & (size > FAINT_SYNCHRONY) & (_moving_mean(mouths.activity, MOVING_STEPS) > MOVING)
    during_speech = weights.speech + weights.liveliness * liveliness(mouths)
    evidence = in_time + speech * during_speech + (1 - speech) * weights.pause
    # Far from speech there is no evidence either way, or a long silence would count against a short sentence.
    seconds = STEP * cv2.dilate(speech[None], np.ones((1, 2 * round(BREATH / STEP) + 1)))[0]
    paces = weights.log_slow_switching, weights.log_quick_switching
    slow, quick = (_smooth(evidence, seconds, alone, in_pair, weights, pace) for pace in paces)
    log_likelihoods = np.array([slow[1], quick[1]]) + normalised(np.array([0, weights.log_quick]))[:, None]
    return Turns(np.stack([slow[0], quick[0]]), log_likelihoods, weights.log_off_screen)


def liveliness(mouths: Mouths) -> np.ndarray:
    """(faces, steps): each mouth's activity against its own mean, since one in profile seems idle even as it talks."""
    activity = mouths.activity.clip(*ACTIVITY_RANGE)
    usual = (activity * mouths.seen).sum(1, keepdims=True) / np.maximum(mouths.seen.sum(1, keepdims=True), 1)
    return activity - usual


def synchrony_size(synchrony: np.ndarray) -> np.ndarray:
    """(faces, steps): the root mean square of `Mouths.synchrony`, over offsets and the seconds around."""
    return np.sqrt(_moving_mean(np.square(synchrony).mean(0), LEVELLING_STEPS).clip(0))


def _moving_mean(values: np.ndarray, steps: int) -> np.ndarray:
    """Along the last axis."""
    rows = np.ascontiguousarray(values).reshape(-1, values.shape[-1])
    return cv2.blur(rows, (steps, 1), borderType=cv2.BORDER_REFLECT).reshape(values.shape)


def add_offset_evidence(earlier_evidence: np.ndarray | None, turns: Turns) -> np.ndarray:
    """The film's evidence for the sound's offset, after one more clip."""
    return turns.offset_evidence + (0 if earlier_evidence is None else OFFSET_FADING * earlier_evidence)


def offset_prior(earlier_evidence: np.ndarray | None) -> np.ndarray:
    """(offsets,) log probabilities, given `add_offset_evidence` over the earlier clips of the film."""
    if earlier_evidence is None:
        return OFFSET_PRIOR
    of_the_film = np.exp(normalised(OFFSET_PRIOR + earlier_evidence))
    within_a_step = np.convolve(of_the_film, (0.25, 0.5, 0.25), "same")  # people differ in how early their lips move
    return normalised(np.log((1 - OFFSET_CHANGES) * within_a_step + OFFSET_CHANGES * np.exp(OFFSET_PRIOR)))


def seeming_turns(mouths: Mouths, weights: TurnWeights) -> np.ndarray:
    """(faces, steps): the probability that each face has the turn, by the picture alone."""
    evidence = weights.mute_constant + weights.mute_activity * mouths.activity.clip(*ACTIVITY_RANGE)
    seconds, never = np.full(evidence.shape[1], STEP), np.zeros_like(mouths.seen)
    return _smooth(evidence[None], seconds, mouths.seen, never, weights, weights.log_mute_switching)[0][0]


def _smooth(
    evidence: np.ndarray,
    seconds: np.ndarray,
    alone: np.ndarray,
    in_pair: np.ndarray,
    weights: TurnWeights,
    log_switching: float,
) -> tuple[np.ndarray, np.ndarray]:
    """From (hypotheses, faces, steps) nats a second to probabilities, and each hypothesis's log likelihood.

    `seconds` is how much each step counts. `alone` and `in_pair` are (faces, steps) flags of who may have the turn in
    each way.
    """
    members, sizes = _groups(len(alone))
    odds = np.exp([weights.log_no_one, 0, weights.log_pair])[sizes] / np.bincount(sizes)[sizes]
    is_pair = sizes == 2

    each_second = evidence.swapaxes(1, 2) @ members.T
    each_second[..., is_pair] = weights.pair * each_second[..., is_pair] + weights.overlap
    barred = np.where(is_pair, ~in_pair.T @ members.T, ~alone.T @ members.T) > 0
    switching = float(logistic(np.array(log_switching + np.log(STEP))))
    of_groups = np.where(barred, IMPOSSIBLE, seconds[:, None] * each_second)
    posterior, log_likelihoods = state_posterior(of_groups, odds / odds.sum(), switching)
    return (posterior @ members).swapaxes(1, 2), log_likelihoods


@cache
def _groups(faces: int) -> tuple[np.ndarray, np.ndarray]:
    """No one, each face and each pair: (groups, faces) ones for the members, and how many each group has."""
    groups = [group for size in range(3) for group in combinations(range(faces), size)]
    members = np.array([[face in group for face in range(faces)] for group in groups], float)
    return members, np.array([len(group) for group in groups])
