"""The delay of gaze: behind what moves in a shot, and in leaving the last shot's places after a cut."""

import numpy as np

from avsal.clips.clip import Clip
from avsal.models.parameters import fitted

LAG = 0.1  # seconds
LAG_HELP = "Seconds by which gaze trails the picture within a shot"
CARRY_OVER = fitted("full")["carry_over"]
CARRY_OVER_HELP = "Seconds after a cut at which half of the gaze has left where the last shot had it"
LONGEST_LAG = 1  # seconds, for either
STILL_VIEWING = 5  # seconds for which a still picture is taken to have been in view
LEAST_LINGERING = 0.01  # a smaller share of the gaze counts as none
SHORTEST_CARRY_OVER = 1e-6  # seconds


def since_cut(clip: Clip, times: np.ndarray) -> np.ndarray:
    """Seconds. A lone frame is a still picture, which is looked at for a while, not for the instant after a cut."""
    seconds = times - clip.span.shot_start
    return seconds + STILL_VIEWING if len(clip.times) == 1 else seconds


def lingering_share(seconds: np.ndarray, carry_over: float) -> np.ndarray:
    """The share of viewers who have not yet moved their eyes, `seconds` after a cut. Half have at `carry_over`.

    The time to the first saccade is taken to have a Rayleigh distribution.
    """
    if carry_over < SHORTEST_CARRY_OVER:
        return np.zeros_like(seconds)
    share = 0.5 ** ((seconds / carry_over) ** 2)
    return np.maximum(share - LEAST_LINGERING, 0)
