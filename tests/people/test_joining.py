import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from avsal.people import joining
from avsal.people.joining import SUMMARY, PersonJoiner

WEIGHTS = {"head": 6, "clothes": 4, "side": 1.5, "continuity": 5, "in_scene": -7.5, "across_scenes": -9}


def track(who, start, end=None, side=0, likeness=1, shot=None, x=50):
    """People with different numbers have nothing in common. With less `likeness`, the rest is like no one."""
    summary = np.zeros((), SUMMARY)
    summary["embedding"][:, who] = likeness
    summary["side"], summary["places"] = side, (x, 40, 10)
    summary["start"], summary["end"] = start, start + 1 if end is None else end
    summary["shot"] = start if shot is None else shot
    return summary


def add(joiner, tracks, known=()):
    return joiner.add(np.array(tracks, SUMMARY), dict(known), range(len(tracks)))


def people(*clips):
    joiner = PersonJoiner(WEIGHTS)
    return [add(joiner, tracks) for tracks in clips]


def test_people_are_numbered_as_they_appear_and_keep_their_numbers():
    assert people([track(5, 0)], [track(3, 2), track(5, 2)], [], [track(3, 900)]) == [[0], [1, 0], [], [1]]


def test_twins_who_are_seen_together_are_two_and_a_broken_track_is_one():
    assert people([track(0, 0), track(0, 0.5), track(1, 0), track(1, 3)]) == [[0, 1, 2, 2]]


def test_the_surer_of_two_claims_wins_whatever_their_order():
    assert people([track(0, 0)], [track(0, 2, likeness=0.9), track(0, 2)]) == [[0], [1, 0]]


def test_a_fair_likeness_is_enough_on_the_same_side_within_a_scene_only():
    def joins(start, side):
        return people([track(0, 0, side=1)], [track(0, start, side=side, likeness=0.7)])[1] == [0]

    assert [joins(3, 1), joins(3, -1), joins(100, 1)] == [True, False, False]


def test_a_slight_likeness_is_enough_where_a_face_was_just_lost_but_not_over_a_cut():
    def joins(**place):
        return people([track(0, 0)], [track(0, 1.2, likeness=0.5, **place)])[1] == [0]

    assert [joins(shot=0), joins(shot=0, x=120), joins(shot=1.2)] == [True, False, False]


def test_a_track_that_goes_on_keeps_its_person_and_bars_a_look_alike():
    joiner = PersonJoiner(WEIGHTS)
    add(joiner, [track(0, 0, 7)])
    assert add(joiner, [track(0, 6.5, 9), track(1, 6.5, 9)], {1: 0}) == [1, 0]


def test_extras_are_forgotten_and_the_lead_is_not(monkeypatch):
    monkeypatch.setattr(joining, "MOST_REMEMBERED", 20)
    extras = [[track(extra, 10 + 2 * extra, 10.2 + 2 * extra)] for extra in range(1, 60)]
    *_, lead, first_extra = people([track(0, 0, 8)], *extras, [track(0, 200)], [track(1, 202)])
    assert (lead, first_extra) == ([0], [60])


@given(st.lists(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5), st.integers(0, 3)), max_size=6), max_size=4))
def test_no_one_is_in_two_places_at_once(film):
    clips = [[track(who, 10 * n + at, 10 * n + at + length) for who, at, length in clip] for n, clip in enumerate(film)]
    for tracks, numbers in zip(clips, people(*clips), strict=True):
        for time in range(40):
            shown = [number for own, number in zip(tracks, numbers, strict=True) if own["start"] <= time <= own["end"]]
            assert len(shown) == len(set(shown))


def test_in_a_crowd_it_takes_more_likeness():
    def joins(extras, likeness):
        crowd = [track(who, 0) for who in range(1 + extras)]
        return people(crowd, [track(0, 2, likeness=likeness)])[1] == [0]

    assert [joins(1, 0.8), joins(12, 0.8), joins(12, 1)] == [True, False, True]
