"""One type for whatever holds a picture and its sound: a file, a folder of frames or arrays."""

import math
import os
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.maps import Shape
from avsal.media.excerpt import ROUNDING, WHOLE, Excerpt, to_seconds
from avsal.media.face_table import FaceTable, read_face_table
from avsal.media.footage import ArrayFootage, FileFootage, FolderFootage, Footage
from avsal.media.geometry import map_shape
from avsal.media.people_table import PeopleNames, read_people
from avsal.media.read.container import VideoInfo
from avsal.media.read.frames import DecodeRequest, TimedFrame
from avsal.media.read.soundtrack import ArraySound, FileSound, Soundtrack

Video = PathLike | np.ndarray
LONGEST_SHIFT = 1e6  # seconds
_LEEWAY = 5  # seconds by which a table's rows may lie before or after their video


class Inputs(TypedDict, total=False):
    """The options of every call that takes a video. `avsal.predict` describes them."""

    fps: float | None
    audio: PathLike | np.ndarray | None
    sample_rate: int | None
    audio_track: int | None
    mute: bool
    sound_shift: float
    faces: PathLike | None
    people: PathLike | None
    keep_partial: bool
    start: float | str | None
    end: float | str | None


@dataclass(frozen=True)
class Source:
    """Can be read any number of times. Make one with `open_source`."""

    footage: Footage
    sound: Soundtrack | None = None
    sound_shift: float = 0.0  # seconds by which the user delays the sound
    muted: bool = False  # models do not hear the sound; rendered videos keep it
    keep_partial: bool = False
    faces: FaceTable | None = None
    excerpt: Excerpt = WHOLE
    people: PeopleNames | None = None
    threads: int | None = 1  # for `times`, where only decoding tells them; None for every core

    @property
    def name(self) -> str:
        """For messages."""
        return str(self.path or "frames")

    @property
    def path(self) -> Path | None:
        return self.footage.path

    @property
    def info(self) -> VideoInfo:
        return self.footage.info

    @property
    def width(self) -> int:
        return self.info.width

    @property
    def height(self) -> int:
        return self.info.height

    @property
    def map_shape(self) -> Shape:
        return map_shape(self.width, self.height)

    @property
    def start(self) -> float:
        """When the excerpt begins, or else the file, in seconds on the container's clock."""
        return max(self.info.start, self.excerpt.start)

    @property
    def stated_length(self) -> float | None:
        """Seconds from `start` to the excerpt's end, or to the end that the file claims. Good enough for progress."""
        end = min(self.info.start + (self.info.duration or math.inf), self.excerpt.end)
        return end - self.start if self.start < end < math.inf else None

    @cached_property
    def whole(self) -> Source:
        """The same without `--start` and `--end`."""
        return self if self.excerpt == WHOLE else replace(self, excerpt=WHOLE)

    @property
    def first_frame(self) -> int:
        """How many of the whole video's frames come before the excerpt."""
        return int(np.searchsorted(self.whole.times, self.times[0] - ROUNDING)) if self.start > self.info.start else 0

    @property
    def heard(self) -> Soundtrack | None:
        """The sound that models are given."""
        return None if self.muted else self.sound

    @property
    def sound_path(self) -> Path | None:
        return self.sound.path if isinstance(self.sound, FileSound) else None

    @property
    def sound_offset(self) -> float:
        """Seconds from the sound's clock to the picture's. Two files start together, whatever their clocks say."""
        return self.info.start - (self.sound.start if self.sound else 0) + self.sound_shift

    @property
    def has_changed(self) -> bool:
        """Whether its file has grown since it was opened. Only the picture that it held then is read."""
        return isinstance(self.footage, FileFootage) and self.footage.path.stat().st_size != self.footage.size

    @property
    def inputs(self) -> list[Path]:
        """The files that an output must not replace."""
        tables = [table.path for table in (self.faces, self.people) if table]
        return [path for path in (self.path, self.sound_path, *tables) if path]

    @property
    def numbers_people_afresh(self) -> bool:
        """Whether a person's number may mean someone else than in the whole video."""
        return self.excerpt != WHOLE and self.faces is None

    @cached_property
    def times(self) -> np.ndarray:
        """The time of every frame, in seconds. Most files tell them without being decoded."""
        known = self.footage.times(self.excerpt)
        if known is not None and len(known):
            return known
        request = DecodeRequest(self.excerpt, self.keep_partial, skips_loop_filter=True)
        return np.array([decoded.time for decoded in self.footage.frames(request, Context.of(self.threads))])

    @cached_property
    def duration(self) -> float | None:
        """The whole video's seconds, if known. A broadcast is read through, since joined ones state it wrongly."""
        if self.info.is_broadcast and isinstance(self.footage, FileFootage):
            return self.footage.measured_duration()
        return self.info.duration

    def frame_time_at(self, time: float) -> float:
        """When the frame that shows at `time` began, if the file's index tells; otherwise `time`."""
        is_indexed = isinstance(self.footage, FileFootage) and not self.info.is_broadcast
        known = self.footage.times(Excerpt(time, time)) if is_indexed and time > self.info.start else None
        return float(known[0]) if known is not None and len(known) else time

    def frames(self, context: Context) -> Generator[TimedFrame]:
        """Each frame with its time, in display order. The decoder gets the context's threads."""
        with closing(self.footage.frames(DecodeRequest(self.excerpt, self.keep_partial), context)) as frames:
            for time, frame, _ in frames:
                yield time, frame

    def without_sound(self) -> Source:
        return replace(self, muted=True)

    def check_table_times(self, path: Path, times: np.ndarray) -> None:
        """Refuse a table whose times lie mostly outside the video, as when they are milliseconds or frame numbers."""
        start, end = self.info.start - _LEEWAY, self.info.start + 2 * (self.duration or np.inf) + _LEEWAY
        if len(times) > 1 and np.mean((times < start) | (times > end)) >= 0.5:
            raise AvsalError(f"{path}: its times lie outside the video; give seconds on its clock")


def open_source(video: Video | Source, *, threads: int | None = 1, **inputs: Unpack[Inputs]) -> Source:
    """Check the inputs and describe them. Options given beside an opened source change a copy of it."""
    if unknown := inputs.keys() - Inputs.__annotations__.keys():
        raise TypeError(f"there is no option {min(unknown)!r}; a video's are {', '.join(Inputs.__annotations__)}")
    fps, shift = inputs.get("fps"), inputs.get("sound_shift", 0.0)
    if isinstance(video, Source):
        source = video if fps is None else replace(video, footage=video.footage.at_rate(fps))
    else:
        source = Source(_open_footage(video, fps), threads=threads)
    if not abs(shift) < LONGEST_SHIFT:
        raise AvsalError(f"{source.name}: the sound shift cannot be {shift}; give it in seconds")
    changed = replace(
        source,
        sound=_choose_sound(source, inputs, is_new=not isinstance(video, Source)),
        sound_shift=source.sound_shift + shift,
        muted=inputs.get("mute", False) or (source.muted and inputs.get("audio") is None),
        keep_partial=inputs.get("keep_partial", False) or source.keep_partial,
        excerpt=_choose_excerpt(source, inputs.get("start"), inputs.get("end")),
    )
    if isinstance(changed.heard, FileSound) and changed.heard.codec is None:
        raise AvsalError(
            f"{changed.heard.path}: its sound codec is not supported; use --audio-track, --audio or --mute"
        )
    if (faces := inputs.get("faces")) is not None:
        table = read_face_table(Path(faces), source.info)
        source.check_table_times(table.path, table.times)
        changed = replace(changed, faces=table)
    if (people := inputs.get("people")) is not None:
        changed = replace(changed, people=read_people(Path(people), source.path))
    if changed.people and changed.numbers_people_afresh:
        raise AvsalError(
            f"{changed.people.path}: in a part of a video its numbers would mean other people; "
            "write the whole video's table with `avsal speakers`, and give that to --faces"
        )
    return changed if any(value is not None for value in inputs.values()) or source is not video else source


def clock_time(source: Source, option: str, given: float | str) -> float:
    """On the container's clock, from the time since the file's start that the user gave for `option`."""
    try:
        seconds = to_seconds(given)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise AvsalError(
            f"{source.name}: {option} cannot be {given}; give the time from the file's start, as 65.5 or 1:05.5"
        )
    return source.info.start + seconds


def _choose_excerpt(source: Source, start: float | str | None, end: float | str | None) -> Excerpt:
    """What is not given stays as in `source`."""
    first = source.excerpt.start if start is None else clock_time(source, "--start", start)
    last = source.excerpt.end if end is None else clock_time(source, "--end", end)
    excerpt = Excerpt(first if first > source.info.start else -math.inf, last)
    if excerpt.end <= max(excerpt.start, source.info.start):
        raise AvsalError(f"{source.name}: --end must come after --start; give a later one")
    return excerpt


def _open_footage(video: Video, fps: float | None) -> Footage:
    if not isinstance(video, str | os.PathLike):
        return ArrayFootage.of(np.asarray(video), fps)
    if Path(video).is_dir():
        return FolderFootage.of(Path(video), fps)
    footage = FileFootage.of(Path(video))
    return footage if fps is None else footage.at_rate(fps)


def _choose_sound(source: Source, inputs: Inputs, *, is_new: bool) -> Soundtrack | None:
    audio, track, rate = inputs.get("audio"), inputs.get("audio_track"), inputs.get("sample_rate")
    is_array = audio is not None and not isinstance(audio, str | os.PathLike)
    if inputs.get("mute") and audio is not None:
        raise AvsalError(f"{source.name}: --mute and --audio contradict each other; give one")
    if rate is not None and not is_array:
        raise AvsalError(f"{source.name}: sample_rate is for an audio array, and a file has its own; leave it out")
    if isinstance(audio, str | os.PathLike):
        sound = FileSound.open(Path(audio), track)
        if sound is None:
            raise AvsalError(f"{audio}: has no sound; give --audio a file with a sound track")
        return sound
    file = source.sound_path or (source.path if isinstance(source.footage, FileFootage) else None)
    if track is not None and (is_array or file is None):
        raise AvsalError(f"{source.name}: --audio-track picks one of a file's sound tracks; leave it out")
    if is_array:
        return ArraySound.of(np.asarray(audio), rate)
    return FileSound.open(file, track) if file and (is_new or track is not None) else source.sound
