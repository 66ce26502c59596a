"""The command that fits the weight of each cue."""

from pathlib import Path
from typing import Annotated

from avsal.cli.gaze_options import NO_GAZE, GazeOptions, Subset
from avsal.cli.options import DEFAULT_INPUT, DEFAULT_MODEL_OPTIONS, InputOptions, ModelOptions, Output, Scheduler
from avsal.cli.progress import progress_bar
from avsal.core.files import expand_patterns
from avsal.core.outputs import check_outputs


def weights(
    video: Path,
    /,
    *,
    output: Annotated[Path | None, Output] = None,
    means: Path | None = None,
    plot: Path | None = None,
    maps: tuple[Path, ...] = (),
    uniform: bool = False,
    subset: Subset = None,
    scheduler: Scheduler = None,
    model: ModelOptions = DEFAULT_MODEL_OPTIONS,
    gaze: GazeOptions = NO_GAZE,
    inputs: InputOptions = DEFAULT_INPUT,
) -> int:
    """Fit how much each cue draws the gaze, frame by frame.

    The cues are those of -m, which is conversation unless there are --maps.

    Args:
        video: A video, a folder of videos beside their NAME.gaze.csv, or a data set's top folder.
        output: A .csv file for each frame's weights.
        means: A .csv file for each video's weights.
        plot: A .png, .svg or .pdf file for a figure.
        maps: A cue of your own, as maps. Repeat it, or give a quoted pattern, for several.
        uniform: Add a flat map as a cue, to take the looks that no other explains.
    """
    from avsal.scoring.weight_plot import PLOT_ENDINGS
    from avsal.scoring.weights import CUE_MODEL, cue_weights

    maps = tuple(expand_patterns(maps))
    outputs = [(output, ".csv"), (means, ".csv"), (plot, PLOT_ENDINGS)]
    check_outputs(outputs, [video, *gaze.inputs, *maps, *inputs.files, *model.names])
    chosen = model.one_if_given(CUE_MODEL)
    with progress_bar(video.name, 1) as progress:
        result = cue_weights(
            video, gaze.files, chosen, maps=maps, uniform=uniform, subset=subset, reading=gaze.reading,
            scheduler=scheduler, threads=model.threads, progress=progress, **inputs.keywords,
        )  # fmt: skip
    if output:
        result.save(output)
    if means:
        result.save(means, frames=False)
    if plot:
        result.plot(plot)
    print(result)
    return int(bool(result.failed))
