"""Streaming a file's frames in display order, with rising times, and knowing when the file broke."""

import bisect
import math
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.media.container import BROADCAST, MAX_FRAME_RATE, open_container, too_fast
from avsal.media.picture_packets import Broken, PicturePackets

TimedFrame = tuple[float, av.VideoFrame]
_REORDER_DEPTH = 16  # the most frames that H.264 may hold back
_LEAST_STEP = 1e-4  # seconds put between frames whose timestamps do not rise
_MICROSECOND = Fraction(1, 10**6)
# Codecs in which each packet holds one shown frame, given whole frames from a key frame on.
_FRAME_PER_PACKET = {"h264", "hevc", "vp9", "av1", "mpeg2video", "mjpeg", "prores", "dnxhd", "ffv1", "rawvideo"}


def decode_frames(path: Path, context: Context, *, keep_partial: bool = False) -> Iterator[TimedFrame]:
    """Yield (seconds on the container's clock, frame). Damage raises, or with `keep_partial` ends the stream.

    `shown_for` gives how long the last frame lasts.
    """
    with open_container(path) as container:
        packets = PicturePackets(container, path)
        decoder = _Decoder(packets, context.threads)
        count, first_time, gaps = 0, 0.0, []
        held: TimedFrame | None = None  # one frame behind, so that the last can be told its length
        try:
            for time, frame in _rising(decoder.frames(), packets.period):
                count += 1
                if held is None:
                    first_time = time
                else:
                    if packets.format in BROADCAST and time - held[0] > 1.5 * packets.period:
                        gaps.append((held[0], time))
                    yield held
                if count > MAX_FRAME_RATE * (time - first_time + 0.5):
                    raise too_fast(path)
                held = time, frame
            end = packets.end
        except Broken as error:
            end = held[0] if held else 0.0
            problem = f"{path}: is damaged or cut short after {end:.2f} s, frame {count} ({error})"
            if not keep_partial or not count:
                raise AvsalError(f"{problem}; copy it again, or use --keep-partial for what comes before") from error
            context.notify(f"{problem}; kept what comes before")
        if damage := _describe_damage(packets, decoder.first_concealed, gaps):
            context.notify(f"{path}: {damage}")
        if held:
            time, frame = held
            set_shown_for(frame, end - time if end - time > _LEAST_STEP else packets.period)
            yield held


def shown_for(frame: av.VideoFrame) -> float:
    """Seconds; 0 if unknown. Only a film's last frame needs this: the others last until the next."""
    return float(frame.duration * frame.time_base) if frame.duration and frame.time_base else 0.0


def set_shown_for(frame: av.VideoFrame, seconds: float) -> None:
    frame.time_base, frame.duration = _MICROSECOND, round(seconds * _MICROSECOND.denominator)


def packet_times(path: Path) -> np.ndarray | None:
    """Each frame's time without decoding it, or None where only decoding can tell which packets show a frame."""
    with open_container(path) as container:
        packets = PicturePackets(container, path)
        if packets.stream.codec_context.codec.canonical_name not in _FRAME_PER_PACKET:
            return None
        try:
            seen = [(packet.pts, packet.is_keyframe, packet.is_discard) for packet in packets]
        except Broken:
            return None
    if not seen or any(stamp is None for stamp, _, _ in seen) or packets.clock.joins or packets.saw_errors:
        return None
    stamps, is_key, is_hidden = np.array(seen).T
    times = packets.seconds(np.sort(stamps[is_hidden == 0]))
    opens_cleanly = is_key[0] and stamps[0] == stamps.min()
    steps = np.diff(times)
    # A broadcast may turn to sending single fields at any point, which halves its steps.
    least_step = 0.9 * steps.max(initial=0) if packets.format in BROADCAST else _LEAST_STEP
    return times if opens_cleanly and (steps > least_step).all() else None


class _Decoder:
    """Gives the nth frame the nth smallest timestamp.

    AVI stores no display times, so frames that were reordered carry each other's, and so do those of any file that
    was copied from one. A frame waits only while a smaller timestamp may still come, so other files hold none back.
    """

    def __init__(self, packets: PicturePackets, threads: int) -> None:
        self._packets, self._stream = packets, packets.stream
        self._stream.codec_context.thread_type, self._stream.codec_context.thread_count = "AUTO", threads
        self._inside: list[int] = []  # sorted timestamps that went into the decoder and have not come out
        self._waiting: deque[av.VideoFrame] = deque()
        self._stamps: list[int] = []  # sorted, of the waiting frames
        self._last_shown = -math.inf
        self.first_concealed: float | None = None

    def frames(self) -> Iterator[tuple[float | None, av.VideoFrame]]:
        packets, broken = self._packets, None
        try:
            for packet in packets:
                self._decode(packet)
                yield from self._release(-math.inf if packet.dts is None else packet.dts)
        except Broken as error:
            broken = error
        try:
            self._decode(None)
        except Broken as error:
            broken = broken or error
        self._inside.clear()
        yield from self._release(math.inf)
        if broken:
            raise broken
        if packets.states_length and self._last_shown < packets.last_time - packets.slack:
            raise Broken(f"it should run to {packets.last_time:.2f} s")

    def _decode(self, packet: av.Packet | None) -> None:
        if packet is not None and packet.pts is not None and not packet.is_discard:
            bisect.insort(self._inside, packet.pts)
        try:
            frames = self._stream.decode(packet)
        except av.FFmpegError as error:
            # A broadcast is tuned into at any byte, and goes on after a fault in reception.
            if not isinstance(error, av.InvalidDataError) or self._packets.format not in BROADCAST:
                raise Broken(error.strerror) from error
            self._packets.saw_errors |= self._last_shown > -math.inf
            return
        for frame in frames:
            self._waiting.append(frame)
            if frame.pts is not None:
                bisect.insort(self._stamps, frame.pts)
                if frame.pts in self._inside:
                    self._inside.remove(frame.pts)
            if frame.is_corrupt and self.first_concealed is None:
                self.first_concealed = self._packets.seconds(frame.pts or 0)

    def _release(self, decoded_to: float) -> Iterator[tuple[float | None, av.VideoFrame]]:
        """No packet to come has a timestamp under `decoded_to`."""
        while self._waiting:
            if self._waiting[0].pts is None:
                yield None, self._waiting.popleft()
                continue
            smallest_to_come = min([decoded_to, *self._inside[:1]])
            if self._stamps[0] > smallest_to_come and len(self._waiting) <= _REORDER_DEPTH:
                return
            stamp = self._stamps.pop(0)
            del self._inside[: bisect.bisect(self._inside, stamp - 1)]  # these packets gave no frame
            self._last_shown = self._packets.seconds(stamp)
            yield self._last_shown, self._waiting.popleft()


def _rising(stamped: Iterator[tuple[float | None, av.VideoFrame]], period: float) -> Iterator[TimedFrame]:
    previous = None
    for stamp, frame in stamped:
        if previous is None:
            time = stamp or 0.0
        else:
            time = previous + period if stamp is None else max(stamp, previous + _LEAST_STEP)
        previous = time
        yield time, frame


def _describe_damage(packets: PicturePackets, first_concealed: float | None, gaps: list[tuple[float, float]]) -> str:
    """What the user should know of errors that decoding got past. `gaps` are the times around each long step."""
    joins, period = packets.clock.joins, packets.period
    holes = [(start, end) for start, end in gaps if not any(start - period <= join <= end + period for join in joins)]
    said = []
    if holes and (packets.saw_errors or first_concealed is not None):
        lost = sum(round((end - start) / period) - 1 for start, end in holes)
        said.append(f"{lost} frame(s) are lost from {holes[0][0]:.2f} s on, and get no map")
    if first_concealed is not None:
        said.append(f"the picture has errors from {first_concealed:.2f} s, which were concealed")
    return "; ".join(said)
