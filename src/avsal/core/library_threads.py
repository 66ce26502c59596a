"""Holding OpenCV and BLAS to one thread while avsal works, since it runs clips side by side itself.

Those libraries have only process-wide settings. So each hold is counted, and is let go as soon as that is safe.
"""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import cache

import cv2
from threadpoolctl import ThreadpoolController


class _Hold:
    """The first holder applies a limit, and the last to leave restores the user's setting."""

    def __init__(self, limit: Callable[[], AbstractContextManager[object]]) -> None:
        self._limit, self._restore, self._holders = limit, ExitStack(), 0
        self._lock = threading.RLock()  # the garbage collector may close an abandoned run at any point

    def __enter__(self) -> None:
        with self._lock:
            self._holders += 1
            if self._holders == 1:
                self._restore.enter_context(self._limit())

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._restore.close()


@contextmanager
def _one_opencv_thread() -> Iterator[None]:
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)  # not 0: a call that the user has under way on another thread would divide by it
    try:
        yield
    finally:
        cv2.setNumThreads(before)


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them is slow. Those that avsal uses came with NumPy, SciPy and OpenCV, and so are loaded by now."""
    return ThreadpoolController()


_OPENCV = _Hold(_one_opencv_thread)
_BLAS = _Hold(lambda: _thread_pools().limit(limits=1))


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Any threads that are started inside it must end inside it."""
    with _OPENCV, _BLAS:
        yield


def single_threaded_steps[Item](steps: Generator[Item], threads: int) -> Generator[Item]:
    """`steps`, with the libraries held while it computes and not while it is suspended.

    With several `threads`, though, workers go on while it is suspended. OpenCV crashes if its setting changes during
    one of their calls, so it is held until they have ended.
    """
    with _OPENCV if threads > 1 else nullcontext(), closing(steps):
        while True:
            with single_threaded_libraries():
                try:
                    item = next(steps)
                except StopIteration:
                    return
            yield item
            del item  # or it would live through the next step
