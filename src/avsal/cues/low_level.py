"""Marat's low-level saliency of a clip, which Coutrot and Guyader build on."""

import numpy as np

from avsal.clips.clip import Clip, once_per_clip
from avsal.core.maps import between_keys, resample
from avsal.cues.flow import forward_flow
from avsal.vision import marat
from avsal.vision.motion import coarse_difference, magnitude, without_camera

STATIC_RATE = 2  # frames a second; the static map is interpolated between them


@once_per_clip
def dynamic_maps(clip: Clip) -> np.ndarray:
    """Speed against the camera's, in coarse cells a frame: (frames, *coarse_shape)."""
    if len(clip.times) == 1:
        return np.zeros((1, *clip.coarse_shape), np.float32)
    speed = magnitude(without_camera(forward_flow(clip)))
    change = coarse_difference(clip.grey, 1, clip.coarse_shape)
    return marat.dynamic_saliency(np.concatenate([speed[:1], speed]), change)


@once_per_clip
def low_level_maps(clip: Clip) -> np.ndarray:
    """The static and the dynamic maps, fused: (frames, *coarse_shape)."""
    keys = clip.key_frames(STATIC_RATE)
    static = resample(np.stack([marat.static_saliency(clip.grey[key]) for key in keys]), clip.coarse_shape)
    return marat.fuse(between_keys(static, clip.times[keys], clip.times), dynamic_maps(clip))
