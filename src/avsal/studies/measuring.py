"""One video's part of a study: its rows of every table."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.library_threads import single_threaded_libraries
from avsal.cues.notices import NO_FACES
from avsal.gaze import Gaze
from avsal.models import Model
from avsal.scoring.cases import Case
from avsal.scoring.weights import UNIFORM, mixture_weights
from avsal.studies.agreement import agreement
from avsal.studies.bins import Measure, around_events
from avsal.studies.design import FACE_MEASURES, ON_NEW_SPEAKER, Design
from avsal.studies.faces import EYES, MOUTH, PARTS, OnFaces
from avsal.studies.film import Film, watch
from avsal.studies.fixations import Fixations, detected_fixations, stated_fixations
from avsal.studies.moments import Looks, Moments, looks_at_moments
from avsal.studies.regions import NOTHING, nearest_of
from avsal.studies.settings import Settings
from avsal.studies.trials import KEYS, OWN, describe_trials, design_cells, own_columns

CUT, TURN = "cut", "change of turn"
MEASURES = ("tracked", "nss", "agreement", *FACE_MEASURES, "fixations", "fixation_duration", "fixating")  # of any study
MOST_WEIGHED_MOMENTS = 2000  # of a video, evenly spaced, to which cue weights are fitted
_WEIGHT_TOLERANCE = 1e-5
_WEIGHT_DECIMALS = 4  # further ones tell only how far the fit got, and a test would find differences in them


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a video's job needs. It may be sent to another machine."""

    models: Mapping[str, Model]
    design: Design
    settings: Settings


@dataclass(frozen=True, eq=False)
class VideoTables:
    """As in `Study`, but that the user's own columns still have their prefix."""

    fixations: pd.DataFrame
    observers: pd.DataFrame
    excluded: pd.DataFrame
    bins: pd.DataFrame
    event_times: pd.DataFrame
    facts: dict[str, Any]  # its row of `Study.videos`


@single_threaded_libraries()
def measure_video(plan: Plan, case: Case, context: Context, progress: Progress) -> VideoTables:
    source, gaze = case.open(context)
    settings, moments, size = plan.settings, Moments.of(source), (source.width, source.height)
    degree = settings.screen.pixels_per_degree(gaze, size, context)
    areas = plan.design.area_boxes(case.name, source, moments.times)
    events = plan.design.event_times(case.name, source, context)

    trials, excluded, rows = _choose_trials(case.name, gaze, moments, plan, context)
    looks = looks_at_moments(gaze, rows, moments)
    if len(trials) and not len(looks.moment):
        raise AvsalError(f"{source.name}: no frame has gaze; check --onset and --time-unit")
    fixations = _find_fixations(gaze, trials, rows, moments, settings.dispersion.pixels(degree), settings)
    fixated = Looks(*(fixations[name].to_numpy() for name in Looks._fields))
    weighed = looks.take(looks.moment % math.ceil(len(moments.times) / MOST_WEIGHED_MOMENTS) == 0)
    film = watch(
        source,
        plan.models,
        moments,
        nss_at={"looks": looks, "fixations": fixated},
        cues_at={"weighed": weighed, "fixations": fixated},
        context=context,
        progress=progress,
    )
    if not film.faces.names:
        context.notify(f"{source.name}: {NO_FACES}")

    video = _Video(plan, trials, moments, looks, film, areas, settings.margin.pixels(degree))
    observer = pd.factorize(trials["observer"])[0]
    agreements = agreement(looks, observer, trials["cell"].to_numpy(), settings.blur.pixels(degree), math.prod(size))
    found = {CUT: film.shot_starts[1:], TURN: np.array([time for time, _ in film.faces.changes_of_turn])}
    within = {name: times[(times >= moments.edges[0]) & (times < moments.edges[-1])] for name, times in events.items()}
    events = {name: times for name, times in (found | within).items() if len(times)}
    facts = {
        "video": case.name,
        "seconds": float(np.ptp(moments.edges)),
        "trials": len(trials),
        "sampled_trials": sum(not gaze.trials[index].fixations for index in trials.index),
        "faces": len(film.faces.names),
        "cuts": len(found[CUT]),
        "changes_of_turn": len(found[TURN]),
        "pixels_per_degree": degree,
        **{f"rows_{cause}": gaze.dropped.get(cause, 0) for cause in ("lost", "off_picture")},
        "rows_kept": len(gaze),
    }
    event_times = [(name, time, case.name) for name, times in events.items() for time in times]
    return VideoTables(
        fixations=video.fixation_table(fixations, fixated),
        observers=video.observer_table(agreements, fixations, weighed),
        excluded=excluded,
        bins=video.bin_table(events, finds_turns=TURN not in within),
        event_times=pd.DataFrame(event_times, columns=["event", "time", "video"]),
        facts=facts,
    )


def _choose_trials(
    video: str, gaze: Gaze, moments: Moments, plan: Plan, context: Context
) -> tuple[pd.DataFrame, pd.DataFrame, list[np.ndarray]]:
    """The trials that are kept, in order of their `cell`; those left out; and the gaze's rows of each that is kept."""
    trials = describe_trials(video, gaze, plan.design, context)
    order = np.argsort(gaze.trial, kind="stable")
    rows = np.split(order, np.bincount(gaze.trial, minlength=len(trials)).cumsum()[:-1])
    if trials["tracked"].isna().any():  # gaze that was made in Python does not say
        looks = looks_at_moments(gaze, rows, moments)
        seconds = np.bincount(looks.trial, moments.durations[looks.moment], len(trials))
        trials["tracked"] = trials["tracked"].fillna(pd.Series(seconds / np.ptp(moments.edges)))
    is_poor = trials["tracked"].round(9) < plan.settings.least_tracked
    kept = trials[~is_poor]
    kept = kept.assign(cell=design_cells(kept)).sort_values("cell", kind="stable")
    return kept, trials.loc[is_poor, [*KEYS, "tracked"]], [rows[index] for index in kept.index]


def _find_fixations(
    gaze: Gaze, trials: pd.DataFrame, rows: list[np.ndarray], moments: Moments, dispersion: float, settings: Settings
) -> pd.DataFrame:
    """Those within the video's time, in order of `moment`: that halfway through the part which is within it."""
    found = [
        stated_fixations(gaze, own)
        if gaze.trials[index].fixations
        else detected_fixations(gaze, own, dispersion, settings.shortest_fixation)
        for index, own in zip(trials.index, rows, strict=True)
    ]
    none = stated_fixations(gaze, np.empty(0, int))
    joined = Fixations(*map(np.concatenate, zip(none, *found, strict=True)))
    start, end = (np.clip(times, *moments.edges[[0, -1]]) for times in (joined.time, joined.time + joined.duration))
    trial = np.arange(len(found), dtype=np.int32).repeat([len(each.time) for each in found])
    table = pd.DataFrame(joined._asdict()).assign(trial=trial, moment=moments.at((start + end) / 2), within=end - start)
    table = table.assign(**own_columns({name: cells[joined.row] for name, cells in gaze.columns.items()}))
    return table[table["within"] > 0].sort_values("moment", kind="stable")


@dataclass(frozen=True, eq=False)
class _Video:
    """Makes the tables. A look's `trial` is a position in `trials`, whose index is the gaze's own order."""

    plan: Plan
    trials: pd.DataFrame
    moments: Moments
    looks: Looks
    film: Film
    areas: Mapping[str, np.ndarray]
    margin: float  # pixels

    def fixation_table(self, fixations: pd.DataFrame, fixated: Looks) -> pd.DataFrame:
        faces, time = self.film.faces, fixations["time"].to_numpy()
        on, area = faces.looked_at(fixated, self.moments, self.margin), self._area_looked_at(fixated)
        face_areas = _named([f"face_{name}" for name in faces.names], on.face)
        scores = self._named_nss("fixations")
        since_first_frame = np.maximum(time, self.moments.edges[0])
        columns = {
            **{name: fixations[name].to_numpy() for name in ("time", "duration", "x", "y")},
            "area": np.where(area == NOTHING, face_areas, _named(list(self.areas), area)),
            "part": _named(PARTS, on.part),
            "speaking": pd.arrays.IntegerArray(on.speaking, on.face == NOTHING),
            "nss": scores.pop("nss"),
            "condition": self.trials["condition"].to_numpy()[fixated.trial],
            "face": _named(faces.names, on.face),
            "shot": np.maximum(self.film.shot_starts.searchsorted(since_first_frame, "right"), 1),
            "since_cut": _since(self.film.shot_starts, since_first_frame),
            "since_turn": _since(np.array([start for start, _ in faces.changes_of_turn]), time),
            **scores,
            **{f"cue_{_word(name)}": values for name, values in self.film.cues["fixations"].items()},
        }
        of_trials = self.trials.iloc[fixated.trial].set_axis(fixations.index)
        own = [rows.filter(regex=f"^{OWN}") for rows in (of_trials, fixations)]
        own[1] = own[1].drop(columns=own[0].columns, errors="ignore")
        table = pd.concat([of_trials[KEYS[:-1]], pd.DataFrame(columns, fixations.index), *own], axis=1)
        return table.iloc[np.lexsort((time, self.trials.index.to_numpy()[fixated.trial]))]

    def observer_table(self, agreements: np.ndarray, fixations: pd.DataFrame, weighed: Looks) -> pd.DataFrame:
        count, seconds = len(self.trials), self.moments.durations[self.looks.moment]
        watched = np.bincount(self.looks.trial, seconds, count)

        def mean(values: np.ndarray) -> np.ndarray:
            """Over each trial's time with gaze."""
            is_known = ~np.isnan(values)
            if is_known.all():
                return _ratio(np.bincount(self.looks.trial, seconds * values, count), watched)
            trial, weights = self.looks.trial[is_known], seconds[is_known]
            return _ratio(np.bincount(trial, weights * values[is_known], count), np.bincount(trial, weights, count))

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
            **self._cue_weights(weighed),
        }
        first, own = self.trials[["observer", "group", "video", "tracked"]], self.trials.filter(regex=f"^{OWN}")
        return pd.concat([first, pd.DataFrame(columns, self.trials.index), own], axis=1).sort_index()

    def bin_table(self, events: Mapping[str, np.ndarray], *, finds_turns: bool) -> pd.DataFrame:
        edges, count = self.plan.settings.bin_edges, len(self.trials)
        measures = {name: _same_for_all_events(values) for name, values in self._measures.items()}
        new_speakers = [face for _, face in self.film.faces.changes_of_turn]
        of_turns: dict[str, Measure] = {ON_NEW_SPEAKER: lambda rows, turn: self._on.face[rows] == new_speakers[turn]}
        keys = self.trials[KEYS].iloc[np.arange(count).repeat(len(edges) - 1)]
        tables = []
        for event, times in events.items():
            own = measures | of_turns if event == TURN and finds_turns else measures
            means = around_events(times, own, self.looks, self.moments, count, edges)
            columns = {name: values.ravel() for name, values in means.items()}
            tables.append(keys.assign(event=event, lag=np.tile(edges[:-1], count), **columns).sort_index(kind="stable"))
        return pd.concat(tables) if tables else pd.DataFrame(columns=[*KEYS, "event", "lag"])

    @cached_property
    def _on(self) -> OnFaces:
        return self.film.faces.looked_at(self.looks, self.moments, self.margin)

    @cached_property
    def _measures(self) -> dict[str, np.ndarray]:
        """Each (looks,). A mean over time makes a share of those that are flags."""
        on, area, columns = self._on, self._area_looked_at(self.looks), self.plan.design.area_measures
        flags = (on.face != NOTHING, on.part == EYES, on.part == MOUTH, on.speaking == 1)
        on_areas = {columns[name]: area == index for index, name in enumerate(self.areas)}
        return dict(zip(FACE_MEASURES, flags, strict=True)) | on_areas | self._named_nss("looks")

    def _area_looked_at(self, looks: Looks) -> np.ndarray:
        if not self.areas:
            return np.full(len(looks.moment), NOTHING, np.int8)
        return nearest_of(np.stack(list(self.areas.values()), 1), len(self.areas), looks.moment, looks, self.margin)

    def _named_nss(self, looks: str) -> dict[str, np.ndarray]:
        """`nss` is the first model's. Where there are several, each also goes by its name."""
        scores = self.film.nss[looks]
        named = {nss_column(name): values for name, values in scores.items()} if len(scores) > 1 else {}
        return {"nss": next(iter(scores.values())), **named}

    def _cue_weights(self, weighed: Looks) -> dict[str, np.ndarray]:
        """One mixture of the cues and a uniform map for each trial."""
        if not (cues := self.film.cues["weighed"]):
            return {}
        cues = cues | {UNIFORM: np.ones(len(weighed.moment), np.float32)}
        densities = np.column_stack(list(cues.values()))
        is_known = ~np.isnan(densities).any(1)
        weights = np.full((len(self.trials), len(cues)), np.nan)
        for trial, rows in pd.Series(weighed.trial).groupby(weighed.trial).indices.items():
            weights[trial] = mixture_weights(densities[rows[is_known[rows]]], tolerance=_WEIGHT_TOLERANCE)
        weights = weights.round(_WEIGHT_DECIMALS)
        return {f"weight_{_word(name)}": column for name, column in zip(cues, weights.T, strict=True)}


def nss_column(model: str) -> str:
    return f"nss_{_word(model)}"


def _word(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _same_for_all_events(values: np.ndarray) -> Measure:
    return lambda rows, _: values[rows]


def _named(names: Any, index: np.ndarray) -> np.ndarray:
    """None for `NOTHING`."""
    return np.array([*names, None], object)[index]


def _since(events: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Seconds from the latest of the rising `events` to each time; NaN before the first."""
    return times - np.append(events, np.nan)[events.searchsorted(times, "right") - 1]


def _ratio(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
