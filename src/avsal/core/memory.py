"""Telling a lack of memory from bad input. Each library reports it in its own way."""

import errno

from avsal.core.errors import AvsalError

OUT_OF_MEMORY = "out of memory; close other programs, raise any limit on memory, or give fewer --threads"
_WINDOWS_ERRORS = (8, 14, 1450, 1455)  # two for memory itself, then system resources and the paging file
# What libraries say that have no type of error for it.
_PHRASES = (
    "bad_alloc",  # C++, and so ONNX Runtime and OpenCV
    "bad allocation",  # the same on Windows
    "failed to allocate",  # ONNX Runtime, OpenCV
    "allocation failed",  # HDF5
    "unable to allocate",  # NumPy, Python
    "cannot allocate memory",  # the C library
    "error: out of memory",  # pandas
    "can't start new thread",  # Python, with no room for the thread's stack
    "can't allocate lock",
    "failed to map segment",  # Linux's loader, during an import
    "cannot map zero-fill pages",
    "paging file is too small",  # Windows' loader
)


def is_out_of_memory(error: BaseException) -> bool:
    """Whether a lack of memory is behind an error, or behind any that led to it."""
    if isinstance(error, MemoryError):
        return True
    if isinstance(error, OSError) and error.errno:
        is_direct = error.errno == errno.ENOMEM or getattr(error, "winerror", None) in _WINDOWS_ERRORS
    else:
        # Our own messages quote users' files, which may say anything.
        is_direct = not isinstance(error, AvsalError) and any(phrase in str(error).lower() for phrase in _PHRASES)
    earlier = error.__cause__ or error.__context__
    return is_direct or (earlier is not None and is_out_of_memory(earlier))


def raise_if_out_of_memory(error: BaseException) -> None:
    """Raise `MemoryError` if that is the cause. Call it before blaming an error on a file, or passing over one."""
    if is_out_of_memory(error):
        raise MemoryError(OUT_OF_MEMORY) from error
