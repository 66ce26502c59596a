"""A stream of saliency maps, from a model or from a file."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from avsal.core.files import PathLike


class Block(NamedTuple):
    """Consecutive frames."""

    times: np.ndarray | None  # seconds; None where the format stores none
    maps: np.ndarray  # float32 (frames, height, width); each sums to 1


class Saliency:
    """One map for each frame: float32, non-negative, summing to 1.

    Nothing is computed or read until it is asked for, and each pass (a loop, `save`, `np.asarray`) starts afresh,
    in flat memory. Indexing runs one pass into a temporary file, which then serves every later use.

    Attributes:
        name: what the maps came from, for messages.
        provenance: the model, its parameters and the version that made the maps, where known.
        inputs: the files that an output must not replace.
    """

    def __init__(
        self,
        blocks: Callable[[], Iterable[Block]],
        name: str,
        *,
        provenance: Mapping[str, Any] | None = None,
        inputs: Sequence[Path] = (),
        count: int | None = None,
        times: Callable[[], np.ndarray | None] = lambda: None,
    ) -> None:
        self.name, self.provenance, self.inputs = name, dict(provenance or {}), list(inputs)
        self._blocks, self._count, self._times = blocks, count, times

    def blocks(self) -> Iterator[Block]:
        """The maps, a few seconds at a time."""
        count, times = 0, []
        for block in self._blocks():
            count += len(block.maps)
            if block.times is not None:
                times.append(block.times)
            yield block
        self._count = count
        if times:
            self.times = np.concatenate(times)

    @cached_property
    def times(self) -> np.ndarray | None:
        """Each frame's time in seconds on the container's clock; None for .npy files and folders of images."""
        return self._times()

    @property
    def shape(self) -> tuple[int, ...]:
        return self._spooled.shape

    def save(self, path: PathLike, *, progress: Callable[[float], None] | None = None) -> Path:
        """Write .h5, .npy, .mp4 or, with no ending, a folder of PNGs. `progress` is told the seconds done."""
        from avsal.store import save

        return save(self, Path(path), progress)

    def __iter__(self) -> Iterator[np.ndarray]:
        for block in self.blocks():
            yield from (one.copy() for one in block.maps)  # a view would pin the whole block

    def __len__(self) -> int:
        if self._count is None:
            self._count = sum(len(block.maps) for block in self.blocks()) if self.times is None else len(self.times)
        return self._count

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> np.ndarray:
        return np.array(self._spooled[index])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("maps are streamed, so an array of them is always a copy")
        return np.concatenate([block.maps for block in self.blocks()], dtype=dtype)

    def __repr__(self) -> str:
        return f"<Saliency of {self.name!r}, model {self.provenance.get('model', 'unknown')}>"

    def _repr_png_(self) -> bytes:
        """For notebooks: up to six maps from the first seconds."""
        import cv2

        from avsal.core.maps import to_bytes

        maps = next(self.blocks()).maps
        picks = np.linspace(0, len(maps) - 1, min(6, len(maps))).astype(int)
        strip = cv2.applyColorMap(np.hstack(list(to_bytes(maps[picks]))), cv2.COLORMAP_INFERNO)
        return cv2.imencode(".png", strip)[1].tobytes()

    @cached_property
    def _spooled(self) -> np.ndarray:
        with tempfile.TemporaryFile() as file:
            for block in self.blocks():
                file.write(block.maps.tobytes())
            file.flush()
            maps = np.memmap(file, np.float32, "r").reshape(-1, *block.maps.shape[1:])
        times = self.times
        self._blocks = lambda: array_blocks(maps, times, np.array)
        return maps


def array_blocks(maps: Any, times: np.ndarray | None, convert: Callable[[np.ndarray], np.ndarray]) -> Iterator[Block]:
    """Slice anything shaped (frames, height, width) into blocks of a few megabytes."""
    step = max(1, 2**21 // (maps.shape[1] * maps.shape[2]))
    for at in range(0, len(maps), step):
        yield Block(None if times is None else times[at : at + step], convert(maps[at : at + step]))
