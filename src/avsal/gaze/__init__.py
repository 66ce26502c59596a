"""Many readers, one type: `read_gaze` gives a `Gaze`, in video pixels and seconds on the container's clock."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from avsal.gaze.reading import Reading

if TYPE_CHECKING:
    from avsal.gaze.points import Gaze, Viewing
    from avsal.gaze.read import read_gaze

__all__ = ["Gaze", "Reading", "Viewing", "read_gaze"]


def __getattr__(name: str) -> Any:
    # The command line builds its options from Reading, and its help must not wait for NumPy.
    if module := {"Gaze": "points", "Viewing": "points", "read_gaze": "read"}.get(name):
        return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
