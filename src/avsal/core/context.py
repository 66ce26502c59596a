"""What one run carries through every layer: its threads, its notices, and whether to stop."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar

from avsal.core.cores import usable_cores
from avsal.core.errors import AvsalError

Progress = Callable[[float], None]
LOGGER = logging.getLogger("avsal")


@dataclass(frozen=True, eq=False)
class Context:
    """Made once by each public call, with `Context.of`, and passed down.

    Attributes:
        threads: how many cores the run may use.
        listener: is given each distinct notice once.
        cancelled: set from another thread to end the run at its next `check`.
        videos: those that are being worked on side by side, where there are several.
        is_interrupted: set by the command when a signal comes, to end every run of the process at its next `check`.
    """

    is_interrupted: ClassVar[bool] = False

    threads: int = 1
    listener: Callable[[str], None] = LOGGER.warning
    cancelled: threading.Event = field(default_factory=threading.Event)
    videos: set[int] = field(default_factory=set)
    _told: set[str] = field(default_factory=set)

    @property
    def share(self) -> int:
        """The threads that one video may use now. It grows as other videos finish."""
        return max(self.threads // max(len(self.videos), 1), 1)

    @classmethod
    def of(cls, threads: int | None = None) -> Context:
        """With `threads`, or with every core that this process may use."""
        if threads is None:
            return cls(usable_cores())
        if threads < 1:
            raise AvsalError(f"cannot work with {threads} threads or workers; give 1 or more")
        return cls(threads)

    def with_threads(self, threads: int) -> Context:
        """For one part of the same run."""
        return replace(self, threads=threads, videos=set())

    def notify(self, message: str) -> None:
        """Tell the user, unless this run already has: one file may be read several times."""
        if message not in self._told:
            self._told.add(message)
            self.listener(message)

    def check(self) -> None:
        """Lets Ctrl-C, which only the main thread hears, end work on other threads."""
        if self.cancelled.is_set() or self.is_interrupted:
            raise KeyboardInterrupt


def ignore(_: object) -> None:
    """A listener, or a `Progress`, that does nothing."""
