"""Faces and turns through a whole film: the stitcher's part for tracks."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from avsal.clips.clip import Span
from avsal.cues.speakers import chosen_speaker
from avsal.media.read.container import USUAL_FRAME_RATE
from avsal.models import ClipFaces
from avsal.vision.faces import overlap, pair_up

# Counted through the film, where a cut or leaving the picture starts a new number; or the user's own name.
Face = int | str
LEAST_OVERLAP = 0.1  # mean intersection over union, over the frames that two clips share, of one face's two tracks


class _Row(NamedTuple):
    time: float
    face: Face
    left: float
    top: float
    right: float
    bottom: float
    speaking: int


class FaceDetection(_Row):
    """One face in one frame, in displayed pixels. It unpacks to seven values, and has the other four by name only."""

    eyes_x: float  # of the point between the eyes
    eyes_y: float
    mouth_x: float
    mouth_y: float

    @classmethod
    def of(cls, time: float, face: Face, box: list[float], landmarks: list[float], speaking: bool) -> Self:
        left, top, right, bottom = box
        detection = cls(time, face, left, top, right, bottom, int(speaking))
        detection.eyes_x, detection.eyes_y, detection.mouth_x, detection.mouth_y = landmarks
        return detection

    @property
    def landmarks(self) -> tuple[float, float, float, float]:
        return self.eyes_x, self.eyes_y, self.mouth_x, self.mouth_y


class FaceJoiner:
    """Takes clips in order. A face keeps its number, and its turn, over the seam between two pieces of a shot."""

    def __init__(self) -> None:
        self._count = 0
        self._before: ClipFaces | None = None
        self._faces_before: list[Face] = []

    def add(self, span: Span, tracks: ClipFaces) -> list[list[FaceDetection]]:
        """The faces in each decoded frame that this clip completes."""
        shared, before = span.shared_before, self._before
        continued = _continued_tracks(before, tracks, shared) if shared and before else {}
        speaking = tracks.speaking.copy()
        for track, earlier in continued.items():
            assert before is not None
            fading_out = (1 - span.fade_in) * before.speaking[earlier, -shared:]
            speaking[track, :shared] = span.fade_in * speaking[track, :shared] + fading_out
        faces = self._identify(tracks, continued)
        self._before, self._faces_before = replace(tracks, speaking=speaking), faces

        speaks = (speaking > 0.5) | chosen_speaker(speaking)
        in_order = sorted(range(len(faces)), key=lambda track: (isinstance(faces[track], str), faces[track]))
        boxes, landmarks = tracks.boxes.round(1).tolist(), tracks.landmarks.round(1).tolist()
        return [
            [
                FaceDetection.of(time, faces[track], boxes[track][frame], landmarks[track][frame], speaks[track, frame])
                for track in in_order
                if tracks.present[track, frame]
            ]
            for time, frame in zip(span.finished_times.tolist(), span.finished_index.tolist(), strict=True)
        ]

    def _identify(self, tracks: ClipFaces, continued: dict[int, int]) -> list[Face]:
        """Each track's name or number. New faces are numbered from left to right."""
        if tracks.names is not None:
            return [int(name) if name.isdecimal() and str(int(name)) == name else name for name in tracks.names]
        faces = {track: self._faces_before[earlier] for track, earlier in continued.items()}
        for track in np.argsort(tracks.boxes[..., 0].mean(1)).tolist():
            if track not in faces:
                faces[track] = self._count
                self._count += 1
        return [faces[track] for track in range(len(faces))]


def _continued_tracks(before: ClipFaces, tracks: ClipFaces, shared: int) -> dict[int, int]:
    """For each track that goes on from the clip before, which it was there."""
    if tracks.names is not None and before.names is not None:
        return {track: before.names.index(name) for track, name in enumerate(tracks.names) if name in before.names}
    together = np.zeros((len(before.boxes), len(tracks.boxes)))
    for frame in range(shared):
        both_present = np.outer(before.present[:, frame - shared], tracks.present[:, frame])
        together += overlap(before.boxes[:, frame - shared], tracks.boxes[:, frame]) * both_present
    return pair_up(together / shared, LEAST_OVERLAP)


class Turn(NamedTuple):
    """An unbroken stretch of one face's speech, in seconds on the container's clock."""

    face: Face
    start: float
    end: float


class TurnFinder:
    """Takes frames in order, and gathers the runs in which a face speaks."""

    def __init__(self) -> None:
        self._turns: list[Turn] = []
        self._speaking_since: dict[Face, float] = {}
        self._time: float | None = None
        self._step = 1 / USUAL_FRAME_RATE

    def add(self, time: float, detections: list[FaceDetection]) -> None:
        speakers = [detection.face for detection in detections if detection.speaking]
        self._turns += [Turn(face, start, time) for face, start in self._speaking_since.items() if face not in speakers]
        self._speaking_since = {face: self._speaking_since.get(face, time) for face in speakers}
        if self._time is not None:
            self._step = time - self._time
        self._time = time

    def finish(self) -> list[Turn]:
        """All turns, in order of start."""
        self.add((self._time or 0) + self._step, [])
        return sorted(self._turns, key=lambda turn: turn.start)
