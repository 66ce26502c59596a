"""Writing H.264 or HEVC in MP4, on the clock of the input and with its sound."""

import heapq
import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Self, cast

import av
from av.video.frame import PictureType

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.media.planes import COLOUR_TAGS, RenderedFrame
from avsal.media.read.container import USUAL_FRAME_RATE
from avsal.media.read.frames import set_shown_for, shown_for
from avsal.media.side_data import SideData
from avsal.media.source import Source
from avsal.media.write.captions import with_earlier_captions
from avsal.media.write.extras import Extras, tell_left_out
from avsal.media.write.sei import Message, caption_messages, hdr_messages, with_messages

PRESET = "veryfast"
CODECS = {"h264": 20, "hevc": 23}  # with the constant rate factor that each has by default; they look alike
CRF_RANGE = (0, 51)
LARGE_FRAME = 4096 * 2304  # pixels; above this, an encoder's usual look-ahead takes gigabytes
LONGEST_HOLD = 6 * 3600  # seconds; MP4 gives a frame's length 31 bits of ticks
_LEAN_X264 = "rc-lookahead=0:sync-lookahead=0:mbtree=0:bframes=0:ref=1"
_LEAN_X265 = ":rc-lookahead=0:bframes=0:ref=1:frame-threads=1"
_TICK = Fraction(1, 90000)


class VideoWriter:
    """The first frame sets the size, the pixel format and the colour tags; the last one's duration ends the film.

    The sound, tags, timecode, chapters and cover art are those of `source`, even if the models did not hear it. With
    `all_tracks`, so are further sound tracks and subtitles. With `origin`, that time of the input becomes zero in the
    output. `quality` is the constant rate factor.
    """

    def __init__(
        self,
        path: Path,
        context: Context,
        source: Source | None = None,
        *,
        codec: str = "h264",
        quality: float | None = None,
        origin: float = 0,
        all_tracks: bool = False,
    ) -> None:
        self._path, self._context, self._source, self._origin = path, context, source, origin
        self._codec, self._quality = codec, CODECS[codec] if quality is None else quality
        self._all_tracks = all_tracks
        self._name = source.name if source else "the maps"
        self._rate = Fraction(source.info.frame_rate if source else USUAL_FRAME_RATE).limit_denominator(1001)
        self._stack = ExitStack()
        self._video: av.VideoStream
        self._others: Iterator[av.Packet] = iter(())  # of every track but the picture, in order of time
        self._next_other: av.Packet | None = None
        self._held: av.VideoFrame | None = None  # until the next frame says how long it lasts
        self._held_for = self._step = round(1 / self._rate / _TICK)
        self._lengths: dict[int, int] = {}  # in ticks, of the frames inside the encoder
        self._side_data: dict[int, SideData] = {}  # by tick, until a frame leaves the encoder
        self._hdr: list[Message] = []  # the latest, which every key frame repeats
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

    def write(self, time: float, rendered: RenderedFrame) -> None:
        """Add a frame that is shown from `time`, in seconds on the input's clock. The writer keeps it."""
        frame, side_data = rendered
        tick = round((time - self._origin) / _TICK)
        for what in sorted(side_data.not_carried):
            self._leave_out(f"its {what}")
        if self._held is None:
            self._start(frame)
            if self._source:
                self._add_other_tracks(self._source, time)
                captions = with_earlier_captions(side_data.captions, self._source, time, self._leave_out)
                side_data = replace(side_data, captions=captions)
            if self._source and tick < 0:  # it was already being held when the excerpt began
                set_shown_for(frame, max(shown_for(frame) + float(tick * _TICK), 0))
                tick = 0
        else:
            self._step = max(tick - (self._held.pts or 0), 1)
            tick = (self._held.pts or 0) + self._step
            self._encode(self._held, self._step)
            self._mux_others(until=time - self._origin)
        self._held, self._held_for = frame, round(shown_for(frame) / _TICK) or self._step
        frame.pts, frame.time_base, frame.pict_type = tick, _TICK, PictureType.NONE
        self._side_data[tick] = side_data

    def _start(self, frame: av.VideoFrame) -> None:
        options = {"crf": str(self._quality), "preset": PRESET, "forced-idr": "1"}
        is_large, threads = frame.width * frame.height > LARGE_FRAME, self._context.share
        if self._codec == "hevc":
            options["x265-params"] = f"log-level=error:pools={threads}" + (_LEAN_X265 if is_large else "")
        elif is_large:
            options["x264-params"] = _LEAN_X264
        self._video = cast(av.VideoStream, self._output.add_stream(self._codec, self._rate, options=options))
        encoder = self._video.codec_context
        if self._codec == "hevc":
            encoder.codec_tag = "hvc1"  # the only one that Apple's players take
        encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, frame.format.name
        self._video.time_base = encoder.time_base = _TICK
        encoder.thread_type = "SLICE" if is_large else "AUTO"
        encoder.thread_count = math.floor(1.5 * threads) if self._codec == "h264" else 0  # each encoder's own rule
        for tag in COLOUR_TAGS:
            setattr(encoder, tag, getattr(frame, tag))

    def _add_other_tracks(self, source: Source, first_time: float) -> None:
        extras = Extras(self._output, source, self._origin, self._stack, self._context)
        extras.add(first_time, all_tracks=self._all_tracks)
        self._others = heapq.merge(*extras.tracks, key=lambda packet: (packet.pts or 0) * packet.time_base)
        self._next_other = next(self._others, None)

    def _leave_out(self, what: str) -> None:
        tell_left_out(self._name, self._context, what)

    def _finish(self, last: av.VideoFrame) -> None:
        # MP4 adds up its length in decoding order. As a key frame, the last frame is last in that order too.
        last.pict_type = PictureType.I
        self._encode(last, self._held_for)
        is_too_short_to_reorder = self._last_dts is None and len(self._lengths) <= 2
        for packet in self._video.encode(None):
            if is_too_short_to_reorder:  # x265 then leaves the decoding times unset
                packet.dts = packet.pts
            self._mux_picture(packet, is_last=packet.pts == last.pts)
        # A video's own sound is kept whole. Other sound, or that of a broken file, ends with the picture.
        source = self._source
        is_whole = source and not (source.keep_partial or source.has_changed)
        if source and is_whole and source.sound_path and source.sound_path == source.path:
            self._mux_others(until=source.excerpt.end - self._origin, is_final=True)
        else:
            self._mux_others(until=float(((last.pts or 0) + self._held_for) * _TICK), is_final=True)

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
        side_data = self._side_data.pop(packet.pts)
        self._hdr = list(hdr_messages(side_data.hdr)) or self._hdr
        messages = [*(self._hdr if packet.is_keyframe else ()), *caption_messages(side_data.captions)]
        self._mux(with_messages(packet, messages, self._codec))

    def _mux_others(self, until: float, *, is_final: bool = False) -> None:
        while (packet := self._next_other) is not None and (packet.pts or 0) * packet.time_base < until:
            if is_final and packet.duration and until < math.inf:
                packet.duration = max(min(packet.duration, round(until / packet.time_base) - (packet.pts or 0)), 1)
            self._mux(packet)
            self._next_other = next(self._others, None)

    def _mux(self, packet: av.Packet) -> None:
        try:
            self._output.mux(packet)
        except OSError:
            raise  # the output's fault, which `atomic_output` names
        except av.FFmpegError as error:
            raise AvsalError(
                f"{self._name}: MP4 cannot hold its times or its sound ({error.strerror}); convert it with FFmpeg first"
            ) from error
