"""Compiling, with Numba, the few loops that no library has."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
NEWEST_KNOWN_NUMBA = (0, 68)  # whose cache `_load_without_the_compiler` has been tested on
_building = threading.RLock()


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
        return cast(Function, _Kernel(function, options))

    return decorate


class _Kernel:
    """Imports Numba only when it is first called, which is while the video is already being decoded."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self._function, self._options, self._dispatcher = function, options, None

    def __call__(self, *arguments: Any) -> Any:
        return (self._dispatcher or self._build())(*arguments)

    def _build(self) -> Any:
        import numba

        with _building:
            if self._dispatcher is None:
                # The kernels that this one calls must be Numba's own objects by the time that it is compiled.
                names = self._function.__globals__
                for name in self._function.__code__.co_names:
                    if isinstance(names.get(name), _Kernel) and names[name] is not self:
                        names[name] = names[name]._build()
                dispatcher = numba.njit(**self._options)(self._function)
                with suppress(RuntimeError):  # Numba found no folder that it can write
                    dispatcher.enable_caching()
                    if numba.version_info.short <= NEWEST_KNOWN_NUMBA:
                        _load_without_the_compiler(dispatcher._cache)
                self._dispatcher = dispatcher
        return self._dispatcher


def _load_without_the_compiler(cache: Any) -> None:
    """Before it reads its cache, Numba imports all that it could compile, SciPy included. Cached code needs none of it.

    That would be the largest part of a short run's time and memory.
    """
    from numba.core.runtime import rtsys

    def load_overload(signature: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with cache._guard_against_spurious_io_errors():
            return cache._load_overload(signature, target_context)

    cache.load_overload = load_overload
