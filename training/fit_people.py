"""Fit the weights that join face tracks into people, on drama/.

Tracks of one clip give the weights within a scene. The lead and the others of different clips give the constant across
scenes. Folds are runs of consecutive clips, since neighbours can come from one scene.
"""

from pathlib import Path
from typing import NamedTuple

import corpus
import numpy as np
import pandas as pd
from scipy.optimize import minimize

from avsal.clips.splitting import split
from avsal.core.library_threads import single_threaded_libraries
from avsal.cues.faces import face_tracks
from avsal.media.source import open_source
from avsal.models import ClipFaces
from avsal.people.joining import SUMMARY, pair_features, seconds_apart, summarise_tracks
from avsal.vision.faces import overlap

FOLDS = 5
LEAD = 0  # the only person who has one label in all clips
LEAST_OVERLAP = 0.3  # of a track's box and a label's
LOOKS = ("head", "clothes")
FEATURES = (*LOOKS, "side", "direction", "continuity")
RIDGE = 1.0  # on the weights of standardised features
LEAST_LOG_ODDS = 0.25  # to join: making one of two people is worse than leaving one in two
STRANGERS_JOINED = 0.02  # the share of tracks that may be joined to any stranger of another scene


class Pairs(NamedTuple):
    features: np.ndarray  # (pairs, FEATURES)
    is_one_person: np.ndarray


def labelled_tracks(video: Path) -> np.ndarray:
    """Summaries of our tracks that the labels know, each with the person that they most often give it."""
    labels, found = pd.read_csv(video.with_suffix(".people.csv")), []
    for clip in split(open_source(video, mute=True)):
        tracks = face_tracks(clip)
        boxes, votes = ClipFaces.of(clip, tracks, tracks.present).boxes, [[] for _ in range(len(tracks))]
        for label in labels[labels["time"].between(clip.times[0] - 0.01, clip.times[-1] + 0.01)].itertuples():
            frame, box = np.abs(clip.times - label.time).argmin(), [label.left, label.top, label.right, label.bottom]
            overlaps = overlap(boxes[:, frame], np.array([box]))[:, 0] * tracks.present[:, frame]
            if overlaps.max(initial=0) >= LEAST_OVERLAP:
                votes[overlaps.argmax()].append(label.person)
        for summary, people in zip(summarise_tracks(clip, tracks), votes, strict=True):
            if people:
                summary["person"] = np.bincount(people).argmax()
                found.append(summary)
    return np.array(found, SUMMARY)


def pairs_within(tracks: np.ndarray) -> Pairs:
    """Those that are not seen together."""
    features, answers = [np.empty((0, len(FEATURES)))], [np.empty(0, bool)]
    for index, track in enumerate(tracks):
        others = tracks[:index][seconds_apart(track, tracks[:index]) > 0]
        features.append(np.column_stack([pair_features(track, others)[name] for name in FEATURES]))
        answers.append(others["person"] == track["person"])
    return Pairs(np.concatenate(features), np.concatenate(answers))


def logistic_regression(inputs: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights, none of them negative, and the constant."""
    mean, deviation = inputs.mean(0), inputs.std(0) + 1e-6

    def loss(values: np.ndarray) -> float:
        log_odds = (inputs - mean) / deviation @ values[:-1] + values[-1]
        return np.logaddexp(0, np.where(answers, -log_odds, log_odds)).sum() + RIDGE * (values[:-1] ** 2).sum() / 2

    values = minimize(loss, np.zeros(len(mean) + 1), bounds=[(0, None)] * len(mean) + [(None, None)]).x
    weights = values[:-1] / deviation
    return weights, values[-1] - weights @ mean


def likest_strangers(videos: list[np.ndarray], weights: dict[str, float]) -> list[float]:
    """For each track, the highest score by looks alone among those of other videos who are surely someone else."""
    scores = []
    for index, tracks in enumerate(videos):
        elsewhere = np.concatenate(videos[:index] + videos[index + 1 :])
        for track in tracks:
            features = pair_features(track, elsewhere[(elsewhere["person"] == LEAD) != (track["person"] == LEAD)])
            scores.append(sum(weights[name] * features[name] for name in LOOKS).max())
    return scores


def fit(videos: list[np.ndarray]) -> dict[str, float]:
    values, constant = logistic_regression(*map(np.concatenate, zip(*map(pairs_within, videos), strict=True)))
    weights = dict(zip(FEATURES, values, strict=True)) | {"in_scene": constant - LEAST_LOG_ODDS}
    across_scenes = -np.quantile(likest_strangers(videos, weights), 1 - STRANGERS_JOINED)
    weights["across_scenes"] = min(across_scenes, weights["in_scene"])
    return {name: round(float(weight), 3) for name, weight in weights.items()}


def main() -> None:
    paths = corpus.videos(corpus.data_folder(__doc__), "drama")
    videos = {f"drama/{path.stem}": labelled_tracks(path) for path in paths}
    held_out = {}
    for fold in np.array_split(list(videos), FOLDS):
        held_out |= dict.fromkeys(fold.tolist(), fit([tracks for key, tracks in videos.items() if key not in fold]))
    corpus.write_fit("people", fit(list(videos.values())), held_out)


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
