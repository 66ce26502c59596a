"""Writing and reading maps. The ending picks the format."""

from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike, atomic_output, check_input
from avsal.media.source import Source
from avsal.store import hdf5, npy, pictures
from avsal.store.saliency import Block, Saliency

Frame = TypeVar("Frame")
_WRITERS = {".h5": hdf5.write, ".npy": npy.write, ".mp4": pictures.write_video, "": pictures.write_folder}


def save(saliency: Saliency, path: Path, progress: Callable[[float], None] | None = None) -> Path:
    ending = "" if path.is_dir() and path.suffix.lower() not in _WRITERS else path.suffix.lower()
    if ending not in _WRITERS:
        raise AvsalError(f"{path}: unknown format; end the name in .h5, .npy or .mp4, or in nothing for PNG files")

    def blocks() -> Iterator[Block]:
        first = None
        for block in saliency.blocks():
            yield block
            if progress and block.times is not None:
                first = block.times[0] if first is None else first
                progress(float(block.times[-1] - first))

    if not ending:
        pictures.check_replaceable(path)
    with atomic_output(path, saliency.inputs, folder=not ending) as temporary:
        _WRITERS[ending](temporary, blocks(), saliency.provenance)
    return path


def load(maps: PathLike | np.ndarray | Saliency) -> Saliency:
    """Open maps, ours or anyone's: .h5, .npy, a video, a folder of numbered images, or an array.

    They may have any size and scale, and are served as float32 summing to 1.
    """
    if isinstance(maps, Saliency):
        return maps
    if isinstance(maps, np.ndarray):
        return npy.from_array(maps, "maps")
    path = Path(maps)
    if path.is_dir():
        return pictures.read_folder(path)
    check_input(path)
    return {".h5": hdf5.read, ".npy": npy.read}.get(path.suffix.lower(), pictures.read_video)(path)


def wrong_count(name: str, maps: int, frames: int, video: str) -> AvsalError:
    return AvsalError(f"{name}: has {maps} maps for the {frames} frames of {video}; give one for each frame")


def paired(frames: Iterable[Frame], saliency: Saliency, source: Source) -> Iterator[tuple[Frame, np.ndarray]]:
    """Each of something for every frame of `source`, with that frame's map. Raises if the counts differ."""
    for frame, one in zip_longest(frames, saliency):
        if frame is None or one is None:
            raise wrong_count(saliency.name, len(saliency), len(source.times), source.name)
        yield frame, one
