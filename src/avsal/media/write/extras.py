"""All that a file holds besides its picture goes into the output, or is named in a notice."""

import heapq
import math
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer, OutputContainer
from av.stream import Disposition

from avsal.core.context import Context
from avsal.core.memory import raise_if_out_of_memory
from avsal.media.read.container import format_of, ignoring_damage, open_container, picture_stream, sound_stream
from avsal.media.read.soundtrack import FileSound, Soundtrack
from avsal.media.side_data import tell_left_out
from avsal.media.source import Source
from avsal.media.write.metadata import add_chapters, copy_file_tags, copy_track_tags, timecode_at
from avsal.media.write.sound import add_sound
from avsal.media.write.subtitles import add_subtitle_track, is_text, subtitle_packets


def seconds_of(packet: av.Packet) -> float:
    return float((packet.pts or 0) * packet.time_base)


@dataclass
class Extras:
    """Adds tracks and tags to an output that has its picture track. What is opened closes with `stack`."""

    output: OutputContainer
    source: Source
    origin: float  # the time of the input that is zero in the output
    stack: ExitStack
    context: Context
    burnt_track: int | None = None  # the subtitle track, counted from 1, that is in the picture now
    tracks: list[Iterator[av.Packet]] = field(default_factory=list)

    def add(self, first_time: float, *, all_tracks: bool) -> Iterator[av.Packet]:
        """Returns the new tracks' packets in order of time. `first_time` is that of the first frame.

        Without `all_tracks`, there is one sound track and no subtitles.
        """
        source = self.source
        if source.sound and self._add_sound(source.sound, source.sound_offset):
            self.output.streams.audio[0].disposition |= Disposition.default
        if source.path and source.path.is_file():
            with open_container(source.path) as container:
                self._add_from_file(container, source.path, first_time, all_tracks)
        return heapq.merge(*self.tracks, key=seconds_of)

    def _add_from_file(self, container: InputContainer, path: Path, first_time: float, all_tracks: bool) -> None:
        source, picture, written = self.source, picture_stream(container, path), self.output.streams.video[0]
        self._leave_out(*copy_file_tags(self.output, container), *copy_track_tags(written, picture))
        written.disposition |= Disposition.default
        if timecode := timecode_at(first_time, container, source):
            written.metadata["timecode"] = timecode
        end = source.start + (source.stated_length or math.inf)  # a chapter past it would lengthen the film
        add_chapters(self.output, container, self.origin, min(end, source.excerpt.end))
        if all_tracks:
            self._add_further_sound(container, path)
            self._add_subtitles(container, path)
        else:
            self._leave_out_all(len(container.streams.audio) - 1, "further sound track(s)")
            self._leave_out_all(len(container.streams.subtitles), "subtitle track(s)")
        others = [stream for stream in container.streams.video if stream is not picture]
        covers = [stream for stream in others if stream.disposition & Disposition.attached_pic]
        for cover in covers:
            self._add_cover(path, cover.index)
        self._leave_out_all(len(others) - len(covers), "further picture track(s)")
        self._leave_out_all(len(container.streams.attachments), "attachment(s), which MP4 cannot hold")
        self._leave_out_all(_count_data_tracks(container), "data track(s), which may tell a location")

    def _add_sound(self, sound: Soundtrack, offset: float) -> bool:
        """Whether there was any to add."""
        packets = add_sound(self.output, sound, offset - self.origin, self.stack, self.context)
        if packets is None:
            return False
        self.tracks.append(packets)
        if isinstance(sound, FileSound):
            with open_container(sound.path) as container:
                original = sound_stream(container, sound.path, sound.track)
                self._leave_out(*copy_track_tags(self.output.streams.audio[-1], original))
        return True

    def _add_further_sound(self, container: InputContainer, path: Path) -> None:
        heard = self.source.sound
        if isinstance(heard, FileSound) and heard.path == path:
            taken, shift = sound_stream(container, path, heard.track), self.source.sound_shift
        else:  # the user's own sound stands in for the default track
            taken, shift = sound_stream(container, path), 0.0
        sounds = [FileSound.open(path, at) for at, one in enumerate(container.streams.audio, 1) if one is not taken]
        added = [sound for sound in sounds if sound and sound.codec and self._add_sound(sound, shift)]
        self._leave_out_all(len(sounds) - len(added), "sound track(s) that cannot be decoded")

    def _add_subtitles(self, container: InputContainer, path: Path) -> None:
        streams = [one for number, one in enumerate(container.streams.subtitles, 1) if number != self.burnt_track]
        texts = [stream for stream in streams if is_text(stream)]
        origin, end = self.origin, self.source.excerpt.end
        for stream in texts:
            written = add_subtitle_track(self.output)
            packets = subtitle_packets(written, path, stream.index, origin, end, self._leave_out)
            self.tracks.append(self.stack.enter_context(closing(packets)))
            self._leave_out(*copy_track_tags(written, stream))
            written.disposition |= stream.disposition & Disposition.default
        if texts and not any(stream.disposition & Disposition.default for stream in texts):
            self.context.notify(f"{path}: no subtitle track is its default, but in the output the first one is")
        self._leave_out_all(len(streams) - len(texts), "subtitle track(s) that are not text, which MP4 cannot hold")

    def _add_cover(self, path: Path, index: int) -> None:
        """It is encoded anew, since a photograph may hold its location."""
        image = None
        with open_container(path) as container, ignoring_damage():
            original: Any = container.streams[index]
            codec, ending = ("mjpeg", ".jpg") if original.name == "mjpeg" else ("png", ".png")
            try:
                image = cv2.imdecode(np.frombuffer(bytes(next(container.demux(original))), np.uint8), cv2.IMREAD_COLOR)
            except cv2.error as error:
                raise_if_out_of_memory(error)
        if image is None:
            self._leave_out("cover art that cannot be decoded")
            return
        written: Any = self.output.add_mux_stream(codec, width=image.shape[1], height=image.shape[0])
        written.disposition = Disposition.attached_pic
        packet = av.Packet(cv2.imencode(ending, image)[1].tobytes())
        packet.stream, packet.time_base, packet.pts, packet.dts = written, Fraction(1), 0, 0
        self.tracks.append(iter([packet]))

    def _leave_out(self, *things: str) -> None:
        tell_left_out(self.source.name, self.context, *things)

    def _leave_out_all(self, count: int, things: str) -> None:
        if count > 0:
            self._leave_out(f"its {count} {things}")


def _count_data_tracks(container: InputContainer) -> int:
    """Other than those in which MP4 keeps a timecode and chapters."""
    untimed = [stream for stream in container.streams.data if "timecode" not in stream.metadata]
    has_chapter_track = format_of(container) == "mov" and container.chapters()
    return len(untimed) - 1 if has_chapter_track else len(untimed)
