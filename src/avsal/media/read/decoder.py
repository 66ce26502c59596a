"""Decoding packets into frames that each have their true display time."""

import bisect
import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

import av

from avsal.core.memory import OUT_OF_MEMORY, raise_if_out_of_memory
from avsal.media.read.container import ignoring_damage
from avsal.media.read.damage import Broken
from avsal.media.read.packets import PicturePackets

StampedFrame = tuple[int | None, av.VideoFrame]  # with its timestamp in the stream's ticks, if it has one
REORDER_DEPTH = 16  # the most frames that H.264 may hold back
MOST_THREADS = 16  # FFmpeg advises against more
MOST_PIXELS_AT_ONCE = 2 * 7680 * 4320  # over all threads, since each holds whole frames
# Codecs whose key packets can carry a header that later ones need.
_HEADERS_IN_PACKETS = {"h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4"}


class DecoderSettings(NamedTuple):
    threads: int
    skips_loop_filter: bool = False


class OrderedDecoder:
    """One FFmpeg decoder. It gives the nth frame the nth smallest timestamp.

    AVI stores no display times, so frames that were reordered carry each other's, and so do those of any file that
    was copied from one. A frame waits only while a smaller timestamp may still come, so other files hold none back.
    """

    def __init__(self, packets: PicturePackets, settings: DecoderSettings) -> None:
        """`packets` is told of the errors that decoding gets past."""
        self._packets = packets
        self._codec = codec = packets.stream.codec_context
        frames_at_once = max(MOST_PIXELS_AT_ONCE // max(codec.width * codec.height, 1), 2)
        codec.thread_type = "AUTO"
        codec.thread_count = min(settings.threads, MOST_THREADS, frames_at_once)
        if settings.skips_loop_filter:
            codec.options = {**codec.options, "skip_loop_filter": "all"}
        self._inside: list[int] = []  # sorted timestamps that went into the decoder and have not come out
        self._waiting: deque[av.VideoFrame] = deque()
        self._stamps: list[int] = []  # sorted, of the waiting frames
        self._has_begun = False

    def read_headers(self, packets: Iterable[av.Packet]) -> None:
        """Take in the headers of packets that are passed over, without decoding their pictures."""
        self._codec.skip_frame = "ALL"
        for packet in packets:
            if self._packets.codec in _HEADERS_IN_PACKETS:
                with ignoring_damage():  # it matters only where pictures are wanted
                    self._codec.decode(packet)
        self._codec.flush_buffers()
        self._codec.skip_frame = "DEFAULT"

    def frames(self) -> Generator[StampedFrame]:
        """In display order. If the file is broken, the frames before the damage come first, and then `Broken`."""
        try:
            for packet in self._packets_then_end():
                self._decode(packet)
                if packet is not None and packet.dts is not None:
                    yield from self._release(packet.dts)
                else:
                    yield from self._release(-math.inf)
        except Broken:
            yield from self._release_all()
            raise
        yield from self._release_all()

    def _packets_then_end(self) -> Iterator[av.Packet | None]:
        """None draws out the frames that the decoder still holds."""
        try:
            yield from self._packets
        except Broken:
            yield None
            raise
        yield None

    def _decode(self, packet: av.Packet | None) -> None:
        if packet is not None and packet.pts is not None and not packet.is_discard:
            bisect.insort(self._inside, packet.pts)
        try:
            frames = self._codec.decode(packet)
        except av.BlockingIOError as error:  # its threads found no room for their stacks
            raise MemoryError(OUT_OF_MEMORY) from error
        except av.FFmpegError as error:
            raise_if_out_of_memory(error)
            # A broadcast is tuned into at any byte, and goes on after a fault in reception.
            if not (isinstance(error, av.InvalidDataError) and self._packets.is_broadcast):
                raise Broken(error.strerror) from error
            if self._has_begun:
                self._packets.damage.errors.append(self._packets.last_time)
            return
        for frame in frames:
            self._has_begun = True
            self._waiting.append(frame)
            if frame.pts is not None:
                bisect.insort(self._stamps, frame.pts)
                if frame.pts in self._inside:
                    self._inside.remove(frame.pts)

    def _release_all(self) -> Iterator[StampedFrame]:
        self._inside.clear()
        return self._release(math.inf)

    def _release(self, decoded_to: float) -> Iterator[StampedFrame]:
        """No packet to come has a timestamp under `decoded_to`."""
        while self._waiting:
            if self._waiting[0].pts is None:
                yield None, self._waiting.popleft()
                continue
            smallest_to_come = min([decoded_to, *self._inside[:1]])
            if self._stamps[0] > smallest_to_come and len(self._waiting) <= REORDER_DEPTH:
                return
            stamp = self._stamps.pop(0)
            del self._inside[: bisect.bisect_left(self._inside, stamp)]  # these packets gave no frame
            yield stamp, self._waiting.popleft()
