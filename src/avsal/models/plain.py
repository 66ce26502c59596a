"""Serving a model that has only a name, `maps` and perhaps `cues`, which is the simplest way to write one."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.errors import AvsalError
from avsal.models.contract import BaseModel, ClipResult, Model, Request


class PlainModel(Protocol):
    """A frozen dataclass of parameters. It may also have `cues(clip)`, which gives its parts by name."""

    name: ClassVar[str]

    def maps(self, clip: Clip) -> np.ndarray:
        """(frames, height, width), non-negative, over the picture inside any bars, at any size and scale."""
        ...


@dataclass(frozen=True)
class Adapter(BaseModel):
    """A `PlainModel` as a `Model`."""

    plain: PlainModel

    @property
    def name(self) -> str:
        return self.plain.name

    def analyse(self, clip: Clip, request: Request) -> ClipResult:
        maps = self.plain.maps(clip) if request.maps else None
        parts = self.plain.cues(clip) if request.parts and hasattr(self.plain, "cues") else {}
        return ClipResult(maps=maps, parts=parts)


def as_model(model: Any) -> Model:
    """Either kind of model under the one contract."""
    if isinstance(model, type):
        raise AvsalError(f"{model.__name__}: is a class, not a model; give {model.__name__}()")
    if hasattr(model, "name") and hasattr(model, "analyse"):
        return model
    if hasattr(model, "name") and hasattr(model, "maps"):
        return Adapter(model)
    raise AvsalError(
        f"{type(model).__name__}: is not a model; give a model's name, or an object with `name` and `maps`"
    )


def unwrapped(model: Model | PlainModel) -> Any:
    """The object whose fields are the model's parameters."""
    return model.plain if isinstance(model, Adapter) else model
