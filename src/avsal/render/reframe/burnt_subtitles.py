"""Subtitles that are part of the picture: the strip that holds them, and whether a path cuts them.

Every constant here is chosen.
"""

from collections.abc import Sequence

import numpy as np

from avsal.render.reframe.boxes import around, centres, contains, intersection, sizes, with_corners
from avsal.render.reframe.camera import RATE
from avsal.render.reframe.crop_path import CropPath
from avsal.render.reframe.subjects import Subjects

REACH = 10.0  # seconds around a subtitle for which the strip stays, so that it does not come and go with each line
LEAST_SEEN = 1.5  # seconds in all; what is seen for less is taken for a mistake
SAME_WIDTH, LONGEST_CREDIT = 0.05, 0.5  # a text of one width, for less of the film than this, is a name or a credit
SAME_ROW = 0.03  # of the frame's height, between the outer edges of two subtitles
WIDTH_MARGIN = 1.15  # times the widest that was seen: the frames between those that are searched may have wider ones
TALLEST_STRIP, MOST_STRIP = 0.2, 0.4  # of the output: where a wider strip can make it so, and at all
HEIGHT_MARGIN = 0.4  # heights of a line, above and below, for accents and descenders


def subtitle_steps(shots: Sequence[Subjects], frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The times, and the boxes (times, 4), of subtitles in the row where the film has most of them."""
    times = np.concatenate([shot.times[shot.step_frames] for shot in shots])
    boxes = np.concatenate([shot.writing.subtitle for shot in shots])
    is_found = ~np.isnan(boxes[:, 0])
    if is_found.any():
        # A second line is added on the inner side, so the outer edge stays where it is.
        edges = np.where(centres(boxes)[:, 1] > centres(frame)[1], boxes[:, 3], boxes[:, 1])
        usual = np.percentile(edges[is_found], 50, method="nearest")
        line_height = sizes(boxes[is_found])[:, 1].min()
        is_found = np.abs(edges - usual) <= max(SAME_ROW * sizes(frame)[1], 2 * line_height)
    widths = sizes(boxes[is_found])[:, 0]
    if len(widths) < LEAST_SEEN * RATE:
        return times[:0], boxes[:0]
    is_credit = np.ptp(widths) < SAME_WIDTH * widths.max() and is_found.mean() < LONGEST_CREDIT
    return (times[:0], boxes[:0]) if is_credit else (times[is_found], boxes[is_found])


def subtitle_strips(shots: Sequence[Subjects], frame: np.ndarray, output: tuple[int, int]) -> list[np.ndarray | None]:
    """For each shot, the box in which its subtitles come, or None. `output` is its width and height."""
    times, boxes = subtitle_steps(shots, frame)
    if not len(times):
        return [None] * len(shots)
    left, top, right, bottom = around(boxes)
    middle, margin = centres(frame)[0], HEIGHT_MARGIN * sizes(boxes)[:, 1].min()
    top, bottom = top - margin, bottom + margin
    written_width = 2 * WIDTH_MARGIN * max(middle - left, right - middle)
    width = max(written_width, output[0], (bottom - top) / TALLEST_STRIP * output[0] / output[1])
    strip = intersection(np.array([middle - width / 2, top, middle + width / 2, bottom]), frame // 2 * 2)
    strip = 2 * np.round(strip / 2)
    if np.divide(*output) / np.divide(*sizes(strip)) > MOST_STRIP:
        return [None] * len(shots)
    reaches = [np.searchsorted(times, (shot.times[0] - REACH, shot.times[-1] + REACH)) for shot in shots]
    return [strip if first < end else None for first, end in reaches]


def first_cut_subtitle(shots: Sequence[Subjects], frame: np.ndarray, path: CropPath) -> float | None:
    """The time of the first that no pane shows whole."""
    for time, box in zip(*subtitle_steps(shots, frame), strict=True):
        rows = path.rows_at(time)
        shown = intersection(with_corners(path.boxes[rows]), with_corners(path.pictures[rows]))
        if not contains(shown, box).any():
            return float(time)
    return None
