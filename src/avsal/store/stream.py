"""What a model or a file must provide for its maps to be served as a `Saliency`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.maps import Shape, unit_mass

BLOCK_CELLS = 2**21  # stored maps are read in blocks of about 8 MB
BLOCK_FRAMES = 64  # in a block of maps that are gathered one by one


class MapBlock(NamedTuple):
    """Consecutive frames."""

    times: np.ndarray | None  # seconds; None where the format stores none
    maps: np.ndarray  # float32 (frames, height, width); each sums to 1


@dataclass(frozen=True, kw_only=True)
class MapStream:
    """Making one computes no map.

    Attributes:
        name: what the maps came from, for messages.
        blocks: starts a pass over the maps.
        map_shape: their height and width.
        count: their number, or None if `times` has to tell.
        times: gives each one's time in seconds, or None if the format has none.
        take: gives the maps in a range, where they can be read in any order.
        frames: the frame of each map, from 0, if not every frame has one.
        provenance: the model, its parameters and the version that made the maps, where known.
        inputs: the files that an output must not replace.
    """

    name: str
    blocks: Callable[[], Iterator[MapBlock]]
    map_shape: Shape
    count: int | None = None
    times: Callable[[], np.ndarray | None] = lambda: None
    take: Callable[[slice], np.ndarray] | None = None
    frames: Sequence[int] | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict)
    inputs: Sequence[Path] = ()


def stored_stream(
    name: str, read: Callable[[slice], np.ndarray], shape: tuple[int, ...], times: np.ndarray | None = None
) -> MapStream:
    """For maps of `shape` (frames, height, width), of which `read` gives any range at any scale."""
    count, height, width = shape
    step = max(1, BLOCK_CELLS // (height * width))

    def take(frames: slice) -> np.ndarray:
        return as_densities(read(frames), name)

    def blocks() -> Iterator[MapBlock]:
        for at in range(0, count, step):
            frames = slice(at, min(at + step, count))
            yield MapBlock(None if times is None else times[frames], take(frames))

    return MapStream(name=name, blocks=blocks, map_shape=(height, width), count=count, times=lambda: times, take=take)


def as_densities(maps: np.ndarray, name: str) -> np.ndarray:
    """Anyone's maps (frames, height, width) as float32 that sums to 1 in each frame."""
    values = np.asarray(maps, np.float32)
    if not (values.min() >= 0 and np.isfinite(values.max())):
        raise AvsalError(f"{name}: has negative or non-finite values; give maps from 0 up (exponentiate log densities)")
    return unit_mass(values)
