"""A closer look at each track: whether it is a head, which way it faces, and how the person looks."""

import cv2
import numpy as np

from avsal.clips.clip import Clip
from avsal.cues.scene import network_frames
from avsal.media.geometry import CELL
from avsal.vision.faces import BACK, CENTRE, CONFIDENCE, EYES, FRONT, MOUTH, SIDE, Tracks, scaled
from avsal.vision.portraits import EMBEDDING_SHAPE, NO_HEAD, OUTSIDE, cut_portrait, read_portraits

NEW_POSE = 0.2  # how far a track's `_poses` must be from those of its portraits so far, for one more
MOST_VIEWS = 4  # portraits of a track
VIEWS_IN_A_CROWD = 16  # shared among a clip's tracks, though each has at least one
SURE_FACE = 0.9  # what the detector is this sure of is no back of a head
# To lose a real face is the worse mistake, so a track is dropped only if both networks doubt it.
LIKELY_HEAD, SURELY_NO_HEAD = 0.65, 0.7
BACK_ODDS = 1.5  # that a back must have, since it loses its speech
SMALLEST_KNOWN = 3.5  # map cells; smaller faces all look alike


def examine_heads(clip: Clip, tracks: Tracks) -> Tracks:
    """The tracks that are heads, with their `facing` and their `embeddings`."""
    facing = np.zeros(tracks.present.shape, np.int8)
    embeddings = np.zeros((len(tracks), *EMBEDDING_SHAPE), np.float32)
    is_head = tracks.present.any(1)
    most_views = min(MOST_VIEWS, VIEWS_IN_A_CROWD // max(len(tracks), 1))
    for track in np.flatnonzero(is_head).tolist():
        poses = _poses(tracks.faces[track], tracks.sizes[track])
        frames = _unlike_frames(clearest_frames(clip, tracks, track), poses, most_views)
        faces = tracks.faces[track, frames]
        classes, looks = read_portraits(np.array([portrait(clip, *view) for view in zip(frames, faces, strict=True)]))
        is_head[track] = faces[:, CONFIDENCE].max() >= LIKELY_HEAD or classes[:, NO_HEAD].min() < SURELY_NO_HEAD
        in_each_frame = classes[np.linalg.norm(poses[:, None] - poses[frames], axis=2).argmin(1)]
        in_each_frame[tracks.faces[track, :, CONFIDENCE] >= SURE_FACE, BACK] = 0
        facing[track] = likeliest_facing(in_each_frame)
        weights = (
            faces[:, CONFIDENCE] ** 2 * (1 - classes[:, NO_HEAD]) * (tracks.sizes[track, frames] >= SMALLEST_KNOWN)
        )
        if weights.any():
            embeddings[track] = np.average(looks, 0, weights)
    return Tracks(tracks.faces[is_head], tracks.present[is_head], None, facing[is_head], embeddings[is_head])


def likeliest_facing(classes: np.ndarray) -> np.ndarray:
    """From (count, 4) probabilities. Each is FRONT, SIDE or BACK."""
    is_back = classes[:, BACK] > BACK_ODDS * (classes[:, FRONT] + classes[:, SIDE])
    return np.select([is_back, classes[:, SIDE] > classes[:, FRONT]], [BACK, SIDE], FRONT)


def clearest_frames(clip: Clip, tracks: Tracks, track: int) -> list[int]:
    """The track's frames, surest first. Only the key frames if it has any, since its boxes are best there."""
    frames = np.flatnonzero(tracks.present[track])
    if tracks.names is None and len(keys := np.intersect1d(frames, network_frames(clip))):
        frames = keys
    return frames[np.argsort(-tracks.faces[track, frames, CONFIDENCE], kind="stable")].tolist()


def _poses(faces: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(frames, 4): what changes as a head turns, bows, comes nearer or is hidden."""
    turn = ((faces[:, EYES] + faces[:, MOUTH]) / 2 - faces[:, CENTRE]) / sizes[:, None]
    return np.column_stack([turn, np.log(sizes) / 2, faces[:, CONFIDENCE]])


def _unlike_frames(frames: list[int], poses: np.ndarray, most: int) -> list[int]:
    """The first, and each that shows a new pose. So someone who sits still costs one portrait."""
    chosen = frames[:1]
    for frame in frames:
        if len(chosen) < most and np.linalg.norm(poses[chosen] - poses[frame], axis=1).min() > NEW_POSE:
            chosen.append(frame)
    return chosen


def portrait(clip: Clip, frame: int, face: np.ndarray) -> np.ndarray:
    """uint8 RGB around a face that is given in map cells. Only these pixels are converted, and not the whole frame."""
    picture = clip.pictures[frame]
    luma = cut_portrait(clip.luma(frame), scaled(face, np.full(2, CELL)), outside=None)
    chroma = [cut_portrait(plane[clip.area], face, outside=None) for plane in picture.chroma]
    rgb = picture.colours.to_rgb(cv2.merge([luma, *chroma]))
    rgb[cut_portrait(np.ones(clip.shape, np.uint8), face, outside=0) == 0] = OUTSIDE
    return rgb
