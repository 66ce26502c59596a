"""What each place of a window is worth: attention near its middle, whole faces, headroom and the speaker in view.

Every constant here is chosen. Rewards and costs are in shares of all the attention.
"""

from typing import NamedTuple

import numpy as np

from avsal.engine.face_detections import Turn
from avsal.render.reframe.boxes import centres, sizes
from avsal.render.reframe.camera import RATE, Choices, step_of
from avsal.render.reframe.subjects import FaceRows, Subjects

ACROSS, DOWN = 0, 1  # axes
# What attention is worth, by its distance from the window's middle in widths. Cut by the edge, it counts against.
DISTANCES, WORTH = (0, 0.4, 0.5, 0.58), (1, 0.85, -0.3, 0)
# How far a head reaches beyond the box of its face, in sides of that box: before and after it, for each axis.
HEAD_MARGINS = ((0.1, 0.1), (0.3, 0.05))
SPLIT_COST = 0.35  # of cutting through a head, besides losing the attention on it
SPLIT_DEPTHS = (0.04, 0.2)  # the shares of a head, on the smaller side of the edge, between which that cost sets in
NOTICED_FACE = 0.25  # of the window; cutting a smaller face costs less, in proportion
EYE_LEVEL = 0.4  # of a face's box from its top; and of the window, where the eyes belong
LOWER_LIP = 0.86  # of a face's box from its top
HEADROOM = 0.04  # of the window, above the hair
OFF_LEVEL, LEVEL_COSTS = (0, 0.1, 0.3), (0, 0.06, 1.5)  # by the heights of the window that a face is off its level
SCENERY_SPLIT = 0.25  # of that cost, for the back of a head or a photograph
LOOK_ROOM, LOOK_COST = 0.12, 0.5  # widths by which a profile stands off the middle; and for each width that it does not
EDGE_DISTANCES, EDGE_COST = (0.2, 0.35), 0.6  # widths from the middle between which a speaker comes to be at the edge
BORDER_COST, MOST_OVER_BORDER = 4.0, 0.1  # for each width of the window outside the subject's tile, up to so many
INTRUDER_COST = 1.0  # of showing any of the other pane's subject
SPEAKER_REWARD = 0.15  # for showing who speaks
NEARLY_WHOLE_HEAD, WHOLE_SPEAKER_REWARD = (0.94, 1), 0.2  # and for the last of their head, between those shares of it
SHORTEST_TURN = 0.5  # seconds; a shorter one is a murmur, or a mistake
# Of a jump, in seconds of all the attention: at any time, as a turn begins, and in the `LATE` seconds after that.
JUMP_COST, TIMELY_JUMP_COST, LATE_JUMP_COST, LATE = 0.2, 0.02, 0.6, 0.8
OPENING, OPENING_WEIGHT = 0.3, 2.0  # the seconds at a shot's start that count more, and by how much


class Window(NamedTuple):
    """Pixels along the axis that the crop moves on."""

    axis: int
    length: float
    low: float  # where the picture begins
    high: float  # and ends
    cell: float  # the size of a map's cell

    @property
    def starts(self) -> np.ndarray:
        """The places that are tried, about a cell apart."""
        room = max(self.high - self.low - self.length, 0)
        return np.linspace(self.low, self.low + room, round(room / self.cell) + 1)


def choices(shot: Subjects, window: Window, intruders: FaceRows | None = None) -> Choices:
    """`intruders` are faces to keep out of the window."""
    starts, faces, attention = window.starts, shot.faces, shot.attention[window.axis].astype(np.float32)
    cell_centres = (np.arange(attention.shape[1]) + 0.5) * window.cell
    distances = np.abs(cell_centres[:, None] - starts - window.length / 2) / window.length
    rewards = attention @ np.interp(distances, DISTANCES, WORTH)

    shown = _shown_share(faces, window)
    placing_costs = _level_costs(faces, window) if window.axis == DOWN else _look_costs(faces, window)
    costs = _split_costs(faces, window, shown) + shown * (placing_costs + _border_costs(faces, window))
    np.subtract.at(rewards, faces.steps, costs)
    if intruders is not None:
        np.subtract.at(rewards, intruders.steps, INTRUDER_COST * (_shown_share(intruders, window) > 0))

    jump_costs = np.full(rewards.shape, JUMP_COST, np.float32)
    for turn in real_turns(shot):
        rows, first_step = rows_of(turn, shot)
        rewards[faces.steps[rows]] += (SPEAKER_REWARD - _edge_costs(faces.where(rows), window)) * shown[rows]
        rewards[faces.steps[rows]] += np.interp(shown[rows], NEARLY_WHOLE_HEAD, (0, WHOLE_SPEAKER_REWARD))
        if len(rows):
            on_speaker = shown[rows[0]] > 0.5
            jump_costs[first_step : first_step + round(LATE * RATE), on_speaker] = LATE_JUMP_COST
            jump_costs[first_step, on_speaker] = TIMELY_JUMP_COST
    rewards[: round(OPENING * RATE)] *= OPENING_WEIGHT
    return Choices(starts / window.length, attention @ (distances < 0.5).astype(np.float32), rewards, jump_costs)


def real_turns(shot: Subjects) -> list[Turn]:
    return [turn for turn in shot.turns if turn.end - turn.start >= SHORTEST_TURN]


def rows_of(turn: Turn, shot: Subjects) -> tuple[np.ndarray, int]:
    """The speaker's rows of `shot.faces` during a turn, and the step in which it begins."""
    first, last = step_of(np.array([turn.start, turn.end]) - shot.times[0])
    rows = np.arange(*np.searchsorted(shot.faces.steps, (first, last + 1)))
    return rows[shot.faces.names[rows] == turn.face], int(first)


def heads(faces: FaceRows, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each row's head begins and ends along an axis, with its hair and ears."""
    first, last = faces.boxes[:, axis], faces.boxes[:, axis + 2]
    before, after = HEAD_MARGINS[axis]
    return first - before * (last - first), last + after * (last - first)


def head_boxes(faces: FaceRows) -> np.ndarray:
    """(rows, 4): `heads` along both axes."""
    (left, right), (top, bottom) = heads(faces, ACROSS), heads(faces, DOWN)
    return np.column_stack([left, top, right, bottom])


def _shown_share(faces: FaceRows, window: Window) -> np.ndarray:
    """(rows, places): how much of each head is in the window, of as much as could be."""
    first, last = (edge.clip(window.low, window.high)[:, None] for edge in heads(faces, window.axis))
    inside = np.minimum(last, window.starts + window.length) - np.maximum(first, window.starts)
    return (inside / np.clip(last - first, 1, window.length)).clip(0, 1)


def _split_costs(faces: FaceRows, window: Window, shown: np.ndarray) -> np.ndarray:
    prominence = np.minimum(sizes(faces.boxes)[:, window.axis] / window.length / NOTICED_FACE, 1)
    prominence[faces.is_scenery] *= SCENERY_SPLIT
    depth = np.interp(np.minimum(shown, 1 - shown), SPLIT_DEPTHS, (0, 1))
    return (SPLIT_COST * prominence + faces.shares)[:, None] * depth


def _level_costs(faces: FaceRows, window: Window) -> np.ndarray:
    """The eyes belong above the middle, with room over the hair. If the head is too large for that, the mouth stays."""
    top, chin = faces.boxes[:, 1], faces.boxes[:, 3]
    by_eyes = top + EYE_LEVEL * (chin - top) - EYE_LEVEL * window.length
    by_hair = heads(faces, DOWN)[0] - HEADROOM * window.length
    by_mouth = top + LOWER_LIP * (chin - top) - window.length
    best = np.maximum(np.minimum(by_eyes, by_hair), np.minimum(by_mouth, top))
    return faces.shares[:, None] * np.interp(_widths_from(best, window), OFF_LEVEL, LEVEL_COSTS)


def _look_costs(faces: FaceRows, window: Window) -> np.ndarray:
    """A face needs room in the direction that it looks, as far as the back of its head leaves any."""
    first, last = heads(faces, ACROSS)
    room = np.clip((window.length - (last - first)) / 4, 0, LOOK_ROOM * window.length)
    best = (first + last - window.length) / 2 + faces.looks * room
    return LOOK_COST * (faces.shares * np.abs(faces.looks))[:, None] * _widths_from(best, window)


def _edge_costs(faces: FaceRows, window: Window) -> np.ndarray:
    if window.axis == DOWN:
        return np.zeros(1)
    centred = centres(faces.boxes)[:, ACROSS] - window.length / 2
    return np.interp(_widths_from(centred, window), EDGE_DISTANCES, (0, EDGE_COST))


def _border_costs(faces: FaceRows, window: Window) -> np.ndarray:
    """For reaching further out of a face's tile than the window has to."""
    first, last = faces.tiles[:, [window.axis]], faces.tiles[:, [window.axis + 2]]
    outside = (first - window.starts).clip(0) + (window.starts + window.length - last).clip(0)
    needless = np.nan_to_num(outside - outside.min(1, keepdims=True)) / window.length
    return BORDER_COST * faces.shares[:, None] * np.minimum(needless, MOST_OVER_BORDER)


def _widths_from(best: np.ndarray, window: Window) -> np.ndarray:
    """(rows, places): how far each place is from each row's best start, or from the nearest that the picture allows."""
    starts = window.starts
    return np.abs(starts - best.clip(starts[0], starts[-1])[:, None]) / window.length
