"""`--start` and `--end` give just that part, at its own times, for the cost of that part."""

import av
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal import AvsalError
from avsal.cli import main
from avsal.media.frame_order import OrderedDecoder
from avsal.media.source import open_source

WIDE = videos.texture(0, 64, 400)
PAN = np.array([WIDE[:, index : index + 96] for index in range(250)])
KINDS = [("mp4", "libx264", "aac"), ("mkv", "libx264", "flac"), ("ts", "mpeg2video", "mp2"), ("avi", "libx264", "mp2")]


def film(path, codec="libx264", sound_codec="aac"):
    options = {"g": "25", "bf": "2"}
    return videos.write(path, PAN, codec=codec, options=options, sounds=[videos.click(7, 10)], sound_codec=sound_codec)


@pytest.mark.parametrize(("ending", "codec", "sound_codec"), KINDS)
def test_an_excerpt_has_the_wholes_frames_times_and_sound(tmp_path, monkeypatch, ending, codec, sound_codec):
    path = film(tmp_path / f"a.{ending}", codec, sound_codec)
    (whole,), start = videos.clips(path), open_source(path).info.start
    inside = (whole.times >= start + 6.5 - 1e-4) & (whole.times < start + 8 - 1e-4)
    fed, feed = [], OrderedDecoder.feed
    monkeypatch.setattr(OrderedDecoder, "feed", lambda *given, **named: fed.append(1) or feed(*given, **named))
    (part,) = videos.clips(path, start=6.5, end=8)
    assert np.array_equal(part.times, whole.times[inside]) and np.array_equal(part.grey, whole.grey[inside])
    assert len(fed) < 75 and videos.click_time(part) == approx(videos.click_time(whole), abs=0.003)
    assert np.array_equal(avsal.predict(path, start=6.5, end=8).times, part.times)

    output = avsal.overlay(path, tmp_path / "out.mp4", "center", start=6.5, end=8)
    (rendered,) = videos.clips(output)
    with av.open(output) as container:
        assert container.duration / 1e6 == approx(1.5, abs=0.002)
    assert videos.click_time(rendered) - rendered.times[0] == approx(videos.click_time(part) - part.times[0], abs=0.005)


def test_a_frame_that_is_being_held_opens_the_excerpt(tmp_path):
    path = videos.write(tmp_path / "a.mp4", PAN[:4], times=[0, 0.04, 9, 9.04], options={"bf": "0"})
    assert avsal.predict(path, "center", start=3, end=5).times == approx([0.04])
    with av.open(avsal.overlay(path, tmp_path / "out.mp4", "center", start=3, end=5)) as container:
        assert container.duration / 1e6 == approx(2, abs=0.002)


def test_arrays_are_cut_likewise():
    (clip,) = videos.clips(PAN, fps=25, audio=videos.click(7, 10), sample_rate=48000, start=6, end=8)
    assert (clip.times, videos.click_time(clip)) == (approx(6 + np.arange(50) / 25), approx(7, abs=0.003))


def test_gaze_and_stored_maps_keep_the_whole_videos_clock(tmp_path):
    path = film(tmp_path / "a.mp4")
    rows = (f"{who},{second},1,{4 * second + 2},{10 + who}" for who in range(3) for second in range(10))
    (tmp_path / "a.gaze.csv").write_text("\n".join(["observer,time,duration,x,y", *rows]))
    maps = np.random.default_rng(0).random((250, 8, 12))
    whole = avsal.evaluate(path, maps=maps, metrics="nss").frames
    for given in (maps, maps[100:150]):
        part = avsal.evaluate(path, maps=given, metrics="nss", start=4, end=6).frames
        assert part.equals(whole[100:150].reset_index(drop=True))
    with pytest.raises(AvsalError, match="not at --start"):
        avsal.evaluate(path, maps=avsal.predict(path, "center", start=1, end=3), start=4, end=6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--start 20", "shows no frame between"), ("--start 3 --end 3", "must come after"), ("--end=-1", "cannot be -1")],
)
def test_times_that_leave_nothing_are_refused(tmp_path, capsys, options, cause):
    assert main(["predict", str(film(tmp_path / "a.mp4")), "-o", str(tmp_path / "a.h5"), *options.split()]) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "a.h5").exists()
