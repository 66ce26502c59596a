"""From synchrony, mouth activity and speech to turns: no one, one face, or two at once."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from avsal.audio.levels import STEP
from avsal.core.maps import logistic
from avsal.crossmodal.markov import normalised, state_posterior
from avsal.crossmodal.sound_offset import OFFSET_PRIOR

BLOCK = 3  # steps in which the turn is taken not to change
BREATH = 0.5  # seconds on each side of speech in which lips still count as evidence
ACTIVITY_RANGE = (-4, 2)  # log odds, beyond which the network is no more often right
LEVELLING_STEPS = 75  # over which `synchrony_size` is taken
MOVING, MOVING_STEPS = 0.0, 15  # the mean activity, over so many steps, of a mouth that speaks along with another
# Two chosen levels of `synchrony_size`. That of hair or a photograph is about 0.02, and 19 in 20 talkers' over 0.17.
NO_SYNCHRONY = 0.04  # under which a face never speaks
FAINT_SYNCHRONY = 0.1  # under which it is not levelled up, and never speaks along with another
IMPOSSIBLE = -60  # nats


@dataclass(frozen=True, kw_only=True)
class TurnWeights:
    """Fitted by training/fit_turns.py. Evidence is in nats a second that a face has the turn, not no one."""

    synchrony: float  # times the levelled synchrony, summed over a second
    liveliness: float  # times the function of that name, during speech
    speech: float  # the constant during speech: what synchrony must outweigh
    pause: float  # and within a `BREATH` of it
    pair: float  # times the sum of two faces' evidence, that both have the turn
    overlap: float  # added to that
    carried_turn: float  # nats, at a clip's start, for the person who had the turn as the clip before ended
    size: float  # the power of a face's size in its odds of an open turn
    time_in_view: float  # and of the share of the clip in which it is seen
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
    """What is known of each face. All but `synchrony` are (faces, steps)."""

    seen: np.ndarray  # flags
    size: np.ndarray  # in any unit
    activity: np.ndarray  # the log odds that it talks, by its looks alone
    synchrony: np.ndarray  # (offsets, faces, steps)


class TurnCues(NamedTuple):
    """What `heard_turns` weighs, as means over each `BLOCK` of steps."""

    synchrony: np.ndarray  # (offsets, faces, blocks), levelled
    speech: np.ndarray  # (offsets, 1, blocks)
    seconds: np.ndarray  # (offsets, 1, blocks): how much each block counts
    liveliness: np.ndarray  # (faces, blocks), as are the next two
    alone: np.ndarray  # flags of who may have the turn
    in_pair: np.ndarray  # and along with another
    log_size: np.ndarray  # (faces,), against the largest face beside it
    log_time_in_view: np.ndarray  # (faces,)


class Turns(NamedTuple):
    """Who has the turn under each hypothesis: a slow or a quick pace of turns, and an offset of the sound."""

    probabilities: np.ndarray  # (paces, offsets, faces, blocks): that this face has the turn, pauses included
    log_likelihoods: np.ndarray  # (paces, offsets), with their priors, against a sound that belongs to no face
    log_off_screen: float  # the probability of that, in a film that is not dubbed

    @property
    def offset_log_odds(self) -> np.ndarray:
        """(offsets,), as `OffsetEvidence` takes them."""
        return np.logaddexp(np.logaddexp(*self.log_likelihoods), self.log_off_screen)

    def probability(self, prior: np.ndarray = OFFSET_PRIOR) -> np.ndarray:
        """(faces, blocks), with each hypothesis weighed by how well it explains the whole clip.

        `prior` is as `OffsetEvidence` gives it.
        """
        off_screen = 1 - prior.sum() * (1 - np.exp(self.log_off_screen))
        hypotheses = np.append(np.log(prior) + self.log_likelihoods, np.log(off_screen))
        on_screen = np.exp(normalised(hypotheses))[:-1].reshape(self.log_likelihoods.shape)
        return np.tensordot(on_screen, self.probabilities, 2)


def turn_cues(mouths: Mouths, speech: np.ndarray) -> TurnCues:
    """`speech` is (offsets, steps): the probability that someone speaks."""
    # Levelled, so that a mumbling or turned mouth counts as a clear one does.
    size = synchrony_size(mouths)
    levelled = mouths.synchrony / np.hypot(size, FAINT_SYNCHRONY) / STEP
    alone = mouths.seen & (size > NO_SYNCHRONY)
    # Quick turns keep time with the sound as two voices at once do, but one of the mouths rests.
    in_pair = alone & (size > FAINT_SYNCHRONY) & (moving_mean(mouths.activity, mouths.seen, MOVING_STEPS) > MOVING)
    # Far from speech there is no evidence either way, or a long silence would count against a short sentence.
    near_speech = cv2.dilate(speech, np.ones((1, 2 * round(BREATH / STEP) + 1)))
    largest = np.where(mouths.seen, mouths.size, 0).max(0)
    log_sizes = np.log(mouths.size / np.maximum(largest, mouths.size))
    return TurnCues(
        synchrony=by_block(levelled),
        speech=by_block(speech)[:, None],
        seconds=BLOCK * STEP * by_block(near_speech)[:, None],
        liveliness=by_block(liveliness(mouths)),
        alone=by_block(alone) > 0.5,
        in_pair=by_block(in_pair) > 0.5,
        log_size=np.average(log_sizes, 1, mouths.seen),
        log_time_in_view=np.log(mouths.seen.mean(1)),
    )


def heard_turns(cues: TurnCues, weights: TurnWeights, had_turn: np.ndarray | float = 0.0) -> Turns:
    """Who has the turn in the sound. `had_turn` is (faces,): the probability of each as the clip before ended."""
    during_speech = weights.speech + weights.liveliness * cues.liveliness
    each_second = weights.synchrony * cues.synchrony + cues.speech * during_speech + (1 - cues.speech) * weights.pause
    of_faces = cues.seconds * each_second
    of_faces[..., 0] += weights.carried_turn * had_turn

    prominence = np.exp(normalised(weights.size * cues.log_size + weights.time_in_view * cues.log_time_in_view))
    members, is_pair = _groups(len(prominence))
    of_groups = of_faces.mT @ members.T
    of_groups[..., is_pair] = weights.pair * of_groups[..., is_pair] + weights.overlap * cues.seconds.mT
    of_groups[:, np.where(is_pair, ~cues.in_pair.T @ members.T, ~cues.alone.T @ members.T) > 0] = IMPOSSIBLE

    prior, paces = _group_prior(prominence, weights), (weights.log_slow_switching, weights.log_quick_switching)
    at_each_pace = [state_posterior(of_groups, prior, _switching(pace)) for pace in paces]
    posteriors, log_likelihoods = zip(*at_each_pace, strict=True)
    of_paces = normalised(np.array([0, weights.log_quick]))[:, None]
    on_screen, off_screen = normalised(np.array([0, weights.log_off_screen]))
    return Turns((np.stack(posteriors) @ members).mT, np.stack(log_likelihoods) + of_paces + on_screen, off_screen)


def seeming_turns(mouths: Mouths, weights: TurnWeights) -> np.ndarray:
    """(faces, blocks): the probability that each face has the turn, by the picture alone."""
    each_second = weights.mute_constant + weights.mute_activity * by_block(mouths.activity.clip(*ACTIVITY_RANGE))
    of_faces = np.where(by_block(mouths.seen) > 0.5, BLOCK * STEP * each_second, IMPOSSIBLE)
    with_no_one = np.pad(of_faces.T, ((0, 0), (1, 0)))
    odds = np.append(np.exp(weights.log_no_one), np.full(len(of_faces), 1 / len(of_faces)))
    posterior, _ = state_posterior(with_no_one[None], odds / odds.sum(), _switching(weights.log_mute_switching))
    return posterior[0, :, 1:].T


def liveliness(mouths: Mouths) -> np.ndarray:
    """(faces, steps): each mouth's activity against its own mean, since one in profile seems idle even as it talks."""
    activity = mouths.activity.clip(*ACTIVITY_RANGE)
    return (activity - np.average(activity, 1, mouths.seen, keepdims=True)) * mouths.seen


def synchrony_size(mouths: Mouths) -> np.ndarray:
    """(faces, steps): the root mean square of the synchrony, over offsets and the seconds around."""
    return np.sqrt(moving_mean(np.square(mouths.synchrony).mean(0), mouths.seen, LEVELLING_STEPS).clip(0))


def moving_mean(values: np.ndarray, seen: np.ndarray, steps: int) -> np.ndarray:
    """Of (faces, steps) values, over those in which each face is seen."""
    sums, counts = (cv2.blur(rows.astype(float), (steps, 1)) for rows in (values * seen, seen))
    return sums / np.maximum(counts, 1 / steps)


def by_block(by_step: np.ndarray) -> np.ndarray:
    """Means along the last axis. The last block may be short."""
    starts = np.arange(0, by_step.shape[-1], BLOCK)
    return np.add.reduceat(by_step, starts, -1, dtype=float) / np.diff(starts, append=by_step.shape[-1])


def _switching(log_rate: float) -> float:
    """The probability in each block that the turn is open."""
    return float(logistic(np.array(log_rate + np.log(BLOCK * STEP))))


def _group_prior(prominence: np.ndarray, weights: TurnWeights) -> np.ndarray:
    """For each of `_groups`, the probability that an open turn goes to it."""
    members, is_pair = _groups(len(prominence))
    odds = np.exp(members @ np.log(prominence) + weights.log_pair * is_pair)
    odds[0] = np.exp(weights.log_no_one)
    return odds / odds.sum()


@cache
def _groups(faces: int) -> tuple[np.ndarray, np.ndarray]:
    """No one, each face and each pair: (groups, faces) ones for the members, and flags of the pairs."""
    groups = [group for size in range(3) for group in combinations(range(faces), size)]
    members = np.array([[face in group for face in range(faces)] for group in groups], float)
    return members, members.sum(1) == 2
