"""Maps as pictures, 8 bits with each map's peak at white: a grey video, or a folder of PNGs."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.files import numbered_images
from avsal.core.maps import to_bytes
from avsal.media.grey_video import read_grey, write_grey
from avsal.media.source import open_source
from avsal.store.npy import as_densities
from avsal.store.saliency import Block, Saliency


def write_video(path: Path, blocks: Iterable[Block], provenance: Mapping[str, Any]) -> None:
    def frames() -> Iterator[tuple[float, np.ndarray]]:
        for times, maps in blocks:
            if times is None:
                raise AvsalError("these maps have no times, which a video needs; save them as .h5, .npy or a folder")
            yield from zip(times, to_bytes(maps), strict=True)

    write_grey(path, frames())


def read_video(path: Path) -> Saliency:
    source = open_source(path, mute=True)

    def blocks() -> Iterator[Block]:
        for time, grey in read_grey(source):
            yield Block(np.array([time]), as_densities(grey[None], str(path)))

    return Saliency(blocks, str(path), inputs=[path], times=lambda: source.times)


def check_replaceable(folder: Path) -> None:
    if folder.is_dir() and not all(re.fullmatch(r"map_\d{6,}\.png", path.name) for path in folder.iterdir()):
        raise AvsalError(f"{folder}: holds files other than earlier maps; choose a new or empty folder")


def write_folder(folder: Path, blocks: Iterable[Block], provenance: Mapping[str, Any]) -> None:
    for number, image in enumerate((image for _, maps in blocks for image in to_bytes(maps)), 1):
        (folder / f"map_{number:06d}.png").write_bytes(cv2.imencode(".png", image)[1].data)


def read_folder(folder: Path) -> Saliency:
    images = numbered_images(folder)
    if not images:
        raise AvsalError(f"{folder}: holds no images; give a folder with one numbered image for each frame")

    def blocks() -> Iterator[Block]:
        shape = None
        for path in images:
            data = np.fromfile(path, np.uint8)
            grey = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH) if data.size else None
            if grey is None or grey.shape != (shape := shape or grey.shape):
                raise AvsalError(f"{path}: is not an image of the same size as the others; replace it")
            yield Block(None, as_densities(grey[None], str(path)))

    return Saliency(blocks, str(folder), inputs=[folder, *images], count=len(images))
