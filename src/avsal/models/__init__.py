"""The models by name. Each is imported when asked for, since some load heavy libraries."""

from importlib import import_module

from avsal.core.errors import AvsalError
from avsal.models.parameters import Model, build

MODELS = {"full": "Full", "deep": "Deep", "conversation": "Conversation", "mms": "MMS", "center": "Center"}
DEFAULT_MODEL = "full"

__all__ = ["DEFAULT_MODEL", "MODELS", "Model", "get_model", "model_class"]


def model_class(name: str) -> type[Model]:
    if name.lower() not in MODELS:
        raise AvsalError(f"there is no model {name!r}; choose from {', '.join(MODELS)}")
    return getattr(import_module(f"avsal.models.{name.lower()}"), MODELS[name.lower()])


def get_model(model: str | Model, /, **parameters: object) -> Model:
    """A model by name, or a copy of one, with some parameters changed."""
    if isinstance(model, str):
        return build(model_class(model), parameters)
    return build(type(model), vars(model) | parameters) if parameters else model
