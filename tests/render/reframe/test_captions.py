"""Captions that are burnt in."""

import tempfile
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import matplotlib
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal import AvsalError
from avsal.cli import main
from avsal.media import fonts
from avsal.media.lettering import Lettering
from avsal.media.picture import plane_array
from avsal.media.read.subtitle_files import read_cues

SRT = "1\n00:00:00,200 --> 00:00:00,600\nCafé at <i>nine</i>\n1984\n\n2\n00:00:01,000 --> 00:00:02,500\n42\n"
GREY = np.full((25, 360, 640, 3), 100, np.uint8)


def captioned(folder, text, video=GREY, **options):
    """The output's frames, with the text from 0.2 s to 0.6 s."""
    (folder / "a.srt").write_text(f"1\n00:00:00,200 --> 00:00:00,600\n{text}\n", "utf-8")
    options = {"fps": 25, "model": "center", **options} if video is GREY else options
    avsal.reframe(video, folder / "out.mp4", captions=folder / "a.srt", **options)
    return videos.decoded(folder / "out.mp4")[1]


def shown(frames):
    return np.flatnonzero(frames.max((1, 2, 3)) > 180).tolist()


def ink(frame):
    rows, columns = np.nonzero(frame[..., 0] > 180)
    return columns.min(), rows.min(), columns.max(), rows.max()


def drawn(text):
    return Lettering([text], fonts.choose_fonts([text], "a.srt"), (640, 360), "a.srt").draw(text)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SRT, "utf-8"),
        (SRT.replace("\n", "\r\n"), "utf-8-sig"),
        (SRT, "utf-16"),
        (SRT.replace("\n\n", "\n").replace(",", "."), "utf-8"),
        ("WEBVTT\n\nNOTE one\n\nfirst\n00:00.200 --> 00:00.600 line:0\n<v Ann>Caf&#233; at <c.red>nine</c>\n1984\n\n"
         "NOTE two\n\nsecond\n00:01.000 --> 00:02.500\n<00:01.500>42", "utf-8"),
    ],
)  # fmt: skip
def test_files_are_read_as_they_are_saved(tmp_path, text, encoding):
    (tmp_path / "a").write_bytes(text.encode(encoding))
    assert read_cues(tmp_path / "a") == [(0.2, 0.6, "Café at nine\n1984"), (1, 2.5, "42")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SRT.encode("cp1252"), "save it as UTF-8"),
        (SRT.replace("00:00:02,500", "soon").encode(), "line 7"),
        (SRT.replace("02,500", "00,500").encode(), "ends before it starts"),
        (SRT.replace("00:00:0", "01:00:0").encode(), "after the video's end"),
        (b"Just words", "has no captions"),
        (SRT.replace("42", "\U000f0041").encode(), "no font on this machine"),
    ],
)
def test_bad_captions_are_refused(tmp_path, content, cause):
    (tmp_path / "a.srt").write_bytes(content)
    with pytest.raises(AvsalError, match=cause):
        avsal.reframe(GREY, tmp_path / "a.mp4", fps=25, captions=tmp_path / "a.srt")
    assert not (tmp_path / "a.mp4").exists()


def test_a_caption_is_timed_wrapped_and_above_what_apps_cover(tmp_path):
    frames = captioned(tmp_path, "Nobody in the whole town would tell us where it had gone", size="360x640")
    left, top, right, bottom = ink(frames[8])
    assert shown(frames) == list(range(5, 15))
    assert left > 34 and right < 326 and left + right == approx(360, abs=6) and 400 < top < 460 and 490 < bottom < 512


def test_captions_keep_their_time_in_an_excerpt_of_a_file_that_starts_late(tmp_path):
    video = videos.write(tmp_path / "a.mkv", GREY, times=5 + np.arange(25) / 25)
    assert shown(captioned(tmp_path, "Hello", video, model="center", start=0.4)) == list(range(5))


def test_a_caption_hides_no_face_with_an_edited_path_too(tmp_path):
    (tmp_path / "faces.csv").write_text("time,face,left,top,right,bottom\n0,0,280,220,360,300\n0.96,0,280,220,360,300")
    (tmp_path / "path.csv").write_text("time,left,top,width,height\n0,220,0,202,360")
    frames = captioned(tmp_path, "Hello there", faces=tmp_path / "faces.csv", from_path=tmp_path / "path.csv")
    assert 150 < ink(frames[8])[3] < 220


@pytest.mark.parametrize("text", [r"{\alpha&HFF&\pos(0,0)}", r"a\Nb\hc\n", "{laughs}", "':x=1,[a];%{pts}\\"])
def test_a_caption_is_text(text):
    width, height = drawn(text).size
    assert height < 32 and width > 8 * len(text)


@pytest.mark.parametrize("text", ["W" * 24, "x" * 300, "word " * 300, "a\n" * 60])
def test_no_caption_is_too_large_for_the_frame(text):
    assert (drawn(text).size <= (296, 224)).all()


def test_a_letter_that_the_usual_font_lacks_comes_from_another(monkeypatch):
    letter, other = "\N{SCRIPT SMALL G}", Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf")
    monkeypatch.setattr(fonts, "installed_fonts", lambda: [other])
    assert [font.path for font in fonts.choose_fonts([f"a {letter}"], "a.srt")][1:] == [other]
    lacking = fonts.choose_fonts(["a"], "a.srt")[0]
    placeholder = Lettering([letter], [replace(lacking, letters={letter})], (640, 360), "a.srt").draw(letter)
    assert not np.array_equal(drawn(letter).letters, placeholder.letters)


def test_paths_are_no_filter_arguments(tmp_path, monkeypatch):
    folder = tmp_path / "it's [a],b;c=é 字%d"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    assert shown(captioned(folder, "Hello")) == list(range(5, 15))


def test_in_hdr_captions_have_the_white_of_graphics(tmp_path):
    video = videos.write(tmp_path / "a.mp4", GREY // 4, pixels="yuv420p10le", tags={"color_trc": 16})
    captioned(tmp_path, "HHH", video, model="center", size="720x1280", end=0.3, crf=5)
    with av.open(tmp_path / "out.mp4") as container:
        luma = plane_array([*container.decode(video=0)][6], 0)
    assert np.median(luma[luma > 450]) == approx(64 + 0.58 * 876, abs=4)


def test_a_track_is_burnt_in_and_not_shown_twice(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as output:
        picture, track = output.add_stream("libx264", 25, width=640, height=360), output.add_mux_stream("subrip")
        cue = av.Packet(b"Hello")
        cue.stream, cue.time_base, cue.pts, cue.dts, cue.duration = track, Fraction(1, 1000), 200, 200, 400
        frames = [av.VideoFrame.from_ndarray(frame, "rgb24") for frame in GREY]
        output.mux([cue, *(packet for frame in [*frames, None] for packet in picture.encode(frame))])
    command = ["reframe", str(tmp_path / "a.mkv"), "-m", "center", "-o", str(tmp_path / "b.mp4"), "--captions"]
    assert (main([*command, "2"]), main([*command, "1"])) == (1, 0)
    assert shown(videos.decoded(tmp_path / "b.mp4")[1]) == list(range(5, 15))
    with av.open(tmp_path / "b.mp4") as container:
        assert not container.streams.subtitles


def test_a_batch_takes_the_file_beside_each_video_and_sees_it_change(tmp_path):
    videos.write(tmp_path / "a.mp4", GREY)

    def batch(captions):
        return avsal.batch(tmp_path, tmp_path, "center", reframe=avsal.Reframing(captions=captions), threads=1)

    assert "a.en.srt" in batch(".en.srt").failed[tmp_path / "a.mp4"]
    for text in (SRT, SRT.replace("00,600", "00,4")):
        (tmp_path / "a.en.srt").write_text(text, "utf-8")
        assert batch(".en.srt").written and batch(".en.srt").skipped
    assert shown(videos.decoded(tmp_path / "a.reframed.mp4")[1]) == list(range(5, 10))
    with pytest.raises(AvsalError, match="one video's captions"):
        batch(tmp_path / "a.en.srt")
