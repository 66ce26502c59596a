"""The command that fits the weight of each cue."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from avsal.cli.gaze_options import NO_GAZE, GazeOptions, Subset
from avsal.cli.options import DEFAULT_INPUT, InputOptions, Output, Scheduler, Settings, Threads, choose_model
from avsal.cli.progress import progress_bar
from avsal.core.files import check_outputs


def weights(
    video: Path,
    /,
    *,
    output: Annotated[Path | None, Output] = None,
    means: Path | None = None,
    plot: Path | None = None,
    model: Annotated[str | None, Parameter(name=["--model", "-m"])] = None,
    maps: tuple[Path, ...] = (),
    uniform: bool = False,
    settings: Settings = (),
    subset: Subset = None,
    scheduler: Scheduler = None,
    threads: Threads = None,
    gaze: GazeOptions = NO_GAZE,
    inputs: InputOptions = DEFAULT_INPUT,
) -> int:
    """Fit how much each cue draws the gaze, frame by frame.

    Args:
        video: A video, a folder of videos beside their NAME.gaze.csv, or a data set's top folder.
        output: A .csv file for each frame's weights.
        means: A .csv file for each video's weights.
        plot: A .png, .svg or .pdf file for a figure.
        model: The model whose cues to weigh; conversation, unless there are maps.
        maps: A cue of your own, as maps. Repeat it for several.
        uniform: Add a flat map as a cue, to take the looks that no other explains.
    """
    from avsal.scoring.weight_plot import PLOT_ENDINGS
    from avsal.scoring.weights import CUE_MODEL, cue_weights

    outputs = [(output, ".csv"), (means, ".csv"), (plot, PLOT_ENDINGS)]
    check_outputs(outputs, [video, *gaze.files, *maps, inputs.audio, inputs.faces])
    chosen = choose_model(model or CUE_MODEL, settings) if model or not maps else None
    with progress_bar(video.name, 1) as progress:
        result = cue_weights(
            video, gaze.files, chosen, maps=maps, uniform=uniform, subset=subset, reading=gaze.reading,
            scheduler=scheduler, threads=threads, progress=progress, **vars(inputs),
        )  # fmt: skip
    print(result)
    if output:
        result.save(output)
    if means:
        result.save(means, frames=False)
    if plot:
        result.plot(plot)
    return int(bool(result.failed))
