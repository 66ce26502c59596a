"""What lies in the picture stream itself: captions, HDR metadata, colours and fields."""

import re
import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal.core.context import Context
from avsal.media.planes import upright_planes
from avsal.media.source import open_source

LOAD, ERASE, SHOW, CLEAR, ROLL, NEW_ROW, ROW_15 = (bytes([0x14, code]) * 2 for code in b"\x20\x2c\x2f\x2e\x25\x2d\x70")
MASTERING = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"
HDR_TAGS = {"color_primaries": 9, "color_trc": 16, "colorspace": 9}


def triplets(data, count):
    """One for each of `count` frames."""
    odd = bytes(byte if byte.bit_count() % 2 else byte | 0x80 for byte in data.ljust(2 * count, b"\0"))
    return [b"\xfc" + odd[2 * at : 2 * at + 2] for at in range(count)]


def captioned(path, captions, codec="libx264", fps=25):
    """With frames that are stored out of order."""
    with av.open(path, "w") as output:
        options = {"bf": "2", "g": "20"} | ({"x265-params": "log-level=error"} if codec == "libx265" else {})
        stream = output.add_stream(codec, fps, options, width=128, height=72, pix_fmt="yuv420p")
        packets = []
        for at in range(len(captions)):
            frame = av.VideoFrame.from_ndarray(videos.texture(0, 72, 128), "rgb24")
            frame.pts, frame.time_base = at, Fraction(1, fps)
            packets += stream.encode(frame)
        for packet in packets + stream.encode():
            data = b"GA94\3\x41\xff" + captions[packet.pts] + b"\xff"
            sei = bytes([4, len(data) + 3]) + b"\xb5\0\x31" + data + b"\x80"
            if codec == "mpeg2video":
                whole = bytes(packet).replace(b"\0\0\1\1", b"\0\0\1\xb2" + data + b"\0\0\1\1", 1)
            else:
                whole = b"\0\0\0\1" + (b"\6" if codec == "libx264" else b"\x4e\1") + sei + bytes(packet)
            longer = av.Packet(whole)
            for name in ("stream", "time_base", "pts", "dts", "is_keyframe"):
                setattr(longer, name, getattr(packet, name))
            output.mux(longer)
    return path


def side_data(path, name):
    with av.open(path) as container:
        return [bytes(frame.side_data.get(name) or b"") for frame in container.decode(video=0)]


def screens(path):
    """What FFmpeg's caption decoder shows on each frame."""
    decoder = av.CodecContext.create("cc_dec", "r")
    decoder.options = {"real_time": "1", "real_time_latency_msec": "0", "pkt_timebase": "1/25"}
    shown = [""]
    for at, data in enumerate(side_data(path, "A53_CC")):
        now = shown[-1]
        for triplet in re.findall(b"...", data + b"\xfc\x80\x80", re.DOTALL):
            packet = av.Packet(triplet)
            packet.pts = at
            for part in decoder.decode(packet):
                now = re.sub(r"\{.*?\}", "", part.ass.decode().split(",", 8)[-1])
        shown.append(now)
    return shown[1:]


@pytest.mark.parametrize(
    ("name", "codec", "output_codec"),
    [("a.mp4", "libx264", "hevc"), ("a.mkv", "libx265", "h264"), ("a.ts", "mpeg2video", "h264")],
)
def test_each_frame_keeps_its_captions(tmp_path, name, codec, output_codec):
    captions = triplets(LOAD + ROW_15 + b"HELLO THERE!" + SHOW, 30)
    film, output = captioned(tmp_path / name, captions, codec), tmp_path / "out.mp4"
    avsal.reframe(film, output, "center", codec=output_codec, aspect="16:9")
    assert side_data(output, "A53_CC") == captions
    avsal.overlay(film, output, "center", start=0.8)
    assert screens(output) == ["HELLO THERE!"] * 10


POP_ON = b"".join(LOAD + CLEAR + ROW_15 + text + ERASE + SHOW + bytes(4) for text in (b"ONE.", b"TWO.", b"SIX."))
ROLL_UP = b"".join(ROLL + NEW_ROW + ROW_15 + text for text in (b"ONE.", b"TWO.", b"SIX.", b"TEN."))


@pytest.mark.parametrize("data", [POP_ON, ROLL_UP], ids=["pop-on", "roll-up"])
def test_an_excerpt_shows_the_captions_of_the_whole_wherever_it_begins(tmp_path, data):
    film, output = captioned(tmp_path / "a.mp4", triplets(data, 44)), tmp_path / "out.mp4"
    whole = screens(film)
    assert len(set(whole)) > 3
    for first in range(12, 32):
        avsal.overlay(film, output, maps=np.ones((44, 16, 24)), start=first / 25)
        # After a roll, the decoder tells of the row that left only when the next is written.
        rolled = [screen.split("\\N")[-1] if screen == whole[first] else screen for screen in whole[first:]]
        is_between_rows = data == ROLL_UP and first % 8 in (3, 4, 5)
        assert screens(output) == (rolled if is_between_rows else whole[first:]), first


def test_an_excerpt_shows_a_caption_that_began_long_before(tmp_path):
    film = captioned(tmp_path / "a.mkv", triplets(LOAD + ROW_15 + b"SIGN" + SHOW, 150), fps=1)
    avsal.reframe(film, tmp_path / "out.mp4", "center", start=147)
    assert screens(tmp_path / "out.mp4") == ["SIGN"] * 3


def test_a_caption_track_of_a_mov_becomes_subtitles_at_its_times(tmp_path):
    plain = videos.write(tmp_path / "plain.mp4", videos.still(30))
    with av.open(plain) as source, av.open(tmp_path / "a.mov", "w") as output:
        picture, track = output.add_stream_from_template(source.streams[0]), output.add_mux_stream("eia_608")
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = picture
            output.mux(packet)
        for at, triplet in enumerate(triplets(LOAD + ROW_15 + b"HI" + SHOW + bytes(26) + ERASE, 30)):
            packet = av.Packet(triplet)
            packet.stream, packet.time_base = track, Fraction(1, 25)
            packet.pts, packet.dts, packet.duration = at, at, 1
            output.mux(packet)
    avsal.reframe(tmp_path / "a.mov", tmp_path / "out.mp4", "center")
    with av.open(tmp_path / "out.mp4") as container:
        found = [
            (p.pts * p.time_base, p.duration * p.time_base, bytes(p)[2:])
            for p in container.demux(subtitles=0)
            if p.size > 2
        ]
    assert found == [(Fraction(5, 25), Fraction(15, 25), b"HI")]


@pytest.fixture
def hdr(tmp_path):
    options = {"x265-params": f"log-level=error:master-display={MASTERING}:max-cll=1000,400"}
    frames = videos.still(20, height=64, width=96)
    return videos.write(
        tmp_path / "a.mp4", frames, codec="libx265", pixels="yuv420p10le", options=options, tags=HDR_TAGS
    )


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_hdr_keeps_its_mastering_display_and_light_levels(hdr, tmp_path, codec):
    avsal.reframe(hdr, tmp_path / "out.mp4", "center", codec=codec, start=0.4)
    for name in ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"):
        assert side_data(tmp_path / "out.mp4", name)[0] == side_data(hdr, name)[0] != b""
    assert struct.unpack("2I", side_data(tmp_path / "out.mp4", "CONTENT_LIGHT_LEVEL")[0]) == (1000, 400)


def test_what_is_tone_mapped_claims_no_hdr(hdr, tmp_path, caplog):
    avsal.overlay(hdr, tmp_path / "out.png", "center", opacity=0)
    assert "tone-mapped" in caplog.text
    avsal.reframe(hdr, tmp_path / "out.mp4", "center", depth=8)
    assert not any(side_data(tmp_path / "out.mp4", "MASTERING_DISPLAY_METADATA"))


def test_a_stereo_layout_and_transparency_get_a_notice(tmp_path, caplog):
    film = videos.write(tmp_path / "a.mp4", videos.still(3), options={"x264-params": "frame-packing=3"})
    avsal.reframe(film, tmp_path / "out.mp4", "center")
    assert "leaves out its stereo 3D layout" in caplog.text
    for alpha in (255, 100):
        cv2.imwrite(tmp_path / "a.png", np.full((32, 48, 4), alpha, np.uint8))
        avsal.overlay(tmp_path / "a.png", tmp_path / "out.mp4", "center")
        assert ("transparency" in caplog.text) == (alpha < 255)


@pytest.mark.parametrize(
    ("shape", "size", "matrix"), [((36, 64), "600x1080", 6), ((72, 1280), "40x72", 1), ((36, 64), "64x36", 2)]
)
def test_untagged_colours_are_tagged_if_the_size_changes(tmp_path, shape, size, matrix):
    film = videos.write(tmp_path / "a.mp4", np.full((2, *shape, 3), (48, 192, 64), np.uint8))
    avsal.reframe(film, tmp_path / "out.mp4", "center", size=size)
    with av.open(film) as before, av.open(tmp_path / "out.mp4") as after:
        original, written = (next(container.decode(video=0)) for container in (before, after))
    assert (original.colorspace, written.colorspace) == (2, matrix)
    assert np.median(written.to_ndarray()) == approx(np.median(original.to_ndarray()), abs=1)


def bar_at(field):
    image = np.zeros((48, 192, 3), np.uint8)
    image[:, 8 * field : 8 * field + 16] = 255
    return image


@pytest.fixture(params=["tff", "bff"])
def interlaced(tmp_path, request):
    """A bar that moves with every field, over fine lines that stand still."""
    frames = np.array([bar_at(2 * at) for at in range(10)])
    later = slice(1, None, 2) if request.param == "tff" else slice(0, None, 2)
    frames[:, later] = np.array([bar_at(2 * at + 1) for at in range(10)])[:, later]
    frames[:, 32:] = np.random.default_rng(0).integers(100, 140, (16, 192, 1))
    with av.open(tmp_path / "a.mkv", "w") as output:
        stream = output.add_stream("ffv1", 25, width=192, height=48, pix_fmt="yuv420p")
        graph = av.filter.Graph()
        source = graph.add_buffer(width=192, height=48, format="yuv420p", time_base=Fraction(1, 25))
        graph.link_nodes(source, graph.add("setfield", request.param), graph.add("buffersink")).configure()
        for at, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(image, "rgb24").reformat(format="yuv420p")
            frame.pts = at
            graph.vpush(frame)
            output.mux(stream.encode(graph.vpull()))
        output.mux(stream.encode())
    return tmp_path / "a.mkv"


def test_interlaced_motion_leaves_no_ghost_and_each_frame_keeps_its_time(interlaced, tmp_path):
    avsal.overlay(interlaced, tmp_path / "out.mp4", "center", opacity=0)
    times, frames = videos.decoded(tmp_path / "out.mp4")
    assert times == approx(np.arange(10) / 25)
    for at, frame in enumerate(frames):
        assert np.abs(frame[4:24].astype(int) - bar_at(2 * at)[4:24]).mean() < 2  # blended fields give 10


def test_an_interlaced_excerpt_has_the_frames_of_the_whole(interlaced):
    whole = list(upright_planes(open_source(interlaced), Context()))
    for first, count in ((3, 4), (5, 1), (0, 2), (9, 1)):
        part = list(upright_planes(open_source(interlaced, start=first / 25, end=(first + count) / 25), Context()))
        assert [planes.time for planes in part] == [planes.time for planes in whole[first : first + count]]
        assert all(
            np.array_equal(one.arrays[0], other.arrays[0]) for one, other in zip(part, whole[first:], strict=False)
        )


def test_a_grey_video_is_written_on_one_thread(tmp_path):
    avsal.predict(videos.still(5), "center", fps=25, threads=1).save(tmp_path / "maps.mp4")
    assert b" threads=1 " in (tmp_path / "maps.mp4").read_bytes()  # x264 records its settings


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_frames_become_hevc(tmp_path, count):
    avsal.reframe(videos.still(count), tmp_path / "out.mp4", "center", fps=25, aspect="1:1", codec="hevc")
    assert videos.decoded(tmp_path / "out.mp4")[0] == approx(np.arange(count) / 25)
