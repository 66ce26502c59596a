"""A small network over time that scores each frame for transitions. training/shots/train.py fits it."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from itertools import repeat
from typing import NamedTuple

import numpy as np

from avsal.shot_detection.features import HISTORY, centred, describe, is_plain_cut

DILATIONS = (1, 2, 4, 8, 16, 1)  # of the residual layers, each a convolution over three frames
REACH = sum(DILATIONS)  # frames of features on each side that a score depends on
LOOK_AHEAD = REACH + HISTORY // 2  # frames
_BLOCK = 48  # frames scored at once; more would be cheaper, and keep more pictures waiting


class Scores(NamedTuple):
    """Probabilities for one frame."""

    cut: float  # that it is the first after a cut
    gradual: float  # that it is part of a dissolve, a fade or a wipe
    middle: float  # that it is near the middle of one, which tells apart two that adjoin


def score(thumbnails: Iterable[np.ndarray]) -> Iterator[Scores]:
    """The scores of each frame, at most `LOOK_AHEAD` and a block behind the thumbnails that are taken."""
    held = None
    for features in feature_blocks(thumbnails):
        held = features if held is None else np.concatenate([held[-(REACH + LOOK_AHEAD) :], features])
        if len(held) > REACH + LOOK_AHEAD:
            yield from scores_of(centred(held), _weights())


def feature_blocks(thumbnails: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The rows of `describe` for a film that is held still for `REACH` frames before it and `LOOK_AHEAD` after."""
    block: list[np.ndarray] = []
    for thumbnail in _held_at_ends(thumbnails):
        block.append(thumbnail)
        if len(block) == HISTORY + _BLOCK:
            yield describe(np.stack(block))
            del block[:_BLOCK]
    if len(block) > HISTORY:
        yield describe(np.stack(block))


def scores_of(features: np.ndarray, weights: dict[str, np.ndarray]) -> list[Scores]:
    """From centred features (frames, features) to the scores of all but `REACH` frames at each end."""
    state = features @ weights["first"] + weights["first_bias"]
    for step, kernel, bias in zip(DILATIONS, weights["kernels"], weights["biases"], strict=True):
        active = np.maximum(state, 0)
        taps = np.hstack([active[: -2 * step], active[step:-step], active[2 * step :]])
        state = state[step:-step] + taps @ kernel + bias
    logits = np.maximum(state, 0) @ weights["last"] + weights["last_bias"]
    probabilities = (1 + np.tanh(logits / 2)) / 2  # the logistic function, without overflow
    probabilities[is_plain_cut(features)[REACH:-REACH], 0] = 1
    return [Scores(*row) for row in probabilities.tolist()]


def _held_at_ends(thumbnails: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    last = None
    for thumbnail in thumbnails:
        yield from repeat(thumbnail, 1 + HISTORY + REACH if last is None else 1)
        last = thumbnail
    if last is not None:
        yield from repeat(last, LOOK_AHEAD)


@cache
def _weights() -> dict[str, np.ndarray]:
    with files("avsal.shot_detection").joinpath("network.npz").open("rb") as file:
        return dict(np.load(file))
