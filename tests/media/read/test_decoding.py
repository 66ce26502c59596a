"""Whatever the stream, the threads and the excerpt, each frame is that of one plain decoder which reads it all."""

import gc
import struct
import sys
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest
import videos
from hypothesis import given, settings
from hypothesis import strategies as st

from avsal.clips.thinning import analysed_frames
from avsal.core.context import Context
from avsal.media.picture import Shrinker
from avsal.media.source import open_source

FPS, FRAMES = 25, 300
WIDE = videos.texture(0, 64, 96 + FRAMES)
PAN = np.array([WIDE[:, index : index + 96] for index in range(FRAMES)])
X264, X265 = "libx264", "libx265"
# Name: the codec, its options, and the containers that can hold it.
STREAMS = {
    "closed groups": (X264, {"x264-params": "keyint=30:bframes=3:b-adapt=0"}, "mp4 mkv ts avi flv h264"),
    "open groups": (X264, {"x264-params": "keyint=30:open-gop=1:b-adapt=0"}, "mp4 mkv ts avi"),
    "gradual refresh": (X264, {"x264-params": "keyint=60:intra-refresh=1:bframes=0"}, "mp4 mkv ts flv"),
    "one key frame": (X264, {"x264-params": "keyint=infinite:scenecut=0"}, "mp4 mkv"),
    "hevc": (X265, {"x265-params": "keyint=30:log-level=none", "preset": "ultrafast"}, "mp4 mkv ts"),
    "hevc refresh": (X265, {"x265-params": "keyint=40:intra-refresh=1:log-level=none"}, "mp4 mkv"),
    "mpeg-2": ("mpeg2video", {"g": "15", "bf": "2"}, "mpg ts mkv"),
    "mpeg-4": ("mpeg4", {"g": "20", "bf": "2"}, "avi mp4 mkv"),
    "vp8": ("libvpx", {"g": "30", "deadline": "realtime"}, "webm"),
    "vp9": ("libvpx-vp9", {"g": "30", "deadline": "realtime"}, "webm mp4"),
    "av1": ("libsvtav1", {"g": "32", "preset": "12"}, "mp4 mkv"),
    "wmv": ("wmv2", {"g": "30"}, "wmv avi"),
    "lossless": ("ffv1", {"g": "10"}, "mkv avi"),
}
KINDS = [(name, ending) for name, (*_, endings) in STREAMS.items() for ending in endings.split()]


def remux(path, copy, change):
    """`change` is given each packet and its number."""
    with av.open(path) as source, av.open(copy, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0], opaque=True)
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            change(packet, number)
            packet.stream = stream
            output.mux(packet)
    return copy


def with_false_keys(path, copy):
    def flag(packet, number):
        packet.is_keyframe = packet.is_keyframe or number % 7 == 0

    return remux(path, copy, flag)


def with_edits(path, copy, parts):
    """An MP4 that shows only `parts`, each a start and a length in seconds. Its index must be at its end."""
    data = path.read_bytes()
    at, header = data.rindex(b"elst") - 4, data.rindex(b"mdhd")
    (size,), (ticks,) = struct.unpack_from(">I", data, at), struct.unpack_from(">I", data, header + 16)
    (movie_ticks,) = struct.unpack_from(">I", data, data.rindex(b"mvhd") + 16)
    (origin,) = struct.unpack_from(">i", data, at + 20)
    rows = [(round(length * movie_ticks), origin + round(start * ticks), 1, 0) for start, length in parts]
    body = b"elst" + struct.pack(">II", 0, len(rows)) + b"".join(struct.pack(">IiHH", *row) for row in rows)
    edited = bytearray(data[:at] + struct.pack(">I", 4 + len(body)) + body + data[at + size :])
    for box in (b"moov", b"trak", b"edts"):
        place = data.rindex(box, 0, at) - 4
        struct.pack_into(">I", edited, place, struct.unpack_from(">I", data, place)[0] + len(edited) - len(data))
    copy.write_bytes(edited)
    return copy


def plainly_decoded(path):
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        return [frame.to_ndarray(format="yuv420p") for frame in container.decode(video=0)]


def assert_true_frames(path, truth, threads, first, count):
    whole = open_source(path)
    times = whole.times
    assert len(times) == len(truth)
    # Where two edits meet, two frames can share a time, and no excerpt can part them.
    edges = np.flatnonzero(np.diff(times, prepend=-1, append=np.inf) > 0.01)
    first = edges[edges <= min(first, len(times) - 1)][-1]
    end = edges[edges >= min(first + count, len(times))][0]
    until = times[end] - whole.info.start if end < len(times) else None
    part = open_source(path, start=times[first] - whole.info.start, end=until)
    frames = list(part.frames(Context(threads)))
    assert [time for time, _ in frames] == part.times.tolist() == times[first:end].tolist()
    for (_, frame), true in zip(frames, truth[first:end], strict=True):
        assert np.array_equal(frame.to_ndarray(format="yuv420p"), true)


@pytest.fixture(scope="module")
def stream_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")

    @cache
    def encoded(name, ending):
        codec, options, _ = STREAMS[name]
        return videos.write(folder / f"{name}.{ending}", PAN, codec=codec, options=options)

    @cache
    def made(name, ending, twist):
        path, copy = encoded(name, ending), folder / f"{name} {twist}.{ending}"
        if twist == "false keys" and ending in ("mp4", "mkv", "webm", "flv"):
            path = with_false_keys(path, copy)
        elif twist == "trimmed" and ending == "mp4":
            path = with_edits(path, copy, [(1.4, 9)])
        elif twist == "two parts" and ending == "mp4":
            path = with_edits(path, copy, [(0.4, 4), (6.2, 5)])
        return path, plainly_decoded(path)

    return made


@settings(max_examples=250)
@given(
    kind=st.sampled_from(KINDS),
    twist=st.sampled_from(["none", "false keys", "trimmed", "two parts"]),
    threads=st.sampled_from([1, 2, 5]),
    first=st.sampled_from(range(FRAMES)),
    count=st.integers(1, FRAMES),
)
def test_each_frame_is_that_of_one_plain_decoder(stream_file, kind, twist, threads, first, count):
    assert_true_frames(*stream_file(*kind, twist), threads, first, count)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("ending", ["ts", "mkv", "mp4"])
def test_a_header_that_comes_once_in_mid_stream_is_kept(tmp_path, ending, threads):
    """Only the quantiser in the header changes, so a decoder that missed it would give wrong frames and no error."""
    halves = []
    for frames, quality in ((PAN[:100], 20), (PAN[100:], 30)):
        options = {"preset": "ultrafast", "x264-params": f"keyint=25:qp={quality}"}
        units = videos.write(tmp_path / "half.h264", frames, options=options).read_bytes().split(b"\0\0\1")
        halves += [unit for at, unit in enumerate(units) if at < 3 or unit[0] & 0x1F not in (7, 8)]
    (tmp_path / "a.h264").write_bytes(b"\0\0\1".join(unit for at, unit in enumerate(halves) if unit[1:] or not at))

    def stamp(packet, number):
        packet.pts = packet.dts = round(number / FPS / packet.time_base)

    path = remux(tmp_path / "a.h264", tmp_path / f"a.{ending}", stamp)
    assert_true_frames(path, plainly_decoded(path), threads, 260, 20)


def test_a_picture_with_a_palette_is_read_from_its_start(tmp_path):
    path = videos.write(tmp_path / "a.gif", PAN, codec="gif", pixels="rgb8")
    assert_true_frames(path, plainly_decoded(path), 2, 260, 20)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(("fps", "analysed"), [(25, 150), (30, 150), (50, 75), (60, 75), (120, 38)])
def test_analysis_takes_those_frames_at_an_even_rate(tmp_path, fps, analysed, threads):
    source = open_source(videos.write(tmp_path / "a.mkv", PAN[:150], fps=fps))
    shrink = Shrinker(source.map_shape, source.info.orientation)
    exact = {time: shrink(frame).luma for time, frame in source.frames(Context())}
    frames = list(analysed_frames(source, Context(threads)))
    assert [shown.time for frame in frames for shown in frame.shown] == list(exact)
    assert all(np.array_equal(frame.picture.luma, exact[frame.time]) for frame in frames)
    assert len(frames) == analysed and len({len(frame.shown) for frame in frames[:-1]}) == 1


@pytest.mark.parametrize("cut", [60, 61, 62, 63])
def test_a_cut_on_any_kind_of_frame_is_exact_at_60_a_second(tmp_path, cut):
    frames = np.concatenate([videos.still(cut), videos.still(60, 1)])
    options = {"x264-params": "keyint=200:scenecut=0:b-adapt=0:bframes=3"}
    clips = videos.clips(videos.write(tmp_path / "a.mp4", frames, fps=60, options=options))
    assert [len(clip.span.shown_times) for clip in clips] == [cut, 60]


@pytest.mark.skipif(sys.platform != "linux", reason="counts in Linux's /proc")
def test_no_file_or_thread_is_left_over_from_long_key_intervals_or_seeks(tmp_path):
    def open_files_and_threads():
        return [len(list(Path("/proc/self", kind).iterdir())) for kind in ("fd", "task")]

    path = videos.write(tmp_path / "a.mp4", videos.still(4200, 0, 32, 48), options={"g": "700", "preset": "ultrafast"})
    gc.collect()
    gc.disable()  # the command collects seldom, so nothing may wait for that
    try:
        frames = enumerate(open_source(path).frames(Context(2)))
        early, late = (open_files_and_threads() for number, _ in frames if number in (300, 4000))
        for start in (40, 100, 160):
            list(open_source(path, start=start, end=start + 1).frames(Context(2)))
        after_seeks = open_files_and_threads()
    finally:
        gc.enable()
    assert np.all(np.less_equal([late, after_seeks], early))
