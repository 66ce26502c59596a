"""The moving mouths of a clip's faces."""

from typing import NamedTuple

import numpy as np

from avsal.clips.clip import Clip, once_per_clip
from avsal.core.maps import smooth_in_time
from avsal.cues.steps import step_frames, step_times
from avsal.media.geometry import CELL
from avsal.vision.faces import MOUTH, Tracks
from avsal.vision.mouth import SIZE_SMOOTHING, mouth_motion, mouth_patches
from avsal.vision.mouth_shape import shape_change

MOST_MOUTHS = 8  # the largest faces of a crowd
SMALLEST_FACE = 3.5  # map cells; the lips of a smaller face are under a pixel thick
FEWEST_FRAMES = 3  # of a face, for its mouth to be seen to move


class RestLevels(NamedTuple):
    """The `shape_change` under which a mouth rests, and so never speaks. Fitted by training/fit_rest.py."""

    by_sight: float
    with_synchrony: float  # lower, since such a mouth must also keep time with the sound


class Mouth(NamedTuple):
    track: int
    steps: np.ndarray  # the indices of the steps in which it is seen
    motion: np.ndarray  # `mouth_motion` in each of those
    shape_change: np.ndarray  # likewise, by the function of that name


@once_per_clip
def mouths(clip: Clip, tracks: Tracks) -> list[Mouth]:
    """Those of the `MOST_MOUTHS` largest faces that are `readable`."""
    prominence = (tracks.sizes * tracks.present).sum(1)
    largest = np.argsort(-prominence, kind="stable")
    found = []
    for track in largest[readable(tracks)[largest]][:MOST_MOUTHS].tolist():
        steps = np.flatnonzero(tracks.present[track, step_frames(clip)])
        frames, repeats = np.unique(step_frames(clip)[steps], return_inverse=True)
        sizes = smooth_in_time(tracks.sizes[track, frames], clip.times[frames], SIZE_SMOOTHING)
        lumas = [clip.luma(frame) for frame in frames.tolist()]
        patches = mouth_patches(lumas, CELL * tracks.faces[track, frames, MOUTH], CELL * sizes)
        found.append(Mouth(track, steps, mouth_motion(patches[repeats]), shape_change(patches[repeats])))
    return found


def shape_changes(clip: Clip, tracks: Tracks) -> np.ndarray:
    """(tracks, steps): `shape_change`, and 0 where a face is absent or is not among the `mouths`."""
    changes = np.zeros((len(tracks), len(step_times(clip))))
    for mouth in mouths(clip, tracks):
        changes[mouth.track, mouth.steps] = mouth.shape_change
    return changes


def readable(tracks: Tracks) -> np.ndarray:
    """(tracks,) flags: the faces that are large enough, for long enough."""
    frames = tracks.present.sum(1)
    mean_sizes = (tracks.sizes * tracks.present).sum(1) / np.maximum(frames, 1)
    return (frames >= FEWEST_FRAMES) & (mean_sizes >= SMALLEST_FACE)
