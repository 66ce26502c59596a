"""Our own format: plain HDF5 with the standard shuffle and deflate filters. docs/formats.md describes it."""

import json
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.memory import raise_if_out_of_memory
from avsal.store.stream import MapBlock, MapStream, stored_stream

FORMAT_VERSION = 1
_HALF_OF_LAST_KEPT_BIT = 0x8000
_JSON_ATTRIBUTES = ("parameters", "input")


def write(path: Path, blocks: Iterable[MapBlock], provenance: Mapping[str, Any]) -> None:
    import h5py

    times = []
    # Through a Python file, a full disk is an ordinary OSError. On a thread of its own, HDF5 is never interrupted
    # by Ctrl-C in the middle of a call, and compresses while the next clip is decoded.
    with path.open("w+b") as raw, ThreadPoolExecutor(1, "avsal-store") as writer:
        pending = opening = writer.submit(h5py.File, raw, "w")
        try:
            for block in blocks:
                pending.result()
                pending = writer.submit(_append, opening.result(), block.maps)
                if block.times is not None:
                    times.append(block.times)
            pending.result()
            writer.submit(_describe, opening.result(), times, provenance).result()
        finally:
            writer.submit(lambda: opening.result().close()).result()


def _append(file: Any, maps: np.ndarray) -> None:
    shape = maps.shape[1:]
    if "maps" not in file:
        file.create_dataset(
            "maps", (0, *shape), "<f4", maxshape=(None, *shape), chunks=(1, *shape), shuffle=True, compression=1
        )
    dataset = file["maps"]
    done = len(dataset)
    dataset.resize(done + len(maps), axis=0)
    for index, chunk in enumerate(_compressed(maps), done):
        dataset.id.write_direct_chunk((index, 0, 0), chunk)


def _describe(file: Any, times: list[np.ndarray], provenance: Mapping[str, Any]) -> None:
    if times:
        file["times"] = np.concatenate(times)
    for name, value in provenance.items():
        file.attrs[name] = json.dumps(value, default=str) if name in _JSON_ATTRIBUTES else value
    file.attrs["format_version"] = FORMAT_VERSION


def _compressed(maps: np.ndarray) -> Iterator[bytes]:
    """Round to 8 significant bits, then do HDF5's two filters with a deflate several times as fast as its own."""
    from isal import isal_zlib

    # The shuffle filter stores each of a number's four bytes in a plane of its own. The two lowest stay zero.
    planes = np.zeros((4, maps[0].size), np.uint8)
    for one in maps:
        bits = np.ascontiguousarray(one, "<f4").view("<u4").ravel()
        kept = (bits + _HALF_OF_LAST_KEPT_BIT) >> 16
        planes[2], planes[3] = kept, kept >> 8
        yield isal_zlib.compress(planes, 1)


def read(path: Path) -> MapStream:
    def read_range(frames: slice) -> np.ndarray:
        with _opened(path) as file:
            return file["maps"][frames]

    with _opened(path) as file:
        provenance = {
            name: json.loads(value) if name in _JSON_ATTRIBUTES else value for name, value in file.attrs.items()
        }
        if provenance.pop("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise AvsalError(f"{path}: was written by a newer avsal; upgrade to read it")
        count, height, width = file["maps"].shape
        times = file["times"][:] if "times" in file else None
        if count == 0 or (times is not None and len(times) != count):
            raise ValueError("maps and times do not pair up")
    stream = stored_stream(str(path), read_range, (count, height, width), times)
    return replace(stream, provenance=provenance, inputs=[path])


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            yield file
    except (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise_if_out_of_memory(error)
        raise AvsalError(
            f"{path}: is damaged, or has no `maps` of (frames, height, width); write it again with `avsal predict`"
        ) from error
