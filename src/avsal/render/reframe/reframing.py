"""Cropping a video to another aspect."""

import math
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
from avsal.media.planes import Planes, upright_planes
from avsal.media.source import Inputs, Source, Video, open_source
from avsal.media.write.video import CODECS, CRF_RANGE, write_video
from avsal.models import DEFAULT_MODEL, Model, ModelLike, get_model
from avsal.render.reframe.burnt_subtitles import first_cut_subtitle
from avsal.render.reframe.camera import USUAL_HOLD
from avsal.render.reframe.captioning import (
    Captioner,
    Captions,
    caption_file,
    caption_track,
    is_file_ending,
    open_captions,
)
from avsal.render.reframe.casting import person_called
from avsal.render.reframe.crop_path import CropPath, check_aspect, has_aspect, parse_aspect, parse_size, read_path
from avsal.render.reframe.crop_plan import plan_path
from avsal.render.reframe.framing import framed
from avsal.render.reframe.layout import FITS, Director
from avsal.render.reframe.subjects import Subjects, find_subjects
from avsal.store.saliency import Maps, Saliency, load

DEFAULT_ASPECT = "9:16"
DEPTHS = (8, 10)  # bits
LONGEST_HOLD = 3600  # seconds
MOST_ZOOM = 8


@dataclass(frozen=True, kw_only=True)
class Reframing:
    """How to reframe, for `batch`. `reframe` describes the options; None is each one's default."""

    ending: ClassVar[str] = ".reframed.mp4"

    aspect: str | float | None = None
    size: str | tuple[int, int] | None = None
    fit: str | None = None
    follow: int | str | None = None
    zoom: float | None = None
    hold: float | None = None
    captions: PathLike | int | None = None
    codec: str | None = None
    crf: float | None = None
    depth: int | None = None

    def __post_init__(self) -> None:
        for name, allowed in (("fit", FITS), ("codec", CODECS), ("depth", DEPTHS)):
            if (value := getattr(self, name)) not in (None, *allowed):
                raise AvsalError(f"--{name} {value}: is not known; choose {' or '.join(map(str, allowed))}")
        for name, (low, high) in (("hold", (0, LONGEST_HOLD)), ("zoom", (1, MOST_ZOOM)), ("crf", CRF_RANGE)):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise AvsalError(f"--{name} {value}: is out of range; give a number from {low} to {high}")
        if self.fit == "pad":
            reason = "directs the camera, and with --fit pad it never moves"
            _refuse_any(reason, hold=self.hold, follow=self.follow, zoom=self.zoom)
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

    def check_for_folder(self, model: Model) -> None:
        self._check_finds_faces(model)
        if self.captions is not None and caption_track(self.captions) is None and not is_file_ending(self.captions):
            raise AvsalError(
                f"{self.captions}: has one video's captions; give a track's number, or an ending such as .srt for the "
                "file beside each video"
            )

    def settings(self, source: Source) -> dict[str, Any]:
        file = caption_file(self.captions, source)
        version = file.stat() if file and file.is_file() else None
        return asdict(self) | {
            "caption_file": version and (version.st_size, version.st_mtime_ns),
            "people": source.people and [*source.people.names.items()],
        }

    @single_threaded_libraries()
    def write(self, source: Source, model: Model, output: Path, context: Context) -> None:
        """Plan and render."""
        captions = self.read_captions(source)
        crops, shots = self.plan(source, model, context, None)
        self.render(source, crops, shots, captions, output, context, None)

    def read_captions(self, source: Source) -> Captions | None:
        return None if self.captions is None else open_captions(self.captions, source)

    def _check_finds_faces(self, model: Model) -> None:
        if not model.finds_speakers:
            reason = f"needs faces, and the model {model.name} finds none"
            _refuse_any(reason, follow=self.follow, zoom=self.zoom, **{"fit stack": self.fit == "stack" or None})

    def plan(
        self, source: Source, guide: Model | Saliency, context: Context, progress: Progress | None
    ) -> tuple[CropPath, list[Subjects] | None]:
        """The path; and the shots, if their faces were sought."""
        check_aspect(self.ratio, source)
        if not isinstance(guide, Saliency):
            self._check_finds_faces(guide)
        analysed = source
        if self.follow is not None and source.numbers_people_afresh:  # people are numbered as they first appear
            analysed = replace(source, excerpt=replace(source.excerpt, start=-math.inf))
        shots = find_subjects(analysed, guide, context, progress)
        first_time = shots[0].times[0] if analysed is source else source.times[0]
        shots = [shot for shot in shots if shot.times[-1] >= first_time]

        follow = None if self.follow is None else person_called(self.follow, shots, source)
        hold = USUAL_HOLD if self.hold is None else self.hold
        crops = plan_path(shots, source, self.ratio, Director(self.fit or "crop", follow), hold, self.zoom)
        if (time := first_cut_subtitle(shots, np.array([0, 0, source.width, source.height]), crops)) is not None:
            context.notify(
                f"{source.name}: the crop cuts what look like subtitles in the picture, as at {time:.1f} s; "
                "--fit auto shows them whole"
            )
        return crops.since(first_time), shots if isinstance(guide, Saliency) or guide.finds_speakers else None

    def render(
        self,
        source: Source,
        crops: CropPath,
        shots: list[Subjects] | None,
        captions: Captions | None,
        output: Path,
        context: Context,
        progress: Progress | None,
    ) -> None:
        shape = (crops.size if self.size is None else parse_size(self.size))[::-1]
        frames = self._cropped_frames(source, crops, shape, context)
        if captions and captions.cues:
            frames = map(
                Captioner(captions, crops, shots or find_subjects(source, None, context, progress), shape), frames
            )
        elif captions:
            context.notify(f"{captions.name}: has no caption in this part of the video")
        with atomic_output(output) as file:
            write_video(
                file, frames, context, source, codec=self.codec or "h264", crf=self.crf,
                burnt_track=caption_track(self.captions), progress=progress,
            )  # fmt: skip

    def _cropped_frames(self, source: Source, crops: CropPath, shape: Shape, context: Context) -> Iterator[Planes]:
        for planes in upright_planes(source, context, depth=self.depth):
            rows = crops.rows_at(planes.time)
            planes = replace(planes, arrays=framed(planes, crops.boxes[rows], crops.pictures[rows], shape))
            if self.depth == 8 and planes.colours.is_hdr:
                context.notify(f"{source.name}: is HDR, which 8 bits cannot hold, so it is tone-mapped to BT.709")
                planes = planes.tone_mapped()
            yield planes


@single_threaded_libraries()
def reframe(
    video: Video | Source,
    output: PathLike | None = None,
    model: ModelLike | None = None,
    *,
    aspect: str | float | None = None,
    size: str | tuple[int, int] | None = None,
    fit: str | None = None,
    follow: int | str | None = None,
    zoom: float | None = None,
    hold: float | None = None,
    captions: PathLike | int | None = None,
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
        fit: "crop", the default, fills the output with one crop. "auto" stacks two people who talk, or a slide and its
            presenter; shows other shots wider, over a blurred fill, if their subject does not fit; and keeps subtitles
            that are in the picture. "stack" also stacks any two people. "pad" shows the whole picture throughout.
        follow: the number or the name of a person to keep, wherever they are in view.
        zoom: the most that a small speaker may be enlarged, from 1 to 8.
        hold: the least seconds between a jump and the next, or a cut; 1.2 by default.
        captions: an SRT or WebVTT file to burn in; an ending such as ".srt", for the file beside the video; or the
            number of one of its subtitle tracks, from 1.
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
        The crop path, with a row for each pane of each frame: `times` in seconds, `boxes` (rows, 4) as left, top, width
        and height in displayed pixels, and the numbers in `shots` and `panes`.
    """
    directing: dict[str, Any] = {"fit": fit, "follow": follow, "zoom": zoom, "hold": hold}
    rendering: dict[str, Any] = {"captions": captions, "codec": codec, "crf": crf, "depth": depth}
    wanted = Reframing(aspect=aspect, size=size, **directing, **rendering)
    source, context = open_source(video, threads=threads, **inputs), Context.of(threads)
    if from_path:
        _refuse_any("cannot be used with --from-path, which gives the crops", path=path, maps=maps, **directing)
    if not output:
        _refuse_any("is for a rendered video, and without -o there is none", **rendering)
    stored = None if maps is None else load(maps)
    read = [*source.inputs, from_path, caption_file(captions, source), *(() if stored is None else stored.inputs)]
    check_outputs([(output, ".mp4"), (path, ".csv")], read)
    opened_captions = wanted.read_captions(source)
    if from_path:
        crops, shots = read_path(Path(from_path), source), None
        if (aspect, size) != (None, None) and not has_aspect(crops.size, wanted.ratio):
            option = "--size" if aspect is None else "--aspect"
            raise AvsalError(f"{from_path}: its crops are not {aspect or size}; leave out {option}, or plan a new path")
        if model is not None:
            context.notify(f"{from_path}: gives the crops, so no model is used")
        if (source.faces or source.people) and captions is None:
            context.notify(f"{from_path}: gives the crops, so no faces are used")
    else:
        if stored is not None and model is not None:
            context.notify(f"{stored.name}: these maps are followed, so no model is used")
        guide = get_model(model or DEFAULT_MODEL) if stored is None else stored
        crops, shots = wanted.plan(source, guide, context, progress)
    if path:
        crops.save(Path(path), source)
    if output:
        wanted.render(source, crops, shots, opened_captions, Path(output), context, progress)
    return crops


def _refuse_any(reason: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise AvsalError(f"--{name} {reason}; leave it out")
