"""From HDR frames to ordinary 8-bit video."""

from dataclasses import replace

import cv2
import numpy as np
from av.video.reformatter import ColorRange, ColorTrc

from avsal.media.colours import Colours
from avsal.media.planes import Planes

_BT709 = Colours((0.2126, 0.0722))
_BT709_TAGS = {"color_range": ColorRange.MPEG, "colorspace": 1, "color_primaries": 1, "color_trc": 1}  # ITU-T H.273
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_GAMMA = 2.2  # of `Colours.to_rgb`
_WHITE = 2**16 - 1  # in linear light
_TO_LINEAR = np.round(_WHITE * np.linspace(0, 1, 256) ** _GAMMA).astype(np.uint16)
_FROM_LINEAR = np.round(255 * np.linspace(0, 1, _WHITE + 1) ** (1 / _GAMMA)).astype(np.uint8)


def is_hdr(planes: Planes) -> bool:
    return planes.colours.transfer in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)


def to_standard_range(planes: Planes) -> Planes:
    """From 8-bit PQ or HLG in BT.2020 to BT.709, with highlights rolled off and wider colours clipped."""
    height, width = planes.arrays[0].shape
    rgb = planes.colours.to_rgb(cv2.merge([cv2.resize(array, (width, height)) for array in planes.arrays]))
    linear: np.ndarray = cv2.transform(cv2.LUT(rgb, _TO_LINEAR), _BT2020_TO_BT709)
    rgb = _FROM_LINEAR.take(linear)
    black = _BT709.from_rgb(np.zeros(3))
    y, *chroma = cv2.split(cv2.transform(rgb, np.column_stack([(_BT709.from_rgb(np.eye(3)) - black).T, black])))
    arrays = [y, *(cv2.resize(plane, (width // 2, height // 2)) for plane in chroma)]
    side_data = replace(planes.side_data, hdr={})
    return replace(planes, arrays=arrays, colours=_BT709, tags=_BT709_TAGS, side_data=side_data)
