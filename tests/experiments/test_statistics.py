import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from avsal.experiments import statistics
from avsal.studies.comparisons import Factor, interactions

RNG = np.random.default_rng(0)
ONE, OTHER = RNG.normal(1, 2, 5), RNG.normal(0, 1, 8)


def test_p_values_are_those_of_scipys_exact_tests():
    def welch(one, other, axis):
        return np.abs(stats.ttest_ind(one, other, axis=axis, equal_var=False).statistic)

    exact = stats.permutation_test((ONE, OTHER), welch, alternative="greater").pvalue
    assert statistics.compare_independent(ONE, OTHER, 0).p == approx(exact)
    flipped = stats.permutation_test((OTHER + 0.5,), np.mean, permutation_type="samples").pvalue
    assert statistics.compare_paired(OTHER + 0.5, 0).p == approx(flipped)


def test_intervals_are_students_and_welchs():
    welch = stats.ttest_ind(ONE, OTHER, equal_var=False).confidence_interval()
    assert statistics.compare_independent(ONE, OTHER, 0)[1:3] == approx(tuple(welch))
    assert statistics.compare_paired(np.array([1, 2, np.nan, 3]), 0)[:3] == approx((2, -0.48414, 4.48414), abs=1e-5)
    assert np.isnan(statistics.student_interval(np.array([1, np.nan]))).all()


@pytest.mark.parametrize("sizes", [(3,), (8,), (3, 3), (8, 10)], ids=str)
def test_intervals_cover_the_true_mean_95_times_in_100(sizes):
    interval = statistics.student_interval if len(sizes) == 1 else statistics.welch_interval
    rng = np.random.default_rng(0)
    means_and_deviations = [(5, 2), (3, 1)]
    truth = 5 if len(sizes) == 1 else 5 - 3
    samples = [rng.normal(*normal, (1500, size)) for normal, size in zip(means_and_deviations, sizes, strict=False)]
    lows, highs = np.transpose([interval(*groups) for groups in zip(*samples, strict=True)])
    assert 0.93 <= np.mean((lows <= truth) & (truth <= highs)) <= 0.97


def test_values_that_differ_only_by_rounding_have_an_interval_and_no_warning():
    values = np.array([0.3, 0.1 + 0.2, 0.3])
    assert statistics.student_interval(values) == approx((0.3, 0.3))
    assert statistics.welch_interval(values, np.full(3, 0.1)) == approx((0.2, 0.2))


def test_flipping_signs():
    def p(differences):
        return statistics.compare_paired(np.array(differences, float), 0).p

    assert p(range(1, 7)) == p(np.arange(1, 7) * 1e-12) == 2 / 64
    assert p([-1, 2, 3]) == 4 / 8
    assert p(np.ones(40)) == 1e-4
    assert p(np.repeat([1, -1], [15, 5])) == approx(0.0414, abs=0.006)  # the sign test's value
    assert np.isnan(p([1, np.nan]))


def test_groups_that_each_agree_differ_and_equal_ones_do_not():
    assert statistics.compare_independent(np.full(4, 0.9), np.full(4, 0.1), 0) == approx((0.8, 0.8, 0.8, 2 / 70))
    assert statistics.compare_independent(np.full(4, 0.1), np.full(3, 0.1), 0) == approx((0, 0, 0, 1))
    assert statistics.compare_paired(np.zeros(5), 0) == (0, 0, 0, 1)


def test_the_correction_costs_nothing_for_copies_and_more_for_other_measures():
    alone = statistics.compare_independent(ONE, OTHER, 0).p
    copies = statistics.corrected_p(np.tile(ONE, (3, 1)).T, np.tile(OTHER, (3, 1)).T, False, 0)
    assert copies == approx([alone] * 3)
    noise = np.random.default_rng(1).normal(size=(13, 6))
    assert statistics.corrected_p(np.c_[ONE, noise[:5]], np.c_[OTHER, noise[5:]], False, 0)[0] > alone


@pytest.mark.parametrize("paired", [False, True])
def test_a_planted_cluster_is_found_where_it_is_and_noise_seldom(paired):
    def clusters(curves):
        if paired:
            return statistics.paired_clusters(curves[:8] - curves[8:], 0)
        return statistics.independent_clusters(curves[:8], curves[8:], 0)

    noise = np.random.default_rng(2).normal(size=(100, 16, 20))
    noise[:, 3, :5] = np.nan
    assert 1 <= sum(any(cluster.p < 0.05 for cluster in clusters(curves)) for curves in noise) <= 11
    noise[0, :8, 8:14] -= 4
    (found,) = [cluster for cluster in clusters(noise[0]) if cluster.p < 0.05]
    ones, others = noise[0, :8, 8:14], noise[0, 8:, 8:14]
    t = stats.ttest_rel(ones, others) if paired else stats.ttest_ind(ones, others, equal_var=False)
    assert found[:3] == approx((8, 13, t.statistic.sum()), rel=1e-3)


@pytest.mark.parametrize("paired", [True, False])
def test_an_interaction_is_found_when_planted_and_in_5_of_100_null_studies(paired):
    """Both factors have large effects of their own, and the smaller group varies more."""
    rng, studies = np.random.default_rng(0), 300
    person = np.arange(16).repeat(2)
    is_patient, is_loud = person >= 10, np.tile([True, False], 16)
    noise = rng.normal(size=(32, studies)) * (1 + 0.5 * is_patient[:, None])
    values = noise + paired * rng.normal(0, 3, (16, studies))[person] + (5 * is_patient + 3 * is_loud)[:, None]
    values[:, 0] += 6 * (is_patient & is_loud)
    trials = pd.DataFrame(values).rename(columns=str)
    labels = {"group": np.where(is_patient, "patient", "control"), "condition": np.where(is_loud, "loud", "quiet")}
    factors = [Factor("group", ["patient", "control"]), Factor("condition", ["loud", "quiet"], paired)]
    labelled = pd.concat([trials, pd.DataFrame({"observer": person if paired else range(32), **labels})], axis=1)
    found = interactions(labelled, factors, list(trials), 0)
    planted, null = found.iloc[0], found.iloc[1:]
    assert planted["p"] < 0.01 and planted["low"] < 6 < planted["high"]
    assert 0.025 <= (null["p"] < 0.05).mean() <= 0.08
    assert 0.92 <= ((null["low"] < 0) & (null["high"] > 0)).mean() <= 0.98
