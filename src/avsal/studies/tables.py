"""A video's tables of fixations, trials and bins, from what its points were found to be on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from avsal.studies.design import FACE_MEASURES, column_word
from avsal.studies.events import Events, around_events
from avsal.studies.faces import PARTS, OnFaces
from avsal.studies.looks import Regions
from avsal.studies.model_outputs import ModelOutputs
from avsal.studies.pupil import PUPIL, PupilTrace
from avsal.studies.regions import NOTHING
from avsal.studies.time_grid import GazePoints, TimeGrid
from avsal.studies.trials import GUESSED, KEYS, OWN

_NO_VALUE = np.float32(np.nan)


@dataclass(frozen=True, eq=False)
class TableMaker:
    """The index of `trials` is the gaze's own order."""

    trials: pd.DataFrame
    grid: TimeGrid
    points: GazePoints
    outputs: ModelOutputs
    regions: Regions
    pupils: Sequence[PupilTrace]  # for each trial, or none if the gaze has no pupil

    def fixation_table(self, fixations: pd.DataFrame, fixated: GazePoints) -> pd.DataFrame:
        faces, time = self.outputs.faces, fixations["time"].to_numpy()
        on, areas = self.regions.on_faces(fixated), self.regions.areas
        area = areas.looked_at(fixated, self.regions.margin).smallest
        people = self.regions.person_of_face
        labels = [person if isinstance(person, str) else face for face, person in zip(faces.names, people, strict=True)]
        face_areas = _named([f"face_{label}" for label in labels], on.face)
        scores = _named_nss(self.outputs.fixation_nss)
        shot = self.outputs.shot_starts[1:].searchsorted(time, "right")
        columns = {
            **{name: fixations[name].to_numpy() for name in ("time", "duration", "x", "y")},
            "area": np.where(area == NOTHING, face_areas, _named(areas.measures, area)),
            "part": _named(PARTS, on.part),
            "speaking": pd.arrays.IntegerArray(on.speaking, on.face == NOTHING),
            "nss": scores.pop("nss"),
            "condition": self.trials["condition"].to_numpy()[fixated.trial],
            "face": _named(faces.names, on.face),
            "shot": shot,
            "since_cut": np.maximum(time, self.grid.edges[0]) - self.outputs.shot_starts[shot],
            "since_turn": _since(np.array([start for start, _ in faces.changes_of_turn]), time),
            **scores,
            **{f"cue_{column_word(name)}": values for name, values in self.outputs.fixation_cues.items()},
            "person": _named(people, on.face),
            GUESSED: self.outputs.speakers_guessed[self.grid.frame[fixated.moment]].astype(int),
        }
        of_trials = self.trials.iloc[fixated.trial].set_axis(fixations.index)
        own_of_trials, own_of_rows = (rows.filter(regex=f"^{OWN}") for rows in (of_trials, fixations))
        own = own_of_trials.assign(**own_of_rows)
        # A column that is constant in only some of the files is in both.
        for name in own_of_rows.columns.intersection(own_of_trials.columns):
            own[name] = own_of_trials[name].where(own_of_trials[name].notna(), own_of_rows[name])
        keys = of_trials[["observer", "group", "video", "trial"]]
        table = pd.concat([keys, pd.DataFrame(columns, fixations.index), own], axis=1)
        return table.iloc[np.lexsort((time, self.trials.index.to_numpy()[fixated.trial]))]

    def observer_table(self, agreements: np.ndarray, fixations: pd.DataFrame, weights: pd.DataFrame) -> pd.DataFrame:
        count, seconds = len(self.trials), self.grid.durations[self.points.moment]
        watched = np.bincount(self.points.trial, seconds, count)

        def mean(values: np.ndarray) -> np.ndarray:
            """Over each trial's time with gaze."""
            is_known = ~np.isnan(values)
            if is_known.all():  # the usual case, which needs no copies
                return _ratio(np.bincount(self.points.trial, seconds * values, count), watched)
            trial, spans = self.points.trial[is_known], seconds[is_known]
            return _ratio(np.bincount(trial, spans * values[is_known], count), np.bincount(trial, spans, count))

        means = {name: mean(values) for name, values in self._measures.items()}
        fixation_counts = np.bincount(fixations["trial"], minlength=count)
        columns = {
            "nss": means.pop("nss"),
            "agreement": mean(agreements),
            **{name: means.pop(name) for name in FACE_MEASURES},
            **{name: self.trials[name] for name in ("trial", "condition")},
            **means,
            "fixations": fixation_counts,
            "fixation_duration": _ratio(np.bincount(fixations["trial"], fixations["duration"], count), fixation_counts),
            "fixating": np.minimum(_ratio(np.bincount(fixations["trial"], fixations["within"], count), watched), 1),
            **{f"weight_{column_word(name)}": weights[name].to_numpy() for name in weights},
            "picture_share": self.trials["picture_share"],
            PUPIL: [trace.mean for trace in self.pupils] or np.nan,
            GUESSED: int(self.outputs.speakers_guessed.any()),
        }
        first, own = self.trials[["observer", "group", "video", "tracked"]], self.trials.filter(regex=f"^{OWN}")
        return pd.concat([first, pd.DataFrame(columns, self.trials.index), own], axis=1).sort_index()

    def bin_table(self, all_events: Sequence[Events], edges: np.ndarray) -> pd.DataFrame:
        """`edges` are the bins', in seconds from an event."""
        tables = []
        for events in all_events:
            has_events = self.trials.index.isin(events.trials)
            means = around_events(events, self._measures, self._on.face, self.points, self.grid, has_events, edges)
            if self.pupils:
                courses = [trace.course(events.times, edges) for trace in compress(self.pupils, has_events)]
                means[PUPIL] = np.ravel(courses)
            keys = self.trials[KEYS].iloc[np.flatnonzero(has_events).repeat(len(edges) - 1)]
            table = keys.assign(event=events.name, lag=np.tile(edges[:-1], has_events.sum()), **means)
            tables.append(table.sort_index(kind="stable"))
        return pd.concat(tables) if tables else pd.DataFrame(columns=[*KEYS, "event", "lag"])

    @cached_property
    def _on(self) -> OnFaces:
        return self.regions.on_faces(self.points)

    @cached_property
    def _measures(self) -> dict[str, np.ndarray]:
        """Each (points,). The flags of a region, whose mean over time is a share, are NaN if it is never shown."""
        shown = [set(self.regions.presence(trial)) for trial in range(len(self.trials))]
        measures = {}
        for column, is_on in self.regions.looked_at(self.points, self._on).items():
            is_shown = np.array([column in own for own in shown], bool)
            measures[column] = is_on if is_shown.all() else np.where(is_shown[self.points.trial], is_on, _NO_VALUE)
        return measures | _named_nss(self.outputs.nss)


def _named_nss(scores: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """`nss` is the first model's. Where there are several, each also goes by its name."""
    named = {nss_column(name): values for name, values in scores.items()} if len(scores) > 1 else {}
    return {"nss": next(iter(scores.values())), **named}


def nss_column(model: str) -> str:
    return f"nss_{column_word(model)}"


def _named(names: Iterable[object], index: np.ndarray) -> np.ndarray:
    """None for `NOTHING`."""
    return np.array([*names, None], object)[index]


def _since(events: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Seconds from the latest of the rising `events` to each time; NaN before the first."""
    return times - np.append(events, np.nan)[events.searchsorted(times, "right") - 1]


def _ratio(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
