"""The command that scores maps against gaze."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from avsal.cli.gaze_options import NO_GAZE, NO_SCREEN, GazeOptions, ScreenOptions, Subset
from avsal.cli.options import DEFAULT_INPUT, DEFAULT_MODEL_OPTIONS, InputOptions, ModelOptions, Output, Scheduler
from avsal.cli.progress import progress_bar
from avsal.core.files import expand_patterns
from avsal.core.outputs import check_outputs


def evaluate(
    video: Path,
    /,
    *,
    maps: tuple[Path, ...] = (),
    protocol: str = "avsal",
    metric: tuple[str, ...] = (),
    blur: str | None = None,
    baselines: bool = False,
    sound_check: bool = False,
    reference: str | None = None,
    every: int = 1,
    seed: int = 0,
    subset: Subset = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    output: Annotated[Path | None, Output] = None,
    frames: Path | None = None,
    scheduler: Scheduler = None,
    model: ModelOptions = DEFAULT_MODEL_OPTIONS,
    gaze: GazeOptions = NO_GAZE,
    screen: ScreenOptions = NO_SCREEN,
    inputs: InputOptions = DEFAULT_INPUT,
) -> int:
    """Score models, or anyone's maps, against gaze. Repeat -m for several models.

    Args:
        video: A video, a folder of videos beside their NAME.gaze.csv, or a data set's top folder.
        maps: Maps to score; for a folder, a folder of NAME.h5, NAME.npy and so on. Repeat it, or give a
            quoted pattern, for several.
        protocol: avsal, mit, tuebingen, stavis, mms or coutrot.
        metric: nss, cc, sim, kl, auc, auc_judd, auc_borji, sauc, ig, emd or all; otherwise the protocol's own.
        blur: Sigma of the gaze density, as 1deg or 30px, in place of the protocol's own.
        baselines: Also score the centre Gaussian, and half of the observers as a prediction of the other half.
        sound_check: Also score each model muted, and with its sound 2 s late.
        reference: The prediction that the others are compared with, and that ig is measured from.
        every: Score one frame in this many.
        seed: The seed of all that is drawn at random.
        as_json: Print JSON in place of tables.
        output: A .csv file for each video's scores, or a .json file for all but the frames.
        frames: A .csv file for each frame's scores.
    """
    from avsal import scoring
    from avsal.models import DEFAULT_MODEL

    maps = tuple(expand_patterns(maps))
    outputs = [(output, ".csv .json"), (frames, ".csv")]
    check_outputs(outputs, [video, *gaze.inputs, *maps, *inputs.files, *model.names])
    chosen = model.several([] if maps else [DEFAULT_MODEL])
    with progress_bar(video.name, 1) as progress:
        result = scoring.evaluate(
            video, gaze.files, chosen, maps=maps, protocol=protocol, metrics=metric, baselines=baselines,
            sound_check=sound_check, reference=reference, every=every, seed=seed, subset=subset, reading=gaze.reading,
            blur=blur, screen_width=screen.screen_width, distance=screen.distance,
            scheduler=scheduler, threads=model.threads, progress=progress, **inputs.keywords,
        )  # fmt: skip
    if output:
        result.save(output)
    if frames:
        result.save(frames, frames=True)
    print(result.to_json() if as_json else result)
    return int(bool(result.failed))
