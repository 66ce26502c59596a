"""NumPy's format, and plain arrays: (frames, height, width) with no times."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.memory import raise_if_out_of_memory
from avsal.store.stream import MapBlock, MapStream, stored_stream


def write(path: Path, blocks: Iterable[MapBlock], _provenance: object) -> None:
    count = 0
    with path.open("wb") as file:
        for _, maps in blocks:
            count += len(maps)
            # NumPy pads the header so that the first axis can grow in place.
            file.seek(0)
            header = {"descr": "<f4", "fortran_order": False, "shape": (count, *maps.shape[1:])}
            np.lib.format.write_array_header_1_0(file, header)
            file.seek(0, os.SEEK_END)
            file.write(np.ascontiguousarray(maps, "<f4").data)


def read(path: Path) -> MapStream:
    def mapped() -> np.ndarray:
        with suppress(ValueError, OSError):
            return _as_stack(np.lib.format.open_memmap(path, "r"), str(path))
        # Windows calls a short file a lack of memory. If memory really is short, mapping what is there fails too.
        try:
            np.memmap(path, np.uint8, "r")
        except OSError as error:
            raise_if_out_of_memory(error)
        raise AvsalError(f"{path}: is not a complete .npy file of numbers; save it again")

    # Mapping each block afresh keeps the pages already read out of this process's memory.
    return replace(stored_stream(str(path), lambda frames: mapped()[frames], mapped().shape), inputs=[path])


def from_array(array: np.ndarray, name: str) -> MapStream:
    stack = _as_stack(array, name)
    return stored_stream(name, stack.__getitem__, stack.shape)


def _as_stack(array: np.ndarray, name: str) -> np.ndarray:
    if array.ndim not in (2, 3) or array.size == 0 or array.dtype.kind not in "buif":
        raise AvsalError(f"{name}: holds {array.dtype} of shape {array.shape}; give numbers as (frames, height, width)")
    return array[None] if array.ndim == 2 else array
