import socket

import av
import numpy as np
import pytest
import videos

import avsal
from avsal import AvsalError
from avsal.media.read import container
from avsal.media.source import open_source

NOISE = np.random.default_rng(0).integers(0, 256, (100, 48, 64, 3), np.uint8)


@pytest.mark.parametrize("ending", ["mp4", "mkv", "avi", "webm", "flv"])
def test_a_truncated_file_says_where_it_broke(tmp_path, ending, caplog):
    codec = "libvpx" if ending == "webm" else "libx264"
    path = videos.write(
        tmp_path / f"a.{ending}", NOISE, codec=codec, muxer={"movflags": "faststart"} if ending == "mp4" else None
    )
    assert len(open_source(path).times) == 100
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(AvsalError, match=r"damaged or cut short after [12]\.\d\d s"):
        avsal.predict(path, "center").save(tmp_path / "out.h5")
    assert list(tmp_path.iterdir()) == [path]
    assert 35 < len(np.asarray(avsal.predict(path, "center", keep_partial=True))) < 70
    assert "kept what comes before" in caplog.text


def test_a_hole_in_the_middle_is_not_stepped_over(tmp_path):
    path = videos.write(
        tmp_path / "a.mkv", NOISE, codec="mjpeg", pixels="yuvj420p", muxer={"cluster_time_limit": "200"}
    )
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) * 6 // 10] = bytes(len(data) * 6 // 10 - len(data) // 2)
    path.write_bytes(data)
    with pytest.raises(AvsalError, match="damaged"):
        np.asarray(avsal.predict(path, "center"))


STEP_OVER_HOLES = [("wmv", "wmv2"), ("flv", "flv"), ("nut", "mpeg4"), ("ts", "libx264"), ("mpg", "mpeg2video")]


@pytest.mark.parametrize(("ending", "codec"), STEP_OVER_HOLES)
def test_frames_lost_to_a_hole_are_counted(tmp_path, caplog, ending, codec):
    path = videos.write(tmp_path / f"a.{ending}", NOISE, codec=codec, options={"bf": "0"})
    videos.punch_hole(path, 0.5, 0.15)
    lost = 100 - len(np.asarray(avsal.predict(path, "center")))
    assert lost > 5 and f"{lost} frame(s) are lost" in caplog.text


@pytest.mark.parametrize(("ending", "codec"), [*STEP_OVER_HOLES[:4], ("avi", "mpeg4")])
def test_a_held_frame_is_no_hole(tmp_path, caplog, ending, codec):
    times = np.arange(100) / 25 + 2 * (np.arange(100) > 50)
    path = videos.write(tmp_path / f"a.{ending}", NOISE, codec=codec, times=times, options={"bf": "0"})
    assert len(np.asarray(avsal.predict(path, "center"))) == 100 and not caplog.text


def test_joined_recordings_of_different_rates_have_lost_nothing(tmp_path, caplog):
    parts = [
        videos.write(tmp_path / f"{fps}.ts", NOISE, fps=fps, sounds=[videos.click(1, 100 / fps)]) for fps in (50, 25)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert len(np.asarray(avsal.predict(tmp_path / "a.ts", "center"))) == 200 and "lost" not in caplog.text


def test_an_avi_that_lost_one_frame_is_refused_since_its_times_shift(tmp_path):
    path = videos.write(tmp_path / "a.avi", NOISE, codec="mpeg4")
    data = path.read_bytes()
    at = data.index(b"00dc", len(data) // 2)
    path.write_bytes(data[:at] + bytes(8) + data[at + 8 :])
    with pytest.raises(AvsalError, match="frames are missing"):
        np.asarray(avsal.predict(path, "center", end=3.5))
    assert len(np.asarray(avsal.predict(path, "center", keep_partial=True))) == data[data.index(b"movi") : at].count(
        b"00dc"
    )


@pytest.mark.parametrize(("ending", "muxer"), [("ts", None), ("mkv", {"live": "1", "cluster_time_limit": "200"})])
def test_a_file_that_grows_is_read_as_it_was_at_first(tmp_path, caplog, ending, muxer):
    path = videos.write(tmp_path / f"a.{ending}", NOISE, muxer=muxer, sounds=[videos.click(1, 4)])
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    source = open_source(path)
    path.write_bytes(whole[: len(whole) * 3 // 4])
    maps = np.asarray(avsal.predict(source, "center"))
    path.write_bytes(whole)
    output = avsal.overlay(source, tmp_path / "out.mp4", maps=maps)
    assert 40 < len(maps) == len(videos.decoded(output)[0]) < 60 and "grew" in caplog.text
    with av.open(output) as rendered:
        assert rendered.duration / av.time_base < 2.6


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", None, "no such file"),
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"<html>404</html>", "not a media file"),
        ("a.txt", b"some notes\n" * 300, "playlist or text|not a media file"),
        (
            "a.wav",
            b"RIFF\x34\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x40\x1f\0\0\x40\x1f\0\0\1\0\x08\0data\x10\0\0\0" + bytes(16),
            "no video stream",
        ),
    ],
)
def test_what_is_not_a_video_is_refused_by_name(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(AvsalError, match=f"{name}: .*({cause})"):
        avsal.predict(tmp_path / name)


def test_no_name_or_playlist_opens_a_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n")
        (tmp_path / "a.mp4").write_text(f"ffconcat version 1.0\nfile '{url}'\n")
        for name in (url, tmp_path / "a.m3u8", tmp_path / "a.mp4"):
            with pytest.raises(AvsalError):
                avsal.predict(name)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_strange_name_is_only_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    videos.write(tmp_path / "a.mp4", videos.still(3)).rename("-naïve 100%d.MP4")
    assert len(avsal.load(avsal.predict("-naïve 100%d.MP4", "center").save("-名前 %03d.mp4"))) == 3


def test_limits_on_size_and_rate(tmp_path, monkeypatch):
    with pytest.raises(AvsalError, match="frame rate is over the limit"):
        avsal.predict(videos.write(tmp_path / "fast.mp4", videos.still(5), fps=5000))
    monkeypatch.setattr(container, "MAX_PIXELS", 100 * 100)
    with pytest.raises(AvsalError, match="over the limit of 8192"):
        avsal.predict(videos.write(tmp_path / "large.mp4", videos.still(2)))


@pytest.mark.parametrize(
    ("frames", "options", "cause"),
    [
        (np.zeros((3, 9, 9, 3), np.uint8), {}, "give fps"),
        (np.zeros((3, 9, 9, 5), np.uint8), {"fps": 25}, "cannot use shape"),
        (np.full((3, 9, 9, 3), 200.0), {"fps": 25}, "floats from 0 to 1"),
        (np.zeros((9, 9)), {"audio": np.zeros(99)}, "give sample_rate"),
    ],
)
def test_unclear_arrays_are_refused(frames, options, cause):
    with pytest.raises(AvsalError, match=cause):
        avsal.predict(frames, **options)


def test_tags_in_an_old_encoding_do_not_matter(tmp_path):
    path = videos.write(tmp_path / "a.avi", videos.still(3), codec="ffv1")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe9v\xff"))
    assert len(open_source(path).times) == 3


def test_an_mp4_that_lacks_only_its_last_frame_is_refused(tmp_path):
    path = videos.write(tmp_path / "a.mp4", NOISE, muxer={"movflags": "faststart"})
    with av.open(path) as whole:
        last = max(packet.pos or 0 for packet in whole.demux())
    path.write_bytes(path.read_bytes()[:last])
    with pytest.raises(AvsalError, match="cut short"):
        np.asarray(avsal.predict(path, "center"))


@pytest.mark.parametrize("ending", ["mp4", "mkv", "avi", "ts"])
def test_scrambled_bytes_give_valid_maps_or_a_clear_error(tmp_path, ending):
    path = videos.write(tmp_path / f"a.{ending}", videos.still(12), sounds=[videos.click(0.1, 0.5)])
    whole, rng = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    for _ in range(25):
        scrambled = whole.copy()
        scrambled[rng.integers(len(whole), size=8)] = rng.integers(256, size=8)
        path.write_bytes(scrambled.tobytes())
        try:
            assert np.allclose(np.asarray(avsal.predict(path, "center")).sum((1, 2)), 1)
        except AvsalError as error:
            assert path.name in str(error)
