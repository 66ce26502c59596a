"""Opening a local media file, choosing its streams and reading what it says of itself."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from avsal.core.errors import AvsalError
from avsal.core.files import check_input
from avsal.core.memory import raise_if_out_of_memory
from avsal.media.geometry import Orientation

MAX_PIXELS = 8192 * 8192
MAX_FRAME_RATE = 2000
USUAL_FRAME_RATE = 25.0  # where a file states none
BROADCAST = {"mpegts", "mpeg"}  # transport and program streams, which may start, stop or be joined anywhere
_PIXEL_LIMIT = {"max_pixels": str(MAX_PIXELS)}
_ROOM_FOR_A_HEADER = 2**27  # bytes
_PLAYLISTS = {"hls", "dash", "concat", "imf", "sdp"}
_TEXT_ART = {"tty", "bin", "adf", "idf", "xbin"}  # FFmpeg would draw a text file as a video


@dataclass(frozen=True)
class VideoInfo:
    """A picture stream as it is displayed. Rate and duration are the header's claims, and may be wrong."""

    width: int
    height: int
    orientation: Orientation
    frame_rate: float
    duration: float | None
    start: float = 0.0  # of the earliest stream
    first_frame_time: float = 0.0
    is_interlaced: bool = False
    is_broadcast: bool = False  # its duration is then only the difference of its first and last timestamps


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    """Open `path` as one local file, whatever its name or its content points to."""
    check_input(path)
    # A joined broadcast may carry on under other stream numbers, which `merge_pmt_versions` follows.
    options = {"protocol_whitelist": "file", "pattern_type": "none", "merge_pmt_versions": "1", **_PIXEL_LIMIT}
    container, problem = None, ""
    try:
        container = av.open(f"file:{path.absolute()}", options=options)
    except av.error.MemoryError:
        bytearray(_ROOM_FOR_A_HEADER)  # raises if memory is really short
        problem = "its header asks for too much memory"
    except av.FFmpegError as error:
        problem = str(error.strerror)
    if container is None:
        raise AvsalError(
            f"{path}: is not a media file, or is damaged ({problem}); check that it plays, or copy it again"
        )
    with container:
        if container.format.name in _PLAYLISTS | _TEXT_ART:
            raise AvsalError(f"{path}: is a playlist or text, not a video; give the video file itself")
        yield container


def format_of(container: InputContainer) -> str:
    """FFmpeg's first name for the kind of file, such as "mov" for MP4."""
    return container.format.name.split(",")[0]


def picture_stream(container: InputContainer, path: Path) -> av.VideoStream:
    """The default picture stream, or the first; never cover art."""
    stills = Disposition.attached_pic | Disposition.timed_thumbnails
    streams = [stream for stream in container.streams.video if not stream.disposition & stills]
    if not streams:
        found = "only cover art" if container.streams.video else "no picture"
        raise AvsalError(f"{path}: has no video stream ({found}); give a video, and a separate sound with --audio")
    stream = max(streams, key=lambda stream: (stream.frames != 1, bool(stream.disposition & Disposition.default)))
    if stream.codec_context is None:
        raise AvsalError(f"{path}: its video codec is not supported; convert it to H.264")
    if stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
        raise AvsalError(f"{path}: the picture is over the limit of 8192 x 8192 pixels; scale it down")
    stream.codec_context.options = dict(_PIXEL_LIMIT)
    return stream


def sound_stream(container: InputContainer, path: Path, track: int | None = None) -> av.AudioStream | None:
    """Sound track number `track`, counted from 1, or the default one."""
    streams = container.streams.audio
    if track is not None and not 1 <= track <= len(streams):
        raise AvsalError(f"{path}: has {len(streams)} sound track(s) and no track {track}; choose another")
    if not streams:
        return None
    return streams[track - 1] if track else max(streams, key=lambda s: bool(s.disposition & Disposition.default))


def demux(container: InputContainer, *streams: av.stream.Stream) -> Iterator[av.Packet]:
    """The packets of `streams`, or of all, with the file's own times. An empty one repeats the frame before."""
    # After flushing the streams that it knows, PyAV may try to flush one that first appeared in mid-file.
    with suppress(IndexError):
        yield from (packet for packet in container.demux(*streams) if packet.size or packet.pts is not None)


def probe(path: Path) -> VideoInfo:
    """Read the displayed geometry, which only a decoded frame knows for certain."""
    with open_container(path) as container:
        stream = picture_stream(container, path)
        frame = _first_frame(container, stream)
        if frame is None:
            raise AvsalError(
                f"{path}: no frame can be decoded: it is damaged, or over the limit of 8192 x 8192 pixels; "
                "check that it plays, or scale it down"
            )
        rate = float(stream.average_rate or stream.guessed_rate or USUAL_FRAME_RATE)
        if rate > MAX_FRAME_RATE and stream.frames > 1:
            raise too_fast(path)
        matrix = frame.side_data.get("DISPLAYMATRIX")
        orientation = Orientation.from_matrix(np.frombuffer(bytes(matrix), np.int32)) if matrix else Orientation()
        width, height = max(1, round(frame.width * (stream.sample_aspect_ratio or Fraction(1)))), frame.height
        if orientation.transpose:
            width, height = height, width
        if stream.duration and stream.time_base:
            duration = float(stream.duration * stream.time_base)
        else:
            duration = (container.duration or 0) / av.time_base
        start = (container.start_time or 0) / av.time_base
        rate = rate if rate <= MAX_FRAME_RATE else USUAL_FRAME_RATE
        return VideoInfo(
            width=width,
            height=height,
            orientation=orientation,
            frame_rate=rate,
            duration=duration or None,
            start=start,
            first_frame_time=start if frame.time is None else frame.time,
            is_interlaced=bool(frame.interlaced_frame),
            is_broadcast=format_of(container) in BROADCAST,
        )


def too_fast(path: Path | str) -> AvsalError:
    return AvsalError(f"{path}: the frame rate is over the limit of {MAX_FRAME_RATE} a second; lower it")


@contextmanager
def ignoring_damage() -> Iterator[None]:
    """Pass over an error of FFmpeg's, unless a lack of memory is behind it."""
    try:
        yield
    except av.FFmpegError as error:
        raise_if_out_of_memory(error)


def _first_frame(container: InputContainer, stream: av.VideoStream) -> av.VideoFrame | None:
    stream.codec_context.thread_count = 1
    with ignoring_damage():
        for packet in demux(container, stream):
            with suppress(av.InvalidDataError):  # a broadcast recording starts wherever it was switched on
                for frame in stream.decode(packet) if packet.size else ():
                    return frame
        return next(iter(stream.decode(None)), None)
    return None
