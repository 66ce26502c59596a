"""The one gaze type."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.outputs import write_csv

# Tables round their times, so a row that starts this soon after a frame counts as starting with it.
TIME_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class Gaze:
    """Fixations or samples, one for each row, sorted by time. A sample lasts until its observer's next one.

    `time` and `duration` are seconds on the container's clock; `x` and `y` are displayed pixels from the top left of
    a picture of `size` (width, height), where that is known. `observer` indexes `observers`, their names.
    `dropped` counts the rows left out, by cause.
    """

    observer: np.ndarray
    time: np.ndarray
    duration: np.ndarray
    x: np.ndarray
    y: np.ndarray
    observers: tuple[str, ...] = ()
    size: tuple[float, float] | None = None
    dropped: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        columns = {name: np.asarray(getattr(self, name), float) for name in ("time", "duration", "x", "y")}
        columns["observer"] = np.asarray(self.observer)
        if not self.observers:
            names, columns["observer"] = np.unique(columns["observer"], return_inverse=True)
            object.__setattr__(self, "observers", tuple(map(str, names)))
        if any(cells.shape != (columns["time"].size,) or not np.isfinite(cells).all() for cells in columns.values()):
            raise AvsalError("gaze: columns differ in length or hold NaN; give one finite value for each row")
        order = np.argsort(columns["time"], kind="stable")
        for name, cells in columns.items():
            object.__setattr__(self, name, cells[order])

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"Gaze({len(self)} rows, {len(self.observers)} observers, size={self.size}, dropped={self.dropped})"

    def at(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The points live at a frame's time, (n, 2) as x and y, and the index of each one's observer, (n,)."""
        time += TIME_TOLERANCE
        ends, latest_ends = self._ends
        first, last = latest_ends.searchsorted(time, "right"), self.time.searchsorted(time, "right")
        rows = first + np.flatnonzero(ends[first:last] > time)
        return np.column_stack([self.x[rows], self.y[rows]]), self.observer[rows]

    def save(self, path: PathLike) -> None:
        """Write the plain table: observer, time, duration, x, y."""
        names = (self.observers[index] for index in self.observer)
        columns = (cells.tolist() for cells in (self.time, self.duration, self.x, self.y))
        write_csv(path, ("observer", "time", "duration", "x", "y"), zip(names, *columns, strict=True))

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        ends = self.time + self.duration
        return ends, np.maximum.accumulate(ends)
