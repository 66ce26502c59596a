"""All that a file holds besides its picture goes into the output, or is named in a notice."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer, OutputContainer
from av.stream import Disposition

from avsal.core.context import Context
from avsal.media.read.container import format_of, open_container, picture_stream, sound_stream
from avsal.media.read.soundtrack import FileSound, Soundtrack
from avsal.media.source import Source
from avsal.media.write.chapters import add_chapters
from avsal.media.write.sound import add_sound
from avsal.media.write.subtitles import add_subtitles
from avsal.media.write.tags import copy_file_tags, copy_track_tags
from avsal.media.write.timecode import timecode_at


def tell_left_out(name: str, context: Context, *things: str) -> None:
    for thing in things:
        context.notify(f"{name}: the output leaves out {thing}")


class Extras:
    """Adds tracks and tags to an output that has its picture track. What is opened closes with `stack`.

    Attributes:
        tracks: the packets of each new track, on a clock on which `origin`, a time of the input, is zero.
    """

    def __init__(
        self, output: OutputContainer, source: Source, origin: float, stack: ExitStack, context: Context
    ) -> None:
        self._output, self._source, self._origin, self._stack, self._context = output, source, origin, stack, context
        self.tracks: list[Iterator[av.Packet]] = []

    def add(self, first_time: float, *, all_tracks: bool) -> None:
        """`first_time` is that of the first frame. Without `all_tracks`, there is one sound track and no subtitles."""
        source = self._source
        if source.sound:
            self._add_sound(source.sound, source.sound_offset, Disposition.default)
        if not (source.path and source.path.is_file()):
            return
        with open_container(source.path) as container:
            picture, written = picture_stream(container, source.path), self._output.streams.video[0]
            self._leave_out(*copy_file_tags(self._output, container), *copy_track_tags(written, picture))
            written.disposition |= Disposition.default
            if timecode := timecode_at(first_time, container, source):
                written.metadata["timecode"] = timecode
            end = source.start + (source.stated_length or math.inf)  # a chapter past it would lengthen the film
            add_chapters(self._output, container, self._origin, min(end, source.excerpt.end))
            if all_tracks:
                self._add_further_sound(container, source.path)
                self._add_subtitles(container, source.path)
            else:
                self._leave_out_all(len(container.streams.audio) - 1, "further sound track(s)")
                self._leave_out_all(len(container.streams.subtitles), "subtitle track(s)")
            others = [stream for stream in container.streams.video if stream is not picture]
            covers = [stream for stream in others if stream.disposition & Disposition.attached_pic]
            for cover in covers:
                self._add_cover(source.path, cover.index)
            self._leave_out_all(len(others) - len(covers), "further picture track(s)")
            self._leave_out_all(len(container.streams.attachments), "attachment(s), which MP4 cannot hold")
            self._leave_out_all(_count_data_tracks(container), "data track(s), which may tell a location")

    def _add_sound(self, sound: Soundtrack, offset: float, disposition: int = 0) -> bool:
        """Whether there was any to add."""
        count = len(self._output.streams)
        self.tracks.append(add_sound(self._output, sound, offset - self._origin, self._stack, self._context))
        if len(self._output.streams) == count:
            return False
        written = self._output.streams[count]
        if isinstance(sound, FileSound):
            with open_container(sound.path) as container:
                self._leave_out(*copy_track_tags(written, sound_stream(container, sound.path, sound.track)))
        written.disposition |= disposition
        return True

    def _add_further_sound(self, container: InputContainer, path: Path) -> None:
        heard = self._source.sound
        if isinstance(heard, FileSound) and heard.path == path:
            taken, shift = sound_stream(container, path, heard.track), self._source.sound_shift
        else:  # the user's own sound stands in for the default track
            taken, shift = sound_stream(container, path), 0.0
        sounds = [FileSound.open(path, at) for at, one in enumerate(container.streams.audio, 1) if one is not taken]
        added = [sound for sound in sounds if sound and sound.codec and self._add_sound(sound, shift)]
        self._leave_out_all(len(sounds) - len(added), "sound track(s) that cannot be decoded")

    def _add_subtitles(self, container: InputContainer, path: Path) -> None:
        streams = container.streams.subtitles
        texts = [stream for stream in streams if stream.codec_context and stream.codec_context.codec.text_sub]
        span = self._origin, self._source.excerpt.end
        for stream in texts:
            self.tracks.append(add_subtitles(self._output, path, stream.index, span, self._stack, self._leave_out))
            written = self._output.streams.subtitles[-1]
            self._leave_out(*copy_track_tags(written, stream))
            written.disposition |= stream.disposition & Disposition.default
        if texts and not any(stream.disposition & Disposition.default for stream in texts):
            self._context.notify(f"{path}: no subtitle track is its default, but in the output the first one is")
        self._leave_out_all(len(streams) - len(texts), "subtitle track(s) that are not text, which MP4 cannot hold")

    def _add_cover(self, path: Path, index: int) -> None:
        """It is encoded anew, since a photograph may hold its location."""
        image = None
        with open_container(path) as container, suppress(av.FFmpegError, cv2.error):
            original: Any = container.streams[index]
            codec, ending = ("mjpeg", ".jpg") if original.name == "mjpeg" else ("png", ".png")
            image = cv2.imdecode(np.frombuffer(bytes(next(container.demux(original))), np.uint8), cv2.IMREAD_COLOR)
        if image is None:
            self._leave_out("cover art that cannot be decoded")
            return
        written: Any = self._output.add_mux_stream(codec, width=image.shape[1], height=image.shape[0])
        written.disposition = Disposition.attached_pic
        packet = av.Packet(cv2.imencode(ending, image)[1].tobytes())
        packet.stream, packet.time_base, packet.pts, packet.dts = written, Fraction(1), 0, 0
        self.tracks.append(iter([packet]))

    def _leave_out(self, *things: str) -> None:
        tell_left_out(self._source.name, self._context, *things)

    def _leave_out_all(self, count: int, things: str) -> None:
        if count > 0:
            self._leave_out(f"its {count} {things}")


def _count_data_tracks(container: InputContainer) -> int:
    """Other than those in which MP4 keeps a timecode and chapters."""
    untimed = [stream for stream in container.streams.data if "timecode" not in stream.metadata]
    return len(untimed) - (format_of(container) == "mov" and bool(container.chapters()))
