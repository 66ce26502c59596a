"""One type for whatever holds a picture and its sound: a file, a folder of frames or arrays."""

import os
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import av
import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike, numbered_images
from avsal.media.container import MAX_FRAME_RATE, VideoInfo, open_container, probe, sound_stream
from avsal.media.decode import TimedFrame, decode_frames
from avsal.media.face_table import FaceTable, read_face_table
from avsal.media.geometry import Orientation, Shape, map_shape
from avsal.media.sound import Chunk, array_chunks, file_chunks

Video = PathLike | np.ndarray


@dataclass(frozen=True)
class Source:
    """Can be read any number of times. Make one with `open_source`."""

    name: str
    path: Path | None
    info: VideoInfo
    frames: Callable[[int], Iterator[TimedFrame]]  # given the decoder's threads
    sound_chunks: Callable[[], Generator[Chunk]] | None = None
    sound_path: Path | None = None  # the file that the sound comes from
    audio_track: int | None = None
    sound_shift: float = 0.0
    muted: bool = False
    keep_partial: bool = False
    faces: FaceTable | None = None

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
    def inputs(self) -> list[Path]:
        """The files that an output must not replace."""
        return [path for path in (self.path, self.sound_path, self.faces and self.faces.path) if path]

    @cached_property
    def times(self) -> np.ndarray:
        """The time of every frame. Costs one decode."""
        return np.array([time for time, _ in self.frames(0)])

    def without_sound(self) -> "Source":
        return replace(self, sound_chunks=None, sound_path=None, muted=True)


def open_source(
    video: Video | Source,
    *,
    fps: float | None = None,
    audio: PathLike | np.ndarray | None = None,
    sample_rate: int | None = None,
    audio_track: int | None = None,
    mute: bool = False,
    sound_shift: float = 0.0,
    faces: PathLike | None = None,
    keep_partial: bool = False,
) -> Source:
    """Check the inputs and describe them; `avsal.predict` documents the options."""
    if isinstance(video, Source):
        source = video
    elif not isinstance(video, str | os.PathLike):
        source = _from_array(np.asarray(video), fps)
    elif Path(video).is_dir():
        source = _from_folder(Path(video), fps)
    else:
        source = _from_file(Path(video), keep_partial)
    if not abs(sound_shift) < 1e6:
        raise AvsalError(f"{source.name}: the sound shift cannot be {sound_shift}; give it in seconds")
    if mute and audio is not None:
        raise AvsalError(f"{source.name}: --mute and --audio contradict each other; give one")
    if mute:
        source = source.without_sound()
    elif isinstance(audio, str | os.PathLike):
        source = _with_sound_file(source, Path(audio), audio_track, required=True)
    elif audio is not None:
        source = _with_sound_array(source, np.asarray(audio), sample_rate)
    elif source is not video and source.path and source.path.is_file():
        source = _with_sound_file(source, source.path, audio_track, required=False)
    if faces is not None:
        source = replace(source, faces=read_face_table(Path(faces), source.info))
    return replace(source, sound_shift=source.sound_shift + sound_shift) if sound_shift else source


def _from_file(path: Path, keep_partial: bool) -> Source:
    def frames(threads: int) -> Iterator[TimedFrame]:
        return decode_frames(path, threads=threads, keep_partial=keep_partial)

    return Source(str(path), path, probe(path), frames, keep_partial=keep_partial)


def _from_folder(folder: Path, fps: float | None) -> Source:
    images = numbered_images(folder)
    if not images:
        raise AvsalError(f"{folder}: is a folder without frames; give a video file, or use `avsal batch`")
    rate = _frame_rate(fps, folder, len(images))

    def frames(_: int) -> Iterator[TimedFrame]:
        for index, image in enumerate(images):
            yield index / rate, list(decode_frames(image, threads=1))[0][1]  # noqa: RUF015 (closes the file)

    return Source(str(folder), folder, replace(probe(images[0]), frame_rate=rate, duration=len(images) / rate), frames)


def _from_array(array: np.ndarray, fps: float | None) -> Source:
    if array.ndim == 2 or (array.ndim == 3 and array.shape[2] == 3):
        array = array[None]
    if array.size == 0 or not (array.ndim == 3 or (array.ndim == 4 and array.shape[3] == 3)):
        raise AvsalError(f"frames: cannot use shape {array.shape}; give RGB (frames, height, width, 3), or grey")
    if array.dtype != np.uint8 and not (array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1):
        raise AvsalError(f"frames: cannot use these {array.dtype} values; give uint8, or floats from 0 to 1")
    rate = _frame_rate(fps, "frames", len(array))

    def frames(_: int) -> Iterator[TimedFrame]:
        for index, image in enumerate(array):
            pixels = image if image.dtype == np.uint8 else np.round(image * 255).astype(np.uint8)
            rgb = np.dstack([pixels] * 3) if pixels.ndim == 2 else np.ascontiguousarray(pixels)
            yield index / rate, av.VideoFrame.from_ndarray(rgb, "rgb24")

    info = VideoInfo(array.shape[2], array.shape[1], Orientation(), rate, len(array) / rate)
    return Source("frames", None, info, frames)


def _frame_rate(fps: float | None, name: Path | str, count: int) -> float:
    if fps is None and count == 1:
        return 25.0
    if fps is None or not 0 < fps <= MAX_FRAME_RATE:
        raise AvsalError(f"{name}: loose frames have no clock; give fps, above 0 and at most {MAX_FRAME_RATE}")
    return fps


def _with_sound_file(source: Source, path: Path, track: int | None, *, required: bool) -> Source:
    with open_container(path) as container:
        if sound_stream(container, path, track) is None:
            if required:
                raise AvsalError(f"{path}: has no sound; give --audio a file with a sound track")
            return source
        # The two files start together, whatever their clocks say then.
        offset = source.info.start - (container.start_time or 0) / av.time_base
    return replace(
        source, sound_chunks=lambda: file_chunks(path, track), sound_path=path, audio_track=track, sound_shift=offset
    )


def _with_sound_array(source: Source, samples: np.ndarray, rate: int | None) -> Source:
    if not rate or not 1000 <= rate <= 768000:
        raise AvsalError("audio: an array has no clock; give sample_rate in hertz")
    rows = np.atleast_2d(samples)
    rows = rows.T if rows.shape[0] > rows.shape[1] else rows
    if rows.ndim != 2 or not 0 < len(rows) <= 64 or rows.dtype.kind not in "fi" or not np.isfinite(rows).all():
        raise AvsalError(f"audio: cannot use this {samples.shape} array; give finite samples, or samples by channels")
    scaled = (rows / (1 if rows.dtype.kind == "f" else max(2**15, np.abs(rows, dtype=float).max()))).astype(np.float32)
    return replace(
        source, sound_chunks=lambda: array_chunks(scaled, round(rate)), sound_path=None, sound_shift=source.info.start
    )
