"""`--start` and `--end` give just that part, at its own times, for the cost of that part."""

import av
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal import AvsalError
from avsal.cli import main
from avsal.media.read.decoder import OrderedDecoder
from avsal.media.source import open_source

WIDE = videos.texture(0, 64, 400)
PAN = np.array([WIDE[:, index : index + 96] for index in range(250)])
KINDS = [("mp4", "libx264", "aac"), ("mkv", "libx264", "flac"), ("ts", "mpeg2video", "mp2"), ("avi", "libx264", "mp2")]


def film(path, codec="libx264", sound_codec="aac"):
    options = {"g": "25", "bf": "2"}
    return videos.write(path, PAN, codec=codec, options=options, sounds=[videos.click(7, 10)], sound_codec=sound_codec)


@pytest.mark.parametrize(("ending", "codec", "sound_codec"), KINDS)
def test_an_excerpt_has_the_wholes_frames_times_and_sound(tmp_path, ending, codec, sound_codec):
    path = film(tmp_path / f"a.{ending}", codec, sound_codec)
    (whole,), start = videos.clips(path), open_source(path).info.start
    inside = (whole.times >= start + 6.5 - 1e-4) & (whole.times < start + 8 - 1e-4)
    (part,) = videos.clips(path, start=6.5, end=8)
    times = avsal.predict(path, start=6.5, end=8).times
    assert times.tolist() == part.span.finished_times.tolist() == whole.times[inside].tolist()

    output = avsal.overlay(path, tmp_path / "out.mp4", "center", start=6.5, end=8)
    (rendered,) = videos.clips(output)
    with av.open(output) as container:
        assert container.duration / 1e6 == approx(1.5, abs=0.002)
    assert videos.click_time(rendered) - rendered.times[0] == approx(videos.click_time(part) - times[0], abs=0.005)


def edited(fps):
    """Shots of 21.1, 0.3, 1.5 and 13 seconds, each of which pans."""
    wides = [videos.texture(seed, 64, 600) for seed in range(4)]
    lengths = zip(wides, (21.1, 0.3, 1.5, 13), strict=True)
    return np.array([wide[:, 20 * at // fps :][:, :96] for wide, length in lengths for at in range(int(length * fps))])


@pytest.mark.parametrize(("fps", "model"), [(25, "full"), (60, "deep"), (25, "conversation")])
def test_an_excerpt_has_the_wholes_maps_and_cuts(tmp_path, fps, model):
    path = videos.write(tmp_path / "a.mp4", edited(fps), fps=fps, options={"g": "50", "preset": "ultrafast"})
    whole = avsal.predict(path, model)
    maps, cuts = np.asarray(whole), [shot.start for shot in avsal.shots(path)]
    for start, end in ((19.81, 20.2), (21.5, 23), (33.01, 33.5)):
        inside = (whole.times >= start) & (whole.times < end)
        assert np.allclose(avsal.predict(path, model, start=start, end=end), maps[inside], rtol=1e-3, atol=0)
        starts = [shot.start for shot in avsal.shots(path, start=start, end=end)]
        assert starts == approx([whole.times[inside][0], *(cut for cut in cuts if start < cut < end)], abs=1e-5)


def test_the_frames_decoded_do_not_grow_with_the_film(tmp_path, monkeypatch):
    path = videos.write(tmp_path / "a.mp4", videos.still(6000, 0, 32, 48), options={"g": "50", "preset": "ultrafast"})
    decoded, frames = [], OrderedDecoder.frames
    monkeypatch.setattr(OrderedDecoder, "frames", lambda self: (decoded.append(1) or each for each in frames(self)))
    assert len(np.asarray(avsal.predict(path, "center", start="3:00", end="3:02"))) == 50
    assert len(decoded) < 40 * 25


@pytest.mark.parametrize(("start", "end"), [(0, 3), (7, 9)])
@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts"])
def test_damage_beside_an_excerpt_does_not_matter(tmp_path, caplog, ending, start, end):
    options, muxer = {"g": "10", "qp": "4"}, {"cluster_time_limit": "200"} if ending == "mkv" else None
    path = videos.write(tmp_path / f"a.{ending}", PAN, options=options, muxer=muxer)
    times = avsal.predict(path, "center", start=start, end=end).times
    videos.punch_hole(path, 0.4, 0.03)
    assert len(np.asarray(avsal.predict(path, "center", start=start, end=end))) == len(times)
    assert not caplog.text


@pytest.mark.parametrize(("text", "seconds"), [("1:05", 65), ("0:07.5", 7.5), ("1:02:03", 3723), ("90:00", 5400)])
def test_a_time_may_be_given_as_a_player_shows_it(text, seconds):
    assert open_source(PAN, fps=25, start=text).excerpt.start == seconds


def test_a_frame_that_is_being_held_opens_the_excerpt(tmp_path):
    path = videos.write(tmp_path / "a.mp4", PAN[:4], times=[0, 0.04, 9, 9.04], options={"bf": "0"})
    assert avsal.predict(path, "center", start=3, end=5).times == approx([0.04])
    with av.open(avsal.overlay(path, tmp_path / "out.mp4", "center", start=3, end=5)) as container:
        assert container.duration / 1e6 == approx(2, abs=0.002)


def test_a_frame_that_has_been_held_for_long_keeps_its_map(tmp_path):
    times = [*np.arange(50) / 25, 90, 90.04]
    path = videos.write(tmp_path / "a.mp4", PAN[:52], times=times, options={"bf": "0", "g": "10"})
    held = np.asarray(avsal.predict(path, "deep"))[49:50]
    assert np.allclose(avsal.predict(path, "deep", start=80, end=85), held, rtol=1e-3, atol=0)


def test_arrays_are_cut_likewise():
    (clip,) = videos.clips(PAN, fps=25, audio=videos.click(7, 10), sample_rate=48000, start=6, end=8)
    assert clip.span.finished_times == approx(6 + np.arange(50) / 25)
    assert videos.click_time(clip) == approx(7, abs=0.003)


@pytest.mark.parametrize(("start", "end", "times"), [(1.01, 1.05, [1]), (24.95, None, [24.9]), (0.95, 1.2, [1, 1.1])])
def test_an_excerpt_within_a_loose_frame_has_that_frame(start, end, times):
    assert avsal.predict(PAN, "center", fps=10, start=start, end=end).times == approx(times)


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
    [
        ("--start 20", "shows no frame between"),
        ("--start 3 --end 3", "must come after"),
        ("--end=-1", "cannot be -1"),
        ("--end 1:65", "cannot be 1:65"),
        ("--start 1:5", "cannot be 1:5"),
    ],
)
def test_times_that_leave_nothing_are_refused(tmp_path, capsys, options, cause):
    assert main(["predict", str(film(tmp_path / "a.mp4")), "-o", str(tmp_path / "a.h5"), *options.split()]) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "a.h5").exists()
