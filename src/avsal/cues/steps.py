"""The even steps at which a clip's picture and sound are compared, whatever its frame rate."""

import numpy as np

from avsal.audio.levels import STEP, sound_levels
from avsal.clips.clip import Clip, once_per_clip
from avsal.core.maps import nearest_keys


@once_per_clip
def step_times(clip: Clip) -> np.ndarray:
    """Seconds, `STEP` apart, from the clip's first frame to its last."""
    return clip.times[0] + STEP * np.arange(1 + round(float(np.ptp(clip.times)) / STEP))


@once_per_clip
def step_frames(clip: Clip) -> np.ndarray:
    """The index of the frame that is nearest to each step."""
    return nearest_keys(clip.times, step_times(clip))


@once_per_clip
def step_levels(clip: Clip) -> np.ndarray:
    """`sound_levels` at the steps and their margins. Needs sound."""
    assert clip.sound is not None
    return sound_levels(clip.sound, step_times(clip))
