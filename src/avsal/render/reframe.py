"""Cropping a video to another aspect."""

from pathlib import Path
from typing import Unpack

import numpy as np

from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.library_threads import single_threaded_libraries
from avsal.core.outputs import atomic_output, check_outputs
from avsal.media.encode import VideoWriter
from avsal.media.geometry import resize
from avsal.media.planes import SUBSAMPLING, even, upright_planes
from avsal.media.source import Inputs, Source, Video, open_source
from avsal.models import DEFAULT_MODEL, ModelLike, get_model
from avsal.render.crop_path import CropPath, parse_aspect, read_path
from avsal.render.crop_plan import plan_path

DEFAULT_ASPECT = "9:16"


@single_threaded_libraries()
def reframe(
    video: Video | Source,
    output: PathLike | None = None,
    model: ModelLike | None = None,
    *,
    aspect: str | float | None = None,
    path: PathLike | None = None,
    from_path: PathLike | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **inputs: Unpack[Inputs],
) -> CropPath:
    """Crop to another aspect, keeping as much attention as a camera operator could.

    Args:
        video: whatever `predict` takes.
        output: an .mp4 file to render, at full resolution and with the sound.
        model: whose maps to follow; `full` by default.
        aspect: width over height, as "9:16", which is the default, or as a number.
        path: a .csv file for the crop of each frame.
        from_path: such a file, perhaps edited, to use in place of a model and `aspect`.
        threads: how many cores to use; all by default.
        progress: is told the seconds done, which run through the video once to plan and once to render.
        inputs: `predict`'s options for the video and its sound.

    Returns:
        The crop path: `times` in seconds, and `boxes` (frames, 4) as left, top, width and height in displayed pixels.
    """
    source, context = open_source(video, **inputs), Context.of(threads)
    if path and from_path:
        raise AvsalError("--path writes a crop path and --from-path reads one; give one of them")
    check_outputs([(output, ".mp4"), (path, ".csv")], [*source.inputs, from_path])
    ratio = parse_aspect(DEFAULT_ASPECT if aspect is None else aspect, source)
    if from_path:
        crops = read_path(Path(from_path), source)
        if aspect is not None and not crops.has_aspect(ratio):
            raise AvsalError(f"{from_path}: its crops are not {aspect}; leave out --aspect, or plan a new path")
        if model is not None or source.faces:
            context.notify(f"{from_path}: gives the crops, so no model and no faces are used")
    else:
        crops = plan_path(source, get_model(model or DEFAULT_MODEL), ratio, context, progress)
    if path:
        crops.save(Path(path))
    if output:
        _render(source, crops, Path(output), context, progress)
    return crops


def _render(source: Source, crops: CropPath, output: Path, context: Context, progress: Progress | None) -> None:
    """At the size that most frames are cropped to; the others are scaled to it."""
    sizes, counts = np.unique(crops.boxes[:, 2:], axis=0, return_counts=True)
    width, height = map(even, sizes[counts.argmax()])
    with atomic_output(output) as file, VideoWriter(file, context, source, origin=source.start) as writer:
        for planes in upright_planes(source, context, keep_depth=True):
            box = crops.at(planes.time)
            arrays = [
                _crop(array, box, step, (height // step, width // step))
                for array, step in zip(planes.arrays, SUBSAMPLING, strict=True)
            ]
            writer.write(planes.time, planes.to_frame(arrays))
            if progress:
                progress(planes.time - source.start)


def _crop(plane: np.ndarray, box: np.ndarray, step: int, shape: tuple[int, int]) -> np.ndarray:
    """The part of a plane, with one sample for each `step` pixels, that `box` covers, at `shape`."""
    left, top, width, height = box
    rows, columns = even(height) // step, even(width) // step
    y, x = min(top // step, len(plane) - rows), min(left // step, plane.shape[1] - columns)
    crop = plane[y : y + rows, x : x + columns]
    return crop if crop.shape == shape else resize(crop, shape)
