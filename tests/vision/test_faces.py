import cv2
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal.vision import faces, marat
from avsal.vision.ovals import mean_in_ovals, paint_ovals


def scene(scale, x, y):
    """The portrait with its face at (x, y) on a plain 640 x 360 picture."""
    matrix = np.float32([[scale, 0, x - 265 * scale], [0, scale, y - 210 * scale]])
    source = cv2.GaussianBlur(videos.portrait(), (0, 0), 0.4 / scale)
    return cv2.warpAffine(source, matrix, (640, 360), borderValue=(120, 130, 140))


@pytest.mark.parametrize("scale", [0.15, 0.5, 1.4])
def test_the_network_finds_a_face_and_looks_at_it(scale):
    image = scene(scale, 420, 170)
    (row,) = avsal.speakers(image)
    assert ((row.left + row.right) / 2, (row.top + row.bottom) / 2) == (
        approx(420, abs=25 * scale),
        approx(170, abs=45 * scale),
    )
    assert row.right - row.left == approx(180 * scale, rel=0.25)
    y, x = np.unravel_index(np.asarray(avsal.predict(image, "deep")).argmax(), (90, 160))
    assert row.left < 4 * x < row.right and row.top < 4 * y < row.bottom


def test_a_track_follows_a_walk_and_ends_at_a_cut():
    walk = [scene(0.3, 100 + 8 * index, 150) for index in range(40)]
    frames = np.array(walk + [255 - scene(0.01, 0, 0)] * 10 + [scene(0.3, 412, 150)] * 10)
    assert [shot.start for shot in avsal.shots(frames, fps=25)] == approx([0, 1.6, 2])
    rows = list(avsal.speakers(frames, fps=25))
    assert [row.face for row in rows] == [0] * 40 + [1] * 10
    assert [(row.left + row.right) / 2 for row in rows[:40]] == approx(100 + 8 * np.arange(40), abs=12)


def face(x, confidence=0.9):
    return [x, 40, 10, 12, x, 44, x, 38, confidence]


def test_linking_fills_gaps_drops_flickers_and_keeps_entries():
    found = [[face(20)], [face(22), face(90, 0.3)], [], [face(26), face(60)], [face(60), face(28, 0.25)]]
    tracks = faces.link([np.reshape(own, (-1, 9)) for own in found], np.arange(5) / 2, np.arange(21) / 10)
    assert tracks.present.sum(1).tolist() == [21, 8]
    assert tracks.faces[0, 10, 0] == approx(24, abs=0.1)


@pytest.mark.parametrize(
    ("sightings", "keys", "is_kept"), [(2, 15, False), (4, 15, False), (12, 15, True), (2, 2, True)]
)
def test_a_faint_face_needs_more_than_a_few_sightings(sightings, keys, is_kept):
    found = [np.reshape([face(20, 0.48)] * (key < sightings), (-1, 9)) for key in range(keys)]
    assert len(faces.link(found, np.arange(keys) / 2, np.arange(keys) / 2)) == is_kept


def test_ovals_match_their_formula():
    y, x = np.indices((40, 60)) + 0.5
    mask = np.maximum(1 - (((x - 5) / 8) ** 2 + ((y - 20.3) / 11) ** 2) ** 2, 0)
    centres, radii = np.array([[[5, 20.3]]]), np.array([[[8.0, 11]]])
    assert paint_ovals(centres, radii, np.array([[0.4]]), (40, 60))[0] == approx(0.4 * mask / mask.sum(), abs=1e-7)
    assert mean_in_ovals(centres, radii, x[None]).item() == approx(np.average(x, weights=mask))


@pytest.mark.parametrize(("band", "orientation"), [(3, 0), (2, 3), (2, 1), (3, 5)])
def test_each_gabor_filter_answers_its_own_grating(band, orientation):
    y, x = np.indices((96, 96))
    angle = np.pi * orientation / 6
    grating = 128 + 60 * np.sin(2 * np.pi * marat.BANDS[band] * (x * np.cos(angle) + y * np.sin(angle)))
    assert np.unravel_index(marat.gabor_energy(grating).sum((2, 3)).argmax(), (4, 6)) == (band, orientation)


def test_static_saliency_peaks_on_the_one_patch_of_contrast():
    grey = np.full((90, 160), 100, np.uint8)
    grey[28:36, 108:116] = 220
    assert np.unravel_index(marat.static_saliency(grey).argmax(), grey.shape) == approx((32, 112), abs=5)


def test_dynamic_saliency_is_a_median_of_five_where_the_picture_changed():
    speed = np.random.default_rng(0).random((12, 3, 4), np.float32)
    change = np.ones_like(speed)
    change[:, 0] = 0.1
    expected = np.array([np.median(speed[frame - 4 : frame + 1], axis=0) for frame in range(4, 12)]) * (change[4:] == 1)
    assert marat.dynamic_saliency(speed, change)[4:] == approx(expected)


def test_no_face_of_a_crowd_is_dropped():
    head = np.zeros((9, 40, 40), np.float32)
    head[0] = -9
    head[0, 2::4, 2::4] = 3
    assert len(faces.detect(head)) == 100


@pytest.mark.parametrize(("speed", "count"), [(60, 1), (0, 3)])
def test_a_face_that_the_flow_carries_far_between_key_frames_stays_one_track(speed, count):
    found, times = [np.array([face(x)]) for x in (20, 50, 80)], np.arange(3) / 2
    tracks = faces.link(found, times, times, drift=lambda point, start, end: point + (speed * (end - start), 0))
    assert len(tracks) == count
