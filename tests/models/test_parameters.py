"""Parameters are checked however a model is written, and no allowed value spoils a map."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pytest
import videos
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import avsal
from avsal import AvsalError
from avsal.models import MODELS, Request, get_model, model_class, parameter_values
from avsal.models.parameters import check_parameters, parameter

if TYPE_CHECKING:
    from collections.abc import Callable


@dataclass(frozen=True, kw_only=True)
class Bright:
    """Written the plain way, and with its annotations postponed."""

    name: ClassVar[str] = "bright"
    power: float = parameter(2, "chosen", "The power of the luma", 0, 8)
    steps: int = parameter(1, "chosen", "Unused", 1, 3)
    ceiling: float | None = parameter(None, "chosen", "Unused", 0, 1)
    invert: bool = False
    hook: Callable | None = None

    def __post_init__(self):
        check_parameters(self)

    def maps(self, clip):
        return (clip.grey / 255) ** self.power


@pytest.mark.parametrize(
    "bad", [{"power": 9}, {"power": "many"}, {"steps": 1.5}, {"steps": "0"}, {"ceiling": 2}, {"invert": "maybe"}]
)
def test_postponed_annotations_keep_the_checks(bad):
    with pytest.raises(AvsalError, match=f"bright: {next(iter(bad))} cannot be"):
        get_model(Bright(), **bad)


def test_postponed_annotations_keep_the_conversion_of_text():
    model = get_model(Bright(), power="2.5", steps="3", ceiling="0.5", invert="False")
    assert parameter_values(model) == {"power": 2.5, "steps": 3, "ceiling": 0.5, "invert": False, "hook": None}


def test_a_plain_model_is_served_under_the_contract():
    (clip,) = videos.clips(videos.still(2), fps=25)
    model = get_model(Bright(power=1))
    result = model.analyse(clip, Request(maps=True, parts=True))
    assert (model.name, model.finds_speakers, model.files, result.parts) == ("bright", False, {}, {})
    assert np.array_equal(result.maps, clip.grey / 255)
    assert avsal.predict(videos.still(1), Bright(power=3)).provenance["parameters"]["power"] == 3


@pytest.mark.parametrize(("thing", "cause"), [(Bright, r"give Bright\(\)"), (3, "is not a model")])
def test_what_is_no_model_is_refused(thing, cause):
    with pytest.raises(AvsalError, match=cause):
        get_model(thing)


@pytest.mark.parametrize("values", [{"network": "a.onnx", "blur": 0.5}, {"network_output": "log"}])
def test_deep_refuses_a_parameter_that_it_would_ignore(values):
    with pytest.raises(AvsalError, match="applies only to"):
        avsal.Deep(**values)


def allowed(field):
    if field.metadata["choices"]:
        return st.sampled_from(field.metadata["choices"])
    low, high = field.metadata["range"]
    if field.type is int:
        return st.sampled_from([low, high]) | st.integers(low, high)
    high = min(high, np.finfo(float).max)
    return st.sampled_from([low, high, np.nextafter(low, high)]) | st.floats(low, high)


@pytest.fixture(scope="module")
def clips(tmp_path_factory, drum_scene):
    table = tmp_path_factory.mktemp("faces") / "faces.csv"
    openings = [videos.syllables(seed, 2)[:120] for seed in (0, 1)]
    talkers = videos.talkers(openings, table)
    heard = {"fps": 25, "audio": videos.voice(openings[0]), "sample_rate": videos.RATE}
    return [
        *videos.clips(np.zeros_like(talkers), **heard),
        *videos.clips(videos.still(30, height=180, width=320), faces=table, **heard),
        *videos.clips(drum_scene[0][:30, ::4, ::4], **heard),
        *videos.clips(talkers, faces=table, **heard),
        *videos.clips(videos.portrait()),
    ]


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=25)
@given(data=st.data())
def test_no_allowed_values_give_maps_that_are_not_finite(clips, name, data):
    settable = [field for field in fields(model_class(name)) if field.metadata and not field.name.startswith("network")]
    values = data.draw(st.fixed_dictionaries({field.name: allowed(field) for field in settable}))
    try:
        model = get_model(name, **values)
    except AvsalError:
        reject()
    for clip in clips:
        result = model.analyse(clip, Request(maps=True, parts=True))
        for maps in (result.maps, *result.parts.values()):
            assert maps.min() >= 0 and np.isfinite(maps.sum((1, 2))).all()
