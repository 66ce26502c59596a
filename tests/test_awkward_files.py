"""The real awkward files, with every model."""

import av
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal.core.context import Context
from avsal.engine.runner import run_models
from avsal.media.source import open_source
from avsal.models import MODELS, Request, get_model

FOLDER = videos.DATA / "awkward"
LINES = (FOLDER / "expected.tsv").read_text("utf-8").splitlines() if FOLDER.is_dir() else []
pytestmark = videos.needs_data


def mean_maps(path):
    segments = run_models(open_source(path), {m: get_model(m) for m in MODELS}, Request(maps=True), Context.of())
    blocks = [{name: result.maps for name, result in segment.results.items()} for segment in segments]
    maps = {model: np.concatenate([block[model] for block in blocks]) for model in MODELS}
    with av.open(path) as container:
        assert {len(own) for own in maps.values()} == {sum(1 for _ in container.decode(video=0))}
    assert all(own.min() >= 0 and own.sum((1, 2)) == approx(1, abs=1e-4) for own in maps.values())
    return {model: own.mean(0) for model, own in maps.items()}


@pytest.fixture(scope="module")
def clean():
    return mean_maps(FOLDER / "clean.mp4")


@pytest.mark.parametrize(("name", "expected"), [line.split("\t") for line in LINES])
def test_each_file_gives_its_expected_result(name, expected, clean, tmp_path):
    path = FOLDER / name
    if expected == "refuse":
        with pytest.raises(avsal.AvsalError, match=name):
            avsal.predict(path).save(tmp_path / "a.h5")
        assert not list(tmp_path.iterdir())
        return
    for model, mean in mean_maps(path).items():
        if expected == "same":
            assert np.corrcoef(mean.ravel(), clean[model].ravel())[0, 1] > 0.9, model
            assert videos.left_share(mean) == approx(videos.left_share(clean[model]), abs=0.12), model
    avsal.reframe(path, tmp_path / "a.mp4", "center", aspect="1:2")
    assert np.diff(open_source(tmp_path / "a.mp4").times) == approx(np.diff(open_source(path).times), abs=1e-3)
