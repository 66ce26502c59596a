import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy.ndimage import gaussian_filter

from avsal import AvsalError, metrics

RAMP = np.arange(100.0).reshape(10, 10)
FLAT = np.full((10, 10), 0.3)
POINTS = [[9, 9], [0.9, 5.9]]  # on the values 99 and 50
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
# Whole numbers, so that there are ties, and scaling by a power of two is exact.
maps = arrays(np.float64, (12, 25), elements=st.integers(-20, 40), fill=st.nothing() | st.just(0))
points = st.lists(st.tuples(st.integers(0, 24), st.integers(0, 11)), min_size=2, max_size=12).map(np.array)


def test_known_values():
    assert metrics.nss(RAMP, POINTS) == approx(25 / RAMP.std())
    assert metrics.nss(RAMP, POINTS, ddof=1) == approx(25 / RAMP.std(ddof=1))
    assert metrics.auc(RAMP, POINTS) == approx((99.5 + 50.5) / 200)
    assert metrics.auc_judd(RAMP, POINTS) == approx(0.75 * 48 / 98 + 50 / 98)
    assert metrics.shuffled_auc(RAMP, POINTS, [[0, 0], [0, 5], [0, 8]]) == approx((1 + 1.5 / 3) / 2)
    assert metrics.cc(RAMP, -RAMP) == approx(-1)
    assert metrics.sim([[1, 3]], [[3, 1]]) == approx(0.5)
    assert metrics.sim([[1, 3]], [[3, 1]], rescale=True) == 0
    assert metrics.kl([[1, 3]], [[1, 1]]) == approx(0.5 * math.log(2) + 0.5 * math.log(2 / 3))
    assert metrics.information_gain([[1, 3]], [[0, 0]], [[1, 1]]) == approx(-1)
    assert metrics.information_gain([[1, 3]], [[1, 0]], [[1, 1]], rescale=True) == approx(1)


def test_a_patch_is_cut_at_the_edge():
    covered = np.concatenate([RAMP[8:, 8:], RAMP[4:7, :2]], axis=None)
    assert metrics.nss(RAMP, POINTS, patch=3) == approx((covered.mean() - RAMP.mean()) / RAMP.std())


def test_stepped_aucs():
    spot = np.zeros((50, 50))
    spot[:10] = 1  # a fifth of the pixels tie with the points
    on_spot, off_spot = [[x, 3] for x in range(40)], [[x, 30] for x in range(40)]
    assert metrics.auc_borji(spot, on_spot) == approx(0.9, abs=0.01)
    assert (
        metrics.auc_borji(spot, on_spot) == metrics.auc_borji(spot, on_spot) != metrics.auc_borji(spot, on_spot, seed=1)
    )
    assert metrics.shuffled_auc(spot, on_spot, on_spot[:10] + off_spot[:30], rounds=5) == approx(0.875)
    # Steps of a tenth cannot tell 0.01 from 0, though ranks can.
    spot[:10], spot[-1, -1] = 0.01, 1
    assert metrics.auc_borji(spot, on_spot) == approx(0.5, abs=0.01)
    assert math.isnan(metrics.auc_borji(spot, on_spot[:1]))
    assert metrics.shuffled_auc(spot, [[49, 49]], off_spot, rounds=5) == 1  # MIT's sAUC does score a lone point


def test_emd_is_the_distance_moved_in_cells():
    here, there = np.zeros((2, 160, 256))
    here[:32, :32] = there[96:128, 128:160] = 1
    assert metrics.emd(here, there) == approx(5)
    assert metrics.emd(here + 3 * there, 7 * there) == approx(1.25)
    assert metrics.emd(here, there, cell=16) == approx(10)
    assert metrics.emd(here, here) == 0


@pytest.mark.parametrize("blank", [FLAT, 0 * FLAT, -FLAT])
def test_a_flat_map_scores_chance(blank):
    assert metrics.nss(blank, POINTS) == metrics.cc(blank, RAMP) == 0
    assert metrics.auc(blank, POINTS) == metrics.auc_judd(blank, POINTS) == metrics.auc_borji(blank, POINTS) == 0.5
    assert metrics.sim(blank, FLAT) == approx(1)
    assert math.isnan(metrics.cc(RAMP, blank))


def test_no_points_give_nan():
    for metric in (metrics.nss, metrics.auc, metrics.auc_judd, metrics.auc_borji):
        assert math.isnan(metric(RAMP, []))
    assert math.isnan(metrics.information_gain(RAMP, [], FLAT))
    assert math.isnan(metrics.shuffled_auc(RAMP, POINTS, [], rounds=3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.nss(RAMP, [[-0.5, 2]]), "off the 10x10 map"),
        (lambda: metrics.nss(RAMP, [[np.nan, 2]]), "off the 10x10 map"),
        (lambda: metrics.nss(RAMP, RAMP > 50), r"give \(n, 2\)"),
        (lambda: metrics.cc(RAMP, RAMP[:5]), "differ"),
        (lambda: metrics.kl(RAMP * np.nan, RAMP), "NaN"),
        (lambda: metrics.auc(RAMP[None], POINTS), "one frame"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(AvsalError, match=message):
        call()


def test_relative_gain():
    assert metrics.relative_gain(3, 2) == metrics.relative_gain(1, 2, lower_is_better=True) == 0.5


@seeded
@given(points, st.floats(0.3, 15), st.booleans())
def test_density_is_a_gaussian_filter(xy, sigma, reflect):
    counts = np.zeros((12, 25))
    np.add.at(counts, (xy[:, 1], xy[:, 0]), 1)
    expected = gaussian_filter(counts, sigma, mode="reflect" if reflect else "constant")
    assert metrics.gaze_density(xy, (12, 25), sigma, reflect=reflect) == approx(expected, abs=1e-6)


@seeded
@given(maps, points, st.sampled_from([np.float32, np.float64]))
def test_auc_counts_pairs(saliency, xy, kind):
    at = saliency[xy[:, 1], xy[:, 0], None, None]
    expected = np.mean((saliency < at) + 0.5 * (saliency == at))
    assert metrics.auc(saliency.astype(kind), xy) == approx(expected)
    assert metrics.auc(-saliency.astype(kind), xy) == approx(1 - expected)


@seeded
@given(maps, points, st.integers(-30, 30), st.integers(-1000, 1000))
def test_scale_and_offset_do_not_matter(saliency, xy, power, offset):
    moved, density = (saliency + offset) * 2.0**power, metrics.gaze_density(xy, saliency.shape, 2)
    for metric in (metrics.nss, metrics.auc, metrics.auc_judd):
        assert metric(moved, xy) == approx(metric(saliency, xy))
    assert metrics.cc(moved, density) == approx(metrics.cc(saliency, density))
    assert metrics.sim(moved, density, rescale=True) == approx(metrics.sim(saliency, density, rescale=True))


@seeded
@given(maps, maps, points)
def test_ranges_symmetry_and_best_scores(first, second, xy):
    assert 0 <= metrics.sim(first, second) == approx(metrics.sim(second, first))
    assert metrics.sim(first, second) <= 1 + 1e-9 and metrics.sim(first, first) == approx(1)
    assert metrics.kl(first, second) >= -1e-9 and metrics.kl(first, first) == approx(0, abs=1e-9)
    assert metrics.emd(first, second, cell=4) == approx(metrics.emd(second, first, cell=4))
    assert metrics.information_gain(first, xy, second) == approx(-metrics.information_gain(second, xy, first))
    assert 0 <= metrics.auc_judd(first, xy) <= 1 and 0 <= metrics.auc_borji(first, xy) <= 1 + 1e-9
