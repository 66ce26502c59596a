"""Cropping a video to another aspect."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike, atomic_output, check_outputs
from avsal.media.encode import VideoWriter
from avsal.media.geometry import resize
from avsal.media.planes import even, upright_planes
from avsal.media.source import Source, Video, open_source
from avsal.models import DEFAULT_MODEL, Model, get_model
from avsal.render.crop_path import CropPath, parse_aspect, plan_path, read_path


def reframe(
    video: Video | Source,
    output: PathLike | None = None,
    model: str | Model = DEFAULT_MODEL,
    *,
    aspect: str | float = "9:16",
    path: PathLike | None = None,
    from_path: PathLike | None = None,
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
    **inputs: Any,
) -> CropPath:
    """Crop to `aspect`, keeping as much attention as a camera operator could.

    Args:
        output: an .mp4 file to render, at full resolution and with the sound.
        path: a .csv file for the crop of each frame.
        from_path: such a file, perhaps edited, to use in place of a model and `aspect`.
        progress: is told the seconds done, which run through the video once to plan and once to render.
        inputs: `predict`'s options for the video and its sound.

    Returns:
        The crop path: `times`, and `boxes` as left, top, width and height.
    """
    source = open_source(video, **inputs)
    if path and from_path:
        raise AvsalError("--path writes a crop path and --from-path reads one; give one of them")
    check_outputs([(output, ".mp4"), (path, ".csv")], [*source.inputs, from_path])
    if from_path:
        crops = read_path(Path(from_path), source)
    else:
        crops = plan_path(source, get_model(model), parse_aspect(aspect, source), threads, progress)
    if path:
        crops.save(Path(path))
    if output:
        _render(source, crops, Path(output), progress)
    return crops


def _render(source: Source, crops: CropPath, output: Path, progress: Callable[[float], None] | None) -> None:
    """At the size that most frames are cropped to; the others are scaled to it."""
    sizes, counts = np.unique(crops.boxes[:, 2:], axis=0, return_counts=True)
    width, height = map(even, sizes[counts.argmax()])
    with atomic_output(output) as temporary, VideoWriter(temporary, source, origin=source.info.start) as writer:
        for planes in upright_planes(source, keep_depth=True):
            left, top, wide, tall = crops.at(planes.time)
            arrays = []
            for array, step in zip(planes.arrays, (1, 2, 2), strict=True):
                rows, columns = even(tall) // step, even(wide) // step
                y, x = min(top // step, len(array) - rows), min(left // step, array.shape[1] - columns)
                crop, shape = array[y : y + rows, x : x + columns], (height // step, width // step)
                arrays.append(crop if crop.shape == shape else resize(crop, shape))
            writer.write(planes.time, planes.to_frame(arrays))
            if progress:
                progress(planes.time - source.info.start)
