"""Smoothing evidence over time, by a hidden Markov model whose state is kept or else drawn afresh."""

import numpy as np

from avsal.core.kernels import kernel

LEAST_EVIDENCE = -50  # nats under a step's best state, so that no path's probability becomes exactly 0


def state_posterior(evidence: np.ndarray, prior: np.ndarray, switching: float) -> tuple[np.ndarray, np.ndarray]:
    """Run the forward-backward algorithm for each of several hypotheses, such as offsets of the sound.

    Args:
        evidence: (hypotheses, steps, states) log likelihoods.
        prior: (states,) probabilities, from which the first state is drawn.
        switching: the probability, in each step, that the state is drawn from `prior` again.

    Returns:
        The probability of each state, shaped as `evidence`; and the log likelihood of each hypothesis.
    """
    best = evidence.max(2, keepdims=True)
    likelihoods = np.exp(np.maximum(evidence - best, LEAST_EVIDENCE), dtype=np.float64, order="C")
    posterior, log_likelihoods = np.empty_like(likelihoods), best.sum((1, 2), dtype=np.float64)
    _forward_backward(likelihoods, prior.astype(np.float64), float(switching), posterior, log_likelihoods)
    return posterior, log_likelihoods


def normalised(log_weights: np.ndarray) -> np.ndarray:
    """The logarithms of probabilities that are proportional to the weights."""
    return log_weights - np.logaddexp.reduce(log_weights)


@kernel(fastmath=True)
def _forward_backward(
    likelihoods: np.ndarray, prior: np.ndarray, switching: float, posterior: np.ndarray, log_likelihoods: np.ndarray
) -> None:
    hypotheses, steps, states = likelihoods.shape
    totals = np.empty(steps)
    for hypothesis in range(hypotheses):
        seen, belief = likelihoods[hypothesis], posterior[hypothesis]
        expected = prior.copy()
        for step in range(steps):
            totals[step] = 0.0
            for state in range(states):
                totals[step] += expected[state] * seen[step, state]
            log_likelihoods[hypothesis] += np.log(totals[step])
            for state in range(states):
                belief[step, state] = expected[state] * seen[step, state] / totals[step]
                expected[state] = (1 - switching) * belief[step, state] + switching * prior[state]
        future = np.ones(states)
        for step in range(steps - 1, -1, -1):
            drawn_afresh = 0.0
            for state in range(states):
                belief[step, state] *= future[state]
                future[state] *= seen[step, state] / totals[step]
                drawn_afresh += prior[state] * future[state]
            for state in range(states):
                future[state] = (1 - switching) * future[state] + switching * drawn_afresh
