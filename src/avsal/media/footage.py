"""Where a video's pictures come from: a file, a folder of numbered frames, or an array."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.files import numbered_images
from avsal.media.container import MAX_FRAME_RATE, USUAL_FRAME_RATE, VideoInfo, open_container, probe
from avsal.media.decode import TimedFrame, decode_frames, decode_glimpses, packet_times
from avsal.media.excerpt import Excerpt
from avsal.media.geometry import Orientation, map_shape
from avsal.media.picture import Shrinker
from avsal.media.picture_packets import Broken, PicturePackets
from avsal.media.thinning import Glimpse, glimpse_each


@dataclass(frozen=True)
class FileFootage:
    path: Path
    info: VideoInfo

    @classmethod
    def of(cls, path: Path) -> "FileFootage":
        return cls(path, probe(path))

    def frames(self, context: Context, excerpt: Excerpt, keep_partial: bool) -> Iterator[TimedFrame]:
        return decode_frames(self.path, context, excerpt, keep_partial=keep_partial)

    def glimpses(self, context: Context, excerpt: Excerpt, keep_partial: bool) -> Generator[tuple[float, Glimpse]]:
        return decode_glimpses(self.path, self.info, context, excerpt, keep_partial=keep_partial)

    def times(self, excerpt: Excerpt) -> np.ndarray | None:
        """None if only decoding can tell. The two fields of an interlaced frame may each have a packet."""
        return None if self.info.is_interlaced else packet_times(self.path, excerpt)

    def measured_duration(self) -> float:
        """Seconds from the file's start to the picture's end, by reading the file without decoding it."""
        with open_container(self.path) as container:
            packets = PicturePackets(container, self.path)
            with suppress(Broken):  # decoding reports it
                for _ in packets:
                    pass
            return packets.end - self.info.start

    def at_rate(self, fps: float) -> "FileFootage":
        raise AvsalError(f"{self.path}: has its own clock, and --fps is for loose frames; leave it out")


@dataclass(frozen=True, eq=False)
class _LooseFootage(ABC):
    """Frames with no clock but `info.frame_rate`."""

    info: VideoInfo

    @abstractmethod
    def frames(self, context: Context, excerpt: Excerpt, keep_partial: bool) -> Iterator[TimedFrame]: ...

    def glimpses(self, context: Context, excerpt: Excerpt, keep_partial: bool) -> Generator[tuple[float, Glimpse]]:
        shrinker = Shrinker(map_shape(self.info.width, self.info.height), self.info.orientation)
        return glimpse_each(self.frames(context, excerpt, keep_partial), shrinker)

    def times(self, excerpt: Excerpt) -> np.ndarray:
        return np.array(self._indices(excerpt)) / self.info.frame_rate

    def _indices(self, excerpt: Excerpt) -> list[int]:
        rate = self.info.frame_rate
        every = range(round((self.info.duration or 0) * rate))
        if chosen := [
            index for index in every if not (excerpt.is_ahead(index / rate) or excerpt.is_over(index / rate))
        ]:
            return chosen
        raise AvsalError("frames: none is between --start and --end; choose times within them")


@dataclass(frozen=True, eq=False)
class FolderFootage(_LooseFootage):
    path: Path
    images: list[Path]

    @classmethod
    def of(cls, folder: Path, fps: float | None) -> "FolderFootage":
        images = numbered_images(folder)
        if not images:
            raise AvsalError(f"{folder}: is a folder without frames; give a video file, or use `avsal batch`")
        return cls(_timed(probe(images[0]), fps, len(images), folder), folder, images)

    def frames(self, context: Context, excerpt: Excerpt, keep_partial: bool) -> Iterator[TimedFrame]:
        for done, index in enumerate(self._indices(excerpt)):
            try:
                (_, frame), *_ = decode_frames(self.images[index], context.with_threads(1))
            except AvsalError as error:
                if not keep_partial or not done:
                    raise
                context.notify(f"{error}; kept what comes before")
                return
            frame.duration = 0  # an image's own is FFmpeg's guess
            yield index / self.info.frame_rate, frame

    def at_rate(self, fps: float) -> "FolderFootage":
        return self.of(self.path, fps)


@dataclass(frozen=True, eq=False)
class ArrayFootage(_LooseFootage):
    array: np.ndarray  # RGB (frames, height, width, 3) or grey (frames, height, width)
    path: None = None

    @classmethod
    def of(cls, array: np.ndarray, fps: float | None) -> "ArrayFootage":
        is_one_image = array.ndim == 2 or (array.ndim == 3 and array.shape[2] == 3)
        array = array[None] if is_one_image else array
        if array.size == 0 or not (array.ndim == 3 or (array.ndim == 4 and array.shape[3] == 3)):
            raise AvsalError(f"frames: cannot use shape {array.shape}; give RGB (frames, height, width, 3), or grey")
        if array.dtype != np.uint8 and not (array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1):
            raise AvsalError(f"frames: cannot use these {array.dtype} values; give uint8, or floats from 0 to 1")
        info = VideoInfo(array.shape[2], array.shape[1], Orientation(), USUAL_FRAME_RATE, None)
        return cls(_timed(info, fps, len(array), "frames"), array)

    def frames(self, context: Context, excerpt: Excerpt, keep_partial: bool) -> Iterator[TimedFrame]:
        for index in self._indices(excerpt):
            image = self.array[index]
            pixels = image if image.dtype == np.uint8 else np.round(image * 255).astype(np.uint8)
            rgb = np.dstack([pixels] * 3) if pixels.ndim == 2 else np.ascontiguousarray(pixels)
            yield index / self.info.frame_rate, av.VideoFrame.from_ndarray(rgb, "rgb24")

    def at_rate(self, fps: float) -> "ArrayFootage":
        return replace(self, info=_timed(self.info, fps, len(self.array), "frames"))


Footage = FileFootage | FolderFootage | ArrayFootage


def _timed(info: VideoInfo, fps: float | None, count: int, name: Path | str) -> VideoInfo:
    """`info` with the clock of `count` loose frames."""
    rate = USUAL_FRAME_RATE if fps is None and count == 1 else fps
    if rate is None or not 0 < rate <= MAX_FRAME_RATE:
        raise AvsalError(f"{name}: loose frames have no clock; give fps, above 0 and at most {MAX_FRAME_RATE}")
    return replace(info, frame_rate=rate, duration=count / rate, start=0.0)
