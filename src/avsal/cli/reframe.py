"""`reframe` and `batch`, which share the options of cropping."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from avsal.cli.options import DEFAULT_INPUT, DEFAULT_MODEL_OPTIONS, InputOptions, ModelOptions, Output, Scheduler
from avsal.cli.progress import progress_bar
from avsal.core.errors import AvsalError


@Parameter(name="*", group="Reframing")
@dataclass(frozen=True, kw_only=True)
class ReframeOptions:
    aspect: str | None = None
    "The crop's width:height. By default that of --size, or else 9:16."
    size: str | None = None
    "The output's size in pixels, such as 1080x1920. By default the crop's own."
    fit: Literal["crop", "auto", "stack", "pad"] | None = None
    """crop, the default, fills the output with one crop. auto stacks two people who talk, or a slide and its presenter,
    and shows other shots wider if their subject does not fit. stack also stacks any two people. pad shows the whole
    picture throughout."""
    follow: str | None = None
    "A person to keep wherever they are in view: a number from the sheet of `avsal speakers`, or a name from --people."
    zoom: float | None = None
    "The most that a small speaker may be enlarged, such as 2."
    hold: float | None = None
    "The least seconds between a jump and the next, or a cut; 1.2 by default."
    captions: str | None = None
    """Captions to burn in: an SRT or WebVTT file; an ending such as .srt, for the file beside the video; or the number
    of a subtitle track, from 1."""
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

    if not output and not path:
        output = Path(video.absolute().stem + Reframing.ending)
    with inputs.working_on(video, model.threads) as (source, progress):
        reframe(
            source, output, model.one_if_given(), maps=maps, path=path, from_path=from_path, threads=model.threads,
            progress=progress, **vars(reframing),
        )  # fmt: skip
    print(*filter(None, (path, output)), sep="\n")


def batch(
    folder: Path,
    /,
    *,
    output: Annotated[Path, Output],
    format: Literal["h5", "npy"] | None = None,
    reframe: bool = False,
    people: Path | None = None,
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
        people: A table of video,person,name, for --follow.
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
            people=people, mute=mute, keep_partial=keep_partial, scheduler=scheduler, threads=model.threads,
            progress=progress,
        )  # fmt: skip
    print(summary)
    return 1 if summary.failed else 0
