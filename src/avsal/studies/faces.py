"""A video's faces as arrays: who is looked at, in which part, and when the turn changes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from avsal.engine.face_detections import Face, FaceDetection, Turn, TurnFinder
from avsal.media.people_table import Label
from avsal.studies.regions import NOTHING, nearest_box, nearest_of
from avsal.studies.time_grid import GazePoints, TimeGrid

PARTS = ("eyes", "mouth", "rest")
EYES, MOUTH, REST = range(len(PARTS))
# Width and height of the boxes around the eyes and the mouth, over those of the face's box. Chosen.
PART_SIZES = np.array([(0.8, 0.26), (0.5, 0.24)])
SHORTEST_TURN = 0.4  # seconds; less is a nod or a slip of the speaker finder
_COLUMNS = 11  # gathered: frame, face and speaking; a box's four sides; x and y of the eyes and of the mouth


class OnFaces(NamedTuple):
    """Each field is (points,), and `NOTHING` for a point that is on no face."""

    face: np.ndarray  # index into `FaceBoxes.names`
    part: np.ndarray  # index into `PARTS`
    speaking: np.ndarray  # 0 or 1


@dataclass(frozen=True, eq=False)
class FaceBoxes:
    """A row for each face in each frame."""

    names: list[Face]
    people: list[Label]  # whose each of `names` is: a number, or the user's name
    frame: np.ndarray  # (rows,) rising
    face: np.ndarray  # (rows,) index into `names`
    speaking: np.ndarray  # (rows,) 0 or 1
    boxes: np.ndarray  # (rows, 4) in video pixels
    landmarks: np.ndarray  # (rows, 2, 2): x and y of the eyes, and of the mouth
    changes_of_turn: list[tuple[float, int]]  # when, and to which of `names`

    def looked_at(self, points: GazePoints, grid: TimeGrid, margin: float) -> OnFaces:
        starts = self.frame.searchsorted(np.arange(grid.frame[-1] + 2))
        rows = nearest_box(self.boxes, starts, grid.frame[points.moment], points.x, points.y, margin)
        is_on = rows != NOTHING
        reach = PART_SIZES * (self.boxes[:, None, 2:] - self.boxes[:, None, :2]) / 2
        part_boxes = np.concatenate([self.landmarks - reach, self.landmarks + reach], 2)
        parts = nearest_of(part_boxes, rows[is_on], points.take(is_on), margin)
        face, part, speaking = (np.full(len(rows), NOTHING, kind) for kind in (np.int32, np.int8, np.int8))
        face[is_on], speaking[is_on] = self.face[rows[is_on]], self.speaking[rows[is_on]]
        part[is_on] = np.where(parts == NOTHING, REST, parts)
        return OnFaces(face, part, speaking)


class FaceGatherer:
    """Takes a video's frames in order."""

    def __init__(self) -> None:
        self._numbers: dict[Face, int] = {}
        self._people: dict[Face, Label] = {}
        self._tables: list[np.ndarray] = []
        self._turns = TurnFinder()
        self._in_shot: dict[float, set[Face]] = defaultdict(set)

    def add(
        self, first_frame: int, times: np.ndarray, shot_start: float, frames: Sequence[Sequence[FaceDetection]]
    ) -> None:
        rows = []
        for frame, (time, detections) in enumerate(zip(times.tolist(), frames, strict=True), first_frame):
            self._turns.add(time, list(detections))
            for seen in (seen for seen in detections if seen.facing != "back"):
                number = self._numbers.setdefault(seen.face, len(self._numbers))
                self._people[seen.face] = seen.person
                box = seen.left, seen.top, seen.right, seen.bottom
                rows.append((frame, number, seen.speaking, *box, *seen.landmarks))
        self._in_shot[shot_start] |= {seen.face for detections in frames for seen in detections}
        self._tables.append(np.reshape(rows, (-1, _COLUMNS)))

    def finish(self) -> FaceBoxes:
        labels, boxes, landmarks = np.split(np.concatenate(self._tables), (3, 7), 1)
        frame, face, speaking = labels.astype(np.int32).T
        changes = [
            (turn.start, self._numbers[turn.face]) for turn in self._changes_of_turn() if turn.face in self._numbers
        ]
        landmarks = landmarks.reshape(-1, 2, 2)
        return FaceBoxes(
            list(self._numbers), list(self._people.values()), frame, face, speaking, boxes.copy(), landmarks, changes
        )

    def _changes_of_turn(self) -> list[Turn]:
        """Turns of a face other than the one that spoke last. Both must be in the shot: no one is known over a cut."""
        shot_starts, changes = list(self._in_shot), []
        previous: Turn | None = None
        for turn in self._turns.finish():
            if turn.end - turn.start < SHORTEST_TURN:
                continue
            shot_start = shot_starts[np.searchsorted(shot_starts, turn.start, "right") - 1]
            others_in_shot = self._in_shot[shot_start] - {turn.face}
            if previous and previous.face in others_in_shot and turn.start > max(previous.start, shot_start):
                changes.append(turn)
            if not previous or turn.end > previous.end:
                previous = turn
        return changes
