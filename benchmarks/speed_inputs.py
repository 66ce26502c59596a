"""The inputs of the speed benchmark, written into the current folder."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

LOOPED = {"5 s": 5, "1 min": 60, "3 min": 180, "10 min": 600, "30 min": 1800}
SCALED = {"360p, 3 min": (640, 360, 25, 180), "1080p60, 1 min": (1920, 1080, 60, 60), "4K, 1 min": (3840, 2160, 25, 60)}
NAMES = (*LOOPED, *SCALED, "a cut a second, 3 min", "a crowd, 3 min")


def make(data: Path, name: str) -> Path:
    talk, path, short = data / "conversation/053.mp4", Path(f"{name}.mp4"), Path("short.mp4")
    if name in LOOPED:
        return loop(talk, talk, path, LOOPED[name])
    if name in SCALED:
        width, height, rate, seconds = SCALED[name]
        images = (cv2.resize(image, (width, height)) for image in pictures(talk, 4 * rate))
    elif name.startswith("a cut"):
        rate, seconds = 25, 180
        images = (image for other in sorted(talk.parent.glob("*.mp4")) for image in pictures(other, rate))
    else:
        rate, seconds, crowd = (
            25,
            180,
            cv2.resize(cv2.imread(data / "images/crowd/333.jpg", cv2.IMREAD_COLOR_RGB), (1400, 1050)),
        )
        images = (np.ascontiguousarray(crowd[200:920, abs(shift) :][:, :1280]) for shift in range(-50, 50))
    with av.open(short, "w") as output:
        stream = output.add_stream("h264", rate, options={"crf": "20", "preset": "veryfast"})
        for image in images:
            if not stream.codec_context.is_open:
                stream.height, stream.width = image.shape[:2]
            output.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        output.mux(stream.encode())
    return loop(short, talk, path, seconds)


def pictures(video: Path, count: int) -> Iterator[np.ndarray]:
    with av.open(video) as container:
        for _, frame in zip(range(count), container.decode(video=0), strict=False):
            yield frame.to_ndarray(format="rgb24")


def loop(picture: Path, sound: Path, path: Path, seconds: float) -> Path:
    """By stream copy."""
    with av.open(picture) as one, av.open(sound) as other, av.open(path, "w") as output:
        timed = []
        for source in (one.streams.video[0], other.streams.audio[0]):
            stream = output.add_stream_from_template(source)
            packets = [packet for packet in source.container.demux(source) if packet.size]
            period = packets[-1].dts + packets[-1].duration - packets[0].dts
            for turn in range(int(seconds / (period * source.time_base)) + 1):
                shifted = ((turn * period - source.start_time, packet) for packet in packets)
                timed += [(Fraction(packet.dts + by) * source.time_base, by, packet, stream) for by, packet in shifted]
        for time, by, packet, stream in sorted(timed, key=lambda item: item[0]):
            if time < seconds:
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts, copy.duration, copy.time_base = (
                    packet.pts + by,
                    packet.dts + by,
                    packet.duration,
                    packet.time_base,
                )
                copy.is_keyframe, copy.stream = packet.is_keyframe, stream
                output.mux(copy)
    return path


def write_gaze(path: Path, seconds: int) -> None:
    """20 observers' samples: a million in 3 minutes."""
    rng, count = np.random.default_rng(0), 100 * round(500 * seconds / 180)
    points = rng.normal((640, 360), 90, (20 * count // 100, 2)).repeat(100, 0) + rng.normal(0, 3, (20 * count, 2))
    rows = np.column_stack([np.arange(20).repeat(count), np.tile(np.arange(count) * seconds / count, 20), points])
    np.savetxt(path, rows, "%d,%.4f,%.1f,%.1f", header="observer,time,x,y", comments="")
