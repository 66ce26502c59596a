"""The figure of cue weights."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from avsal.errors import AvsalError
from avsal.files import atomic_output
from avsal.scoring.tabulate import printable

_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")  # Okabe and Ito's
_MOST_STEPS = 200
PLOT_ENDINGS = ".png .svg .pdf"


def save_plot(path: Path, frames: pd.DataFrame, videos: pd.DataFrame, inputs: Sequence[Path]) -> None:
    """Left: the weights from each video's first scored frame on. Right: their means, with a dot for each video."""
    from matplotlib.figure import Figure

    if path.suffix.lower() not in PLOT_ENDINGS.split():
        raise AvsalError(f"{path}: unknown picture format; end the name in .png, .svg or .pdf")
    several = videos["video"].nunique() > 1
    time = frames["time"] - (frames.groupby("video")["time"].transform("min") if several else 0)
    step = max(0.2, np.ptp(time) / _MOST_STEPS)
    steps = ((time // step).astype(int)).rename("step")
    course = frames.groupby([steps, "cue", "video"])["weight"].mean().groupby(["step", "cue"]).mean().unstack()
    course = course.reindex(range(steps.min(), steps.max() + 1))  # a gap in the gaze is a gap in the line

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    over_time, means = figure.subplots(1, 2, width_ratios=(3, 1))
    cues = list(videos["cue"].unique())
    for row, cue in enumerate(cues):
        colour, weights = _COLOURS[row % len(_COLOURS)], videos.loc[videos["cue"] == cue, "weight"]
        over_time.plot((course.index + 0.5) * step, course[cue], color=colour, marker="." if len(course) < 3 else "")
        means.barh(row, weights.mean(), color=colour)
        means.text(1, row, f"{weights.mean():.2f}", ha="right", va="center")
        if several:
            means.plot(weights, [row] * len(weights), "o", color="black", markersize=2.5, alpha=0.6)
    over_time.set(xlabel="Time from the start (s)" if several else "Time (s)", ylabel="Weight", ylim=(-0.02, 1.02))
    means.set(xlabel="Mean weight", xlim=(0, 1), ylim=(len(cues) - 0.4, -0.6))
    means.set_yticks(range(len(cues)), [printable(cue) for cue in cues], parse_math=False)
    for axes in (over_time, means):
        axes.spines[["top", "right"]].set_visible(False)
    with atomic_output(path, inputs) as temporary:
        figure.savefig(temporary, format=path.suffix.lower()[1:], dpi=150)
