"""The `avsal` command. Commands parse, call and print; this file keeps the process in order around them."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from avsal.cli.progress import fail
from avsal.cli.signals import Interruption
from avsal.core.errors import AvsalError
from avsal.core.memory import OUT_OF_MEMORY, is_out_of_memory

INTERRUPTED, BROKEN_PIPE = 130, 141  # the statuses that a shell gives a process ended by those signals


def script() -> int:
    """`main` as a whole process."""
    # Imports make many objects and no garbage. Collecting seldom, and not at exit, saves a tenth on a 5 s clip.
    gc.set_threshold(50_000)
    # avsal runs clips side by side itself, so BLAS need not start a pool of its own.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    _open_standard_streams()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = main()
    Interruption.ignore()
    if not _flushes():
        # Or Python would try again at exit, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    with Interruption() as interruption:
        try:
            from avsal.cli.app import run

            status = run(arguments)
            sys.stdout.flush()
            return status
        except BaseException as error:
            # A library that is interrupted while it loads may raise anything.
            if interruption.happened or isinstance(error, KeyboardInterrupt):
                return fail("interrupted", INTERRUPTED)
            if isinstance(error, BrokenPipeError):
                return BROKEN_PIPE
            if is_out_of_memory(error):
                return fail(OUT_OF_MEMORY, 1)
            if isinstance(error, AvsalError):
                return fail(str(error), 1)
            if isinstance(error, OSError):
                name = error.filename or "a file or standard output"
                return fail(f"{name}: {error.strerror or error}; check that it is there and may be used", 1)
            raise


def _flushes() -> bool:
    with suppress(OSError):
        sys.stdout.flush()
        return True
    return False


def _open_standard_streams() -> None:
    """Were one left closed, the next file to be opened would take its number, and get what is printed."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115 (it lasts as long as the process)
