"""Which track of the film, and which person, each of a clip's tracks is."""

from typing import NamedTuple

import numpy as np

from avsal.clips.clip import Clip, Span
from avsal.media.people_table import Label, as_label
from avsal.people.joining import WEIGHTS, PersonJoiner, summarise_tracks
from avsal.vision.faces import Tracks, corners, overlap, pair_up

LEAST_OVERLAP = 0.1  # mean intersection over union, over the frames that two clips share, of one face's two tracks


class Identities(NamedTuple):
    """Our numbers, or the names in the user's table of faces."""

    faces: list[Label]  # of each track. A cut, or leaving the picture, starts a new one
    people: list[Label]  # these hold through the film
    continued: dict[int, int]  # for each track that goes on from the clip before, which it was there


def identify(clip: Clip, tracks: Tracks) -> Identities:
    """Call this for each clip of a film in order, with its `memory`. A second call gives the first one's answer."""
    assert clip.memory is not None
    numbering: _Numbering = clip.memory.setdefault(_Numbering, _Numbering())
    if numbering.span is not clip.span:
        numbering.add(clip, tracks)
    return numbering.identities


def track_people(clip: Clip, tracks: Tracks) -> list[Label]:
    return identify(clip, tracks).people


class _Numbering:
    """Holds what it last found, for the next clip."""

    def __init__(self) -> None:
        self.span: Span | None = None
        self.identities = Identities([], [], {})
        self._boxes = np.empty((0, 0, 4))  # in displayed pixels, and of no area where a face is absent
        self._face_count = 0
        self._joiner = PersonJoiner(WEIGHTS)

    def add(self, clip: Clip, tracks: Tracks) -> None:
        self.span = clip.span
        self.identities = self._numbered(clip, tracks) if tracks.names is None else self._given(clip, tracks.names)

    def _given(self, clip: Clip, names: tuple[str, ...]) -> Identities:
        people = clip.face_table.people if clip.face_table else {}
        faces = [as_label(name) for name in names]
        before = self.identities.faces if clip.span.shared_before else []
        continued = {track: before.index(face) for track, face in enumerate(faces) if face in before}
        return Identities(faces, [as_label(people.get(name, name)) for name in names], continued)

    def _numbered(self, clip: Clip, tracks: Tracks) -> Identities:
        """New faces, and new people, are numbered from left to right."""
        points = clip.to_display(corners(tracks.faces).reshape(-1, 2))
        boxes = points.reshape(*tracks.present.shape, 4) * tracks.present[..., None]
        continued = _continued_tracks(self._boxes, boxes, clip.span.shared_before)
        self._boxes = boxes

        order = np.argsort(corners(tracks.faces)[..., 0].mean(1)).tolist()
        faces = {track: self.identities.faces[earlier] for track, earlier in continued.items()}
        for track in order:
            if track not in faces:
                faces[track] = self._face_count
                self._face_count += 1
        known = {track: int(self.identities.people[earlier]) for track, earlier in continued.items()}
        people = self._joiner.add(summarise_tracks(clip, tracks), known, order)
        return Identities([faces[track] for track in range(len(tracks))], list(people), continued)


def _continued_tracks(before: np.ndarray, boxes: np.ndarray, shared: int) -> dict[int, int]:
    if not (shared and len(before)):
        return {}
    overlaps = [overlap(before[:, frame - shared], boxes[:, frame]) for frame in range(shared)]
    return pair_up(np.mean(overlaps, 0), LEAST_OVERLAP)
