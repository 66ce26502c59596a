import json

import numpy as np
import pandas as pd
import pytest
from cyclopts import App
from pytest import approx
from scoring.scenes import LEFT_NSS, half_maps, write_study

from avsal import AvsalError
from avsal.cli.app import app
from avsal.cli.evaluate import evaluate
from avsal.cli.weights import weights


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(write_study(tmp_path))
    np.save("left.npy", half_maps("left"))
    commands = App(default_parameter=app.default_parameter, result_action="return_value")
    commands.command(evaluate)
    commands.command(weights)

    def run_command(line, *more, status=0):
        assert commands([*line.split(), *more], exit_on_error=False) == status
        return capsys.readouterr().out

    return run_command


def test_json_is_the_same_however_the_table_was_saved(run, tmp_path):
    clean = run("evaluate a.mp4 --maps left.npy --json")
    assert json.loads(clean)["mean"]["nss"] == approx(LEFT_NSS)
    assert json.loads(clean)["predictions"]["left"]["interval"]["nss"] == [None, None]
    text = (tmp_path / "a.gaze.csv").read_text()
    saved = {
        "german.csv": text.replace(",", ";").replace(".", ","),
        "tabs.txt": text.replace(",", "\t").upper(),
        "excel.csv": "\ufeffPilot study,,,,\n,,,,\n" + text.replace("\n", "\r\n,,,,\r\n"),
    }
    for name, content in saved.items():
        (tmp_path / name).write_bytes(content.encode())
        assert run(f"evaluate a.mp4 --maps left.npy --json --gaze {name}") == clean
    pd.read_csv("a.gaze.csv").to_excel("book.xlsx", index=False)
    assert run("evaluate a.mp4 --maps left.npy --json --gaze book.xlsx") == clean


def test_reading_options(run, tmp_path):
    (tmp_path / "raw.csv").write_text("T,D,PX,PY\n5000,1000,300,512\n6000,1000,900,512\n")
    options = "--time-unit ms --onset 5500 --screen 1280 1024 --placement fit"
    columns = "--columns.duration D --columns.x PX --columns.y PY"
    record = json.loads(run(f"evaluate a.mp4 --maps left.npy --json --gaze raw.csv {options} {columns}"))
    assert record["mean"]["nss"] == approx((5 - 10) / 15)


def test_tables_of_a_folder_with_one_broken_video(run, tmp_path):
    (tmp_path / "c.mp4").write_text("broken")
    printed = run("evaluate . -m center --baselines --metric nss --every 6 -o videos.csv --frames frames.csv", status=1)
    videos, frames = pd.read_csv("videos.csv"), pd.read_csv("frames.csv")
    assert list(videos) == ["video", "prediction", "frames", "skipped", "nss", "protocol"]
    assert videos.iloc[0].tolist() == ["a", "center", 3, 17, approx(frames["nss"][0:6:2].mean()), "avsal"]
    assert "Protocol avsal: 6 frames of 2 videos" in printed
    assert f"{videos['nss'][::2].mean():.3f}" in printed


def test_weights_keep_names_as_text(run):
    name = "=[red]$^^$"
    np.save(f"{name}.npy", half_maps("right") - 1)
    np.save("left.npy", half_maps("left") - 1)
    printed = run("weights a.mp4 -o w.csv --means m.csv --plot w.svg --maps left.npy --maps", f"{name}.npy")
    assert printed.split() == ["cue", "weight", "pooled", "left", "0.667", "0.667", name, "0.333", "0.333"]
    assert pd.read_csv("w.csv").iloc[-1].tolist() == ["a", 17, 1.7, 4, f"'{name}", approx(0.75)]
    assert pd.read_csv("m.csv")["weight"].tolist() == approx([2 / 3, 1 / 3])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate a.mp4 -m center -o a.gaze.csv", "would replace an input"),
        ("evaluate a.mp4 -m center -o s.xlsx", "end the name in .csv or .json"),
        ("evaluate a.mp4 -m center -o s.csv --frames s.csv", "two outputs"),
        ("evaluate gone.mp4 -m center", "gone.mp4: no such file"),
        ("evaluate . --maps left.npy", "needs a folder of maps"),
        ("weights a.mp4 -m center --plot nowhere/w.png", "does not exist"),
    ],
)
def test_refusals(run, line, message):
    with pytest.raises(AvsalError, match=message):
        run(line)
