"""Cutting a mouth out of each frame, and describing its motion."""

from collections.abc import Sequence

import cv2
import numpy as np

from avsal.core.maps import halve
from avsal.vision.cell_motion import SIGNALS, cell_motion
from avsal.vision.steadying import cut_out

FACE_PIXELS = 68  # the side of a face's box in a patch, whatever its size in the picture
PATCH = 40  # pixels on each side of a patch: from the nose to the chin
PATCH_CELL = 2  # pixels on the side of a cell of its motion
SIZE_SMOOTHING = 0.5  # sigma, in seconds, so that a jittering box does not zoom the mouth
LIPS = slice(6, 15), slice(5, 15)  # the cells that the lips move in
# Grey levels on a logarithmic scale, so that a dark face is not outweighed by a bright wall behind it.
SHADOW = 24  # the level under which that scale turns linear
TONES = np.rint(255 * np.log1p(np.arange(256) / SHADOW) / np.log1p(255 / SHADOW)).astype(np.uint8)


def mouth_patches(lumas: Sequence[np.ndarray], mouths: np.ndarray, sizes: np.ndarray, side: int = PATCH) -> np.ndarray:
    """uint8 (frames, side, side), centred on each frame's mouth.

    Args:
        lumas: a grey picture for each frame.
        mouths: (frames, 2) x and y, in its pixels.
        sizes: (frames,) the side of the face's box, in its pixels.
        side: pixels on each side of a patch.
    """
    oversample = 1 if np.median(sizes) < 1.4 * FACE_PIXELS else 2  # against aliasing
    views = cut_out(lumas, mouths, sizes / FACE_PIXELS / oversample, side * oversample)
    return views if oversample == 1 else halve(views)


def mouth_motion(patches: np.ndarray) -> np.ndarray:
    """The `cell_motion` of `mouth_patches`, less the head's own shift: (frames, 6, 20, 20)."""
    toned = cv2.LUT(patches.reshape(len(patches), -1), TONES).reshape(patches.shape)
    return cell_motion(toned, PATCH_CELL, steady=True)


def lip_change(motion: np.ndarray) -> np.ndarray:
    """(frames,) from `mouth_motion`: the mean square of the change at the lips; 0 in a photograph."""
    return np.square(motion[:, SIGNALS.index("signed change"), *LIPS]).mean((1, 2))
