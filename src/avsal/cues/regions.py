"""A clip's space-time regions, and how each moves (MMS Eq. 13-15)."""

from typing import NamedTuple

import cv2
import numpy as np

from avsal.clips.clip import Clip, once_per_clip
from avsal.core.maps import nearest_keys, smooth_in_time
from avsal.cues.flow import forward_flow
from avsal.vision.flow import optical_flow
from avsal.vision.motion import velocity_and_acceleration, visible
from avsal.vision.regions import region_means, segment

REGION_RATE = 4  # frames a second that are segmented; the others take the nearest one's regions
MOTION_SMOOTHING = 0.7  # sigma, in seconds: slow enough that a region lasts through its pauses
MOTION_CONTRAST = 40  # Lab levels that a factor of e in speed is worth to the segmentation
STILL = 1e-3  # cells a frame; a clip's motion is not scaled up from under this
WEIGHT_AT_REST = 0.1  # of a voxel in the merging; one with the clip's mean acceleration weighs 1 more


class RegionMotion(NamedTuple):
    """Regions, numbered from 0, and their mean motion in every frame."""

    keys: np.ndarray  # indices of the frames that were segmented
    labels: np.ndarray  # uint8 (keys, *coarse_shape)
    velocity: np.ndarray  # (regions, frames), in coarse cells a frame
    acceleration: np.ndarray  # (regions, frames), in coarse cells a frame squared


@once_per_clip
def region_motion(clip: Clip, count: int) -> RegionMotion:
    """Split a clip of at least 3 frames into about `count` regions that are alike in colour and in motion."""
    forward = visible(forward_flow(clip))
    backward = visible(optical_flow(clip.grey[1:], clip.grey[:-1]))
    velocity, acceleration = velocity_and_acceleration(forward, backward)

    keys = clip.key_frames(REGION_RATE)
    colour = np.stack([cv2.cvtColor(clip.rgb(key, clip.coarse_shape), cv2.COLOR_RGB2Lab) for key in keys])
    key_velocity, key_acceleration = (_relative(motion, clip, keys) for motion in (velocity, acceleration))
    motion = MOTION_CONTRAST * np.log1p(np.stack([key_velocity, key_acceleration], -1))
    features = np.concatenate([colour, motion], -1, dtype=np.float32)
    flow_between_keys = np.add.reduceat(forward, keys[:-1])
    labels = segment(features, flow_between_keys, WEIGHT_AT_REST + key_acceleration, count)

    frame_labels = labels[nearest_keys(clip.times[keys], clip.times)]
    return RegionMotion(keys, labels, region_means(frame_labels, velocity), region_means(frame_labels, acceleration))


def _relative(motion: np.ndarray, clip: Clip, keys: np.ndarray) -> np.ndarray:
    """The slow average of (frames, height, width) motion at each key frame, over its mean in the clip."""
    slow = smooth_in_time(motion, clip.times, MOTION_SMOOTHING, at=clip.times[keys])
    return slow / (slow.mean() + STILL)
