"""Fitting scripts run from end to end on a tiny made-up data folder, and cross-validation never falls back."""

import json
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
import pytest
import videos

TRAINING = Path(__file__).parents[1] / "training"
SCRIPTS = sorted(path.name for path in TRAINING.glob("fit_*.py"))
OPTIONS = {"fit_turns.py": ["--iterations", "1"], "fit_mms.py": ["--composed", "composed"]}
SECONDS, FPS = 2, 12


def write_pair(path, voices=(0, 1), heard=0, seconds=SECONDS):
    """Two photographed faces whose jaws move with two voices, of which one is `heard`."""
    face = cv2.resize(videos.portrait()[60:420, 110:430], (80, 90), interpolation=cv2.INTER_AREA)
    openings = [videos.syllables(seed, seconds) for seed in voices]
    frames = np.tile(face, (seconds * FPS, 1, 2, 1))
    for index, frame in enumerate(frames):
        for left, opening in zip((0, 80), openings, strict=True):
            drop = round(4 * opening[index * 100 // FPS])
            frame[53 + drop : 70 + drop, left + 25 : left + 55] = face[53:70, 25:55]
    sounds = [] if heard is None else [videos.voice(openings[heard])]
    path.parent.mkdir(exist_ok=True)
    return videos.write(path, frames, fps=FPS, sounds=sounds, rate=videos.RATE)


def write_labels(video):
    rng = np.random.default_rng(0)
    looks = [(who, step / 4, 0.25, *rng.normal((40, 45), 6)) for who in range(6) for step in range(4 * SECONDS)]
    np.savetxt(video.with_suffix(".gaze.csv"), looks, "%g", ",", header="observer,time,duration,x,y", comments="")
    faces = [(i / FPS, n, 20 + 80 * n, 25, 60 + 80 * n, 68, 1 - n) for i in range(SECONDS * FPS) for n in (0, 1)]
    header = "time,face,left,top,right,bottom,speaking"
    np.savetxt(video.with_suffix(".faces.csv"), faces, "%g", ",", header=header, comments="")


def write_drama(path, seed):
    """Two shots of the same two people, and one of a wall between them."""
    face = cv2.resize(videos.portrait()[60:420, 110:430], (80, 90), interpolation=cv2.INTER_AREA)
    pair, wall = np.hstack([face, face[:, ::-1]]), cv2.resize(videos.still(1, seed)[0], (160, 90))
    path.parent.mkdir(exist_ok=True)
    sounds = [videos.voice(videos.syllables(seed, 3))]
    videos.write(path, np.repeat([pair, wall, pair], FPS, 0), fps=FPS, sounds=sounds, rate=videos.RATE)
    rows = [(time, who, 20 + 80 * who, 15, 60 + 80 * who, 68, who) for time in (0.5, 2.5) for who in (0, 1)]
    header = "time,person,left,top,right,bottom,speaking"
    np.savetxt(path.with_suffix(".people.csv"), rows, "%g", ",", header=header, comments="")


def write_photographs(folder):
    folder.mkdir(parents=True)
    rng, rows = np.random.default_rng(0), ["image,observer,order,duration,x,y"]
    for name in ("0.jpg", "1.jpg"):
        cv2.imwrite(folder / name, videos.portrait()[..., ::-1])
        rows += [
            f"{name},{who},1,0.3,{x:.1f},{y:.1f}" for who, (x, y) in enumerate(rng.normal((265, 200), 25, (12, 2)))
        ]
    (folder / "fixations.csv").write_text("\n".join(rows))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The videos bear real ones' names, so that the folds of earlier fits know them."""
    folder = tmp_path_factory.mktemp("data")
    for name, heard in (
        ("conversation/011", 0),
        ("conversation/021", 0),
        ("general/Female", None),
        ("motion/06", None),
    ):
        write_labels(write_pair(folder / f"{name}.mp4", heard=heard))
    for duets in ("talker-duets", "source-duets"):
        for pair in ((0, 1), (2, 3)):
            for heard, side in enumerate(("left", "right")):
                write_pair(folder / duets / f"{pair[0]}{pair[1]}.{side}.mp4", pair, heard)
    for number in range(5):
        write_drama(folder / f"drama/0{number}.mp4", number)
    for person in range(4):
        write_pair(folder / f"talkers/0{person}a.mp4", (person, person), seconds=6)
    (folder / "talkers/windows.csv").write_text("clip,start\n" + "".join(f"0{n}a.mp4,0\n" for n in range(4)))
    for index, name in enumerate("abcdefghijkl"):
        write_pair(folder / f"sources/{name}.mp4", (index, 20), seconds=1)
    (folder / "sounds/music").mkdir(parents=True)
    shutil.copy(folder / "sources/a.mp4", folder / "sounds/music/a.opus")
    for name in ("osie", "crowd", "mit1003"):
        write_photographs(folder / "images" / name)
    for kind in ("talkers", "sources"):  # as if composed already, so that the ready duets are all there is
        (folder / "composed" / kind).mkdir(parents=True)
    return folder


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_writes_shipped_and_held_out_values(script, data, tmp_path):
    training, fitted = (
        shutil.copytree(TRAINING, tmp_path / "training", copy_function=shutil.copy),
        tmp_path / "src/avsal/models/fitted",
    )
    fitted.mkdir(parents=True)
    subprocess.run([sys.executable, training / script, data, *OPTIONS.get(script, [])], check=True, cwd=data)
    (written,) = fitted.iterdir()
    shipped = json.loads((TRAINING.parent / "src/avsal/models/fitted" / written.name).read_text())
    assert json.loads(written.read_text()).keys() == shipped.keys()
    if (folds := TRAINING / "held_out" / written.name).exists():
        assert (training / "held_out" / written.name).read_text() != folds.read_text()


def test_a_video_that_no_fold_holds_out_is_an_error(monkeypatch):
    monkeypatch.syspath_prepend(TRAINING)
    corpus = import_module("corpus")
    assert corpus.held_out_values("full", "conversation/011")
    for key in ("conversation/new", "renamed/011"):
        with pytest.raises(LookupError, match="no fold of full"):
            corpus.held_out_model("full", key)
