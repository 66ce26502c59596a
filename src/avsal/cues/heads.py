"""A closer look at each track: whether it is a head, which way it faces, and how the person looks."""

import cv2
import numpy as np

from avsal.clips.clip import Clip
from avsal.core.maps import between_keys
from avsal.cues.scene import network_frames
from avsal.media.geometry import CELL
from avsal.vision.faces import BACK, CONFIDENCE, FRONT, SIDE, SURE, Tracks, scaled
from avsal.vision.portraits import EMBEDDING_SHAPE, NO_HEAD, OUTSIDE, cut_portrait, read_portraits

# Seconds between the portraits of a track: of one that may be turning away, and of one that is a sure face throughout.
CLOSE_SPACING, WIDE_SPACING = 1.0, 2.5
VIEWS_A_SECOND = 3  # shared among a crowd's tracks, though each has at least one
SURE_FACE = 0.9  # what the detector is this sure of is a head, and not its back
STEADY_FACE = 0.65  # this is enough to be a head, for a track that lasts its whole clip
BACK_ODDS = 4  # that a back must have: the network saw as many backs as fronts, and a back loses its speech
SMALLEST_KNOWN = 3.5  # map cells; smaller faces all look alike


def examine_heads(clip: Clip, tracks: Tracks) -> Tracks:
    """The tracks that are heads, with their `facing` and their `embeddings`."""
    facing = np.zeros(tracks.present.shape, np.int8)
    embeddings = np.zeros((len(tracks), *EMBEDDING_SHAPE), np.float32)
    is_head = tracks.present.any(1)
    is_sure = (tracks.faces[..., CONFIDENCE] >= SURE_FACE).all(1)
    spacings = np.where(is_sure, WIDE_SPACING, CLOSE_SPACING).clip(min=tracks.present.sum(0).mean() / VIEWS_A_SECOND)
    for track in np.flatnonzero(is_head).tolist():
        frames = clear_frames(clip, tracks, track, spacings[track])
        faces = tracks.faces[track, frames]
        classes, looks = read_portraits(np.array([portrait(clip, *view) for view in zip(frames, faces, strict=True)]))
        is_head[track] = _is_head(faces[:, CONFIDENCE], classes[:, NO_HEAD], tracks.present[track].all())
        in_each_frame = between_keys(classes, clip.times[frames], clip.times)
        in_each_frame[tracks.faces[track, :, CONFIDENCE] >= SURE_FACE, BACK] = 0
        facing[track] = likeliest_facing(in_each_frame)
        weights = (1 - classes[:, NO_HEAD]) * (tracks.sizes[track, frames] >= SMALLEST_KNOWN)
        if weights.any():
            embeddings[track] = np.average(looks, 0, weights)
    return Tracks(tracks.faces[is_head], tracks.present[is_head], None, facing[is_head], embeddings[is_head])


def _is_head(confidences: np.ndarray, no_head: np.ndarray, is_seen_throughout: bool) -> bool:
    """By both networks' view of its portraits. To lose a real face is the worse mistake."""
    if confidences.max() >= (STEADY_FACE if is_seen_throughout else SURE_FACE):
        return True
    return bool((confidences * (1 - no_head)).max() >= SURE)


def likeliest_facing(classes: np.ndarray) -> np.ndarray:
    """From (count, 4) probabilities. Each is FRONT, SIDE or BACK."""
    is_back = classes[:, BACK] > BACK_ODDS * (classes[:, FRONT] + classes[:, SIDE])
    return np.select([is_back, classes[:, SIDE] > classes[:, FRONT]], [BACK, SIDE], FRONT)


def clear_frames(clip: Clip, tracks: Tracks, track: int, spacing: float) -> list[int]:
    """The surest frame in each `spacing` seconds of a track. Its boxes are best where the detector looked."""
    frames = np.flatnonzero(tracks.present[track])
    count = max(round(len(frames) / clip.rate / spacing), 1)
    if tracks.names is None and len(keys := np.intersect1d(frames, network_frames(clip))):
        frames = keys
    confidence = tracks.faces[track, :, CONFIDENCE]
    return [int(part[confidence[part].argmax()]) for part in np.array_split(frames, count) if len(part)]


def portrait(clip: Clip, frame: int, face: np.ndarray) -> np.ndarray:
    """uint8 RGB around a face that is given in map cells. Only these pixels are converted, and not the whole frame."""
    picture = clip.pictures[frame]
    luma = cut_portrait(clip.luma(frame), scaled(face, np.full(2, CELL)), outside=None)
    chroma = [cut_portrait(plane[clip.area], face, outside=None) for plane in picture.chroma]
    rgb = picture.colours.to_rgb(cv2.merge([luma, *chroma]))
    rgb[cut_portrait(np.ones(clip.shape, np.uint8), face, outside=0) == 0] = OUTSIDE
    return rgb
