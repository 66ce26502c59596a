"""The models by name. Each is imported when asked for, since some load heavy libraries."""

from importlib import import_module
from typing import Any

from avsal.core.errors import AvsalError
from avsal.models.contract import ClipFaces, ClipResult, Model, Request
from avsal.models.parameters import field_values, from_text, with_parameters
from avsal.models.plain import PlainModel, as_model, unwrapped

MODELS = {"full": "Full", "deep": "Deep", "conversation": "Conversation", "mms": "MMS", "center": "Center"}
DEFAULT_MODEL = "full"
ModelLike = str | Model | PlainModel

__all__ = [
    "DEFAULT_MODEL",
    "MODELS",
    "ClipFaces",
    "ClipResult",
    "Model",
    "ModelLike",
    "PlainModel",
    "Request",
    "as_model",
    "get_model",
    "model_class",
    "parameter_values",
]


def model_class(name: str) -> Any:
    """The dataclass of the shipped model of that name."""
    if name.lower() not in MODELS:
        raise AvsalError(f"there is no model {name!r}; choose from {', '.join(MODELS)}")
    return getattr(import_module(f"avsal.models.{name.lower()}"), MODELS[name.lower()])


def get_model(model: ModelLike, /, **parameters: object) -> Model:
    """A model by name, or a copy of one, with some parameters changed. Numbers may be given as text."""
    if isinstance(model, str):
        kind = model_class(model)
        return kind(**from_text(kind, parameters))
    served = as_model(model)
    return as_model(with_parameters(unwrapped(served), parameters)) if parameters else served


def parameter_values(model: Model | PlainModel) -> dict[str, Any]:
    """A model's parameters by name, for provenance. Each of its parts is a dict that also names the part's class."""
    return field_values(unwrapped(model))
