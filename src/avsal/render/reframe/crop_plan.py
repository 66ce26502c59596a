"""Planning a crop path, shot by shot."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from avsal.media.bars import shot_areas
from avsal.media.planes import even
from avsal.media.source import Source
from avsal.render.reframe import camera
from avsal.render.reframe.composition import ACROSS, DOWN, Window, choices
from avsal.render.reframe.crop_path import SIZE_ROUNDING, CropPath
from avsal.render.reframe.subjects import Subjects
from avsal.render.reframe.widening import needed_span

FITS = ("crop", "auto", "pad")
LEAST_WIDENING = 1.25  # times the crop's length; a thin strip of fill would look like a fault
NEARLY_WHOLE = 0.85  # of the picture; a shot that needs this much shows it all
SHORTEST_GLIDE = 0.6  # seconds for each width that the crop moves under a gradual transition


def plan_path(shots: Sequence[Subjects], source: Source, ratio: float, fit: str, hold: float) -> CropPath:
    """A box of `ratio`, width over height, for every frame. `fit` is one of `FITS`, and `hold` is in seconds."""
    cell = np.divide((source.width, source.height), source.map_shape[::-1])
    areas = np.array(shot_areas([shot.light for shot in shots])) * np.tile(cell, 2)
    corners, far_corners = np.ceil(areas[:, :2] - 1e-6), np.floor(areas[:, 2:] + 1e-6)
    pictures = np.hstack([corners, far_corners - corners])
    ends = [*(shot.transition.start if shot.transition.kind == "gradual" else np.inf for shot in shots[1:]), np.inf]
    boxes = [
        _plan_shot(shot, picture, cell, ratio, fit, hold, end)
        for shot, picture, end in zip(shots, pictures, ends, strict=True)
    ]
    numbers = np.repeat(np.arange(len(shots)), [len(shot.times) for shot in shots])
    path = CropPath(np.concatenate([shot.times for shot in shots]), np.concatenate(boxes), numbers, pictures[numbers])
    for before, after in pairwise(shots):
        if after.transition.kind == "gradual" and not after.opens_blank:
            _glide(path, before, after)
    return CropPath(path.times, path.boxes.round().astype(np.int32), numbers, path.pictures.astype(np.int32))


def _plan_shot(
    shot: Subjects, picture: np.ndarray, cell: np.ndarray, ratio: float, fit: str, hold: float, end: float
) -> np.ndarray:
    """(frames, 4) boxes in a picture (left, top, width, height). The next transition begins at `end`."""
    corner, room = picture[:2], picture[2:]
    size = np.array([even(min(room[0], room[1] * ratio + 1)), even(min(room[1], room[0] / ratio + 1))])
    axis = DOWN if room[0] / room[1] < ratio else ACROSS  # the one that the crop can move along
    window = Window(axis, size[axis], corner[axis], corner[axis] + room[axis], cell[axis])
    elapsed = shot.times - shot.times[0]
    settled, leaving = camera.step_of((np.array([shot.transition.end, end]) - shot.times[0]).clip(0, elapsed[-1]))

    span = None  # the pixels along the axis that the whole shot shows, if the camera does not move
    if fit == "pad":
        span = window.low, window.high
    else:
        options = choices(shot, window, shot.attention[axis])
        starts = window.length * camera.follow(options, elapsed, hold, range(settled, leaving + 1))
        if fit == "auto":
            span = needed_span(shot, window, np.interp(np.arange(shot.steps) / camera.RATE, elapsed, starts))
    if span is not None:
        length = max(span[1] - span[0], LEAST_WIDENING * window.length)
        length = room[axis] if length >= NEARLY_WHOLE * room[axis] else even(length)
        if length > window.length + SIZE_ROUNDING:
            size[axis] = length
            size[1 - axis] = even((length / ratio if axis == ACROSS else length * ratio) + 1)
        starts = np.full(len(elapsed), (span[0] + span[1] - size[axis]) / 2)
    corners = np.tile(corner + (room - size) // 2, (len(elapsed), 1))
    corners[:, axis] = starts.clip(window.low, max(window.low, window.high - size[axis]))
    return np.hstack([corners, np.tile(size, (len(elapsed), 1))])


def _glide(path: CropPath, before: Subjects, after: Subjects) -> None:
    """Ease from one shot's box to the next one's, in place: both show at once, so a jump would be seen."""
    middle = int(np.searchsorted(path.times, after.times[0]))
    old, new = path.boxes[middle - 1].copy(), path.boxes[middle].copy()
    reach = SHORTEST_GLIDE * np.abs(new - old)[:2].max() / max(old[2], new[2]) / 2
    start = max(min(after.transition.start, after.times[0] - reach), np.median(before.times))
    end = min(max(after.transition.end, after.times[0] + reach), np.median(after.times))
    rows = np.arange(np.searchsorted(path.times, start), np.searchsorted(path.times, end, "right"))
    progress = (np.arange(len(rows)) + 0.5) / len(rows)
    eased = progress**2 * (3 - 2 * progress)
    shift = np.where(rows < middle, eased, eased - 1)  # the later shot's boxes have made the whole move already
    boxes = path.boxes[rows] + shift[:, None] * (new - old)
    # Bars come and go with the dissolve, so the picture is what either shot has.
    both = path.pictures[middle - 1 : middle + 1]
    low, high = both[:, :2].min(0), (both[:, :2] + both[:, 2:]).max(0)
    boxes[:, 2:] = boxes[:, 2:].round()
    last = high - boxes[:, 2:]
    boxes[:, :2] = boxes[:, :2].clip(np.minimum(low, last), np.maximum(low, last))
    path.boxes[rows], path.pictures[rows] = boxes, (*low, *(high - low))
