"""The five small networks of hearing, which training/train_*.py make and docs/model-card.md describes."""

from pathlib import Path
from typing import Literal

import numpy as np

from avsal.core.sessions import session

SHIPPED = Path(__file__).parent
Name = Literal["mouth", "voice", "motion", "sound", "speech"]


def run_network(name: Name, values: np.ndarray, folder: Path | None = None) -> list[np.ndarray]:
    """The outputs of NAME.onnx for one example of float32 (steps, ...). `folder` stands in for the shipped one."""
    outputs = session((folder or SHIPPED) / f"{name}.onnx").run(None, {"input": values[None]})
    return [output[0] for output in outputs]
