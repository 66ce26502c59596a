"""Predict where people look in a video with sound."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from avsal.core.errors import AvsalError
from avsal.version import __version__

# ONNX Runtime reads this as it loads; no later call stops its device id and its reports. Child processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from avsal.api.batches import batch
    from avsal.api.late_fusion import fuse
    from avsal.api.prediction import predict
    from avsal.api.speaker_tables import speakers
    from avsal.gaze import Gaze, read_gaze
    from avsal.models.center import Center
    from avsal.models.conversation import Conversation
    from avsal.models.deep import Deep
    from avsal.models.full import Full
    from avsal.models.mms import MMS
    from avsal.render.overlay import overlay
    from avsal.render.reframe import reframe
    from avsal.render.report import report
    from avsal.scoring import cue_weights, evaluate, metrics
    from avsal.store import load
    from avsal.store.saliency import Saliency

# Each name is imported on first use, so that `avsal --help` waits for no numerical library.
_HOMES = {
    "Center": "models.center",
    "Conversation": "models.conversation",
    "Deep": "models.deep",
    "Full": "models.full",
    "Gaze": "gaze",
    "MMS": "models.mms",
    "Saliency": "store.saliency",
    "batch": "api.batches",
    "cue_weights": "scoring",
    "evaluate": "scoring",
    "fuse": "api.late_fusion",
    "load": "store",
    "overlay": "render.overlay",
    "predict": "api.prediction",
    "read_gaze": "gaze",
    "reframe": "render.reframe",
    "report": "render.report",
    "speakers": "api.speaker_tables",
}
__all__ = [
    "MMS",
    "AvsalError",
    "Center",
    "Conversation",
    "Deep",
    "Full",
    "Gaze",
    "Saliency",
    "__version__",
    "batch",
    "cue_weights",
    "evaluate",
    "fuse",
    "load",
    "metrics",
    "overlay",
    "predict",
    "read_gaze",
    "reframe",
    "report",
    "speakers",
]


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("avsal.scoring.metrics")
    if name in _HOMES:
        return getattr(import_module(f"avsal.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'avsal' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
