"""What the models take from motion: speed, acceleration, frame differences, and flow without the camera's."""

import cv2
import numpy as np

from avsal.core.maps import Shape, cell_centres, halve

BATCH = 16  # frames whose difference is held at full size at once
CAMERA_CELLS = slice(1, None, 4)  # the rows and columns that the camera's motion is fitted to
CAMERA_ROUNDS = 4  # of reweighting
TUKEY_CUTOFF = 3  # median residuals, beyond which a cell has no say in the camera's motion
LEAST_CUTOFF = 1e-3  # squared cells, so that a still picture has weights too
CAMERA_RIDGE = 1e-3  # so that a plain picture, where no cell has a say, gives no motion


def visible(flow: np.ndarray) -> np.ndarray:
    """From (pairs, 3, height, width) flow to its x and y, (pairs, 2, height, width), faded by its confidence."""
    return flow[:, :2] * flow[:, 2:]


def magnitude(flow: np.ndarray) -> np.ndarray:
    """From (pairs, 2, height, width) vectors to their lengths, (pairs, height, width)."""
    return np.sqrt(np.einsum("fchw,fchw->fhw", flow, flow))


def velocity_and_acceleration(forward: np.ndarray, backward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Magnitudes (frames, height, width) in cells a frame, and a frame squared (MMS Eq. 13-14).

    `forward` and `backward` are (frames - 1, 2, height, width), for at least 3 frames. The ends repeat a neighbour.
    """
    velocity = magnitude(forward)
    acceleration = magnitude(forward[1:] + backward[:-1])
    return np.pad(velocity, ((0, 1), (0, 0), (0, 0)), "edge"), np.pad(acceleration, ((1, 1), (0, 0), (0, 0)), "edge")


def coarse_difference(frames: np.ndarray, lag: int, shape: Shape) -> np.ndarray:
    """The absolute change from `lag` frames before (MMS Eq. 11), or to `lag` frames after where there are none.

    It is taken on the uint8 (frames, height, width), where fine movement shows, and then averaged down by halving.
    Returns float32 (frames, *shape) in grey levels.
    """
    index = np.arange(len(frames))
    partners = np.where(index >= lag, index - lag, np.minimum(index + lag, len(frames) - 1))
    change = np.empty((len(frames), *shape), np.float32)
    for start in range(0, len(frames), BATCH):
        batch = slice(start, start + BATCH)
        own, other = frames[batch], frames[partners[batch]]
        as_rows = cv2.absdiff(own.reshape(len(own), -1), other.reshape(len(own), -1))
        difference = as_rows.reshape(own.shape).astype(np.float32)
        while difference.shape[1:] != shape:
            difference = halve(difference)
        change[batch] = difference
    return change


def without_camera(flow: np.ndarray) -> np.ndarray:
    """`visible` flow less the dominant motion, which is a quadratic in x and y: (pairs, 2, height, width)."""
    count, _, height, width = flow.shape
    y, x = np.meshgrid(cell_centres(height), cell_centres(width), indexing="ij")
    basis = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    sample = flow[..., CAMERA_CELLS, CAMERA_CELLS].reshape(count, 3, -1)
    sample_basis = basis[..., CAMERA_CELLS, CAMERA_CELLS].reshape(len(basis), -1)
    coefficients = _robust_fit(sample_basis, sample[:, :2], sample[:, 2])
    camera = coefficients.reshape(-1, len(basis)) @ basis.reshape(len(basis), -1)
    return (flow[:, :2] - camera.reshape(count, 2, height, width)) * flow[:, 2:]


def _robust_fit(basis: np.ndarray, vectors: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """(pairs, 2, terms) coefficients of a (terms, cells) basis for (pairs, 2, cells) vectors.

    By Tukey's biweight from the median, so things that cover under half the picture do not count.
    """
    terms = len(basis)
    basis_products = (basis[:, None] * basis).reshape(terms**2, -1)
    ridge = CAMERA_RIDGE * np.eye(terms, dtype=np.float32)
    fit = np.median(vectors, axis=2, keepdims=True)
    for _ in range(CAMERA_ROUNDS):
        squared_residuals = ((vectors - fit) ** 2).sum(1)
        squared_cutoff = TUKEY_CUTOFF**2 * np.median(squared_residuals, axis=1, keepdims=True) + LEAST_CUTOFF
        weights = np.maximum(1 - squared_residuals / squared_cutoff, 0) ** 2 * confidence
        normal_matrix = (weights @ basis_products.T).reshape(-1, terms, terms) + ridge
        moments = (vectors * weights[:, None]) @ basis.T
        coefficients = np.linalg.solve(normal_matrix, moments.swapaxes(1, 2)).swapaxes(1, 2)
        fit = coefficients @ basis
    return coefficients


def carry(maps: np.ndarray, key_times: np.ndarray, times: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """From (key times, height, width) to (times, height, width): the keys on both sides, warped and cross-faded.

    `velocity` is (times, 2, height, width) in cells a second, on the maps' grid.
    """
    _, height, width = maps.shape
    position = np.interp(times, key_times, np.arange(len(key_times)))
    earlier, later = np.floor(position).astype(int), np.ceil(position).astype(int)
    later_share = position - earlier
    rows, columns = np.indices((height, width), np.float32)
    carried = np.zeros((len(times), height, width), np.float32)
    for frame, time in enumerate(times):
        for key, share in ((earlier[frame], 1 - later_share[frame]), (later[frame], later_share[frame])):
            x, y = velocity[frame] * np.float32(key_times[key] - time)
            warped = cv2.remap(maps[key], columns + x, rows + y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            carried[frame] += np.float32(share) * warped
    return carried
