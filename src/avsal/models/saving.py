"""A model's parameters as a small JSON file. docs/fitting.md describes the format, which later releases must open."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike, check_input
from avsal.core.outputs import atomic_output, check_outputs
from avsal.version import __version__

ENDING = ".json"
FORMAT = "avsal model"
VERSION = 1
LARGEST_FILE = 1_000_000  # bytes; ours have a few thousand


def is_model_file(model: object) -> bool:
    """Whether a model is given by a file's path, and not by its name or as an object."""
    return hasattr(model, "__fspath__") or (isinstance(model, str) and model.lower().endswith(ENDING))


def save_model(model: Any, path: PathLike, fit: Mapping[str, object], inputs: Iterable[PathLike | None] = ()) -> None:
    """Write all of a shipped model's parameters, so that the file holds when defaults change, and how it was `fit`."""
    check_outputs([(path, ENDING)], list(inputs))
    for field in fields(model):
        if not field.metadata and getattr(model, field.name) != field.default:
            raise AvsalError(f"{path}: cannot hold your own {field.name}; keep the model in Python, or fit without it")
    parameters = {field.name: getattr(model, field.name) for field in fields(model) if field.metadata}
    head = {"format": FORMAT, "version": VERSION, "avsal_version": __version__, "model": model.name}
    text = json.dumps(head | {"parameters": parameters, "fit": fit}, indent=2, default=float)
    with atomic_output(path) as temporary:
        temporary.write_text(text + "\n", "utf-8")


def read_model_file(path: Path) -> tuple[str, dict[str, object]]:
    """The model's name and its parameters, which are not yet checked."""
    check_input(path)
    not_ours = f"{path}: is not a model file; give one that `avsal fit` wrote, or a model's name"
    if path.stat().st_size > LARGEST_FILE:
        raise AvsalError(not_ours)
    try:
        stored = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise AvsalError(f"{path}: is not valid JSON at line {error.lineno}; correct it, or fit it again") from error
    except (ValueError, RecursionError) as error:
        raise AvsalError(not_ours) from error
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise AvsalError(not_ours)
    if stored.get("version") != VERSION:
        raise AvsalError(
            f"{path}: has version {stored.get('version')!r}, and this avsal reads {VERSION}; upgrade avsal"
        )
    name, parameters = stored.get("model"), stored.get("parameters")
    if not (isinstance(name, str) and isinstance(parameters, dict)):
        raise AvsalError(f"{path}: lacks its model's name or its parameters; fit it again")
    return name, parameters
