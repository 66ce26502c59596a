"""Gaze lags within a shot, and lingers over a cut."""

import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal import Deep, Full
from avsal.core.context import Context
from avsal.engine.runner import run_models
from avsal.media.source import open_source
from avsal.models import Request

FPS, CUT = 25, 40
both_models = pytest.mark.parametrize("kind", [Full, Deep])


def shot(left, seed, count=CUT, bars=0):
    """A face on a dull ground, with its left edge at `left`, which may be one number for each frame."""
    frames = videos.still(count, seed, 180, 320) // 6 + 50 + 90 * seed
    face = videos.portrait()[60:420:5, 110:430:5]
    for frame, x in zip(frames, np.broadcast_to(left, count), strict=True):
        frame[54:126, x : x + 64] = face
    frames[:, :bars] = frames[:, 180 - bars :] = 0
    return frames


FILM = np.concatenate([shot(20, 0), shot(236, 1)])


def results(frames, model, threads=1, **asked):
    segments = run_models(open_source(frames, fps=FPS), {"it": model}, Request(**asked), Context(threads))
    return [segment.only for segment in segments]


def maps_of(frames, model, **asked):
    return np.concatenate([result.maps for result in results(frames, model, maps=True, **asked)])


@both_models
def test_half_of_the_gaze_has_left_the_last_shots_map_after_carry_over_seconds(kind):
    lingering, prompt = (maps_of(FILM, kind(carry_over=seconds)) for seconds in (0.2, 0))
    assert videos.left_share(lingering[CUT]) > 0.7 > 0.3 > videos.left_share(lingering[CUT + 20])
    half = CUT + round(0.2 * FPS)
    assert np.abs(lingering[half] - (prompt[CUT - 1] + prompt[half]) / 2).sum() < 0.03
    assert lingering[CUT + 15 :] == approx(prompt[CUT + 15 :])


@both_models
def test_without_the_lag_a_shot_starts_on_its_own_subject(kind):
    maps = maps_of(FILM, kind(), lag=False)
    assert videos.left_share(maps[CUT]) < 0.3
    assert np.abs(maps[CUT] - maps[-1]).sum() < 0.1


@both_models
def test_the_map_trails_a_moving_face_by_the_lag(kind):
    pixels_a_frame = 4
    frames = shot(30 + pixels_a_frame * np.arange(50), 0, 50)
    peaks = [maps_of(frames, kind(lag=lag))[20:35].sum(1).argmax(1).mean() for lag in (0, 0.3)]
    assert 2 * (peaks[0] - peaks[1]) == approx(0.3 * FPS * pixels_a_frame, rel=0.3)


@pytest.mark.parametrize("bars", [0, 24])
def test_parts_and_shares_still_make_the_map(bars):
    frames = np.concatenate([shot(20, 0, bars=bars), shot(236, 1)])
    for result in results(frames, Full(), maps=True, parts=True):
        mixture = sum(result.parts[name] * share[:, None, None] for name, share in result.shares.items())
        assert sum(result.shares.values()) == approx(1, abs=1e-4)
        assert np.abs(mixture - result.maps).sum((1, 2)).max() < 0.15


def test_gaze_lingers_through_many_short_shots_whatever_the_threads():
    frames = np.concatenate([shot(20, 0), *(shot(236 - 9 * n, (n + 1) % 2, 8) for n in range(6))])
    one, many = (np.asarray(avsal.predict(frames, Full(carry_over=1), fps=FPS, threads=n)) for n in (1, 4))
    assert np.array_equal(one, many)
    assert videos.left_share(one[CUT + 17]) > 0.55


def test_a_still_picture_has_no_lingering_gaze():
    assert np.array_equal(maps_of(FILM[:1], Full()), maps_of(FILM[:1], Full(carry_over=0)))


def test_one_model_under_two_names_lingers_alike():
    segments = run_models(open_source(FILM, fps=FPS), {"a": Deep(), "b": Deep()}, Request(maps=True), Context(2))
    assert all(np.array_equal(each.results["a"].maps, each.results["b"].maps) for each in segments)
