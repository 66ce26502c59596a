"""What every reader returns: gaze as the file has it, with all that the file says about clock and screen."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.files import IMAGE_ENDINGS, VIDEO_ENDINGS
from avsal.gaze.reading import Eye, Origin, Placement, Rect, TimeUnit, Units

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
MEDIA_ENDING = re.compile("(" + "|".join(map(re.escape, (*VIDEO_ENDINGS, *IMAGE_ENDINGS, ".xvd", ".gif"))) + ")$", re.I)


@dataclass(frozen=True, eq=False)
class Showing:
    """A stretch of a recording that `stimulus` can pick. Times are in the recording's unit."""

    names: tuple[str, ...]
    start: float | None = None
    end: float = math.inf
    rect: Rect | None = None
    frames: np.ndarray | None = None  # (n, 2): when a frame appeared, and its index
    message: bool = False  # free text, which marks a start only if the user says so


@dataclass(frozen=True, eq=False, kw_only=True)
class Recording:
    """One observer on one clock."""

    observer: str
    time: np.ndarray
    xy: np.ndarray  # (n, 2), NaN where the eye was lost
    duration: np.ndarray | None = None  # in `unit`; None for samples
    unit: TimeUnit
    frame_rate: float | None = None  # of the frames that `time` counts
    onset: float | None = None
    showings: tuple[Showing, ...] = ()
    plain: bool = False  # unless told otherwise, already in video pixels and on the container's clock
    units: Units | None = None
    origin: Origin = "top-left"
    screen: tuple[float, float] | None = None
    placement: Placement | Rect | None = None


def stimulus_key(name: str) -> str:
    """A stimulus's name without its folder, ending and letter case."""
    return MEDIA_ENDING.sub("", re.split(r"[\\/]", name.strip())[-1]).casefold()


def choose_eye(path: Path, eyes: Mapping[str, np.ndarray], eye: Eye) -> np.ndarray:
    """One position for each row, from (n, 2) arrays named left, right, or both where the tracker has merged them."""
    if eye in eyes:
        return eyes[eye]
    if eye != "both":
        raise AvsalError(f"{path}: has no separate data for the {eye} eye; leave out --eye")
    positions = np.stack(list(eyes.values()))
    tracked = np.isfinite(positions).all(axis=2, keepdims=True)
    with np.errstate(invalid="ignore"):
        return np.where(tracked, positions, 0).sum(axis=0) / tracked.sum(axis=0)
