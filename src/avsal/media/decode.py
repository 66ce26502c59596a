"""Streaming a file's frames in display order, with rising times, and knowing when the file broke."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import TypeVar

import av
import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.media.container import MAX_FRAME_RATE, VideoInfo, open_container, too_fast
from avsal.media.excerpt import WHOLE, Excerpt
from avsal.media.frame_order import OrderedDecoder, StampedFrame
from avsal.media.lanes import MOST_DECODER_THREADS, glimpses
from avsal.media.picture_packets import Broken, PicturePackets
from avsal.media.thinning import Glimpse

TimedFrame = tuple[float, av.VideoFrame]
Item = TypeVar("Item")
_LEAST_STEP = 1e-4  # seconds put between frames whose timestamps do not rise
_LONGEST_TAIL = 2**16  # bytes that may follow a broadcast's last packet
_MICROSECOND = Fraction(1, 10**6)
# Codecs in which each packet holds one shown frame, given whole frames from a key frame on.
_FRAME_PER_PACKET = {"h264", "hevc", "vp9", "av1", "mpeg2video", "mjpeg", "prores", "dnxhd", "ffv1", "rawvideo"}


def decode_frames(
    path: Path, context: Context, excerpt: Excerpt = WHOLE, *, keep_partial: bool = False
) -> Iterator[TimedFrame]:
    """Yield (seconds on the container's clock, frame), decoded exactly. `shown_for` tells how long the last lasts.

    Damage raises, or with `keep_partial` ends the stream.
    """
    with open_container(path) as container:
        packets = PicturePackets(container, path, excerpt)
        yield from _timed(_exact_frames(packets, context), packets, context, keep_partial, set_shown_for)


def decode_glimpses(
    path: Path, info: VideoInfo, context: Context, excerpt: Excerpt = WHOLE, *, keep_partial: bool = False
) -> Generator[tuple[float, Glimpse]]:
    """The same frames at the same times, but only as much of each as analysis needs."""
    with open_container(path) as container:
        packets = PicturePackets(container, path, excerpt)
        yield from _timed(glimpses(packets, info, context), packets, context, keep_partial, lambda *_: None)


def shown_for(frame: av.VideoFrame) -> float:
    """Seconds; 0 if unknown. Only a film's last frame needs this: the others last until the next."""
    return float(frame.duration * frame.time_base) if frame.duration and frame.time_base else 0.0


def set_shown_for(frame: av.VideoFrame, seconds: float) -> None:
    frame.time_base, frame.duration = _MICROSECOND, round(seconds * _MICROSECOND.denominator)


def packet_times(path: Path, excerpt: Excerpt = WHOLE) -> np.ndarray | None:
    """Each frame's time without decoding it, or None where only decoding can tell which packets show a frame."""
    with open_container(path) as container:
        packets = PicturePackets(container, path, excerpt)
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
    least_step = 0.9 * steps.max(initial=0) if packets.is_broadcast else _LEAST_STEP
    if not (opens_cleanly and (steps > least_step).all()):
        return None
    return np.array([time for time, _ in _within(((time, None) for time in times.tolist()), packets)])


def _exact_frames(packets: PicturePackets, context: Context) -> Generator[StampedFrame]:
    codec = packets.stream.codec_context
    codec.thread_type, codec.thread_count = "AUTO", min(context.share, MOST_DECODER_THREADS)
    decoder = OrderedDecoder(codec, packets)
    try:
        for packet in packets:
            yield from decoder.feed(packet)
    except Broken:
        yield from decoder.drain()
        raise
    yield from decoder.drain()


def _timed(
    stamped: Generator[tuple[int | None, Item]],
    packets: PicturePackets,
    context: Context,
    keep_partial: bool,
    tell_length: Callable[[Item, float], None],
) -> Iterator[tuple[float, Item]]:
    """The excerpt's frames with their times. The last is told how long it lasts."""
    count, first_time, gaps = 0, 0.0, []
    held: tuple[float, Item] | None = None  # one frame behind, since any may be the last
    try:
        with closing(stamped):
            for count, (time, item) in enumerate(_within(_rising(stamped, packets), packets), 1):
                if held is None:
                    first_time = time
                else:
                    if packets.is_broadcast and time - held[0] > packets.longest_step:
                        gaps.append((held[0], time))
                    yield held
                if count > MAX_FRAME_RATE * (time - first_time + 0.5):
                    raise too_fast(packets.path)
                held = time, item
        end = min(packets.end, packets.excerpt.end)
    except Broken as error:
        end = held[0] if held else 0.0
        problem = f"{packets.path}: is damaged or cut short after {end:.2f} s, frame {count} ({error})"
        if not keep_partial or held is None:
            raise AvsalError(f"{problem}; copy it again, or use --keep-partial for what comes before") from error
        context.notify(f"{problem}; kept what comes before")
    if held is None:
        raise AvsalError(f"{packets.path}: shows no frame between --start and --end; choose times within it")
    if damage := _describe_damage(packets, gaps):
        context.notify(f"{packets.path}: {damage}")
    time, item = held
    tell_length(item, end - time if end - time > _LEAST_STEP else packets.period)
    yield held


def _rising(stamped: Iterable[tuple[int | None, Item]], packets: PicturePackets) -> Iterator[tuple[float, Item]]:
    time = -math.inf
    for stamp, item in stamped:
        if stamp is not None:
            time = max(packets.seconds(stamp), time + _LEAST_STEP)
        else:
            time = 0.0 if time == -math.inf else time + packets.period
        yield time, item
    if packets.states_length and time < packets.last_time - packets.slack:
        raise Broken(f"it should run to {packets.last_time:.2f} s")


def _within(timed: Iterable[tuple[float, Item]], packets: PicturePackets) -> Iterator[tuple[float, Item]]:
    """The frames of the excerpt, after an earlier one if that is still being held when it begins."""
    excerpt, earlier = packets.excerpt, None
    for time, item in timed:
        if excerpt.is_ahead(time):
            earlier = time, item
            continue
        if earlier and (time > excerpt.start + packets.longest_step or excerpt.is_over(time)):
            yield earlier
        if excerpt.is_over(time):
            return
        earlier = None
        yield time, item
    if earlier and not excerpt.is_ahead(packets.end - packets.period / 2):
        yield earlier


def _describe_damage(packets: PicturePackets, gaps: list[tuple[float, float]]) -> str:
    """What the user should know of errors that decoding got past. `gaps` are the times around each long step."""
    joins, period = packets.clock.joins, packets.period
    holes = [(start, end) for start, end in gaps if not any(start - period <= join <= end + period for join in joins)]
    said = []
    unread = packets.path.stat().st_size - packets.clock.last_byte_with(packets.stream)
    if packets.is_broadcast and packets.end < packets.excerpt.end and unread > _LONGEST_TAIL + packets.largest:
        said.append(f"its last {unread / 1e6:.1f} MB hold another programme, or none, and are left out; split it there")
    if holes and (packets.saw_errors or packets.concealed):
        lost = sum(round((end - start) / period) - 1 for start, end in holes)
        said.append(f"{lost} frame(s) are lost from {holes[0][0]:.2f} s on, and get no map")
    if packets.concealed:
        said.append(f"the picture has errors from {min(packets.concealed):.2f} s, which were concealed")
    return "; ".join(said)
