"""Writing H.264 or HEVC in MP4, on the clock of the input and with its sound."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import cast

import av
from av.container import OutputContainer
from av.video.frame import PictureType

from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.memory import raise_if_out_of_memory
from avsal.media.planes import COLOUR_TAGS, Planes
from avsal.media.read.container import USUAL_FRAME_RATE
from avsal.media.side_data import tell_left_out
from avsal.media.source import Source
from avsal.media.write.captions import with_earlier_captions
from avsal.media.write.extras import Extras, seconds_of
from avsal.media.write.sei import Message, caption_messages, hdr_messages, with_messages

PRESET = "veryfast"
CODECS = {"h264": 20, "hevc": 23}  # with the constant rate factor that each has by default; they look alike
CRF_RANGE = (0, 51)
LARGE_FRAME = 4096 * 2304  # pixels; above this, an encoder's usual look-ahead takes gigabytes
LONGEST_HOLD = 6 * 3600  # seconds; MP4 gives a frame's length 31 bits of ticks
_LEAN_X264 = "rc-lookahead=0:sync-lookahead=0:mbtree=0:bframes=0:ref=1"
_LEAN_X265 = ":rc-lookahead=0:bframes=0:ref=1:frame-threads=1"
_TICK = Fraction(1, 90000)  # seconds
_MP4_OPTIONS = {"movflags": "+faststart", "movie_timescale": str(_TICK.denominator)}


def write_video(
    path: Path,
    frames: Iterable[Planes],
    context: Context,
    source: Source | None = None,
    *,
    codec: str = "h264",
    crf: float | None = None,
    is_preview: bool = False,
    burnt_track: int | None = None,
    progress: Progress | None = None,
) -> tuple[float, float]:
    """Write the frames, of which the first sets the size, the pixel format and the colour tags.

    The other tracks, the tags and the chapters are those of `source`, whose start becomes zero. A preview starts at
    its first frame instead, and has one sound track and no subtitles. `burnt_track` is a subtitle track, counted from
    1, that the frames show already; it is left out. `progress` is told the seconds done.

    Returns:
        When the picture track starts and ends, in seconds on the input's clock.
    """
    rest = iter(frames)
    first = next(rest)
    name, origin = (source.name, source.start) if source else ("the maps", 0.0)
    if is_preview:
        origin = max(first.time, origin)
    rate = Fraction(source.info.frame_rate if source else USUAL_FRAME_RATE).limit_denominator(1001)
    with av.open(f"file:{path.absolute()}", "w", "mp4", options=_MP4_OPTIONS) as output, ExitStack() as stack:
        stream = _add_picture_track(output, first.to_frame(), rate, codec, crf, context.share)
        others: Iterator[av.Packet] = iter(())
        if source:
            extras = Extras(output, source, origin, stack, context, burnt_track)
            others = extras.add(first.time, all_tracks=not is_preview)
            first = _as_opening(first, source, origin, context)

        other, end = next(others, None), 0.0
        for packet in _encoded(_on_output_clock(first, rest, origin, rate), stream, codec, name, context):
            end = max(end, seconds_of(packet) + float((packet.duration or 0) * _TICK))
            while other is not None and seconds_of(other) < seconds_of(packet):
                _mux(output, other, name)
                other = next(others, None)
            _mux(output, packet, name)
            if progress:
                progress(end)

        sound_end = source.excerpt.end - origin if source and _keeps_whole_sound(source) else end
        for packet in _cut_off(chain([] if other is None else [other], others), sound_end):
            _mux(output, packet, name)
    return origin, origin + end


def _add_picture_track(
    output: OutputContainer, first: av.VideoFrame, rate: Fraction, codec: str, crf: float | None, threads: int
) -> av.VideoStream:
    options = {"crf": str(CODECS[codec] if crf is None else crf), "preset": PRESET, "forced-idr": "1"}
    is_large = first.width * first.height > LARGE_FRAME
    if codec == "hevc":
        options["x265-params"] = f"log-level=error:pools={threads}" + (_LEAN_X265 if is_large else "")
    elif is_large:
        options["x264-params"] = _LEAN_X264
    stream = cast(av.VideoStream, output.add_stream(codec, rate, options=options))
    encoder = stream.codec_context
    if codec == "hevc":
        encoder.codec_tag = "hvc1"  # the only one that Apple's players take
    encoder.width, encoder.height, encoder.pix_fmt = first.width, first.height, first.format.name
    stream.time_base = encoder.time_base = _TICK
    encoder.thread_type = "SLICE" if is_large else "AUTO"
    encoder.thread_count = math.floor(1.5 * threads) if codec == "h264" else 0  # each encoder's own rule
    for tag in COLOUR_TAGS:
        setattr(encoder, tag, getattr(first, tag))
    return stream


def _as_opening(first: Planes, source: Source, origin: float, context: Context) -> Planes:
    """An excerpt may begin while a caption shows, or while its first frame is already being held."""
    captions = with_earlier_captions(first.side_data.captions, source, first.time, context)
    already_shown = max(origin - first.time, 0)
    time, length = first.time + already_shown, max(first.length - already_shown, 0)
    return replace(first, time=time, length=length, side_data=replace(first.side_data, captions=captions))


def _on_output_clock(
    planes: Planes, rest: Iterator[Planes], origin: float, rate: Fraction
) -> Iterator[tuple[av.VideoFrame, Planes]]:
    """Each frame with its time and its length in ticks. It lasts until the next; only the last has its own length."""
    frame, start, length = planes.to_frame(), round((planes.time - origin) / _TICK), round(1 / rate / _TICK)
    for following in rest:
        length = max(round((following.time - origin) / _TICK) - start, 1)
        frame.time_base, frame.pts, frame.duration = _TICK, start, length
        yield frame, planes
        frame, planes, start = following.to_frame(), following, start + length
    frame.time_base, frame.pts, frame.duration = _TICK, start, round(planes.length / _TICK) or length
    # MP4 adds up its length in decoding order. As a key frame, the last frame is last in that order too.
    frame.pict_type = PictureType.I
    yield frame, planes


def _encoded(
    frames: Iterator[tuple[av.VideoFrame, Planes]], stream: av.VideoStream, codec: str, name: str, context: Context
) -> Iterator[av.Packet]:
    """The picture's packets, with what the encoder does not pass on: their lengths, captions and HDR metadata."""
    lengths, side_data = {}, {}  # by tick, of the frames inside the encoder

    def from_encoder() -> Iterator[av.Packet]:
        count = 0
        for frame, planes in frames:
            count += 1
            lengths[frame.pts], side_data[frame.pts] = frame.duration, planes.side_data
            if sum(lengths.values()) * _TICK > LONGEST_HOLD:  # reordering puts neighbouring lengths into one field
                raise AvsalError(
                    f"{name}: holds the picture for {float(frame.duration * _TICK) / 3600:.1f} hours at "
                    f"{planes.time:.2f} s, longer than MP4 can; split the video there"
                )
            tell_left_out(name, context, *planes.side_data.not_carried)
            yield from stream.encode(frame)
        for packet in stream.encode(None):
            if count <= 2:  # too few to reorder; x265 then leaves the decoding times unset
                packet.dts = packet.pts
            yield packet

    hdr: list[Message] = []  # the latest, which every key frame repeats
    first_lead, last_dts = 0, None  # the lead is the ticks by which decoding runs ahead of display
    for packet in from_encoder():
        assert packet.pts is not None and packet.dts is not None
        packet.duration, carried = lengths.pop(packet.pts), side_data.pop(packet.pts)
        if last_dts is None:
            first_lead = packet.pts - packet.dts
        elif not lengths:  # the lead has grown if frames became sparse, and the film would end early by that
            packet.dts = max(packet.pts - first_lead, last_dts + 1)
        last_dts = packet.dts
        hdr = list(hdr_messages(carried.hdr)) or hdr
        yield with_messages(packet, [*(hdr if packet.is_keyframe else ()), *caption_messages(carried.captions)], codec)


def _keeps_whole_sound(source: Source) -> bool:
    """A video's own sound is kept whole. Other sound, or that of a broken file, ends with the picture."""
    is_own = source.sound_path is not None and source.sound_path == source.path
    return is_own and not source.keep_partial and not source.has_changed


def _cut_off(packets: Iterable[av.Packet], end: float) -> Iterator[av.Packet]:
    for packet in packets:
        if seconds_of(packet) >= end:
            return
        if packet.duration and end < math.inf:
            packet.duration = max(min(packet.duration, round(end / packet.time_base) - (packet.pts or 0)), 1)
        yield packet


def _mux(output: OutputContainer, packet: av.Packet, name: str) -> None:
    try:
        output.mux(packet)
    except OSError:
        raise  # the output's fault, which `atomic_output` names
    except av.FFmpegError as error:
        raise_if_out_of_memory(error)
        raise AvsalError(
            f"{name}: MP4 cannot hold its times or its sound ({error.strerror}); convert it with FFmpeg first"
        ) from error
