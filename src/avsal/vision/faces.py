"""From the network's face head to face tracks.

A face is a row of `FIELDS` numbers: x and y of the box's centre, its width and height, x and y of the mouth and of
the point between the eyes, and a confidence from 0 to 1.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from avsal.core.maps import between_keys, smooth_in_time
from avsal.vision.network import STRIDE

CENTRE, SIZE, MOUTH, EYES = slice(0, 2), slice(2, 4), slice(4, 6), slice(6, 8)
CONFIDENCE = 8
FIELDS = 9
FRONT, SIDE, BACK = range(3)  # which way a head faces, as indices into `media.face_table.FACINGS`

# Where a frontal face has its features: x and y from the box's centre, over its width and height.
USUAL_MOUTH = (0, 0.25)
USUAL_EYES = (0, -0.12)

# Detection.
WEAKEST = 0.2  # confidence that can continue a track
HEAD_SIZE = 32  # input pixels: the head gives the logarithm of a box's sides over this
LOG_SIZE_LIMIT = 4
LOGIT_LIMIT = 30  # so that its exponential fits a float32
SAME_FACE = 0.45  # of a box's sides: a weaker peak this near to its centre is the same face

# Tracking.
SURE = 0.45  # confidence that the better half of a track must average
FLICKER_PENALTY = 0.15  # more that is asked of a face found in only one of several key frames, and less of others
LONGEST_GAP = 1.5  # seconds that a face may go unseen within a track
# What a match, which starts at 1, loses: for each summed size of the two boxes between them, and for each key missed.
DISTANCE_COST = 1.2
DISTANCE_COST_AFTER_GAP = 2.5  # higher, or the boxes that fill the gap would cross empty picture
MISSED_KEY_COST = 0.05
TRACK_SMOOTHING = 0.12  # sigma, in seconds

Drift = Callable[[np.ndarray, float, float], np.ndarray]  # where the picture takes an x and y, from one time to another


@dataclass(frozen=True, eq=False)
class Tracks:
    """Faces through a clip. Where a face is absent, its nearest known values stand in."""

    faces: np.ndarray  # (tracks, frames, FIELDS), in map cells
    present: np.ndarray  # (tracks, frames) flags
    names: tuple[str, ...] | None = None  # the user's own, where a table gave the faces
    facing: np.ndarray | None = None  # (tracks, frames): FRONT, SIDE, BACK, or -1 where that is unknown
    embeddings: np.ndarray | None = None  # (tracks, ...): how each looks, as in `portraits.read_portraits`

    def __len__(self) -> int:
        return len(self.faces)

    @property
    def sizes(self) -> np.ndarray:
        """(tracks, frames): the side of a square of the box's area."""
        return np.sqrt(self.faces[..., SIZE].prod(-1))

    @property
    def is_back(self) -> np.ndarray:
        """(tracks, frames) flags: the back of a head, which is a person but has no eyes, mouth or speech."""
        return np.zeros_like(self.present) if self.facing is None else self.facing == BACK

    @property
    def shows_face(self) -> np.ndarray:
        return self.present & ~self.is_back

    @cached_property
    def without_backs(self) -> Tracks:
        """The same tracks, each absent while it faces away."""
        return replace(self, present=self.shows_face)


def corners(faces: np.ndarray) -> np.ndarray:
    """From (..., FIELDS) to (..., 4): left, top, right and bottom."""
    centre, half = faces[..., CENTRE], faces[..., SIZE] / 2
    return np.concatenate([centre - half, centre + half], -1)


def from_corners(boxes: np.ndarray) -> np.ndarray:
    """From bare (count, 4) boxes to (count, FIELDS), with the mouth and eyes where a frontal face has them."""
    centre, size = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    return np.column_stack([centre, size, centre + size * USUAL_MOUTH, centre + size * USUAL_EYES, np.ones(len(boxes))])


def scaled(faces: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """(..., FIELDS) faces with every x and y multiplied by the two `factors`."""
    return faces * np.append(np.tile(factors, CONFIDENCE // 2), 1)


def overlap(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Intersection over union, (m, n), of each pair from (m, 4) and (n, 4) corner boxes."""
    top_left = np.maximum(one[:, None, :2], other[:, :2])
    bottom_right = np.minimum(one[:, None, 2:], other[:, 2:])
    intersection = np.maximum(bottom_right - top_left, 0).prod(2)
    one_area, other_area = ((boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (one, other))
    return intersection / (one_area[:, None] + other_area - intersection + 1e-9)


def pair_up(affinity: np.ndarray, least: float) -> dict[int, int]:
    """Each column's row in a (rows, columns) table: best pairs first, each row once, and only those over `least`."""
    rows, columns = np.nonzero(affinity > least)
    order = np.argsort(-affinity[rows, columns], kind="stable")
    pairs: dict[int, int] = {}
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if column not in pairs and row not in pairs.values():
            pairs[column] = row
    return pairs


def detect(head: np.ndarray, weakest: float = WEAKEST) -> np.ndarray:
    """(count, FIELDS) faces in input pixels, surest first, from the network's (9, rows, columns) face head."""
    confidence = 1 / (1 + np.exp(-head[0].clip(-LOGIT_LIMIT, LOGIT_LIMIT)))
    is_peak = confidence >= cv2.dilate(confidence, np.ones((3, 3), np.uint8))
    rows, columns = np.nonzero(is_peak & (confidence > weakest))
    if not len(rows):
        return np.empty((0, FIELDS))

    # Each of the nine cells around a peak makes its own estimate, and the surer ones count for more in their mean.
    y = (rows[:, None] + np.repeat([-1, 0, 1], 3)).clip(0, confidence.shape[0] - 1)
    x = (columns[:, None] + np.tile([-1, 0, 1], 3)).clip(0, confidence.shape[1] - 1)
    weights = confidence[y, x, None] ** 2
    means = (_estimates(head, y, x) * weights).sum(1) / weights.sum(1)

    faces = np.column_stack([means, confidence[rows, columns]])
    return _without_duplicates(faces[np.argsort(-faces[:, CONFIDENCE], kind="stable")])


def _estimates(head: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """(*y.shape, 8): the face that each cell sees. The head gives offsets in units of the face's own size."""
    channels = np.moveaxis(head[1:, y, x], 0, -1)
    size = HEAD_SIZE * np.exp(channels[..., SIZE].clip(-LOG_SIZE_LIMIT, LOG_SIZE_LIMIT))
    side = np.sqrt(size.prod(-1, keepdims=True))
    centre = (np.stack([x, y], -1) + 0.5) * STRIDE + channels[..., CENTRE] * side
    mouth = centre + channels[..., MOUTH] * side
    eyes = centre + channels[..., EYES] * side
    return np.concatenate([centre, size, mouth, eyes], -1)


def _without_duplicates(faces: np.ndarray) -> np.ndarray:
    """Non-maximum suppression, of faces that come surest first."""
    distances = np.abs(faces[:, None, CENTRE] - faces[:, CENTRE])
    within = (distances < SAME_FACE * faces[:, None, SIZE]).all(2)
    has_surer_twin = np.triu(within | within.T, 1).any(0)
    return faces[~has_surer_twin]


class _Tracklet(NamedTuple):
    """One face's detections so far."""

    keys: list[int]
    faces: list[np.ndarray]


def link(
    detections: list[np.ndarray],
    key_times: np.ndarray,
    times: np.ndarray,
    sure: float = SURE,
    drift: Drift | None = None,
) -> Tracks:
    """Join each key frame's (count, FIELDS) faces into tracks over `times`; drop the doubtful, fill gaps and smooth."""
    # A face is taken to come and go halfway between the key frames that do and do not show it.
    edges = np.r_[-np.inf, (key_times[:-1] + key_times[1:]) / 2, np.inf]
    faces, present = [], []
    for tracklet in _tracklets(detections, key_times, drift):
        seen, seen_times = np.array(tracklet.faces), key_times[tracklet.keys]
        if _track_confidence(seen[:, CONFIDENCE], len(key_times)) >= sure:
            faces.append(between_keys(smooth_in_time(seen, seen_times, TRACK_SMOOTHING), seen_times, times))
            present.append((times >= edges[tracklet.keys[0]]) & (times <= edges[tracklet.keys[-1] + 1]))
    return Tracks(
        np.array(faces, np.float32).reshape(-1, len(times), FIELDS), np.array(present, bool).reshape(-1, len(times))
    )


def _track_confidence(confidences: np.ndarray, keys: int) -> float:
    """The mean of the better half, less a penalty where a few lucky detections among many key frames could give it."""
    better_half = np.sort(confidences)[len(confidences) // 2 :]
    share_missed = (keys - len(confidences)) / max(keys - 1, 1)
    return better_half.mean() - FLICKER_PENALTY * share_missed / len(better_half)


def _tracklets(detections: list[np.ndarray], key_times: np.ndarray, drift: Drift | None) -> list[_Tracklet]:
    tracklets: list[_Tracklet] = []
    for key, found in enumerate(detections):
        oldest = key_times[key] - LONGEST_GAP
        live = [each for each in tracklets if each.keys[-1] == key - 1 or key_times[each.keys[-1]] >= oldest]
        last = np.array([each.faces[-1] for each in live]).reshape(-1, FIELDS)
        last_keys = np.array([each.keys[-1] for each in live], int)
        pairs = pair_up(_match(last, found, key - 1 - last_keys), 0)

        # A face that is not where it was may have walked on, or the camera may have panned.
        lost = [index for index in range(len(live)) if index not in pairs.values()]
        new = [index for index in range(len(found)) if index not in pairs]
        if drift and lost and new:
            for index in lost:
                last[index, CENTRE] = drift(last[index, CENTRE], key_times[last_keys[index]], key_times[key])
            moved = pair_up(_match(last[lost], found[new], key - 1 - last_keys[lost]), 0)
            pairs |= {new[column]: lost[row] for column, row in moved.items()}

        for index, face in enumerate(found):
            if index in pairs:
                live[pairs[index]].keys.append(key)
                live[pairs[index]].faces.append(face)
            else:
                tracklets.append(_Tracklet([key], [face]))
    return tracklets


def _match(last: np.ndarray, found: np.ndarray, missed_keys: np.ndarray) -> np.ndarray:
    """(tracklets, found), up to 1. By nearness, not overlap: a face can walk its own width between key frames."""
    last, missed_keys = last[:, None], missed_keys[:, None]
    distance = np.linalg.norm((last[..., CENTRE] - found[:, CENTRE]) / (last[..., SIZE] + found[:, SIZE]), axis=2)
    distance_cost = np.where(missed_keys > 0, DISTANCE_COST_AFTER_GAP, DISTANCE_COST)
    growth = np.abs(np.log(last[..., SIZE] / found[:, SIZE])).mean(2)
    return 1 - distance_cost * distance - growth - MISSED_KEY_COST * missed_keys
