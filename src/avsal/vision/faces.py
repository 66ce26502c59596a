"""From the network's face head to face tracks.

A face is a row of `FIELDS`: the box's centre and size, the mouth, the point between the eyes, and a confidence.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from avsal.core.maps import between_keys, smooth_in_time
from avsal.vision.network import STRIDE

CENTRE, SIZE, MOUTH, EYES, CONFIDENCE, FIELDS = slice(0, 2), slice(2, 4), slice(4, 6), slice(6, 8), 8, 9
WEAKEST = 0.2  # confidence that can continue a track
SURE = 0.45  # and that a track's better half must average
LONGEST_GAP = 1.5  # seconds that a face may go unseen within a track
MOST_FACES = 64


@dataclass(frozen=True)
class Tracks:
    """Faces through a clip. Where a face is absent, its nearest known values stand in."""

    faces: np.ndarray  # (tracks, frames, FIELDS), in map cells
    present: np.ndarray  # (tracks, frames)

    def __len__(self) -> int:
        return len(self.faces)

    @property
    def sizes(self) -> np.ndarray:
        """(tracks, frames): the side of a square of the box's area."""
        return np.sqrt(self.faces[..., SIZE].prod(-1))


def corners(faces: np.ndarray) -> np.ndarray:
    """Left, top, right, bottom."""
    return np.concatenate([faces[..., CENTRE] - faces[..., SIZE] / 2, faces[..., CENTRE] + faces[..., SIZE] / 2], -1)


def from_corners(boxes: np.ndarray) -> np.ndarray:
    """Faces from bare boxes, with the mouth and eyes where a frontal face has them."""
    centre, size = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    return np.column_stack([centre, size, centre + size * (0, 0.25), centre - size * (0, 0.12), np.ones(len(boxes))])


def overlap(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Intersection over union of each pair of corner boxes."""
    low, high = np.maximum(one[:, None, :2], other[:, :2]), np.minimum(one[:, None, 2:], other[:, 2:])
    shared = np.maximum(high - low, 0).prod(2)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (one, other)]
    return shared / (areas[0][:, None] + areas[1] - shared + 1e-9)


def pair_up(affinity: np.ndarray, least: float) -> dict[int, int]:
    """Each column's row, best pairs first, using each row once."""
    rows, columns = np.nonzero(affinity > least)
    pairs: dict[int, int] = {}
    for best in np.argsort(-affinity[rows, columns], kind="stable"):
        if columns[best] not in pairs and rows[best] not in pairs.values():
            pairs[int(columns[best])] = int(rows[best])
    return pairs


def detect(head: np.ndarray) -> np.ndarray:
    """Faces in input pixels, from the head's centre logits and eight shape channels."""
    heat = 1 / (1 + np.exp(-head[0].clip(-30, 30)))
    rows, columns = np.nonzero((heat > WEAKEST) & (heat >= cv2.dilate(heat, np.ones((3, 3), np.uint8))))
    if not len(rows):
        return np.empty((0, FIELDS))
    # Each cell around a peak makes its own estimate; their weighted mean is much steadier than the peak's.
    y = (rows[:, None] + np.repeat([-1, 0, 1], 3)).clip(0, heat.shape[0] - 1)
    x = (columns[:, None] + np.tile([-1, 0, 1], 3)).clip(0, heat.shape[1] - 1)
    shapes = head[1:, y, x].transpose(1, 2, 0)
    size = 32 * np.exp(shapes[..., 2:4].clip(-4, 4))
    side = np.sqrt(size.prod(-1, keepdims=True))
    centre = (np.stack([x, y], -1) + 0.5) * STRIDE + shapes[..., :2] * side
    votes = np.concatenate([centre, size, centre + shapes[..., 4:6] * side, centre + shapes[..., 6:] * side], -1)
    weights = heat[y, x, None] ** 2
    faces = np.column_stack([(votes * weights).sum(1) / weights.sum(1), heat[rows, columns]])
    faces = faces[np.argsort(-faces[:, CONFIDENCE], kind="stable")[:MOST_FACES]]
    within = (np.abs(faces[:, None, CENTRE] - faces[:, CENTRE]) < 0.45 * faces[:, None, SIZE]).all(2)
    return faces[~np.triu(within | within.T, 1).any(0)]


def link(detections: list[np.ndarray], key_times: np.ndarray, times: np.ndarray) -> Tracks:
    """Join each key frame's faces into tracks, drop the doubtful ones, fill their gaps and smooth them."""
    chains: list[list[tuple[int, np.ndarray]]] = []
    for key, found in enumerate(detections):
        live = [
            chain
            for chain in chains
            if chain[-1][0] == key - 1 or key_times[key] - key_times[chain[-1][0]] <= LONGEST_GAP
        ]
        last = np.array([chain[-1][1] for chain in live]).reshape(-1, FIELDS)
        # Nearness rather than overlap: a walking face can move its own width between key frames.
        apart = np.linalg.norm(
            (last[:, None, CENTRE] - found[:, CENTRE]) / (last[:, None, SIZE] + found[:, SIZE]), axis=2
        )
        growth = np.abs(np.log(last[:, None, SIZE] / found[:, SIZE])).mean(2)
        age = np.array([key - chain[-1][0] - 1 for chain in live])[:, None]
        # After a gap it must be nearly where it was, or the filled-in boxes would cross empty picture.
        pairs = pair_up(1 - np.where(age > 0, 2.5, 1.2) * apart - growth - 0.05 * age, 0)
        for index, face in enumerate(found):
            if index in pairs:
                live[pairs[index]].append((key, face))
            else:
                chains.append([(key, face)])
    # A face is taken to come and go halfway between the key frames that do and do not show it.
    edges = np.r_[-np.inf, (key_times[:-1] + key_times[1:]) / 2, np.inf]
    faces, present = [], []
    for chain in chains:
        keys, values = np.array([key for key, _ in chain]), np.array([face for _, face in chain])
        better = np.sort(values[:, CONFIDENCE])[len(keys) // 2 :].mean()
        if better >= SURE + 0.15 * (len(keys) == 1 < len(key_times)):
            faces.append(between_keys(smooth_in_time(values, key_times[keys], 0.12), key_times[keys], times))
            present.append((times >= edges[keys[0]]) & (times <= edges[keys[-1] + 1]))
    return _as_tracks(faces, present, len(times))


def from_rows(row_times: np.ndarray, names: np.ndarray, rows: np.ndarray, times: np.ndarray, reach: float) -> Tracks:
    """Tracks from a table's faces, one for each distinct name in order. A row stands for `reach` seconds each way."""
    faces, present = [], []
    for name in np.unique(names):
        own = names == name
        faces.append(between_keys(rows[own], row_times[own], times))
        present.append(np.abs(times[:, None] - row_times[own]).min(1) <= reach)
    return _as_tracks(faces, present, len(times))


def _as_tracks(faces: list[np.ndarray], present: list[np.ndarray], frames: int) -> Tracks:
    return Tracks(np.array(faces, np.float32).reshape(-1, frames, FIELDS), np.array(present, bool).reshape(-1, frames))


def blobs(centres: np.ndarray, deviations: np.ndarray, weights: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Sums of Gaussians (frames, *shape), from (tracks, frames, 2) x and y in cells and (tracks, frames) masses."""
    down, across = (profiles(centres[..., axis], deviations[..., axis], shape[1 - axis]) for axis in (1, 0))
    return (down * weights[..., None].astype(np.float32)).transpose(1, 2, 0) @ across.transpose(1, 0, 2)


def profiles(centres: np.ndarray, deviations: np.ndarray, cells: int) -> np.ndarray:
    """Gaussians over a last axis of `cells`, each summing to 1."""
    offsets = (np.arange(cells, dtype=np.float32) + 0.5 - centres[..., None]) / deviations[..., None]
    bells = np.exp(-0.5 * np.minimum(offsets.astype(np.float32) ** 2, 40))
    return bells / bells.sum(-1, keepdims=True)
