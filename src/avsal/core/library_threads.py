"""Holding OpenCV and BLAS to one thread while avsal works, since it runs clips side by side itself.

Those libraries have only process-wide settings. So the hold is counted, and is let go whenever the caller has control.
"""

import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from typing import TypeVar

import cv2
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
_lock = threading.Lock()
_restore = ExitStack()
_holders = 0


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """The last holder to leave restores the user's settings."""
    global _holders
    with _lock:
        if _holders == 0:
            _restore.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(0)
            _restore.enter_context(_thread_pools().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _restore.close()


def single_threaded_steps(steps: Generator[Item]) -> Generator[Item]:
    """`steps`, with the libraries held while it computes and not while it is suspended."""
    with closing(steps):
        while True:
            with single_threaded_libraries():
                try:
                    item = next(steps)
                except StopIteration:
                    return
            yield item
            del item  # or it would live through the next step


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them is slow. Those that avsal uses came with NumPy and OpenCV, and so are loaded by now."""
    return ThreadpoolController()
