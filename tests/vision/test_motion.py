import cv2
import numpy as np
import pytest
import videos
from pytest import approx
from scipy import ndimage

from avsal.core.maps import resample, rescale, smooth_in_time
from avsal.vision import motion
from avsal.vision.flow import STIFFNESS, optical_flow
from avsal.vision.regions import region_means, segment

GREY = videos.texture(3)[..., 0]


def moved(x, y):
    return cv2.warpAffine(GREY, np.float32([[1, 0, x], [0, 1, y]]), (160, 90), borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize(("x", "y"), [(0, 0), (0.5, -0.25), (-3, 2), (5, 0)])
def test_flow_recovers_a_shift(x, y):
    flow = optical_flow(GREY[None], moved(x, y)[None])[0]
    assert 2 * np.median(flow[:2], axis=(1, 2)) == approx([x, y], abs=0.1)


def test_one_level_of_flow_solves_the_lucas_kanade_equations():
    before, after = GREY[:14, :30].astype(float), moved(0.4, 0.2)[:14, :30].astype(float)
    dy, dx = np.gradient(before)

    def window(product):
        cells = product.reshape(7, 2, 15, 2).mean((1, 3))
        return ndimage.convolve(cells, np.outer(*[[1, 4, 6, 4, 1]] * 2) / 256)[3, 7]

    tensor = np.array([[window(a * b) for b in (dx, dy)] for a in (dx, dy)]) + STIFFNESS * np.eye(2)
    expected = np.linalg.solve(tensor, [window(a * (before - after)) for a in (dx, dy)])
    assert 2 * optical_flow(before[None], after[None])[0, :2, 3, 7] == approx(expected, abs=1e-3)


def test_a_plain_picture_shows_no_motion():
    noise = np.random.default_rng(0).integers(99, 102, (2, 1, 90, 160), np.uint8)
    assert motion.magnitude(motion.visible(optical_flow(*noise))).max() < 0.02


def test_constant_velocity_has_no_acceleration():
    frames = np.array([moved(1.5 * index, 0) for index in range(5)])
    forward, backward = (optical_flow(*pair)[:, :2] for pair in ((frames[:-1], frames[1:]), (frames[1:], frames[:-1])))
    velocity, acceleration = motion.velocity_and_acceleration(forward, backward)
    assert (len(velocity), np.median(velocity), np.median(acceleration)) == (
        5,
        approx(0.75, abs=0.03),
        approx(0, abs=0.06),
    )


def test_the_cameras_zoom_and_pan_are_removed_and_an_object_is_kept():
    y, x = np.indices((45, 80), np.float32)
    flow = np.stack([2 + 0.05 * (x - 40), 0.05 * (y - 22), np.ones_like(x)])[None]
    flow[0, 1, 10:25, 10:30] += 6
    expected = np.zeros((45, 80))
    expected[10:25, 10:30] = 6
    assert motion.magnitude(motion.without_camera(flow))[0] == approx(expected, abs=0.1)


def test_frame_difference_looks_back_and_at_the_start_forward():
    frames = np.uint8([0, 1, 4, 9, 16, 25])[:, None, None]
    assert motion.coarse_difference(np.tile(frames, (2, 2)), 3, (1, 1)).ravel().tolist() == [9, 15, 21, 9, 15, 21]


def test_a_map_is_carried_along_the_flow_not_faded():
    keys = np.zeros((2, 9, 20), np.float32)
    keys[0, 4, 4] = keys[1, 4, 12] = 1
    velocity = np.stack([np.full((9, 20), 8, np.float32), np.zeros((9, 20), np.float32)])[None]
    assert motion.carry(keys, np.array([0.0, 1.0]), np.array([0.5]), velocity)[0, 4, 8] == approx(1)


def test_regions_follow_a_moving_thing_and_part_things_alike_but_for_motion():
    features, flow = np.zeros((6, 30, 60, 2), np.float32), np.zeros((5, 2, 30, 60), np.float32)
    for frame in range(6):
        features[frame, 2:10, 9 * frame : 9 * frame + 8, 0] = 100
        flow[frame : frame + 1, 0, 2:10, 9 * frame : 9 * frame + 8] = 9
    features[:, 20:, :20, 1] = 50
    labels = segment(features, flow, np.ones(features.shape[:3]), 3)
    assert [len(np.unique(labels[where])) for where in (features[..., 0] > 0, features[..., 1] > 0, ...)] == [1, 1, 3]


def test_an_absent_region_gets_its_own_mean():
    labels, values = np.uint8([[[0, 1]], [[0, 0]], [[1, 1]]]), np.float32([[[1, 2]], [[3, 5]], [[4, 8]]])
    assert region_means(labels, values).tolist() == [[1, 4, 2.5], [2, 4, 6]]


def test_resample_is_a_linear_resize_and_a_gaussian():
    maps = np.random.default_rng(0).random((2, 20, 40), np.float32)
    assert resample(maps, (20, 40), 0.05) == approx(ndimage.gaussian_filter(maps, (0, 2, 2), mode="constant"), abs=1e-3)
    assert resample(maps, (40, 80))[0] == approx(cv2.resize(maps[0], (80, 40)), abs=1e-5)


def test_rescale_does_not_turn_noise_into_a_peak():
    maps = np.float32([[[2, 4, 6]], [[5, 5, 5]], [[0, 0.001, 0]]])
    assert rescale(maps, noise=0.1)[:, 0] == approx(np.array([[0, 0.5, 1], [0, 0, 0], [0, 1e-4, 0]]))


def test_smoothing_goes_by_seconds_not_by_frames():
    assert smooth_in_time(np.array([0.0, 2, 9]), np.array([0, 0.001, 5]), 0.1) == approx([1, 1, 9], abs=1e-3)
