"""The commands that make videos and pages."""

from pathlib import Path
from typing import Annotated

from avsal.cli.gaze_options import NO_GAZE, GazeOptions
from avsal.cli.options import (
    DEFAULT_INPUT,
    InputOptions,
    ModelName,
    ModelNames,
    Output,
    Settings,
    Threads,
    choose_model,
    choose_models,
)
from avsal.cli.progress import progress_bar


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
    opacity: float = 0.7,
    model: ModelName = "full",
    settings: Settings = (),
    threads: Threads = None,
    gaze: GazeOptions = NO_GAZE,
    inputs: InputOptions = DEFAULT_INPUT,
) -> None:
    """Draw a heat map, and any gaze, over the video.

    Args:
        video: A video.
        output: An .mp4 file.
        maps: Maps to draw in place of a model's.
        opacity: Of the heat map at its peak, from 0 to 1.
    """
    from avsal.core.files import check_output
    from avsal.render.overlay import overlay

    check_output(output, gaze.files)
    source, chosen = inputs.open(video), choose_model(model, settings)
    looks = gaze.read(source)
    with progress_bar(video.name, source.info.duration) as progress:
        overlay(source, output, chosen, maps=maps, gaze=looks, opacity=opacity, threads=threads, progress=progress)
    print(output)


def report(
    video: Path,
    /,
    *,
    output: Annotated[Path, Output],
    models: ModelNames = (),
    settings: Settings = (),
    threads: Threads = None,
    gaze: GazeOptions = NO_GAZE,
    inputs: InputOptions = DEFAULT_INPUT,
) -> None:
    """Write a page that plays the video under the maps of several models and their cues.

    Args:
        video: A video.
        output: An .html file. A long film's video and data go beside it.
    """
    from avsal.core.files import check_output
    from avsal.render.report import REPORTED_MODELS, report

    check_output(output, gaze.files)
    source, chosen = inputs.open(video), choose_models(models or REPORTED_MODELS, settings)
    looks = gaze.read(source)
    with progress_bar(video.name, source.info.duration) as progress:
        report(source, output, chosen, gaze=looks, threads=threads, progress=progress)
    print(output)


def reframe(
    video: Path,
    /,
    *,
    output: Annotated[Path | None, Output] = None,
    aspect: str = "9:16",
    path: Path | None = None,
    from_path: Path | None = None,
    model: ModelName = "full",
    settings: Settings = (),
    threads: Threads = None,
    inputs: InputOptions = DEFAULT_INPUT,
) -> None:
    """Crop to another aspect, following the speaker and whatever else draws the eye.

    Args:
        video: A video.
        output: An .mp4 file; VIDEO_STEM.reframed.mp4 unless --path is given.
        aspect: Width:height.
        path: A .csv file for the crop of each frame. Without -o, nothing is rendered.
        from_path: Render the crops of this file, in place of a model's.
    """
    from avsal.render.reframe import reframe

    source, chosen = inputs.open(video), choose_model(model, settings)
    output = output or (None if path else Path(f"{video.absolute().stem}.reframed.mp4"))
    with progress_bar(video.name, source.info.duration) as progress:
        reframe(
            source, output, chosen, aspect=aspect, path=path, from_path=from_path, threads=threads, progress=progress
        )
    print(*filter(None, (path, output)), sep="\n")
