"""Streaming a file's frames in display order, with rising times, and knowing when the file broke."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.media.excerpt import Excerpt
from avsal.media.read.container import MAX_FRAME_RATE, open_container, too_fast
from avsal.media.read.damage import Broken
from avsal.media.read.decoder import DecoderSettings, StampedFrame
from avsal.media.read.packets import PicturePackets
from avsal.media.read.seeking import frames_from

TimedFrame = tuple[float, av.VideoFrame]
_LEAST_STEP = 1e-4  # seconds put between frames whose timestamps do not rise
_LONGEST_TAIL = 2**16  # bytes that may follow a broadcast's last packet
_MICROSECOND = Fraction(1, 10**6)
# Codecs in which each packet holds one shown frame, given whole frames from a key frame on.
_FRAME_PER_PACKET = {"h264", "hevc", "vp9", "av1", "mpeg2video", "mjpeg", "prores", "dnxhd", "ffv1", "rawvideo"}


class DecodedFrame(NamedTuple):
    time: float  # seconds on the container's clock
    frame: av.VideoFrame
    is_in_excerpt: bool = True


@dataclass(frozen=True)
class DecodeRequest:
    excerpt: Excerpt
    keep_partial: bool = False  # damage ends the stream, and does not raise
    # A wider part, whose other frames come too as far as they can be read. Damage in them is passed over.
    surroundings: Excerpt | None = None
    skips_loop_filter: bool = False


class _BrokenBeforeExcerpt(Exception):
    pass


def decode_frames(path: Path, size: int, request: DecodeRequest, context: Context) -> Generator[DecodedFrame]:
    """The frames in the file's first `size` bytes. `shown_for` tells how long the excerpt's last one lasts."""
    settings = DecoderSettings(context.share, request.skips_loop_filter)
    wanted = request.surroundings or request.excerpt
    try:
        with frames_from(path, size, wanted, settings) as (packets, frames):
            yield from _wanted_frames(frames, packets, wanted, request, context)
    except _BrokenBeforeExcerpt:
        wanted = Excerpt(request.excerpt.start, wanted.end)
        with frames_from(path, size, wanted, settings) as (packets, frames):
            yield from _wanted_frames(frames, packets, wanted, request, context)


def no_frame_in_excerpt(name: Path | str) -> AvsalError:
    return AvsalError(f"{name}: shows no frame between --start and --end, or the file's end; choose times within it")


def shown_for(frame: av.VideoFrame) -> float:
    """Seconds; 0 if unknown. Only a film's last frame needs this: the others last until the next."""
    return float(frame.duration * frame.time_base) if frame.duration and frame.time_base else 0.0


def set_shown_for(frame: av.VideoFrame, seconds: float) -> None:
    frame.time_base, frame.duration = _MICROSECOND, round(seconds * _MICROSECOND.denominator)


def packet_times(path: Path, size: int, excerpt: Excerpt) -> np.ndarray | None:
    """Each frame's time without decoding it, or None where only decoding can tell which packets show a frame."""
    with open_container(path) as container:
        packets = PicturePackets(container, path, size, excerpt.end)
        if packets.codec not in _FRAME_PER_PACKET:
            return None
        has_sought = packets.clock.can_seek(excerpt.start)
        packets.clock.seek(excerpt.start)
        try:
            seen = [(packet.pts, packet.is_keyframe, packet.is_discard) for packet in packets]
        except Broken:
            return None
    if not seen or any(stamp is None for stamp, _, _ in seen) or packets.clock.joins or packets.damage.errors:
        return None
    stamps, is_key, is_hidden = np.array(seen).T
    times = packets.seconds(np.sort(stamps[is_hidden == 0]))
    # Frames that are shown before the first key frame cannot be decoded.
    is_whole_from = packets.seconds(stamps[0]) if is_key[0] else math.inf
    opens_cleanly = is_whole_from <= max(times.min(initial=math.inf), excerpt.start)
    # Among the parts of an edit list, a seek can land in a later one.
    has_overshot = has_sought and times.min(initial=math.inf) > excerpt.start
    steps = np.diff(times)
    # A broadcast may turn to sending single fields at any point, which halves its steps.
    least_step = 0.9 * steps.max(initial=0) if packets.is_broadcast else _LEAST_STEP
    if has_overshot or not opens_cleanly or (steps <= least_step).any():
        return None
    marked = _flagged(((time, None) for time in times.tolist()), packets, excerpt)
    return np.array([time for time, _, is_in_excerpt in marked if is_in_excerpt])


def _wanted_frames(
    frames: Iterator[StampedFrame], packets: PicturePackets, wanted: Excerpt, request: DecodeRequest, context: Context
) -> Iterator[DecodedFrame]:
    """The `wanted` frames. Damage within the excerpt raises, or gets a notice before its last frame comes."""
    excerpt, damage = request.excerpt, packets.damage
    decoded = (DecodedFrame(*marked) for marked in _flagged(_rising(frames, packets), packets, excerpt))
    count, first_time = 0, 0.0
    previous: DecodedFrame | None = None  # is given one frame late, since any may be the excerpt's last
    after: list[DecodedFrame] = []
    try:
        for current in decoded:
            if excerpt.ends_by(current.time):
                after.append(current)
                break
            if current.frame.key_frame and previous is None:
                damage.concealed_from = None  # errors so far do not reach the excerpt
            if current.frame.is_corrupt and damage.concealed_from is None:
                damage.concealed_from = current.time
            if not current.is_in_excerpt:
                if wanted.holds(current.time):
                    yield current
                continue
            if previous is None:
                first_time = current.time
            else:
                if current.time - previous.time > packets.longest_step:
                    damage.gaps.append((previous.time, current.time))
                yield previous
            count, previous = count + 1, current
            if count > MAX_FRAME_RATE * (current.time - first_time + 0.5):
                raise too_fast(packets.path)
        end = min(packets.end, excerpt.end)
    except Broken as error:
        if previous is None and wanted.start < excerpt.start:
            raise _BrokenBeforeExcerpt from error
        problem = f"{packets.path}: is damaged or cut short"
        if previous is None:
            raise AvsalError(f"{problem} before the first frame that is wanted ({error}); copy it again") from error
        end = previous.time
        problem += f" after {end:.2f} s ({error})"
        if not request.keep_partial:
            raise AvsalError(f"{problem}; copy it again, or use --keep-partial for what comes before") from error
        context.notify(f"{problem}; kept what comes before")
    if previous is None:
        raise no_frame_in_excerpt(packets.path)
    _notify_of_losses(packets, context)
    set_shown_for(previous.frame, end - previous.time if end - previous.time > _LEAST_STEP else packets.period)
    yield previous
    if after and request.surroundings:
        with suppress(Broken):
            yield from after
            yield from decoded


def _rising(stamped: Iterable[StampedFrame], packets: PicturePackets) -> Iterator[TimedFrame]:
    time = -math.inf
    for stamp, frame in stamped:
        if stamp is not None:
            time = max(packets.seconds(stamp), time + _LEAST_STEP)
        else:
            time = 0.0 if time == -math.inf else time + packets.period
        if frame.is_corrupt:
            packets.damage.errors.append(time)
        yield time, frame
    if packets.states_length and time < packets.last_time - packets.slack:
        raise Broken(f"it should run to {packets.last_time:.2f} s")


def _flagged[Item](
    timed: Iterable[tuple[float, Item]], packets: PicturePackets, excerpt: Excerpt
) -> Iterator[tuple[float, Item, bool]]:
    """With a flag on the frames of the excerpt, and on an earlier one if that is still being held when it begins."""
    earlier: tuple[float, Item] | None = None
    for time, item in timed:
        if excerpt.starts_after(time):
            if earlier:
                yield *earlier, False
            earlier = time, item
            continue
        if earlier:
            is_still_shown = time > excerpt.start + packets.longest_step or excerpt.ends_by(time)
            yield *earlier, is_still_shown
            earlier = None
        yield time, item, not excerpt.ends_by(time)
    if earlier:
        yield *earlier, not excerpt.starts_after(packets.end - packets.period / 2)


def _notify_of_losses(packets: PicturePackets, context: Context) -> None:
    if packets.has_changed:
        context.notify(f"{packets.path}: grew or changed while it was read; only what it held at first is used")
    said = packets.damage.describe(packets.period, packets.clock.joins)
    unread = packets.size - packets.clock.last_byte_with(packets.stream)
    if packets.is_broadcast and packets.is_read_through and unread > _LONGEST_TAIL + packets.largest:
        said.append(f"its last {unread / 1e6:.1f} MB hold another programme, or none, and are left out; split it there")
    if said:
        context.notify(f"{packets.path}: {'; '.join(said)}")
