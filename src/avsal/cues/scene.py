"""What our network sees in a clip's key frames, and its map in between."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from avsal.clips.clip import Clip, once_per_clip
from avsal.core.maps import resample, unit_mass
from avsal.cues.flow import slow_flow
from avsal.vision import network
from avsal.vision.motion import carry

# The network looks again after KEY_STEPS seconds if that share of the picture has changed, and linearly in between.
CHANGED_SHARES = (0, 0.08, 0.25)
KEY_STEPS = (1.4, 0.45, 0.3)
SHORTEST_STEP = KEY_STEPS[-1]
LEAST_CHANGE = 12  # grey levels by which a thumbnail's pixel must differ to count as changed
LOG_RANGE = 20  # nats under its peak at which the network's map is floored, to keep clear of denormal numbers
FLOW_BLUR = 0.015  # sigma, in long sides: a map is carried along a smooth flow, so that it does not tear


class NetworkOutputs(NamedTuple):
    """For each of `network_frames`, on the network's own grid."""

    maps: np.ndarray  # (key frames, rows, columns), each summing to 1
    face_heads: list[np.ndarray]  # each (9, rows, columns), as `vision.faces.detect` takes them


@once_per_clip
def network_frames(clip: Clip) -> np.ndarray:
    """Indices of the frames that the network sees: the first, the last, and more as the picture changes more."""
    # A thumbnail holds its three planes one above the other, luma first.
    lumas = np.stack([picture.thumbnail[: len(picture.thumbnail) // 3] for picture in clip.pictures]).astype(np.int16)
    keys = [0]
    for index in range(1, len(clip.times)):
        waited = clip.times[index] - clip.times[keys[-1]]
        if waited >= SHORTEST_STEP:
            changed = np.count_nonzero(np.abs(lumas[index] - lumas[keys[-1]]) > LEAST_CHANGE) / lumas[0].size
            if waited >= np.interp(changed, CHANGED_SHARES, KEY_STEPS):
                keys.append(index)
    if len(keys) > 1 and clip.times[-1] - clip.times[keys[-1]] < SHORTEST_STEP:
        keys.pop()
    return np.unique([*keys, len(clip.times) - 1])


@once_per_clip
def network_outputs(clip: Clip, gaze_head: Path | None) -> NetworkOutputs:
    """Run our network on each of `network_frames`, with the shipped gaze head or another."""
    shape = network.input_shape(clip.shape)
    log_maps, face_heads = [], []
    for key in network_frames(clip):
        face_head, features = network.run_features(clip.rgb(key, shape))
        log_maps.append(network.run_gaze_head(features, gaze_head))
        face_heads.append(face_head)
    logs = np.stack(log_maps)
    under_peak = np.maximum(logs - logs.max((1, 2), keepdims=True), -LOG_RANGE)
    return NetworkOutputs(unit_mass(np.exp(under_peak)), face_heads)


@once_per_clip
def scene_maps(clip: Clip, gaze_head: Path | None) -> np.ndarray:
    """Our network's map, with a mean of 1: (times of `slow_flow`, *coarse_shape)."""
    return carry_along_flow(clip, network_outputs(clip, gaze_head).maps)


def carry_along_flow(clip: Clip, key_maps: np.ndarray) -> np.ndarray:
    """From maps of `network_frames`, at any size, to (times of `slow_flow`, *coarse_shape) with a mean of 1."""
    times, flow = slow_flow(clip)
    maps = unit_mass(resample(key_maps, clip.coarse_shape))
    maps *= maps[0].size
    velocity = resample(flow[:, :2], clip.coarse_shape, FLOW_BLUR)
    return carry(maps, clip.times[network_frames(clip)], times, velocity)
