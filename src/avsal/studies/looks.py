"""All the regions that have a dwell: the user's areas, named people, faces and their parts, and the speaker."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from avsal.gaze.design_table import Names
from avsal.media.people_table import Label
from avsal.studies.areas import Areas
from avsal.studies.faces import EYES, MOUTH, FaceBoxes, OnFaces
from avsal.studies.regions import NOTHING
from avsal.studies.time_grid import GazePoints, TimeGrid


@dataclass(frozen=True, eq=False)
class Regions:
    """Those of one video. Each goes by the column of its dwell."""

    columns: Mapping[str, str]  # by the region's name
    people: Mapping[str, str]  # the same for the named people among them
    faces: FaceBoxes
    areas: Areas
    grid: TimeGrid
    margin: float  # pixels

    def on_faces(self, points: GazePoints) -> OnFaces:
        return self.faces.looked_at(points, self.grid, self.margin)

    def looked_at(self, points: GazePoints, on_faces: OnFaces | None = None) -> dict[str, np.ndarray]:
        """(points,) flags for each region. Give `on_faces` if it is at hand."""
        on = on_faces or self.on_faces(points)
        in_areas = self.areas.looked_at(points, self.margin).counts_for
        return {
            "on_faces": on.face != NOTHING,
            "on_eyes": on.part == EYES,
            "on_mouth": on.part == MOUTH,
            "on_speaker": on.speaking == 1,
            **dict(zip(self.areas.measures.values(), in_areas, strict=True)),
            **{column: np.isin(on.face, own) for column, own in self._faces_of_people.items()},
        }

    def presence(self, trial: int) -> dict[str, np.ndarray]:
        """(moments,) flags of when each region is there, for those that this trial ever shows."""
        presence = self._presence_of_faces | self.areas.presence(trial)
        return {column: is_there for column, is_there in presence.items() if is_there.any()}

    @cached_property
    def _presence_of_faces(self) -> dict[str, np.ndarray]:
        faces = self.faces
        return {
            **dict.fromkeys(("on_faces", "on_eyes", "on_mouth"), np.isin(self.grid.frame, faces.frame)),
            "on_speaker": np.isin(self.grid.frame, faces.frame[faces.speaking == 1]),
            **{
                column: np.isin(self.grid.frame, faces.frame[np.isin(faces.face, own)])
                for column, own in self._faces_of_people.items()
            },
        }

    @cached_property
    def person_of_face(self) -> list[Label]:
        """For each of the video's faces: a number, or a name as the whole study spells it."""
        names = Names(self.people)
        return [names.find(person) or person if isinstance(person, str) else person for person in self.faces.people]

    @cached_property
    def _faces_of_people(self) -> dict[str, list[int]]:
        return {
            column: [face for face, person in enumerate(self.person_of_face) if person == name]
            for name, column in self.people.items()
        }
