"""Which of the user's areas a look is in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from avsal.experiments.design_rows import Assignment
from avsal.experiments.outlines import INSIDE, Outlines
from avsal.studies.regions import NOTHING
from avsal.studies.time_grid import GazePoints

_BATCH = 100_000  # points whose distances from all areas are held at once


class InAreas(NamedTuple):
    smallest: np.ndarray  # (points,): the index among `Areas.measures` of the smallest that it counts for, or `NOTHING`
    counts_for: np.ndarray  # (areas, points) flags


@dataclass(frozen=True, eq=False)
class Areas:
    """The areas of one video's trials. A point's `trial` is a position in `trials`."""

    measures: Mapping[str, str]  # the column of each of the study's areas
    assignments: Sequence[Assignment]
    trials: pd.Index
    times: np.ndarray  # (moments,)

    def looked_at(self, points: GazePoints, margin: float) -> InAreas:
        smallest = np.full(len(points.trial), NOTHING, np.int16)
        counts_for = np.zeros((len(self.measures), len(points.trial)), bool)
        layouts, layout_of_trial = self._layouts
        layout_of_point = layout_of_trial[points.trial]
        for number in np.flatnonzero(np.bincount(layout_of_point)):
            if not (layout := layouts[number]):
                continue
            places, members = np.array(list(layout)), np.flatnonzero(layout_of_point == number)
            for rows in np.split(members, range(_BATCH, len(members), _BATCH)):
                found = _in_outlines(list(layout.values()), points.take(rows), margin)
                smallest[rows] = np.where(found.smallest == NOTHING, NOTHING, places[found.smallest])
                counts_for[np.ix_(places, rows)] = found.counts_for
        return InAreas(smallest, counts_for)

    def presence(self, trial: int) -> dict[str, np.ndarray]:
        """(moments,) flags of when each area is there, by column, for the areas that this trial has."""
        layouts, layout_of_trial = self._layouts
        columns = list(self.measures.values())
        return {columns[place]: outlines.is_there for place, outlines in layouts[layout_of_trial[trial]].items()}

    @cached_property
    def _layouts(self) -> tuple[list[dict[int, Outlines]], np.ndarray]:
        """Trials with the same rows, which as a rule is all of them, share a layout: outlines by index in `measures`.

        Returns the layouts, and each trial's.
        """
        if not self.assignments:
            return [{}], np.zeros(len(self.trials), np.int32)
        places = [list(self.measures).index(each.name) for each in self.assignments]
        outlines = [Outlines.of(each.rows, self.times) for each in self.assignments]
        membership = np.column_stack([self.trials.isin(each.trials) for each in self.assignments])
        distinct, layout_of_trial = np.unique(membership, axis=0, return_inverse=True)
        layouts = [{places[index]: outlines[index] for index in np.flatnonzero(flags)} for flags in distinct]
        return layouts, layout_of_trial.ravel().astype(np.int32)


def _in_outlines(areas: Sequence[Outlines], points: GazePoints, margin: float) -> InAreas:
    """A look counts for every area that holds it; or else for the nearest within `margin`, and those around that."""
    distances = np.stack([area.distances(points.moment, points.x, points.y, margin) for area in areas])
    is_nearest = np.isfinite(distances) & (distances == distances.min(0))
    sizes = np.stack([area.sizes[points.moment] for area in areas])
    smallest = np.where(is_nearest, sizes, np.inf).argmin(0)

    counts_for = distances == INSIDE
    beside = np.flatnonzero(is_nearest.any(0) & ~counts_for.any(0))
    boxes = np.stack([area.boxes[points.moment[beside]] for area in areas])
    inner = boxes[smallest[beside], np.arange(len(beside))]
    is_around = (boxes[..., :2] <= inner[:, :2]).all(2) & (boxes[..., 2:] >= inner[:, 2:]).all(2)
    counts_for[:, beside] = is_nearest[:, beside] & is_around
    return InAreas(np.where(is_nearest.any(0), smallest, NOTHING), counts_for)
