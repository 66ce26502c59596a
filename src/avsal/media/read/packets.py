"""The packets of a picture stream, from its start or from a key frame."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from avsal.core.memory import raise_if_out_of_memory
from avsal.media.read.clock import Clock
from avsal.media.read.completeness import STATE_THEIR_LENGTH, Completeness
from avsal.media.read.container import BROADCAST, USUAL_FRAME_RATE, demux, format_of, ignoring_damage, picture_stream
from avsal.media.read.damage import Broken, Damage

_INDEX_EVERY_FRAME = {"mov", "avi"}
_SLACK_SECONDS, _SLACK_FRAMES = 0.15, 3.5  # by which a whole file may fall short of its stated length
_MOST_REORDERED = 8  # frames by which one may be sent early
_FIRST_KEYS = 3
_KEYS_FOR_HEADERS = 100  # an indexed file should need none, so the cost of reading them is bounded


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
        self.states_length = self.format in STATE_THEIR_LENGTH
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
        packets, self._resumed = self._resumed or self._read(), None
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
        packets = self._read()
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

    def _read(self) -> Iterator[av.Packet]:
        stream, skipped = self.stream, self.damage.skipped
        completeness = Completeness(self._container, stream, self.path)
        is_indexed = self.format in _INDEX_EVERY_FRAME
        reordering = _MOST_REORDERED * self.period if stream.codec_context.has_b_frames else 0
        reach, last = 0.0, None
        try:
            # Any stream may show skipped bytes, or be the one that reaches a length which only the whole file states.
            for packet in self.clock.packets(stream if is_indexed and stream.duration else None):
                stamp, tick = packet.dts if packet.pts is None else packet.pts, float(packet.time_base)
                time = reach if stamp is None else stamp * tick
                packet_end = time + (packet.duration or 0) * tick
                reach = max(reach, packet_end)
                completeness.add(packet)
                if not is_indexed:
                    skipped.add(packet, time, is_picture=packet.stream is stream)
                if packet.stream is not stream:
                    continue
                if packet.pos and packet.pos + packet.size > self.size and self.has_changed:
                    return
                step = time - max(self.last_time, 0)
                completeness.check_picture(packet, follows_gap=step > self.longest_step + reordering)
                if not packet.is_discard:
                    self.end = max(self.end, packet_end)
                if packet.size:
                    self._note(packet, time)
                    last = packet
                    yield packet
        except av.FFmpegError as error:
            raise_if_out_of_memory(error)
            raise Broken(error.strerror) from error
        if last is not None and not self.has_changed:
            self.is_read_through = True
            self.end = completeness.check_ending(last, self.end, reach + self.slack)

    def _note(self, picture: av.Packet, time: float) -> None:
        self.largest = max(self.largest, picture.size)
        if not picture.is_discard:
            self.last_time = max(self.last_time, time)
        if picture.is_corrupt:
            self.damage.errors.append(time)
