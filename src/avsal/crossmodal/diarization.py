"""The speaker diarization of Coutrot and Guyader 2014 (section 2.2)."""

import numpy as np

from avsal.crossmodal.kcca import TINY

STILL = 1e-3  # cells a frame, under which a face does not count as active


def merge_segments(audio_scores: np.ndarray, activity: np.ndarray, frames: np.ndarray, threshold: float) -> np.ndarray:
    """(segments,): each speech segment's cluster. A new one starts wherever voice and movement change enough.

    Args:
        audio_scores: (segments - 1,) delta-BIC at each join, as standard scores.
        activity: (faces, frames) movement, NaN where a face is absent.
        frames: (segments, frames) flags for the frames of each segment.
        threshold: T, for the sum of the audio and the visual score.
    """
    changes_speaker = audio_scores + visual_scores(activity, frames) > threshold
    return np.r_[0, np.cumsum(changes_speaker)]


def label_clusters(clusters: np.ndarray, activity: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """(faces, frames) flags: each cluster goes to the most active face, or to none on a tie or in stillness.

    `clusters` is from `merge_segments`, and the other arguments are as there.
    """
    cluster_frames = (clusters == np.unique(clusters)[:, None]) @ frames
    # An absent face is not active, so one that only passes through cannot take a whole turn.
    means = np.nan_to_num(activity) @ cluster_frames.T / np.maximum(cluster_frames.sum(1), 1)
    most_active = (means == means.max(0)) & (means > STILL)
    speakers = most_active & (most_active.sum(0) == 1)
    return (speakers @ cluster_frames) & ~np.isnan(activity)


def visual_scores(activity: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """(segments - 1,): how much the faces' mean activity changes at each join, each in its own standard scores.

    The paper standardises their sum again, over the joins. That would always merge the least of a few changes,
    however large, so here it is not done.
    """
    all_frames = np.ones((1, activity.shape[1]))
    centred = activity - _means(activity, all_frames)
    standard_scores = centred / (np.sqrt(_means(centred**2, all_frames)) + TINY)
    return np.nansum(np.abs(np.diff(_means(standard_scores, frames), axis=1)), 0)


def _means(values: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """(faces, rows of `frames`) means of (faces, frames) values, NaN where a face is absent throughout."""
    counts = (~np.isnan(values)).astype(float) @ frames.T
    return np.nan_to_num(values) @ frames.T / np.where(counts > 0, counts, np.nan)
