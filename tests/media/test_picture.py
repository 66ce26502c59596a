import av
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal.media.bars import picture_area
from avsal.media.colours import Colours
from avsal.media.source import open_source


def differ(one, other):
    return np.abs(one.astype(float) - other).mean()


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_every_rotation_and_mirroring_comes_out_upright(tmp_path, turns, mirrored):
    shown = videos.texture(1, 96, 160)
    stored = np.rot90(shown[:, ::-1] if mirrored else shown, -turns)
    path = videos.write(
        tmp_path / "a.mov", [stored] * 3, prepare=lambda s: s.set_display_rotation(90 * turns, hflip=mirrored)
    )
    source = open_source(path)
    assert (source.width, source.height) == (160, 96)
    assert differ(videos.clips(path)[0].rgb(0, (96, 160)), shown) < 8
    avsal.overlay(path, tmp_path / "out.mp4", "center", opacity=0)
    assert differ(videos.decoded(tmp_path / "out.mp4")[1][0], shown) < 12


def test_wide_pixels_widen_the_picture(tmp_path):
    path = videos.write(tmp_path / "a.mp4", videos.still(2, width=80), tags={"sample_aspect_ratio": 2})
    assert (open_source(path).width, np.asarray(avsal.predict(path, "center")).shape) == (160, (2, 90, 160))


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "tags"),
    [
        ("a.mkv", "ffv1", "yuv420p10le", None),
        ("a.mkv", "ffv1", "yuv444p", None),
        ("a.mkv", "ffv1", "bgr0", None),
        ("a.avi", "mjpeg", "yuvj420p", None),
        ("a.mp4", "libx264", "yuv420p", {"color_range": 2}),
        ("a.mkv", "ffv1", "yuv420p10le", {"color_range": 2}),
    ],
)
def test_pixel_formats_and_ranges_give_the_same_colours(tmp_path, name, codec, pixels, tags):
    frames = videos.still(2)
    path = videos.write(tmp_path / name, frames, codec=codec, pixels=pixels, tags=tags)
    assert differ(videos.clips(path)[0].rgb(0, (90, 160)), frames[0]) < 6
    avsal.overlay(path, tmp_path / "out.mp4", "center", opacity=0)
    assert differ(videos.clips(tmp_path / "out.mp4")[0].rgb(0, (90, 160)), frames[0]) < 8


@pytest.mark.parametrize(("transfer", "white"), [(16, 0.58), (18, 0.75)])
def test_hdr_reference_white_is_near_white(transfer, white):
    yuv = np.array([[[16, 128, 128], [round(16 + 219 * white), 128, 128]]], np.uint8)
    assert Colours(transfer=transfer).to_rgb(yuv)[0, :, 0].tolist() == [0, approx(232, abs=4)]


def test_bars_are_left_out_but_a_lit_thing_in_the_dark_is_not():
    frames = np.pad(videos.still(3, height=60), ((0, 0), (15, 15), (0, 0), (0, 0)))
    maps = np.asarray(avsal.predict(frames, "mms", fps=25))
    assert maps[:, :15].sum() + maps[:, 75:].sum() < 0.003
    y, x = np.indices((90, 160))
    disc = 16 + 200 * (np.hypot(y - 45, x - 80) < 30)
    assert picture_area(disc > 16, bars_may_show_text=False) == (0, 0, 160, 90)


def test_cover_art_in_the_first_stream_is_passed_over(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as output:
        streams = [output.add_stream("mjpeg", 25, width=size, height=size, pix_fmt="yuvj420p") for size in (32, 64)]
        streams[0].disposition, streams[1].disposition = (
            av.stream.Disposition.attached_pic,
            av.stream.Disposition.default,
        )
        for stream, count in zip(streams, (1, 5), strict=True):
            for image in videos.still(count, height=stream.codec_context.height, width=stream.codec_context.width):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
            output.mux(stream.encode())
    source = open_source(tmp_path / "a.mkv")
    assert (source.width, len(source.times)) == (64, 5)
