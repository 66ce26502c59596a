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
from avsal.experiments.areas import check_area, on_video
from avsal.experiments.cases import Case
from avsal.experiments.design_rows import Assignment
from avsal.gaze import Gaze, Trial
from avsal.gaze.names import some
from avsal.gaze.points import CAUSES
from avsal.models import Model
from avsal.studies.agreement import agreement
from avsal.studies.areas import Areas
from avsal.studies.cue_weights import points_to_weigh, trial_weights
from avsal.studies.design import FACE_MEASURES, Design
from avsal.studies.events import event_table, listed_events, with_found_events
from avsal.studies.fixations import Fixations, column_values, detected_fixations, marked_fixations, stated_fixations
from avsal.studies.looks import Regions
from avsal.studies.model_outputs import ModelOutputs, run_models_on_gaze
from avsal.studies.periods import occurrences, period_table, trial_means
from avsal.studies.pupil import PUPIL, PupilTrace
from avsal.studies.saccades import follows_saccade, saccade_table
from avsal.studies.settings import Settings
from avsal.studies.tables import TableMaker
from avsal.studies.time_grid import GazePoints, TimeGrid, points_on_grid
from avsal.studies.trials import GUESSED, KEYS, describe_trials, design_cells, own_columns
from avsal.studies.visits import Scanpath

_OF_FIXATIONS = ("fixations", "fixation_duration", "fixating")
MEASURES = ("tracked", "picture_share", "nss", "agreement", *FACE_MEASURES, *_OF_FIXATIONS, PUPIL)  # of any study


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
    periods: pd.DataFrame
    saccades: pd.DataFrame
    bins: pd.DataFrame
    event_times: pd.DataFrame
    facts: dict[str, Any]  # its row of `Study.videos`
    used_lines: dict[str, set[int]]  # of the design's areas, trials, events and periods
    named_after_files: set[str]  # the observers whose name is only their gaze file's


@single_threaded_libraries()
def measure_video(plan: Plan, case: Case, context: Context, progress: Progress) -> VideoTables:
    source, gaze = case.open(context)
    design, settings, size = plan.design, plan.settings, (source.width, source.height)
    grid = TimeGrid.of(source, gaze.end if gaze.still else None)
    degree = settings.screen.pixels_per_degree(gaze, size, context)

    every_trial, trial_lines = describe_trials(case.name, gaze, design, context)
    areas = design.areas.assign("area", case.name, every_trial, context) if design.areas else []
    event_rows = design.events.assign("event", case.name, every_trial, context) if design.events else []
    periods = design.periods.assign("period", case.name, every_trial, context) if design.periods else []
    areas = [placed for area in areas for placed in on_video(area, gaze.trials, source, context)]
    for area in areas:
        check_area(area, source, grid.times, context)
    events = listed_events(event_rows, source, grid, context)

    trials, excluded, rows = _choose_trials(every_trial, gaze, grid, settings)
    points = points_on_grid(gaze, rows, grid)
    if len(trials) and not len(points.moment):
        raise AvsalError(f"{source.name}: no frame has gaze; check --onset and --time-unit")
    fixations = _find_fixations(gaze, trials, rows, grid, size, degree, settings)
    fixated = GazePoints(*(fixations[name].to_numpy() for name in GazePoints._fields))
    weighed = points_to_weigh(points, grid)
    outputs = run_models_on_gaze(source, plan.models, grid, points, weighed, fixated, context, progress)
    if not outputs.faces.names:
        context.notify(f"{source.name}: {NO_FACES}")

    observer = pd.factorize(trials["observer"])[0]
    agreements = agreement(
        points,
        observer,
        trials["cell"].to_numpy(),
        settings.blur.pixels(degree),
        math.prod(size),
        only_of_predictors=bool(settings.reference_group),
    )
    weights, confounded = trial_weights(outputs, weighed.trial, len(trials))
    if confounded:
        context.notify(f"{source.name}: the cues {some(confounded)} cannot be told apart, so they get no weights")
    events = with_found_events(events, outputs, trials.index)
    placed_areas = Areas(design.area_measures, areas, trials.index, grid.times)
    regions = Regions(
        design.regions, design.people_measures, outputs.faces, placed_areas, grid, settings.margin.pixels(degree)
    )
    maker = TableMaker(trials, grid, points, outputs, regions, _pupils(gaze, trials, rows, grid))
    fixation_table = maker.fixation_table(fixations, fixated)
    scanpaths = (Scanpath.of(gaze, own, trial, grid) for trial, own in enumerate(rows)) if periods else ()
    in_periods = period_table(occurrences(periods, events, source, grid, context), trials, scanpaths, regions)
    observers = maker.observer_table(agreements, fixations, weights)
    return VideoTables(
        fixations=fixation_table,
        saccades=saccade_table(fixation_table, fixations["follows"], degree if settings.screen.is_known else math.nan),
        observers=observers.join(trial_means(in_periods, design.period_measures, observers.index)),
        periods=in_periods,
        excluded=excluded,
        bins=maker.bin_table(events, settings.bin_edges),
        event_times=event_table(case.name, events),
        facts=_facts(case.name, gaze, trials, grid, outputs, degree, settings),
        used_lines={
            "areas": _lines(areas),
            "trials": trial_lines,
            "events": _lines(event_rows),
            "periods": _lines(periods),
        },
        named_after_files={each.observer for each in gaze.trials if each.named_after_file},
    )


def _lines(assignments: Sequence[Assignment]) -> set[int]:
    return {line for each in assignments for line in each.rows.index}


def _facts(
    video: str,
    gaze: Gaze,
    trials: pd.DataFrame,
    grid: TimeGrid,
    outputs: ModelOutputs,
    degree: float,
    settings: Settings,
) -> dict[str, Any]:
    dropped = {f"rows_{cause}": gaze.dropped.get(cause, 0) for cause in CAUSES}
    return {
        "video": video,
        "seconds": float(np.ptp(grid.edges)),
        "trials": len(trials),
        "sampled_trials": 0
        if settings.tracker_fixations
        else sum(not gaze.trials[each].fixations for each in trials.index),
        "faces": len(outputs.faces.names),
        "cuts": len(outputs.shot_starts) - 1,
        "changes_of_turn": len(outputs.faces.changes_of_turn),
        "pixels_per_degree": degree,
        "rows_lost": dropped.pop("rows_lost"),
        "rows_off_picture": dropped.pop("rows_off_picture"),
        "rows_kept": len(gaze),
        **dropped,
        GUESSED: int(outputs.speakers_guessed.any()),
    }


def _choose_trials(
    trials: pd.DataFrame, gaze: Gaze, grid: TimeGrid, settings: Settings
) -> tuple[pd.DataFrame, pd.DataFrame, list[np.ndarray]]:
    """The trials that are kept, in order of their `cell`; those left out; and the gaze's rows of each that is kept."""
    order = np.argsort(gaze.trial, kind="stable")
    rows = np.split(order, np.bincount(gaze.trial, minlength=len(trials)).cumsum()[:-1])
    if trials["tracked"].isna().any():  # gaze that was made in Python does not say, and is all on the picture
        points = points_on_grid(gaze, rows, grid)
        seconds = pd.Series(np.bincount(points.trial, grid.durations[points.moment], len(trials)))
        trials = trials.assign(
            picture_share=trials["picture_share"].mask(trials["tracked"].isna() & (seconds > 0), 1),
            tracked=trials["tracked"].fillna(seconds / np.ptp(grid.edges)),
        )
    is_poor = trials["tracked"].round(9) < settings.least_tracked
    kept = trials[~is_poor]
    kept = kept.assign(cell=design_cells(kept, settings.reference_group)).sort_values("cell", kind="stable")
    return kept, trials.loc[is_poor, [*KEYS, "tracked"]], [rows[index] for index in kept.index]


def _pupils(gaze: Gaze, trials: pd.DataFrame, rows: list[np.ndarray], grid: TimeGrid) -> list[PupilTrace]:
    if gaze.pupil is None:
        return []
    pairs = zip(trials.index, rows, strict=True)
    return [PupilTrace.of(gaze, own, not gaze.trials[index].fixations, grid) for index, own in pairs]


def _fixations_of_trial(
    gaze: Gaze, trial: Trial, rows: np.ndarray, size: tuple[int, int], degree: float, settings: Settings
) -> Fixations:
    if trial.fixations:
        return stated_fixations(gaze, rows)
    if not settings.tracker_fixations:
        return detected_fixations(gaze, rows, settings.dispersion.pixels(degree), settings.shortest_fixation)
    if not trial.marks_fixations:
        raise AvsalError(
            f"{trial.file or 'gaze'}: none of the tracker's fixations were read beside its samples; "
            "export them too, or leave out --tracker-fixations"
        )
    return marked_fixations(gaze, rows, size)


def _find_fixations(
    gaze: Gaze,
    trials: pd.DataFrame,
    rows: list[np.ndarray],
    grid: TimeGrid,
    size: tuple[int, int],
    degree: float,
    settings: Settings,
) -> pd.DataFrame:
    """Those within the video's time, in order of `moment`: that halfway through the part which is within it."""
    found, follows = [], [np.empty(0, bool)]
    for index, own in zip(trials.index, rows, strict=True):
        found.append(_fixations_of_trial(gaze, gaze.trials[index], own, size, degree, settings))
        follows.append(follows_saccade(gaze, own, found[-1], are_samples=not gaze.trials[index].fixations))
    no_rows = np.empty(0, int)
    joined = Fixations(*map(np.concatenate, zip(stated_fixations(gaze, no_rows), *found, strict=True)))
    start, end = (np.clip(times, *grid.edges[[0, -1]]) for times in (joined.time, joined.time + joined.duration))
    trial = np.arange(len(found), dtype=np.int32).repeat([len(each.time) for each in found])
    table = pd.DataFrame(joined._asdict()).assign(trial=trial, moment=grid.at((start + end) / 2), within=end - start)

    by_trial = np.concatenate([no_rows, *rows])
    rows_before = np.cumsum([0, *map(len, rows)])[trial]
    columns = {
        name: column_values(cells[by_trial], rows_before + joined.first, rows_before + joined.last)
        for name, cells in gaze.columns.items()
    }
    is_after_kept = table["within"].shift(fill_value=0) > 0
    table = table.assign(follows=np.concatenate(follows) & is_after_kept, **own_columns(columns))
    return table[table["within"] > 0].sort_values("moment", kind="stable")
