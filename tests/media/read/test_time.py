from fractions import Fraction

import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal.media.source import open_source


def test_avi_with_reordered_frames_has_rising_times_and_the_right_order(tmp_path):
    frames = np.arange(30, dtype=np.uint8)[:, None, None, None] * 4 + videos.still(30) // 3
    path = videos.write(tmp_path / "a.avi", frames, options={"bf": "3", "b_strategy": "0"})
    (clip,) = videos.clips(path)
    assert np.diff(clip.times) == approx(0.04)
    assert (np.diff(clip.grey.mean((1, 2))) > 0).all()


def test_variable_rate_keeps_its_timestamps(tmp_path):
    times = np.cumsum(np.tile([0.04, 0.01, 0.1], 8)) + 1
    path = videos.write(tmp_path / "a.mkv", videos.still(24), times=times)
    result = avsal.predict(path, "center")
    assert (len(np.asarray(result)), result.times) == (24, approx(times))


def test_no_drift_after_hours_at_ntsc_rate(tmp_path):
    start = round(3 * 3600 * 24000 / 1001) * 1001 / 24000
    times = start + np.arange(48) * 1001 / 24000
    sound = videos.click(1.0, 2)
    path = videos.write(
        tmp_path / "a.mkv",
        videos.still(48),
        fps=Fraction(24000, 1001),
        times=times,
        sounds=[sound],
        sound_start=start,
        sound_codec="flac",
    )
    (clip,) = videos.clips(path)
    assert (clip.times, videos.click_time(clip)) == (approx(times, abs=1e-3), approx(start + 1, abs=3e-3))


def test_an_edit_list_hides_frames_without_looking_like_damage(tmp_path):
    path = videos.write(tmp_path / "a.mp4", videos.still(40), times=np.arange(-10, 30) / 25)
    assert open_source(path).times == approx(np.arange(30) / 25)


def test_streams_with_no_frame_count_or_no_clock(tmp_path):
    live = videos.write(tmp_path / "a.mkv", videos.still(20), muxer={"live": "1"})
    bare = videos.write(tmp_path / "a.h264", videos.still(20))
    for path in (live, bare):
        assert np.diff(open_source(path).times) == approx([0.04] * 19)


@pytest.mark.parametrize(("ending", "codec"), [("mp4", "aac"), ("mkv", "flac"), ("ts", "mp2"), ("mov", "pcm_s16le")])
@pytest.mark.parametrize(("picture_start", "sound_start"), [(0.6, 0), (0, 0.3), (30, 30)])
def test_sound_stays_in_step_through_analysis_and_rendering(tmp_path, ending, codec, picture_start, sound_start):
    path = videos.write(
        tmp_path / f"a.{ending}", videos.still(40), times=picture_start + np.arange(40) / 25,
        sounds=[videos.click(picture_start + 1 - sound_start, 2.5)], sound_start=sound_start, sound_codec=codec,
    )  # fmt: skip
    avsal.overlay(path, tmp_path / "out.mp4", "center")
    for video in (path, tmp_path / "out.mp4"):
        (clip,) = videos.clips(video)
        assert (len(clip.times), videos.click_time(clip) - clip.times[0]) == (40, approx(1, abs=0.025))


def test_joined_recordings_may_change_size_layout_and_clock(tmp_path):
    quiet, clicking = videos.click(0.2, 2) * 0.01, np.tile(videos.click(1, 2, 44100), (2, 1))
    first = videos.write(tmp_path / "1.ts", videos.still(50), sounds=[quiet])
    second = videos.write(
        tmp_path / "2.ts", videos.still(50, 1, 48, 80), sounds=[clicking], layout="stereo", rate=44100
    )
    (tmp_path / "a.ts").write_bytes(first.read_bytes() + second.read_bytes())
    avsal.overlay(tmp_path / "a.ts", tmp_path / "out.mp4", "center")
    for name in ("a.ts", "out.mp4"):
        before, after = videos.clips(tmp_path / name)
        assert (len(before.times), len(after.times), after.shape) == (50, 50, before.shape)
        assert videos.click_time(after) - after.times[0] == approx(1, abs=0.07)
