"""The command that crops a video to another aspect, and the options that it shares with `batch`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from avsal.cli.options import DEFAULT_INPUT, DEFAULT_MODEL_OPTIONS, InputOptions, ModelOptions, Output


@Parameter(name="*", group="Reframing")
@dataclass(frozen=True, kw_only=True)
class ReframeOptions:
    aspect: str | None = None
    "The crop's width:height. By default that of --size, or else 9:16."
    size: str | None = None
    "The output's size in pixels, such as 1080x1920. By default the crop's own."
    fit: Literal["crop", "auto", "pad"] | None = None
    """crop, the default, fills the output with picture. auto shows a shot wider, over a blurred fill, if its subject
    does not fit. pad shows the whole picture throughout."""
    hold: float | None = None
    "The least seconds between a jump and the next, or a cut; 1.2 by default."
    codec: Literal["h264", "hevc"] | None = None
    "The video codec; h264 by default."
    crf: float | None = None
    "The quality, from 0, the best and largest, to 51; 20 by default, or 23 with hevc."
    depth: Literal[8, 10] | None = None
    "Bits for each sample; as the input by default. 8 plays everywhere, and tone-maps HDR."


DEFAULT_REFRAMING = ReframeOptions()


def reframe(
    video: Path,
    /,
    *,
    output: Annotated[Path | None, Output] = None,
    maps: Path | None = None,
    path: Path | None = None,
    from_path: Path | None = None,
    reframing: ReframeOptions = DEFAULT_REFRAMING,
    model: ModelOptions = DEFAULT_MODEL_OPTIONS,
    inputs: InputOptions = DEFAULT_INPUT,
) -> None:
    """Crop to another aspect, following the speaker and whatever else draws the eye.

    Args:
        video: A video.
        output: An .mp4 file; VIDEO_STEM.reframed.mp4 unless --path is given.
        maps: Maps to follow in place of a model's.
        path: A .csv file for the crop of each frame. Without -o, nothing is rendered.
        from_path: Render the crops of this file, in place of a model's.
    """
    from avsal.render.reframe.reframing import Reframing, reframe

    output = output or (None if path else Path(video.absolute().stem + Reframing.ending))
    with inputs.working_on(video) as (source, progress):
        reframe(
            source, output, model.one_if_given(), maps=maps, path=path, from_path=from_path, threads=model.threads,
            progress=progress, **vars(reframing),
        )  # fmt: skip
    print(*filter(None, (path, output)), sep="\n")
