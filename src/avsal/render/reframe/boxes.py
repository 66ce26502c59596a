"""Boxes as left, top, right and bottom, in arrays (..., 4). A crop path has them as left, top, width and height."""

import numpy as np

USUAL_EDGES = (5, 95)  # percentiles of a subject's edges over time: a moment's lean does not count


def sizes(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def with_sizes(boxes: np.ndarray) -> np.ndarray:
    """To left, top, width and height."""
    return np.concatenate([boxes[..., :2], sizes(boxes)], -1)


def with_corners(boxes: np.ndarray) -> np.ndarray:
    """From left, top, width and height."""
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], -1)


def around(boxes: np.ndarray) -> np.ndarray:
    """The one that holds all of (boxes, 4); NaN if there are none."""
    return np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)]) if len(boxes) else np.full(4, np.nan)


def usual_extent(boxes: np.ndarray) -> np.ndarray:
    """`around`, without the rare excursions."""
    low, high = np.percentile(boxes, USUAL_EDGES, axis=0)
    return np.concatenate([low[:2], high[2:]])


def intersection(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of no area if they do not meet."""
    low, high = np.maximum(one[..., :2], other[..., :2]), np.minimum(one[..., 2:], other[..., 2:])
    return np.concatenate([low, np.maximum(low, high)], -1)


def share_inside(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Of `inner`'s area."""
    return sizes(intersection(outer, inner)).prod(-1) / sizes(inner).clip(1e-6).prod(-1)


def contains(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Flags. `inner` may be points (..., 2)."""
    return ((outer[..., :2] <= inner[..., :2]) & (inner[..., -2:] <= outer[..., 2:])).all(-1)


def whole_pixels(box: np.ndarray) -> np.ndarray:
    """The largest box of whole pixels inside it."""
    return np.concatenate([np.ceil(box[..., :2] - 1e-6), np.floor(box[..., 2:] + 1e-6)], -1)
