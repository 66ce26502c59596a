"""What the models take from motion: speed, acceleration, frame differences, and flow without the camera's."""

import cv2
import numpy as np

from avsal.core.maps import cell_centres, halve
from avsal.media.geometry import Shape


def visible(flow: np.ndarray) -> np.ndarray:
    """(pairs, 2, height, width): the flow, faded out where it cannot be seen."""
    return flow[:, :2] * flow[:, 2:]


def magnitude(flow: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("fchw,fchw->fhw", flow, flow))


def velocity_and_acceleration(forward: np.ndarray, backward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Magnitudes for each of F frames (MMS Eq. 13-14), from the F - 1 flows each way. The ends repeat a neighbour."""
    velocity, acceleration = magnitude(forward), magnitude(forward[1:] + backward[:-1])
    return np.concatenate([velocity, velocity[-1:]]), np.concatenate(
        [acceleration[:1], acceleration, acceleration[-1:]]
    )


def coarse_difference(frames: np.ndarray, lag: int, shape: Shape) -> np.ndarray:
    """The absolute change from `lag` frames before (MMS Eq. 11), or to `lag` frames after where there are none.

    It is taken at the frames' size, where fine movement shows, and then averaged down to `shape` by halving.
    """
    change = np.empty((len(frames), *shape), np.float32)
    for at in range(0, len(frames), 16):
        index = np.arange(at, min(at + 16, len(frames)))
        own, other = (
            frames[at : at + 16],
            frames[np.where(index >= lag, index - lag, np.minimum(index + lag, len(frames) - 1))],
        )
        batch = (
            cv2.absdiff(own.reshape(len(own), -1), other.reshape(len(own), -1)).reshape(own.shape).astype(np.float32)
        )
        while batch.shape[1:] != shape:
            batch = halve(batch)
        change[index] = batch
    return change


def without_camera(flow: np.ndarray) -> np.ndarray:
    """The visible flow less the dominant motion, which is a quadratic model with 12 coefficients.

    The model is fitted by Tukey's biweight from the median, so things that cover under half the picture do not count.
    """
    count, _, height, width = flow.shape
    y, x = np.meshgrid(cell_centres(height), cell_centres(width), indexing="ij")
    basis = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    sparse = basis[:, 1::4, 1::4].reshape(6, -1)
    squares = (sparse[:, None] * sparse).reshape(36, -1)
    seen, confidence = np.split(flow[:, :, 1::4, 1::4].reshape(count, 3, -1), [2], axis=1)
    fit = np.median(seen, axis=2, keepdims=True)
    for _ in range(4):
        misfit = ((seen - fit) ** 2).sum(1)
        weights = np.maximum(1 - misfit / (9 * np.median(misfit, axis=1, keepdims=True) + 1e-3), 0) ** 2
        weights *= confidence[:, 0]
        normal = (weights @ squares.T).reshape(count, 6, 6) + 1e-3 * np.eye(6, dtype=np.float32)
        coefficients = np.linalg.solve(normal, ((seen * weights[:, None]) @ sparse.T).swapaxes(1, 2)).swapaxes(1, 2)
        fit = coefficients @ sparse
    camera = (coefficients.reshape(-1, 6) @ basis.reshape(6, -1)).reshape(count, 2, height, width)
    return (flow[:, :2] - camera) * flow[:, 2:]


def carry(maps: np.ndarray, key_times: np.ndarray, times: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """Maps at `times`: a cross-fade of the key maps before and after, each moved along the flow.

    `velocity` is (times, 2, height, width) in cells a second, on the maps' grid.
    """
    _, height, width = maps.shape
    position = np.interp(times, key_times, np.arange(len(key_times)))
    earlier = position.astype(int)
    rows, columns = np.indices((height, width), np.float32)
    carried = np.zeros((len(times), height, width), np.float32)
    for keys, shares in ((earlier, 1 - position + earlier), (np.ceil(position).astype(int), position - earlier)):
        for out, speed, key, share, time in zip(carried, velocity, keys, shares, times, strict=True):
            x, y = speed * np.float32(key_times[key] - time)
            moved = cv2.remap(maps[key], columns + x, rows + y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            out += np.float32(share) * moved
    return carried
