"""How well a mouth moves with a sound, by the two networks that training/train_lips.py makes."""

from pathlib import Path

import numpy as np

from avsal.audio.levels import at_offsets
from avsal.crossmodal.networks import run_network

OFFSETS = np.arange(-25, 26)  # steps by which the sound may be late: up to 1 s either way


def read_mouth(motion: np.ndarray, networks: Path | None = None) -> tuple[np.ndarray, np.ndarray]:
    """From `mouth_motion`: an embedding (channels, steps), and the log odds that it talks, by its looks (steps,)."""
    embedding, activity = run_network("mouth", motion, networks)
    return embedding, activity


def read_voice(levels: np.ndarray, networks: Path | None = None) -> np.ndarray:
    """From `sound_levels`: an embedding for each of `OFFSETS`, (offsets, channels, steps)."""
    (embedding,) = run_network("voice", levels, networks)
    return at_offsets(embedding, OFFSETS)


def synchrony(mouth: np.ndarray, voice: np.ndarray) -> np.ndarray:
    """(offsets, steps) from the two embeddings. Its sum over some steps is near 0 unless the mouth makes the sound."""
    return np.einsum("cs,ocs->os", mouth, voice) / np.float32(np.sqrt(len(mouth)))
