import json
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
import videos
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx

import avsal
from avsal import AvsalError, metrics


@pytest.fixture(scope="module")
def result(drum_video):
    saliency = avsal.predict(drum_video)
    assert saliency.shape == (75, 90, 160)
    return saliency


@pytest.mark.parametrize(
    ("name", "error", "timed"),
    [("a.h5", 0.005, True), ("a.NPY", 1e-6, False), ("a.mp4", 0.03, True), ("a", 0.03, False)],
)
def test_every_format_comes_back(result, tmp_path, name, error, timed):
    loaded, maps = avsal.load(result.save(tmp_path / name)), np.asarray(result)
    assert len(loaded) == 75 and [path.name for path in tmp_path.iterdir()] == [name]
    assert (np.abs(np.asarray(loaded) - maps).max((1, 2)) <= error * maps.max((1, 2))).all()
    assert loaded.times == approx(result.times, abs=1e-4) if timed else loaded.times is None


def test_h5_is_plain_hdf5_and_moves_no_score_by_a_thousandth(result, tmp_path):
    with h5py.File(result.save(tmp_path / "a.h5")) as file:
        assert (file["maps"].compression, file["maps"].shuffle, file["maps"].dtype) == ("gzip", True, np.float32)
        assert (file.attrs["model"], file.attrs["format_version"], file.attrs["avsal_version"]) == (
            "full",
            1,
            avsal.__version__,
        )
        assert json.loads(file.attrs["parameters"])["speaker_delay"] == avsal.Full().speaker_delay
        stored = file["maps"][:]
    rng = np.random.default_rng(0)
    points = [rng.normal((50, 50), 10, (15, 2)).clip(0, 89).astype(int) for _ in stored]

    def scores(maps):
        rows = []
        for one, own in zip(maps, points, strict=True):
            truth = metrics.gaze_density(own, one.shape, 4)
            rows.append(
                [
                    metrics.nss(one, own),
                    metrics.auc(one, own),
                    *(f(one, truth) for f in (metrics.cc, metrics.sim, metrics.kl)),
                ]
            )
        return np.mean(rows, axis=0)

    assert scores(stored) == approx(scores(result), rel=1e-3)


def test_format_1_still_opens():
    loaded = avsal.load(Path(__file__).with_name("format-1.h5"))
    assert (loaded.shape, loaded.times.tolist()) == ((3, 16, 160), [0, 0.04, 0.08])
    assert (loaded.provenance["model"], loaded.provenance["parameters"]) == ("center", {"deviation": 0.2})
    down, across = (np.exp(-0.5 * (((np.arange(n) + 0.5) / n - 0.5) / 0.2) ** 2) for n in (16, 160))
    assert loaded[2] == approx(np.outer(down, across) / down.sum() / across.sum(), rel=0.005)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.tuples(*[st.integers(1, 12)] * 3), st.integers(0, 99), st.sampled_from(["a.h5", "a.npy"]))
def test_any_maps_survive_the_store(tmp_path, shape, seed, name):
    maps = np.random.default_rng(seed).random(shape) ** 12
    loaded = np.asarray(avsal.load(avsal.load(maps).save(tmp_path / name)))
    assert np.allclose(loaded, maps / maps.sum((1, 2), keepdims=True), rtol=0.008, atol=1e-30)


def test_a_truncated_file_is_refused(tmp_path):
    rng = np.random.default_rng(0)
    for name in ("a.h5", "a.npy"):
        data = avsal.load(rng.random((3, 8, 8))).save(tmp_path / name).read_bytes()
        for length in rng.integers(1, len(data), 20):
            (tmp_path / name).write_bytes(data[:length])
            with pytest.raises(AvsalError, match=name):
                np.asarray(avsal.load(tmp_path / name))


def test_pickles_negative_maps_and_newer_formats_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}]], object))
    np.save(tmp_path / "logs.npy", -np.ones((1, 2, 2)))
    with h5py.File(tmp_path / "new.h5", "w") as file:
        file.attrs["format_version"] = 2
    for name, cause in (("objects.npy", "of numbers"), ("logs.npy", "negative"), ("new.h5", "newer avsal")):
        with pytest.raises(AvsalError, match=cause):
            np.asarray(avsal.load(tmp_path / name))


def test_other_peoples_images_are_read_in_numeric_order(tmp_path):
    for number in (1, 2, 10):
        cv2.imwrite(tmp_path / f"{number}.png", np.uint16(np.arange(12) == number)[None] * 40000)
    assert [one.argmax() for one in avsal.load(tmp_path)] == [1, 2, 10]


def test_a_folder_is_replaced_only_if_it_holds_nothing_but_maps(result, tmp_path):
    result.save(tmp_path / "a")
    assert len(avsal.load(avsal.load(np.ones((2, 4, 4))).save(tmp_path / "a"))) == 2
    (tmp_path / "a" / "notes.txt").write_text("mine")
    with pytest.raises(AvsalError, match="holds files other than"):
        result.save(tmp_path / "a")


def test_results_index_and_show_in_a_notebook(result):
    assert np.array_equal(result[-1], list(result)[-1])
    assert cv2.imdecode(np.frombuffer(result._repr_png_(), np.uint8), cv2.IMREAD_COLOR).shape == (90, 6 * 160, 3)
    assert len(avsal.predict(videos.still(7), "center", fps=5)) == 7
