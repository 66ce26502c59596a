"""Small generated videos, and the real data where it is present."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from avsal.clips.splitting import split
from avsal.media.source import open_source
from avsal.render import demo

DATA = Path(__file__).parents[2] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real data is absent")
RATE = demo.SAMPLE_RATE
GLIDES = (95, 160), (900, 2100), (-1, 1)  # the ranges of a made-up voice's pitch, second formant and hiss


def texture(seed, height=90, width=160):
    coarse = np.random.default_rng(seed).integers(20, 236, (height // 8 + 2, width // 8 + 2, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def still(count, seed=0, height=90, width=160):
    return np.repeat(texture(seed, height, width)[None], count, 0)


def drums(seconds=5):
    """Two bouncing balls, and the sound of the left one and of the right one."""
    hits = [demo.hit_times(seed, seconds) for seed in (1, 2)]
    return demo.draw_frames(hits, seconds), [demo.drum_sound(times, 180, seconds) for times in hits]


def click(at, seconds, rate=48000):
    sound = np.zeros(round(seconds * rate), np.float32)
    sound[round(at * rate) :][: rate // 20] = 0.5 * np.sin(2 * np.pi * 1000 * np.arange(rate // 20) / rate)
    return sound


def syllables(seed, seconds):
    """How far a mouth is open, every hundredth of a second."""
    rng, opening = np.random.default_rng(seed), []
    while len(opening) < 100 * seconds:
        opening += [*rng.uniform(0.5, 1) * np.hanning(rng.integers(14, 34)), *np.zeros(rng.integers(1, 12))]
    return np.array(opening[: 100 * seconds])


def voice(opening):
    """Vowels whose pitch and formants glide, with a hiss between some: a steady buzz would be taken for music."""
    clock, rng = np.arange(len(opening) * RATE // 100) / RATE, np.random.default_rng(0)
    knots = np.arange(0, clock[-1] + 0.2, 0.13)
    pitch, second, hissing = (np.interp(clock, knots, rng.uniform(*span, len(knots))) for span in GLIDES)
    wide = np.interp(clock * 100, np.arange(len(opening)), opening)
    phase, vowels = 2 * np.pi * np.cumsum(pitch) / RATE, np.zeros(len(clock))
    for harmonic in range(1, 30):
        gain = sum(1 / (1 + ((harmonic * pitch - peak) / 110) ** 2) for peak in (250 + 500 * wide, second, 2600))
        vowels += gain / harmonic**0.7 * np.sin(harmonic * phase + harmonic**2)
    hiss = np.diff(rng.normal(0, 1, len(clock) + 2), 2) * hissing.clip(0) * wide * np.exp(-8 * wide)
    return 0.3 * vowels * wide**1.5 + 0.3 * hiss + rng.normal(0, 3e-4, len(clock))


def talkers(openings, table):
    """Two drawn faces at 25 frames a second. Their boxes are written to `table`."""
    frames = np.full((len(openings[0]) // 4, 180, 320, 3), 90, np.uint8)
    rows = ["time,face,left,top,right,bottom"]
    for index, frame in enumerate(frames):
        for face, (x, opening) in enumerate(zip((80, 240), openings, strict=True)):
            cv2.ellipse(frame, (x, 90), (30, 40), 0, 0, 360, (215, 170, 140), -1, cv2.LINE_AA)
            for eye in (-12, 12):
                cv2.circle(frame, (x + eye, 80), 4, (30, 30, 30), -1, cv2.LINE_AA)
            drop = round(16 * (1 + 4 * opening[4 * index]))
            cv2.ellipse(frame, (16 * x, 16 * 108 + drop), (16 * 11, drop), 0, 0, 360, (60, 20, 20), -1, cv2.LINE_AA, 4)
            rows.append(f"{index / 25},{face},{x - 30},50,{x + 30},130")
    table.write_text("\n".join(rows))
    return frames


def write(
    path, frames, *, fps=25, times=None, codec="libx264", pixels="yuv420p", sounds=(), sound_codec="aac",
    layout="mono", sound_start=0.0, default_sound=None, rate=48000, prepare=None, options=None, muxer=None, tags=None,
):  # fmt: skip
    """`sounds` holds one array for each track: samples, or channels by samples."""
    tick = Fraction(1, 1000) if times is not None and codec != "mpeg2video" else 1 / Fraction(fps)
    with av.open(f"file:{path}", "w", options=muxer) as output:
        stream = output.add_stream(codec, Fraction(fps), options=options)
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt, encoder.time_base = *frames[0].shape[:2], pixels, tick
        for name, value in (tags or {}).items():
            setattr(stream.codec_context, name, value)
        if prepare:
            prepare(stream)
        tracks = [output.add_stream(sound_codec, rate, layout=layout) for _ in sounds]
        if default_sound is not None:
            tracks[default_sound].disposition = av.stream.Disposition.default
        packets = []
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame = frame.reformat(format=pixels, dst_color_range=(tags or {}).get("color_range"))
            frame.pts, frame.time_base = index if times is None else round(times[index] / tick), tick
            packets += stream.encode(frame)
        packets += stream.encode()
        for track, sound in zip(tracks, sounds, strict=True):
            samples = np.ascontiguousarray(np.atleast_2d(sound).T, np.float32).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(samples, "flt", layout)
            frame.sample_rate, frame.pts, frame.time_base = rate, round(sound_start * rate), Fraction(1, rate)
            packets += track.encode(frame) + track.encode()
        output.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return path


def punch_hole(path, at, share):
    """Zero `share` of a file's bytes, from `at` of the way through it."""
    data = bytearray(path.read_bytes())
    first, count = int(at * len(data)), int(share * len(data))
    data[first : first + count] = bytes(count)
    path.write_bytes(data)


def decoded(path):
    """Times and RGB frames, as stored."""
    with av.open(f"file:{path}") as container:
        frames = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
    return np.array([time for time, _ in frames]), np.array([image for _, image in frames])


def clips(video, **options):
    return list(split(open_source(video, **options)))


def click_time(clip):
    loud = np.abs(clip.sound.samples)
    return clip.sound.start + np.argmax(loud > loud.max() / 2) / 16000


def left_share(maps):
    maps = np.asarray(maps)
    return float(maps[..., : maps.shape[-1] // 2].sum() / maps.sum())


def portrait():
    """A public-domain photograph that ships with Matplotlib, 512 wide and 600 tall; its face is near (265, 210)."""
    from matplotlib import get_data_path

    return cv2.imread(f"{get_data_path()}/sample_data/grace_hopper.jpg", cv2.IMREAD_COLOR_RGB)
