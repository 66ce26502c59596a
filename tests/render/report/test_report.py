"""The report's files and data. test_report_page.py tries the page in browsers."""

import json
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal.cli import main
from avsal.models import MODELS, Request, get_model
from avsal.models.words import SHIPPED
from avsal.render.report import page as report
from avsal.render.report.timeline import opening_time, worst_moments


def data_of(page):
    return json.loads(re.search(r"window\.REPORT = (.*?);window", page.read_text("utf-8"))[1])


@pytest.mark.parametrize("name", MODELS)
def test_every_model_and_cue_has_its_plain_line(name, drum_video):
    parts = get_model(name).analyse(videos.clips(drum_video)[0], Request(parts=True)).parts
    assert name in SHIPPED, "say what the model is in models/words.py"
    shown = set(parts) if len(parts) > 1 else set()
    assert set(SHIPPED[name].cues) == shown, "give each part, and no other, a line in models/words.py"


def test_the_command_names_all_that_it_wrote_and_removes_what_is_stale(drum_video, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command, names = ["report", str(drum_video), "-m", "center", "-o", "a #1.html"], ["a #1.html"]
    for longest, written in [(1, names + ["a #1.html.mp4", "a #1.html.js"]), (90, names)]:
        monkeypatch.setattr(report, "LONGEST_EMBEDDED", longest)
        assert main(command) == 0
        assert capsys.readouterr().out.splitlines() == written
        assert {path.name for path in Path().iterdir()} == set(written)


def test_a_users_own_files_beside_the_page_stay(drum_video, tmp_path):
    shutil.copy(drum_video, tmp_path / "a.html.mp4")
    (tmp_path / "a.html.js").write_text("mine")
    for _ in range(2):
        assert report.side_files(avsal.report(drum_video, tmp_path / "a.html", "center")) == []
    assert len(list(tmp_path.iterdir())) == 3


def test_one_thread_and_two_find_the_same(drum_video, tmp_path):
    one, two = (avsal.report(drum_video, tmp_path / f"{count}.html", "full", threads=count) for count in (1, 2))
    assert data_of(one) == data_of(two)


def test_cue_weights_and_tiles_allow_for_bars(tmp_path):
    class Corners:
        name = "corners"

        def maps(self, clip):
            return np.ones((len(clip.times), 8, 8))

        def cues(self, clip):
            top = np.zeros((len(clip.times), 8, 8))
            top[:, :2] = 1
            return {"top": top, "bottom": top[:, ::-1]}

    frames = np.pad(videos.still(10, height=80), ((0, 0), (40, 40), (0, 0), (0, 0)))
    gaze = avsal.Gaze(list("abcd"), [0] * 4, [1] * 4, [80] * 4, [48, 48, 48, 112])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "LONGEST_EMBEDDED", 0)
        avsal.report(frames, tmp_path / "a.html", Corners(), gaze=gaze, fps=25)
    data = data_of(tmp_path / "a.html.js")
    assert [cue["weight"] for cue in data["models"][0]["cues"]] == approx([0.75, 0.25])
    left, top, width, height = data["tiles"][1]
    tile = videos.decoded(tmp_path / "a.html.mp4")[1][0, top : top + height, left : left + width]
    lit = np.flatnonzero(tile.mean((1, 2)) > 128) / height
    assert (lit[0], lit[-1]) == approx((40 / 160, 60 / 160), abs=0.02)


def test_worst_moments_are_lasting_dips_and_far_apart():
    times, scores = np.arange(500) / 25, np.full(500, 3.0)
    scores[50] = -2  # a single frame
    scores[100:115], scores[130:145], scores[300:315], scores[400:415] = 0, 0.5, 2, 1
    assert worst_moments(times, scores) == approx([4.2, 16.2, 12.2], abs=0.3)
    assert len(worst_moments(times, np.ones(500))) == 0


def test_the_opening_frame_is_past_a_cuts_pull_and_a_blank_title():
    ticks = np.arange(100) / 10
    assert opening_time(ticks, np.array([0, 0.5]), None) == 1.5
    assert opening_time(ticks, np.array([0]), np.where(ticks < 3, 1, 0.1)) == 3
    assert opening_time(ticks[:5], np.array([0]), None) == 0.4
    assert opening_time(ticks[:1], np.array([0]), np.ones(1)) == 0


@pytest.mark.parametrize("mute", [False, True])
def test_the_page_knows_when_speakers_were_guessed(tmp_path, mute):
    table, syllables = tmp_path / "faces.csv", videos.syllables(1, 3)
    frames = videos.talkers([np.zeros(300), syllables], table)
    sound = {} if mute else {"audio": videos.voice(syllables), "sample_rate": videos.RATE}
    page = avsal.report(frames, tmp_path / "a.html", ["full", "center"], fps=25, faces=table, **sound)
    assert [model["guessesSpeakers"] for model in data_of(page)["models"]] == [mute, False]


def test_the_cue_weights_of_a_still_image_rest_on_all_its_gaze(tmp_path):
    class Halves:
        name = "halves"

        def maps(self, clip):
            return np.ones((1, 8, 8))

        def cues(self, clip):
            left = np.zeros((1, 8, 8))
            left[..., :4] = 1
            return {"left": left, "right": left[..., ::-1]}

    image, table = tmp_path / "a.png", tmp_path / "gaze.csv"
    cv2.imwrite(image, videos.still(1)[0])
    table.write_text("observer,time,duration,x,y\na,0,0.6,20,45\na,0.6,1.4,140,45\n")
    page = avsal.report(image, tmp_path / "a.html", Halves(), gaze=table)
    assert [cue["weight"] for cue in data_of(page)["models"][0]["cues"]] == approx([0.3, 0.7])
    assert "a dot for each viewer" not in page.read_text("utf-8")
