"""The commands that make maps and tables."""

from pathlib import Path
from typing import Annotated

from avsal.cli.options import DEFAULT_INPUT, InputOptions, ModelName, Output, Settings, Threads, choose_model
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
    from avsal import prediction

    source = inputs.open(video)
    saliency = prediction.predict(source, choose_model(model, settings), threads=threads)
    with progress_bar(video.name, source.info.duration) as progress:
        print(saliency.save(output or Path(f"{video.absolute().stem}.h5"), progress=progress))


def models(name: str | None = None, /) -> None:
    """List the models, or one model's parameters.

    Args:
        name: The model whose parameters to list.
    """
    from dataclasses import fields

    from avsal.models import MODELS, model_class

    for kind in map(model_class, [name] if name else MODELS):
        print(f"{kind.name:14}{str(kind.__doc__).splitlines()[0]}")
        for field in fields(kind) if name else ():
            choices = f": {', '.join(field.metadata['choices'])}" if field.metadata["choices"] else ""
            setting = f"{field.name}={field.default}"
            print(f"  {setting:32}{field.metadata['origin']:8}{field.metadata['help']}{choices}")
