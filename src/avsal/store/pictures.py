"""Maps as pictures, 8 bits with each map's peak at white: a grey video, or a folder of PNGs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.files import number_in, numbered_images
from avsal.core.maps import to_bytes
from avsal.core.outputs import PARTIAL, atomic_folder
from avsal.media.planes import Planes, upright_greys
from avsal.media.source import open_source
from avsal.media.write.video import write_video
from avsal.store.stream import MapBlock, MapStream, as_densities, stored_stream

_CRF = 1  # nearly lossless
_THREADS = 1  # maps are small, and the run's own threads are busy making or using them


def write_grey_video(path: Path, blocks: Iterable[MapBlock], _provenance: object) -> None:
    def frames() -> Iterator[Planes]:
        for times, maps in blocks:
            if times is None:
                raise AvsalError("these maps have no times, which a video needs; save them as .h5, .npy or a folder")
            yield from map(Planes.from_grey, times, to_bytes(maps), strict=True)

    write_video(path, frames(), Context(_THREADS), crf=_CRF)


def read_grey_video(path: Path) -> MapStream:
    source = open_source(path, mute=True)

    def blocks() -> Iterator[MapBlock]:
        for time, grey in upright_greys(source, Context(_THREADS)):
            yield MapBlock(np.array([time]), as_densities(grey[None], str(path)))

    shape = source.height, source.width
    return MapStream(name=str(path), blocks=blocks, map_shape=shape, times=lambda: source.times, inputs=[path])


def write_folder(folder: Path, blocks: Iterable[MapBlock], inputs: Iterable[Path]) -> None:
    _check_replaceable(folder)
    with atomic_folder(folder, inputs) as temporary:
        for number, image in enumerate((image for _, maps in blocks for image in to_bytes(maps)), 1):
            (temporary / f"map_{number:06d}.png").write_bytes(cv2.imencode(".png", image)[1].data)
        _check_replaceable(folder)  # again: the user may have put something there meanwhile


def _check_replaceable(folder: Path) -> None:
    others = (path for path in (folder.iterdir() if folder.is_dir() else ()) if path.suffix != PARTIAL)
    if not all(re.fullmatch(r"map_\d{6,}\.png", path.name) for path in others):
        raise AvsalError(f"{folder}: holds files other than earlier maps; choose a new or empty folder")


def read_folder(folder: Path) -> MapStream:
    images = numbered_images(folder)
    if not images:
        raise AvsalError(f"{folder}: holds no images; give a folder with one numbered image for each frame")
    shape = _read_image(images[0]).shape

    def read(frames: slice) -> np.ndarray:
        return np.stack([_read_image(path, shape) for path in images[frames]])

    numbers = [number_in(image) or 0 for image in images]  # from 1
    is_sparse = numbers[0] > 0 and numbers[-1] > len(numbers) and numbers == sorted(set(numbers))
    frames = [number - 1 for number in numbers] if is_sparse else None
    return replace(stored_stream(str(folder), read, (len(images), *shape)), frames=frames, inputs=[folder, *images])


def _read_image(path: Path, shape: tuple[int, ...] | None = None) -> np.ndarray:
    data = np.fromfile(path, np.uint8)
    grey = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH) if data.size else None
    if grey is None or grey.shape != (shape or grey.shape):
        raise AvsalError(f"{path}: is not an image of the same size as the others; replace it")
    return grey
