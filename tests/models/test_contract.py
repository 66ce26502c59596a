"""What every model promises."""

import gc
import os
import pickle
import threading
from dataclasses import fields

import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal import AvsalError
from avsal.models import MODELS, get_model

every_model = pytest.mark.parametrize("model", MODELS)
NOISE = np.random.default_rng(0).integers(0, 256, (60, 17, 33, 3), np.uint8)
HISS = {"audio": np.random.default_rng(0).normal(0, 0.1, 8000 * 30), "sample_rate": 8000}
ODD = {
    "black": (np.zeros((60, 36, 64, 3), np.uint8), 25, (90, 160)),
    "still": (videos.still(60), 25, (90, 160)),
    "one frame": (videos.still(1), 25, (90, 160)),
    "two frames": (videos.still(2), 25, (90, 160)),
    "three frames": (videos.still(3), 60, (90, 160)),
    "tiny noise": (NOISE, 25, (82, 160)),
    "a sliver": (videos.still(40, height=400, width=8), 25, (160, 16)),
    "one pixel": (NOISE[:20, :1, :1], 10, (160, 160)),
    "slides": (videos.still(12), 0.6, (90, 160)),
    "fast": (videos.still(100), 240, (90, 160)),
}


@every_model
@pytest.mark.parametrize("kind", ODD)
def test_one_density_for_each_frame(model, kind):
    frames, fps, shape = ODD[kind]
    maps = np.asarray(avsal.predict(frames, model, fps=fps, **HISS))
    assert (maps.shape, maps.dtype) == ((len(frames), *shape), np.float32)
    assert maps.min() >= 0
    assert maps.sum((1, 2)) == approx(1, abs=1e-4)


@every_model
def test_a_black_picture_has_no_sharp_peak(model):
    assert np.asarray(avsal.predict(ODD["black"][0] + NOISE[:, :1, :1] % 2, model, fps=25))[30:].max() * 90 * 160 < 15


@every_model
def test_the_maps_do_not_depend_on_the_threads_and_no_cue_crosses_a_cut(model, drum_scene):
    shots = [drum_scene[0][:50, ::4, ::4], videos.still(10), drum_scene[0][50:80, ::4, ::4]]
    one, many = (np.asarray(avsal.predict(np.concatenate(shots), model, fps=25, threads=n, **HISS)) for n in (1, 3))
    assert np.array_equal(one, many)
    prompt = get_model(model, carry_over=0) if model in ("full", "deep") else model
    in_film = np.asarray(avsal.predict(np.concatenate(shots), prompt, fps=25, **HISS))[50:60]
    assert in_film == approx(np.asarray(avsal.predict(shots[1], prompt, fps=25, sound_shift=-2, **HISS)), rel=1e-3)


@pytest.mark.parametrize("model", ["full", "conversation", "mms"])
def test_silence_is_the_same_as_muting_but_gets_one_notice(model, drum_scene, caplog):
    frames = drum_scene[0][:60, ::4, ::4]
    muted = np.asarray(avsal.predict(frames, model, fps=25, mute=True))
    assert "no sound" not in caplog.text
    assert np.array_equal(muted, avsal.predict(frames, model, fps=25, audio=np.zeros(9999), sample_rate=8000))
    assert caplog.text.count("has no sound, or is silent") == 1


@every_model
def test_parameters_are_documented_checked_and_picklable(model):
    default = get_model(model)
    assert pickle.loads(pickle.dumps(default)) == default
    for field in fields(default):
        if field.type in (int, float):
            assert field.metadata["help"] and field.metadata["origin"] in ("paper", "chosen", "fitted")
            assert get_model(model, **{field.name: str(field.default)}) == default
            for bad in ("many", "nan", -1e9):
                with pytest.raises(AvsalError, match=f"{field.name} cannot be"):
                    get_model(model, **{field.name: bad})


@pytest.mark.skipif(not os.access("/proc/self/task", os.R_OK), reason="counts threads and files as Linux lists them")
def test_hundreds_of_runs_leave_no_threads_or_files_behind(tmp_path):
    path = videos.write(tmp_path / "a.mp4", videos.still(3, height=32, width=32), sounds=[videos.click(0, 0.1)])

    def held():
        return threading.active_count(), len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))  # noqa: PTH208

    np.asarray(avsal.predict(path, "center"))
    gc.collect()
    before = held()
    gc.disable()
    try:
        for _ in range(100):
            np.asarray(avsal.predict(path, "center"))
            next(iter(avsal.predict(path, "center")))
        assert (np.array(held()) <= np.add(before, (0, 4, 0))).all()
    finally:
        gc.enable()
