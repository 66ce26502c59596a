"""Loading networks into ONNX Runtime."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

from avsal.core.errors import AvsalError
from avsal.core.files import check_input
from avsal.core.memory import raise_if_out_of_memory

MOST_SESSIONS = 12  # all of ours, and a few others
FATAL_ONLY = 4  # ONNX Runtime's level of logging; its errors are raised as well
_loading = threading.Lock()


def session(path: Path) -> Any:
    """ONNX Runtime's session for a file, on one thread. Any thread may run it."""
    check_input(path)
    with _loading:
        return _load(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=MOST_SESSIONS)
def _load(path: Path, _changed: int) -> Any:
    """The file's time of change is part of the cache's key, so a network that is exported again is read again."""
    import onnxruntime

    # Some Windows builds ignore ORT_DISABLE_TELEMETRY, and a program may have loaded this before avsal set it.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would hold a second set of buffers, and saves no time here
    options.enable_cpu_mem_arena = False  # nor does keeping each network's memory between its runs
    options.log_severity_level = FATAL_ONLY
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise_if_out_of_memory(error)
        raise AvsalError(f"{path}: is not a network that ONNX Runtime can load; export it again") from error
