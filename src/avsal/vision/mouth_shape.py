"""How much a mouth changes its shape, whatever the camera, the head and the face's box do."""

import cv2
import numpy as np

from avsal.vision.cell_motion import LEAST_CONTRAST
from avsal.vision.mouth import PATCH

WINDOW, HOP = 40, 12  # frames, which are 0.04 s apart
SAMPLES = 10  # frames of a window that are compared
BLUR = 1.5  # sigma, in pixels: against grain, and so that a shift of under a pixel is linear in the gradients
REACH = 7  # pixels by which a mouth may be off its place in the middle of the window
MARGIN = 4  # pixels on each side of a patch that are not compared, since a shift may take them out of it
SIDE = PATCH - 2 * MARGIN
LIPS = slice(9, 26), slice(6, 26)  # within the margin


def shape_change(patches: np.ndarray) -> np.ndarray:
    """(frames,) from `mouth_patches`: the least change of shape among the windows that hold each frame.

    It is in units of the patch's contrast, and near 0 for a photograph.
    """
    length = min(WINDOW, len(patches))
    last_start = len(patches) - length
    offsets = np.linspace(0, length - 1, min(SAMPLES, length)).round().astype(int)
    change = np.full(len(patches), np.inf)
    for start in (*range(0, last_start, HOP), last_start):
        window = slice(start, start + length)
        change[window] = np.minimum(change[window], _main_deformation(patches[start + offsets]))
    return change


def _main_deformation(patches: np.ndarray) -> float:
    """The deviation of the first principal component of what rigid motion leaves unexplained at the lips.

    Speech opens and closes the lips in one way again and again, while noise spreads over all the components.
    """
    views = _registered(np.stack([cv2.GaussianBlur(patch, (0, 0), BLUR) for patch in patches.astype(np.float32)]))
    mean = views.mean(0)
    changes = (views - mean).reshape(len(views), -1)
    basis = _rigid_changes(mean)
    rigid = np.linalg.lstsq(basis, changes.T)[0].T @ basis.T
    at_lips = (changes - rigid).reshape(views.shape)[:, *LIPS].reshape(len(views), -1)
    return float(np.linalg.norm(at_lips, 2) / np.sqrt(at_lips.size) / (mean.std() + LEAST_CONTRAST))


def _registered(patches: np.ndarray) -> np.ndarray:
    """(frames, SIDE, SIDE): each patch without its margin, shifted by whole pixels to match the middle one."""
    template = patches[len(patches) // 2, REACH:-REACH, REACH:-REACH]
    border, views = (REACH - MARGIN, REACH - MARGIN), []
    for patch, padded in zip(patches, np.pad(patches, ((0, 0), border, border), "edge"), strict=True):
        *_, (left, top) = cv2.minMaxLoc(cv2.matchTemplate(patch, template, cv2.TM_CCOEFF_NORMED))
        views.append(padded[top : top + SIDE, left : left + SIDE])
    return np.stack(views)


def _rigid_changes(view: np.ndarray) -> np.ndarray:
    """(pixels, 6): how a view changes with a small shift either way, turn, zoom, gain or change of brightness."""
    down, across = np.gradient(view)
    y, x = np.indices(view.shape) - (SIDE - 1) / 2
    changes = across, down, x * down - y * across, x * across + y * down, view, np.ones_like(view)
    return np.stack(changes, -1).reshape(-1, len(changes))
