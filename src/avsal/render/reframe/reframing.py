"""Cropping a video to another aspect."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Unpack

import numpy as np

from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.library_threads import single_threaded_libraries
from avsal.core.outputs import atomic_output, check_outputs
from avsal.media.geometry import Shape
from avsal.media.planes import Planes, even, upright_planes
from avsal.media.source import Inputs, Source, Video, open_source
from avsal.media.write.video import CODECS, CRF_RANGE, write_video
from avsal.models import DEFAULT_MODEL, Model, ModelLike, get_model
from avsal.render.reframe.camera import USUAL_HOLD
from avsal.render.reframe.crop_path import CropPath, check_aspect, has_aspect, parse_aspect, parse_size, read_path
from avsal.render.reframe.crop_plan import FITS, plan_path
from avsal.render.reframe.framing import framed
from avsal.render.reframe.subjects import find_subjects
from avsal.store.saliency import Maps, Saliency, load

DEFAULT_ASPECT = "9:16"
DEPTHS = (8, 10)  # bits
LONGEST_HOLD = 3600  # seconds


@dataclass(frozen=True, kw_only=True)
class Reframing:
    """How to reframe, for `batch`. `reframe` describes the options; None is each one's default."""

    ending: ClassVar[str] = ".reframed.mp4"

    aspect: str | float | None = None
    size: str | tuple[int, int] | None = None
    fit: str | None = None
    hold: float | None = None
    codec: str | None = None
    crf: float | None = None
    depth: int | None = None

    def __post_init__(self) -> None:
        for name, allowed in (("fit", FITS), ("codec", CODECS), ("depth", DEPTHS)):
            if (value := getattr(self, name)) not in (None, *allowed):
                raise AvsalError(f"--{name} {value}: is not known; choose {' or '.join(map(str, allowed))}")
        for name, (low, high) in (("hold", (0, LONGEST_HOLD)), ("crf", CRF_RANGE)):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise AvsalError(f"--{name} {value}: is out of range; give a number from {low} to {high}")
        if self.fit == "pad" and self.hold is not None:
            raise AvsalError("--hold times the camera's jumps, and with --fit pad it never moves; leave one out")
        ratio = self.ratio  # which refuses a bad aspect
        if self.size is not None and not has_aspect(parse_size(self.size), ratio):
            raise AvsalError(f"--size {self.size}: is not of --aspect {self.aspect}; give the size alone")

    @property
    def ratio(self) -> float:
        """Width over height."""
        if self.aspect is None and self.size is not None:
            width, height = parse_size(self.size)
            return width / height
        return parse_aspect(DEFAULT_ASPECT if self.aspect is None else self.aspect)

    @property
    def settings(self) -> dict[str, Any]:
        return asdict(self)

    def plan(
        self, source: Source, guide: Model | Saliency, context: Context, progress: Progress | None = None
    ) -> CropPath:
        check_aspect(self.ratio, source)
        shots = find_subjects(source, guide, context, progress, with_text=self.fit == "auto")
        return plan_path(shots, source, self.ratio, self.fit or "crop", USUAL_HOLD if self.hold is None else self.hold)

    def render(
        self, source: Source, crops: CropPath, output: Path, context: Context, progress: Progress | None = None
    ) -> None:
        with atomic_output(output) as file:
            frames = self._cropped_frames(source, crops, context)
            write_video(file, frames, context, source, codec=self.codec or "h264", crf=self.crf, progress=progress)

    def _cropped_frames(self, source: Source, crops: CropPath, context: Context) -> Iterator[Planes]:
        shape = _natural_shape(crops, source) if self.size is None else parse_size(self.size)[::-1]
        for planes in upright_planes(source, context, depth=self.depth):
            row = crops.row_at(planes.time)
            planes = replace(planes, arrays=framed(planes, crops.boxes[row], crops.pictures[row], shape))
            if self.depth == 8 and planes.colours.is_hdr:
                context.notify(f"{source.name}: is HDR, which 8 bits cannot hold, so it is tone-mapped to BT.709")
                planes = planes.tone_mapped()
            yield planes

    @single_threaded_libraries()
    def write(self, source: Source, model: Model, output: Path, context: Context) -> None:
        """Plan and render."""
        self.render(source, self.plan(source, model, context), output, context)


@single_threaded_libraries()
def reframe(
    video: Video | Source,
    output: PathLike | None = None,
    model: ModelLike | None = None,
    *,
    aspect: str | float | None = None,
    size: str | tuple[int, int] | None = None,
    fit: str | None = None,
    hold: float | None = None,
    codec: str | None = None,
    crf: float | None = None,
    depth: int | None = None,
    maps: Maps | None = None,
    path: PathLike | None = None,
    from_path: PathLike | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **inputs: Unpack[Inputs],
) -> CropPath:
    """Crop to another aspect, as a camera operator would follow the speaker and whatever else draws the eye.

    Args:
        video: whatever `predict` takes.
        output: an .mp4 file to render, with the sound tracks, subtitles, captions, chapters and tags.
        model: whose attention to follow; `full` by default.
        aspect: width over height, as "9:16" or a number. By default that of `size`, or else 9:16.
        size: the output's width and height, as "1080x1920" or a pair. By default the crop's own.
        fit: "crop", the default, fills the output with picture. "auto" shows a shot wider, over a blurred fill, if
            its subject does not fit. "pad" shows the whole picture throughout.
        hold: the least seconds between a jump and the next, or a cut; 1.2 by default.
        codec: "h264", the default, or "hevc".
        crf: the encoder's constant rate factor, from 0 to 51; lower is better and larger.
        depth: 8 or 10 bits; as the input by default. At 8, HDR is tone-mapped.
        maps: whatever `load` takes, to follow in place of a model.
        path: a .csv file for the crop of each frame.
        from_path: such a file, perhaps edited, to render in place of planning one.
        threads: how many cores to use; all by default.
        progress: is told the seconds done, which run through the video once to plan and once to render.
        inputs: `predict`'s options for the video and its sound.

    Returns:
        The crop path: `times` in seconds, `boxes` (frames, 4) as left, top, width and height in displayed pixels, and
        the number of each frame's shot in `shots`.
    """
    wanted = Reframing(aspect=aspect, size=size, fit=fit, hold=hold, codec=codec, crf=crf, depth=depth)
    source, context = open_source(video, threads=threads, **inputs), Context.of(threads)
    if from_path:
        _refuse_any("cannot be used with --from-path, which gives the crops", path=path, fit=fit, hold=hold, maps=maps)
    if not output:
        _refuse_any("is for a rendered video, and without -o there is none", codec=codec, crf=crf, depth=depth)
    stored = None if maps is None else load(maps)
    read = [*source.inputs, from_path, *(() if stored is None else stored.inputs)]
    check_outputs([(output, ".mp4"), (path, ".csv")], read)
    if from_path:
        crops = read_path(Path(from_path), source)
        if (aspect, size) != (None, None) and not has_aspect(crops.boxes[0, 2:], wanted.ratio):
            option = "--size" if aspect is None else "--aspect"
            raise AvsalError(f"{from_path}: its crops are not {aspect or size}; leave out {option}, or plan a new path")
        if model is not None or source.faces:
            context.notify(f"{from_path}: gives the crops, so no model and no faces are used")
    else:
        if stored is not None and model is not None:
            context.notify(f"{stored.name}: these maps are followed, so no model is used")
        crops = wanted.plan(source, get_model(model or DEFAULT_MODEL) if stored is None else stored, context, progress)
    if path:
        crops.save(Path(path), source)
    if output:
        wanted.render(source, crops, Path(output), context, progress)
    return crops


def _refuse_any(reason: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise AvsalError(f"--{name} {reason}; leave it out")


def _natural_shape(crops: CropPath, source: Source) -> Shape:
    """The size that most frames are cropped to. If all are shown wider, the video's long side stays as it is."""
    boxes = crops.boxes if crops.is_filled.all() else crops.boxes[~crops.is_filled]
    sizes, counts = np.unique(boxes[:, 2:], axis=0, return_counts=True)
    size = sizes[counts.argmax()]
    width, height = size * min(max(source.width, source.height) / size.max(), 1) + 0.5
    return even(height), even(width)
