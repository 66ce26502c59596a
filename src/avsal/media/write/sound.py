"""A source's sound as packets for an MP4 file."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import chain
from typing import Any

import av
import numpy as np
from av.container import OutputContainer

from avsal.core.context import Context
from avsal.media.read.container import format_of, open_container, sound_stream
from avsal.media.read.resampling import (
    CENTRE,
    COMMON_LAYOUTS,
    LEFT,
    RIGHT,
    channel_names,
    fold_channels,
    resample_sound,
)
from avsal.media.read.soundtrack import FileSound, Soundtrack

RATE = 48000
BITS_A_CHANNEL = 96000  # a second, for up to four channels
_AAC_FRAME = 1024  # samples
_LOWEST_COPIED_RATE = {"aac": 0, "mp3": 16000}  # the codecs that every player plays, where MP4 allows them
_STEADY_FORMATS = {"mov", "matroska", "mp3"}  # a broadcast may change its sound's format, which MP4 cannot follow


def add_sound(
    output: OutputContainer, sound: Soundtrack, offset: float, stack: ExitStack, context: Context
) -> Iterator[av.Packet] | None:
    """Add a stream for `sound` to `output`, and return its packets, with `offset` seconds added to their times.

    The sound is copied where every player could play it as it is, and otherwise encoded as AAC. What is opened for
    it closes with `stack`. None means that there is no sound to add.
    """
    name = sound.path if isinstance(sound, FileSound) else "audio"
    if isinstance(sound, FileSound):
        if sound.codec is None:
            context.notify(f"{name}: its sound codec is not supported, so the output has no sound")
            return None
        container = stack.enter_context(open_container(sound.path))
        stream = sound_stream(container, sound.path, sound.track)
        assert stream is not None
        is_playable = stream.codec_context.sample_rate >= _LOWEST_COPIED_RATE.get(sound.codec, np.inf)
        if is_playable and format_of(container) in _STEADY_FORMATS:
            return _copied(sound.packets(container, context, -offset), output.add_stream_from_template(stream), offset)
    frames = stack.enter_context(closing(sound.frames(context, -offset)))
    first = next(frames, None)
    if first is None:
        return None
    layout = COMMON_LAYOUTS.get(first.layout.name, "stereo")
    channels = av.AudioLayout(layout).nb_channels

    def watched() -> Iterator[av.AudioFrame]:
        for frame in chain([first], frames):
            if frame.layout.nb_channels > channels:
                context.notify(f"{name}: its {frame.layout.nb_channels} sound channels are mixed down to {layout}")
            yield frame

    encoder = output.add_stream("aac", RATE, layout=layout, bit_rate=BITS_A_CHANNEL * min(channels, 4))
    pieces = (
        (round((time + offset) * RATE), samples if frame.layout.name == layout else _mixed(frame, samples, channels))
        for time, frame, samples in resample_sound(watched(), layout, RATE, _AAC_FRAME)
    )
    return _encoded(pieces, encoder, layout)


def _mixed(frame: av.AudioFrame, samples: np.ndarray, channels: int) -> np.ndarray:
    """An uncommon layout as (channels, samples): stereo, in the front two if there are more, or else mono."""
    weights = fold_channels(channel_names(frame))
    sides = weights[[LEFT, RIGHT]] + np.float32(np.sqrt(0.5)) * weights[CENTRE]
    sides /= max(sides.sum(1).max(), 1)  # so that it cannot clip
    return (sides.mean(0, keepdims=True) if channels == 1 else np.pad(sides, ((0, channels - 2), (0, 0)))) @ samples


def _copied(packets: Iterator[av.Packet], stream: Any, offset: float) -> Iterator[av.Packet]:
    last = None
    for packet in packets:
        if packet.pts is not None and (last is None or packet.pts > last):
            last = packet.pts
            packet.pts = packet.dts = packet.pts + round(offset / packet.time_base)
            packet.stream = stream
            yield packet


def _encoded(pieces: Iterator[tuple[int, np.ndarray]], encoder: Any, layout: str) -> Iterator[av.Packet]:
    for at, samples in _gapless(pieces):
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T).reshape(1, -1), "flt", layout)
        frame.sample_rate, frame.pts, frame.time_base = RATE, at, Fraction(1, RATE)
        yield from encoder.encode(frame)
    yield from encoder.encode(None)


def _gapless(pieces: Iterator[tuple[int, np.ndarray]]) -> Iterator[tuple[int, np.ndarray]]:
    """The encoder counts samples, so gaps are filled with silence and overlaps cut off."""
    written = None
    for at, samples in pieces:
        if written is None:
            written = at
        if abs(at - written) <= 1:  # a sample either way is only rounding
            at = written
        while written < at:
            silence = np.zeros((len(samples), min(at - written, RATE)), np.float32)
            yield written, silence
            written += silence.shape[1]
        fresh = samples[:, written - at :]
        if fresh.size:
            yield written, fresh
            written += fresh.shape[1]
