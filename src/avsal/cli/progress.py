"""What goes to standard error: errors, notices and, on a terminal, a progress bar."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from avsal.core.context import LOGGER, Progress, ignore


def fail(message: str, status: int) -> int:
    """Tell of an error in one line, and return `status`."""
    _say(" ".join(message.splitlines()))
    return status


def _say(message: str) -> None:
    # The progress bar stands in for `sys.stderr` while it shows. That no one listens is no reason to stop the work.
    with suppress(OSError):
        print("avsal:", message, file=sys.stderr)


class _NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


@contextmanager
def showing_notices() -> Iterator[None]:
    handler, level = _NoticeHandler(), LOGGER.level
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO)
    try:
        yield
    finally:
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(level)


@contextmanager
def progress_bar(label: str, total: float | None) -> Iterator[Progress]:
    """Yield a function that takes how much of `total` is done."""
    if not sys.stderr.isatty():
        yield ignore
        return
    from rich.console import Console
    from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
    from rich.progress import Progress as Bar

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Bar(*columns, console=Console(stderr=True, soft_wrap=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
