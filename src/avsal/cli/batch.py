"""The command that works through a folder."""

from pathlib import Path
from typing import Annotated, Literal

from avsal.cli.options import DEFAULT_MODEL_OPTIONS, ModelOptions, Output, Scheduler
from avsal.cli.progress import progress_bar
from avsal.cli.reframe import DEFAULT_REFRAMING, ReframeOptions
from avsal.core.errors import AvsalError


def batch(
    folder: Path,
    /,
    *,
    output: Annotated[Path, Output],
    format: Literal["h5", "npy"] | None = None,
    reframe: bool = False,
    mute: bool = False,
    keep_partial: bool = False,
    scheduler: Scheduler = None,
    reframing: ReframeOptions = DEFAULT_REFRAMING,
    model: ModelOptions = DEFAULT_MODEL_OPTIONS,
) -> int:
    """Write maps for every video in a folder, or reframe each. A rerun skips what is finished.

    Args:
        folder: The folder of videos. Its subfolders are searched too.
        output: The folder for the results.
        format: The file format of the maps; h5 by default.
        reframe: Write NAME.reframed.mp4 in place of maps.
        mute: Keep the model from hearing the sound.
        keep_partial: If a video is damaged, keep what comes before the damage.
    """
    from avsal.api import batches
    from avsal.render.reframe.reframing import Reframing

    given = [name for name, value in vars(reframing).items() if value is not None]
    if given and not reframe:
        raise AvsalError(f"--{given[0]} is for reframing, and this batch writes maps; add --reframe, or leave it out")
    with progress_bar(folder.name, 1) as progress:
        summary = batches.batch(
            folder, output, model.one(), format=format, reframe=Reframing(**vars(reframing)) if reframe else None,
            mute=mute, keep_partial=keep_partial, scheduler=scheduler, threads=model.threads, progress=progress,
        )  # fmt: skip
    print(summary)
    return int(bool(summary.failed))
