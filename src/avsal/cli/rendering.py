"""The commands that make videos and pages."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from avsal.cli.gaze_options import NO_GAZE, NO_SCREEN, GazeOptions, ScreenOptions
from avsal.cli.options import DEFAULT_INPUT, DEFAULT_MODEL_OPTIONS, InputOptions, ModelOptions, Output


def demo(*, output: Annotated[Path, Output] = Path("avsal-demo")) -> None:
    """Draw a short scene with sound, and show what avsal makes of it.

    Args:
        output: The folder for the scene, its overlay and its report.
    """
    from avsal.render.demo import demo

    demo(output, lambda path: print(path, flush=True))


def overlay(
    video: Path,
    /,
    *,
    output: Annotated[Path, Output],
    maps: Path | None = None,
    heat: Literal["model", "gaze"] = "model",
    groups: Path | None = None,
    group: str | None = None,
    areas: Path | None = None,
    draw_people: Annotated[bool, Parameter(negative=())] = False,
    blur: str | None = None,
    at: str | None = None,
    opacity: float = 0.7,
    model: ModelOptions = DEFAULT_MODEL_OPTIONS,
    gaze: GazeOptions = NO_GAZE,
    screen: ScreenOptions = NO_SCREEN,
    inputs: InputOptions = DEFAULT_INPUT,
) -> None:
    """Draw a heat map, and any gaze, over the video.

    Args:
        video: A video.
        output: An .mp4 file, or a .png file for one frame.
        maps: Maps to draw in place of a model's.
        heat: What the heat map shows: a prediction, or the observers' own gaze.
        groups: A table of observer and group.
        group: Draw only the gaze of this group of that table.
        areas: Areas to outline, as avsal study takes them.
        draw_people: Outline each person's face, with their number or name. --people implies it.
        blur: Sigma of the gaze's heat map, as 1deg or 30px; 1deg by default.
        at: Which frame a .png shows, as 65.5 or 1:05.5 from the start of the file; the first by default.
        opacity: How opaque the heat map is at its peak, from 0 to 1.
    """
    from avsal.core.outputs import check_output
    from avsal.render.overlay import overlay

    check_output(output, gaze.inputs)
    with inputs.working_on(video, model.threads) as (source, progress):
        chosen, looks = model.one_if_given(), gaze.read(source)
        overlay(
            source, output, chosen, maps=maps, gaze=looks, heat=heat, groups=groups, group=group, blur=blur,
            screen_width=screen.screen_width, distance=screen.distance, at=at, opacity=opacity, threads=model.threads,
            areas=areas, draw_people=draw_people, progress=progress,
        )  # fmt: skip
    print(output)


def report(
    video: Path,
    /,
    *,
    output: Annotated[Path, Output],
    model: ModelOptions = DEFAULT_MODEL_OPTIONS,
    gaze: GazeOptions = NO_GAZE,
    inputs: InputOptions = DEFAULT_INPUT,
) -> None:
    """Write a page that plays the video under the maps of several models and their cues.

    It shows full, deep, conversation and mms, unless -m is given, once for each model.

    Args:
        video: A video.
        output: An .html file. A long film's video and data go beside it, and are printed too.
    """
    from avsal.core.outputs import check_output
    from avsal.render.report.page import REPORTED_MODELS, report, side_files

    check_output(output, gaze.inputs)
    with inputs.working_on(video, model.threads) as (source, progress):
        chosen, looks = model.several(REPORTED_MODELS), gaze.read(source)
        report(source, output, chosen, gaze=looks, threads=model.threads, progress=progress)
    print(output, *side_files(output), sep="\n")
