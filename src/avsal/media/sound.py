"""Streaming a soundtrack as mono windows on the container's clock."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.filter import Graph
from av.stream import Discard

from avsal.core.errors import notices
from avsal.media.container import demux, open_container, sound_stream
from avsal.media.decode import CLOCK_RESET

SAMPLE_RATE = 16000
SILENCE = 2e-5  # root mean square, about the last bit of 16
_JITTER = 0.02  # seconds by which a timestamp may differ from the sample count before it is believed

Chunk = tuple[float, np.ndarray]  # start time; left, right and centre rows at SAMPLE_RATE


@dataclass(frozen=True)
class Sound:
    samples: np.ndarray  # mono, float32, at SAMPLE_RATE
    start: float

    def is_silent(self, start: float, end: float) -> bool:
        first, last = (max(0, round((time - self.start) * SAMPLE_RATE)) for time in (start, end))
        return last <= first or float(self.samples[first:last].std()) < SILENCE


class SoundReader:
    """Serves windows whose starts never go back, holding little more than the current one."""

    def __init__(self, chunks: Iterator[Chunk], shift: float = 0.0) -> None:
        self._chunks = ((round((time + shift) * SAMPLE_RATE), rows) for time, rows in chunks)
        self._held: deque[tuple[int, np.ndarray]] = deque()

    def window(self, start: float, end: float) -> Sound:
        first, last = round(start * SAMPLE_RATE), round(end * SAMPLE_RATE)
        while True:
            while self._held and self._held[0][0] + self._held[0][1].shape[1] <= first:
                self._held.popleft()
            if (self._held and self._held[-1][0] >= last) or (chunk := next(self._chunks, None)) is None:
                break
            self._held.append(chunk)
        channels = np.zeros((3, last - first), np.float32)
        for at, rows in self._held:
            begin, stop = max(at, first), min(at + rows.shape[1], last)
            if begin < stop:
                channels[:, begin - first : stop - first] = rows[:, begin - at : stop - at]
        return Sound(_mix_down(channels), first / SAMPLE_RATE)


def _mix_down(channels: np.ndarray) -> np.ndarray:
    """Keep the centre whole, and turn the right channel over if it would cancel the left."""
    left, right, centre = channels
    opposed = float(left @ right) < -0.3 * np.sqrt(float(left @ left) * float(right @ right))
    return centre + (left - right if opposed else left + right) / 2


def file_chunks(path: Path, track: int | None) -> Generator[Chunk]:
    with open_container(path) as container:
        yield from _chunks(decode_sound(sound_packets(container, path, track), path))


def array_chunks(samples: np.ndarray, rate: int) -> Generator[Chunk]:
    """From float32 (channels, samples) that start at time zero."""

    def frames() -> Iterator[av.AudioFrame]:
        for at in range(0, samples.shape[1], rate):
            interleaved = np.ascontiguousarray(samples[:, at : at + rate].T).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(interleaved, "flt", f"{len(samples)} channels")
            frame.sample_rate = rate
            yield frame

    yield from _chunks(frames())


def sound_packets(container: InputContainer, path: Path, track: int | None) -> Iterator[av.Packet]:
    """One sound track's packets, with the rest of the file left unread. Picture decoding reports a broken file."""
    stream = sound_stream(container, path, track)
    for other in container.streams:
        other.discard = Discard.default if other is stream else Discard.all
    try:
        yield from demux(container, stream) if stream else ()
    except av.FFmpegError as error:
        notices.warning(f"{path}: the sound breaks off ({error.strerror}); the rest counts as silence")


def decode_sound(packets: Iterable[av.Packet], path: Path) -> Iterator[av.AudioFrame]:
    """Packets that do not decode leave a gap. One is usual at the start of a recording; more get a notice."""
    time, failures = 0.0, 0
    for packet in packets:
        try:
            for frame in packet.decode():
                assert isinstance(frame, av.AudioFrame)
                time = frame.time or time
                yield frame
        except av.FFmpegError:
            if (failures := failures + 1) == 3:
                notices.warning(f"{path}: some sound after {time:.2f} s cannot be decoded; it counts as silence")


def place_sound(
    frames: Iterator[av.AudioFrame], format: str, layout: str | None, rate: int, frame_size: int = 1024
) -> Iterator[tuple[float, av.AudioFrame]]:
    """Resample each unbroken run of one format, and time it from its first timestamp."""
    run, run_start, expected, offset = 0, 0.0, None, 0.0
    kind: tuple[int, str, str] | None = None

    def run_of(frame: av.AudioFrame) -> tuple[int, float]:
        nonlocal run, run_start, expected, offset, kind
        time = (expected or 0.0) if frame.time is None else frame.time + offset
        if expected is not None and time < expected - CLOCK_RESET:
            offset, time = offset + expected - time, expected
        current = frame.sample_rate, frame.format.name, frame.layout.name
        if expected is None or abs(time - expected) > _JITTER or current != kind:
            run, run_start, expected, kind = run + 1, time, time, current
        expected += frame.samples / frame.sample_rate
        frame.pts = None
        return run, run_start

    for (_, time), members in groupby(frames, run_of):
        for resampled in _resample(members, format, layout, rate, frame_size):
            yield time, resampled
            time += resampled.samples / rate


def _resample(
    frames: Iterator[av.AudioFrame], format: str, layout: str | None, rate: int, frame_size: int
) -> Iterator[av.AudioFrame]:
    """As av.AudioResampler does, but without its pool of threads, which lingers until garbage is collected."""
    first, graph = next(frames), Graph()
    graph.threads = 1
    graph.link_nodes(
        graph.add_abuffer(sample_rate=first.sample_rate, format=first.format, layout=first.layout),
        graph.add("aformat", sample_fmts=format, sample_rates=str(rate), channel_layouts=layout or first.layout.name),
        graph.add("abuffersink"),
    ).configure()
    graph.set_audio_frame_size(frame_size)
    for frame in chain([first], frames, [None]):
        graph.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.pull()  # type: ignore[misc]


def _chunks(frames: Iterator[av.AudioFrame]) -> Iterator[Chunk]:
    """Fold any layout into left, right and centre. Channels with no name go left and right in turn."""
    for time, frame in place_sound(frames, "flt", None, SAMPLE_RATE, SAMPLE_RATE // 2):
        names = [channel.name for channel in frame.layout.channels]
        mix = np.zeros((3, len(names)), np.float32)
        for index, name in enumerate(names):
            side = 2 if len(names) == 1 or name == "FC" else {"L": 0, "R": 1}.get(name[-1:], index % 2)
            mix[side, index] = not name.startswith("LFE")
        yield (
            time,
            mix
            @ np.nan_to_num(np.asarray(frame.to_ndarray(), np.float32), posinf=0, neginf=0).reshape(-1, len(names)).T,
        )
