"""Streaming a file's frames in display order, with rising times, and knowing when the file broke."""

import heapq
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer

from avsal.core.errors import AvsalError, notices
from avsal.media.container import MAX_FRAME_RATE, demux, open_container, picture_stream, too_fast

TimedFrame = tuple[float, av.VideoFrame]
CLOCK_RESET = 0.5  # seconds; a larger step back is the join of two recordings
_REORDER_DEPTH = 16  # the most frames that H.264 may hold back
_STATE_THEIR_LENGTH = {"mov", "matroska", "avi", "flv", "mxf"}
_BROADCAST = {"mpegts", "mpeg"}


class _Broken(Exception):
    """The stream cannot be followed further."""


def decode_frames(path: Path, *, threads: int = 0, keep_partial: bool = False) -> Iterator[TimedFrame]:
    """Yield (seconds on the container's clock, frame). Damage raises, or with `keep_partial` ends the stream."""
    with open_container(path) as container:
        stream = picture_stream(container, path)
        stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", threads
        period = 1 / float(stream.guessed_rate or stream.average_rate or 25)
        frames = _checked_frames(container, stream, path, period)
        # AVI stores no display times, so frames that were reordered carry each other's.
        stamped = _sorted_stamps(frames) if _kind(container) in ("avi", "asf") else ((f.time, f) for f in frames)
        count, time, first = 0, 0.0, 0.0
        try:
            for count, (time, frame) in enumerate(_rising(stamped, period), 1):
                first = time if count == 1 else first
                if count > MAX_FRAME_RATE * (time - first + 0.5):
                    raise too_fast(path)
                yield time, frame
        except _Broken as error:
            problem = f"{path}: is damaged or cut short after {time:.2f} s, frame {count} ({error})"
            if not keep_partial or not count:
                raise AvsalError(f"{problem}; copy it again, or use --keep-partial for what comes before") from error
            notices.warning(f"{problem}; kept what comes before")


def _kind(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def _checked_frames(
    container: InputContainer, stream: av.VideoStream, path: Path, period: float
) -> Iterator[av.VideoFrame]:
    kind = _kind(container)
    reach = last_sent = last_shown = read_to = 0.0
    started = concealed = torn = skipped_bytes = False
    longest_step = period * (9.5 if stream.codec_context.has_b_frames else 1.5)  # reordered frames are sent early
    by_stream = bool(stream.duration) or kind not in _STATE_THEIR_LENGTH
    try:
        for packet in demux(container, stream) if by_stream else demux(container):
            stamp = packet.dts if packet.pts is None else packet.pts
            time = reach if stamp is None else float(stamp * packet.time_base)
            reach = max(reach, time + float((packet.duration or 0) * packet.time_base) if packet.size else 0)
            if kind == "matroska" and packet.pos and "alpha_mode" not in stream.metadata:
                # This demuxer steps over damage without a word: bytes go missing, and time with them.
                skipped_bytes |= 0 < read_to < packet.pos - 1024
                read_to = max(read_to, packet.pos) + packet.size
            if packet.stream is not stream:
                continue
            if packet.size:
                if skipped_bytes and time - last_sent > longest_step:
                    raise _Broken("frames are missing")
                torn, skipped_bytes = packet.is_corrupt, False
                last_sent = last_sent if packet.is_discard else max(last_sent, time)
            try:
                frames = stream.decode(packet)
            except av.InvalidDataError:
                if started or kind not in _BROADCAST:
                    raise
                continue
            for frame in frames:
                if frame.is_corrupt and not concealed:
                    concealed = True
                    notices.warning(f"{path}: the picture has errors from {frame.time or 0:.2f} s; they were concealed")
                started, last_shown = True, max(last_shown, frame.time or 0)
                yield frame
    except av.FFmpegError as error:
        raise _Broken(error.strerror) from error
    last = stream.index_entries[-1] if kind == "mov" and len(stream.index_entries) else None
    if torn or (last and last.pos + last.size > path.stat().st_size):
        raise _Broken("the file ends before its last frame does")
    if kind in _STATE_THEIR_LENGTH:
        slack, promised = max(0.15, 3.5 * period), _promised_end(container, stream)
        if reach < promised - slack or last_shown < last_sent - slack:
            raise _Broken(f"it should run to {max(promised, last_sent):.2f} s")


def _promised_end(container: InputContainer, stream: av.VideoStream) -> float:
    if not stream.duration or not stream.time_base:
        return (container.duration or 0) / av.time_base
    if _kind(container) == "avi":  # FFmpeg shrinks a truncated AVI's duration, but not its frame count
        return float(stream.frames * stream.time_base) if stream.frames < 2**30 else 0.0
    # Some writers count the duration from zero and some from the first frame: take the lenient reading.
    return float((min(stream.start_time or 0, 0) + stream.duration) * stream.time_base)


def _sorted_stamps(frames: Iterator[av.VideoFrame]) -> Iterator[tuple[float | None, av.VideoFrame]]:
    waiting: deque[av.VideoFrame] = deque()
    times: list[float] = []
    broken = None
    try:
        for frame in frames:
            waiting.append(frame)
            if frame.time is not None:
                heapq.heappush(times, frame.time)
            if len(waiting) > _REORDER_DEPTH:
                yield heapq.heappop(times) if times else None, waiting.popleft()
    except _Broken as error:
        broken = error
    for frame in waiting:
        yield heapq.heappop(times) if times else None, frame
    if broken:
        raise broken


def _rising(stamped: Iterator[tuple[float | None, av.VideoFrame]], period: float) -> Iterator[TimedFrame]:
    previous, offset = None, 0.0
    for stamp, frame in stamped:
        if previous is None:
            time = stamp or 0.0
        elif stamp is None:
            time = previous + period
        else:
            if stamp + offset < previous - CLOCK_RESET:
                offset = previous + period - stamp
            time = max(stamp + offset, previous + 1e-4)
        previous = time
        yield time, frame
