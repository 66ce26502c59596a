import cv2
import numpy as np
import videos
from pytest import approx

from avsal.vision.steadying import strays

TIMES = np.arange(75) / 25
CENTRE, SIZE = np.array([33.0, 27.0]), 24.0


def strays_of(pictures, boxes):
    return strays(pictures, TIMES, boxes, np.full(len(TIMES), SIZE))


def face(shift=(0, 0)):
    grey = cv2.resize(videos.portrait()[:512, :, 1], (64, 64), interpolation=cv2.INTER_AREA)
    return cv2.warpAffine(grey, np.column_stack([np.eye(2), shift]), (64, 64), borderMode=cv2.BORDER_REPLICATE)


def test_a_face_that_bobs_within_a_resting_box_is_followed():
    path = np.column_stack([2 * np.sin(9 * TIMES), 1.5 * np.sin(13 * TIMES)])
    found = strays_of([face(shift) for shift in path], np.tile(CENTRE, (len(TIMES), 1)))
    assert found[15:-15] == approx(path[15:-15], abs=0.3)


def test_a_box_that_jitters_around_a_resting_face_is_held_still():
    boxes = CENTRE + np.random.default_rng(0).normal(0, 0.6, (len(TIMES), 2))
    steadied = boxes + strays_of([face()] * len(TIMES), boxes)
    assert np.abs(np.diff(steadied, axis=0)).max() < 0.3


def test_a_blank_picture_stays_with_its_box():
    assert not strays_of([np.zeros((64, 64), np.uint8)] * len(TIMES), np.tile(CENTRE, (len(TIMES), 1))).any()
