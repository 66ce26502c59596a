"""Planning, on shots that are described and not filmed."""

import numpy as np
import pytest
from pytest import approx

from avsal.engine.face_detections import Turn
from avsal.media.bars import ShotLight
from avsal.media.source import open_source
from avsal.render.reframe.crop_plan import plan_path
from avsal.render.reframe.subjects import FaceRows, Subjects
from avsal.shot_detection.transitions import NO_TRANSITION, Transition


def shot(people, seconds=10, turns=(), face=None, size=(640, 360), y=150, start=0.0, transition=NO_TRANSITION):
    """Each person is an x and a weight, fixed or for each step. With `face`, they have faces of that side."""
    steps = round(10 * seconds)
    xs, weights = (np.array([np.broadcast_to(person[part], steps) for person in people], float) for part in (0, 1))
    weights = weights / weights.sum(0)

    def profile(places, length):
        bells = np.exp(-0.5 * ((np.arange(2, length, 4) - places[..., None]) / 12) ** 2)
        return (weights[..., None] * bells / bells.sum(2, keepdims=True)).sum(0)

    rows = [
        (step, name, x - face / 2, y - face / 2, x + face / 2, y + face / 2, weights[name, step])
        for step in range(steps if face else 0)
        for name, x in enumerate(xs[:, step])
    ]
    table = np.array(rows).reshape(-1, 7)
    return Subjects(
        times=start + np.arange(round(25 * seconds)) / 25,
        transition=transition,
        opens_blank=False,
        attention=[profile(xs, size[0]), profile(np.full_like(xs, y), size[1])],
        faces=FaceRows(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2:6], table[:, 6]),
        turns=[Turn(*turn) for turn in turns],
        text=np.zeros((steps, 5)),
        light=ShotLight(np.ones((size[1] // 4, size[0] // 4), bool), steps),
    )


def boxes(*shots, size=(640, 360), ratio=9 / 16, fit="crop", hold=1.2):
    return plan_path(shots, open_source(np.zeros((*size[::-1], 3), np.uint8)), ratio, fit, hold).boxes


def centres(*shots, **options):
    return boxes(*shots, **options)[:, 0] + 101


def exchange(turn, seconds=12):
    first = np.arange(10 * seconds) // round(10 * turn) % 2 == 0
    turns = [(number % 2, start, start + turn) for number, start in enumerate(np.arange(0, seconds, turn))]
    return shot([(200, 0.2 + first), (480, 1.2 - first)], seconds, turns, face=60)


def test_the_camera_rests_on_a_fidgeting_person():
    assert np.ptp(centres(shot([(400 + 12 * np.sin(np.arange(100)), 1)], face=80))) == 0


@pytest.mark.parametrize("seconds", [3, 10])
def test_it_opens_on_a_walker_and_pans_smoothly(seconds):
    path = centres(shot([(np.linspace(110, 530, 10 * seconds), 1)], seconds, face=60))
    assert np.abs(path - np.linspace(110, 530, 25 * seconds)).max() < 71
    assert np.abs(np.diff(path)).max() <= 9 and np.abs(np.diff(path, 2)).max() <= 3


@pytest.mark.parametrize("apart", [184, 208, 360])
def test_it_never_rests_between_two_people(apart):
    assert np.abs(centres(shot([(320 - apart / 2, 1), (320 + apart / 2, 1)])) - 320) == approx(apart / 2, abs=24)


def test_a_listener_is_shown_whole_or_not_at_all():
    left, _, width, _ = boxes(shot([(300, 1), (400, 0.01)], face=60))[0]
    assert left <= 270 and not 372 < left + width < 428


def test_a_face_has_headroom_and_its_eyes_above_the_middle():
    tall = {"size": (360, 640)}
    _, top, _, height = boxes(shot([(180, 1)], face=120, y=300, **tall), ratio=16 / 9, **tall)[0]
    assert top < 240 - 30 and top + height >= 360
    _, top, _, height = boxes(shot([(180, 1)], face=40, y=300, **tall), ratio=1, **tall)[0]
    assert (296 - top) / height == approx(0.4, abs=0.03)


def test_it_jumps_as_the_turn_begins_even_if_attention_follows_later():
    first = np.arange(100) < 43
    path = centres(shot([(120, 0.5 + first), (480, 1.5 - first)], turns=[(0, 0, 3.9), (1, 4.04, 10)], face=60))
    assert (np.flatnonzero(np.diff(path)) + 1).tolist() == [100]


@pytest.mark.parametrize(("turn", "hold", "jumps"), [(3, 1.2, [3]), (0.4, 1.2, range(10)), (2, 5, [0, 1])])
def test_it_jumps_to_a_new_speaker_but_never_within_the_hold(turn, hold, jumps):
    steps = np.abs(np.diff(centres(exchange(turn), hold=hold)))
    moves = np.flatnonzero(steps)
    assert len(moves) in jumps and (steps[moves] > 200).all() and (np.diff([-1, *moves, 299]) >= 25 * hold - 1).all()


def test_auto_widens_a_quick_exchange_for_the_whole_shot_and_leaves_a_slow_one():
    ((left, top, width, height),) = np.unique(boxes(exchange(1.5), fit="auto"), axis=0)
    assert left < 170 and 510 < left + width < 560 and (top + height / 2, width / height) == approx((180, 9 / 16), 0.01)
    assert (boxes(exchange(6), fit="auto")[:, 2] == 202).all()


def test_a_box_grows_smoothly_through_a_dissolve():
    close_up = shot([(320, 1)], 3, face=260, start=3, transition=Transition("gradual", 2.5, 3.5))
    path = boxes(shot([(120, 1)], 3, face=60), close_up, fit="auto")
    assert path[[0, -1], 2].tolist() == [202, approx(336, abs=4)] and np.abs(np.diff(path, axis=0)).max() < 16
