"""A still photograph of a face draws the eye, but a camera operator would not film it while something else happens."""

import numpy as np

from avsal.clips.clip import Clip
from avsal.cues.flow import object_speed
from avsal.cues.mouths import mouths
from avsal.models import ClipFaces
from avsal.models.parameters import fitted
from avsal.render.reframe.boxes import sizes, usual_extent
from avsal.vision.mouth_shape import shape_change

# The other constants are chosen. A living face may rest too, but seldom so far below the level of a resting mouth.
STILLEST_MOUTH = 0.36 * fitted("rest")["level"]
FEWEST_STEPS = 40  # of 0.04 s, for which it must be that still
BRISK_SPEED, MOVING_PERCENTILE = 0.02, 99  # long sides a second, in the fastest hundredth of the picture
PORTRAIT_MARGIN = 0.75  # sides of the face, around it
ATTENTION_LEFT = 0.02


def find_photographs(clip: Clip, faces: ClipFaces) -> np.ndarray:
    """(photographs, 4): the boxes, in displayed pixels, of faces whose mouths never change."""
    still = [
        mouth.track
        for mouth in mouths(clip, faces.tracks)
        if len(mouth.steps) >= FEWEST_STEPS and shape_change(mouth.patches).max() < STILLEST_MOUTH
    ]
    speaks = (faces.speaking > 0.5).any(1)  # as the user's table may say
    boxes = [usual_extent(faces.boxes[track, faces.tracks.present[track]]) for track in still if not speaks[track]]
    return np.reshape(boxes, (-1, 4))


def without_photographs(clip: Clip, maps: np.ndarray, photographs: np.ndarray) -> np.ndarray:
    """Densities (frames, *clip.whole_shape) that pass them over, if there is sound and something else moves."""
    if not len(photographs) or clip.sound is None:
        return maps
    kept = np.ones(clip.whole_shape, np.float32)
    cells_per_pixel = np.divide(clip.whole_shape[::-1], clip.display_size)
    for box in photographs:
        margin = PORTRAIT_MARGIN * sizes(box)
        (left, top), (right, bottom) = ((box.reshape(2, 2) + [-margin, margin]) * cells_per_pixel).clip(0).astype(int)
        kept[top : bottom + 1, left : right + 1] = ATTENTION_LEFT
    rows, columns = clip.coarse_shape
    is_elsewhere = kept[clip.area][::2, ::2][:rows, :columns] == 1
    if np.percentile(object_speed(clip).mean(0) * is_elsewhere, MOVING_PERCENTILE) < BRISK_SPEED:
        return maps
    maps = maps * kept
    return maps / maps.sum((1, 2), keepdims=True)
