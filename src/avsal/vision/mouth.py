"""How a mouth moves once the head's own movement is taken away."""

from collections.abc import Sequence

import cv2
import numpy as np

from avsal.core.maps import halve, smooth_in_time
from avsal.vision.flow import optical_flow

PATCH = 48  # pixels on each side, from the eyes to the chin; about the size of the face's box
MOUTH_AT = (24, 30)
MOVEMENTS = ("upper lip", "between the lips", "lower lip", "chin", "widening", "darkening")
AT_REST = -2.5


def _window(x: float, y: float, wide: float, tall: float) -> np.ndarray:
    """A Gaussian on the flow's grid, placed from the mouth."""
    down, across = np.mgrid[: PATCH // 2, : PATCH // 2] + 0.5 - np.divide(MOUTH_AT[::-1], 2)[:, None, None]
    bell = np.exp(-0.5 * np.minimum(((across - x) / wide) ** 2 + ((down - y) / tall) ** 2, 30))
    return (bell / bell.sum()).astype(np.float32).ravel()


_HEAD = _window(0, -9, 5, 2.5)  # the eyes and the nose
_VERTICAL = np.column_stack(
    [_window(0, -2, 3, 1.2), _window(0, 0.5, 3, 1.2), _window(0, 3, 3, 1.5), _window(0, 6.5, 4, 1.8), _HEAD]
)
_SIDEWAYS = np.column_stack([_window(4, 0, 2, 2), _window(-4, 0, 2, 2), _HEAD])
_LIPS = _window(0, 1, 3, 2.5)
_DARK = _window(0, -6, 5, 4) - _window(0, 0.5, 3, 1.8)


def mouth_patches(lumas: Sequence[np.ndarray], mouths: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """uint8 (frames, PATCH, PATCH) around each frame's mouth, given with the face's size in the luma's pixels."""
    oversample = 1 if np.median(sizes) < 1.4 * PATCH else 2
    side, steps = PATCH * oversample, sizes / PATCH
    matrices = np.zeros((len(lumas), 2, 3))
    matrices[:, 0, 0] = matrices[:, 1, 1] = steps / oversample
    matrices[:, :, 2] = mouths - steps[:, None] * MOUTH_AT
    views = np.empty((len(lumas), side, side), np.uint8)
    for view, luma, matrix in zip(views, lumas, matrices, strict=True):
        _warp(luma, matrix, view)
    return views if oversample == 1 else halve(views)


def mouth_motion(patches: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Describe each frame of one face.

    Returns:
        The signed `MOVEMENTS` (frames, 6), levelled so that a quiet speaker counts as much as a lively one; and the
        activity (frames,), the logarithm of how much the lips stretch and change: about 0 in lively speech.
    """
    levelled = patches * np.float32(50 / (patches[::4, 4:, 6:-6].std((1, 2)).mean() + 3))
    flow = optical_flow(levelled[:-1], levelled[1:]).reshape(len(patches) - 1, 3, -1)
    across, down = (
        (flow[:, axis] * flow[:, 2]) @ windows / (flow[:, 2] @ windows + 1e-3)
        for axis, windows in enumerate((_SIDEWAYS, _VERTICAL))
    )
    steadied = np.empty_like(levelled[1:])
    for out, patch, x, y in zip(steadied, levelled[1:], across[:, 2], down[:, 4], strict=True):
        _warp(patch, np.array([[1, 0, 2 * x], [0, 1, 2 * y]]), out)
    change = halve(steadied - levelled[:-1]).reshape(len(flow), -1)
    stretch = (np.roll(flow[:, 1], -PATCH // 2, 1) - np.roll(flow[:, 1], PATCH // 2, 1)) * flow[:, 2]
    signed = np.column_stack([down[:, :4] - down[:, 4:], across[:, 0] - across[:, 1], change @ _DARK / 40])

    # Syllables come two to eight times a second; slower changes are expressions and turns of the head.
    middles, each_second = (times[:-1] + times[1:]) / 2, np.diag(1 / np.diff(times))
    rapid = smooth_in_time(each_second, middles, 0.025, at=times) - smooth_in_time(each_second, middles, 0.2, at=times)
    signed, stretch, change = rapid @ signed, (rapid @ stretch) ** 2, (rapid @ change) ** 2
    scale = np.sqrt(smooth_in_time(signed**2, times, 0.6) + 0.3 * (signed**2).mean(0)) + 0.02
    energies = np.column_stack([stretch @ _LIPS / 2**2, change @ _LIPS / 100**2])
    return np.tanh(signed / scale / 2), (np.log(smooth_in_time(energies, times, 0.12) + 1e-9) / 2).clip(
        AT_REST, 1
    ).mean(1)


def _warp(image: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    cv2.warpAffine(image, matrix, out.shape, out, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE)
