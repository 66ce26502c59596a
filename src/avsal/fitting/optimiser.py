"""The most probable values of a few dozen parameters, given each gaze point's likelihood and a Gaussian prior."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from avsal.core.context import Context

NUDGE = 0.01  # of a prior's sigma: the step of the finite differences
MOST_ROUNDS = 12
STEP_LENGTHS = (1, 0.5, 0.2, 0.05)  # of the Gauss-Newton step, tried in turn
LONGEST_STEP = 2  # sigmas of the prior that one parameter may move in a round
SETTLED = 3e-4  # nats for each look: a round that gains less is the last


class Prior(NamedTuple):
    """Each is (parameters,). No value leaves `lowest` to `highest`."""

    means: np.ndarray
    sigmas: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray

    def values(self, scores: np.ndarray) -> np.ndarray:
        """From standard scores under the prior."""
        return (self.means + self.sigmas * scores).clip(self.lowest, self.highest)


class Estimate(NamedTuple):
    """A place in the search. It does not depend on the points' weights, so several searches can start from one."""

    scores: np.ndarray  # (parameters,) standard scores under the prior
    log_likelihoods: np.ndarray  # (points,)
    slopes: np.ndarray | None = None  # (parameters, points) derivatives of those by the scores, if known


@dataclass(frozen=True)
class Optimiser:
    """Gauss-Newton steps on the points' own gradients (Berndt, Hall, Hall and Hausman, 1974).

    Attributes:
        log_likelihoods: from (parameters,) values to each point's, (points,).
    """

    log_likelihoods: Callable[[np.ndarray], np.ndarray]
    prior: Prior
    context: Context

    def start(self) -> Estimate:
        """At the prior's means."""
        return self.at(np.zeros(len(self.prior.means)))

    def with_slopes(self, estimate: Estimate) -> Estimate:
        if estimate.slopes is not None:
            return estimate
        nudged = (self.at(estimate.scores + step) for step in NUDGE * np.eye(len(estimate.scores)))
        slopes = np.array([(other.log_likelihoods - estimate.log_likelihoods) / NUDGE for other in nudged])
        return estimate._replace(slopes=slopes)

    def maximise(self, looks: np.ndarray, estimate: Estimate) -> Estimate:
        """Search from `estimate`. `looks` is (points,): how many independent looks each point is worth."""

        def log_posterior(place: Estimate) -> float:
            return float(looks @ place.log_likelihoods - place.scores @ place.scores / 2)

        for _ in range(MOST_ROUNDS):
            step = self._step(looks, self.with_slopes(estimate))
            candidates = (self.at(estimate.scores + length * step) for length in STEP_LENGTHS)
            better = next((each for each in candidates if log_posterior(each) > log_posterior(estimate)), estimate)
            gain, estimate = log_posterior(better) - log_posterior(estimate), better
            if gain <= SETTLED * looks.sum():
                break
        return estimate

    def at(self, scores: np.ndarray) -> Estimate:
        self.context.check()
        return Estimate(scores, self.log_likelihoods(self.prior.values(scores)))

    @staticmethod
    def _step(looks: np.ndarray, estimate: Estimate) -> np.ndarray:
        assert estimate.slopes is not None
        gradient = estimate.slopes @ looks - estimate.scores
        curvature = (estimate.slopes * looks) @ estimate.slopes.T + np.eye(len(gradient))
        step = np.linalg.solve(curvature, gradient)
        return step / max(1, np.abs(step).max() / LONGEST_STEP)
