"""Maps as pictures, 8 bits with each map's peak at white: a grey video, or a folder of PNGs."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.files import number_in, numbered_images
from avsal.core.maps import to_bytes
from avsal.core.outputs import PARTIAL
from avsal.media.source import open_source
from avsal.media.write.grey_video import read_grey, write_grey
from avsal.store.stream import Block, MapStream, as_densities, stored_stream


def write_video(path: Path, blocks: Iterable[Block], provenance: Mapping[str, Any]) -> None:
    def frames() -> Iterator[tuple[float, np.ndarray]]:
        for times, maps in blocks:
            if times is None:
                raise AvsalError("these maps have no times, which a video needs; save them as .h5, .npy or a folder")
            yield from zip(times, to_bytes(maps), strict=True)

    write_grey(path, frames())


def read_video(path: Path) -> MapStream:
    source = open_source(path, mute=True)

    def blocks() -> Iterator[Block]:
        for time, grey in read_grey(source):
            yield Block(np.array([time]), as_densities(grey[None], str(path)))

    shape = source.height, source.width
    return MapStream(name=str(path), blocks=blocks, map_shape=shape, times=lambda: source.times, inputs=[path])


def check_replaceable(folder: Path) -> None:
    others = (path for path in (folder.iterdir() if folder.is_dir() else ()) if path.suffix != PARTIAL)
    if not all(re.fullmatch(r"map_\d{6,}\.png", path.name) for path in others):
        raise AvsalError(f"{folder}: holds files other than earlier maps; choose a new or empty folder")


def write_folder(folder: Path, blocks: Iterable[Block]) -> None:
    for number, image in enumerate((image for _, maps in blocks for image in to_bytes(maps)), 1):
        (folder / f"map_{number:06d}.png").write_bytes(cv2.imencode(".png", image)[1].data)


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
