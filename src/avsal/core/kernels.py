"""Compiling, with Numba, the few loops that no library has."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(*, fastmath: bool | set[str] = False, inline: bool = False) -> Callable[[Function], Function]:
    """Decorate a loop to be compiled on first use. It releases the interpreter's lock, and divides as NumPy does.

    The machine code is cached beside the package, or else in the user's cache folder. Where neither can be written,
    as in a read-only container, each process compiles afresh; `NUMBA_CACHE_DIR` can name a folder to spare it that.

    Args:
        fastmath: whether the compiler may reorder arithmetic, or which of LLVM's liberties it may take.
        inline: for a small function that other kernels call in their loops.
    """
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath, "inline": "always" if inline else "never"}

    def decorate(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # Numba found no folder that it can write
            return cast(Function, numba.njit(**options)(function))

    return decorate
