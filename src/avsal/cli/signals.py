"""Turning Ctrl-C, a polite kill and a closed terminal into an exception, so that partial files are removed."""

import signal
import sys
from typing import Any, Self

from avsal.core.context import Context

# SIGBREAK is Windows' Ctrl-Break.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


class Interruption:
    """While entered, those signals raise `KeyboardInterrupt`. One that is ignored, as under nohup, stays ignored.

    Python drops an exception that falls in a callback or a finaliser. The run then ends at its next `Context.check`.
    """

    def __enter__(self) -> Self:
        heard = (number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN)
        self._handlers = {number: signal.signal(number, self._interrupt) for number in heard}
        self._hook, sys.unraisablehook = sys.unraisablehook, self._report_dropped
        return self

    def __exit__(self, *_: object) -> None:
        sys.unraisablehook = self._hook
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        Context.is_interrupted = False

    @property
    def happened(self) -> bool:
        return Context.is_interrupted

    @staticmethod
    def ignore() -> None:
        """For a process that has done its work, and only has to exit."""
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    def _interrupt(self, *_: object) -> None:
        Context.is_interrupted = True
        raise KeyboardInterrupt

    def _report_dropped(self, dropped: Any) -> None:
        if not self.happened:
            self._hook(dropped)
