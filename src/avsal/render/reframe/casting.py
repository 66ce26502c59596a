"""Who a shot is of. Every constant here is chosen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.tables.labels import label_key
from avsal.engine.face_detections import Person
from avsal.media.people_table import as_label
from avsal.media.source import Source
from avsal.render.reframe.boxes import sizes
from avsal.render.reframe.camera import RATE
from avsal.render.reframe.composition import DOWN, real_turns, rows_of
from avsal.render.reframe.subjects import Subjects

LEAST_PRESENCE = 0.6  # of the shot
SMALLEST_PEER = 0.5  # of the first person's face; one who is smaller and silent is in the background


class Role(NamedTuple):
    person: Person
    rows: np.ndarray  # flags, for `Subjects.faces`
    speech: float  # seconds
    attention: float  # their mean share of it


def main_people(shot: Subjects) -> list[Role]:
    """Those who are in view for most of the shot, and not in its background. Whoever speaks most comes first."""
    faces, is_speaking = shot.faces, _speaking_rows(shot)
    roles = []
    for person in dict.fromkeys(faces.people):
        rows = (faces.people == person) & ~faces.is_scenery
        if len(np.unique(faces.steps[rows])) >= LEAST_PRESENCE * shot.steps:
            roles.append(Role(person, rows, is_speaking[rows].sum() / RATE, faces.shares[rows].sum() / shot.steps))
    roles.sort(key=lambda role: (role.speech, role.attention), reverse=True)
    heights = [np.median(sizes(faces.boxes[role.rows])[:, DOWN]) for role in roles]
    return [
        role for role, height in zip(roles, heights, strict=True) if role.speech or height >= SMALLEST_PEER * heights[0]
    ]


def rows_of_all(roles: Sequence[Role], shot: Subjects) -> np.ndarray:
    """Flags, for `Subjects.faces`."""
    return np.any([np.zeros(len(shot.faces.steps), bool), *(role.rows for role in roles)], axis=0)


def _speaking_rows(shot: Subjects) -> np.ndarray:
    """Flags, for `Subjects.faces`."""
    is_speaking = np.zeros(len(shot.faces.steps), bool)
    for turn in real_turns(shot):
        is_speaking[rows_of(turn, shot)[0]] = True
    return is_speaking


def person_called(given: Person, shots: Sequence[Subjects], source: Source) -> Person:
    """Whom a number or a name means, among those in view. A number still does once its person has a name."""
    seen = {label_key(str(person)): person for shot in shots for person in set(shot.faces.people)}
    person = as_label(str(given).strip())
    if source.people:
        person = source.people.names.get(person, person)
    if label_key(str(person)) not in seen:
        remedy = "choose a number from the sheet of `avsal speakers -o PEOPLE.png`, or a name from --people"
        raise AvsalError(f"{source.name}: shows no person {given}; {remedy}")
    return seen[label_key(str(person))]
