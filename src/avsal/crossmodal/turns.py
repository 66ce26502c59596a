"""Smoothing evidence for each face into turns: a hidden Markov model over "no one" and the faces."""

import numpy as np

from avsal.core.kernels import kernel


def speaker_posterior(evidence: np.ndarray, switching: float) -> np.ndarray:
    """The probability that each face has the turn, (faces, frames).

    Args:
        evidence: (offsets, faces, frames) log odds against no one speaking. The sound has one offset throughout;
            which one is unknown, and is summed over.
        switching: the chance in each frame that the turn is open to anyone.
    """
    odds = np.exp(np.pad(evidence, ((0, 0), (1, 0), (0, 0))).clip(-60, 30)).transpose(0, 2, 1).copy()
    posterior, log_likelihood = np.empty_like(odds), np.zeros(len(odds))
    _forward_backward(odds, switching, posterior, log_likelihood)
    weights = np.exp(log_likelihood - log_likelihood.max())
    return np.tensordot(weights / weights.sum(), posterior, 1).T[1:]


@kernel()
def _forward_backward(odds: np.ndarray, switching: float, posterior: np.ndarray, log_likelihood: np.ndarray) -> None:
    offsets, frames, states = odds.shape
    for offset in range(offsets):
        for backward in range(2):
            belief = np.full(states, 1 / states)
            for step in range(frames):
                frame = frames - 1 - step if backward else step
                total = joint = 0.0
                for state in range(states):
                    if backward:
                        posterior[offset, frame, state] *= belief[state]
                        joint += posterior[offset, frame, state]
                    belief[state] *= odds[offset, frame, state]
                    total += belief[state]
                for state in range(states):
                    if backward:
                        posterior[offset, frame, state] /= joint
                    else:
                        posterior[offset, frame, state] = belief[state] / total
                    belief[state] = (1 - switching) * belief[state] / total + switching / states
                if not backward:
                    log_likelihood[offset] += np.log(total)
