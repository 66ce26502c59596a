import csv
import weakref

import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal.cli import main
from avsal.clips.shots import mark_shots
from avsal.clips.thinning import AnalysedFrame, ShownFrame
from avsal.media.picture import Picture
from avsal.shot_detection import network
from avsal.shot_detection.transitions import LONGEST_RUN


def pan(seed, count=100, speed=1):
    wide = videos.texture(seed, width=160 + speed * count)
    return np.array([wide[:, speed * index :][:, :160] for index in range(count)], np.float32)


def joined(kind, length):
    """Two moving shots, with a transition of `length` frames around the 2 s mark."""
    old, new = pan(0), pan(1) * (0.9, 0.7, 0.5)
    progress = ((np.arange(100) - 50) / length + 0.5).clip(0, 1)[:, None, None, None]
    if kind == "fade":
        return old * (1 - 2 * progress).clip(0) + new * (2 * progress - 1).clip(0)
    return old + (new - old) * (np.linspace(0, 0.999, 160)[:, None] < progress if kind == "wipe" else progress)


def shots(frames):
    return list(avsal.shots(frames.clip(0, 255).astype(np.uint8), fps=25))


@pytest.mark.parametrize("kind", ["dissolve", "fade", "wipe"])
@pytest.mark.parametrize("length", [10, 26])
def test_a_gradual_transition_starts_one_shot_in_its_middle(kind, length):
    first, second = shots(joined(kind, length))
    assert (first.transition, second.transition) == ("none", "gradual")
    assert first.end == second.start == approx(2, abs=0.15)
    assert (second.transition_start, second.transition_end) == approx((2 - length / 50, 2 + length / 50), abs=0.2)


@pytest.mark.parametrize("length", [1, 2, 4, 5])
def test_a_flash_is_no_cut(length):
    frames = pan(0, 50)
    frames[20 : 20 + length] += 150
    assert len(shots(frames)) == 1


@pytest.mark.parametrize("repeats", [2, 3])
def test_doubled_frames_in_a_fast_move_are_no_cuts(repeats):
    assert len(shots(np.repeat(pan(0, 30, speed=8 * repeats), repeats, axis=0))) == 1


def test_a_stimulus_that_appears_beside_others_is_no_cut():
    frames = np.zeros((75, 120, 160, 3), np.float32)
    frames[:, 90:, :40], frames[:, 90:, 120:] = videos.texture(0, 30, 40), videos.texture(1, 30, 40)
    frames[25:, :36, 56:104] = videos.texture(2, 36, 48)
    assert len(shots(frames)) == 1


def test_a_film_that_fades_in_and_out_is_one_shot():
    light = np.interp(np.arange(100), [0, 20, 80, 99], [0, 1, 1, 0])
    assert len(shots(pan(0) * light[:, None, None, None])) == 1


def test_the_scores_do_not_depend_on_where_blocks_end(monkeypatch):
    thumbnails = np.random.default_rng(0).integers(0, 255, (130, 66, 40), np.uint8)[np.arange(130) // 9]
    in_blocks = np.array(list(network.score(thumbnails)))
    monkeypatch.setattr(network, "_BLOCK", 1000)
    assert in_blocks.shape == (130, 3)
    assert in_blocks == approx(np.array(list(network.score(thumbnails))), abs=1e-4)


def test_few_pictures_wait_even_if_the_film_is_all_dissolves():
    stills, alive = [videos.texture(seed, 66, 40)[..., 0] for seed in range(51)], weakref.WeakValueDictionary()

    def samples():
        for index in range(1000):
            (still, step), tiny = divmod(index, 20), np.zeros((1, 1), np.uint8)
            alive[index] = mix = (stills[still] * (1 - step / 20) + stills[still + 1] * (step / 20)).astype(np.uint8)
            yield AnalysedFrame(index / 25, Picture(tiny, (tiny, tiny), tiny, mix, None), [ShownFrame(index / 25)])

    assert max(len(alive) for _ in mark_shots(samples())) < LONGEST_RUN + 160


def test_the_command_writes_the_table(tmp_path):
    frames = np.concatenate([videos.still(25, 2), joined("dissolve", 20).astype(np.uint8)])
    video = videos.write(tmp_path / "in.mp4", frames)
    assert main(["shots", str(video), "-o", str(tmp_path / "shots.csv")]) == 0
    header, *rows = csv.reader((tmp_path / "shots.csv").read_text().splitlines())
    assert header == ["shot", "start", "end", "transition", "transition_start", "transition_end"]
    assert rows[0] == ["0", "0.0", "1.0", "none", "0.0", "0.0"]
    assert [(row[0], row[3]) for row in rows[1:]] == [("1", "cut"), ("2", "gradual")]
    assert (float(rows[2][1]), float(rows[2][2])) == (approx(3, abs=0.15), 5)
