"""Names for several models that are run together."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from avsal.models import Model, ModelLike, get_model, parameter_values
from avsal.models.saving import is_model_file

ModelsLike = ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike]


def name_models(models: ModelsLike) -> dict[str, Model]:
    """Each model under its name, or its file's."""
    if isinstance(models, Mapping):
        return {name: get_model(model) for name, model in models.items()}
    return under_names(_each(models), [get_model(model) for model in _each(models)])


def model_files(models: ModelsLike) -> list[Path]:
    """The files that models are given by, which an output must not replace."""
    return [Path(str(model)) for model in _each(models) if is_model_file(model)]


def _each(models: ModelsLike) -> Sequence[ModelLike]:
    if isinstance(models, Mapping):
        return list(models.values())
    return models if isinstance(models, Sequence) and not isinstance(models, str) else [models]


def under_names(given: Sequence[ModelLike], chosen: Sequence[Model]) -> dict[str, Model]:
    """The `chosen` models, each made from what was `given`. Those of one kind are told apart by their parameters."""
    files = {str(each) for each in given if is_model_file(each)}
    file_names = [Path(file).name for file in files]
    not_from_files = [model for each, model in zip(given, chosen, strict=True) if not is_model_file(each)]
    named = {}
    for each, model in zip(given, chosen, strict=True):
        if is_model_file(each):
            name = Path(str(each)).name
            named[name if file_names.count(name) == 1 else str(each)] = model
        else:
            named[_name_among(model, not_from_files)] = model
    return named


def _name_among(model: Model, models: Sequence[Model]) -> str:
    """Its name, and then each parameter in which it differs from another of that name."""
    namesakes = [parameter_values(other) for other in models if other.name == model.name]
    values = parameter_values(model).items()
    differing = [f"{key}={value}" for key, value in values if any(other.get(key) != value for other in namesakes)]
    return " ".join([model.name, *differing])
