"""All the regions that have a dwell: the user's areas, faces and their parts, and the speaker."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from avsal.studies.areas import Areas
from avsal.studies.faces import EYES, MOUTH, FaceBoxes, OnFaces
from avsal.studies.regions import NOTHING
from avsal.studies.time_grid import GazePoints, TimeGrid


@dataclass(frozen=True, eq=False)
class Regions:
    """Those of one video. Each goes by the column of its dwell."""

    columns: Mapping[str, str]  # by the region's name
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
        }
