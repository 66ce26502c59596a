"""The figure of cue weights."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from avsal.core.outputs import atomic_output, check_outputs
from avsal.experiments.tabulate import printable

# Okabe and Ito's, which are safe for colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#999999")
_SHORTEST_STEP = 0.2  # seconds
_MOST_STEPS = 200
PLOT_ENDINGS = ".png .svg .pdf"


def save_plot(path: Path, frames: pd.DataFrame, videos: pd.DataFrame, inputs: Sequence[Path]) -> None:
    """Left: the weights over time, stacked. Right: their means, with a dot for each video."""
    from matplotlib.figure import Figure

    check_outputs([(path, PLOT_ENDINGS)], inputs)
    several = videos["video"].nunique() > 1
    time = frames["time"] - (frames.groupby("video")["time"].transform("min") if several else 0)
    step = max(_SHORTEST_STEP, np.ptp(time) / _MOST_STEPS)
    steps = ((time // step).astype(int)).rename("step")
    course = frames.groupby([steps, "cue", "video"])["weight"].mean().groupby(["step", "cue"]).mean().unstack()
    course = course.reindex(range(steps.min(), steps.max() + 1))  # a gap in the gaze is a gap in the plot

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    over_time, means = figure.subplots(1, 2, width_ratios=(3, 1))
    cues = list(videos["cue"].unique())
    edges, floor, bars = np.append(course.index, course.index[-1] + 1) * step, np.zeros(len(course)), []
    for row, cue in enumerate(cues):
        colour, weights = COLOURS[row % len(COLOURS)], videos.loc[videos["cue"] == cue, "weight"]
        top = floor + course[cue].to_numpy()
        over_time.stairs(top, edges, baseline=floor, fill=True, color=colour)
        bars.append(means.barh(row, weights.mean(), color=colour))
        means.text(1.04, row, f"{weights.mean():.2f}" if weights.count() else "-", va="center")
        if several:
            means.plot(weights, [row] * len(weights), "o", color="black", markersize=3, alpha=0.6, clip_on=False)
        floor = top
    label = "Time from the start (s)" if several else "Time (s)"
    over_time.set(xlabel=label, ylabel="Weight", xlim=(edges[0], edges[-1]), ylim=(0, 1))
    means.set(xlabel="Mean weight", xlim=(0, 1))
    names = [printable(cue).replace("$", r"\$") for cue in cues]  # a pair of them would be typeset as a formula
    means.set_yticks(range(len(cues)), names)
    figure.legend(bars, names, loc="outside upper left", ncols=5, frameon=False)
    for axes in (over_time, means):
        axes.spines[["top", "right"]].set_visible(False)
    with atomic_output(path, inputs) as temporary:
        figure.savefig(temporary, format=path.suffix.lower()[1:], dpi=150)
