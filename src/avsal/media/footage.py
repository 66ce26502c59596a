"""Where a video's pictures come from: a file, a folder of numbered frames, or an array."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.files import numbered_images
from avsal.media.container import MAX_FRAME_RATE, USUAL_FRAME_RATE, VideoInfo, open_container, probe
from avsal.media.decode import TimedFrame, decode_frames, packet_times
from avsal.media.geometry import Orientation
from avsal.media.picture_packets import Broken, PicturePackets


@dataclass(frozen=True)
class FileFootage:
    path: Path
    info: VideoInfo

    @classmethod
    def of(cls, path: Path) -> "FileFootage":
        return cls(path, probe(path))

    def frames(self, context: Context, keep_partial: bool) -> Iterator[TimedFrame]:
        return decode_frames(self.path, context, keep_partial=keep_partial)

    def times(self) -> np.ndarray | None:
        """None if only decoding can tell. The two fields of an interlaced frame may each have a packet."""
        return None if self.info.is_interlaced else packet_times(self.path)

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
class FolderFootage:
    path: Path
    info: VideoInfo
    images: list[Path]

    @classmethod
    def of(cls, folder: Path, fps: float | None) -> "FolderFootage":
        images = numbered_images(folder)
        if not images:
            raise AvsalError(f"{folder}: is a folder without frames; give a video file, or use `avsal batch`")
        return cls(folder, _timed(probe(images[0]), fps, len(images), folder), images)

    def frames(self, context: Context, keep_partial: bool) -> Iterator[TimedFrame]:
        for time, image in zip(self.times().tolist(), self.images, strict=True):
            try:
                (_, frame), *_ = decode_frames(image, context.with_threads(1))
            except AvsalError as error:
                if not keep_partial or time == 0:
                    raise
                context.notify(f"{error}; kept what comes before")
                return
            frame.duration = 0  # an image's own is FFmpeg's guess
            yield time, frame

    def times(self) -> np.ndarray:
        return np.arange(len(self.images)) / self.info.frame_rate

    def at_rate(self, fps: float) -> "FolderFootage":
        return self.of(self.path, fps)


@dataclass(frozen=True, eq=False)
class ArrayFootage:
    array: np.ndarray  # RGB (frames, height, width, 3) or grey (frames, height, width)
    info: VideoInfo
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
        return cls(array, _timed(info, fps, len(array), "frames"))

    def frames(self, context: Context, keep_partial: bool) -> Iterator[TimedFrame]:
        for time, image in zip(self.times().tolist(), self.array, strict=True):
            pixels = image if image.dtype == np.uint8 else np.round(image * 255).astype(np.uint8)
            rgb = np.dstack([pixels] * 3) if pixels.ndim == 2 else np.ascontiguousarray(pixels)
            yield time, av.VideoFrame.from_ndarray(rgb, "rgb24")

    def times(self) -> np.ndarray:
        return np.arange(len(self.array)) / self.info.frame_rate

    def at_rate(self, fps: float) -> "ArrayFootage":
        return replace(self, info=_timed(self.info, fps, len(self.array), "frames"))


Footage = FileFootage | FolderFootage | ArrayFootage


def _timed(info: VideoInfo, fps: float | None, count: int, name: Path | str) -> VideoInfo:
    """`info` with the clock of `count` loose frames."""
    rate = USUAL_FRAME_RATE if fps is None and count == 1 else fps
    if rate is None or not 0 < rate <= MAX_FRAME_RATE:
        raise AvsalError(f"{name}: loose frames have no clock; give fps, above 0 and at most {MAX_FRAME_RATE}")
    return replace(info, frame_rate=rate, duration=count / rate, start=0.0)
