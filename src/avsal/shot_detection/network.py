"""A small network over time that scores each frame for transitions. training/shots/train.py fits it."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from avsal.core.sessions import session
from avsal.shot_detection.features import FUTURE, HISTORY, describe, is_plain_change

NETWORK = Path(__file__).with_name("network.onnx")
REACH = 32  # rows of features on each side that a score rests on
_BLOCK = 48  # frames scored at once; more would be cheaper, and keep more pictures waiting


class Scores(NamedTuple):
    """Probabilities for one frame."""

    cut: float  # that it is the first after a cut
    gradual: float  # that it is part of a dissolve, a fade or a wipe
    middle: float  # that it is near the middle of one, which tells apart two that adjoin


def score(thumbnails: Iterable[np.ndarray]) -> Iterator[Scores]:
    """The scores of each frame, a few seconds behind the thumbnails that are taken."""
    held = None
    for features in feature_blocks(thumbnails):
        held = features if held is None else np.concatenate([held[-2 * REACH :], features])
        if len(held) > 2 * REACH:
            yield from scores_of(held)


def feature_blocks(thumbnails: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The rows of `describe` for a film that is held still for `REACH` frames at each end."""
    block: list[np.ndarray] = []
    for thumbnail in _held_at_ends(thumbnails):
        block.append(thumbnail)
        if len(block) == HISTORY + _BLOCK + FUTURE:
            yield describe(np.stack(block))
            del block[:_BLOCK]
    if len(block) > HISTORY + FUTURE:
        yield describe(np.stack(block))


def scores_of(features: np.ndarray) -> list[Scores]:
    """From (frames, features) to the scores of all but `REACH` frames at each end."""
    (probabilities,) = session(NETWORK).run(None, {"features": features[None]})
    # The network misses cuts between blank cards or dim stills. Taught those, it takes a stimulus's onset for a cut.
    probabilities[0, is_plain_change(features)[REACH:-REACH], 0] = 1
    return [Scores(*row) for row in probabilities[0].tolist()]


def _held_at_ends(thumbnails: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    last = None
    for thumbnail in thumbnails:
        if last is None:
            yield from repeat(thumbnail, HISTORY + REACH)
        yield thumbnail
        last = thumbnail
    if last is not None:
        yield from repeat(last, REACH + FUTURE)
