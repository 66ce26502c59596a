"""The models by name. Each is imported when asked for, since some load heavy libraries."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, cast

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.models.contract import ClipFaces, ClipResult, Model, Request
from avsal.models.parameters import field_values, from_text
from avsal.models.plain import PlainModel, as_model, unwrapped
from avsal.models.saving import is_model_file, read_model_file

MODELS = {"full": "Full", "deep": "Deep", "conversation": "Conversation", "mms": "MMS", "center": "Center"}
DEFAULT_MODEL = "full"
ModelLike = PathLike | Model | PlainModel

__all__ = [
    "DEFAULT_MODEL",
    "MODELS",
    "ClipFaces",
    "ClipResult",
    "Model",
    "ModelLike",
    "PlainModel",
    "Request",
    "get_model",
    "model_class",
    "parameter_values",
]


def model_class(name: str) -> Any:
    """The dataclass of the shipped model of that name."""
    if name.lower() not in MODELS:
        raise AvsalError(f"there is no model {name!r}; choose from {', '.join(MODELS)}, or a fitted .json file")
    return getattr(import_module(f"avsal.models.{name.lower()}"), MODELS[name.lower()])


def get_model(model: ModelLike, /, **parameters: object) -> Model:
    """A model by name or file, or a copy of one, with some parameters changed. Numbers may be given as text."""
    if is_model_file(model):
        model = _loaded(Path(cast(PathLike, model)))
    if isinstance(model, str):
        kind = model_class(model)
        return kind(**from_text(kind, parameters))
    served = as_model(model)
    if not parameters:
        return served
    original = unwrapped(served)
    return as_model(replace(original, **from_text(type(original), parameters)))


def _loaded(path: Path) -> Model:
    name, parameters = read_model_file(path)
    try:
        kind = model_class(name)
        return kind(**from_text(kind, parameters))
    except AvsalError as error:
        raise AvsalError(f"{path}: {error}") from error


def parameter_values(model: Model | PlainModel) -> dict[str, Any]:
    """A model's parameters by name, for provenance. Each of its parts is a dict that also names the part's class."""
    return field_values(unwrapped(model))
