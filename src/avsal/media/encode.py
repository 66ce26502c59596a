"""Writing H.264 in MP4, on the clock of the input and with its sound."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
from av.video.frame import PictureType

from avsal.media.container import open_container, sound_stream
from avsal.media.sound import decode_sound, place_sound, sound_packets
from avsal.media.source import Source

PRESET = "veryfast"
QUALITY = 20  # x264's constant rate factor
_TICK = Fraction(1, 90000)
_PLAY_EVERYWHERE = {"aac", "mp3"}
COLOUR_TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")


class VideoWriter:
    """The first frame sets the size, the pixel format and the colour tags.

    Sound comes from the file behind `source`. It is copied where every player could play it as it is, and
    otherwise encoded as AAC. With `origin`, that time of the input becomes zero in the output.
    """

    def __init__(self, path: Path, source: Source | None = None, *, quality: int = QUALITY, origin: float = 0) -> None:
        self._path, self._source, self._quality, self._origin = path, source, quality, origin
        self._stack = ExitStack()
        self._video: av.VideoStream | None = None
        self._sound: Iterator[av.Packet] = iter(())
        self._next_sound: av.Packet | None = None
        self._last_tick, self._step = -(2**62), 3600

    def __enter__(self) -> Self:
        options = {"movflags": "+faststart", "movie_timescale": str(_TICK.denominator)}
        self._output = self._stack.enter_context(av.open(f"file:{self._path.absolute()}", "w", "mp4", options=options))
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._stack:
            if kind is None and self._video is not None:
                self._mux_video(None)
                # A video's own sound is kept whole. Other sound, or that of a broken file, ends with the picture.
                own = self._source and self._source.sound_path == self._source.path and not self._source.keep_partial
                self._mux_sound(until=math.inf if own else float((self._last_tick + self._step) * _TICK))

    def write(self, time: float, frame: av.VideoFrame) -> None:
        if self._video is None:
            self._start(frame)
        tick = max(round((time - self._origin) / _TICK), self._last_tick + 1)
        if self._last_tick > -(2**62):
            self._step = tick - self._last_tick
        frame.pts, frame.time_base, frame.pict_type, self._last_tick = tick, _TICK, PictureType.NONE, tick
        self._mux_video(frame)
        self._mux_sound(until=time - self._origin)

    def _start(self, frame: av.VideoFrame) -> None:
        rate = Fraction(self._source.info.frame_rate if self._source else 25).limit_denominator(1001)
        self._step = round(1 / rate / _TICK)
        self._video = self._output.add_stream("h264", rate, options={"crf": str(self._quality), "preset": PRESET})
        encoder = self._video.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, frame.format.name
        self._video.time_base = encoder.time_base = _TICK
        encoder.thread_type = "AUTO"
        for tag in COLOUR_TAGS:
            setattr(encoder, tag, getattr(frame, tag))
        if self._source and self._source.sound_path:
            self._sound = self._open_sound(self._source, self._source.sound_path)
            self._next_sound = next(self._sound, None)

    def _open_sound(self, source: Source, path: Path) -> Iterator[av.Packet]:
        container = self._stack.enter_context(open_container(path))
        stream = sound_stream(container, path, source.audio_track)
        assert stream is not None
        packets, offset = sound_packets(container, path, source.audio_track), source.sound_shift - self._origin
        # A broadcast stream may change its format or its clock at any point, which MP4 cannot follow.
        decoder = stream.codec_context
        if decoder.codec.canonical_name in _PLAY_EVERYWHERE and container.format.name[:3] in ("mov", "mat", "mp3"):
            return _copied(packets, self._output.add_stream_from_template(stream), offset)
        layout = {1: "mono", 6: "5.1"}.get(decoder.channels, "stereo")
        encoder = self._output.add_stream("aac", 48000, layout=layout, bit_rate=96000 * min(decoder.channels or 2, 4))
        frames = place_sound(decode_sound(packets, path), "fltp", layout, 48000)
        return _encoded(frames, encoder, offset)

    def _mux_video(self, frame: av.VideoFrame | None) -> None:
        assert self._video is not None
        for packet in self._video.encode(frame):
            packet.duration = self._step  # MP4 takes only the last frame's length from here
            self._output.mux(packet)

    def _mux_sound(self, until: float) -> None:
        while (packet := self._next_sound) is not None and (packet.pts or 0) * packet.time_base < until:
            self._output.mux(packet)
            self._next_sound = next(self._sound, None)


def _copied(packets: Iterator[av.Packet], stream: Any, offset: float) -> Iterator[av.Packet]:
    last = None
    for packet in packets:
        if packet.size and packet.pts is not None and (last is None or packet.pts > last):
            last = packet.pts
            packet.pts = packet.dts = packet.pts + round(offset / packet.time_base)
            packet.stream = stream
            yield packet


def _encoded(frames: Iterator[tuple[float, av.AudioFrame]], encoder: Any, offset: float) -> Iterator[av.Packet]:
    """The encoder counts samples, so gaps are filled with silence and overlaps dropped."""
    rate, layout, written = encoder.codec_context.sample_rate, encoder.codec_context.layout.name, None
    for time, frame in frames:
        at = round((time + offset) * rate)
        written = at if written is None else written
        while at - written > rate // 50:
            silence = av.AudioFrame("fltp", layout, min(at - written, rate))
            for plane in silence.planes:
                plane.update(bytes(plane.buffer_size))
            silence.sample_rate, silence.pts, silence.time_base = rate, written, Fraction(1, rate)
            written += silence.samples
            yield from encoder.encode(silence)
        if written - at < frame.samples:
            frame.pts, frame.time_base = written, Fraction(1, rate)
            written += frame.samples
            yield from encoder.encode(frame)
    yield from encoder.encode(None)
