"""The moving mouths of a clip's faces."""

from typing import NamedTuple

import numpy as np

from avsal.clips.clip import Clip, once_per_clip
from avsal.core.maps import smooth_in_time
from avsal.cues.steps import step_frames, step_times
from avsal.media.geometry import CELL
from avsal.vision.faces import CENTRE, MOUTH, Tracks
from avsal.vision.mouth import SIZE_SMOOTHING, mouth_motion, mouth_patches
from avsal.vision.mouth_shape import shape_change
from avsal.vision.steadying import strays

MOST_MOUTHS = 8  # the largest faces of a crowd
SMALLEST_FACE = 3.5  # map cells; the lips of a smaller face are under a pixel thick
FEWEST_FRAMES = 3  # of a face, for its mouth to be seen to move


class Mouth(NamedTuple):
    track: int
    steps: np.ndarray  # the indices of the steps in which it is seen
    patches: np.ndarray  # `mouth_patches` in each of those
    motion: np.ndarray  # and their `mouth_motion`


@once_per_clip
def mouths(clip: Clip, tracks: Tracks) -> list[Mouth]:
    """Those of the `MOST_MOUTHS` largest faces that are `readable`."""
    prominence = (tracks.sizes * tracks.present).sum(1)
    largest = np.argsort(-prominence, kind="stable")
    found = []
    for track in largest[readable(tracks)[largest]][:MOST_MOUTHS].tolist():
        steps = np.flatnonzero(tracks.present[track, step_frames(clip)])
        frames, repeats = np.unique(step_frames(clip)[steps], return_inverse=True)
        places, sizes = mouth_path(clip, tracks, track, frames)
        patches = mouth_patches([clip.luma(frame) for frame in frames.tolist()], places, sizes)[repeats]
        found.append(Mouth(track, steps, patches, mouth_motion(patches)))
    return found


def mouth_path(clip: Clip, tracks: Tracks, track: int, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mouth's place (frames, 2), steadied on the face, and the face's size (frames,), in `clip.luma`'s pixels."""
    faces, times = tracks.faces[track, frames], clip.times[frames]
    sizes = smooth_in_time(tracks.sizes[track, frames], times, SIZE_SMOOTHING)
    off_box = strays([clip.grey[frame] for frame in frames.tolist()], times, faces[:, CENTRE], sizes)
    return CELL * (faces[:, MOUTH] + off_box), CELL * sizes


def shape_changes(clip: Clip, tracks: Tracks) -> np.ndarray:
    """(tracks, steps): `shape_change`, and 0 where a face is absent or is not among the `mouths`."""
    changes = np.zeros((len(tracks), len(step_times(clip))))
    for mouth in mouths(clip, tracks):
        changes[mouth.track, mouth.steps] = shape_change(mouth.patches)
    return changes


def readable(tracks: Tracks) -> np.ndarray:
    """(tracks,) flags: the faces that are large enough, for long enough."""
    frames = tracks.present.sum(1)
    mean_sizes = (tracks.sizes * tracks.present).sum(1) / np.maximum(frames, 1)
    return (frames >= FEWEST_FRAMES) & (mean_sizes >= SMALLEST_FACE)
