"""Videos of grey maps."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from avsal.core.context import Context
from avsal.media.colours import NEUTRAL_CHROMA, Colours
from avsal.media.picture import UNSPECIFIED_MATRIX
from avsal.media.planes import Planes
from avsal.media.side_data import SideData
from avsal.media.source import Source
from avsal.media.write.video import write_video

_CRF = 1  # nearly lossless
_THREADS = 1  # maps are small, and the run's own threads are busy making or using them


def write_grey(path: Path, frames: Iterable[tuple[float, np.ndarray]]) -> None:
    write_video(path, (_as_planes(time, grey) for time, grey in frames), Context(_THREADS), crf=_CRF)


def _as_planes(time: float, grey: np.ndarray) -> Planes:
    height, width = (side + side % 2 for side in grey.shape)
    chroma = np.full((height // 2, width // 2), NEUTRAL_CHROMA, np.uint8)
    arrays, tags = [cv2.resize(grey, (width, height)), chroma, chroma], {"color_range": int(ColorRange.JPEG)}
    return Planes(time, arrays, Colours(full_range=True), tags, 0, SideData(), (height, width))


def read_grey(source: Source) -> Iterator[tuple[float, np.ndarray]]:
    """Upright frames with black at 0, as uint16 so that 10-bit maps keep their depth."""
    reformatter = VideoReformatter()
    for time, frame in source.frames(Context(_THREADS)):
        frame.colorspace = UNSPECIFIED_MATRIX
        grey = reformatter.reformat(
            frame, format="gray16le", src_color_range=frame.color_range, dst_color_range=ColorRange.JPEG, threads=1
        )
        yield time, source.info.orientation.apply(grey.to_ndarray())
