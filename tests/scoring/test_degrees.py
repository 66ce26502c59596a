import math
from dataclasses import replace

import pytest
from pytest import approx
from scoring.scenes import half_maps, write_study

import avsal
from avsal.core.context import Context
from avsal.gaze import Reading, read
from avsal.gaze.angles import Screen
from avsal.scoring import Protocol

CENTIMETRES_IN_A_DEGREE = 2 * 60 * math.tan(math.radians(0.5))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("degrees"))


@pytest.mark.parametrize(
    ("options", "screen_in_video_pixels"),
    [
        ({}, 320),
        ({"screen": (640, 480), "placement": "fit"}, 320),
        ({"screen": (400, 200), "placement": "center"}, 400),
        ({"screen": (1280, 720), "video_rect": (0, 0, 640, 360)}, 640),
    ],
)
def test_a_degree_follows_how_large_the_video_was_shown(folder, options, screen_in_video_pixels):
    gaze = avsal.read_gaze(folder / "a.gaze.csv", folder / "a.mp4", **options)
    degree = Screen(50, 60).pixels_per_degree(gaze, gaze.size, Context())
    assert degree == approx(screen_in_video_pixels / 50 * CENTIMETRES_IN_A_DEGREE)


def test_evaluate_takes_its_blur_in_degrees_or_pixels(folder):
    def cc(**options):
        return avsal.evaluate(folder / "a.mp4", maps=half_maps("left"), metrics="cc", **options).mean["cc"]

    pixels = 3 * 320 / 50 * CENTIMETRES_IN_A_DEGREE
    expected = cc(protocol=replace(Protocol(), blur=pixels / 320))
    assert cc(blur="3deg", screen_width=50, distance=60) == approx(expected)
    assert cc(blur=pixels) == approx(expected) != cc()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"blur": "1deg"}, "give --screen-width and --distance"),
        ({"blur": 1, "screen_width": 50, "distance": 60}, "may be degrees or pixels"),
        ({"blur": "1deg", "screen_width": 1920, "distance": 60}, "in centimetres"),
        ({"blur": "1deg", "screen_width": 50}, "need both"),
        ({"blur": "0px"}, "over 0"),
        ({"screen_width": 50, "distance": 60}, "serve only --blur"),
    ],
)
def test_an_unclear_size_is_refused(folder, options, cause):
    with pytest.raises(avsal.AvsalError, match=cause):
        avsal.evaluate(folder / "a.mp4", model="center", **options)


def test_a_file_that_serves_every_video_is_parsed_once(folder, tmp_path, monkeypatch):
    rows = (f"1,{name},0,2,{x},90" for name, x in zip("abc", (160, 100, 10), strict=True))
    (tmp_path / "all.csv").write_text("\n".join(["observer,video,time,duration,x,y", *rows]))
    parsed, parse = [], read._read_file
    monkeypatch.setattr(read, "_read_file", lambda path, *rest: parsed.append(path) or parse(path, *rest))
    a, b, c = avsal.evaluate(folder, tmp_path / "all.csv", "center").videos["nss"]
    assert a > b > c and len(parsed) == 1


def test_overlapping_fixations_are_tracked_once(folder, tmp_path):
    (tmp_path / "a.csv").write_text("observer,time,duration,x,y\n1,0,1,9,9\n1,0.9,0.6,99,99\n")
    assert avsal.read_gaze(tmp_path / "a.csv", folder / "a.mp4").trials[0].tracked == approx(0.75)


def test_a_table_is_not_taken_for_a_trial():
    with pytest.raises(avsal.AvsalError, match="goes to --trials"):
        Reading(trial="trials.csv")
