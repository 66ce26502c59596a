"""Turns from made-up evidence, under the shipped weights."""

import itertools

import numpy as np
from pytest import approx

from avsal.crossmodal.lips import OFFSETS
from avsal.crossmodal.markov import state_posterior
from avsal.crossmodal.turns import Mouths, heard_turns, offset_prior
from avsal.models.full import LIP_SYNCHRONY

STEPS = 200
FIRST_HALF = np.arange(STEPS) < STEPS / 2
ALWAYS, NEVER = np.ones(STEPS, bool), np.zeros(STEPS, bool)


def talking(*in_time, offsets=None):
    """Mouths that all move, and keep time with the sound in the steps flagged."""
    synchrony = np.random.default_rng(0).choice([-0.15, 0.15], (len(OFFSETS), len(in_time), STEPS))
    for face, flags in enumerate(in_time):
        synchrony[(offsets[face] if offsets else 0) == OFFSETS, face] += 0.3 * flags
    return Mouths(np.ones((len(in_time), STEPS), bool), np.ones((len(in_time), STEPS)), synchrony)


def turns(mouths):
    return heard_turns(mouths, np.ones(STEPS), LIP_SYNCHRONY.weights)


def test_the_posterior_is_the_sum_over_every_path():
    evidence, prior, switching = np.random.default_rng(2).normal(size=(2, 4, 3)), np.array([0.5, 0.3, 0.2]), 0.3
    moves, expected = (1 - switching) * np.eye(3) + switching * prior, np.zeros((2, 4, 3))
    for hypothesis, path in itertools.product(range(2), itertools.product(range(3), repeat=4)):
        chance = prior[path[0]] * moves[path[:-1], path[1:]].prod() * np.exp(evidence[hypothesis, range(4), path].sum())
        expected[hypothesis, range(4), path] += chance
    posterior, log_likelihoods = state_posterior(evidence, prior, switching)
    assert posterior == approx(expected / expected.sum(2, keepdims=True))
    assert log_likelihoods == approx(np.log(expected[:, 0].sum(1)))


def test_the_turn_passes_and_two_may_hold_it():
    passed = turns(talking(FIRST_HALF, ~FIRST_HALF, NEVER)).probability()
    assert passed[:, [40, 160]] == approx(np.array([[1, 0], [0, 1], [0, 0]]), abs=0.15)
    assert (turns(talking(ALWAYS, ALWAYS, NEVER)).probability().mean(1) > 0.5).tolist() == [True, True, False]


def test_a_voice_that_no_mouth_keeps_time_with_goes_to_no_one():
    assert turns(talking(NEVER, NEVER)).probability().max() < 0.2


def test_a_still_face_never_speaks_however_short_the_shot():
    still = Mouths(np.ones((2, 5), bool), np.zeros((2, 5)), np.full((len(OFFSETS), 2, 5), 0.02))
    assert heard_turns(still, np.ones(5), LIP_SYNCHRONY.weights).probability().max() < 0.01


def test_a_face_out_of_view_has_no_turn():
    mouths = talking(ALWAYS)._replace(seen=FIRST_HALF[None])
    assert turns(mouths).probability()[0, [50, 105, 150]] == approx([1, 0, 0], abs=0.1)


def test_earlier_clips_settle_which_offset_is_the_films():
    ambiguous = talking(0.3 * ALWAYS, 0.3 * ALWAYS, offsets=(-4, 4))
    for face, offset in enumerate((-4, 4)):
        earlier = 3 * turns(talking(ALWAYS, offsets=(offset,))).offset_evidence
        shares = turns(ambiguous).probability(offset_prior(earlier)).mean(1)
        assert shares[face] > 0.5 > shares[1 - face]


def test_clear_synchrony_overrules_the_films_offset():
    earlier = 10 * turns(talking(ALWAYS, offsets=(-4,))).offset_evidence
    assert turns(talking(ALWAYS, offsets=(4,))).probability(offset_prior(earlier)).mean() > 0.9


def test_a_mouth_that_always_seems_idle_as_in_profile_can_speak():
    mouths = talking(ALWAYS, NEVER)._replace(activity=np.array([-3.0, 2.0])[:, None] * ALWAYS)
    assert turns(mouths).probability().mean(1) == approx([1, 0], abs=0.1)


def test_of_two_mouths_that_keep_time_faintly_the_turn_goes_to_the_one_that_has_come_alive():
    mouths = talking(0.4 * ALWAYS, 0.4 * ALWAYS)._replace(activity=np.where([FIRST_HALF, ~FIRST_HALF], 2.0, -2.0))
    assert turns(mouths).probability()[:, [40, 160]] == approx(np.eye(2), abs=0.15)
