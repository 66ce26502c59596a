"""Saccades: the moves from one fixation straight to the next."""

import numpy as np
import pandas as pd

from avsal.gaze import Gaze
from avsal.studies.fixations import LONGEST_GAP, Fixations

LONGEST_SACCADE = 0.15  # seconds, with a slow tracker's rounding; a longer wait holds a blink or a look elsewhere
_ROUNDING = 1e-6  # seconds


def follows_saccade(gaze: Gaze, rows: np.ndarray, fixations: Fixations, are_samples: bool) -> np.ndarray:
    """(fixations,): whether each of one trial's came straight from the one before. `rows` are that trial's."""
    ends = fixations.time + fixations.duration
    follows = np.zeros(len(ends), bool)
    follows[1:] = fixations.time[1:] - ends[:-1] <= LONGEST_SACCADE + _ROUNDING
    if are_samples:
        is_blink = np.diff(gaze.time[rows]) - gaze.duration[rows][:-1] > LONGEST_GAP
        blinks_before = np.append(0, is_blink.cumsum())
        follows[1:] &= blinks_before[fixations.first[1:]] == blinks_before[fixations.last[:-1]]
    return follows


def saccade_table(fixations: pd.DataFrame, follows: pd.Series, pixels_per_degree: float) -> pd.DataFrame:
    """From the table of fixations, in order of trial and time, and `follows_saccade` under the same index.

    `pixels_per_degree` is NaN if the screen is not known.
    """
    before = fixations[["time", "duration", "x", "y", "area"]].shift()
    start = (before["time"] + before["duration"]).round(9)
    amplitude = np.hypot(fixations["x"] - before["x"], fixations["y"] - before["y"])
    table = fixations[["observer", "group", "video", "trial"]].assign(
        time=start,
        duration=(fixations["time"] - start).round(9).clip(lower=0),
        amplitude=amplitude,
        from_area=before["area"],
        to_area=fixations["area"],
        condition=fixations["condition"],
        amplitude_deg=amplitude / pixels_per_degree,
    )
    return table[follows[table.index]]
