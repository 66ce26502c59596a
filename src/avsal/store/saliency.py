"""A stream of saliency maps, from a model or from a file."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from avsal.core.context import Progress
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike, check_input
from avsal.core.library_threads import single_threaded_libraries
from avsal.core.maps import to_bytes
from avsal.core.outputs import atomic_output, check_closed
from avsal.store import hdf5, npy, pictures
from avsal.store.spool import Spool
from avsal.store.stream import MapBlock, MapStream

_SHOWN_IN_NOTEBOOKS = 6
_WRITERS: dict[str, Callable[..., None]] = {".h5": hdf5.write, ".npy": npy.write, ".mp4": pictures.write_grey_video}
_READERS = {".h5": hdf5.read, ".npy": npy.read}  # by ending; any other file is taken for a video


class Saliency:
    """One map for each frame: float32 (height, width), non-negative, summing to 1.

    Nothing is computed or read until it is asked for, and each pass (a loop, `save`, `np.asarray`) starts afresh,
    in flat memory. `len`, `shape` and `times` run no model. Indexing runs it as far as that frame, into a temporary
    file that then serves later uses.

    Attributes:
        name: what the maps came from, for messages.
        provenance: the model, its parameters and the version that made the maps, where known.
        inputs: the files that an output must not replace.
    """

    def __init__(self, stream: MapStream) -> None:
        self.name, self.provenance, self.inputs = stream.name, dict(stream.provenance), list(stream.inputs)
        self.stream = stream
        self._spool: Spool | None = None

    def blocks(self) -> Iterator[MapBlock]:
        """The maps, a few seconds at a time."""
        times = []
        for block in self._spool.blocks() if self._spool else self.stream.blocks():
            if block.times is not None:
                times.append(block.times)
            yield block
        if times:
            self.times = np.concatenate(times)

    @cached_property
    def times(self) -> np.ndarray | None:
        """Each frame's time in seconds on the container's clock; None for .npy files and folders of images."""
        return self.stream.times()

    @property
    def shape(self) -> tuple[int, int, int]:
        """Frames, height and width."""
        return len(self), *self.stream.map_shape

    @single_threaded_libraries()
    def save(self, path: PathLike, *, progress: Progress | None = None) -> Path:
        """Write .h5, .npy, .mp4 or, with no ending, a folder of PNGs. `progress` is told the seconds done."""

        def blocks() -> Iterator[MapBlock]:
            first = None
            for block in self.blocks():
                yield block
                if progress and block.times is not None:
                    first = block.times[0] if first is None else first
                    progress(float(block.times[-1] - first))

        path = Path(path)
        if write := _WRITERS.get(path.suffix.lower()):
            with atomic_output(path, self.inputs) as temporary:
                check_closed(path)
                write(temporary, blocks(), self.provenance)
        elif not path.suffix or path.is_dir():
            pictures.write_folder(path, blocks(), self.inputs)
        else:
            raise AvsalError(f"{path}: unknown format; end the name in .h5, .npy or .mp4, or in nothing for PNG files")
        return path

    def __iter__(self) -> Iterator[np.ndarray]:
        for block in self.blocks():
            yield from (one.copy() for one in block.maps)  # a view would pin the whole block

    def __len__(self) -> int:
        return self.stream.count if self.times is None else len(self.times)  # type: ignore[return-value]

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> np.ndarray:
        """As a NumPy array of `shape` would answer."""
        frames, *within = index if isinstance(index, tuple) and index else (index,)
        if isinstance(frames, int | np.integer):
            frame = int(frames) + len(self) if frames < 0 else int(frames)
            if frame < 0 or not len(maps := self._take(slice(frame, frame + 1))):
                raise IndexError(f"there is no frame {frames} among {len(self)}")
            return maps[(0, *within)]
        if isinstance(frames, slice) and (frames.step or 1) > 0:
            start, stop, step = frames.indices(len(self))
            return self._take(slice(start, stop))[(slice(None, None, step), *within)]
        return self._take(slice(0, len(self)))[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("maps are streamed, so an array of them is always a copy")
        with single_threaded_libraries():
            return np.concatenate([block.maps for block in self.blocks()], dtype=dtype)

    def __repr__(self) -> str:
        return f"<Saliency of {self.name!r}, model {self.provenance.get('model', 'unknown')}>"

    def _repr_png_(self) -> bytes:
        """For notebooks: a few maps from the first seconds."""
        maps = next(self.blocks()).maps
        picks = np.linspace(0, len(maps) - 1, min(_SHOWN_IN_NOTEBOOKS, len(maps))).astype(int)
        strip = cv2.applyColorMap(np.hstack(list(to_bytes(maps[picks]))), cv2.COLORMAP_INFERNO)
        return cv2.imencode(".png", strip)[1].tobytes()

    def _take(self, frames: slice) -> np.ndarray:
        if self.stream.take is None:
            self._spool = self._spool or Spool(self.stream)
            return self._spool.take(frames)
        if frames.start >= min(frames.stop, len(self)):
            return np.empty((0, *self.stream.map_shape), np.float32)
        return self.stream.take(frames)


Maps = PathLike | np.ndarray | Saliency


def load(maps: Maps) -> Saliency:
    """Open maps, ours or anyone's: .h5, .npy, a video, a folder of numbered images, or (frames, height, width).

    They may have any size and scale, and are served as float32 summing to 1.
    """
    if isinstance(maps, Saliency):
        return maps
    if isinstance(maps, np.ndarray):
        return Saliency(npy.from_array(maps, "maps"))
    path = Path(maps)
    if path.is_dir():
        return Saliency(pictures.read_folder(path))
    check_input(path)
    return Saliency(_READERS.get(path.suffix.lower(), pictures.read_grey_video)(path))
