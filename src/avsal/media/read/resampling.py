"""Bringing decoded sound of any format, rate and channel layout to one, with each piece at its own time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby

import av
import numpy as np
from av.filter import Graph

JITTER = 0.02  # seconds by which a timestamp may differ from the count of samples before it is believed
LEFT, RIGHT, CENTRE = range(3)
# Layouts that AAC holds and FFmpeg mixes into each other, under each name that a decoder may give them.
COMMON_LAYOUTS = {name: name for name in ("mono", "stereo", "5.0", "5.1", "7.1")} | {
    "1 channels": "mono",
    "2 channels": "stereo",
    "6 channels": "5.1",
    "5.0(side)": "5.0",
    "5.1(side)": "5.1",
}


def fold_channels(names: Sequence[str]) -> np.ndarray:
    """Weights (3, channels) that fold any layout into LEFT, RIGHT and CENTRE.

    Channels with no side in their name go left and right in turn. The subwoofer's is left out, unless it is alone.
    """
    weights = np.zeros((3, len(names)), np.float32)
    for index, name in enumerate(names):
        if len(names) == 1 or name == "FC":
            weights[CENTRE, index] = 1
        elif not name.startswith("LFE"):
            weights[{"L": LEFT, "R": RIGHT}.get(name[-1:], index % 2), index] = 1
    return weights


def channel_names(frame: av.AudioFrame) -> list[str]:
    return [channel.name for channel in frame.layout.channels]


def resample_sound(
    frames: Iterator[av.AudioFrame], layout: str | None, rate: int, frame_size: int
) -> Iterator[tuple[float, av.AudioFrame, np.ndarray]]:
    """Yield each piece's time in seconds, a frame that says what its channels are, and float32 (channels, samples).

    Each unbroken run of one format is timed from its first timestamp. Only `COMMON_LAYOUTS` are mixed to `layout`:
    FFmpeg has no rule for many others, so those keep their channels.
    """
    run, run_start, expected = 0, 0.0, None
    run_format: tuple[int, str, str] | None = None

    def run_of(frame: av.AudioFrame) -> tuple[int, float]:
        nonlocal run, run_start, expected, run_format
        time = (expected or 0.0) if frame.time is None else frame.time
        own_format = frame.sample_rate, frame.format.name, frame.layout.name
        if expected is None or abs(time - expected) > JITTER or own_format != run_format:
            run, run_start, expected, run_format = run + 1, time, time, own_format
        expected += frame.samples / frame.sample_rate
        frame.pts = None
        return run, run_start

    for (_, time), members in groupby(frames, run_of):
        for frame in _resample_run(members, layout, rate, frame_size):
            interleaved = np.nan_to_num(np.asarray(frame.to_ndarray(), np.float32), posinf=0, neginf=0)
            yield time, frame, interleaved.reshape(frame.samples, -1).T
            time += frame.samples / rate


def _resample_run(
    frames: Iterator[av.AudioFrame], layout: str | None, rate: int, frame_size: int
) -> Iterator[av.AudioFrame]:
    """As av.AudioResampler does, but without its pool of threads, which lingers until garbage is collected."""
    first, graph = next(frames), Graph()
    graph.threads = 1
    layout = layout if layout and first.layout.name in COMMON_LAYOUTS else first.layout.name
    graph.link_nodes(
        graph.add_abuffer(sample_rate=first.sample_rate, format=first.format, layout=first.layout),
        graph.add("aformat", sample_fmts="flt", sample_rates=str(rate), channel_layouts=layout),
        graph.add("abuffersink"),
    ).configure()
    graph.set_audio_frame_size(frame_size)
    waiting = 0.0  # samples, at the new rate; asking before a frame's worth is there only costs an exception
    for frame in chain([first], frames, [None]):
        graph.push(frame)
        waiting += frame_size if frame is None else frame.samples * rate / frame.sample_rate
        if waiting < frame_size:
            continue
        waiting = 0.0
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.pull()  # type: ignore[misc]
