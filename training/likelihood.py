"""Maximum likelihood of a few named weights on gaze points."""

from collections.abc import Callable

import numpy as np

PRIOR = 0.0007  # nats for each squared unit; a pull's unit is 5
JITTER = 0.016  # of the long side, added to the gaze: other trackers and viewers are less exact than these


def jittered_cells(points: list[np.ndarray], shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The frame, column and row of each of several frames' points."""
    moved = np.concatenate(points)
    moved += np.random.default_rng(0).normal(0, JITTER * max(shape), moved.shape)
    frames = np.repeat(np.arange(len(points)), [len(own) for own in points])
    return frames, *moved.clip(0, np.subtract(shape[::-1], 1)).astype(int).T


def maximise(log_likelihoods: Callable[[dict], np.ndarray], weights: np.ndarray, start: dict) -> dict:
    """Gauss-Newton steps on the points' own gradients (BHHH), with a Gaussian prior around `start`."""
    names, origin = list(start), np.array(list(start.values()), float)
    unit = np.array([5 if name.endswith(("pull", "off_center")) else 1 for name in names])

    def evaluate(steps: np.ndarray) -> np.ndarray:
        return log_likelihoods(dict(zip(names, (origin + unit * steps).tolist(), strict=True)))

    steps = np.zeros(len(names))
    now = evaluate(steps)
    for _ in range(15):
        # Last first, so that the face weights reuse the background of the step just accepted.
        slopes = np.array([(evaluate(steps + 0.01 * axis) - now) / 0.01 for axis in np.eye(len(names))[::-1]])[::-1]
        curvature = (slopes * weights) @ slopes.T + 2 * PRIOR * np.eye(len(names))
        direction = np.linalg.solve(curvature, slopes @ weights - 2 * PRIOR * steps)
        for trial in (steps + length * direction for length in (1, 0.5, 0.2)):
            then = evaluate(trial)
            if (gain := weights @ (then - now) - PRIOR * (trial @ trial - steps @ steps)) > 0:
                steps, now = trial, then
                break
        if gain < 3e-4:
            break
    return dict(zip(names, np.round(origin + unit * steps, 3).tolist(), strict=True))


def point_weights(keys: list[str], counts: list[int]) -> np.ndarray:
    """Each video counts alike, so the few long conversations cannot outvote the rest."""
    _, index, points = np.unique(np.repeat(keys, counts), return_inverse=True, return_counts=True)
    return 1 / (points[index] * len(points))
