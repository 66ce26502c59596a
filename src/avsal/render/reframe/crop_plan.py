"""Planning a crop path, shot by shot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from avsal.media.bars import shot_areas
from avsal.media.source import Source
from avsal.render.reframe import camera
from avsal.render.reframe.boxes import around, sizes, whole_pixels, with_sizes
from avsal.render.reframe.burnt_subtitles import subtitle_strips
from avsal.render.reframe.crop_path import CropPath, has_aspect, usual_size
from avsal.render.reframe.layout import Director
from avsal.render.reframe.shooting import Pane, Stage, largest_size
from avsal.render.reframe.subjects import Subjects

SHORTEST_GLIDE = 0.6  # seconds for each width that the crop moves under a gradual transition


def plan_path(
    shots: Sequence[Subjects], source: Source, ratio: float, director: Director, hold: float, zoom: float | None = None
) -> CropPath:
    """The panes of every frame, for an output of `ratio`, width over height. `hold` is in seconds."""
    cell = np.divide((source.width, source.height), source.map_shape[::-1])
    pictures = whole_pixels(np.array(shot_areas([shot.light for shot in shots])) * np.tile(cell, 2))
    frames_of: Counter[tuple[int, ...]] = Counter()
    for shot, picture in zip(shots, pictures, strict=True):
        frames_of[tuple(largest_size(picture, ratio).tolist())] += len(shot.times)
    ((width, height), _), *_ = frames_of.most_common(1)

    strips = subtitle_strips(shots, np.array([0, 0, source.width, source.height]), (width, height))
    ends = [*(shot.transition.start if shot.transition.kind == "gradual" else np.inf for shot in shots[1:]), np.inf]
    layouts = [
        director.lay_out(shot, Stage(picture, ratio, width, zoom, cell, hold, _jump_steps(shot, end)), strip)
        for shot, picture, strip, end in zip(shots, pictures, strips, ends, strict=True)
    ]
    for (before, old), (after, new) in pairwise(zip(shots, layouts, strict=True)):
        if after.transition.kind == "gradual" and not after.opens_blank and _are_alike(old, new):
            for old_pane, new_pane in zip(old, new, strict=True):
                _glide(old_pane, new_pane, before, after)

    parts = [_rows(number, shot, panes) for number, (shot, panes) in enumerate(zip(shots, layouts, strict=True))]
    times, boxes, numbers, row_pictures, panes = map(np.concatenate, zip(*parts, strict=True))
    path = CropPath(times, boxes, numbers, row_pictures, panes, (width, height))
    shows_all_wider = path.is_filled.all() and not panes.any()
    return replace(path, size=usual_size(path, source)) if shows_all_wider else path


def _jump_steps(shot: Subjects, next_transition: float) -> range:
    """Those outside any gradual transition."""
    elapsed = (np.array([shot.transition.end, next_transition]) - shot.times[0]).clip(0, np.ptp(shot.times))
    settled, leaving = camera.step_of(elapsed)
    return range(settled, leaving + 1)


def _rows(number: int, shot: Subjects, panes: list[Pane]) -> tuple[np.ndarray, ...]:
    """The shot's part of each array of a `CropPath`."""
    boxes = with_sizes(np.stack([pane.boxes for pane in panes], 1)).reshape(-1, 4).round().astype(np.int32)
    pictures = with_sizes(np.stack([pane.pictures for pane in panes], 1)).reshape(-1, 4).astype(np.int32)
    pane_numbers = np.tile(np.arange(len(panes)), len(shot.times))
    return shot.times.repeat(len(panes)), boxes, np.full(len(boxes), number), pictures, pane_numbers


def _are_alike(old: list[Pane], new: list[Pane]) -> bool:
    """Whether two layouts part the output in the same way."""
    return len(old) == len(new) and all(
        has_aspect(sizes(one.boxes[-1]), np.divide(*sizes(other.boxes[0]))) for one, other in zip(old, new, strict=True)
    )


def _glide(old_pane: Pane, new_pane: Pane, before: Subjects, after: Subjects) -> None:
    """Ease from one shot's box to the next one's, in place: both show at once, so a jump would be seen."""
    old, new = with_sizes(old_pane.boxes[-1]), with_sizes(new_pane.boxes[0])
    reach = SHORTEST_GLIDE * np.abs(new - old)[:2].max() / max(old[2], new[2]) / 2
    start = max(min(after.transition.start, after.times[0] - reach), np.median(before.times))
    end = min(max(after.transition.end, after.times[0] + reach), np.median(after.times))
    leaving, arriving = before.times >= start, after.times <= end
    count = leaving.sum() + arriving.sum()
    progress = (np.arange(count) + 0.5) / count
    eased = progress**2 * (3 - 2 * progress)
    # Bars come and go with the dissolve, so the picture is what either shot has.
    picture = around(np.array([old_pane.pictures[-1], new_pane.pictures[0]]))
    # The later shot's boxes have made the whole move already.
    moves = (old_pane, leaving, eased[: leaving.sum()]), (new_pane, arriving, eased[leaving.sum() :] - 1)
    for pane, frames, shift in moves:
        boxes = with_sizes(pane.boxes[frames]) + shift[:, None] * (new - old)
        size = boxes[:, 2:].round()
        last = picture[2:] - size
        corners = boxes[:, :2].clip(np.minimum(picture[:2], last), np.maximum(picture[:2], last))
        pane.boxes[frames], pane.pictures[frames] = np.hstack([corners, corners + size]), picture
