"""The packets of a picture stream, checked against what the file promises."""

import math
import struct
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import TypeVar

import av
import numpy as np
from av.container import InputContainer

from avsal.media.clock import Clock
from avsal.media.container import BROADCAST, USUAL_FRAME_RATE, format_of, picture_stream
from avsal.media.excerpt import WHOLE, Excerpt

Stamps = TypeVar("Stamps", float, np.ndarray)
_STATE_THEIR_LENGTH = {"mov", "matroska", "avi", "flv", "mxf"}
_SLACK_SECONDS, _SLACK_FRAMES = 0.15, 3.5  # by which a whole file may fall short of its stated length
_BLOCK_HEADER_BYTES = 1024  # more than Matroska puts between two packets
_TRAILER_BYTES, _CUE_BYTES = 4096, 64  # what may follow its last packet: tags, and an index entry for each key frame
_CUES_ID = bytes.fromhex("1c53bb6b")
_MOST_REORDERED = 8  # frames by which one may be sent early
_UNKNOWN_COUNT = 2**30  # an AVI that was written to a pipe states this many frames


class Broken(Exception):
    """The stream cannot be followed further."""


class PicturePackets:
    """One pass over the packets that an excerpt's pictures need. Iterating raises `Broken` where some are missing.

    Attributes:
        period: the usual seconds between frames.
        last_time: of the latest frame so far.
        end: when the picture ends, with any time for which its last frame is held.
        largest: the most bytes in a packet.
        saw_errors: whether any packet was damaged.
        concealed: the times of the frames in which a decoder hid errors.
    """

    def __init__(self, container: InputContainer, path: Path, excerpt: Excerpt = WHOLE) -> None:
        self._container, self.path, self.excerpt, self.format = container, path, excerpt, format_of(container)
        self.is_broadcast = self.format in BROADCAST
        self.stream, self.clock = picture_stream(container, path), Clock(container)
        self.period = 1 / float(self.stream.guessed_rate or self.stream.average_rate or USUAL_FRAME_RATE)
        self._base = self.stream.time_base or Fraction(1)
        self._tick = float(self._base)
        self.last_time = self.end = -math.inf
        self.largest = 0
        self.saw_errors = False
        self.concealed: list[float] = []
        self.states_length = self.format in _STATE_THEIR_LENGTH

    def seconds(self, stamps: Stamps) -> Stamps:
        """From the stream's ticks, rounded exactly as PyAV does it."""
        return stamps * float(self._base.numerator) / self._base.denominator

    @property
    def slack(self) -> float:
        return max(_SLACK_SECONDS, _SLACK_FRAMES * self.period)

    @property
    def longest_step(self) -> float:
        """Seconds between two frames, past which the first is being held."""
        return 1.5 * self.period

    def __iter__(self) -> Iterator[av.Packet]:
        self.clock.seek(self.excerpt.start)
        for packet in self._from_last_key(self._checked()):
            yield packet
            # Decoding times rise, and no frame is shown before its own.
            if packet.dts is not None and self.excerpt.is_over(self.seconds(packet.dts) - self.slack):
                return

    def _from_last_key(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        """Pass over what comes before the last key frame that is shown ahead of the excerpt."""
        held: list[av.Packet] = []
        for packet in packets:
            if packet.pts is None or not self.excerpt.is_ahead(self.seconds(packet.pts)):
                held.append(packet)
                break
            if packet.is_keyframe:
                held.clear()
            held.append(packet)
        yield from held
        del held
        yield from packets

    def _checked(self) -> Iterator[av.Packet]:
        stream = self.stream
        # Where only the whole file states a length, any stream may be the one that reaches it.
        needs_all = not stream.duration and self.states_length
        watches_bytes = self.format == "matroska" and "alpha_mode" not in stream.metadata
        longest_step = self.longest_step + self.period * _MOST_REORDERED * bool(stream.codec_context.has_b_frames)
        reach, read_to, skipped_bytes, last = 0.0, 0, False, None
        try:
            for packet in self.clock.packets(None if needs_all else stream):
                stamp, tick = packet.dts if packet.pts is None else packet.pts, float(packet.time_base)
                time = reach if stamp is None else stamp * tick
                packet_end = time + (packet.duration or 0) * tick
                reach = max(reach, packet_end)
                if watches_bytes and packet.pos:
                    # This demuxer steps over damage without a word: bytes go missing, and time with them.
                    skipped_bytes |= 0 < read_to < packet.pos - _BLOCK_HEADER_BYTES
                    read_to = max(read_to, packet.pos) + packet.size
                if packet.stream is not stream:
                    continue
                if skipped_bytes and time - max(self.last_time, 0) > longest_step:
                    raise Broken("frames are missing")
                skipped_bytes = False
                if not packet.is_discard:
                    self.end = max(self.end, packet_end)
                if packet.size:
                    self.last_time = self.last_time if packet.is_discard else max(self.last_time, time)
                    self.saw_errors |= packet.is_corrupt
                    last, self.largest = packet, max(self.largest, packet.size)
                    yield packet
        except av.FFmpegError as error:
            raise Broken(error.strerror) from error
        self._check_ending(last, reach, read_to)

    def _check_ending(self, last: av.Packet | None, reach: float, read_to: int) -> None:
        """`reach` is the latest time of any packet, and `read_to` the byte after the last, in Matroska."""
        stream = self.stream
        indexed = stream.index_entries[-1] if len(stream.index_entries) else None
        is_cut = self.format == "mov" and indexed and indexed.pos + indexed.size > self.path.stat().st_size
        if is_cut or (last and last.is_corrupt):
            raise Broken("the file ends before its last frame does")
        if not self.states_length or last is None:
            return
        # With every indexed frame read, what remains of the stated length is the last frame, held.
        if self.format == "mov" and stream.frames and stream.duration:
            self.end = ((stream.start_time or 0) + stream.duration) * self._tick
        elif self.format == "avi" and indexed and indexed.timestamp == last.dts and _riff_is_whole(self.path):
            self.end += max(self._promised_end() - (indexed.timestamp + 1) * self._tick, 0)
        elif reach < self._promised_end() - self.slack:
            index_bytes = _TRAILER_BYTES + _CUE_BYTES * len(stream.index_entries)
            if not (read_to and _ends_with_index(self.path, read_to, index_bytes)):
                raise Broken(f"it should run to {self._promised_end():.2f} s")
            self.end = self._promised_end()

    def _promised_end(self) -> float:
        stream = self.stream
        if not stream.duration:
            return (self._container.duration or 0) / av.time_base
        if self.format == "avi":  # FFmpeg shrinks a truncated AVI's duration, but not its frame count
            return stream.frames * self._tick if stream.frames < _UNKNOWN_COUNT else 0.0
        # Some writers count the duration from zero and some from the first frame: take the lenient reading.
        return (min(stream.start_time or 0, 0) + stream.duration) * self._tick


def _ends_with_index(path: Path, read_to: int, most_bytes: int) -> bool:
    """Whether a Matroska file's index, which is written last, comes right after the packets that were read."""
    with path.open("rb") as file:
        file.seek(read_to)
        rest = file.read(most_bytes + 1)
    return len(rest) <= most_bytes and _CUES_ID in rest[:_BLOCK_HEADER_BYTES]


def _riff_is_whole(path: Path) -> bool:
    """Whether each of an AVI's outermost chunks is as long as it says."""
    with path.open("rb") as file:
        while len(header := file.read(8)) == 8 and header.startswith(b"RIFF"):
            (length,) = struct.unpack("<I", header[4:])
            if file.seek(length, 1) > path.stat().st_size:
                return False
    return True
