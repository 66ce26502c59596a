"""Faces, people and turns through a whole film: the stitcher's part for tracks."""

from typing import NamedTuple

import numpy as np

from avsal.clips.clip import Clip, Span
from avsal.core.tables import typical_step
from avsal.cues.faces import given_speakers
from avsal.cues.heads import clearest_frames, portrait
from avsal.cues.people import identify
from avsal.media.face_table import FACINGS
from avsal.media.people_table import Label, PeopleNames
from avsal.media.read.container import USUAL_FRAME_RATE
from avsal.models import ClipFaces
from avsal.people.sheet import Portrait
from avsal.vision.faces import Tracks

# Our number, or the user's own name.
Face = Label  # a track: a cut, or leaving the picture, starts a new one
Person = Label  # holds through the film


class _Row(NamedTuple):
    time: float
    face: Face
    left: float
    top: float
    right: float
    bottom: float
    speaking: int


class FaceDetection(_Row):
    """One face in one frame, in displayed pixels. It unpacks to seven values, and has the others by name only."""

    eyes_x: float  # of the point between the eyes. These four are NaN for the back of a head
    eyes_y: float
    mouth_x: float
    mouth_y: float
    person: Person
    facing: str  # one of `FACINGS`; empty where the user's table of faces does not say

    @property
    def landmarks(self) -> tuple[float, float, float, float]:
        return self.eyes_x, self.eyes_y, self.mouth_x, self.mouth_y


class FaceJoiner:
    """Takes clips in order. A face keeps its number and its turn over the seam between two pieces of a shot."""

    def __init__(self, people: PeopleNames | None) -> None:
        self._names = people.names if people else {}
        self._speaking_before = np.empty((0, 0))
        self.people_seen: set[Person] = set()  # before they were named

    def add(self, clip: Clip, found: ClipFaces) -> tuple[list[list[FaceDetection]], list[Portrait]]:
        """The faces in each decoded frame that this clip completes, and a portrait of each."""
        span, shared = clip.span, clip.span.shared_before
        faces, people, continued = identify(clip, found.tracks)
        speaking = found.speaking.copy()
        for track, earlier in continued.items():
            fading_out = (1 - span.fade_in) * self._speaking_before[earlier, -shared:]
            speaking[track, :shared] = span.fade_in * speaking[track, :shared] + fading_out
        self._speaking_before = speaking

        speaks = speaking > 0.5
        if given_speakers(clip) is None:
            speaks &= ~found.tracks.is_back
        self.people_seen.update(people)
        people = [self._names.get(person, person) for person in people]
        return _detections(span, found, speaks, faces, people), _portraits(clip, found.tracks, people)


def _detections(
    span: Span, found: ClipFaces, speaks: np.ndarray, faces: list[Face], people: list[Person]
) -> list[list[FaceDetection]]:
    present, facing = found.present, found.tracks.facing
    boxes, landmarks = found.boxes.round(1).tolist(), found.landmarks.round(1).tolist()

    def detection(time: float, track: int, frame: int) -> FaceDetection:
        left, top, right, bottom = boxes[track][frame]
        seen = FaceDetection(time, faces[track], left, top, right, bottom, int(speaks[track, frame]))
        seen.eyes_x, seen.eyes_y, seen.mouth_x, seen.mouth_y = landmarks[track][frame]
        seen.person = people[track]
        seen.facing = "" if facing is None or facing[track, frame] < 0 else FACINGS[facing[track, frame]]
        return seen

    in_order = sorted(range(len(faces)), key=lambda track: (isinstance(faces[track], str), faces[track]))
    return [
        [detection(time, track, frame) for track in in_order if present[track, frame]]
        for time, frame in zip(span.finished_times.tolist(), span.finished_index.tolist(), strict=True)
    ]


def _portraits(clip: Clip, tracks: Tracks, people: list[Person]) -> list[Portrait]:
    frame_counts = tracks.present[:, clip.span.finished_index].sum(1)
    portraits = []
    for track in np.flatnonzero(frame_counts).tolist():
        frame = clearest_frames(clip, tracks, track)[0]
        seconds = frame_counts[track] * typical_step(clip.span.shown_times)
        portraits.append(Portrait(people[track], seconds, portrait(clip, frame, tracks.faces[track, frame])))
    return portraits


class Turn(NamedTuple):
    """An unbroken stretch of one face's speech, in seconds on the container's clock."""

    face: Face  # or the person, for turns by person
    start: float
    end: float


class TurnFinder:
    """Takes frames in order, and gathers the runs in which a face speaks. A person's may go on over a cut."""

    def __init__(self, *, by_person: bool = False) -> None:
        self._by_person = by_person
        self._turns: list[Turn] = []
        self._speaking_since: dict[Face, float] = {}
        self._time: float | None = None
        self._step = 1 / USUAL_FRAME_RATE

    def add(self, time: float, detections: list[FaceDetection]) -> None:
        speakers = [each.person if self._by_person else each.face for each in detections if each.speaking]
        self._turns += [Turn(face, start, time) for face, start in self._speaking_since.items() if face not in speakers]
        self._speaking_since = {face: self._speaking_since.get(face, time) for face in speakers}
        if self._time is not None:
            self._step = time - self._time
        self._time = time

    def finish(self) -> list[Turn]:
        """All turns, in order of start."""
        self.add((self._time or 0) + self._step, [])
        return sorted(self._turns, key=lambda turn: turn.start)
