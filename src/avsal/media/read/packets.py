"""The packets of a picture stream, checked against what the file promises."""

import math
import struct
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from avsal.core.memory import raise_if_out_of_memory
from avsal.media.read.clock import Clock
from avsal.media.read.container import BROADCAST, USUAL_FRAME_RATE, demux, format_of, ignoring_damage, picture_stream
from avsal.media.read.damage import Broken, Damage

_STATE_THEIR_LENGTH = {"mov", "matroska", "avi", "flv", "mxf"}
_INDEX_EVERY_FRAME = {"mov", "avi"}
_SLACK_SECONDS, _SLACK_FRAMES = 0.15, 3.5  # by which a whole file may fall short of its stated length
_BLOCK_HEADER_BYTES = 1024  # more than Matroska puts between two packets
_TRAILER_BYTES, _CUE_BYTES = 4096, 64  # what may follow its last packet: tags, and an index entry for each key frame
_CUES_ID = bytes.fromhex("1c53bb6b")
_MOST_REORDERED = 8  # frames by which one may be sent early
_FIRST_KEYS = 3
_KEYS_FOR_HEADERS = 100  # an indexed file should need none, so the cost of reading them is bounded
_UNKNOWN_COUNT = 2**30  # an AVI that was written to a pipe states this many frames


class PicturePackets:
    """One pass over the picture's packets, until the time `until`. Iterating raises `Broken` where some are missing.

    Attributes:
        size: the bytes that are read: all that the file held at first, so that each pass sees the same if it grows.
        period: the usual seconds between frames.
        first_time: when the file begins.
        resumed_at: the time of the key frame that `skip_to` went to, if it passed over anything.
        first_keys: the timestamps of the first few key packets that were given.
        last_time: of the latest frame so far.
        end: when the picture ends, with any time for which its last frame is held.
        largest: the most bytes in a packet.
    """

    def __init__(self, container: InputContainer, path: Path, size: int, until: float = math.inf) -> None:
        self._container, self.path, self.size, self._until = container, path, size, until
        self.format = format_of(container)
        self.is_broadcast = self.format in BROADCAST
        self.states_length = self.format in _STATE_THEIR_LENGTH
        self.stream, self.clock, self.damage = picture_stream(container, path), Clock(container), Damage()
        self.codec = self.stream.codec_context.codec.canonical_name
        self.period = 1 / float(self.stream.guessed_rate or self.stream.average_rate or USUAL_FRAME_RATE)
        self._base = self.stream.time_base or Fraction(1)
        self._tick = float(self._base)
        self.first_time = (container.start_time or 0) / av.time_base
        self.resumed_at: float | None = None
        self.first_keys: list[int] = []
        self.last_time = self.end = -math.inf
        self.largest = 0
        self.is_read_through = False
        self._resumed: Iterator[av.Packet] | None = None

    @property
    def has_palette(self) -> bool:
        pixels = self.stream.codec_context.format
        return pixels is not None and pixels.has_palette

    @property
    def has_changed(self) -> bool:
        return self.path.stat().st_size != self.size

    def seconds[Stamps: (float, np.ndarray)](self, stamps: Stamps) -> Stamps:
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
        # A cycle of references would keep the decoder's threads until garbage is collected.
        packets, self._resumed = self._resumed or self._checked(), None
        for packet in packets:
            if packet.is_keyframe and packet.pts is not None and len(self.first_keys) < _FIRST_KEYS:
                self.first_keys.append(packet.pts)
            yield packet
            # Decoding times rise, and no frame is shown before its own.
            is_timed = packet.dts is not None and not packet.is_discard
            if is_timed and self.seconds(packet.dts or 0) - self.slack >= self._until:
                return

    def skip_to(self, time: float) -> Iterator[av.Packet]:
        """Move on to the last key packet by `time`, and give those passed over that may hold a header."""
        if self.clock.can_seek(time):
            self.resumed_at = time
            yield from self._keys_before(time)
            self.clock.seek(time)
        since_key: list[av.Packet] = []
        packets = self._checked()
        for packet in packets:
            if packet.pts is None or self.seconds(packet.pts) > time:
                since_key.append(packet)
                break
            if packet.is_keyframe and (since_key or self.resumed_at is not None):
                yield from (each for each in since_key if each.is_keyframe or each.has_sidedata("new_extradata"))
                since_key, self.resumed_at = [], self.seconds(packet.pts)
            since_key.append(packet)
        self._resumed = chain(since_key, packets)

    def _keys_before(self, time: float) -> Iterator[av.Packet]:
        """By the file's index: its first packet, and the last few key packets by `time`, in order."""
        stamps: list[int] = []
        with ignoring_damage():
            yield from islice(demux(self._container, self.stream), 1)
            self.clock.seek(time)  # Matroska's index is read only now
            index, stamp = self.stream.index_entries, round(time / self._tick)
            while len(stamps) < _KEYS_FOR_HEADERS and (found := index.search_timestamp(stamp - 1)) >= 0:
                stamp = min(index[found].timestamp, stamp - 1)
                stamps.append(stamp)
            for stamp in reversed(stamps):
                self._container.seek(stamp, stream=self.stream, backward=False)
                yield from islice(demux(self._container, self.stream), 1)

    def _checked(self) -> Iterator[av.Packet]:
        stream, damage = self.stream, self.damage
        # Any stream may show skipped bytes, or be the one that reaches a length which only the whole file states.
        needs_all = self.format not in _INDEX_EVERY_FRAME or not stream.duration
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
                    damage.skipped.add_other(packet)
                    continue
                if self.format not in _INDEX_EVERY_FRAME:
                    damage.skipped.add_picture(packet, time)
                if packet.pos and packet.pos + packet.size > self.size and self.has_changed:
                    return
                if skipped_bytes and time - max(self.last_time, 0) > longest_step:
                    raise Broken("frames are missing")
                skipped_bytes = False
                if not packet.is_discard:
                    self.end = max(self.end, packet_end)
                if packet.size:
                    if packet.is_corrupt:
                        damage.errors.append(time)
                    self.last_time = self.last_time if packet.is_discard else max(self.last_time, time)
                    last, self.largest = packet, max(self.largest, packet.size)
                    yield packet
        except av.FFmpegError as error:
            raise_if_out_of_memory(error)
            raise Broken(error.strerror) from error
        if not self.has_changed:
            self.is_read_through = True
            self._check_ending(last, reach, read_to)

    def _check_ending(self, last: av.Packet | None, reach: float, read_to: int) -> None:
        """`reach` is the latest time of any packet, and `read_to` the byte after the last, in Matroska."""
        stream = self.stream
        indexed = stream.index_entries[-1] if len(stream.index_entries) else None
        is_cut = self.format == "mov" and indexed and indexed.pos + indexed.size > self.size
        if is_cut or (last and last.is_corrupt):
            raise Broken("the file ends before its last frame does")
        if not self.states_length or last is None:
            return
        if self.format == "avi" and indexed and indexed.size and (last.dts or 0) < indexed.timestamp:
            raise Broken("frames are missing, and those after them come too early")  # AVI keeps time by counting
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
