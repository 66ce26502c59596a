"""Fixations and agreement against plain statements of what they are."""

import math
from itertools import pairwise

import numpy as np
import pytest
from pytest import approx

import avsal
from avsal.studies.agreement import agreement
from avsal.studies.fixations import detected_fixations, stated_fixations
from avsal.studies.time_grid import GazePoints


def samples(time, step, xy):
    return avsal.Gaze(["a"] * len(time), time, np.full(len(time), step), *np.transpose(xy)), np.arange(len(time))


def plain_fixations(time, step, xy, dispersion, shortest):
    def is_steady(first, end):
        return np.ptp(xy[first:end], axis=0).sum() <= dispersion and (np.diff(time[first:end]) - step <= 0.075).all()

    first, runs = 0, []
    while first < len(time):
        end = max(end for end in range(first + 1, min(first + 99, len(time) + 1)) if is_steady(first, end))
        duration = time[end - 1] + step - time[first]
        if duration >= shortest:
            runs.append((first, end))
        first = end if duration >= shortest else first + 1
    joined = [runs[0]]
    for before, run in pairwise(runs):
        is_near = math.dist(xy[slice(*before)].mean(0), xy[slice(*run)].mean(0)) <= dispersion / 4
        is_soon = time[run[0]] - time[before[1] - 1] - step <= 0.075
        joined.append((joined.pop()[0], run[1]) if is_near and is_soon else run)
    assert len(joined) < len(runs)
    return [(time[first], time[end - 1] + step - time[first], *xy[first:end].mean(0)) for first, end in joined]


def test_fixations_are_the_steady_runs():
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 500, (30, 2)).repeat(rng.integers(1, 25, 30), 0)
    xy += rng.normal(0, 5, xy.shape)
    kept = np.convolve(rng.random(len(xy)) < 0.04, np.ones(4), "same") == 0
    time, xy = np.flatnonzero(kept) / 60, xy[kept]
    expected = plain_fixations(time, 1 / 60, xy, 30, 0.09)
    assert len(expected) > 15
    assert np.transpose(detected_fixations(*samples(time, 1 / 60, xy), 30, 0.09)[:4]) == approx(np.array(expected))


@pytest.mark.parametrize("rate", [30, 120, 1000])
def test_planted_fixations_are_found_at_any_rate(rate):
    places = np.array([(100, 100), (300, 120), (200, 400)])
    xy = places.repeat(round(0.4 * rate), 0) + np.random.default_rng(0).normal(0, 4, (round(1.2 * rate), 2))
    found = detected_fixations(*samples(np.arange(len(xy)) / rate, 1 / rate, xy), 50, 0.08)
    assert found.time == approx([0, 0.4, 0.8], abs=0.02) and found.duration == approx([0.4] * 3, abs=0.02)
    assert np.c_[found.x, found.y] == approx(places, abs=3)


def test_pursuit_becomes_a_chain_of_fixations():
    time = np.arange(120) / 60
    found = detected_fixations(*samples(time, 1 / 60, np.c_[240 * time, 0 * time]), 58, 0.08)
    assert found.duration == approx([0.25] * 8)


def test_a_stated_fixation_ends_where_the_next_begins():
    gaze = avsal.Gaze(["a"] * 3, [0, 0.4, 1], [0.5, 0.3, 0.2], [1, 2, 3], [1, 2, 3])
    assert stated_fixations(gaze, np.arange(3)).duration == approx([0.4, 0.3, 0.2])


def agreements(xy, observer, cell):
    points = GazePoints(np.zeros(len(xy), np.int32), np.arange(len(xy)), *np.transpose(xy))
    return agreement(points, np.array(observer), np.array(cell), 8, 320 * 180)


def test_agreement_is_the_z_score_of_the_others_density():
    xy = np.random.default_rng(0).normal((160, 90), 12, (8, 2)).round()
    observer, cell = [0, 1, 2, 3, 1, 4, 5, 6], [-1, 0, 0, 0, 1, 1, 1, 1]
    rows, columns = np.mgrid[:180, :320]
    blobs = np.array([np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * 8**2)) for x, y in xy])
    everyone, expected = blobs.mean(0), []
    for own, (x, y) in zip(observer, xy.astype(int), strict=True):
        others = [blobs[np.equal(cell, each) & np.not_equal(observer, own)].mean(0) for each in (0, 1)]
        expected.append((np.mean(others, 0)[y, x] - everyone.mean()) / everyone.std())
    assert agreements(xy, observer, cell) == approx(expected, abs=0.01)


def test_a_small_group_agrees_as_much_as_a_large_one_that_looks_elsewhere():
    scores = agreements([(80, 90)] * 3 + [(240, 90)] * 30, range(33), [0] * 3 + [1] * 30)
    assert scores[0] > 5 and scores == approx(scores[0], rel=1e-4)
    assert np.isnan(agreements([(80, 90)] * 2, [0, 0], [0, 0])).all()


def test_agreement_with_a_reference_is_the_z_score_of_its_density_alone():
    xy = np.random.default_rng(0).normal((160, 90), 12, (6, 2)).round()
    rows, columns = np.mgrid[:180, :320]
    reference = np.mean([np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * 8**2)) for x, y in xy[2:]], 0)
    expected = [(reference[y, x] - reference.mean()) / reference.std() for x, y in xy[:2].astype(int)]
    points = GazePoints(np.zeros(6, np.int32), np.arange(6), *xy.T)
    found = agreement(points, np.arange(6), np.array([-1, -1, 0, 0, 0, 0]), 8, 320 * 180, only_of_predictors=True)
    assert found[:2] == approx(expected, abs=0.01)
