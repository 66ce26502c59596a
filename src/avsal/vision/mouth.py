"""Cutting a mouth out of each frame, and describing its motion."""

from collections.abc import Sequence

import cv2
import numpy as np

from avsal.core.maps import halve
from avsal.vision.cell_motion import SIGNALS, cell_motion

FACE_PIXELS = 68  # the side of a face's box in a patch, whatever its size in the picture
PATCH = 40  # pixels on each side of a patch: from the nose to the chin
PATCH_CELL = 2  # pixels on the side of a cell of its motion
SIZE_SMOOTHING = 0.5  # sigma, in seconds, so that a jittering box does not zoom the mouth
LIPS = slice(6, 15), slice(5, 15)  # the cells that the lips move in


def mouth_patches(lumas: Sequence[np.ndarray], mouths: np.ndarray, sizes: np.ndarray, side: int = PATCH) -> np.ndarray:
    """uint8 (frames, side, side), centred on each frame's mouth.

    Args:
        lumas: a grey picture for each frame.
        mouths: (frames, 2) x and y, in its pixels.
        sizes: (frames,) the side of the face's box, in its pixels.
        side: pixels on each side of a patch.
    """
    oversample = 1 if np.median(sizes) < 1.4 * FACE_PIXELS else 2  # against aliasing
    width, steps = side * oversample, sizes / FACE_PIXELS / oversample
    matrices = np.zeros((len(lumas), 2, 3))
    matrices[:, 0, 0] = matrices[:, 1, 1] = steps
    matrices[:, :, 2] = mouths - 0.5 - steps[:, None] * (width - 1) / 2
    views = np.empty((len(lumas), width, width), np.uint8)
    for view, luma, matrix in zip(views, lumas, matrices, strict=True):
        cv2.warpAffine(luma, matrix, view.shape, view, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE)
    return views if oversample == 1 else halve(views)


def mouth_motion(patches: np.ndarray) -> np.ndarray:
    """The `cell_motion` of `mouth_patches`, less the head's own shift: (frames, 6, 20, 20)."""
    return cell_motion(patches, PATCH_CELL, steady=True)


def lip_change(motion: np.ndarray) -> np.ndarray:
    """(frames,) from `mouth_motion`: the mean square of the change at the lips; 0 in a photograph."""
    return np.square(motion[:, SIGNALS.index("signed change"), *LIPS]).mean((1, 2))
