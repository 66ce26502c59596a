"""The camera's moves, on shots that are described and not filmed."""

import numpy as np
import pytest
from described_shots import exchange, planned, shot
from pytest import approx

from avsal.shot_detection.transitions import Transition


def boxes(*shots, **options):
    return planned(*shots, **options).boxes


def centres(*shots, **options):
    return boxes(*shots, **options)[:, 0] + 101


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


def test_a_profile_has_room_in_front_of_it():
    middle, right, left = (centres(shot([(320, 1)], face=50, looks=look))[0] for look in (0, 1, -1))
    assert (middle, right, left) == approx((320, 344, 296), abs=5)


def test_a_speaker_is_not_pushed_to_the_edge_for_a_listener():
    assert centres(shot([(250, 1), (385, 0.9)], turns=[(0, 0, 10)], face=50))[0] == approx(250, abs=40)


def test_a_crop_does_not_cross_the_border_of_a_split_screen():
    tiles = [(0, 0, 320, 360), (320, 0, 640, 360)]
    assert boxes(shot([(260, 1), (480, 0.1)], face=50, tiles=tiles))[0, 0] + 202 == approx(318, abs=3)


@pytest.mark.parametrize(("zoom", "face", "width"), [(1.5, 20, 135), (4, 20, 67), (4, 90, 202), (None, 20, 202)])
def test_a_small_speaker_is_enlarged_up_to_the_zoom(zoom, face, width):
    path = planned(shot([(500, 1)], turns=[(0, 0, 10)], face=face, y=120), zoom=zoom)
    ((left, top, *size),) = np.unique(path.boxes, axis=0)
    assert size == approx([width, width * 16 / 9], abs=3) and path.size == (202, 360) and size[0] >= 202 / (zoom or 1)
    assert left + size[0] / 2 == approx(500, abs=4) and 0.25 < (120 - top) / size[1] < 0.5


def test_a_zoomed_crop_jumps_along_both_axes_at_once():
    first = np.arange(100) < 50
    people = [(120, 0.1 + first), (500, 1.1 - first)]
    path = boxes(shot(people, turns=[(0, 0, 5), (1, 5, 10)], face=20, y=[80, 260]), zoom=3)
    assert np.flatnonzero(np.diff(path[:, 0])).tolist() == np.flatnonzero(np.diff(path[:, 1])).tolist() == [124]
    assert path[-1, 1] - path[0, 1] == approx(180, abs=4)


def test_a_followed_person_is_kept_across_cuts_whoever_speaks():
    def talk(xs, names, start):
        return shot([(xs[0], 1), (xs[1], 0.02)], 4, [(0, start, start + 4)], face=50, names=names, start=start)

    shots = talk((120, 480), ["Bo", "Ann"], 0), talk((500, 200), ["Bo", "Ann"], 4), talk((400, 110), ["Bo", "Cy"], 8)
    for fit in ("crop", "auto"):
        assert centres(*shots, follow="Ann", fit=fit) == approx(np.repeat([480, 200, 400], 100), abs=4)


def test_a_box_grows_smoothly_through_a_dissolve():
    close_up = shot([(320, 1)], 3, face=260, start=3, transition=Transition("gradual", 2.5, 3.5))
    path = boxes(shot([(120, 1)], 3, face=60), close_up, fit="auto")
    assert path[[0, -1], 2].tolist() == [202, approx(336, abs=4)] and np.abs(np.diff(path, axis=0)).max() < 16
