"""The commands that make maps and tables."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from avsal.cli.options import DEFAULT_INPUT, InputOptions, ModelName, Output, Scheduler, Settings, Threads, choose_model
from avsal.cli.progress import progress_bar


def predict(
    video: Path,
    /,
    *,
    output: Annotated[Path | None, Output] = None,
    model: ModelName = "full",
    settings: Settings = (),
    threads: Threads = None,
    inputs: InputOptions = DEFAULT_INPUT,
) -> None:
    """Write a saliency map for each frame.

    Args:
        video: A video, an image, or a folder of frames.
        output: A .h5, .npy or .mp4 file, or a folder for PNGs. VIDEO_STEM.h5 by default.
    """
    from avsal.api import prediction

    source = inputs.open(video)
    saliency = prediction.predict(source, choose_model(model, settings), threads=threads)
    with progress_bar(video.name, source.info.duration) as progress:
        written = saliency.save(output or Path(f"{video.absolute().stem}.h5"), progress=progress)
    print(written)


def fuse(
    video: Path,
    /,
    *,
    maps: Path,
    output: Annotated[Path, Output],
    rho: float | None = None,
    model: ModelName = "mms",
    settings: Settings = (),
    threads: Threads = None,
    inputs: InputOptions = DEFAULT_INPUT,
) -> None:
    """Add sound to any model's maps, by late fusion with MMS.

    Args:
        video: The video that the maps were made from.
        maps: One map for each frame: .h5, .npy, a video, or a folder of images.
        output: A .h5, .npy or .mp4 file, or a folder for PNGs.
        rho: The power that the product is raised to; fitted by default.
    """
    from avsal.api import late_fusion

    source = inputs.open(video)
    fused = late_fusion.fuse(source, maps, choose_model(model, settings), rho=rho, threads=threads)
    with progress_bar(video.name, source.info.duration) as progress:
        written = fused.save(output, progress=progress)
    print(written)


def speakers(
    video: Path,
    /,
    *,
    output: Annotated[Path, Output],
    model: Annotated[str, Parameter(name=["--model", "-m"])] = "full",
    settings: Settings = (),
    threads: Threads = None,
    inputs: InputOptions = DEFAULT_INPUT,
) -> None:
    """Find the faces, and who speaks when.

    Args:
        video: A video.
        output: A .csv file for each frame's faces, or a .rttm file for the turns.
        model: full goes by lip synchrony; conversation by the paper's diarization.
    """
    from avsal.api import speaker_tables

    source = inputs.open(video)
    found = speaker_tables.speakers(source, choose_model(model, settings), threads=threads)
    with progress_bar(video.name, source.info.duration) as progress:
        written = found.save(output, progress=progress)
    print(written)


def batch(
    folder: Path,
    /,
    *,
    output: Annotated[Path, Output],
    model: ModelName = "full",
    format: Literal["h5", "npy"] = "h5",
    settings: Settings = (),
    mute: bool = False,
    keep_partial: bool = False,
    scheduler: Scheduler = None,
    threads: Threads = None,
) -> int:
    """Write maps for every video in a folder. A rerun skips what is finished.

    Args:
        folder: Searched with its subfolders.
        output: The folder for the maps.
        format: Of the maps.
        mute: Ignore the sound.
        keep_partial: If a video is damaged, keep what comes before the damage.
    """
    from avsal.api import batches

    with progress_bar(folder.name, 1) as progress:
        summary = batches.batch(
            folder, output, choose_model(model, settings), format=format, mute=mute, keep_partial=keep_partial,
            scheduler=scheduler, threads=threads, progress=progress,
        )  # fmt: skip
    print(summary)
    return int(bool(summary.failed))


def models(name: str | None = None, /) -> None:
    """List the models, or one model's parameters.

    Args:
        name: The model whose parameters to list.
    """
    from dataclasses import fields

    from avsal.models import MODELS, model_class

    for kind in map(model_class, [name] if name else MODELS):
        print(f"{kind.name:14}{str(kind.__doc__).splitlines()[0]}")
        for field in (field for field in fields(kind) if name and field.metadata):
            choices = f": {', '.join(field.metadata['choices'])}" if field.metadata["choices"] else ""
            setting = f"{field.name}={field.default}"
            print(f"  {setting:32}{field.metadata['origin']:8}{field.metadata['help']}{choices}")
