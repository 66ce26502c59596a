import cv2
import numpy as np
import videos
from pytest import approx

from avsal.vision.cell_motion import SIGNALS, cell_motion

CHANGE, ACROSS, DOWN = (SIGNALS.index(name) for name in ("change", "flow across", "flow down"))
GREY = videos.texture(0, 40, 64)[..., 0]


def shifted(x, y):
    return cv2.warpAffine(GREY, np.array([[1, 0, x], [0, 1, y]], float), (64, 40), borderMode=cv2.BORDER_REFLECT)


def test_motion_shows_where_it_is_and_with_its_sign():
    after = np.hstack([shifted(0, 0.5)[:, :32], GREY[:, 32:]])
    first, second = cell_motion(np.stack([GREY, after]), 8, steady=False)
    assert not first[CHANGE].any() and not second[CHANGE, :, 4:].any()
    assert (second[DOWN, :, :4] > 0).all()
    assert cell_motion(np.stack([GREY, shifted(-0.5, 0)]), 8, steady=False)[1, ACROSS].max() < 0


def test_the_shift_of_the_whole_picture_can_be_taken_away():
    pair = np.stack([GREY, shifted(0.5, -0.5)])
    moving, steady = (cell_motion(pair, 8, steady=flag)[1, DOWN, 1:-1, 1:-1] for flag in (False, True))
    assert np.abs(steady).mean() < 0.2 * np.abs(moving).mean()


def test_brightness_does_not_matter_and_a_blank_picture_is_finite():
    pair = np.stack([GREY, shifted(0, 0.5)]) // 2
    assert cell_motion(pair + 60, 2, steady=True) == approx(cell_motion(pair, 2, steady=True), abs=0.01)
    assert not cell_motion(np.zeros((2, 17, 19), np.uint8), 8, steady=True).any()
