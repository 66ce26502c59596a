"""Decoding packets into frames that each have their true display time."""

import bisect
import math
from collections import deque
from collections.abc import Iterator

import av

from avsal.media.picture_packets import Broken, PicturePackets

StampedFrame = tuple[int | None, av.VideoFrame]  # with its timestamp in the stream's ticks, if it has one
_REORDER_DEPTH = 16  # the most frames that H.264 may hold back


class OrderedDecoder:
    """Gives the nth frame the nth smallest timestamp.

    AVI stores no display times, so frames that were reordered carry each other's, and so do those of any file that
    was copied from one. A frame waits only while a smaller timestamp may still come, so other files hold none back.
    """

    def __init__(self, codec: av.VideoCodecContext, packets: PicturePackets) -> None:
        """`packets` is told of the errors that decoding gets past."""
        self._codec, self._packets = codec, packets
        self._inside: list[int] = []  # sorted timestamps that went into the decoder and have not come out
        self._waiting: deque[av.VideoFrame] = deque()
        self._stamps: list[int] = []  # sorted, of the waiting frames
        self._has_begun = False

    def feed(self, packet: av.Packet, *, may_skip: bool = False) -> Iterator[StampedFrame]:
        """The frames that are ready after this packet. With `may_skip`, it is decoded only if others refer to it."""
        if packet.pts is not None and not (packet.is_discard or may_skip):
            bisect.insort(self._inside, packet.pts)
        self._codec.skip_frame = "NONREF" if may_skip else "DEFAULT"
        self._decode(packet)
        return self._release(-math.inf if packet.dts is None else packet.dts)

    def drain(self) -> Iterator[StampedFrame]:
        """The frames that remain. The decoder is then ready for another key frame."""
        try:
            self._decode(None)
        finally:
            self._inside.clear()
            yield from self._release(math.inf)
        self._codec.flush_buffers()

    def _decode(self, packet: av.Packet | None) -> None:
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError as error:
            # A broadcast is tuned into at any byte, and goes on after a fault in reception.
            if not (isinstance(error, av.InvalidDataError) and self._packets.is_broadcast):
                raise Broken(error.strerror) from error
            self._packets.saw_errors |= self._has_begun
            return
        for frame in frames:
            self._has_begun = True
            self._waiting.append(frame)
            if frame.pts is not None:
                bisect.insort(self._stamps, frame.pts)
                if frame.pts in self._inside:
                    self._inside.remove(frame.pts)
            if frame.is_corrupt:
                self._packets.concealed.append(self._packets.seconds(frame.pts or 0))

    def _release(self, decoded_to: float) -> Iterator[StampedFrame]:
        """No packet to come has a timestamp under `decoded_to`."""
        while self._waiting:
            if self._waiting[0].pts is None:
                yield None, self._waiting.popleft()
                continue
            smallest_to_come = min([decoded_to, *self._inside[:1]])
            if self._stamps[0] > smallest_to_come and len(self._waiting) <= _REORDER_DEPTH:
                return
            stamp = self._stamps.pop(0)
            del self._inside[: bisect.bisect_left(self._inside, stamp)]  # these packets gave no frame
            yield stamp, self._waiting.popleft()
