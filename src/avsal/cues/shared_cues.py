"""Cues that several models use, each computed once for a clip."""

import numpy as np

from avsal.core.maps import nearest_keys, resample, unit_mass
from avsal.media.clip import Clip, once_per_clip
from avsal.vision import faces, network
from avsal.vision.flow import optical_flow
from avsal.vision.motion import carry, magnitude, without_camera

NO_SOUND = "has no sound, or is silent; the picture alone was used"
NO_FACES = "shows no faces that we could find; give --faces if there are some"
SLOW_RATE = 10  # frames a second of the cues that are smooth maps
# Seconds until the network looks again, by the share of the picture that has changed since it last did.
CHANGED, KEY_STEP = (0, 0.08, 0.25), (1.0, 0.23, 0.15)


@once_per_clip
def forward_flow(clip: Clip) -> np.ndarray:
    """From each frame to the next, in coarse cells: (frames - 1, 3, *coarse_shape)."""
    return optical_flow(clip.grey[:-1], clip.grey[1:])


@once_per_clip
def slow_flow(clip: Clip) -> tuple[np.ndarray, np.ndarray]:
    """Times at about `SLOW_RATE` a second, and the flow then, in coarse cells a second."""
    step = min(max(1, int(clip.rate / SLOW_RATE + 0.75)), len(clip.times) - 1)
    if step == 0:
        return clip.times, np.zeros((1, 3, *clip.coarse_shape), np.float32)
    frames, times = clip.grey[::step], clip.times[::step]
    flow = optical_flow(frames[:-1], frames[1:])
    flow[:, :2] /= np.diff(times).astype(np.float32)[:, None, None, None]
    return (times[:-1] + times[1:]) / 2, flow


@once_per_clip
def object_speed(clip: Clip) -> np.ndarray:
    """At the times of `slow_flow`: speed against the camera's, in long sides a second."""
    return magnitude(without_camera(slow_flow(clip)[1])) / max(clip.coarse_shape)


@once_per_clip
def scene_maps(clip: Clip) -> np.ndarray:
    """Our network's map, `carried`."""
    return carried(clip, network_outputs(clip)[0])


def carried(clip: Clip, key_maps: np.ndarray) -> np.ndarray:
    """From maps of `network_frames` to the times of `slow_flow`, on the coarse grid, with a mean of 1."""
    times, flow = slow_flow(clip)
    maps = unit_mass(resample(key_maps, clip.coarse_shape))
    maps *= maps[0].size
    return carry(maps, clip.times[network_frames(clip)], times, resample(flow[:, :2], clip.coarse_shape, 0.015))


@once_per_clip
def network_frames(clip: Clip) -> np.ndarray:
    """The frames that the network sees: few while the picture rests, more as it changes."""
    small = np.stack([picture.thumbnail[: len(picture.thumbnail) // 3] for picture in clip.pictures]).astype(np.int16)
    keys = [0]
    for index in range(1, len(clip.times)):
        waited = clip.times[index] - clip.times[keys[-1]]
        if waited >= KEY_STEP[-1]:
            changed = np.count_nonzero(np.abs(small[index] - small[keys[-1]]) > 12) / small[0].size
            if waited >= np.interp(changed, CHANGED, KEY_STEP):
                keys.append(index)
    if len(keys) > 1 and clip.times[-1] - clip.times[keys[-1]] < KEY_STEP[-1]:
        keys.pop()
    return np.unique([*keys, len(clip.times) - 1])


@once_per_clip
def network_outputs(clip: Clip) -> tuple[np.ndarray, list[np.ndarray]]:
    """For each of `network_frames`: its map, summing to 1, and its faces in map cells."""
    shape = network.input_shape(clip.shape)
    outputs = [network.look(clip.rgb(key, shape)) for key in network_frames(clip)]
    logs = np.stack([log_saliency for log_saliency, _ in outputs])
    to_cells = np.append(np.tile(np.divide(clip.shape, shape)[::-1], 4), 1)
    maps = unit_mass(np.exp(np.maximum(logs - logs.max((1, 2), keepdims=True), -20)))
    return maps, [faces.detect(head) * to_cells for _, head in outputs]


@once_per_clip
def face_tracks(clip: Clip) -> faces.Tracks:
    """The user's faces if there is a table, and otherwise the network's."""
    if clip.face_table is None:
        return faces.link(network_outputs(clip)[1], clip.times[network_frames(clip)], clip.times)
    table, rows, reach = clip.face_table, *_table_rows(clip)
    boxes = clip.from_display(table.boxes[rows].reshape(-1, 2, 2)).reshape(-1, 4)
    return faces.from_rows(table.times[rows], table.faces[rows], faces.from_corners(boxes), clip.times, reach)


def given_speakers(clip: Clip) -> np.ndarray | None:
    """Who speaks by the user's table, (tracks, frames), if it says."""
    table = clip.face_table
    if table is None or table.speaking is None:
        return None
    rows, _ = _table_rows(clip)
    times, names, speaking = table.times[rows], table.faces[rows], table.speaking[rows]
    flags = [speaking[names == name][nearest_keys(times[names == name], clip.times)] for name in np.unique(names)]
    return np.reshape(flags, (-1, len(clip.times))) * face_tracks(clip).present


def _table_rows(clip: Clip) -> tuple[slice, float]:
    """The table's rows within the clip, and how far each reaches: a table may have a row only now and then."""
    assert clip.face_table is not None
    reach = 0.55 * max(clip.face_table.step, 1 / clip.rate)
    first, last = np.searchsorted(clip.face_table.times, (clip.times[0] - reach, clip.times[-1] + reach))
    return slice(first, last), reach
