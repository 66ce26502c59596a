"""Notices and, on a terminal, a progress bar. Both go to standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class NoticeHandler(logging.Handler):
    """Looks `sys.stderr` up for each notice, because the progress bar stands in for it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        print("avsal:", record.getMessage(), file=sys.stderr)


@contextmanager
def progress_bar(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes how much of `total` is done."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True, soft_wrap=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
