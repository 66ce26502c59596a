"""`study`: measure every video, then compare participants."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

import pandas as pd

from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.library_threads import single_threaded_libraries
from avsal.core.tables import quoted
from avsal.engine.jobs import jobs_context
from avsal.experiments.cases import GazeLike, find_cases, input_files, run_cases
from avsal.experiments.groups import read_groups, shifted
from avsal.gaze import Gaze, Reading
from avsal.gaze.angles import USUAL_BLUR, LengthLike, Screen
from avsal.gaze.design_table import Names
from avsal.gaze.names import some
from avsal.media.source import Inputs, Source, Video
from avsal.models import DEFAULT_MODEL
from avsal.models.naming import ModelsLike, name_models
from avsal.studies import settings as defaults
from avsal.studies.comparisons import Factor, compare_levels, interactions, time_courses
from avsal.studies.design import CUT, ON_NEW_SPEAKER, ROW_TABLES, TURN, Design, read_design
from avsal.studies.measuring import MEASURES, Plan, VideoTables, measure_video
from avsal.studies.people import named_people
from avsal.studies.pupil import PUPIL
from avsal.studies.results import Study, check_folder
from avsal.studies.settings import Settings
from avsal.studies.tables import nss_column
from avsal.studies.trials import GUESSED, KEYS, OWN, spell_alike, tell_if_files_are_people, with_own_names

_NOT_COMPARED = ("fixations", "fixating")  # the first grows with a video's length, and the second is a check
_LEAST_FIXATING = 0.5  # share of gaze time, under which the threshold is too tight for the tracker's noise


def study(
    video: Video | Source,
    gaze: GazeLike = None,
    model: ModelsLike = DEFAULT_MODEL,
    *,
    output: PathLike | None = None,
    groups: PathLike | None = None,
    files: PathLike | None = None,
    areas: PathLike | None = None,
    trials: PathLike | None = None,
    events: PathLike | None = None,
    periods: PathLike | None = None,
    measures: str | Sequence[str] = (),
    reference_group: str | None = None,
    least_tracked: float = 0.0,
    margin: LengthLike = 0,
    blur: LengthLike | None = None,
    dispersion: LengthLike | None = None,
    shortest_fixation: float | None = None,
    tracker_fixations: bool = False,
    screen_width: float | None = None,
    distance: float | None = None,
    window: tuple[float, float] = defaults.WINDOW,
    step: float = defaults.STEP,
    seed: int = 0,
    subset: str | None = None,
    reading: Reading | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **inputs: Unpack[Inputs],
) -> Study:
    """Find what each observer looked at and when, and compare groups and conditions.

    Sizes are video pixels, or text with a unit: "30px" or "1deg".

    Args:
        video: whatever `predict` takes, or a folder of videos.
        gaze: a `Gaze`, or files for `read_gaze`. By default NAME.gaze.csv beside each video.
        model: a model or its name, or several. Each is scored, and the first gives the cues.
        output: a folder to save the result in, which is checked before the work starts.
        groups: a table of observer and group, and any columns; `shift_x` and `shift_y` move that gaze.
        files: a table of file and observer, and any columns, which says whose each gaze file is.
        areas: a table of area, time, left, top, right and bottom, and perhaps end, shape, points, video, observer and
            condition; or an EyeLink .ias file, or a folder with one named after each video.
        trials: a table of video, perhaps observer, and any columns; `condition` is compared within participants.
        events: a table of event and time, and perhaps video, observer and condition.
        periods: a table of period, event, start and end, in seconds from that event; and perhaps video.
        measures: which columns of `observers` to compare; all by default. Fewer need less correction.
        reference_group: take `agreement` against this group's gaze alone.
        least_tracked: leave out trials with gaze for less than this share of their time.
        margin: how far outside a face, a part or an area a look still counts for it.
        blur: sigma of the gaze density behind `agreement`; 1 degree by default.
        dispersion: the most width plus height of a fixation that is found in samples; 2 degrees by default.
        shortest_fixation: its least duration; 0.08 seconds by default.
        tracker_fixations: take the fixations that the tracker marked in its samples, and do not find them afresh. A
            `Gaze` must have been read with the same option.
        screen_width, distance: the screen's width and its distance from the eyes, in centimetres. Without them, the
            defaults take a degree to be a fortieth of the video's long side.
        window: the seconds from an event at which time courses begin and end.
        step: the seconds in each of their bins.
        seed: of the permutations.
        subset, reading, scheduler, threads, progress, inputs: as in `evaluate`.
    """
    screen = Screen(screen_width, distance)
    members = None if groups is None else read_groups(Path(groups))
    if reference_group is not None:
        if members is None:
            raise AvsalError("--reference-group names a group of --groups; give that table too")
        reference_group = members.named(str(reference_group), "--reference-group")
    settings = Settings(
        screen=screen,
        margin=screen.length("--margin", margin, may_be_zero=True),
        blur=USUAL_BLUR if blur is None else screen.length("--blur", blur),
        dispersion=defaults.DISPERSION if dispersion is None else screen.length("--dispersion", dispersion),
        shortest_fixation=defaults.SHORTEST_FIXATION if shortest_fixation is None else shortest_fixation,
        least_tracked=least_tracked,
        window=window,
        step=step,
        seed=seed,
        reference_group=reference_group,
        tracker_fixations=tracker_fixations or bool(reading and reading.tracker_fixations),
    )
    notices: list[str] = []
    context = _recording(jobs_context(threads, scheduler), notices)
    if files is not None:
        reading = replace(reading or Reading(), files=Path(files))
    if tracker_fixations and not isinstance(gaze, Gaze):
        reading = replace(reading or Reading(), tracker_fixations=True)
    if members and members.shifts:
        if isinstance(gaze, Gaze):
            gaze = shifted(gaze, members)
        else:
            reading = replace(reading or Reading(), shifts=members.shifts)
    cases = find_cases(video, gaze, reading, subset, inputs, context)
    names, is_whole = [case.name for case in cases], cases[0].in_folder and not subset
    design = read_design(
        names,
        is_whole,
        context,
        groups=members,
        areas=areas,
        trials=trials,
        events=events,
        periods=periods,
        people=named_people(cases),
    )
    if design.events and (own := set(design.events.rows["event"]) & {CUT, TURN}):
        context.notify(f"{events}: in the videos that it lists them for, {some(sorted(own))} replace those found")
    read_files = [*design.files.values(), *input_files(cases, model or ())]
    if output is not None:
        check_folder(Path(output), read_files)
    plan = Plan(name_models(model or DEFAULT_MODEL), design, settings)
    chosen = (measures if isinstance(measures, str) else ",".join(measures)).replace(",", " ").split()
    # A slip is told before the long work. Only the names of the cues must wait until the model has run.
    possible = [
        *MEASURES,
        ON_NEW_SPEAKER,
        *design.regions.values(),
        *design.period_measures,
        *map(nss_column, plan.models),
    ]
    _check_measures([name for name in chosen if not name.startswith("weight_")], [*possible, "weight_CUE"])
    videos, failed = run_cases(partial(measure_video, plan), cases, context, scheduler, progress)
    if not any(each.facts["sampled_trials"] for each in videos.values()) and (dispersion or shortest_fixation):
        context.notify("--dispersion and --shortest-fixation are not used, since the gaze holds its own fixations")
    _tell_unused_rows(design, videos, context)
    result = _compared(list(videos.values()), plan, chosen, context)
    result = replace(result, failed=failed, notices=notices, inputs=read_files, options=dict(inputs))
    if output is not None:
        result.save(output)
    return result


def _recording(context: Context, notices: list[str]) -> Context:
    """Keeps each notice too, for the page."""

    def listen(message: str) -> None:
        notices.append(message)
        context.listener(message)

    return replace(context, listener=listen)


def _tell_unused_rows(design: Design, videos: Mapping[str, VideoTables], context: Context) -> None:
    for name in ROW_TABLES:
        if table := getattr(design, name):
            used = {line for video in videos.values() for line in video.used_lines[name]}
            table.tell_unused(list(videos), used, context)
    if design.groups:
        found: set[str] = set()
        for video in videos.values():
            observers = [*video.observers["observer"], *video.excluded["observer"]]
            found.update(Names(observers).claim(design.groups.rows).values())
        if unused := [observer for observer in design.groups.rows if observer not in found]:
            context.notify(f"{design.groups.path}: the rows of {some(unused)} are not used, since they have no gaze")


@single_threaded_libraries()
def _compared(videos: Sequence[VideoTables], plan: Plan, chosen: Sequence[str], context: Context) -> Study:
    settings = plan.settings
    fixations, saccades, observers, excluded, periods, bins, event_times = (
        _joined([getattr(video, name) for video in videos])
        for name in ("fixations", "saccades", "observers", "excluded", "periods", "bins", "event_times")
    )
    if observers.empty:
        best = f"{excluded['tracked'].max():.2f}"
        raise AvsalError(f"--least-tracked {settings.least_tracked} leaves no trial, as the best has {best}; lower it")
    every_trial = _joined([observers, excluded])
    tell_if_files_are_people((name for video in videos for name in video.named_after_files), context)
    spell_alike(every_trial, [observers, fixations, saccades, periods, bins, excluded])
    if len(excluded):
        context.notify(
            f"left out {len(excluded)} of {len(every_trial)} trials, of {some(excluded['observer'])}, "
            f"that were tracked for under {settings.least_tracked:.0%} of the time; excluded.csv lists them"
        )
    if (fixating := observers["fixating"].mean()) < _LEAST_FIXATING and not settings.tracker_fixations:
        context.notify(f"only {fixating:.0%} of the gaze is in fixations; for a noisy tracker, raise --dispersion")

    ours = [name for name in observers if name not in (*KEYS, GUESSED) and not name.startswith(OWN)]
    _check_measures(chosen, [*ours, ON_NEW_SPEAKER])
    repeats_nss = nss_column(next(iter(plan.models)))
    usual = [name for name in (*ours, ON_NEW_SPEAKER) if name not in (*_NOT_COMPARED, repeats_nss)]
    absent = [name for name in (PUPIL, *plan.design.period_measures) if observers[name].isna().all()]
    usual = [name for name in usual if name not in absent]
    measures = list(dict.fromkeys(chosen)) or usual
    _tell_what_is_missing(observers, periods, plan, context)
    factors = [*_groups(observers, plan.design, context), *_conditions(observers, plan.design, context)]
    of_periods = [
        plan.design.regions[own.area] for name, own in plan.design.period_measures.items() if name in measures
    ]
    followed = list(dict.fromkeys([*measures, *of_periods]))  # a period is read against its region's time course
    areas = [name for name in plan.design.area_measures.values() if name in followed]
    courses, clusters = time_courses(bins, factors, followed, areas, settings.step, settings.seed)
    measures = [name for name in measures if name in observers]
    differences = compare_levels(observers, factors, measures, settings.seed)
    untested = [name for name in chosen if name in measures and name not in set(differences["measure"])]
    if factors and untested:
        context.notify(f"{some(untested)} cannot be compared: fewer than two participants have a value on each side")
    return Study(
        fixations=with_own_names(fixations, [*fixations, *observers.columns.drop(PUPIL)]),
        saccades=saccades,
        observers=with_own_names(observers, [*fixations, *observers]),
        groups=differences,
        interactions=interactions(observers, factors, measures, settings.seed),
        periods=periods,
        courses=courses,
        clusters=clusters,
        bins=bins,
        excluded=excluded,
        event_times=event_times,
        videos=pd.DataFrame([video.facts for video in videos]),
        plan=plan,
        factors=factors,
        measures=measures,
        planned=list(dict.fromkeys(chosen)),
    )


def _tell_what_is_missing(observers: pd.DataFrame, periods: pd.DataFrame, plan: Plan, context: Context) -> None:
    if table := plan.design.periods:
        measured = set(periods.dropna(subset="dwell")["period"])
        if empty := [name for name in table.rows["period"] if name not in measured]:
            context.notify(
                f"{table.path}: nothing is measured in {some(empty)}; "
                "a period needs its event, gaze, and an area or a face"
            )
    if (reference := plan.settings.reference_group) is not None:
        members = observers["observer"].where(observers["group"] == reference).groupby(observers["video"]).nunique()
        if len(few := members.index[members < 2]):
            context.notify(
                f"fewer than two observers of {quoted(reference)} saw {some(few)}, so some trials have no agreement"
            )


def _check_measures(chosen: Sequence[str], known: Sequence[str]) -> None:
    if unknown := [name for name in chosen if name not in known]:
        raise AvsalError(f"there is no measure {quoted(unknown[0])}; choose from {', '.join(known)}")


def _joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def _groups(observers: pd.DataFrame, design: Design, context: Context) -> list[Factor]:
    if design.groups is None:
        if f"{OWN}group" in map(str.casefold, observers):
            context.notify(
                "a column `group` came with the trials, but only the groups of --groups are compared; add it"
            )
        return []
    path, members = design.groups.path, observers.groupby("group")["observer"].nunique()
    if len(missing := observers.loc[observers["group"].isna(), "observer"]):
        context.notify(
            f"{path}: has no group for {some(missing)}, who are in the tables but not in the comparison of groups; "
            "add their rows"
        )
    for name in design.groups.names:
        if (count := members.get(name, 0)) < 2:
            context.notify(
                f"{path}: the group {quoted(name)} has {'only one observer' if count else 'no observer'} with gaze, "
                "so it is not compared; a group needs two or more"
            )
    levels = [name for name in design.groups.names if members.get(name, 0) >= 2]
    if len(design.groups.names) == 1:
        context.notify(f"{path}: has only the group {some(design.groups.names)}, so no groups are compared")
    return [Factor("group", levels)] if len(levels) > 1 else []


def _conditions(observers: pd.DataFrame, design: Design, context: Context) -> list[Factor]:
    """In the order of --trials. They are paired unless the design is plainly between participants."""
    seen = observers.dropna(subset="condition").groupby("observer")["condition"].unique()
    present = list(observers["condition"].dropna().unique())
    listed = design.trials.rows.get("condition", ()) if design.trials else ()
    levels = [name for name in dict.fromkeys([*listed, *present]) if name in present]
    if len(levels) < 2:
        return []
    counts = seen.map(len)
    if counts.max() == 1:
        context.notify("no observer has two conditions, so conditions are compared between participants, as groups are")
    elif len(incomplete := counts.index[counts < len(levels)]):
        context.notify(f"{some(incomplete)} lack a condition, and count only where they have both of those compared")
    return [Factor("condition", levels, paired=bool(counts.max() > 1))]
