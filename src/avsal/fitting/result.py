"""What a fit gives: a model, and how much better it predicts gaze that it was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, cast

import pandas as pd

from avsal.core.files import PathLike
from avsal.experiments.tabulate import show_table
from avsal.models import Model
from avsal.models.saving import save_model


@dataclass(frozen=True, eq=False)
class Fit:
    """What `fit` returns.

    Attributes:
        model: the fitted model, or `start` if there is no gain.
        start: the model that the fit began from.
        gain: the cross-validated information gain over `start`, in bits for each gaze point; a mean over videos.
        interval: Student's 95% interval of that mean, or two NaN with one video.
        held_out: what was held out to measure that: "videos", or "stretches of the video".
        videos, seconds: how much footage with gaze there was.
        notable: the names of the parameters that moved by more than a little, the furthest first.
        failed: the error of each video that was left out.
    """

    model: Model
    start: Model
    gain: float
    interval: tuple[float, float]
    held_out: str
    videos: int
    seconds: float
    notable: tuple[str, ...]
    failed: dict[str, str]
    inputs: Sequence[Path]

    @property
    def moved(self) -> pd.DataFrame:
        """A row for each of `notable`: parameter, before, after and meaning."""
        helps = {field.name: field.metadata.get("help") for field in fields(cast(Any, self.model))}
        rows = [(name, getattr(self.start, name), getattr(self.model, name), helps[name]) for name in self.notable]
        return pd.DataFrame(rows, columns=["parameter", "before", "after", "meaning"])

    def save(self, path: PathLike) -> None:
        """Write the model as a .json file, which goes wherever a model's name does."""
        summary = {"videos": self.videos, "seconds": round(self.seconds, 1), "gain_bits": round(self.gain, 4)}
        save_model(self.model, path, summary, self.inputs)

    def __repr__(self) -> str:
        footage = f"{self.seconds:.0f} s of gaze on {self.videos} video{'s' if self.videos > 1 else ''}"
        measure = f"{self.gain:+z.3f} bits for each gaze point, cross-validated on held-out {self.held_out}"
        if self.videos > 1:
            low, high = self.interval
            measure += f" (95% interval {low:+z.3f} to {high:+z.3f})"
        if self.model is self.start:
            return f"No gain from {footage}: {measure}.\nThe parameters of {self.start.name} are left as they were."
        table = show_table(self.moved) if self.notable else "No parameter moved by much."
        lines = [f"Fitted {self.start.name} to {footage}.", f"Gain: {measure}.", "", *table.splitlines()]
        return "\n".join(line.rstrip() for line in lines)
