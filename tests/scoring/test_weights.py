from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
import videos
from pytest import approx
from scoring.scenes import FRAMES, HEIGHT, RATE, WIDTH, Listener, half_maps, write_study

from avsal import AvsalError, Gaze
from avsal.models.contract import BaseModel, ClipResult
from avsal.scoring import cue_weights, mixture_weights
from avsal.scoring.weights import confounded_cues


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


def test_one_observer_gives_no_weight_to_a_cue_that_draws_no_look():
    count, (y, x) = 400, np.mgrid[:90, :160]
    cues = {name: np.exp(-((x - 80) ** 2 + (y - 45) ** 2) / (2 * s**2)) for name, s in (("tight", 10), ("wide", 20))}
    places = np.random.default_rng(0).normal((80.5, 45.5), 10, (count, 2))
    gaze = Gaze(np.zeros(count, int), np.arange(count) / RATE, np.full(count, 1 / RATE), *places.T)
    maps = {name: np.broadcast_to(cue, (count, *cue.shape)) for name, cue in cues.items()}
    result = cue_weights(np.zeros((count, 90, 160), np.uint8), gaze, maps=maps, fps=RATE)
    assert result.mean == approx({"tight": 1, "wide": 0}, abs=0.04)  # a fit to each frame's one point gives 0.84
    assert "told apart" not in str(result)

    twice = cue_weights(np.zeros((count, 90, 160), np.uint8), gaze, maps=maps | {"copy": maps["tight"]}, fps=RATE)
    assert twice.videos["confounded"].tolist() == [1, 0, 1]
    assert str(twice).endswith("cannot be told apart on 1 video, so use only their sum: tight, copy")


def test_a_models_cues_frame_by_frame(tmp_path):
    result = cue_weights(write_study(tmp_path), model=Listener())
    weights = result.frames.query("video == 'b'").pivot(index="frame", columns="cue", values="weight")
    assert weights["left"].tolist() == approx([1] * 10 + [0.25] * 8)
    assert result.mean == approx({"left": 2 / 3, "right": 1 / 3, "absent": np.nan}, nan_ok=True)


@dataclass(frozen=True)
class RightInOneVideo(BaseModel):
    """No one looks at `corner`. `right` is empty in a short video."""

    name: ClassVar[str] = "right in one video"

    def analyse(self, clip, request):
        left, right = (half_maps(side, clip.shape, len(clip.times)) - 1 for side in ("left", "right"))
        corner = np.zeros_like(left)
        corner[:, 0, 0] = 1
        return ClipResult(parts={"left": left, "right": right * (len(clip.times) > 12), "corner": corner})


def test_a_video_in_which_a_cue_is_empty_does_not_count_for_it(tmp_path):
    folder = write_study(tmp_path, "ab")
    videos.write(folder / "b.mp4", videos.still(RATE, 0, HEIGHT, WIDTH), fps=RATE)
    result = cue_weights(folder, model=RightInOneVideo())
    assert result.videos.query("cue == 'right'")["pooled"].tolist() == approx([1 / 3, np.nan], nan_ok=True)
    assert result.mean == approx({"left": 5 / 6, "right": 1 / 3, "corner": 0})
    result.plot(tmp_path / "weights.png")


@dataclass(frozen=True)
class Halves(BaseModel):
    """One cue changes sides each second, and the other is always opposite."""

    name: ClassVar[str] = "halves"

    def analyse(self, clip, request):
        is_left = (clip.times + 1e-6) % 2 < 1
        first = np.where(is_left[:, None, None], np.arange(160) < 80, np.arange(160) >= 80).astype(np.float32)
        return ClipResult(parts={"first": first, "second": 1 - first})


def test_each_frame_of_a_long_fast_shot_meets_its_own_gaze():
    seconds, rate = np.arange(16.0), 50
    gaze = Gaze(np.zeros(16, int), seconds, np.ones(16), np.where(seconds % 2, 0.75, 0.25) * WIDTH, np.full(16, 5.0))
    frames = np.full((16 * rate, HEIGHT, WIDTH), 128, np.uint8)
    first = cue_weights(frames, gaze, Halves(), fps=rate).frames.query("cue == 'first'")
    assert first["frame"].tolist() == list(range(16 * rate))
    assert first["weight"].to_numpy() == approx(1)


def test_cues_are_confounded_only_where_one_can_stand_in_for_another():
    first, second, third = np.random.default_rng(0).exponential(size=(3, 200))
    in_half_of_the_frames = np.arange(200) % 2

    def confounded(*cues):
        return np.flatnonzero(confounded_cues(np.column_stack(cues))).tolist()

    assert confounded(first, second, third, np.ones(200), np.zeros(200)) == []
    assert confounded(first) == []
    assert confounded(first, second, first * (1 + second / 100)) == [0, 2]
    assert confounded(first, second, second * in_half_of_the_frames) == [1, 2]
    assert confounded(first * in_half_of_the_frames, first * (1 - in_half_of_the_frames)) == []
    assert confounded(first, second, third, 0.3 * first + 0.7 * second) == [0, 1, 3]
    assert confounded(first, second, third * (np.arange(200) == 0)) == []
    assert confounded(np.ones(200), np.ones(200)) == [0, 1]
