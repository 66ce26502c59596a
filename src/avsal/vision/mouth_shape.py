"""How much a mouth changes its shape, whatever the camera, the head and the face's box do."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from avsal.vision.cell_motion import LEAST_CONTRAST
from avsal.vision.mouth import PATCH

WINDOW, HOP = 40, 20  # frames, which are 0.04 s apart
SAMPLES = 8  # frames of a window that are compared
BLUR = 1.5  # sigma, in pixels: against grain, and so that a shift of under a pixel is linear in the gradients
REACH = 7  # pixels by which a mouth may be off its place in the middle of the window
MARGIN = 4  # pixels on each side of a patch that are not compared, since a shift may take them out of it
SIDE = PATCH - 2 * MARGIN
FLAT = 1e-3  # squared grey levels, so that a blank patch can be divided by its contrast
LIPS = slice(9, 26), slice(6, 26)  # within the margin


def shape_change(patches: np.ndarray) -> np.ndarray:
    """(frames,) from `mouth_patches`: the least change of shape among the windows that hold each frame.

    It is in units of the patch's contrast, and near 0 for a photograph.
    """
    length = min(WINDOW, len(patches))
    last_start = len(patches) - length
    offsets = np.linspace(0, length - 1, min(SAMPLES, length)).round().astype(int)
    starts = np.array([*range(0, last_start, HOP), last_start])
    deformations = _main_deformations(_registered(_blurred(patches[starts[:, None] + offsets])))
    change = np.full(len(patches), np.inf)
    for start, deformation in zip(starts, deformations, strict=True):
        window = slice(start, start + length)
        change[window] = np.minimum(change[window], deformation)
    return change


def _blurred(patches: np.ndarray) -> np.ndarray:
    """Each of (..., PATCH, PATCH) on its own."""
    along_rows = cv2.GaussianBlur(np.eye(PATCH, dtype=np.float32), (0, 1), BLUR)
    return along_rows.T @ patches.astype(np.float32) @ along_rows


def _registered(windows: np.ndarray) -> np.ndarray:
    """(windows, samples, SIDE, SIDE): each patch without its margin, shifted by whole pixels to match the middle one.

    The match is the normalised cross-correlation.
    """
    shifts, template_side = 2 * REACH + 1, PATCH - 2 * REACH
    centred = windows - windows.mean((2, 3), keepdims=True)
    templates = centred[:, windows.shape[1] // 2, None, REACH:-REACH, REACH:-REACH]
    templates = templates - templates.mean((2, 3), keepdims=True)
    spectra = np.fft.rfft2(centred) * np.fft.rfft2(templates, (PATCH, PATCH)).conj()
    products = np.fft.irfft2(spectra)[..., :shifts, :shifts]
    covered = np.tri(shifts, PATCH, template_side - 1, np.float32) - np.tri(shifts, PATCH, -1, np.float32)
    sums, squares = (covered @ values @ covered.T for values in (centred, centred**2))
    lengths = np.sqrt(np.maximum(squares - sums**2 / template_side**2, FLAT))
    tops, lefts = np.divmod((products / lengths).reshape(*windows.shape[:2], -1).argmax(-1), shifts)

    border = (REACH - MARGIN, REACH - MARGIN)
    padded = np.pad(windows, ((0, 0), (0, 0), border, border), "edge")
    return sliding_window_view(padded, (SIDE, SIDE), (2, 3))[*np.indices(tops.shape), tops, lefts]


def _main_deformations(views: np.ndarray) -> np.ndarray:
    """(windows,): the deviation of the first principal component of what rigid motion leaves unexplained at the lips.

    Speech opens and closes the lips in one way again and again, while noise spreads over all the components.
    """
    rows = *views.shape[:2], -1
    means = views.mean(1, dtype=float)
    changes = (views - means[:, None]).reshape(rows)
    basis = _rigid_changes(means)
    rigid = changes @ basis.mT @ np.linalg.pinv(basis @ basis.mT, hermitian=True) @ basis
    at_lips = (changes - rigid).reshape(views.shape)[:, :, *LIPS].reshape(rows)
    largest_variances = np.linalg.eigvalsh(at_lips @ at_lips.mT)[:, -1].clip(0) / at_lips[0].size
    return np.sqrt(largest_variances) / (means.std((1, 2)) + LEAST_CONTRAST)


def _rigid_changes(views: np.ndarray) -> np.ndarray:
    """(views, 6, pixels): how each changes with a small shift either way, turn, zoom, gain or change of brightness."""
    down, across = np.gradient(views, axis=(1, 2))
    y, x = np.indices((SIDE, SIDE)) - (SIDE - 1) / 2
    changes = across, down, x * down - y * across, x * across + y * down, views, np.ones_like(views)
    return np.stack(changes, 1).reshape(len(views), len(changes), -1)
