import numpy as np
from pytest import approx

from avsal.vision.surprise import NEIGHBOURS, RIDGE, local_entropy, residuals


def test_residuals_are_those_of_equations_3_to_6():
    plane = np.random.default_rng(0).integers(0, 256, (13, 17), np.uint8)
    plane[:6, :8] = 77
    padded, expected = np.pad(plane, 3, "symmetric").astype(float), np.empty(plane.shape)

    def neighbours(y, x):
        return padded[y + NEIGHBOURS[:, 0], x + NEIGHBOURS[:, 1]]

    for y, x in np.ndindex(plane.shape):
        patch = [(y + 1 + i, x + 1 + j) for i, j in np.ndindex(5, 5) if (i, j) != (2, 2)]
        rows, targets = np.array([neighbours(*at) for at in patch]), np.array([padded[at] for at in patch])
        weights = np.linalg.solve(rows.T @ rows + RIDGE * np.eye(8), rows.T @ targets + RIDGE / 8)
        expected[y, x] = plane[y, x] - weights @ neighbours(y + 3, x + 3)
    assert residuals(plane[None])[0] == approx(expected, abs=1e-3)
    assert expected[:3, :5] == approx(0, abs=1e-6)


def test_entropy_is_shannons_over_seven_by_seven():
    values = np.random.default_rng(1).integers(-4, 5, (2, 9, 12)).astype(np.int16) * 63
    padded, expected = np.pad(values, ((0, 0), (3, 3), (3, 3)), "symmetric"), np.empty(values.shape)
    for plane, y, x in np.ndindex(values.shape):
        shares = np.unique(padded[plane, y : y + 7, x : x + 7], return_counts=True)[1] / 49
        expected[plane, y, x] = -shares @ np.log2(shares)
    assert local_entropy(values) == approx(expected, abs=1e-5)
