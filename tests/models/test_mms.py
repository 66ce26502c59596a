import numpy as np
import pytest
import videos
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx

import avsal
from avsal import MMS, AvsalError
from avsal.cues.regions import RegionMotion
from avsal.models import fusion

maps = arrays(np.float32, (2, 3, 4), elements=st.floats(0, 1, width=32, allow_subnormal=False))


@pytest.mark.parametrize(("model", "least"), [(MMS(component="audio"), 0.6), (MMS(), 0.52), (avsal.Full(), 0.6)])
def test_swapping_the_soundtrack_swaps_the_winner(drum_scene, model, least):
    frames, sounds = drum_scene
    left, right = (
        videos.left_share(avsal.predict(frames, model, fps=25, audio=s, sample_rate=videos.RATE)) for s in sounds
    )
    assert left > least and right < 1 - least


def test_a_short_shot_gets_the_visual_map(drum_scene):
    frames, options = drum_scene[0][:20], {"fps": 25, "audio": drum_scene[1][0], "sample_rate": videos.RATE}
    assert np.array_equal(
        avsal.predict(frames, "mms", **options), avsal.predict(frames, MMS(component="visual"), **options)
    )


def test_the_components_see_texture_and_change_apart():
    frames = np.full((10, 90, 160, 3), 100, np.uint8)
    frames[:, 30:60, 20:50] = np.random.default_rng(0).integers(0, 255, (30, 30, 3))
    frames[:, 30:60, 110:140] += 2 * np.arange(10, dtype=np.uint8)[:, None, None, None]
    spatial, temporal = (
        videos.left_share(avsal.predict(frames, MMS(component=c), fps=25)) for c in ("spatial", "temporal")
    )
    assert spatial > 0.7 and temporal < 0.05


@pytest.mark.parametrize(("name", "join"), [("product", np.prod), ("max", np.max), ("sum", np.sum)])
def test_the_plain_fusions_are_equations_29_to_31(drum_scene, name, join):
    (clip,) = videos.clips(drum_scene[0][:60], fps=25, audio=drum_scene[1][0], sample_rate=videos.RATE)
    model = MMS(fusion=name)
    joined = join(list(model.cues(clip).values()), axis=0)[30]
    assert model.maps(clip)[30] == approx((joined - joined.min()) / np.ptp(joined), abs=2e-3)


@given(maps, maps, maps, st.floats(-3, 3))
def test_adaptive_fusion_is_equations_32_to_35(spatial, temporal, audio, tau):
    visual = fusion.fuse_visual(spatial, temporal, tau, 0.2)
    weight = fusion.audio_weight(temporal, audio, tau)
    for frame, (s, t, a) in enumerate(zip(spatial, temporal, audio, strict=True)):
        ws, wt = 1 / (1 + np.exp(s.mean() - tau)), 1 / (1 + np.exp(t.mean() - 0.2))
        v = (ws + 1 - wt) * s + (wt + 1 - ws) * t + s * t
        wa = 1 - 1 / (1 + np.exp(t[a > 0.5].mean() - tau)) if (a > 0.5).any() else 0
        assert fusion.fuse_audio(visual, audio, weight)[frame] == approx((1 - wa) * v + wa * a + v * a / 2, abs=1e-5)


@given(maps, maps, st.floats(0.1, 1))
def test_late_fusion_is_equation_36_and_keeps_the_deep_map_if_flat(deep, mms, rho):
    fused = fusion.fuse_late(deep, mms, rho)
    for one, theirs, product in zip(fused, deep, deep * mms, strict=True):
        if np.ptp(product) > 1e-3:
            assert one == approx(((product - product.min()) / np.ptp(product)) ** rho, abs=1e-4)
        elif np.ptp(product) == 0:
            assert np.array_equal(one, theirs)


def test_fuse_brings_the_sound_to_deaf_maps_and_counts_them(drum_video):
    theirs = np.ones((75, 27, 48))
    fused = avsal.fuse(drum_video, theirs, MMS(component="audio"), rho=1)
    assert np.asarray(fused).shape == (75, 90, 160) and videos.left_share(fused) > 0.6
    for count in (74, 76):
        with pytest.raises(AvsalError, match=f"has {count} maps for the 75 frames"):
            np.asarray(avsal.fuse(drum_video, np.ones((count, 9, 16)), "center"))


def test_a_region_is_found_by_slow_swells_or_by_fast_beats_which_detrending_brings_out():
    rng, times = np.random.default_rng(0), np.arange(150) / 25
    swell, beats = np.sin(times * 1.9), rng.normal(size=150)
    clock = np.arange(6 * videos.RATE) / videos.RATE
    sound = rng.normal(size=len(clock)) * np.exp(np.interp(clock, times, swell + 0.3 * beats)) / 30
    (clip,) = videos.clips(videos.still(150, height=16), fps=25, audio=sound, sample_rate=videos.RATE)
    motion = np.vstack([swell, np.convolve(beats, [1, 2, 1], "same"), rng.normal(size=(6, 150))])
    regions = RegionMotion(None, None, motion, motion)
    both, printed = (MMS(detrending=seconds).correlations(clip, regions) for seconds in (0.15, 0))
    assert set(np.argsort(both)[-2:]) == {0, 1}
    assert both[1] / both[2:].mean() > printed[1] / printed[2:].mean()
