"""One clock for all of a file's streams.

Recordings that were joined end to end each bring their own timestamps. Every reader of a file takes its packets from
`packets`, which moves each recording's streams by one common offset, so picture and sound cannot drift apart.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from avsal.media.read.container import BROADCAST, demux, format_of, ignoring_damage

# All in seconds.
LONGEST_BROADCAST_GAP = 10.0  # a longer one in a transport or program stream is a jump of its clock, as in FFmpeg
STEP_BACK = 0.1  # a longer step back in decoding time starts another recording
INTERLEAVE = 2.0  # how far apart the streams of one moment may lie in a file
LONGEST_LEAD = 1.0  # from decoding a frame of a program stream to showing it

MOST_HELD_PACKETS = 5000
MOST_DAMAGED_STAMPS = 2
_CANNOT_JUMP = {"mov", "avi", "mxf"}  # these count time by adding durations
_INDEXED = {*_CANNOT_JUMP, "matroska"}


@dataclass
class _Extent:
    """What one stream covers of one recording, in seconds on that recording's own clock."""

    start: float = math.inf
    end: float = -math.inf
    decoded_at: float = -math.inf  # of its latest packet
    first_lead: float | None = None  # by which its first packet is decoded before it is shown


@dataclass
class _Recording:
    first: float  # decoding times: of its first packet, and of its latest
    latest: float
    extents: dict[int, _Extent] = field(default_factory=dict)  # by stream
    packets: int = 0
    offset: float | None = None  # unknown until each stream has had time to reach it


class Clock:
    """Mends the times of one pass through a file.

    Attributes:
        joins: when each recording after the first begins, on the mended clock.
    """

    def __init__(self, container: InputContainer) -> None:
        self._container = container
        self._is_broadcast = format_of(container) in BROADCAST
        self._is_program_stream = format_of(container) == "mpeg"
        self._longest_gap = LONGEST_BROADCAST_GAP if self._is_broadcast else math.inf
        self._newest: _Recording | None = None
        self._recording_of: dict[int, _Recording] = {}  # by stream
        # Those two, as they stood when the newest recording began.
        self._previous_newest: _Recording | None = None
        self._previous_of: dict[int, _Recording] = {}
        self.joins: list[float] = []
        self._bytes: dict[int, tuple[int, int]] = {}  # where each stream's first and latest packets began

    def can_seek(self, time: float) -> bool:
        """Whether `seek` moves. A broadcast has no index, and its joins can be found only by reading through them."""
        start = (self._container.start_time or 0) / av.time_base
        return format_of(self._container) in _INDEXED and time - INTERLEAVE > start

    def seek(self, time: float) -> None:
        """Go to a key frame well before `time`, where the file has an index. Others are read from their start."""
        if self.can_seek(time):
            with ignoring_damage():
                # By the picture's key frames, which are all that some indexes list.
                self._container.seek(round((time - INTERLEAVE) * av.time_base))

    def packets(self, only: Stream | None = None) -> Iterator[av.Packet]:
        """The packets of one stream, or of all, in the order of the file. Some may be empty."""
        if format_of(self._container) in _CANNOT_JUMP:
            for stream in self._container.streams:
                stream.discard = Discard.default if only in (None, stream) else Discard.all
            return demux(self._container) if only is None else demux(self._container, only)
        mended = self._mend(demux(self._container))
        return mended if only is None else (packet for packet in mended if packet.stream is only)

    def last_byte_with(self, stream: Stream) -> float:
        """How far into the file `stream`, or any that ran beside it, has been read. Infinite if that is not watched."""
        _, own_last = self._bytes.get(stream.index, (0, math.inf))
        return max([own_last, *(last for first, last in self._bytes.values() if first <= own_last)])

    def _mend(self, packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
        held: list[tuple[av.Packet, _Recording | None]] = []
        for packet in packets:
            if packet.pos:
                first_byte, _ = self._bytes.get(packet.stream_index, (packet.pos, 0))
                self._bytes[packet.stream_index] = first_byte, packet.pos
            if self._undoes_jump(packet):
                self._forget_newest(held)
            recording = self._find_recording(packet)
            if recording is None and _is_timed(packet):
                yield from self._release(held)
                recording = self._begin_recording(_decoding_time(packet))
            if recording is not None:
                self._note(packet, recording)
            held.append((packet, recording))
            newest = self._newest
            is_waiting = newest and newest.offset is None and newest.latest - newest.first < INTERLEAVE
            if not is_waiting or len(held) > MOST_HELD_PACKETS:
                yield from self._release(held)
        yield from self._release(held)

    def _find_recording(self, packet: av.Packet) -> _Recording | None:
        """None if the packet has no time of its own, or belongs to no recording so far."""
        newest, own = self._newest, self._recording_of.get(packet.stream_index)
        if newest is None or not _is_timed(packet):
            return None
        time = _decoding_time(packet)
        fits_newest = abs(time - newest.latest) <= self._longest_gap
        if own is None:
            return newest if fits_newest else None
        extent = own.extents[packet.stream_index]
        # Outside broadcasts, decoding times may be guesses that waver between key frames.
        steps_back = time < extent.decoded_at - STEP_BACK and (self._is_broadcast or packet.is_keyframe)
        carries_on = not steps_back and time <= own.latest + self._longest_gap
        if own is newest:
            return own if carries_on else None
        belongs_to_older = newest.offset is None and time - extent.end < abs(time - newest.latest)
        if carries_on and (belongs_to_older or not fits_newest):
            return own
        return newest if fits_newest else None

    def _undoes_jump(self, packet: av.Packet) -> bool:
        """Whether the newest recording was only a damaged timestamp or two, after which this stream carries on."""
        newest, index = self._newest, packet.stream_index
        if not (newest and newest.offset is None and list(newest.extents) == [index] and _is_timed(packet)):
            return False
        old = self._previous_of.get(index)
        step = _decoding_time(packet) - old.extents[index].decoded_at if old else math.inf
        return newest.packets <= MOST_DAMAGED_STAMPS and 0 <= step < INTERLEAVE

    def _forget_newest(self, held: list[tuple[av.Packet, _Recording | None]]) -> None:
        for packet, recording in held:
            if recording is self._newest:
                packet.pts = packet.dts = None
                self._recording_of[packet.stream_index] = self._previous_of[packet.stream_index]
        self._newest = self._previous_newest

    def _begin_recording(self, time: float) -> _Recording:
        self._previous_of, self._previous_newest = dict(self._recording_of), self._newest
        self._newest = _Recording(time, time, offset=None if self._newest else 0.0)
        return self._newest

    def _note(self, packet: av.Packet, recording: _Recording) -> None:
        self._recording_of[packet.stream_index] = recording
        extent, tick = recording.extents.setdefault(packet.stream_index, _Extent()), float(packet.time_base)
        shown_at = _decoding_time(packet) if packet.pts is None else packet.pts * tick
        if self._is_program_stream:
            # Few of its frames state when they are shown, and FFmpeg guesses the last from the next recording.
            lead = shown_at - _decoding_time(packet)
            extent.first_lead = lead if extent.first_lead is None else extent.first_lead
            shown_at = _decoding_time(packet) + extent.first_lead
            packet.pts = packet.pts if lead < LONGEST_LEAD else None
        extent.start = min(extent.start, shown_at)
        extent.end = max(extent.end, shown_at + (packet.duration or 0) * tick)
        if packet.dts is not None:
            extent.decoded_at = packet.dts * tick
        recording.packets += 1
        recording.latest = max(recording.latest, _decoding_time(packet))

    def _release(self, held: list[tuple[av.Packet, _Recording | None]]) -> Iterator[av.Packet]:
        if self._newest and self._newest.offset is None:
            self._place(self._newest)
        for packet, recording in held:
            if recording and recording.offset:
                ticks = round(recording.offset / packet.time_base)
                packet.pts = None if packet.pts is None else packet.pts + ticks
                packet.dts = None if packet.dts is None else packet.dts + ticks
            yield packet
        held.clear()

    def _place(self, recording: _Recording) -> None:
        """As early as it can go without any stream overlapping its own past."""
        ends = {index: old.extents[index].end + (old.offset or 0) for index, old in self._previous_of.items()}
        starts = {index: extent.start for index, extent in recording.extents.items()}
        if ends.keys() <= starts.keys():
            recording.offset = max(end - starts[index] for index, end in ends.items())
        else:  # a stream has not begun yet, and may do so at any moment
            recording.offset = max(ends.values()) - min(starts.values())
        self.joins.append(min(starts.values()) + recording.offset)


def _is_timed(packet: av.Packet) -> bool:
    """Subtitles and data come too seldom, and too loosely timed, to show a jump."""
    is_picture_or_sound = isinstance(packet.stream, av.VideoStream | av.AudioStream)
    return is_picture_or_sound and (packet.dts is not None or packet.pts is not None)


def _decoding_time(packet: av.Packet) -> float:
    return (packet.pts if packet.dts is None else packet.dts) * float(packet.time_base)  # type: ignore[operator]
