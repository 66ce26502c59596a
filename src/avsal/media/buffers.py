"""Picture-sized arrays that are used again once they are dropped.

Each thread has a heap of its own, so memory that one decoding thread has filled would be no use to the next.
"""

import weakref
from collections import deque

import numpy as np


class Buffers:
    """For groups of uint8 planes that are all of the same shapes. Any thread may use it."""

    def __init__(self) -> None:
        self._free: deque[bytearray] = deque()

    def keep(self, *planes: np.ndarray) -> list[np.ndarray]:
        """Copies, in memory that goes back to the pool when the last view of them is gone."""
        try:
            memory = self._free.pop()
        except IndexError:
            memory = bytearray(sum(plane.size for plane in planes))
        whole = np.ndarray(len(memory), np.uint8, memory)
        weakref.finalize(whole, self._free.append, memory).atexit = False
        copies, at = [], 0
        for plane in planes:
            copies.append(whole[at : at + plane.size].reshape(plane.shape))
            copies[-1][:] = plane
            at += plane.size
        return copies
