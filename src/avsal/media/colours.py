"""What a picture's YUV values mean, and turning them into ordinary RGB."""

from dataclasses import dataclass
from functools import cache

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, ColorTrc

_BT601, _BT709, _BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)  # the red and blue shares of luma
_LUMA_SHARES = {1: _BT709, 5: _BT601, 6: _BT601, 9: _BT2020, 10: _BT2020}  # by ITU-T H.273 code
_LONGEST_STANDARD_SIDE = 1024  # pixels; players take a larger picture without tags for BT.709
_LIMITED_BLACK, _LIMITED_SPANS, NEUTRAL_CHROMA = 16, (219, 224, 224), 128
# ITU-R BT.2100's constants, under its names.
_PQ_M1, _PQ_M2, _PQ_C1, _PQ_C2, _PQ_C3 = 0.1593017578125, 78.84375, 0.8359375, 18.8515625, 18.6875
_HLG_A, _HLG_B, _HLG_C, _HLG_GAMMA = 0.17883277, 0.28466892, 0.55991073, 1.2
_PQ_PEAK, _HLG_PEAK, _REFERENCE_WHITE = 10000, 1000, 203  # nits
_DISPLAY_GAMMA = 2.2
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


@dataclass(frozen=True)
class Colours:
    luma_shares: tuple[float, float] = _BT601
    full_range: bool = False
    transfer: int = 0

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Colours:
        """By its tags; with none, as players guess."""
        guess = _BT709 if max(frame.width, frame.height) > _LONGEST_STANDARD_SIDE else _BT601
        full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
        return cls(_LUMA_SHARES.get(frame.colorspace, guess), full_range, frame.color_trc)

    @property
    def matrix(self) -> int:
        """ITU-T H.273's code."""
        return {_BT709: 1, _BT601: 6, _BT2020: 9}[self.luma_shares]

    @property
    def black(self) -> int:
        return 0 if self.full_range else _LIMITED_BLACK

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)

    def from_rgb(self, rgb: np.ndarray) -> np.ndarray:
        """YUV values, as floats, of (..., 3) colours."""
        matrix = _yuv_to_rgb(self.luma_shares, self.full_range)
        return (rgb - matrix[:, 3]) @ np.linalg.inv(matrix[:, :3]).T

    def to_rgb(self, yuv: np.ndarray) -> np.ndarray:
        """Both are uint8 (height, width, 3)."""
        rgb = cv2.transform(yuv, _yuv_to_rgb(self.luma_shares, self.full_range))
        return cv2.LUT(rgb, _tone_curve(self.transfer)) if self.is_hdr else rgb


BT709 = Colours(_BT709)


def to_bt709(rgb: np.ndarray) -> np.ndarray:
    """From BT.2020's RGB to BT.709's YUV, with wider colours clipped. Both are uint8 (height, width, 3)."""
    to_linear, from_linear = _gamma_tables()
    linear: np.ndarray = cv2.transform(cv2.LUT(rgb, to_linear), _BT2020_TO_BT709)
    black = BT709.from_rgb(np.zeros(3))
    return cv2.transform(from_linear.take(linear), np.column_stack([(BT709.from_rgb(np.eye(3)) - black).T, black]))


@cache
def _gamma_tables() -> tuple[np.ndarray, np.ndarray]:
    """From 8 bits to 16 of linear light, and back."""
    white = 2**16 - 1
    to_linear = np.round(white * np.linspace(0, 1, 256) ** _DISPLAY_GAMMA).astype(np.uint16)
    return to_linear, np.round(255 * np.linspace(0, 1, white + 1) ** (1 / _DISPLAY_GAMMA)).astype(np.uint8)


@cache
def _yuv_to_rgb(luma_shares: tuple[float, float], full_range: bool) -> np.ndarray:
    """(3, 4): a matrix, and the offsets beside it."""
    red, blue = luma_shares
    luma = np.array([red, 1 - red - blue, blue])
    blue_difference, red_difference = ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)
    stretch = 1 if full_range else 255 / np.array(_LIMITED_SPANS)
    matrix = np.linalg.inv([luma, blue_difference, red_difference]) * stretch
    black = 0 if full_range else _LIMITED_BLACK, NEUTRAL_CHROMA, NEUTRAL_CHROMA
    return np.column_stack([matrix, -matrix @ black])


@cache
def _tone_curve(transfer: int) -> np.ndarray:
    """A table from a PQ or HLG signal to ordinary video, with highlights rolled off."""
    signal = np.linspace(0, 1, 256)
    nits = _pq_nits(signal) if transfer == ColorTrc.SMPTE2084 else _hlg_nits(signal)
    light = nits / _REFERENCE_WHITE
    rolled_off = light / np.sqrt(0.5 + light**2)
    return np.round(255 * rolled_off ** (1 / _DISPLAY_GAMMA)).astype(np.uint8)


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    power = signal ** (1 / _PQ_M2)
    return _PQ_PEAK * (np.maximum(power - _PQ_C1, 0) / (_PQ_C2 - _PQ_C3 * power)) ** (1 / _PQ_M1)


def _hlg_nits(signal: np.ndarray) -> np.ndarray:
    lower, upper = signal**2 / 3, (np.exp((signal - _HLG_C) / _HLG_A) + _HLG_B) / 12
    return _HLG_PEAK * np.where(signal <= 0.5, lower, upper) ** _HLG_GAMMA
