"""Turning Ctrl-C, a polite kill and a closed terminal into an exception, so that partial files are removed."""

import _thread
import signal
import sys
import threading
from typing import Any, Self

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_RETRY = 0.05  # seconds


class Interruption:
    """While entered, those signals raise `KeyboardInterrupt`. One that is ignored, as under nohup, stays ignored."""

    happened = False

    def __enter__(self) -> Self:
        heard = (number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN)
        self._handlers = {number: signal.signal(number, self._interrupt) for number in heard}
        self._hook, sys.unraisablehook = sys.unraisablehook, self._raise_again
        return self

    def __exit__(self, *_: object) -> None:
        sys.unraisablehook = self._hook
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    @staticmethod
    def ignore() -> None:
        """For a process that has done its work, and only has to exit."""
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    def _interrupt(self, number: int, _: object) -> None:
        self.happened, self._number = True, number
        raise KeyboardInterrupt

    def _raise_again(self, unraisable: Any) -> None:
        """Python drops an exception that falls in a callback or a finaliser, and the run would go on."""
        if unraisable.exc_type is KeyboardInterrupt and self.happened:
            timer = threading.Timer(_RETRY, _thread.interrupt_main, [self._number])
            timer.daemon = True
            timer.start()
        else:
            self._hook(unraisable)
