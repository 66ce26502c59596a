"""Full-size frames for rendering: upright, with square pixels, as Y, U and V arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from avsal.core.context import Context
from avsal.media.decode import set_shown_for, shown_for
from avsal.media.encode import COLOUR_TAGS
from avsal.media.geometry import Shape
from avsal.media.picture import Colours, convert, plane_array
from avsal.media.source import Source

SUBSAMPLING = (1, 2, 2)  # pixels on a side for each sample of Y, U and V
_BT601 = 6  # ITU-T H.273's code


@dataclass(frozen=True)
class Planes:
    """4:2:0, as uint8 or, for 10 bits, uint16. The arrays may be the decoder's own: do not write to them."""

    time: float
    arrays: list[np.ndarray]
    colours: Colours
    tags: dict[str, int]
    length: float  # seconds, as `shown_for` gives them

    def to_frame(self, arrays: list[np.ndarray]) -> av.VideoFrame:
        """A frame of other arrays, with these colour tags."""
        height, width = arrays[0].shape
        frame = av.VideoFrame(width, height, "yuv420p" if arrays[0].dtype == np.uint8 else "yuv420p10le")
        for index, array in enumerate(arrays):
            plane_array(frame, index)[:] = array
        for tag, value in self.tags.items():
            setattr(frame, tag, value)
        set_shown_for(frame, self.length)
        return frame


def even(length: float) -> int:
    """Rounded down to a size that encoders take."""
    return max(2, int(length) // 2 * 2)


def upright_planes(
    source: Source, context: Context, shape: Shape | None = None, *, depth: int | None = 8
) -> Iterator[Planes]:
    """Every frame at `shape`, which is even, or at the displayed size made even.

    `depth` is 8 or 10 bits; None gives 10 if the video has more than 8.
    """
    shape = shape or (even(source.height), even(source.width))
    orientation, reformatter = source.info.orientation, VideoReformatter()
    stored_shape = shape[::-1] if orientation.transpose else shape
    format = None
    for time, frame in source.frames(context):
        context.check()
        format = format or ("yuv420p10le" if (depth or frame.format.components[0].bits) > 8 else "yuv420p")
        tags = {tag: getattr(frame, tag) for tag in COLOUR_TAGS}
        colours, is_interlaced, length = Colours.of(frame), frame.interlaced_frame, shown_for(frame)
        if frame.format.name != format or (frame.height, frame.width) != stored_shape:
            was_rgb = frame.format.is_rgb or frame.format.has_palette
            frame, colours = convert(reformatter, frame, format, stored_shape)
            tags["colorspace"] = _BT601 if was_rgb else tags["colorspace"]
            if colours.full_range or tags["color_range"] == ColorRange.JPEG:
                tags["color_range"] = ColorRange.JPEG if colours.full_range else ColorRange.MPEG
        arrays = [plane_array(frame, index) for index in range(3)]
        if is_interlaced:
            arrays = [cv2.GaussianBlur(array, (1, 3), 0) for array in arrays]  # blends the two fields
        yield Planes(time, [orientation.apply(array) for array in arrays], colours, tags, length)
