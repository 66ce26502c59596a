"""The small, upright copy of a frame that analysis keeps."""

from dataclasses import dataclass
from typing import Any

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, VideoReformatter

from avsal.media.colours import Colours
from avsal.media.geometry import CELL, Orientation, Shape, resize

_PLANAR_8_BIT = {f"yuv{j}{sampling}p" for j in ("", "j") for sampling in (420, 422, 444)}
UNSPECIFIED_MATRIX = 2  # ITU-T H.273's code


@dataclass(frozen=True, slots=True)
class Picture:
    """All its planes are uint8."""

    luma: np.ndarray  # CELL times the map's shape
    chroma: tuple[np.ndarray, np.ndarray]  # at the map's shape
    small: np.ndarray  # luma at the map's shape
    thumbnail: np.ndarray  # Y, U and V planes at a quarter of the map's shape
    colours: Colours


class Shrinker:
    """Turns decoded frames of any size and format into pictures of one size."""

    def __init__(self, shape: Shape, orientation: Orientation) -> None:
        self._shape, self._orientation = shape, orientation
        self._stored = shape[::-1] if orientation.transpose else shape
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Picture:
        (y, u, v), colours = self._planes(frame)
        if frame.interlaced_frame and len(y) > 1:
            y = cv2.resize(y, (y.shape[1], len(y) // 2))  # blend the fields
        height, width = self._stored
        luma_shape = height * CELL, width * CELL
        luma = self._orientation.apply(resize(y, luma_shape))  # always a copy, since a view would keep the frame
        small = resize(luma, self._shape)
        u, v = (self._orientation.apply(self._sampled(plane)) for plane in (u, v))
        return Picture(luma, (u, v), small, self._thumbnail(small, u, v), colours)

    def thumbnail(self, frame: av.VideoFrame) -> np.ndarray:
        """Nearly `Picture.thumbnail`, at a fraction of the cost."""
        planes, _ = self._planes(frame)
        return self._thumbnail(*(self._orientation.apply(cv2.resize(plane, self._stored[::-1])) for plane in planes))

    def _planes(self, frame: av.VideoFrame) -> tuple[list[np.ndarray], Colours]:
        colours = Colours.of(frame)
        if frame.format.name not in _PLANAR_8_BIT:
            frame, colours = convert(
                self._reformatter, frame, "yuv420p", (self._stored[0] * CELL, self._stored[1] * CELL)
            )
        return [_as_array(plane, np.uint8) for plane in frame.planes], colours

    def _sampled(self, chroma: np.ndarray) -> np.ndarray:
        """At the map's shape. Colour is smooth, so a large plane is sampled at twice that, not averaged whole."""
        height, width = self._stored
        is_large = chroma.shape[0] > 2 * height and chroma.shape[1] > 2 * width
        return resize(cv2.resize(chroma, (2 * width, 2 * height)) if is_large else chroma, self._stored)

    def _thumbnail(self, y: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        tiny = self._shape[0] // 4, self._shape[1] // 4
        return np.concatenate([resize(y, tiny), cv2.resize(u, tiny[::-1]), cv2.resize(v, tiny[::-1])])


def convert(
    reformatter: VideoReformatter, frame: av.VideoFrame, format: str, shape: Shape
) -> tuple[av.VideoFrame, Colours]:
    """To a YUV format and a size. YUV keeps its range and matrix; RGB and grey become limited-range BT.601."""
    colours = Colours.of(frame)
    if frame.format.is_rgb or frame.format.has_palette or len(frame.format.components) < 3:
        rgb = frame.reformat(format="rgb24", threads=1)
        frame, colours = rgb, Colours(transfer=colours.transfer)
        tags: dict[str, Any] = {"dst_colorspace": "ITU601", "src_color_range": ColorRange.JPEG}
    else:
        frame.colorspace = UNSPECIFIED_MATRIX  # the scaler refuses rare matrices, though from YUV to YUV it uses none
        tags = {"src_color_range": ColorRange.JPEG if colours.full_range else ColorRange.MPEG}
    wanted = ColorRange.JPEG if colours.full_range else ColorRange.MPEG
    method = "AREA" if shape[1] < frame.width else "BICUBIC"
    return reformatter.reformat(
        frame, *shape[::-1], format, interpolation=method, dst_color_range=wanted, threads=1, **tags
    ), colours


def plane_array(frame: av.VideoFrame, index: int) -> np.ndarray:
    """A view, not a copy, of one plane of a planar frame."""
    return _as_array(frame.planes[index], np.uint8 if frame.format.components[0].bits <= 8 else np.uint16)


def _as_array(plane: VideoPlane, kind: type[np.generic]) -> np.ndarray:
    return np.frombuffer(plane, kind).reshape(plane.height, -1)[:, : plane.width]  # type: ignore[call-overload]
