"""Each trial's gaze as a mixture of the model's cues and a uniform map."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from avsal.scoring.weights import UNIFORM, confounded_cues, mixture_weights

_TOLERANCE = 1e-5
_DECIMALS = 4  # further ones tell only how far the fit got, and a test would find differences in them
_MOST_JUDGED_LOOKS = 20_000  # evenly spaced, from which it is judged whether cues can be told apart


def trial_weights(
    cues: Mapping[str, np.ndarray], shown: Collection[str], trial: np.ndarray, trials: int
) -> tuple[pd.DataFrame, list[str]]:
    """(trials, cues) weights, from each cue's (looks,) densities and each look's `trial`; and the confounded cues.

    A weight is NaN where the gaze cannot settle it: its cue is not among those `shown` in the video, or is confounded
    with others.
    """
    densities = pd.DataFrame(cues).assign(**{UNIFORM: np.float32(1)}).dropna()
    weights = pd.DataFrame(np.nan, range(trials), densities.columns)
    if densities.empty:
        return weights, []
    for index, own in densities.groupby(trial[densities.index]):
        weights.loc[index] = mixture_weights(own, tolerance=_TOLERANCE)
    judged = densities.to_numpy()[:: 1 + len(densities) // _MOST_JUDGED_LOOKS]
    confounded = list(densities.columns[confounded_cues(judged)])
    absent = [name for name in cues if name not in shown]
    weights[[*confounded, *absent]] = np.nan
    return weights.round(_DECIMALS), confounded
