"""What each place of a window is worth: attention near its middle, whole faces, headroom and the speaker in view.

Every constant here is chosen. Rewards and costs are in shares of all the attention.
"""

from typing import NamedTuple

import numpy as np

from avsal.engine.face_detections import Turn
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
LEVEL_COST, MOST_OFF_LEVEL = 5.0, 0.3  # for each height of the window by which a face is off its level, up to so many
SPEAKER_REWARD = 0.15  # for showing who speaks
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


def choices(shot: Subjects, window: Window, attention: np.ndarray) -> Choices:
    """For `attention` (steps, cells) along the window's axis."""
    starts, faces = window.starts, shot.faces
    cell_centres = (np.arange(attention.shape[1]) + 0.5) * window.cell
    distances = np.abs(cell_centres[:, None] - starts - window.length / 2) / window.length
    rewards = attention @ np.interp(distances, DISTANCES, WORTH)

    shown = _shown_share(faces, window)
    costs = _split_costs(faces, window, shown)
    if window.axis == DOWN:
        costs += _level_costs(faces, window) * shown
    np.subtract.at(rewards, faces.steps, costs)

    jump_costs = np.full(rewards.shape, JUMP_COST, np.float32)
    for turn in real_turns(shot):
        rows, first_step = rows_of(turn, shot)
        rewards[faces.steps[rows]] += SPEAKER_REWARD * shown[rows]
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


def _shown_share(faces: FaceRows, window: Window) -> np.ndarray:
    """(rows, places): how much of each head is in the window, of as much as could be."""
    first, last = (edge.clip(window.low, window.high)[:, None] for edge in heads(faces, window.axis))
    inside = np.minimum(last, window.starts + window.length) - np.maximum(first, window.starts)
    return (inside / np.clip(last - first, 1, window.length)).clip(0, 1)


def _split_costs(faces: FaceRows, window: Window, shown: np.ndarray) -> np.ndarray:
    sides = faces.boxes[:, window.axis + 2] - faces.boxes[:, window.axis]
    prominence = np.minimum(sides / window.length / NOTICED_FACE, 1)
    depth = np.interp(np.minimum(shown, 1 - shown), SPLIT_DEPTHS, (0, 1))
    return (SPLIT_COST * prominence + faces.shares)[:, None] * depth


def _level_costs(faces: FaceRows, window: Window) -> np.ndarray:
    """The eyes belong above the middle, with room over the hair. If the head is too large for that, the mouth stays."""
    top, chin = faces.boxes[:, 1], faces.boxes[:, 3]
    by_eyes = top + EYE_LEVEL * (chin - top) - EYE_LEVEL * window.length
    by_hair = heads(faces, DOWN)[0] - HEADROOM * window.length
    by_mouth = top + LOWER_LIP * (chin - top) - window.length
    best = np.maximum(np.minimum(by_eyes, by_hair), np.minimum(by_mouth, top))
    off_level = np.abs(window.starts - best[:, None]) / window.length
    return LEVEL_COST * faces.shares[:, None] * np.minimum(off_level, MOST_OFF_LEVEL)
