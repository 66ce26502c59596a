"""Which shots have a subject that does not fit the crop, and how much of the picture it takes."""

from itertools import pairwise

import numpy as np

from avsal.render.reframe.boxes import USUAL_EDGES, contains
from avsal.render.reframe.camera import RATE
from avsal.render.reframe.composition import Window, heads, real_turns, rows_of
from avsal.render.reframe.subjects import Subjects

QUICK_TURN = 2.5  # seconds from one change of speaker to the next, on average, in a quick exchange
MOST_MISSED_SPEECH = 0.25  # the share of speech that may be out of the crop
LEAST_MISSED_SPEECH = 0.8  # seconds; less is not worth a wider shot
MAIN_FACE = 0.3  # the share of attention on a face that the shot is of
LEAST_TEXT = 0.3  # picture widths of it in all; less is a sign or a logo
LEAST_TEXT_BESIDE_A_FACE = 1.0  # with less, the face is the subject
LEAST_TEXT_TIME = 0.4  # the share of a shot in which the crop would cut text
SHORTEST_CLOSE_UP = 1.2  # seconds; in a montage, a tight face jars less than a change of frame
MARGIN = 0.04  # of the subject's length, on each side


def needed_span(shot: Subjects, window: Window, starts: np.ndarray) -> tuple[float, float] | None:
    """The pixels along the window's axis that the whole shot should show of its people, or None if the crop will do.

    Args:
        shot: what there is to show.
        window: the crop.
        starts: (steps,) where the camera would put it.
    """
    rows = np.union1d(_exchange(shot, window, starts), _close_up(shot, window)).astype(int)
    if not len(rows):
        return None
    first, last = (edge[rows] for edge in heads(shot.faces, window.axis))
    people = [shot.faces.names[rows] == name for name in set(shot.faces.names[rows])]
    low = min(np.percentile(first[own], USUAL_EDGES[0]) for own in people)
    high = max(np.percentile(last[own], USUAL_EDGES[1]) for own in people)
    return float(low - MARGIN * (high - low)), float(high + MARGIN * (high - low))


def cuts_text(shot: Subjects, crops: np.ndarray) -> bool:
    """Whether the shot is of text that `crops` (steps, 4) would cut."""
    has_main_face = np.bincount(shot.faces.steps, shot.faces.shares, shot.steps) >= MAIN_FACE
    is_subject = shot.writing.length >= np.where(has_main_face, LEAST_TEXT_BESIDE_A_FACE, LEAST_TEXT)
    is_cut = ~contains(crops, shot.writing.text)
    return bool(np.mean(is_subject & is_cut) >= LEAST_TEXT_TIME)


def _exchange(shot: Subjects, window: Window, starts: np.ndarray) -> np.ndarray:
    """The faces' rows of those who speak, if the crop would jump to and fro between them, or miss much of it."""
    turns = [(turn, rows) for turn in real_turns(shot) if len(rows := rows_of(turn, shot)[0])]
    speakers = {turn.face for turn, _ in turns}
    if len(speakers) < 2:
        return np.zeros(0, int)
    first, last = heads(shot.faces, window.axis)
    offsets = (first + last) / 2 - starts[shot.faces.steps]
    is_missed = (offsets < 0) | (offsets > window.length)
    speech = sum(turn.end - turn.start for turn, _ in turns)
    missed = sum((turn.end - turn.start) * is_missed[rows].mean() for turn, rows in turns)
    spans = [(first[rows].mean(), last[rows].mean()) for _, rows in turns]
    changes = sum(np.ptp([*one, *other]) > window.length for one, other in pairwise(spans))
    is_quick = changes >= 2 and np.ptp(shot.times) / (changes + 1) <= QUICK_TURN
    if not is_quick and missed < max(MOST_MISSED_SPEECH * speech, LEAST_MISSED_SPEECH):
        return np.zeros(0, int)
    return np.flatnonzero([name in speakers for name in shot.faces.names])


def _close_up(shot: Subjects, window: Window) -> np.ndarray:
    """The rows of a face that is itself larger than the crop for most of the shot."""
    boxes = shot.faces.boxes
    rows = np.flatnonzero(boxes[:, window.axis + 2] - boxes[:, window.axis] > window.length)
    return rows if len(rows) > max(shot.steps / 2, SHORTEST_CLOSE_UP * RATE) else rows[:0]
