"""The speaker diarization of Coutrot and Guyader 2014 (section 2.2)."""

import numpy as np

from avsal.crossmodal.kcca import standardise

FEWEST_JOINS = 4  # with fewer, standard scores mean nothing, and no segments are merged
STILL = 1e-3  # cells a frame, under which a face does not count as active


def merge_segments(audio_scores: np.ndarray, activity: np.ndarray, frames: np.ndarray, threshold: float) -> np.ndarray:
    """Number each speech segment with its cluster.

    Args:
        audio_scores: delta-BIC at each join.
        activity: (faces, frames), NaN where a face is absent.
        frames: (segments, frames) flags.
    """
    if len(audio_scores) < FEWEST_JOINS:
        return np.arange(len(frames))
    present = ~np.isnan(activity)
    centred = np.nan_to_num(activity - _means(activity, np.ones((1, activity.shape[1]))))
    deviations = np.sqrt((centred**2).sum(1, keepdims=True) / np.maximum(present.sum(1, keepdims=True), 1))
    scores = np.where(present, centred / (deviations + 1e-9), np.nan)
    visual_scores = np.nansum(np.abs(np.diff(_means(scores, frames), axis=1)), 0)
    return np.r_[0, np.cumsum(standardise(audio_scores) + standardise(visual_scores) > threshold)]


def label_clusters(clusters: np.ndarray, activity: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """(faces, frames) flags: each cluster goes to the most active face, or to none on a tie or in stillness."""
    spans = (clusters == np.unique(clusters)[:, None]) @ frames
    # An absent face is not active, so one that only passes through cannot take a whole turn.
    means = np.nan_to_num(activity) @ spans.T / np.maximum(spans.sum(1), 1)
    winners = (means == means.max(0)) & (means > STILL)
    return ((winners & (winners.sum(0) == 1)) @ spans) & ~np.isnan(activity)


def _means(values: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """(faces, rows of `frames`), NaN where a face is absent throughout."""
    counts = (~np.isnan(values)).astype(float) @ frames.T
    return np.nan_to_num(values) @ frames.T / np.where(counts > 0, counts, np.nan)
