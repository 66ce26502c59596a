"""Videos of grey maps."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from avsal.core.context import Context
from avsal.media.picture import UNSPECIFIED_MATRIX
from avsal.media.planes import RenderedFrame
from avsal.media.source import Source
from avsal.media.write.video import VideoWriter

_QUALITY = 1  # x264's constant rate factor: nearly lossless
_THREADS = 1  # maps are small, and the run's own threads are busy making or using them


def write_grey(path: Path, frames: Iterable[tuple[float, np.ndarray]]) -> None:
    with VideoWriter(path, Context(_THREADS), quality=_QUALITY) as writer:
        for time, grey in frames:
            even = cv2.resize(grey, (grey.shape[1] + grey.shape[1] % 2, grey.shape[0] + grey.shape[0] % 2))
            frame = av.VideoFrame.from_ndarray(np.vstack([even, np.full_like(even[::2], 128)]), "yuv420p")
            frame.color_range = ColorRange.JPEG
            writer.write(time, RenderedFrame(frame))


def read_grey(source: Source) -> Iterator[tuple[float, np.ndarray]]:
    """Upright frames with black at 0, as uint16 so that 10-bit maps keep their depth."""
    reformatter = VideoReformatter()
    for time, frame in source.frames(Context(_THREADS)):
        frame.colorspace = UNSPECIFIED_MATRIX
        grey = reformatter.reformat(
            frame, format="gray16le", src_color_range=frame.color_range, dst_color_range=ColorRange.JPEG, threads=1
        )
        yield time, source.info.orientation.apply(grey.to_ndarray())
