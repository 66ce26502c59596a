from fractions import Fraction
from itertools import product

import av
import cv2
import numpy as np
import pytest
import videos
from av.stream import Disposition
from pytest import approx

import avsal
from avsal.media.write import subtitles
from avsal.media.write.cue_index import indexed_cues
from avsal.media.write.metadata import moved_on

MILLISECOND = Fraction(1, 1000)
CUES = [(500, 1500, "Un <i>café</i>"), (2000, 3000, "Two"), (2500, 3500, "Three")]


@pytest.fixture
def film(tmp_path):
    """Four seconds, with two sound tracks, subtitles as text and as pictures, and two chapters."""
    sounds = [videos.click(1.5, 4), videos.click(2.5, 4)]
    plain = videos.write(tmp_path / "plain.mkv", videos.still(100), sounds=sounds, sound_codec="flac")
    with av.open(plain) as source, av.open(tmp_path / "film.mkv", "w") as output:
        copies = [output.add_stream_from_template(stream) for stream in source.streams]
        copies[2].metadata.update(language="deu", title="Commentary")
        text, _ = (output.add_mux_stream(codec) for codec in ("subrip", "hdmv_pgs_subtitle"))
        text.metadata["language"] = "fra"
        output.set_chapters([
            {"id": at + 1, "start": 2000 * at, "end": 2000 * at + 2000, "time_base": MILLISECOND, "metadata": tags}
            for at, tags in enumerate([{"title": "One"}, {"title": "Two"}])
        ])  # fmt: skip
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = copies[packet.stream.index]
            output.mux(packet)
        for start, end, line in CUES:
            packet = av.Packet(line.encode())
            packet.stream, packet.time_base = text, MILLISECOND
            packet.pts, packet.dts, packet.duration = start, start, end - start
            output.mux(packet)
    return tmp_path / "film.mkv"


def cues(path):
    with av.open(path) as container:
        packets = [packet for packet in container.demux(subtitles=0) if packet.size > 2]
        return [(float(p.pts * p.time_base), float(p.duration * p.time_base), bytes(p)[2:].decode()) for p in packets]


def test_an_excerpt_carries_sound_subtitles_and_chapters_on_its_own_clock(film, tmp_path, caplog):
    output = tmp_path / "out.mp4"
    avsal.reframe(film, output, "center", start=1, end=3.2)
    assert cues(output) == [(0, 0.5, "Un café"), (1, 0.5, "Two"), (1.5, 0.5, "Two\nThree"), (2, 0.2, "Three")]
    with av.open(output) as container:
        chapters = [(one["start"] * one["time_base"], one["metadata"]["title"]) for one in container.chapters()]
        assert chapters == [(0, "One"), (1, "Two")] and container.duration == approx(2.2e6, abs=3e4)
        first, second = container.streams.audio
        assert (second.language, second.metadata["handler_name"]) == ("deu", "Commentary")
        assert [bool(track.disposition & av.stream.Disposition.default) for track in (first, second)] == [True, False]
        assert [track.language for track in container.streams.subtitles] == ["fra"]
    clicks = [videos.click_time(*videos.clips(output, audio_track=track)) for track in (1, 2)]
    assert clicks == approx([0.5, 1.5], abs=0.005)
    assert "leaves out its 1 subtitle track(s) that are not text" in caplog.text


def test_the_chosen_track_comes_first_and_an_mp4s_subtitles_survive(film, tmp_path):
    avsal.reframe(film, tmp_path / "a.mp4", "center", aspect="1:1", audio_track=2)
    avsal.reframe(tmp_path / "a.mp4", tmp_path / "b.mp4", "center")
    assert videos.click_time(*videos.clips(tmp_path / "b.mp4")) == approx(2.5, abs=0.005)
    assert cues(tmp_path / "b.mp4") == cues(tmp_path / "a.mp4") and cues(tmp_path / "b.mp4")[0] == (0.5, 1, "Un café")
    assert videos.decoded(tmp_path / "b.mp4")[0] == approx(np.arange(100) / 25)


def test_an_overlay_keeps_every_track_and_a_report_says_what_it_lacks(film, tmp_path, caplog):
    avsal.overlay(film, tmp_path / "out.mp4", "center")
    with av.open(tmp_path / "out.mp4") as container:
        assert (len(container.streams.audio), len(container.streams.subtitles), len(container.chapters())) == (2, 1, 2)
    assert "further sound" not in caplog.text
    avsal.report(film, tmp_path / "out.html", ["center"], end=0.4)
    assert "its 1 further sound track(s)" in caplog.text and "its 2 subtitle track(s)" in caplog.text


def remuxed(folder, prepare, name="film.mkv", seconds=1, fps=25, muxer=None):
    """`prepare` is given the output, with its picture and its sound, and may return packets to add."""
    frames = videos.still(round(seconds * fps), height=32, width=48)
    sounds = [np.zeros(8000 * seconds, np.float32)]
    plain = videos.write(
        folder / "plain.mp4", frames, fps=fps, sounds=sounds, rate=8000, sound_start=0.128, options={"g": "10"}
    )
    with av.open(plain) as source, av.open(folder / name, "w", options=muxer) as output:
        copies = [output.add_stream_from_template(stream) for stream in source.streams]
        packets = list(prepare(output) or [])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = copies[packet.stream.index]
            packets.append(packet)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return folder / name


def packet_of(stream, data, start=0, end=0):
    packet = av.Packet(data)
    packet.stream, packet.time_base = stream, MILLISECOND
    packet.pts, packet.dts, packet.duration = start, start, end - start
    return packet


def subtitled(folder, lines, codec="subrip", **options):
    def prepare(output):
        stream = output.add_mux_stream(codec)
        return [packet_of(stream, text, start, end) for start, end, text in lines]

    return remuxed(folder, prepare, **options)


def reframed(video, **options):
    avsal.reframe(video, video.with_name("out.mp4"), "center", **options)
    return video.with_name("out.mp4")


@pytest.mark.parametrize(
    ("codec", "written", "shown"),
    [
        ("subrip", b"{\\an8}<b>Up</b>, <font color='red'>here</font>\r\n{laughs}", "Up, here\n{laughs}"),
        ("subrip", b"<i>caf\xe9</i>", "caf\N{REPLACEMENT CHARACTER}"),
        ("webvtt", b"<v Ann><i>a</i> &amp; {b}", "a & {b}"),
        ("ass", rb"0,0,Default,,0,0,0,,{note}{\i1}a,{\i0}\Nb\hc", "a,\nb\N{NO-BREAK SPACE}c"),
        ("ass", rb"0,0,Default,,0,0,0,,{\pos(1,1)\p1}m 0 0{\c&HFF&}l 9 9{\p0}Sign", "Sign"),
        ("ass", rb"0,0,Default,,0,0,0,,{\p2}m 0 0 l 9 9", None),
    ],
)
def test_subtitles_become_plain_text(tmp_path, caplog, codec, written, shown):
    output = reframed(subtitled(tmp_path, [(200, 800, written)], codec))
    with av.open(output) as container:
        assert (cues(output) if container.streams.subtitles else []) == ([(0.2, 0.6, shown)] if shown else [])
    assert "plain text" in caplog.text


@pytest.mark.parametrize("muxer", [None, {"live": "1"}], ids=["indexed", "without an index"])
def test_an_excerpt_shows_a_cue_that_began_long_before(tmp_path, muxer):
    lines = [
        (500, 99000, b"Shop"),
        (1000, 99000, b"Sign"),
        (1000, 2000, b"Gone"),
        (40000, 41000, b"Gone"),
        (94000, 96000, b"Late"),
    ]
    film = subtitled(tmp_path, lines, seconds=100, fps=1, muxer=muxer)
    expected = [(0, 1, "Shop\nSign\nLate"), (1, 2, "Shop\nSign")]
    assert cues(reframed(film, start=95, end=98)) == expected
    whole = reframed(film).rename(tmp_path / "whole.mp4")
    assert cues(reframed(whole, start=95, end=98)) == expected
    assert cues(reframed(whole, start=90, end=92)) == [(0, 2, "Shop\nSign")]


def test_subtitles_are_read_only_around_an_excerpt_and_the_cues_that_show_in_it(tmp_path, monkeypatch):
    film = subtitled(tmp_path, [(1000, 599000, b"Sign"), (200000, 201000, b"Gone")], seconds=600, fps=1)
    assert indexed_cues(film) == [(1, 599), (200, 201)]
    read = []

    class Watched(subtitles.Clock):
        def packets(self, only=None):
            for packet in super().packets(only):
                read.append(packet.stream.type)
                yield packet

    monkeypatch.setattr(subtitles, "Clock", Watched)
    assert cues(reframed(film, start=400, end=402)) == [(0, 2, "Sign")]
    assert 0 < read.count("video") < 80


@pytest.mark.parametrize(
    ("excerpt", "expected"),
    [
        ({}, [(0, 1, ""), (1, 2, "One"), (2, 3, ""), (3, 4, "Two")]),
        ({"start": 1.6, "end": 3.6}, [(0, 0.4, "One"), (0.4, 1.4, ""), (1.4, 2, "Two")]),
    ],
)
def test_chapters_keep_their_times(tmp_path, excerpt, expected):
    given = [(1000, 2000, "One"), (3000, 9000, "Two")]
    chapters = [
        {"id": at + 1, "start": start, "end": end, "time_base": MILLISECOND, "metadata": {"title": title}}
        for at, (start, end, title) in enumerate(given)
    ]
    film = remuxed(tmp_path, lambda output: output.set_chapters(chapters), seconds=4)
    with av.open(reframed(film, **excerpt)) as container:
        found = [
            (
                float(one["start"] * one["time_base"]),
                float(one["end"] * one["time_base"]),
                one["metadata"].get("title", ""),
            )
            for one in container.chapters()
        ]
    assert [title for *_, title in found] == [title for *_, title in expected]
    assert np.array([one[:2] for one in found]).flat[:-1] == approx(np.array([one[:2] for one in expected]).flat[:-1])
    assert found[-1][1] == approx(expected[-1][1], abs=0.5)  # the sound runs a little longer


@pytest.mark.parametrize("name", ["film.mkv", "film.mov"])
def test_tags_are_kept_and_no_location_is(tmp_path, caplog, name):
    places = [
        "location",
        "LOCATION-eng",
        "com.apple.quicktime.location.ISO6709",
        "GPS",
        "recording_location",
        "comment",
    ]
    tags = {"title": "Señor", "copyright": "Us", "com.apple.quicktime.author": "Ann", "reel": "7"}

    def prepare(output):
        output.metadata.update(tags, **dict.fromkeys(places, "+48.8584+002.2945/"))
        for stream in output.streams:
            stream.metadata.update(location="+48.8584+002.2945/", language="ita", title=stream.type)

    output = reframed(
        remuxed(tmp_path, prepare, name, muxer={"movflags": "use_metadata_tags"} if "mov" in name else {})
    )
    with av.open(output) as container:
        assert {"title": "Señor", "copyright": "Us", "artist": "Ann"}.items() <= container.metadata.items()
        labels = [(stream.language, stream.metadata["handler_name"]) for stream in container.streams]
        assert labels == [("ita", "video"), ("ita", "audio")]
    assert not any(trace in output.read_bytes() for trace in (b"48.85", b"loci", b"xyz"))
    assert "the location, which is private" in caplog.text and "('reel')" in caplog.text


def test_a_plain_file_gets_no_notice_of_things_left_out(tmp_path, caplog):
    for name in ("film.mkv", "film.mov", "film.mp4", "film.ts", "film.flv"):
        reframed(reframed(remuxed(tmp_path, lambda _: None, name)).rename(tmp_path / f"{name}.mp4"))
    assert "leaves out" not in caplog.text


def test_roles_are_kept_or_named(tmp_path, caplog):
    def prepare(output):
        output.streams[1].disposition = Disposition.visual_impaired | Disposition.original
        text = output.add_mux_stream("subrip")
        text.disposition = Disposition.forced | Disposition.hearing_impaired
        output.add_attachment("font.ttf", "font/ttf", b"font")
        return [packet_of(text, b"Bang", 0, 500)]

    with av.open(reframed(remuxed(tmp_path, prepare))) as container:
        _, sound, text = (stream.disposition for stream in container.streams)
    assert Disposition.visual_impaired in sound and Disposition.forced | Disposition.hearing_impaired in text
    assert "'original'" in caplog.text and "1 attachment(s)" in caplog.text


@pytest.mark.parametrize(("ending", "mime"), [(".jpg", "image/jpeg"), (".png", "image/png")])
def test_cover_art_is_kept_without_what_hides_in_it(tmp_path, ending, mime):
    cover = np.full((20, 30, 3), (40, 90, 200), np.uint8)
    data = cv2.imencode(ending, cover)[1].tobytes() + b"taken at home"
    output = reframed(remuxed(tmp_path, lambda output: output.add_attachment(f"cover{ending}", mime, data) and None))
    with av.open(output) as container:
        stream = container.streams.video[1]
        assert Disposition.attached_pic in stream.disposition
        assert next(container.decode(stream)).to_ndarray(format="bgr24") == approx(cover.astype(int), abs=3)
    assert b"at home" not in output.read_bytes()


@pytest.mark.parametrize(
    ("fps", "timecode", "start", "expected"),
    [
        (25, "10:00:00:00", None, "10:00:00:00"),
        (25, "23:59:59:20", 1.01, "00:00:00:21"),
        (Fraction(30000, 1001), "01:00:59;00", 1.001, "01:01:00;02"),
    ],
)
def test_the_timecode_is_that_of_the_first_frame(tmp_path, caplog, fps, timecode, start, expected):
    def prepare(stream):
        stream.metadata["timecode"] = timecode

    film = videos.write(tmp_path / "film.mov", videos.still(40, height=32, width=48), fps=fps, prepare=prepare)
    with av.open(reframed(film, start=start)) as container:
        assert container.streams.video[0].metadata["timecode"] == expected
    assert "leaves out" not in caplog.text


@pytest.mark.parametrize("rate", [30, 60])
def test_a_drop_frame_timecode_counts_as_smpte_does(rate):
    labels = [
        f"00:{minute:02}:{second:02};{frame:02}"
        for minute, second, frame in product(range(12), range(60), range(rate))
        if second or minute % 10 == 0 or frame >= rate // 15
    ]
    assert [moved_on(labels[at - 7], 7, rate / 1.001) for at in range(7, len(labels))] == labels[7:]
