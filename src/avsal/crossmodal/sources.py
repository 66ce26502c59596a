"""Where a sound comes from: the part of the picture that moves with it.

training/train_sources.py makes the two networks.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from avsal.audio.levels import STEP, at_offsets
from avsal.core.maps import logistic
from avsal.crossmodal.markov import normalised, state_posterior
from avsal.crossmodal.networks import run_network

SOURCE_CELL = 8  # pixels on the side of a cell of `cell_motion`; a region is 2 x 2 cells
OFFSETS = np.arange(-4, 5)  # steps by which the sound may be late
OFFSET_PRIOR = normalised(-0.5 * ((OFFSETS - 0.5) / 1.5) ** 2)
BLOCK = 5  # steps whose evidence is taken together
SWITCHING = 0.1  # how often a second the source may change; chosen


@dataclass(frozen=True, kw_only=True)
class SourceWeights:
    """Fitted by training/fit_sources.py."""

    synchrony: float  # nats for each unit of `region_synchrony`
    cost: float  # nats a second that a region must earn to be the source
    log_off_screen: float  # the odds that no region is, before any evidence

    @property
    def p_on_screen(self) -> float:
        return float(logistic(np.array(-self.log_off_screen)))


def region_synchrony(motion: np.ndarray, levels: np.ndarray, networks: Path | None = None) -> np.ndarray:
    """How well each region moves with the sound, in each block of `BLOCK` steps.

    Args:
        motion: `cell_motion` of the whole picture, (steps, 6, rows, columns).
        levels: `sound_levels` of the same steps.
        networks: a folder with other networks than the shipped ones.

    Returns:
        (offsets, blocks, rows - 1, columns - 1).
    """
    steps, _, rows, columns = motion.shape
    (cells,) = run_network("motion", motion, networks)
    sounds = at_offsets(run_network("sound", levels, networks)[0], OFFSETS)
    blocks = (slice(first, first + BLOCK) for first in range(0, steps, BLOCK))
    scores = np.stack([np.tensordot(sounds[:, :, block], cells[:, block]) for block in blocks], 1)
    scores = scores.reshape(len(OFFSETS), -1, rows, columns) / np.float32(np.sqrt(len(cells)))
    tall = scores[:, :, 1:] + scores[:, :, :-1]
    return (tall[..., 1:] + tall[..., :-1]) / 4


def source_posterior(synchrony: np.ndarray, weights: SourceWeights) -> np.ndarray:
    """From `region_synchrony` to the probability that each region makes the sound, (blocks, rows, columns).

    What a map lacks of 1 is the probability that nothing on screen moves with the sound.
    """
    offsets, blocks, rows, columns = synchrony.shape
    evidence = weights.synchrony * synchrony.reshape(offsets, blocks, -1) - weights.cost * BLOCK * STEP
    prior = np.append(np.full(rows * columns, weights.p_on_screen / (rows * columns)), 1 - weights.p_on_screen)
    with_off_screen = np.pad(evidence, ((0, 0), (0, 0), (0, 1)))
    posterior, log_likelihoods = state_posterior(with_off_screen, prior, SWITCHING * BLOCK * STEP)
    p_offset = np.exp(normalised(OFFSET_PRIOR + log_likelihoods))
    return np.tensordot(p_offset, posterior, 1)[:, :-1].reshape(blocks, rows, columns).astype(np.float32)


def found_source(synchrony: np.ndarray, weights: SourceWeights) -> np.ndarray:
    """What `source_posterior` has gained on its prior, so that a film's score or a steady hum points nowhere."""
    posterior = source_posterior(synchrony, weights)
    return np.maximum(posterior - np.float32(weights.p_on_screen / posterior[0].size), 0)
