"""A model's file opens wherever its name goes, now and in later releases."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import videos

import avsal
from avsal import AvsalError, Conversation, Full
from avsal.cli import main
from avsal.models import get_model
from avsal.models.naming import name_models
from avsal.models.saving import save_model

STORED = Path(__file__).with_name("model-1.json")  # as avsal 0.2.0 wrote it: never change this file


def test_version_1_opens_whole():
    model, stored = get_model(STORED), json.loads(STORED.read_text())["parameters"]
    assert type(model) is Full and len(stored) > 30
    assert {name: getattr(model, name) for name in stored} == stored


@pytest.mark.parametrize("model", [Full(face_aim=0.25, lag=0.3), Conversation(speakers="equal", center_weight=1)])
def test_a_saved_model_comes_back(tmp_path, model):
    save_model(model, tmp_path / "Ours.JSON", {})
    assert get_model(tmp_path / "Ours.JSON") == get_model(str(tmp_path / "Ours.JSON")) == model


def test_a_file_gives_its_models_maps_and_takes_settings(capsys):
    frames = videos.still(3)
    assert np.array_equal(avsal.predict(frames, STORED, fps=25), avsal.predict(frames, get_model(STORED), fps=25))
    assert get_model(STORED, lag="0.5").lag == 0.5
    assert main(["models", str(STORED)]) == 0
    assert f"face_aim={get_model(STORED).face_aim} " in capsys.readouterr().out


def test_files_go_by_their_names(tmp_path):
    twin = tmp_path / STORED.name
    twin.write_bytes(STORED.read_bytes())
    assert list(name_models(["full", STORED])) == ["full", "model-1.json"]
    assert list(name_models([twin, STORED])) == [str(twin), str(STORED)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again_opens(tmp_path, encoding):
    (tmp_path / "a.json").write_text(STORED.read_text(), encoding, newline="\r\n")
    assert get_model(tmp_path / "a.json") == get_model(STORED)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "scores"}, "is not a model file"),
        ({"version": 2}, "upgrade avsal"),
        ({"model": "os"}, "there is no model 'os'"),
        ({"parameters": [1]}, "lacks"),
        ({"parameters": {"face_aim": "low"}}, "face_aim cannot be"),
        ({"parameters": {"face_aim": float("nan")}}, "face_aim cannot be"),
        ({"parameters": {"aim": 1}}, "has no parameter 'aim'"),
    ],
)
def test_a_wrong_file_is_named_with_the_cause(tmp_path, change, message):
    (tmp_path / "bad.json").write_text(json.dumps(json.loads(STORED.read_text()) | change))
    with pytest.raises(AvsalError, match=f"bad.json: .*{message}"):
        get_model(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("content", "message"), [(b'{"a":\n', "not valid JSON at line 2"), (b"\xff\x80\x81", "not a model"), (b"", "empty")]
)
def test_a_broken_file_is_refused(tmp_path, content, message):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(AvsalError, match=message):
        get_model(tmp_path / "bad.json")


def test_a_part_that_a_file_cannot_hold_is_not_dropped(tmp_path):
    @dataclass(frozen=True)
    class NoFaces:
        def find_faces(self, clip): ...

    with pytest.raises(AvsalError, match="cannot hold your own face_detector"):
        save_model(Full(face_detector=NoFaces()), tmp_path / "a.json", {})
