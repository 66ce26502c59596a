"""Picture and sound keep one clock through joins, gaps, permuted times and uneven tracks."""

from fractions import Fraction

import av
import numpy as np
import pytest
import videos
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx

import avsal
from avsal import AvsalError
from avsal.media.source import open_source

FRAME = 0.04
FLASH = 12  # the frame
REORDERED = {"bf": "3", "b_strategy": "0", "sc_threshold": "0"}
seeded = settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])


def record(path, frames=25, start=0.0, sound_lead=0.0, sound_extra=0.0, gap=0.0, **options):
    """A white frame with a click. The sound starts `sound_lead` early, and ends `sound_extra` late."""
    pictures = videos.still(frames, height=32, width=48) // 2
    pictures[FLASH] = 255
    times = start + FRAME * np.arange(frames) + gap * (np.arange(frames) >= 5)
    sound = videos.click(times[FLASH] - start + sound_lead, frames * FRAME + gap + sound_lead + sound_extra)
    return videos.write(path, pictures, times=times, sounds=[sound], sound_start=start - sound_lead, **options)


def rises(times, is_on):
    on = times[is_on]
    return on[np.diff(on, prepend=-np.inf) > 0.2]


def as_analysed(path):
    """The times of the flashes and of the clicks that models are given."""
    flashes, clicks = set(), set()
    for clip in videos.clips(path):
        flashes |= set(clip.times[clip.grey.mean((1, 2)) > 200])
        if clip.sound:
            clicks |= set(clip.sound.start + np.flatnonzero(np.abs(clip.sound.samples) > 0.2) / 16000)
    return sorted(flashes), rises(np.array(sorted(clicks)), slice(None))


def as_played(path):
    """The same by a player that counts the sound's samples, and the file's length."""
    times, frames = videos.decoded(path)
    with av.open(path) as container:
        sound = list(container.decode(audio=0))
        samples = np.concatenate([frame.to_ndarray()[0] for frame in sound])
        clock = sound[0].time + np.arange(len(samples)) / sound[0].sample_rate
        return times[frames.mean((1, 2, 3)) > 200], rises(clock, np.abs(samples) > 0.2), container.duration / 1e6


def length(path):
    with av.open(path) as container:
        return container.duration / 1e6


def check_in_step(path, flashes, seconds, within):
    output = avsal.overlay(path, path.with_name("out.mp4"), "center", opacity=0)
    *played, played_length = as_played(output)
    for seen, heard in (as_analysed(path), played):
        assert len(seen) == flashes and heard == approx(seen, abs=FRAME)
    assert played_length == approx(seconds, abs=within)


def remux(path, output, change=lambda packet: None):
    with av.open(path) as given, av.open(output, "w") as made:
        streams = [made.add_stream_from_template(stream) for stream in given.streams]
        for packet in given.demux():
            if packet.size:
                change(packet)
                packet.stream = streams[packet.stream_index]
                made.mux(packet)
    return output


def permute(packet):
    """As a copy from AVI does, which knows only the order of decoding."""
    if packet.stream.type == "video":
        packet.pts = packet.dts = packet.dts + round(2 * FRAME / packet.time_base)


uneven = {"sound_lead": st.sampled_from([0, 0.3, -0.3]), "sound_extra": st.sampled_from([0, -0.4, 0.5])}


@seeded
@given(
    st.lists(st.fixed_dictionaries({"frames": st.integers(25, 70), **uneven}), min_size=2, max_size=4),
    st.lists(st.sampled_from([0, 0, 0, 100, 600, 20000]), min_size=4, max_size=4),
    st.sampled_from([("ts", "libx264", "aac"), ("ts", "mpeg2video", "mp2"), ("mpg", "mpeg2video", "mp2")]),
)
def test_joined_recordings_stay_in_step(tmp_path, parts, starts, kind):
    ending, codec, sound_codec = kind
    options = {"codec": codec, "sound_codec": sound_codec, "options": {"bf": "2"}}
    joined = tmp_path / f"joined.{ending}"
    joined.write_bytes(
        b"".join(
            record(tmp_path / f"part.{ending}", start=1 + start, **part, **options).read_bytes()
            for part, start in zip(parts, starts, strict=False)
        )
    )
    # Each part begins as soon as both of its tracks can.
    picture_end = sound_end = 0.0
    for index, part in enumerate(parts):
        at = max(picture_end, sound_end + part["sound_lead"]) if index else max(part["sound_lead"], 0)
        picture_end = at + part["frames"] * FRAME
        sound_end = picture_end + part["sound_extra"]
    assert len(open_source(joined).times) == sum(part["frames"] for part in parts)
    # Sound comes in whole packets, after a packet of the encoder's delay.
    check_in_step(joined, len(parts), max(picture_end, sound_end), within=0.05 * len(parts))


@seeded
@given(
    st.fixed_dictionaries({"gap": st.sampled_from([0, 3, 12]), **uneven}), st.sampled_from(["mp4", "mkv", "avi copy"])
)
def test_gaps_and_permuted_times_stay_in_step(tmp_path, part, kind):
    part["gap"] *= kind != "avi copy"
    path = record(tmp_path / f"a.{'mkv' if kind == 'mkv' else 'mp4'}", start=0.4, options=REORDERED, **part)
    path = remux(path, tmp_path / "copy.mp4", permute) if kind == "avi copy" else path
    steps = np.diff([time for clip in videos.clips(path) for time in clip.times])
    assert steps == approx(FRAME + part["gap"] * (np.arange(24) == 4), abs=0.002)
    seconds = 25 * FRAME + part["gap"] + max(part["sound_lead"], 0) + max(part["sound_extra"], 0)
    check_in_step(path, 1, seconds, within=0.06)


def test_a_broadcasts_picture_may_rest_while_its_sound_goes_on(tmp_path):
    check_in_step(record(tmp_path / "a.ts", start=1, gap=15), 1, 16, within=0.1)


def test_one_wild_timestamp_moves_nothing_apart(tmp_path):
    data = bytearray(record(tmp_path / "a.ts", 50, start=1, options={"bf": "0"}).read_bytes())
    fifth = [at for at in range(len(data)) if data[at : at + 4] == b"\0\0\1\xe0"][4]
    data[fifth + 10] ^= 0x40  # 3,000 s, in the presentation time
    (tmp_path / "a.ts").write_bytes(data)
    check_in_step(tmp_path / "a.ts", 1, 2, within=0.1)


def test_a_joined_broadcast_has_its_true_duration(tmp_path):
    (tmp_path / "a.ts").write_bytes(record(tmp_path / "part.ts", start=1).read_bytes() * 20)
    (tmp_path / "path.csv").write_text("time,left,top,width,height\n" + "".join(f"{t},0,0,18,32\n" for t in range(21)))
    assert open_source(tmp_path / "a.ts").duration == approx(20.5, abs=0.5)
    assert len(avsal.reframe(tmp_path / "a.ts", from_path=tmp_path / "path.csv").times) == 21


@pytest.mark.parametrize("ending", ["mp4", "mkv"])
@pytest.mark.parametrize(
    ("times", "end"),
    [([*np.arange(20) / 25, 11], 11.04), (np.arange(20) / 25, 10), ([0, 5, 5.04, 5.08, 9], 12), ([0], 3)],
)
def test_a_rendered_video_is_as_long_as_a_screen_recording(tmp_path, ending, times, end):
    def hold_last(packet):
        if packet.pts * packet.time_base >= times[-1] - 0.001:
            packet.duration = round((end - times[-1]) / packet.time_base)

    plain = videos.write(tmp_path / "a.mp4", videos.still(len(times)), times=times, options={"bf": "0"})
    path = remux(plain, tmp_path / f"held.{ending}", hold_last)
    avsal.reframe(path, tmp_path / "out.mp4", "center")
    assert (length(path), length(tmp_path / "out.mp4")) == approx((end, end), abs=0.002)
    assert videos.decoded(tmp_path / "out.mp4")[0] == approx(times, abs=0.002)


def test_a_gap_that_mp4_cannot_hold_is_refused(tmp_path):
    path = videos.write(tmp_path / "a.mkv", videos.still(4), times=[0, 0.04, 36000, 36000.04], options={"bf": "0"})
    assert len(np.asarray(avsal.predict(path, "center"))) == 4
    with pytest.raises(AvsalError, match=r"a\.mkv: holds the picture for 10\.0 hours"):
        avsal.overlay(path, tmp_path / "out.mp4", "center")


def test_a_broadcast_that_loses_frames_says_how_many(tmp_path, caplog):
    noise = np.random.default_rng(0).integers(0, 256, (100, 48, 64, 3), np.uint8)
    data = videos.write(tmp_path / "a.ts", noise, options={"bf": "0", "g": "10"}).read_bytes()
    packets = len(data) // 188
    (tmp_path / "a.ts").write_bytes(data[: 188 * (packets * 4 // 10)] + data[188 * (packets * 6 // 10 + 1) :])
    kept = len(np.asarray(avsal.predict(tmp_path / "a.ts", "center")))
    assert kept < 90 and f"{100 - kept} frame(s) are lost" in caplog.text


@pytest.mark.parametrize(
    ("ending", "codec"), [("mp4", "libx264"), ("mkv", "libx264"), ("ts", "libx264"), ("avi", "mjpeg")]
)
def test_times_are_known_without_decoding(tmp_path, monkeypatch, ending, codec):
    pixels = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    path = videos.write(
        tmp_path / f"a.{ending}", videos.still(30), fps=Fraction(30000, 1001), codec=codec, pixels=pixels
    )
    decoded = np.concatenate([block.times for block in avsal.predict(path, "center").blocks()])
    monkeypatch.setattr("avsal.media.footage.decode_frames", None)
    saliency = avsal.predict(path)
    assert saliency.shape == (30, 90, 160) and np.array_equal(saliency.times, decoded)


@pytest.mark.parametrize(("programme", "frames"), [({}, 120), ({"mpegts_service_id": "5"}, 60)])
def test_a_join_to_other_streams_is_followed_or_told(tmp_path, caplog, programme, frames):
    noise = np.random.default_rng(0).integers(0, 256, (60, 96, 128, 3), np.uint8)
    first = videos.write(tmp_path / "1.ts", np.tile(noise, (3, 1, 1, 1)))
    second = videos.write(tmp_path / "2.ts", noise, muxer={"mpegts_start_pid": "500", **programme})
    (tmp_path / "a.ts").write_bytes(first.read_bytes() + second.read_bytes())
    # FFmpeg drops the packet that was still open under the old number.
    assert len(np.asarray(avsal.predict(tmp_path / "a.ts", "center"))) == approx(120 + frames, abs=1)
    assert ("hold another programme" in caplog.text) == bool(programme)
