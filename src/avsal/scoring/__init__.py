"""Scoring maps against gaze, and fitting the weight of each cue."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from avsal.scoring.protocols import PROTOCOLS, Protocol

if TYPE_CHECKING:
    from avsal.scoring.evaluation import evaluate
    from avsal.scoring.results import Evaluation
    from avsal.scoring.weights import CueWeights, cue_weights, mixture_weights

__all__ = ["PROTOCOLS", "CueWeights", "Evaluation", "Protocol", "cue_weights", "evaluate", "mixture_weights"]
_HOMES = {"evaluate": "evaluation", "Evaluation": "results"}


def __getattr__(name: str) -> Any:
    # Whoever wants only the metrics does not wait for the decoder and pandas.
    if name in __all__:
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'weights')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
