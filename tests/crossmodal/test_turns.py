"""Turns from made-up evidence, under the shipped weights."""

import itertools

import numpy as np
from pytest import approx

from avsal.crossmodal.lips import OFFSETS
from avsal.crossmodal.markov import state_posterior
from avsal.crossmodal.sound_offset import OFFSET_PRIOR, OffsetEvidence
from avsal.crossmodal.turns import BLOCK, Mouths, heard_turns, turn_cues
from avsal.models.full import LIP_SYNCHRONY

STEPS = 200
FIRST_HALF = np.arange(STEPS) < STEPS / 2
ALWAYS, NEVER = np.ones(STEPS, bool), np.zeros(STEPS, bool)


def talking(*in_time, offsets=None):
    """Mouths that all move, and keep time with the sound in the steps flagged."""
    synchrony = np.random.default_rng(0).choice([-0.15, 0.15], (len(OFFSETS), len(in_time), STEPS))
    for face, flags in enumerate(in_time):
        synchrony[(offsets[face] if offsets else 0) == OFFSETS, face] += 0.3 * flags
    ones = np.ones((len(in_time), STEPS))
    return Mouths(seen=ones > 0, size=ones, activity=ones, synchrony=synchrony)


def turns(mouths, had_turn=0.0):
    speech = np.ones((len(OFFSETS), mouths.seen.shape[1]))
    return heard_turns(turn_cues(mouths, speech), LIP_SYNCHRONY.weights, had_turn)


def by_step(mouths, prior=OFFSET_PRIOR, had_turn=0.0):
    return turns(mouths, had_turn).probability(prior).repeat(BLOCK, 1)


def film(*clips):
    evidence = OffsetEvidence()
    for mouths in clips:
        evidence = evidence.plus(turns(mouths).offset_log_odds)
    return evidence


def first_steps(mouths, count):
    return Mouths(*(values[..., :count] for values in mouths))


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
    passed = by_step(talking(FIRST_HALF, ~FIRST_HALF, NEVER))
    assert passed[:, [40, 160]] == approx(np.array([[1, 0], [0, 1], [0, 0]]), abs=0.15)
    assert (by_step(talking(ALWAYS, ALWAYS, NEVER)).mean(1) > 0.5).tolist() == [True, True, False]


def test_a_voice_that_no_mouth_keeps_time_with_goes_to_no_one():
    assert by_step(talking(NEVER, NEVER)).max() < 0.2


def test_a_still_face_never_speaks_however_short_the_shot():
    still = talking(NEVER, NEVER)._replace(synchrony=np.full((len(OFFSETS), 2, STEPS), 0.02))
    assert by_step(first_steps(still, 5)).max() < 0.01


def test_a_face_out_of_view_has_no_turn():
    mouths = talking(ALWAYS)._replace(seen=FIRST_HALF[None])
    assert by_step(mouths)[0, [50, 105, 150]] == approx([1, 0, 0], abs=0.1)


def test_earlier_clips_settle_which_offset_is_the_films():
    ambiguous = talking(0.3 * ALWAYS, 0.3 * ALWAYS, offsets=(-4, 4))
    for face, offset in enumerate((-4, 4)):
        shares = by_step(ambiguous, film(*3 * [talking(ALWAYS, offsets=(offset,))]).prior).mean(1)
        assert shares[face] > 0.5 > shares[1 - face]


def test_clear_synchrony_overrules_the_films_offset():
    earlier = film(*10 * [talking(ALWAYS, offsets=(-4,))])
    assert by_step(talking(ALWAYS, offsets=(4,)), earlier.prior).mean() > 0.9


def test_a_mouth_that_always_seems_idle_as_in_profile_can_speak():
    mouths = talking(ALWAYS, NEVER)._replace(activity=np.array([-3.0, 2.0])[:, None] * ALWAYS)
    assert by_step(mouths).mean(1) == approx([1, 0], abs=0.1)


def test_of_two_mouths_that_keep_time_faintly_the_turn_goes_to_the_one_that_has_come_alive():
    mouths = talking(0.4 * ALWAYS, 0.4 * ALWAYS)._replace(activity=np.where([FIRST_HALF, ~FIRST_HALF], 2.0, -2.0))
    assert by_step(mouths)[:, [40, 160]] == approx(np.eye(2), abs=0.15)


def test_a_far_offset_serves_the_films_short_shots_and_one_odd_clip_does_not_change_it():
    late = talking(ALWAYS, offsets=(15,))
    evidence = film(late, late, late, talking(ALWAYS, offsets=(-20,)))
    assert evidence.clear_offset == approx(0.6, abs=0.02)
    short = first_steps(late, 21)
    assert by_step(short).mean() < 0.5 < by_step(short, evidence.prior).mean()


def test_no_offset_is_stated_for_a_usual_one_or_for_a_long_dub():
    assert film(*3 * [talking(ALWAYS, offsets=(4,))]).clear_offset == 0
    random, mouths = np.random.default_rng(0), talking(NEVER)
    dub = film(*(mouths._replace(synchrony=random.normal(0, 0.2, mouths.synchrony.shape)) for _ in range(300)))
    assert dub.clear_offset == 0
    assert dub.prior.sum() < 0.1


def test_of_two_faces_that_keep_time_alike_the_larger_is_likelier():
    mouths = talking(0.4 * ALWAYS, 0.4 * ALWAYS)
    for sizes in ([[3], [1]], [[1], [3]]):
        assert by_step(first_steps(mouths._replace(size=mouths.size * sizes), 30)).mean(1).argmax() == np.argmax(sizes)


def test_a_turn_goes_on_over_a_cut():
    short = first_steps(talking(0.5 * ALWAYS, 0.5 * ALWAYS), 15)
    for had_turn in np.eye(2):
        assert by_step(short, had_turn=had_turn).mean(1).argmax() == had_turn.argmax()
