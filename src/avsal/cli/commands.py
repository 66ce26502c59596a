"""The commands that make maps and tables."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, cast

from avsal.cli.options import DEFAULT_INPUT, DEFAULT_MODEL_OPTIONS, InputOptions, ModelOptions, Output
from avsal.cli.progress import progress_bar


def predict(
    video: Path,
    /,
    *,
    output: Annotated[Path | None, Output] = None,
    model: ModelOptions = DEFAULT_MODEL_OPTIONS,
    inputs: InputOptions = DEFAULT_INPUT,
) -> None:
    """Write a saliency map for each frame.

    Args:
        video: A video, an image, or a folder of frames.
        output: A .h5, .npy or .mp4 file, or a folder for PNGs. VIDEO_STEM.h5 by default.
    """
    from avsal.api import prediction

    with inputs.working_on(video, model.threads) as (source, progress):
        saliency = prediction.predict(source, model.one(), threads=model.threads)
        written = saliency.save(output or Path(f"{video.absolute().stem}.h5"), progress=progress)
    print(written)


def fuse(
    video: Path,
    /,
    *,
    maps: Path,
    output: Annotated[Path, Output],
    rho: float | None = None,
    model: ModelOptions = DEFAULT_MODEL_OPTIONS,
    inputs: InputOptions = DEFAULT_INPUT,
) -> None:
    """Add sound to any model's maps, by late fusion with those of mms.

    Args:
        video: The video that the maps were made from.
        maps: One map for each frame: .h5, .npy, a video, or a folder of images.
        output: A .h5, .npy or .mp4 file, or a folder for PNGs.
        rho: The power that the product is raised to; fitted by default.
    """
    from avsal.api import late_fusion

    with inputs.working_on(video, model.threads) as (source, progress):
        fused = late_fusion.fuse(source, maps, model.one(late_fusion.FUSED_MODEL), rho=rho, threads=model.threads)
        written = fused.save(output, progress=progress)
    print(written)


def speakers(
    video: Path,
    /,
    *,
    output: Annotated[Path, Output],
    model: ModelOptions = DEFAULT_MODEL_OPTIONS,
    inputs: InputOptions = DEFAULT_INPUT,
) -> None:
    """Find the faces, who is who, and who speaks when.

    full goes by lip synchrony, and conversation by its paper's diarization.

    Args:
        video: A video.
        output: A .csv file for each frame's faces, a .rttm file for the turns, or a .png sheet of the people.
    """
    from avsal.api import speaker_tables

    with inputs.working_on(video, model.threads) as (source, progress):
        found = speaker_tables.speakers(source, model.one(), threads=model.threads)
        written = found.save(output, progress=progress)
    print(written)


def shots(
    video: Path,
    /,
    *,
    output: Annotated[Path, Output],
    start: str | None = None,
    end: str | None = None,
    fps: float | None = None,
    keep_partial: bool = False,
    threads: int | None = None,
) -> None:
    """List the shots, and whether each begins with a cut or with a dissolve, a fade or a wipe.

    Args:
        video: A video, or a folder of frames.
        output: A .csv file.
        start: Begin this long after the file's start, as a player counts it: 65.5 or 1:05.5.
        end: Stop this long after the file's start.
        fps: Frames a second, where VIDEO is a folder of frames.
        keep_partial: If the video is damaged, keep what comes before the damage.
        threads: How many cores to use; all by default.
    """
    from avsal.api import shot_tables

    found = shot_tables.shots(video, start=start, end=end, fps=fps, keep_partial=keep_partial, threads=threads)
    with progress_bar(video.name, found.source.stated_length) as progress:
        written = found.save(output, progress=progress)
    print(written)


def models(name: str | None = None, /) -> None:
    """List the models, or one model's parameters.

    Args:
        name: The model, or the file from `avsal fit`, whose parameters to list.
    """
    from avsal.models import MODELS, get_model

    for model in map(get_model, [name] if name else MODELS):
        print(f"{model.name:14}{str(model.__doc__).splitlines()[0]}")
        parameters = [field for field in fields(cast(Any, model)) if field.metadata] if name else []
        for field in parameters:
            choices = f": {', '.join(field.metadata['choices'])}" if field.metadata["choices"] else ""
            setting = f"{field.name}={getattr(model, field.name)}"
            print(f"  {setting:32}{field.metadata['origin']:8}{field.metadata['help']}{choices}")
