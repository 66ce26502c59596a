"""Planning a crop path from a model's maps, shot by shot."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from avsal.core.context import Context, Progress
from avsal.engine.analysis import checked, to_densities
from avsal.engine.runner import Results, check_faces_are_used, run
from avsal.engine.stitcher import Stretch
from avsal.media.clip import Clip
from avsal.media.planes import even
from avsal.media.source import Source
from avsal.models import Model, Request
from avsal.render import camera
from avsal.render.bars import Area, ShotLight, lit_cells, shot_areas
from avsal.render.crop_path import CropPath

SHARPNESS = 1.5  # the power of the maps: a crop is composed around peaks, not around the haze between them
_PROFILES = ("columns", "rows")


@dataclass(frozen=True)
class _Shot:
    """All that planning keeps of a shot: a few hundred bytes for each tenth of a second."""

    times: np.ndarray  # of every frame
    key_times: np.ndarray
    profiles: list[np.ndarray]  # attention at the key times: (keys, columns) and (keys, rows)
    light: ShotLight


def plan_path(source: Source, model: Model, ratio: float, context: Context, progress: Progress | None) -> CropPath:
    """A crop of `ratio`, width over height, for every frame."""
    check_faces_are_used(source, [model], context)
    stretches = run(source, partial(_attention, model), context, progress)
    shots = [_gather(members) for _, members in groupby(stretches, lambda stretch: stretch.shot_start)]
    areas = shot_areas([shot.light for shot in shots])
    boxes = [_plan_shot(shot, area, source, ratio) for shot, area in zip(shots, areas, strict=True)]
    return CropPath(np.concatenate([shot.times for shot in shots]), np.concatenate(boxes))


def _attention(model: Model, clip: Clip) -> Results:
    """The map's sums by column and by row. They are zero between key frames, as the camera takes few steps."""
    result, keys = checked(model, clip, Request(maps=True)), clip.key_frames(camera.RATE)
    assert result.maps is not None
    maps = to_densities(clip, result.maps[keys] ** SHARPNESS)
    series = {"lit": np.broadcast_to(lit_cells(clip), (len(clip.times), *clip.whole_shape))}
    for name, profile in zip(_PROFILES, (maps.sum(1), maps.sum(2)), strict=True):
        series[name] = np.zeros((len(clip.times), profile.shape[1]), np.float32)
        series[name][keys] = profile
    return {model.name: replace(result, maps=None, series=series)}


def _gather(stretches: Iterable[Stretch]) -> _Shot:
    times, key_times, profiles, lit = [], [], [], np.array(False)
    for stretch in stretches:
        series = stretch.only.series
        is_key = series[_PROFILES[0]].any(1)
        times.append(stretch.times)
        key_times.append(stretch.times[is_key])
        profiles.append([series[name][is_key].astype(np.float16) for name in _PROFILES])
        lit = lit | series["lit"][-1]
    frame_times = np.concatenate(times)
    by_axis = [np.concatenate(pieces) for pieces in zip(*profiles, strict=True)]
    return _Shot(frame_times, np.concatenate(key_times), by_axis, ShotLight(lit, len(frame_times)))


def _plan_shot(shot: _Shot, area: Area, source: Source, ratio: float) -> np.ndarray:
    """(frames, 4) boxes. Each pair below is x and y."""
    cell = np.divide((source.width, source.height), source.map_shape[::-1])
    low, high = np.ceil(cell * area[:2] - 1e-6), np.floor(cell * area[2:] + 1e-6)
    room = high - low
    size = np.array([even(min(room[0], room[1] * ratio + 1)), even(min(room[1], room[0] / ratio + 1))])
    axis = int(room[0] / room[1] < ratio)  # the one that the crop can move along
    first_cell, end_cell = area[axis], area[axis + 2]

    steps = ((shot.key_times - shot.times[0]) * camera.RATE).astype(int)
    sums = np.zeros((steps.max() + 1, shot.profiles[axis].shape[1]), np.float32)
    np.add.at(sums, steps, shot.profiles[axis])
    attention = sums[:, first_cell:end_cell] / np.maximum(sums.sum(1, keepdims=True), 1e-6)

    window = min(size[axis] / cell[axis], attention.shape[1])
    starts = first_cell + camera.follow(attention, window, shot.times - shot.times[0])
    corners = np.tile(low + (room - size) // 2, (len(shot.times), 1))
    corners[:, axis] = np.round(starts * cell[axis]).clip(low[axis], max(low[axis], high[axis] - size[axis]))
    return np.hstack([corners, np.tile(size, (len(shot.times), 1))]).astype(np.int32)
