"""Where a video's sound comes from: a track of a file, or an array."""

import math
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import dropwhile
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.memory import raise_if_out_of_memory
from avsal.media.read.clock import Clock
from avsal.media.read.container import open_container, sound_stream

SAMPLE_RATES = range(1000, 768_001)
MOST_CHANNELS = 64
_PRE_ROLL = 0.2  # seconds that a decoder may need before its sound is right
_TOLERATED_FAILURES = 2  # packets that do not decode; a recording often starts in the middle of one


@dataclass(frozen=True)
class FileSound:
    path: Path
    track: int | None  # counted from 1; None for the file's default
    start: float  # when the file starts, on its own clock
    codec: str | None  # None if FFmpeg cannot decode it
    track_count: int

    @classmethod
    def open(cls, path: Path, track: int | None) -> FileSound | None:
        """None if the file has no sound."""
        with open_container(path) as container:
            stream = sound_stream(container, path, track)
            if stream is None:
                return None
            codec = stream.codec_context.codec.canonical_name if stream.codec_context else None
            return cls(path, track, (container.start_time or 0) / av.time_base, codec, len(container.streams.audio))

    def packets(self, container: InputContainer, context: Context, since: float = -math.inf) -> Iterator[av.Packet]:
        """From `container`, which is this file opened, starting a little before `since` on its own clock.

        It is decoding the picture that refuses a broken file.
        """
        try:
            stream = sound_stream(container, self.path, self.track)
            clock = Clock(container)
            clock.seek(since)
            packets = (packet for packet in clock.packets(stream) if packet.size)
            yield from dropwhile(lambda packet: _ends_before(packet, since - _PRE_ROLL), packets)
        except av.FFmpegError as error:
            raise_if_out_of_memory(error)
            context.notify(f"{self.path}: the sound breaks off ({error.strerror}); the rest counts as silence")

    def frames(self, context: Context, since: float = -math.inf) -> Generator[av.AudioFrame]:
        with open_container(self.path) as container:
            yield from self._decode(self.packets(container, context, since), context)

    def _decode(self, packets: Iterable[av.Packet], context: Context) -> Iterator[av.AudioFrame]:
        """Packets that do not decode leave a gap."""
        time, failures = 0.0, 0
        for packet in _with_flush(packets):
            try:
                for frame in packet.decode():
                    assert isinstance(frame, av.AudioFrame)
                    time = frame.time or time
                    yield frame
            except av.FFmpegError as error:
                raise_if_out_of_memory(error)
                failures += 1
                if failures == _TOLERATED_FAILURES + 1:
                    context.notify(
                        f"{self.path}: some sound after {time:.2f} s cannot be decoded; it counts as silence"
                    )


def _ends_before(packet: av.Packet, time: float) -> bool:
    return packet.pts is not None and (packet.pts + (packet.duration or 0)) * packet.time_base < time


def _with_flush(packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
    """An empty packet at the end draws out what the decoder still holds."""
    packet = None
    for packet in packets:
        yield packet
    if packet is not None:
        flush = av.Packet()
        flush.stream, flush.time_base = packet.stream, packet.time_base
        yield flush


@dataclass(frozen=True, eq=False)
class ArraySound:
    samples: np.ndarray  # float32 (channels, samples), from -1 to 1
    rate: int
    start: float = 0.0

    @classmethod
    def of(cls, samples: np.ndarray, rate: float | None) -> ArraySound:
        """From (samples,), (samples, channels) or (channels, samples), as floats or signed integers."""
        if not rate or round(rate) not in SAMPLE_RATES:
            raise AvsalError("audio: an array has no clock; give sample_rate in hertz")
        rows = np.atleast_2d(samples)
        rows = rows.T if rows.shape[0] > rows.shape[1] else rows
        has_shape = rows.ndim == 2 and 0 < len(rows) <= MOST_CHANNELS
        if not has_shape or rows.dtype.kind not in "fi" or not np.isfinite(rows).all():
            raise AvsalError(
                f"audio: cannot use this {samples.shape} array; give finite samples, or samples by channels"
            )
        full_scale = 1 if rows.dtype.kind == "f" else max(2**15, np.abs(rows, dtype=float).max())
        return cls((rows / full_scale).astype(np.float32), round(rate))

    def frames(self, context: Context, since: float = -math.inf) -> Generator[av.AudioFrame]:
        for at in range(self.rate * math.floor(max(since, 0)), self.samples.shape[1], self.rate):
            interleaved = np.ascontiguousarray(self.samples[:, at : at + self.rate].T).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(interleaved, "flt", f"{len(self.samples)} channels")
            frame.sample_rate, frame.pts, frame.time_base = self.rate, at, Fraction(1, self.rate)
            yield frame


Soundtrack = FileSound | ArraySound
