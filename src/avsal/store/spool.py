"""Reading a stream of maps in any order, by keeping what it has given in a temporary file."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from itertools import count

import numpy as np

from avsal.store.stream import MapBlock, MapStream


class Spool:
    """Runs one pass, and only as far as it has been asked to."""

    def __init__(self, stream: MapStream) -> None:
        self._stream = stream
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the spool)
        weakref.finalize(self, self._file.close)
        self._restart()

    def take(self, frames: slice) -> np.ndarray:
        """The maps from `frames.start` to `frames.stop`, or as many of them as there are."""
        while self._edges[-1] < frames.stop and self._advance():
            pass
        wanted = max(min(frames.stop, self._edges[-1]) - frames.start, 0)
        maps = np.empty((wanted, *self._stream.map_shape), np.float32)
        self._file.seek(frames.start * maps.itemsize * maps.shape[1] * maps.shape[2])
        self._file.readinto(maps.reshape(-1).data)
        return maps

    def blocks(self) -> Iterator[MapBlock]:
        for index in count():
            if index == len(self._times) and not self._advance():
                return
            yield MapBlock(self._times[index], self.take(slice(self._edges[index], self._edges[index + 1])))

    def _restart(self) -> None:
        self._rest = self._stream.blocks()
        self._edges = [0]  # of the blocks so far, in frames
        self._times: list[np.ndarray | None] = []
        self._file.truncate(0)

    def _advance(self) -> bool:
        try:
            block = next(self._rest, None)
            if block is not None:
                self._file.seek(0, os.SEEK_END)
                self._file.write(np.ascontiguousarray(block.maps, np.float32).data)
                self._edges.append(self._edges[-1] + len(block.maps))
                self._times.append(block.times)
        except BaseException:
            self._restart()  # a pass that failed would look like one that has ended
            raise
        return block is not None
