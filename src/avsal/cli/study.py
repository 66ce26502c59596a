"""The command that turns tracker exports into the tables and figures of a study."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from avsal.cli.gaze_options import NO_GAZE, NO_SCREEN, GazeOptions, ScreenOptions, Subset
from avsal.cli.options import DEFAULT_INPUT, DEFAULT_MODEL_OPTIONS, InputOptions, ModelOptions, Output, Scheduler
from avsal.cli.progress import progress_bar


def study(
    video: Path,
    /,
    *,
    output: Annotated[Path, Output],
    groups: Path | None = None,
    areas: Path | None = None,
    trials: Path | None = None,
    events: Path | None = None,
    periods: Path | None = None,
    measure: tuple[str, ...] = (),
    reference_group: str | None = None,
    least_tracked: float = 0.0,
    margin: str = "0",
    blur: str | None = None,
    dispersion: str | None = None,
    shortest_fixation: float | None = None,
    tracker_fixations: Annotated[bool, Parameter(negative=())] = False,
    window: Annotated[tuple[float, float] | None, Parameter(allow_leading_hyphen=True)] = None,
    step: float | None = None,
    seed: int = 0,
    subset: Subset = None,
    scheduler: Scheduler = None,
    model: ModelOptions = DEFAULT_MODEL_OPTIONS,
    gaze: GazeOptions = NO_GAZE,
    screen: ScreenOptions = NO_SCREEN,
    inputs: InputOptions = DEFAULT_INPUT,
) -> int:
    """Find what each observer looked at and when, and compare groups and conditions.

    Repeat -m to score several models; the first gives the cues.

    Args:
        video: A video, or a folder of videos.
        output: The folder for the tables, the figures and index.html.
        groups: A table of observer and group, and any columns; shift_x and shift_y move that gaze.
        areas: A table of area, time, left, top, right and bottom, and perhaps end, shape, points, video, observer and
            condition; or an EyeLink .ias file, or a folder with one named after each video.
        trials: A table of video, perhaps observer, and any columns; its condition is compared within participants.
        events: A table of event and time, and perhaps video, observer and condition.
        periods: A table of period, event, start and end, in seconds from that event; and perhaps video.
        measure: A column of observers.csv to compare; all by default. Repeat it for several.
        reference_group: Take agreement against this group's gaze alone.
        least_tracked: Leave out trials with gaze for less than this share of their time, from 0 to 1.
        margin: How far outside a face, a part or an area a look still counts for it, as 0.5deg or 20px.
        blur: Sigma of the gaze density behind agreement; 1deg by default.
        dispersion: The most width plus height of a fixation that is found in samples; 2deg by default.
        shortest_fixation: The least duration of such a fixation, in seconds; 0.08 by default.
        tracker_fixations: Take the fixations that the tracker marked in its samples, and do not find them afresh.
        window: The seconds from an event at which time courses begin and end; -0.5 2 by default.
        step: The seconds in each bin of a time course; 0.05 by default.
        seed: The seed of the permutations.
    """
    from avsal.models import DEFAULT_MODEL
    from avsal.studies import run, settings
    from avsal.studies.results import PAGE

    with progress_bar(video.name, 1) as progress:
        result = run.study(
            video, gaze.files, model.several([DEFAULT_MODEL]), output=output, groups=groups, areas=areas, trials=trials,
            events=events, periods=periods, reference_group=reference_group, tracker_fixations=tracker_fixations,
            measures=measure, least_tracked=least_tracked, margin=margin, blur=blur,
            dispersion=dispersion, shortest_fixation=shortest_fixation, screen_width=screen.screen_width,
            distance=screen.distance, window=window or settings.WINDOW, step=settings.STEP if step is None else step,
            seed=seed, subset=subset, reading=gaze.reading, scheduler=scheduler, threads=model.threads,
            progress=progress, **inputs.keywords,
        )  # fmt: skip
    print(result, output / PAGE, sep="\n\n")
    return int(bool(result.failed))
