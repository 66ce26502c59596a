"""Compiling, with Numba, the few loops that no library has."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numba
import numpy as np

ROOM_FOR_BLAS = 2**27  # bytes

# Numba loads SciPy's BLAS with the first kernel. If a limit on memory leaves no room for its buffer, that library tries
# again for ever, and no signal stops it. So load it now, just after a request for more room, which raises MemoryError.
np.empty(ROOM_FOR_BLAS, np.uint8)
importlib.import_module("scipy.linalg")


def kernel[Function: Callable[..., Any]](
    *, fastmath: bool | set[str] = False, inline: bool = False
) -> Callable[[Function], Function]:
    """Decorate a loop to be compiled on first use. It releases the interpreter's lock, and divides as NumPy does.

    The machine code is cached beside the package, or else in the user's cache folder. Where neither can be written,
    as in a read-only container, each process compiles afresh; `NUMBA_CACHE_DIR` can name a folder to spare it that.

    Args:
        fastmath: whether the compiler may reorder arithmetic, or which of LLVM's liberties it may take.
        inline: for a small function that other kernels call in their loops.
    """
    compiled = partial(
        numba.njit, nogil=True, error_model="numpy", fastmath=fastmath, inline="always" if inline else "never"
    )

    def decorate(function: Function) -> Function:
        try:
            return cast(Function, compiled(function, cache=True))
        except RuntimeError:  # Numba found no folder that it can write
            return cast(Function, compiled(function))

    return decorate
