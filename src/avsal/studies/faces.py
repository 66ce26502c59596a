"""A film's faces as arrays: who is looked at, in which part, and when the turn changes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from avsal.engine.face_detections import Face, FaceDetection, Turn, TurnFinder
from avsal.studies.moments import Looks, Moments
from avsal.studies.regions import NOTHING, Boxes, nearest_of

PARTS = ("eyes", "mouth", "rest")
EYES, MOUTH, REST = range(len(PARTS))
# Width and height of the boxes around the eyes and the mouth, over those of the face's box. Chosen.
PART_SIZES = np.array([(0.8, 0.26), (0.5, 0.24)])
SHORTEST_TURN = 0.4  # seconds; less is a nod or a slip of the speaker finder


class OnFaces(NamedTuple):
    """Each field is (looks,), and `NOTHING` for a look that is on no face."""

    face: np.ndarray  # index into `Faces.names`
    part: np.ndarray  # index into `PARTS`
    speaking: np.ndarray  # 0 or 1


@dataclass(frozen=True, eq=False)
class Faces:
    """A row for each face in each frame."""

    names: list[Face]
    frame: np.ndarray  # (rows,) rising
    face: np.ndarray  # (rows,) index into `names`
    speaking: np.ndarray  # (rows,) 0 or 1
    boxes: np.ndarray  # (rows, 4) in video pixels
    landmarks: np.ndarray  # (rows, 2, 2): x and y of the eyes, and of the mouth
    changes_of_turn: list[tuple[float, int]]  # when, and to which of `names`

    def looked_at(self, looks: Looks, moments: Moments, margin: float) -> OnFaces:
        starts, ends = (self.frame.searchsorted(moments.frame, side) for side in ("left", "right"))
        rows = Boxes(self.boxes, starts, ends).looked_at(looks, margin)
        is_on = rows != NOTHING
        reach = PART_SIZES * (self.boxes[:, None, 2:] - self.boxes[:, None, :2]) / 2
        part_boxes = np.concatenate([self.landmarks - reach, self.landmarks + reach], 2)
        parts = nearest_of(part_boxes, len(PART_SIZES), rows[is_on], looks.take(is_on), margin)
        part = np.full(len(rows), NOTHING, np.int8)
        part[is_on] = np.where(parts == NOTHING, REST, parts)
        # What is put at the end is what the row `NOTHING` picks.
        face, speaking = (np.append(column, np.int8(NOTHING))[rows] for column in (self.face, self.speaking))
        return OnFaces(face, part, speaking)


class FaceGatherer:
    """Takes a film's frames in order."""

    def __init__(self) -> None:
        self._numbers: dict[Face, int] = {}
        self._tables = [np.empty((0, 11))]
        self._turns = TurnFinder()
        self._in_shot: dict[float, set[Face]] = defaultdict(set)

    def add(
        self, first_frame: int, times: np.ndarray, shot_start: float, frames: Sequence[Sequence[FaceDetection]]
    ) -> None:
        rows = []
        for frame, (time, detections) in enumerate(zip(times.tolist(), frames, strict=True), first_frame):
            self._turns.add(time, list(detections))
            for seen in detections:
                number = self._numbers.setdefault(seen.face, len(self._numbers))
                box = seen.left, seen.top, seen.right, seen.bottom
                rows.append((frame, number, seen.speaking, *box, *seen.landmarks))
        self._in_shot[shot_start] |= {seen.face for detections in frames for seen in detections}
        self._tables += [np.array(rows)] if rows else []

    def finish(self) -> Faces:
        labels, boxes, landmarks = np.split(np.concatenate(self._tables), (3, 7), 1)
        frame, face, speaking = labels.astype(np.int32).T
        changes = [(turn.start, self._numbers[turn.face]) for turn in self._changes_of_turn()]
        points = landmarks.reshape(-1, 2, 2)
        return Faces(list(self._numbers), frame, face, speaking.astype(np.int8), boxes.copy(), points, changes)

    def _changes_of_turn(self) -> list[Turn]:
        """Turns of a face other than the one that spoke last. Both must be in the shot: no one is known over a cut."""
        shot_starts, changes = list(self._in_shot), []
        holder: Turn | None = None
        for turn in self._turns.finish():
            if turn.end - turn.start < SHORTEST_TURN:
                continue
            shot_start = shot_starts[np.searchsorted(shot_starts, turn.start, "right") - 1]
            takes_over = holder and holder.face != turn.face and holder.start < turn.start
            if holder and takes_over and holder.face in self._in_shot[shot_start] and turn.start > shot_start:
                changes.append(turn)
            if not holder or turn.end > holder.end:
                holder = turn
        return changes
