"""A clip's optical flow, at every frame and at a few frames a second."""

from typing import NamedTuple

import numpy as np

from avsal.clips.clip import Clip, once_per_clip
from avsal.vision.flow import optical_flow
from avsal.vision.motion import magnitude, without_camera

SLOW_RATE = 10  # frames a second of the cues that are smooth maps
ROUNDING_UP = 0.75  # added before the step is rounded down, so that at 24 to 30 frames a second it is 3


class SlowFlow(NamedTuple):
    """The flow at about `SLOW_RATE` frames a second."""

    times: np.ndarray  # seconds, midway between the two frames of each pair
    flow: np.ndarray  # (times, 3, *coarse_shape): x and y in coarse cells a second, and a confidence


@once_per_clip
def forward_flow(clip: Clip) -> np.ndarray:
    """From each frame to the next: (frames - 1, 3, *coarse_shape), x and y in coarse cells and a confidence."""
    return optical_flow(clip.grey[:-1], clip.grey[1:])


@once_per_clip
def slow_flow(clip: Clip) -> SlowFlow:
    """The flow between frames about a tenth of a second apart. A lone frame has one flow, of zero."""
    if len(clip.times) == 1:
        return SlowFlow(clip.times, np.zeros((1, 3, *clip.coarse_shape), np.float32))
    step = min(max(1, int(clip.rate / SLOW_RATE + ROUNDING_UP)), len(clip.times) - 1)
    frames, times = clip.grey[::step], clip.times[::step]
    flow = optical_flow(frames[:-1], frames[1:])
    flow[:, :2] /= np.diff(times).astype(np.float32)[:, None, None, None]
    return SlowFlow((times[:-1] + times[1:]) / 2, flow)


@once_per_clip
def object_speed(clip: Clip) -> np.ndarray:
    """Speed against the camera's, in long sides a second: (times of `slow_flow`, *coarse_shape)."""
    return magnitude(without_camera(slow_flow(clip).flow)) / max(clip.coarse_shape)


def follow_flow(clip: Clip, point: np.ndarray, start: float, end: float) -> np.ndarray:
    """Where an x and y in map cells has gone between two times."""
    times, flow = slow_flow(clip)
    edges = np.r_[start, (times[:-1] + times[1:]) / 2, end].clip(start, end)
    seconds = np.diff(edges)
    for step in np.flatnonzero(seconds):
        column, row = (point // 2).astype(int).clip(0, np.subtract(clip.coarse_shape[::-1], 1))
        point = point + 2 * seconds[step] * flow[step, :2, row, column]
    return point
