"""A model's parameters are its dataclass fields. Their help, limits and provenance are declared with them."""

import json
import math
from collections.abc import Mapping
from dataclasses import Field, field, fields
from importlib.resources import files
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

from avsal.core.errors import AvsalError
from avsal.media.clip import Clip

Origin = Literal["paper", "chosen", "fitted"]


class Model(Protocol):
    """A frozen dataclass with pure functions from a clip to non-negative maps (frames, height, width).

    The maps cover the clip's picture, at any size and scale; the pipeline turns them into densities.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    name: ClassVar[str]

    def maps(self, clip: Clip) -> np.ndarray: ...

    def cues(self, clip: Clip) -> dict[str, np.ndarray]:
        """The maps that `maps` is made of."""
        ...


def parameter(
    default: Any, origin: Origin, help: str, low: float = 0, high: float = math.inf, choices: tuple[str, ...] = ()
) -> Any:
    return field(default=default, metadata={"origin": origin, "help": help, "range": (low, high), "choices": choices})


def fitted(name: str) -> dict[str, Any]:
    """The values that training/fit_NAME.py wrote."""
    return json.loads((files("avsal.models") / "fitted" / f"{name}.json").read_text("utf-8"))


def check_parameters(model: Model) -> None:
    for declared in fields(model):
        value, choices = getattr(model, declared.name), declared.metadata.get("choices")
        if not isinstance(declared.default, int | float | str):
            valid, wanted = isinstance(value, type(declared.default)), f"a {type(declared.default).__name__}"
        elif declared.type in (int, float):
            low, high = declared.metadata["range"]
            kinds = (int, np.integer) if declared.type is int else (int, float, np.number)
            valid = isinstance(value, kinds) and low <= value <= high and math.isfinite(value)  # type: ignore[attr-defined]
            wanted = f"a {'whole ' * (declared.type is int)}number from {low:g} to {high:g}"
        else:
            valid, wanted = not choices or value in choices, f"one of {', '.join(choices or ())}"
        if not valid:
            raise AvsalError(f"{model.name}: {declared.name} cannot be {value!r}; give {wanted}")


def build(kind: type[Model], values: Mapping[str, object]) -> Model:
    """Make a model from values that may still be text, as `--set` gives them."""
    declared = {item.name: item.type for item in fields(kind)}
    converted = dict(values)
    for name, value in values.items():
        if name not in declared:
            raise AvsalError(f"{kind.name}: has no parameter {name!r}; choose from {', '.join(declared)}")
        number = declared[name]
        if isinstance(value, str) and number in (int, float):
            try:
                converted[name] = int(value) if number is int else float(value)
            except ValueError:
                continue  # `check_parameters` says what is wanted
    return kind(**converted)
