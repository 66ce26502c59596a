"""Each trial's gaze as a mixture of the model's cues and a uniform map."""

import math

import numpy as np
import pandas as pd

from avsal.scoring.weights import UNIFORM, confounded_cues, mixture_weights
from avsal.studies.model_outputs import ModelOutputs
from avsal.studies.time_grid import GazePoints, TimeGrid

MOST_WEIGHED_MOMENTS = 2000  # of a video, evenly spaced, to which the weights are fitted
_TOLERANCE = 1e-5
_DECIMALS = 4  # further ones tell only how far the fit got, and a test would find differences in them
_MOST_JUDGED_POINTS = 20_000  # evenly spaced, from which it is judged whether cues can be told apart


def points_to_weigh(points: GazePoints, grid: TimeGrid) -> GazePoints:
    return points.take(points.moment % math.ceil(len(grid.times) / MOST_WEIGHED_MOMENTS) == 0)


def trial_weights(outputs: ModelOutputs, trial: np.ndarray, trials: int) -> tuple[pd.DataFrame, list[str]]:
    """(trials, cues) weights, from the `trial` of each of `points_to_weigh`; and the confounded cues.

    A weight is NaN where the gaze cannot settle it: its cue is empty throughout the video, or confounded with others.
    """
    if not outputs.cues:
        return pd.DataFrame(), []
    densities = pd.DataFrame(outputs.cues).assign(**{UNIFORM: np.float32(1)}).dropna()
    weights = pd.DataFrame(np.nan, range(trials), densities.columns)
    if densities.empty:
        return weights, []
    for index, own in densities.groupby(trial[densities.index]):
        weights.loc[index] = mixture_weights(own, tolerance=_TOLERANCE)
    judged = densities.to_numpy()[:: 1 + len(densities) // _MOST_JUDGED_POINTS]
    confounded = list(densities.columns[confounded_cues(judged)])
    absent = [name for name in outputs.cues if name not in outputs.shown_cues]
    weights[[*confounded, *absent]] = np.nan
    return weights.round(_DECIMALS), confounded
