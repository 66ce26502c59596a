"""The small, upright copy of a frame that analysis keeps."""

from dataclasses import dataclass
from functools import cache

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, ColorTrc, VideoReformatter

from avsal.media.geometry import CELL, Orientation, Shape, resize

_PLANAR_8_BIT = {f"yuv{j}{sampling}p" for j in ("", "j") for sampling in (420, 422, 444)}
_BT601, _BT709, _BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)  # the red and blue shares of luma
_LUMA_SHARES = {1: _BT709, 5: _BT601, 6: _BT601, 9: _BT2020, 10: _BT2020}  # by ITU-T H.273 code


@dataclass(frozen=True)
class Colours:
    """What a picture's YUV values mean."""

    luma_shares: tuple[float, float] = _BT601
    full_range: bool = False
    transfer: int = 0

    @property
    def black(self) -> int:
        return 0 if self.full_range else 16

    def to_rgb(self, yuv: np.ndarray) -> np.ndarray:
        rgb = cv2.transform(yuv, _yuv_to_rgb(self.luma_shares, self.full_range))
        hdr = self.transfer in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
        return cv2.LUT(rgb, _tone_curve(self.transfer)) if hdr else rgb


@dataclass(frozen=True, slots=True)
class Picture:
    luma: np.ndarray  # CELL times the map's shape
    chroma: tuple[np.ndarray, np.ndarray]  # half that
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
        height, width = self._stored
        tagged, interlaced = frame, frame.interlaced_frame
        full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
        shares = _LUMA_SHARES.get(frame.colorspace, _BT709 if max(frame.width, frame.height) > 1024 else _BT601)
        if frame.format.name not in _PLANAR_8_BIT:
            frame = self._reformatter.reformat(
                frame, width * CELL, height * CELL, "yuv420p", interpolation="AREA", threads=1,
                src_color_range=ColorRange.JPEG if full_range else ColorRange.MPEG, dst_color_range=ColorRange.MPEG,
                **({"dst_colorspace": "ITU601"} if tagged.format.is_rgb else {}),  # type: ignore[arg-type]
            )  # fmt: skip
            full_range, shares = False, _BT601 if tagged.format.is_rgb else shares
        y, u, v = (plane_array(frame, index) for index in range(3))
        if interlaced and len(y) > 1:
            y = cv2.resize(y, (y.shape[1], len(y) // 2))  # blend the fields
        y = self._orientation.apply(resize(y, (height * CELL, width * CELL)))
        u, v = (self._orientation.apply(resize(plane, (height * CELL // 2, width * CELL // 2))) for plane in (u, v))
        small, tiny = resize(y, self._shape), (self._shape[0] // 4, self._shape[1] // 4)
        thumbnail = np.concatenate([resize(small, tiny), cv2.resize(u, tiny[::-1]), cv2.resize(v, tiny[::-1])])
        return Picture(y, (u, v), small, thumbnail, Colours(shares, full_range, tagged.color_trc))


def plane_array(frame: av.VideoFrame, index: int) -> np.ndarray:
    """A view, not a copy, of one plane of an 8-bit planar frame."""
    plane = frame.planes[index]
    return np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]  # type: ignore[call-overload]


@cache
def _yuv_to_rgb(luma_shares: tuple[float, float], full_range: bool) -> np.ndarray:
    red, blue = luma_shares
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.array([luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)])
    matrix = np.linalg.inv(to_yuv) * (1 if full_range else 255 / np.array([219, 224, 224]))
    return np.column_stack([matrix, -matrix @ (0 if full_range else 16, 128, 128)])


@cache
def _tone_curve(transfer: int) -> np.ndarray:
    """From a PQ or HLG signal (ITU-R BT.2100) to ordinary video, with highlights rolled off."""
    signal = np.linspace(0, 1, 256)
    if transfer == ColorTrc.SMPTE2084:
        power = signal ** (1 / 78.84375)
        nits = 10000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
    else:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, upper) ** 1.2
    light = nits / 203  # reference white
    return np.round(255 * (light / np.sqrt(0.5 + light**2)) ** (1 / 2.2)).astype(np.uint8)
