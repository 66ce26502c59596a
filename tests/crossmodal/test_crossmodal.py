import numpy as np
import pytest
from pytest import approx

from avsal.crossmodal.diarization import label_clusters, merge_segments
from avsal.crossmodal.kcca import READ_OUTS, canonical_variates, gram, row_scores


def test_the_svd_solves_the_eigenproblem_of_equation_26():
    rng, eta = np.random.default_rng(0), 0.3
    visual, audio = (gram(rng.normal(size=(4, 30)), 1) for _ in range(2))
    ridge = eta * np.eye(30)
    values, vectors = np.linalg.eig(np.linalg.solve(visual + ridge, audio) @ np.linalg.solve(audio + ridge, visual))
    order = np.argsort(-values.real)[:3]
    seen, _, correlations = canonical_variates(visual, audio, eta)
    assert correlations**2 == approx(values.real[order], abs=1e-3)
    assert [
        abs(np.corrcoef(ours, visual @ vectors[:, i].real)[0, 1]) for ours, i in zip(seen, order, strict=True)
    ] == approx([1] * 3, abs=1e-3)


@pytest.mark.parametrize("read_out", READ_OUTS)
def test_the_row_that_drives_the_sound_scores_highest(read_out):
    visual, audio = np.random.default_rng(1).normal(size=(2, 8, 250))
    audio[:4] += 3 * visual[5]
    assert row_scores(visual, audio, width=1, regularisation=0.001, read_out=read_out).argmax() == 5


def test_segments_merge_into_turns_that_go_to_the_most_active_face():
    frames = np.repeat(np.eye(6, dtype=bool), 5, axis=1)
    activity = np.repeat([[1, 0.1, 1, 0.2, 0.2, 0.2], [0.2, 0.2, 0.2, 1, 1, 1]], 5, axis=1)
    clusters = merge_segments(np.array([-2, -2, 2, -0.5, -0.5]), activity, frames, 1)
    assert clusters.tolist() == [0, 0, 0, 1, 1, 1]
    assert label_clusters(clusters, activity, frames).tolist() == np.repeat(np.eye(2, dtype=bool), 15, axis=1).tolist()


@pytest.mark.parametrize("activity", [np.ones((2, 4)), np.array([[1e-5] * 4, [0] * 4])])
def test_a_tie_or_stillness_names_no_one(activity):
    assert not label_clusters(np.array([0]), activity, np.ones((1, 4), bool)).any()
