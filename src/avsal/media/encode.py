"""Writing H.264 in MP4, on the clock of the input and with its sound."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
from av.video.frame import PictureType

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.media.container import USUAL_FRAME_RATE, open_container
from avsal.media.decode import set_shown_for, shown_for
from avsal.media.sound_output import add_sound
from avsal.media.source import Source

PRESET = "veryfast"
QUALITY = 20  # x264's constant rate factor
COLOUR_TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")
LONGEST_HOLD = 6 * 3600  # seconds; MP4 gives a frame's length 31 bits of ticks
_TICK = Fraction(1, 90000)


class VideoWriter:
    """The first frame sets the size, the pixel format and the colour tags; the last one's duration ends the film.

    The sound is that of `source`, even if the models did not hear it. With `origin`, that time of the input becomes
    zero in the output.
    """

    def __init__(
        self, path: Path, context: Context, source: Source | None = None, *, quality: int = QUALITY, origin: float = 0
    ) -> None:
        self._path, self._context, self._source, self._quality, self._origin = path, context, source, quality, origin
        self._name = source.name if source else "the maps"
        self._rate = Fraction(source.info.frame_rate if source else USUAL_FRAME_RATE).limit_denominator(1001)
        self._stack = ExitStack()
        self._video: av.VideoStream
        self._sound: Iterator[av.Packet] = iter(())
        self._next_sound: av.Packet | None = None
        self._held: av.VideoFrame | None = None  # until the next frame says how long it lasts
        self._held_for = self._step = round(1 / self._rate / _TICK)
        self._lengths: dict[int, int] = {}  # in ticks, of the frames inside the encoder
        self._first_lead = 0  # ticks by which decoding runs ahead of display at the start
        self._last_dts: int | None = None

    def __enter__(self) -> Self:
        options = {"movflags": "+faststart", "movie_timescale": str(_TICK.denominator)}
        self._output = self._stack.enter_context(av.open(f"file:{self._path.absolute()}", "w", "mp4", options=options))
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._stack:
            if kind is None and self._held is not None:
                self._finish(self._held)

    def write(self, time: float, frame: av.VideoFrame) -> None:
        """Add a frame that is shown from `time`, in seconds on the input's clock. The writer keeps it."""
        tick = round((time - self._origin) / _TICK)
        if self._held is None:
            self._start(frame)
            if self._source and tick < 0:  # it was already being held when the excerpt began
                set_shown_for(frame, max(shown_for(frame) + float(tick * _TICK), 0))
                tick = 0
        else:
            self._step = max(tick - (self._held.pts or 0), 1)
            tick = (self._held.pts or 0) + self._step
            self._encode(self._held, self._step)
            self._mux_sound(until=time - self._origin)
        self._held, self._held_for = frame, round(shown_for(frame) / _TICK) or self._step
        frame.pts, frame.time_base, frame.pict_type = tick, _TICK, PictureType.NONE

    def _start(self, frame: av.VideoFrame) -> None:
        options = {"crf": str(self._quality), "preset": PRESET, "forced-idr": "1"}
        self._video = self._output.add_stream("h264", self._rate, options=options)
        encoder = self._video.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, frame.format.name
        self._video.time_base = encoder.time_base = _TICK
        encoder.thread_type, encoder.thread_count = "AUTO", math.floor(1.5 * self._context.threads)  # x264's own rule
        for tag in COLOUR_TAGS:
            setattr(encoder, tag, getattr(frame, tag))
        if self._source:
            self._tell_what_is_dropped(self._source)
        if self._source and self._source.sound:
            offset = self._source.sound_offset - self._origin
            self._sound = add_sound(self._output, self._source.sound, offset, self._stack, self._context)
            self._next_sound = next(self._sound, None)

    def _tell_what_is_dropped(self, source: Source) -> None:
        if not (source.path and source.path.is_file()):
            return
        with open_container(source.path) as container:
            # Other sound is there by the user's wish, in place of one track.
            counts = {"subtitle": len(container.streams.subtitles), "further sound": len(container.streams.audio) - 1}
        if dropped := [f"{count} {kind} track(s)" for kind, count in counts.items() if count > 0]:
            self._context.notify(f"{source.name}: the output leaves out its {' and '.join(dropped)}")

    def _finish(self, last: av.VideoFrame) -> None:
        # MP4 adds up its length in decoding order. As a key frame, the last frame is last in that order too.
        last.pict_type = PictureType.I
        self._encode(last, self._held_for)
        for packet in self._video.encode(None):
            self._mux_picture(packet, is_last=packet.pts == last.pts)
        # A video's own sound is kept whole. Other sound, or that of a broken file, ends with the picture.
        source = self._source
        if source and source.sound_path and source.sound_path == source.path and not source.keep_partial:
            self._mux_sound(until=source.excerpt.end - self._origin, is_final=True)
        else:
            self._mux_sound(until=float(((last.pts or 0) + self._held_for) * _TICK), is_final=True)

    def _encode(self, frame: av.VideoFrame, length: int) -> None:
        # Reordering puts the lengths of neighbouring frames into one field.
        if length + sum(self._lengths.values()) > LONGEST_HOLD / _TICK:
            at = (frame.pts or 0) * float(_TICK) + self._origin
            raise AvsalError(
                f"{self._name}: holds the picture for {length * float(_TICK) / 3600:.1f} hours at {at:.2f} s, longer "
                "than MP4 can; split the video there"
            )
        self._lengths[frame.pts or 0] = length
        frame.duration = length
        for packet in self._video.encode(frame):
            self._mux_picture(packet)

    def _mux_picture(self, packet: av.Packet, *, is_last: bool = False) -> None:
        assert packet.pts is not None and packet.dts is not None
        if self._last_dts is None:
            self._first_lead = packet.pts - packet.dts
        elif is_last:  # the lead has grown if frames became sparse, and the length would fall short by that
            packet.dts = max(packet.pts - self._first_lead, self._last_dts + 1)
        packet.duration, self._last_dts = self._lengths.pop(packet.pts), packet.dts
        self._mux(packet)

    def _mux_sound(self, until: float, *, is_final: bool = False) -> None:
        while (packet := self._next_sound) is not None and (packet.pts or 0) * packet.time_base < until:
            if is_final and packet.duration and until < math.inf:
                packet.duration = max(min(packet.duration, round(until / packet.time_base) - (packet.pts or 0)), 1)
            self._mux(packet)
            self._next_sound = next(self._sound, None)

    def _mux(self, packet: av.Packet) -> None:
        try:
            self._output.mux(packet)
        except OSError:
            raise  # the output's fault, which `atomic_output` names
        except av.FFmpegError as error:
            raise AvsalError(
                f"{self._name}: MP4 cannot hold its times or its sound ({error.strerror}); convert it with FFmpeg first"
            ) from error
