"""Where a video's pictures come from: a file, a folder of numbered frames, or an array."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.files import check_input, numbered_images
from avsal.media.excerpt import ROUNDING, WHOLE, Excerpt
from avsal.media.geometry import Orientation
from avsal.media.read.container import MAX_FRAME_RATE, USUAL_FRAME_RATE, VideoInfo, open_container, probe
from avsal.media.read.damage import Broken
from avsal.media.read.frames import DecodedFrame, DecodeRequest, decode_frames, no_frame_in_excerpt, packet_times
from avsal.media.read.packets import PicturePackets


@dataclass(frozen=True)
class FileFootage:
    path: Path
    info: VideoInfo
    size: int  # bytes, when it was opened

    @classmethod
    def of(cls, path: Path) -> FileFootage:
        return cls(path, probe(path), path.stat().st_size)

    def frames(self, request: DecodeRequest, context: Context) -> Generator[DecodedFrame]:
        return decode_frames(self.path, self.size, request, context)

    def times(self, excerpt: Excerpt) -> np.ndarray | None:
        """None if only decoding can tell. The two fields of an interlaced frame may each have a packet."""
        return None if self.info.is_interlaced else packet_times(self.path, self.size, excerpt)

    def measured_duration(self) -> float:
        """Seconds from the file's start to the picture's end, by reading the file without decoding it."""
        with open_container(self.path) as container:
            packets = PicturePackets(container, self.path, self.size)
            with suppress(Broken):  # decoding reports it
                for _ in packets:
                    pass
            return packets.end - self.info.start

    def at_rate(self, fps: float) -> FileFootage:
        raise AvsalError(f"{self.path}: has its own clock, and --fps is for loose frames; leave it out")


@dataclass(frozen=True, eq=False)
class _LooseFootage(ABC):
    """Frames with no clock but `info.frame_rate`."""

    info: VideoInfo
    path: Path | None

    @abstractmethod
    def _frame(self, index: int, context: Context) -> av.VideoFrame: ...

    def frames(self, request: DecodeRequest, context: Context) -> Generator[DecodedFrame]:
        within = self._indices(request.excerpt)
        for index in self._indices(request.surroundings or request.excerpt):
            try:
                frame = self._frame(index, context)
            except AvsalError as error:
                if index not in within:
                    continue
                if not request.keep_partial or index == within.start:
                    raise
                context.notify(f"{error}; kept what comes before")
                return
            yield DecodedFrame(index / self.info.frame_rate, frame, index in within)

    def times(self, excerpt: Excerpt) -> np.ndarray:
        return np.array(self._indices(excerpt)) / self.info.frame_rate

    def _indices(self, excerpt: Excerpt) -> range:
        rate, duration = self.info.frame_rate, self.info.duration or 0
        if excerpt.start >= duration:
            raise no_frame_in_excerpt(self.path or "frames")
        first = math.ceil(max(excerpt.start - ROUNDING, 0) * rate)
        end = min(math.ceil(min(excerpt.end - ROUNDING, duration) * rate), round(duration * rate))
        return range(min(first, end - 1), end)  # an excerpt within one frame has that frame


@dataclass(frozen=True, eq=False)
class FolderFootage(_LooseFootage):
    path: Path
    images: list[Path]

    @classmethod
    def of(cls, folder: Path, fps: float | None) -> FolderFootage:
        images = numbered_images(folder)
        if not images:
            raise AvsalError(f"{folder}: is a folder without frames; give a video file, or use `avsal batch`")
        return cls(_timed(probe(images[0]), fps, len(images), folder), folder, images)

    def _frame(self, index: int, context: Context) -> av.VideoFrame:
        image = self.images[index]
        check_input(image)
        first, *_ = decode_frames(image, image.stat().st_size, DecodeRequest(WHOLE), context.with_threads(1))
        first.frame.duration = 0  # an image's own is FFmpeg's guess
        return first.frame

    def at_rate(self, fps: float) -> FolderFootage:
        return self.of(self.path, fps)


@dataclass(frozen=True, eq=False)
class ArrayFootage(_LooseFootage):
    array: np.ndarray  # RGB (frames, height, width, 3) or grey (frames, height, width)

    @classmethod
    def of(cls, array: np.ndarray, fps: float | None) -> ArrayFootage:
        is_one_image = array.ndim == 2 or (array.ndim == 3 and array.shape[2] == 3)
        array = array[None] if is_one_image else array
        if array.size == 0 or not (array.ndim == 3 or (array.ndim == 4 and array.shape[3] == 3)):
            raise AvsalError(f"frames: cannot use shape {array.shape}; give RGB (frames, height, width, 3), or grey")
        if array.dtype != np.uint8 and not (array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1):
            raise AvsalError(f"frames: cannot use these {array.dtype} values; give uint8, or floats from 0 to 1")
        info = VideoInfo(array.shape[2], array.shape[1], Orientation(), USUAL_FRAME_RATE, None)
        return cls(_timed(info, fps, len(array), "frames"), None, array)

    def _frame(self, index: int, context: Context) -> av.VideoFrame:
        image = self.array[index]
        pixels = image if image.dtype == np.uint8 else np.round(image * 255).astype(np.uint8)
        rgb = np.dstack([pixels] * 3) if pixels.ndim == 2 else np.ascontiguousarray(pixels)
        return av.VideoFrame.from_ndarray(rgb, "rgb24")

    def at_rate(self, fps: float) -> ArrayFootage:
        return replace(self, info=_timed(self.info, fps, len(self.array), "frames"))


Footage = FileFootage | FolderFootage | ArrayFootage


def _timed(info: VideoInfo, fps: float | None, count: int, name: Path | str) -> VideoInfo:
    """`info` with the clock of `count` loose frames."""
    rate = USUAL_FRAME_RATE if fps is None and count == 1 else fps
    if rate is None or not 0 < rate <= MAX_FRAME_RATE:
        raise AvsalError(f"{name}: loose frames have no clock; give fps, above 0 and at most {MAX_FRAME_RATE}")
    return replace(info, frame_rate=rate, duration=count / rate, start=0.0, first_frame_time=0.0)
