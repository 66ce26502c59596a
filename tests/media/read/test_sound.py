import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal import AvsalError


@pytest.mark.parametrize(
    ("layout", "gains", "peak"),
    [
        ("stereo", (1, 1), 0.5),
        ("stereo", (1, -1), 0.5),
        ("stereo", (0, 1), 0.25),
        ("5.1", (0, 0, 1, 0, 0, 0), 0.5),
        ("7.1", (0, 0, 0, 1, 0, 0, 1, 1), 0.5),
        ("16 channels", (0,) * 14 + (1, 1), 0.5),
    ],
)
def test_no_layout_cancels_or_buries_the_sound(tmp_path, layout, gains, peak):
    sound = np.outer(gains, videos.click(0.5, 1))
    codec = "flac" if len(gains) <= 8 else "pcm_s16le"
    path = videos.write(tmp_path / "a.mkv", videos.still(25), sounds=[sound], layout=layout, sound_codec=codec)
    assert videos.clips(path)[0].sound.samples.max() == approx(peak, abs=0.03)


def test_the_default_track_is_taken_and_another_can_be_chosen(tmp_path):
    sounds = [videos.click(0.2, 1), videos.click(0.7, 1)]
    path = videos.write(tmp_path / "a.mkv", videos.still(25), sounds=sounds, default_sound=1, sound_codec="flac")
    assert videos.click_time(*videos.clips(path)) == approx(0.7, abs=0.01)
    assert videos.click_time(*videos.clips(path, audio_track=1)) == approx(0.2, abs=0.01)
    assert videos.click_time(*videos.clips(path, sound_shift=0.1)) == approx(0.8, abs=0.01)
    assert videos.clips(path, mute=True)[0].sound is None
    with pytest.raises(AvsalError, match="has 2 sound track"):
        videos.clips(path, audio_track=3)


@pytest.mark.parametrize("shape", [lambda s: s, lambda s: np.stack([s, s]), lambda s: np.int16(np.c_[s, -s] * 32767)])
def test_sound_from_arrays(shape):
    (clip,) = videos.clips(videos.still(50), fps=25, audio=shape(videos.click(1.5, 2)), sample_rate=48000)
    assert (videos.click_time(clip), clip.sound.samples.max()) == (approx(1.5, abs=0.003), approx(0.5, abs=0.03))


def test_a_separate_sound_starts_when_the_videos_file_does(tmp_path):
    video = videos.write(tmp_path / "a.ts", videos.still(25), times=30 + np.arange(25) / 25)
    sound = videos.write(tmp_path / "b.mkv", videos.still(1), sounds=[videos.click(0.5, 1)], sound_codec="flac")
    for options in ({"audio": sound}, {"audio": videos.click(0.5, 1), "sample_rate": 48000}):
        (clip,) = videos.clips(video, **options)
        assert videos.click_time(clip) - clip.times[0] == approx(0.5, abs=0.01)


def test_a_silent_track_beside_others_points_to_them(tmp_path, caplog):
    sounds = [np.zeros(48000, np.float32), videos.click(0.5, 1)]
    path = videos.write(tmp_path / "a.mp4", videos.still(25), sounds=sounds)
    np.asarray(avsal.predict(path))
    assert "2 sound tracks, so try another with --audio-track" in caplog.text
