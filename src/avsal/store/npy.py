"""NumPy's format, and plain arrays: (frames, height, width) with no times."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.maps import unit_mass
from avsal.store.saliency import Block, Saliency, array_blocks


def write(path: Path, blocks: Iterable[Block], provenance: Mapping[str, Any]) -> None:
    count = 0
    with path.open("wb") as file:
        for _, maps in blocks:
            count += len(maps)
            # NumPy pads the header so that the first axis can grow in place.
            file.seek(0)
            header = {"descr": "<f4", "fortran_order": False, "shape": (count, *maps.shape[1:])}
            np.lib.format.write_array_header_1_0(file, header)
            file.seek(0, 2)
            file.write(np.ascontiguousarray(maps, "<f4").data)


def read(path: Path) -> Saliency:
    def mapped() -> np.ndarray:
        try:
            return _as_stack(np.lib.format.open_memmap(path, "r"), str(path))
        except (ValueError, OSError) as error:
            raise AvsalError(f"{path}: is not a complete .npy file of numbers; save it again") from error

    def blocks() -> Iterator[Block]:
        # Mapping each block afresh keeps the pages already read out of this process's memory.
        step = max(1, 2**21 // (height * width))
        for at in range(0, count, step):
            yield Block(None, as_densities(mapped()[at : at + step], str(path)))

    count, height, width = mapped().shape
    return Saliency(blocks, str(path), inputs=[path], count=count)


def from_array(array: np.ndarray, name: str) -> Saliency:
    stack = _as_stack(array, name)
    return Saliency(lambda: array_blocks(stack, None, partial(as_densities, name=name)), name, count=len(stack))


def _as_stack(array: np.ndarray, name: str) -> np.ndarray:
    if array.ndim not in (2, 3) or array.size == 0 or array.dtype.kind not in "buif":
        raise AvsalError(f"{name}: holds {array.dtype} of shape {array.shape}; give numbers as (frames, height, width)")
    return array[None] if array.ndim == 2 else array


def as_densities(maps: np.ndarray, name: str) -> np.ndarray:
    values = np.asarray(maps, np.float32)
    if not (values.min() >= 0 and np.isfinite(values.max())):
        raise AvsalError(f"{name}: has negative or non-finite values; give maps from 0 up (exponentiate log densities)")
    return unit_mass(values)
