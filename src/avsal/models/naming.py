"""Names for several models that are run together."""

from collections.abc import Mapping, Sequence

from avsal.models import Model, ModelLike, get_model, parameter_values

ModelsLike = ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike]


def name_models(models: ModelsLike) -> dict[str, Model]:
    """Models of one kind are told apart by the parameters in which they differ."""
    if isinstance(models, Mapping):
        return {name: get_model(model) for name, model in models.items()}
    several = models if isinstance(models, Sequence) and not isinstance(models, str) else [models]
    chosen = [get_model(model) for model in several]
    named = {}
    for model in chosen:
        kin = [parameter_values(other) for other in chosen if other.name == model.name]
        values = parameter_values(model)
        differing = [f"{key}={value}" for key, value in values.items() if any(each.get(key) != value for each in kin)]
        named[" ".join([model.name, *differing])] = model
    return named
