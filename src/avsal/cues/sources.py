"""Where in the picture a clip's sound comes from."""

import numpy as np

from avsal.core.maps import resample, unit_mass
from avsal.crossmodal.onsets import sound_source
from avsal.cues.flow import slow_flow
from avsal.cues.scene import scene_maps
from avsal.cues.speech import sound_envelope
from avsal.media.clip import Clip, once_per_clip
from avsal.vision.motion import coarse_difference

CELLS_JOINED = 4  # map cells along each side of a cell in which change is matched with the sound
CHANGE_BLUR = 0.012  # sigma, in long sides
SOURCE_BLUR = 0.03


@once_per_clip
def source_maps(clip: Clip) -> np.ndarray:
    """(times of `slow_flow`, *coarse_shape), each summing to how far it is trusted, from 0 to 1. Needs sound."""
    envelope = sound_envelope(clip)
    assert envelope is not None
    grid = clip.shape[0] // CELLS_JOINED, clip.shape[1] // CELLS_JOINED
    change = resample(coarse_difference(clip.grey, 1, grid), grid, CHANGE_BLUR)
    change_times = clip.times - 0.5 / clip.rate  # midway between the two frames that are compared
    found = sound_source(change, envelope, change_times, slow_flow(clip).times)
    trust = found.sum((1, 2), keepdims=True)
    # People look at the thing that sounds, not at the air that it moves through.
    place = resample(found, clip.coarse_shape, SOURCE_BLUR) * np.sqrt(scene_maps(clip))
    return unit_mass(place) * trust
