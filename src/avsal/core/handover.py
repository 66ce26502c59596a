"""Passing values from the work on one clip to the work on the next, which may run beside it on another thread."""

import threading
from collections.abc import Hashable
from typing import Any


class Handover:
    """One side puts values and then closes. The other waits only for the value that it asks for."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._is_closed = False
        self._changed = threading.Condition()

    def put(self, key: Hashable, value: Any) -> None:
        """A key keeps its first value, so that it does not matter when the other side asks."""
        with self._changed:
            self._values.setdefault(key, value)
            self._changed.notify_all()

    def close(self) -> None:
        """Nothing more will come. Call it even if the work failed, or the other side waits for ever."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def all_values(self) -> dict[Hashable, Any] | None:
        """Without waiting: None while more may come."""
        with self._changed:
            return self._values if self._is_closed else None

    def get(self, key: Hashable) -> Any:
        """The value, once it is there; or None, once it is known that it will not come."""
        with self._changed:
            self._changed.wait_for(lambda: key in self._values or self._is_closed)
            return self._values.get(key)
