"""Full-size frames for rendering: upright, with square pixels, as Y, U and V arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from avsal.core.context import Context
from avsal.media.colours import BT709, NEUTRAL_CHROMA, Colours, to_bt709
from avsal.media.deinterlace import progressive_frames
from avsal.media.geometry import Shape
from avsal.media.picture import UNSPECIFIED_MATRIX, convert, plane_array
from avsal.media.read.frames import shown_for
from avsal.media.side_data import SideData
from avsal.media.source import Source

SUBSAMPLING = (1, 2, 2)  # pixels on a side for each sample of Y, U and V
COLOUR_TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")
_NO_YUV_MATRIX = (0, 2, 3)  # ITU-T H.273's codes for RGB, unspecified and reserved
_BT709_TAGS = {"color_range": ColorRange.MPEG, "colorspace": 1, "color_primaries": 1, "color_trc": 1}


@dataclass(frozen=True)
class Planes:
    """4:2:0, as uint8 or, for 10 bits, uint16. The arrays may be the decoder's own: do not write to them."""

    time: float
    arrays: list[np.ndarray]
    colours: Colours
    tags: dict[str, int]
    length: float  # seconds, as `shown_for` gives them
    side_data: SideData
    stored_shape: Shape  # of the decoded frame

    @classmethod
    def from_grey(cls, time: float, grey: np.ndarray) -> Planes:
        """From uint8 (height, width) with black at 0. An odd side is stretched by a pixel."""
        height, width = (side + side % 2 for side in grey.shape)
        chroma = np.full((height // 2, width // 2), NEUTRAL_CHROMA, np.uint8)
        arrays, tags = [cv2.resize(grey, (width, height)), chroma, chroma], {"color_range": int(ColorRange.JPEG)}
        return cls(time, arrays, Colours(full_range=True), tags, 0, SideData(), (height, width))

    def to_frame(self) -> av.VideoFrame:
        height, width = self.arrays[0].shape
        frame = av.VideoFrame(width, height, "yuv420p" if self.arrays[0].dtype == np.uint8 else "yuv420p10le")
        for index, array in enumerate(self.arrays):
            plane_array(frame, index)[:] = array
        for tag, value in self.tags.items():
            setattr(frame, tag, value)
        if frame.colorspace in _NO_YUV_MATRIX and (height, width) != self.stored_shape:
            frame.colorspace = self.colours.matrix  # players guess it from the size, and might now guess another
        return frame

    def to_rgb(self) -> np.ndarray:
        """uint8 (height, width, 3), from 8 bits."""
        return self.colours.to_rgb(cv2.merge([cv2.resize(array, self.arrays[0].shape[::-1]) for array in self.arrays]))

    def tone_mapped(self) -> Planes:
        """From 8-bit PQ or HLG in BT.2020 to BT.709, with highlights rolled off."""
        luma, *chroma = cv2.split(to_bt709(self.to_rgb()))
        arrays = [luma, *(cv2.resize(plane, self.arrays[1].shape[::-1]) for plane in chroma)]
        return replace(self, arrays=arrays, colours=BT709, tags=_BT709_TAGS, side_data=replace(self.side_data, hdr={}))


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
    unturned_shape = shape[::-1] if orientation.transpose else shape
    format = None
    for time, frame, side_data in progressive_frames(source, context):
        context.check()
        if format is None:
            format = "yuv420p10le" if (depth or frame.format.components[0].bits) > 8 else "yuv420p"
            if _is_transparent(frame):
                side_data = replace(side_data, not_carried=side_data.not_carried | {"its transparency"})
        tags = {tag: getattr(frame, tag) for tag in COLOUR_TAGS}
        colours, length, stored_shape = Colours.of(frame), shown_for(frame), (frame.height, frame.width)
        if frame.format.name != format or stored_shape != unturned_shape:
            was_yuv = not frame.format.is_rgb and len(frame.format.components) >= 3
            frame, colours = convert(reformatter, frame, format, unturned_shape)
            if not was_yuv:
                tags["colorspace"] = colours.matrix
            if colours.full_range or tags["color_range"] == ColorRange.JPEG:
                tags["color_range"] = ColorRange.JPEG if colours.full_range else ColorRange.MPEG
        arrays = [orientation.apply(plane_array(frame, index)) for index in range(3)]
        yield Planes(time, arrays, colours, tags, length, side_data, stored_shape)


def upright_greys(source: Source, context: Context) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame's time and luma, with black at 0. It is uint16, so that 10-bit maps keep their depth."""
    reformatter = VideoReformatter()
    for time, frame in source.frames(context):
        frame.colorspace = UNSPECIFIED_MATRIX
        grey = reformatter.reformat(
            frame, format="gray16le", src_color_range=frame.color_range, dst_color_range=ColorRange.JPEG, threads=1
        )
        yield time, source.info.orientation.apply(grey.to_ndarray())


def _is_transparent(frame: av.VideoFrame) -> bool:
    """Many a picture has an alpha channel and does not use it."""
    if len(frame.format.components) not in (2, 4):  # grey or colour, and alpha
        return False
    return bool(frame.reformat(format="rgba", threads=1).to_ndarray()[..., 3].min() < 255)
