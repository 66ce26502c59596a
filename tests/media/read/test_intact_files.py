"""Rare but whole files are read and rendered, and what a rendering leaves out is said."""

import struct

import av
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal import AvsalError


def rendered(path, **options):
    return avsal.overlay(path, path.with_name("out.mp4"), "center", **options)


def test_an_avi_that_ends_in_null_frames_holds_its_last_picture(tmp_path):
    path = videos.write(tmp_path / "a.avi", videos.still(10), codec="mpeg4")
    data = bytearray(path.read_bytes())
    data[data.index(b"strh") + 40 : data.index(b"strh") + 44] = struct.pack("<I", 50)  # the stream's length
    path.write_bytes(data)
    with av.open(rendered(path)) as output:
        assert (output.streams.video[0].frames, output.duration / 1e6) == (10, approx(2))


@pytest.mark.parametrize("name", ["still_start.ogv", "null_tail.avi", "mp3_11k.mkv", "ten_bt2020c.mp4"])
@videos.needs_data
def test_real_files_keep_their_length(tmp_path, name):
    path = videos.DATA.parent / "cases/video/files" / name
    with av.open(path) as given, av.open(avsal.overlay(path, tmp_path / "out.mp4", "center")) as made:
        assert made.duration == approx(given.duration, abs=0.12e6)


@pytest.mark.parametrize("matrix", [0, 3, 8, 10, 12, 13, 14])
def test_ten_bits_with_any_colour_matrix(tmp_path, matrix):
    path = videos.write(tmp_path / "a.mkv", videos.still(3), pixels="yuv420p10le", tags={"colorspace": matrix})
    avsal.reframe(path, tmp_path / "out.mp4", "center")
    assert len(np.asarray(avsal.load(path))) == len(avsal.load(rendered(path))) == 3


def test_mp3_at_a_rate_that_mp4_does_not_allow(tmp_path):
    sound = videos.click(0.5, 1, 11025)
    path = videos.write(tmp_path / "a.mkv", videos.still(25), sounds=[sound], sound_codec="libmp3lame", rate=11025)
    (clip,) = videos.clips(rendered(path))
    assert videos.click_time(clip) - clip.times[0] == approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("layout", "channels_out"),
    [("LFE", 2), ("FL+BR", 2), ("downmix", 2), ("2.1", 2), ("5.1(side)", 6), ("7.1", 8), ("hexadecagonal", 2)],
)
def test_any_channel_layout_is_heard_and_rendered(tmp_path, caplog, layout, channels_out):
    channels = av.AudioLayout(layout).nb_channels
    sound = np.tile(videos.click(0.5, 1), (channels, 1))
    path = videos.write(tmp_path / "a.mov", videos.still(25), sounds=[sound], layout=layout, sound_codec="pcm_s16le")
    for video in (path, rendered(path)):
        assert videos.click_time(*videos.clips(video)) == approx(0.5, abs=0.01)
    with av.open(tmp_path / "out.mp4") as output:
        assert output.streams.audio[0].codec_context.channels == channels_out
    assert (f"its {channels} sound channels are mixed down" in caplog.text) == (channels > channels_out)


def test_muting_keeps_the_outputs_sound_and_an_array_becomes_it(tmp_path):
    path = videos.write(tmp_path / "a.mp4", videos.still(25), sounds=[videos.click(0.2, 1)])
    assert videos.click_time(*videos.clips(rendered(path, mute=True))) == approx(0.2, abs=0.01)
    output = rendered(path, audio=videos.click(0.7, 1), sample_rate=48000)
    assert videos.click_time(*videos.clips(output)) == approx(0.7, abs=0.01)


def test_a_photograph_with_exif_is_turned_upright(tmp_path):
    from PIL import Image  # it comes with Matplotlib

    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "A camera"
    Image.fromarray(videos.texture(0)).save(tmp_path / "a.jpg", exif=exif)
    assert np.asarray(avsal.predict(tmp_path / "a.jpg", "center")).shape == (1, 160, 90)


def test_options_beside_an_opened_source_apply_or_are_refused(tmp_path):
    from avsal.media.source import open_source

    sounds = [videos.click(0.2, 1), videos.click(0.7, 1)]
    source = open_source(videos.write(tmp_path / "a.mkv", videos.still(25), sounds=sounds, sound_codec="flac"))
    assert videos.click_time(*videos.clips(source, audio_track=2)) == approx(0.7, abs=0.01)
    assert open_source(source, keep_partial=True).keep_partial
    assert open_source(open_source(videos.still(3), fps=25), fps=10).times == approx([0, 0.1, 0.2])
    for option, cause in [({"fps": 10}, "its own clock"), ({"sample_rate": 8000}, "is for an audio array")]:
        with pytest.raises(AvsalError, match=cause):
            avsal.predict(source, **option)
    with pytest.raises(AvsalError, match="picks one of a file's"):
        avsal.predict(videos.still(3), fps=25, audio_track=1)
    with pytest.raises(TypeError, match="no option 'muted'"):
        avsal.predict(source, muted=True)
