from fractions import Fraction

import av
import numpy as np
import pytest
import videos
from pytest import approx

import avsal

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
    assert "leaves out 1 subtitle track(s) that are not text" in caplog.text


def test_the_chosen_track_comes_first_and_an_mp4s_subtitles_survive(film, tmp_path):
    avsal.reframe(film, tmp_path / "a.mp4", "center", aspect="1:1", audio_track=2)
    avsal.reframe(tmp_path / "a.mp4", tmp_path / "b.mp4", "center")
    assert videos.click_time(*videos.clips(tmp_path / "b.mp4")) == approx(2.5, abs=0.005)
    assert cues(tmp_path / "b.mp4") == cues(tmp_path / "a.mp4") and cues(tmp_path / "b.mp4")[0] == (0.5, 1, "Un café")
    assert videos.decoded(tmp_path / "b.mp4")[0] == approx(np.arange(100) / 25)
