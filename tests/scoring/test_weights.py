import numpy as np
import pytest
from pytest import approx
from scoring.scenes import FRAMES, HEIGHT, RATE, WIDTH, Listener, write_study

from avsal import AvsalError, Gaze
from avsal.scoring import cue_weights, mixture_weights


def test_em_finds_the_maximum_of_the_likelihood():
    assert mixture_weights([[1, 0], [1, 0], [0, 5], [0, 0]]) == approx([2 / 3, 1 / 3])
    # The derivative of 2 log(1 + 2w) + log(3 - 2w) is zero at 5/6.
    assert mixture_weights([[3, 1], [3, 1], [1, 3]]) == approx([5 / 6, 1 / 6], abs=1e-5)
    assert np.isnan(mixture_weights([[0, 0]])).all()
    with pytest.raises(AvsalError, match="finite values from 0 up"):
        mixture_weights([[1, -1]])


def test_a_known_mixture_of_overlapping_cues_is_recovered():
    chance, (y, x) = np.random.default_rng(0), np.mgrid[:HEIGHT, :WIDTH]
    blobs = {"talker": (110, 70, 14), "listener": (190, 80, 18), "center": (160, 90, 50)}
    cues = {name: np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * s**2)) for name, (a, b, s) in blobs.items()}
    truth = {"talker": 0.5, "listener": 0.25, "center": 0.15, "uniform": 0.1}
    mixture = sum(truth[name] * cue / cue.sum() for name, cue in cues.items()) + truth["uniform"] / x.size
    rows, columns = np.divmod(chance.choice(x.size, FRAMES * 500, p=mixture.ravel()), WIDTH)
    frame, observer = np.divmod(np.arange(FRAMES * 500), 500)
    gaze = Gaze(observer, frame / RATE, np.full(len(frame), 1 / RATE), columns + 0.5, rows + 0.5)
    cues["center"] = cues["center"][::2, ::2]  # cues need not share a size
    maps = {name: np.broadcast_to(cue, (FRAMES, *cue.shape)) for name, cue in cues.items()}
    result = cue_weights(np.zeros((FRAMES, HEIGHT, WIDTH), np.uint8), gaze, maps=maps, uniform=True, fps=RATE)
    assert result.mean == approx(truth, abs=0.02)
    assert result.means["pooled"].to_dict() == approx(truth, abs=0.02)


def test_a_models_cues_frame_by_frame(tmp_path):
    result = cue_weights(write_study(tmp_path), model=Listener())
    weights = result.frames.query("video == 'b'").pivot(index="frame", columns="cue", values="weight")
    assert weights["left"].tolist() == approx([1] * 10 + [0.25] * 8)
    assert result.mean == approx({"left": 2 / 3, "right": 1 / 3, "absent": 0})
