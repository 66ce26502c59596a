"""A model's parameters are its dataclass fields. Their help, limits and origin are declared with them."""

import json
import math
from annotationlib import ForwardRef
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import Field, field, fields, is_dataclass
from functools import lru_cache
from importlib.resources import files
from numbers import Integral, Real
from typing import Any, Literal, Union, evaluate_forward_ref, get_args, get_origin

from avsal.core.errors import AvsalError

Origin = Literal["paper", "chosen", "fitted"]
TRUTH_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def parameter(
    default: Any, origin: Origin, help: str, low: float = 0, high: float = math.inf, choices: tuple[str, ...] = ()
) -> Any:
    """A dataclass field that `--set` can change: a number from `low` to `high`, or one of `choices`."""
    return field(default=default, metadata={"origin": origin, "help": help, "range": (low, high), "choices": choices})


def fitted(name: str) -> dict[str, Any]:
    """The values that training/fit_NAME.py wrote."""
    return json.loads((files("avsal.models") / "fitted" / f"{name}.json").read_text("utf-8"))


def fitted_parameter(values: Mapping[str, Any], name: str, help: str, *limits: Any, **choices: Any) -> Any:
    """A `parameter` whose default is among those `fitted` values."""
    return parameter(values[name], "fitted", help, *limits, **choices)


def changed_parameters(model: Any) -> list[str]:
    """The names of the fields that are not at their defaults."""
    return [declared.name for declared in fields(model) if getattr(model, declared.name) != declared.default]


def check_parameters(model: Any) -> None:
    """Raise an `AvsalError` if a field of the model is not of its declared type, or lies outside its limits."""
    for declared in fields(model):
        value = getattr(model, declared.name)
        if wanted := _what_is_wanted(declared, _field_types(model.__class__)[declared.name], value):
            raise AvsalError(f"{model.name}: {declared.name} cannot be {value!r}; give {wanted}")


def from_text(kind: Any, values: Mapping[str, object]) -> dict[str, Any]:
    """`values` for the fields of the class `kind`, with text, as `--set` gives it, turned into each field's type."""
    types = _field_types(kind)
    for name in values:
        if name not in types:
            raise AvsalError(f"{kind.name}: has no parameter {name!r}; choose from {', '.join(types)}")
    return {name: _parsed(value, types[name]) if isinstance(value, str) else value for name, value in values.items()}


def field_values(model: Any) -> dict[str, Any]:
    """Each field's value. A field that is itself a dataclass becomes a dict, with its class's name under "class"."""
    values = {declared.name: getattr(model, declared.name) for declared in fields(model)} if is_dataclass(model) else {}
    parts = {name: value for name, value in values.items() if is_dataclass(value)}
    return values | {name: {"class": type(part).__name__, **field_values(part)} for name, part in parts.items()}


@lru_cache(maxsize=32)
def _field_types(kind: Any) -> dict[str, tuple[Any, ...]]:
    """The types that each field may have."""
    annotations = {declared.name: _annotation(kind, declared) for declared in fields(kind)}
    return {name: get_args(each) if get_origin(each) is Union else (each,) for name, each in annotations.items()}


def _annotation(kind: type, declared: Field[Any]) -> Any:
    """Under `from __future__ import annotations` it is text. Each is resolved alone, so one cannot spoil the rest."""
    if not isinstance(declared.type, str):
        return declared.type
    owner = next(base for base in kind.__mro__ if declared.name in getattr(base, "__annotations__", {}))
    try:
        return evaluate_forward_ref(ForwardRef(declared.type, module=owner.__module__))
    except NameError:  # a name that only the type checker imports
        return Any


def _parsed(text: str, types: tuple[Any, ...]) -> object:
    """Text that does not parse is left as it is, and `check_parameters` then says what is wanted."""
    if str in types:
        return text
    if bool in types:
        return TRUTH_WORDS.get(text.lower(), text)
    for number in (int, float):
        if number in types:
            with suppress(ValueError):
                return number(text)
    return text


def _what_is_wanted(declared: Field[Any], types: tuple[Any, ...], value: Any) -> str | None:
    """None if the value will do."""
    if value is None and type(None) in types:
        return None
    if choices := declared.metadata.get("choices"):
        return None if value in choices else f"one of {', '.join(map(str, choices))}"
    if (float in types or int in types) and str not in types:
        low, high = declared.metadata.get("range", (-math.inf, math.inf))
        number, noun = (Real, "number") if float in types else (Integral, "whole number")
        valid = isinstance(value, number) and math.isfinite(value) and low <= float(value) <= high
        return None if valid else f"a {noun} from {low:g} to {high:g}"
    if bool in types:
        return None if value in (True, False) else "true or false"
    if str in types:
        return None  # a path may stand for its text
    with suppress(TypeError):  # some annotations, such as `list[int]`, cannot be checked
        return None if isinstance(value, types) else f"a {types[0].__name__}"
    return None
