import numpy as np
import pytest
import videos
from pytest import approx

import avsal


def test_heat_and_gaze_land_where_and_when_they_belong(tmp_path):
    frames, maps = np.full((4, 360, 640, 3), 60, np.uint8), np.zeros((4, 9, 16))
    maps[:, 2, 3] = 1
    gaze = avsal.Gaze(["a"], [0.08], [0.04], [500], [250])
    _, drawn = videos.decoded(avsal.overlay(frames, tmp_path / "a.mp4", maps=maps, gaze=gaze, fps=25))
    assert drawn[0, 100, 140, 0] > 170 and drawn[0, 300, 300] == approx(60, abs=3)
    assert (drawn[:, 250, 500, 1] > 200).tolist() == [False, False, True, False]


def test_a_wrong_number_of_maps_leaves_no_output(drum_video, tmp_path):
    with pytest.raises(avsal.AvsalError, match="has 70 maps for the 75 frames"):
        avsal.overlay(drum_video, tmp_path / "a.mp4", maps=np.ones((70, 9, 16)))
    assert not list(tmp_path.iterdir())
