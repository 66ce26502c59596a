"""Joining a film's face tracks into people, in order and in flat memory."""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files

import numpy as np

from avsal.clips.clip import Clip
from avsal.vision.faces import CENTRE, EYES, MOUTH, Tracks
from avsal.vision.portraits import EMBEDDING_SHAPE

WEIGHTS: Mapping[str, float] = json.loads((files("avsal") / "models/fitted/people.json").read_bytes())
SCENE_SECONDS = (10, 40)  # apart, within which two tracks are taken to be of one scene, and beyond which they are not
MIDDLE = 0.1  # of the picture's width from its centre, within which a face is on neither side
SLIGHT_TURN = 0.1  # of a face's size, by which its eyes and mouth lie off its centre
BREAK_SECONDS = 1.5  # in which the trace of a lost face fades by a factor of e
USUAL_CAST = 6  # people in a scene, at most, in most of those that the weights were fitted on
CROWD_COST = 2.0  # of the log of how many times more there are: among more, some look alike by chance. Chosen
MOST_REMEMBERED = 2000  # tracks
FORGETTING = 60  # seconds out of sight after which a track is half as much worth remembering

# What is kept of a track. It lasts for one run, and is never stored.
SUMMARY = np.dtype(
    [
        ("embedding", np.float32, EMBEDDING_SHAPE),
        ("side", float),  # of the picture: from -1 on the left to 1 on the right
        ("direction", float),  # in which the face is turned, likewise
        ("shot", float),  # its start; this and the next two are seconds
        ("start", float),
        ("end", float),
        ("places", float, (2, 3)),  # at the start and the end: x, y and size in map cells
        ("person", int),
    ]
)


def summarise_tracks(clip: Clip, tracks: Tracks) -> np.ndarray:
    """A `SUMMARY` of each."""
    summaries = np.zeros(len(tracks), SUMMARY)
    summaries["embedding"], summaries["shot"] = tracks.embeddings, clip.span.shot_start
    for summary, faces, sizes, present in zip(summaries, tracks.faces, tracks.sizes, tracks.present, strict=True):
        faces, sizes = faces[present], sizes[present]
        x, features_x = faces[:, CENTRE][:, 0], (faces[:, EYES] + faces[:, MOUTH])[:, 0] / 2
        summary["side"] = np.tanh((x / clip.shape[1] - 0.5) / MIDDLE).mean()
        summary["direction"] = np.tanh((features_x - x) / sizes / SLIGHT_TURN).mean()
        summary["start"], summary["end"] = clip.times[present][[0, -1]]
        summary["places"] = np.column_stack([faces[:, CENTRE], sizes])[[0, -1]]
    return summaries


def pair_features(track: np.void, others: np.ndarray) -> dict[str, np.ndarray]:
    """What speaks for a track's being the same person as each of the others."""
    head, clothes = np.einsum("kc,nkc->kn", track["embedding"], others["embedding"])
    in_scene = np.interp(seconds_apart(track, others), SCENE_SECONDS, (1, 0))
    return {
        "head": head,
        "clothes": clothes,
        # Through a scene, editors keep each person on one side of the picture and looking one way.
        "side": in_scene * track["side"] * others["side"],
        "direction": in_scene * track["direction"] * others["direction"],
        "continuity": _continuity(track, others),
        "in_scene": in_scene,
        "across_scenes": 1 - in_scene,
    }


def seconds_apart(track: np.void, others: np.ndarray) -> np.ndarray:
    """0 or less for those that are seen with it."""
    return np.maximum(track["start"] - others["end"], others["start"] - track["end"])


def _continuity(track: np.void, others: np.ndarray) -> np.ndarray:
    """Up to 1 where, within a shot, one track takes up just where and when the other was lost."""
    comes_later = (track["start"] > others["end"])[:, None]
    own = np.where(comes_later, track["places"][0], track["places"][1])
    theirs = np.where(comes_later, others["places"][:, 1], others["places"][:, 0])
    distance = np.hypot(*(own - theirs)[:, :2].T) / (own + theirs)[:, 2]
    growth = np.abs(np.log(own[:, 2] / theirs[:, 2]))
    gap = np.abs(seconds_apart(track, others)) / BREAK_SECONDS
    return (others["shot"] == track["shot"]) * np.exp(-distance / 2 - growth - gap)


def _least_score(tracks: np.ndarray, remembered: np.ndarray) -> float:
    """That joins two tracks: 0 in a dialogue, and more the more people the scene has shown."""
    recent = remembered[remembered["end"] > tracks["start"].min(initial=np.inf) - SCENE_SECONDS[0]]
    cast = len(np.unique(recent["person"])) + len(tracks)
    return CROWD_COST * np.log(max(cast / USUAL_CAST, 1))


class PersonJoiner:
    """Takes clips in order, and numbers people from 0 as they first appear. A number, once given, stands.

    `weights` has one for each of `pair_features`. The weighted sum is two tracks' score.
    """

    def __init__(self, weights: Mapping[str, float]) -> None:
        self._weights = weights
        self._remembered = np.empty(0, SUMMARY)
        self._count = 0

    def add(self, tracks: np.ndarray, known: Mapping[int, int], order: Sequence[int]) -> list[int]:
        """The person of each of a clip's tracks. `known` has those of the tracks that go on from the clip before.

        The surest join is made first. When none is left, the first open track in `order` is someone new.
        """
        tracks = tracks.copy()
        least = _least_score(tracks, self._remembered)
        joins = {index: self._joins(tracks[index], self._remembered, least) for index in order if index not in known}

        def settle(index: int, person: int) -> None:
            tracks["person"][index] = person
            joins.pop(index, None)
            scores, apart = self._scores(tracks[index], tracks) - least, seconds_apart(tracks[index], tracks)
            for other, own in joins.items():
                if apart[other] <= 0:
                    own[person] = -np.inf  # no one is in two places at once
                elif scores[other] > 0 and own.get(person) != -np.inf:
                    own[person] = max(scores[other], own.get(person, 0))

        for index, person in known.items():
            settle(index, person)
        while joins:
            possible = ((score, index, person) for index, own in joins.items() for person, score in own.items())
            score, index, person = max(possible, default=(0, 0, 0))
            if score <= 0:
                index, person = next(iter(joins)), self._count
                self._count += 1
            settle(index, person)
        self._remember(tracks)
        return tracks["person"].tolist()

    def _scores(self, track: np.void, others: np.ndarray) -> np.ndarray:
        features = pair_features(track, others)
        return np.sum([weight * features[name] for name, weight in self._weights.items()], 0)

    def _joins(self, track: np.void, others: np.ndarray, least: float) -> dict[int, float]:
        """For each person that the track may be, by how much the best of their tracks scores over `least`."""
        scores = self._scores(track, others) - least
        likely = np.flatnonzero(scores > 0)
        best_last = likely[np.argsort(scores[likely])]
        return dict(zip(others["person"][best_last].tolist(), scores[best_last].tolist(), strict=True))

    def _remember(self, tracks: np.ndarray) -> None:
        """Brief tracks from long ago are forgotten first, so that extras do not crowd out the cast."""
        known = np.concatenate([self._remembered, tracks])
        if len(known) > MOST_REMEMBERED:
            worth = (known["end"] - known["start"]) / (FORGETTING + known["end"].max() - known["end"])
            known = known[np.argsort(worth, kind="stable")[-MOST_REMEMBERED:]]
        self._remembered = known
