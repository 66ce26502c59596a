"""One budget of threads for a run. Clips are analysed side by side, so each library gets one thread."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from avsal.core.errors import AvsalError

_lock = threading.Lock()
_restore = ExitStack()
_runs = 0


def thread_budget(threads: int | None = None) -> int:
    """`threads`, or the cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise AvsalError(f"cannot work with {threads} threads or workers; give 1 or more")
    return threads


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Hold OpenCV and BLAS to one thread. Their settings are process-wide, so the last run to end restores them."""
    import cv2
    from threadpoolctl import threadpool_limits

    global _runs
    with _lock:
        if _runs == 0:
            _restore.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(0)
            _restore.enter_context(threadpool_limits(1))
        _runs += 1
    try:
        yield
    finally:
        with _lock:
            _runs -= 1
            if _runs == 0:
                _restore.close()
