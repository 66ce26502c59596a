"""The command that fits a model to the user's gaze."""

from pathlib import Path
from typing import Annotated

from avsal.cli.gaze_options import NO_GAZE, GazeOptions, Subset
from avsal.cli.options import DEFAULT_INPUT, DEFAULT_MODEL_OPTIONS, InputOptions, ModelOptions, Output, Scheduler
from avsal.cli.progress import progress_bar
from avsal.core.outputs import check_outputs


def fit(
    video: Path,
    /,
    *,
    output: Annotated[Path, Output],
    subset: Subset = None,
    scheduler: Scheduler = None,
    model: ModelOptions = DEFAULT_MODEL_OPTIONS,
    gaze: GazeOptions = NO_GAZE,
    inputs: InputOptions = DEFAULT_INPUT,
) -> int:
    """Fit a model to your own viewers' gaze.

    Fits full, or the four weights of conversation, and prints the cross-validated gain and the parameters that moved.
    Give the file to -m in any command.

    Args:
        video: A video, a folder of videos beside their NAME.gaze.csv, or a data set's top folder.
        output: A .json file for the fitted model.
    """
    from avsal.fitting import fitter
    from avsal.models.saving import ENDING

    check_outputs([(output, ENDING)], [video, *gaze.inputs, *inputs.files, *model.names])
    start = model.one()
    with progress_bar(video.name, 1) as progress:
        result = fitter.fit(
            video, gaze.files, start, subset=subset, reading=gaze.reading,
            scheduler=scheduler, threads=model.threads, progress=progress, **inputs.keywords,
        )  # fmt: skip
    result.save(output)
    print(result)
    return int(bool(result.failed))
