"""Faces and speakers through a whole film: the counterpart, for tracks, of stitching maps."""

from typing import NamedTuple

import numpy as np

from avsal.core.errors import AvsalError
from avsal.cues.faces import face_tracks
from avsal.cues.speakers import chosen_speaker
from avsal.media.clip import Clip, Span
from avsal.models.contract import ClipFaces, Model
from avsal.vision.faces import overlap, pair_up


class Sighting(NamedTuple):
    """One face in one frame."""

    time: float
    face: int  # counted through the film; a cut, or leaving the picture, starts a new number
    left: float
    top: float
    right: float
    bottom: float
    speaking: int


def check_finds_speakers(model: Model) -> None:
    if not hasattr(model, "speaking"):
        raise AvsalError(f"{model.name}: does not find speakers; choose full or conversation")


def clip_faces(model: Model, clip: Clip) -> ClipFaces:
    return ClipFaces.of(clip, face_tracks(clip), model.speaking(clip))  # type: ignore[attr-defined]


class FaceJoiner:
    """Takes clips in order. A face keeps its number, and its turn, over the seam between two pieces of a shot."""

    def __init__(self) -> None:
        self._count = 0
        self._previous: tuple[ClipFaces, np.ndarray] | None = None

    def add(self, span: Span, faces: ClipFaces) -> list[tuple[float, list[Sighting]]]:
        """The decoded frames that this clip completes, each with its faces."""
        numbers, shared = np.full(len(faces.boxes), -1), span.shared_before
        if shared and self._previous:
            before, earlier = self._previous
            together = sum(
                overlap(before.boxes[:, frame - shared], faces.boxes[:, frame])
                * np.outer(before.present[:, frame - shared], faces.present[:, frame])
                for frame in range(shared)
            )
            fade = span.fade_in
            for track, old in pair_up(np.asarray(together) / shared, 0.1).items():
                numbers[track] = earlier[old]
                faces.speaking[track, :shared] = (
                    fade * faces.speaking[track, :shared] + (1 - fade) * before.speaking[old, -shared:]
                )
        new = np.flatnonzero(numbers < 0)
        numbers[new[np.argsort(faces.boxes[new, :, 0].mean(1))]] = self._count + np.arange(len(new))
        self._count, self._previous = self._count + len(new), (faces, numbers)

        speaks = faces.present & ((faces.speaking > 0.5) | chosen_speaker(faces.speaking))
        order, boxes, frames = np.argsort(numbers).tolist(), faces.boxes.round(1), []
        for time, frame in zip(span.finished_times.tolist(), span.finished_index.tolist(), strict=True):
            seen = (track for track in order if faces.present[track, frame])
            rows = ((time, int(numbers[t]), *boxes[t, frame].tolist(), int(speaks[t, frame])) for t in seen)
            frames.append((time, list(map(Sighting._make, rows))))
        return frames


class Turn(NamedTuple):
    face: int
    start: float
    end: float


class TurnFinder:
    """Takes frames in order, and gathers the runs in which a face speaks."""

    def __init__(self) -> None:
        self._turns: list[Turn] = []
        self._since: dict[int, float] = {}
        self._time: float | None = None
        self._step = 0.04

    def add(self, time: float, sightings: list[Sighting]) -> None:
        speakers = {sighting.face for sighting in sightings if sighting.speaking}
        self._turns += [Turn(face, start, time) for face, start in self._since.items() if face not in speakers]
        self._since = {face: self._since.get(face, time) for face in speakers}
        self._time, self._step = time, self._step if self._time is None else time - self._time

    def finish(self) -> list[Turn]:
        self.add((self._time or 0) + self._step, [])
        return sorted(self._turns, key=lambda turn: turn.start)
