"""One video's part of a study: its rows of every table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.library_threads import single_threaded_libraries
from avsal.cues.notices import NO_FACES
from avsal.experiments.cases import Case
from avsal.experiments.design_rows import SELECTORS, Assignment, DesignRows
from avsal.gaze import Gaze
from avsal.gaze.names import some
from avsal.gaze.points import CAUSES, TIME_TOLERANCE
from avsal.media.source import Source
from avsal.models import Model
from avsal.studies.agreement import agreement
from avsal.studies.areas import Areas, check_area
from avsal.studies.cue_weights import trial_weights
from avsal.studies.design import FACE_MEASURES, Design
from avsal.studies.film import Film, watch
from avsal.studies.fixations import Fixations, column_values, detected_fixations, stated_fixations
from avsal.studies.moments import Looks, Moments, looks_at_moments
from avsal.studies.settings import Settings
from avsal.studies.tables import Events, TableMaker
from avsal.studies.trials import GUESSED, KEYS, describe_trials, design_cells, own_columns

CUT, TURN = "cut", "change of turn"
_OF_FIXATIONS = ("fixations", "fixation_duration", "fixating")
MEASURES = ("tracked", "picture_share", "nss", "agreement", *FACE_MEASURES, *_OF_FIXATIONS)  # of any study
MOST_WEIGHED_MOMENTS = 2000  # of a video, evenly spaced, to which cue weights are fitted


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
    used_lines: dict[str, set[int]]  # of the design's areas, trials and events
    named_after_files: set[str]  # the observers whose name is only their gaze file's


@single_threaded_libraries()
def measure_video(plan: Plan, case: Case, context: Context, progress: Progress) -> VideoTables:
    source, gaze = case.open(context)
    design, settings, size = plan.design, plan.settings, (source.width, source.height)
    moments = Moments.of(source, gaze.end if gaze.still else None)
    degree = settings.screen.pixels_per_degree(gaze, size, context)

    every_trial, trial_lines = describe_trials(case.name, gaze, design, context)
    areas = design.areas.assign("area", case.name, every_trial, context) if design.areas else []
    listed = design.events.assign("event", case.name, every_trial, context) if design.events else []
    for area in areas:
        assert design.areas
        check_area(design.areas.path, area, source, moments, context)
    own_events = _own_events(design.events, listed, source, moments, context) if design.events else []

    trials, excluded, rows = _choose_trials(every_trial, gaze, moments, settings.least_tracked)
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

    observer = pd.factorize(trials["observer"])[0]
    agreements = agreement(looks, observer, trials["cell"].to_numpy(), settings.blur.pixels(degree), math.prod(size))
    weights = _cue_weights(film, weighed, len(trials), source, context)
    found_events = [each for each in _found_events(film, trials) if each.name not in {own.name for own in listed}]
    events = [each for each in (*found_events, *own_events) if len(each.times)]
    maker = TableMaker(
        trials=trials,
        moments=moments,
        looks=looks,
        film=film,
        areas=Areas(design.area_measures, areas, trials.index, moments.times),
        margin=settings.margin.pixels(degree),
    )
    return VideoTables(
        fixations=maker.fixation_table(fixations, fixated),
        observers=maker.observer_table(agreements, fixations, weights),
        excluded=excluded,
        bins=maker.bin_table(events, settings.bin_edges),
        event_times=_event_table(case.name, events),
        facts=_facts(case.name, gaze, trials, moments, film, degree),
        used_lines={"areas": _lines(areas), "trials": trial_lines, "events": _lines(listed)},
        named_after_files={each.observer for each in gaze.trials if each.file and each.observer == each.file.stem},
    )


def _lines(assignments: Sequence[Assignment]) -> set[int]:
    return {line for each in assignments for line in each.rows.index}


def _own_events(
    table: DesignRows, listed: Sequence[Assignment], source: Source, moments: Moments, context: Context
) -> list[Events]:
    """The user's events within the time that is analysed."""
    events, outside = [], []
    for name, rows, trials in listed:
        is_within = rows["time"].between(moments.edges[0] - TIME_TOLERANCE, moments.edges[-1], inclusive="left")
        outside += list(rows.index[~is_within])
        whose = rows.filter(SELECTORS).iloc[0].to_dict()
        events.append(Events(name, np.unique(rows["time"][is_within]), trials, whose=whose))
    if outside:
        context.notify(
            f"{table.path}: {len(outside)} event(s), as on line {min(outside)}, lie outside what is analysed of "
            f"{source.name} and are left out; give seconds on its clock"
        )
    return events


def _found_events(film: Film, trials: pd.DataFrame) -> list[Events]:
    turns = film.faces.changes_of_turn
    return [
        Events(CUT, film.shot_starts[1:], trials.index),
        Events(TURN, np.array([time for time, _ in turns]), trials.index, new_speakers=[face for _, face in turns]),
    ]


def _event_table(video: str, events: Sequence[Events]) -> pd.DataFrame:
    rows = [{"event": each.name, "time": time, "video": video, **each.whose} for each in events for time in each.times]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["event", "time", "video"])


def _cue_weights(film: Film, weighed: Looks, trials: int, source: Source, context: Context) -> pd.DataFrame:
    if not film.cues["weighed"]:
        return pd.DataFrame()
    weights, confounded = trial_weights(film.cues["weighed"], film.shown_cues, weighed.trial, trials)
    if confounded:
        context.notify(f"{source.name}: the cues {some(confounded)} cannot be told apart, so they get no weights")
    return weights


def _facts(video: str, gaze: Gaze, trials: pd.DataFrame, moments: Moments, film: Film, degree: float) -> dict[str, Any]:
    dropped = {f"rows_{cause}": gaze.dropped.get(cause, 0) for cause in CAUSES}
    return {
        "video": video,
        "seconds": float(np.ptp(moments.edges)),
        "trials": len(trials),
        "sampled_trials": sum(not gaze.trials[index].fixations for index in trials.index),
        "faces": len(film.faces.names),
        "cuts": len(film.shot_starts) - 1,
        "changes_of_turn": len(film.faces.changes_of_turn),
        "pixels_per_degree": degree,
        "rows_lost": dropped.pop("rows_lost"),
        "rows_off_picture": dropped.pop("rows_off_picture"),
        "rows_kept": len(gaze),
        **dropped,
        GUESSED: int(film.speakers_guessed.any()),
    }


def _choose_trials(
    trials: pd.DataFrame, gaze: Gaze, moments: Moments, least_tracked: float
) -> tuple[pd.DataFrame, pd.DataFrame, list[np.ndarray]]:
    """The trials that are kept, in order of their `cell`; those left out; and the gaze's rows of each that is kept."""
    order = np.argsort(gaze.trial, kind="stable")
    rows = np.split(order, np.bincount(gaze.trial, minlength=len(trials)).cumsum()[:-1])
    if trials["tracked"].isna().any():  # gaze that was made in Python does not say, and is all on the picture
        looks = looks_at_moments(gaze, rows, moments)
        seconds = pd.Series(np.bincount(looks.trial, moments.durations[looks.moment], len(trials)))
        trials = trials.assign(
            picture_share=trials["picture_share"].mask(trials["tracked"].isna() & (seconds > 0), 1),
            tracked=trials["tracked"].fillna(seconds / np.ptp(moments.edges)),
        )
    is_poor = trials["tracked"].round(9) < least_tracked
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
    no_rows = np.empty(0, int)
    joined = Fixations(*map(np.concatenate, zip(stated_fixations(gaze, no_rows), *found, strict=True)))
    start, end = (np.clip(times, *moments.edges[[0, -1]]) for times in (joined.time, joined.time + joined.duration))
    trial = np.arange(len(found), dtype=np.int32).repeat([len(each.time) for each in found])
    table = pd.DataFrame(joined._asdict()).assign(trial=trial, moment=moments.at((start + end) / 2), within=end - start)

    by_trial = np.concatenate([no_rows, *rows])
    rows_before = np.cumsum([0, *map(len, rows)])[trial]
    columns = {
        name: column_values(cells[by_trial], rows_before + joined.first, rows_before + joined.last)
        for name, cells in gaze.columns.items()
    }
    table = table.assign(**own_columns(columns))
    return table[table["within"] > 0].sort_values("moment", kind="stable")
