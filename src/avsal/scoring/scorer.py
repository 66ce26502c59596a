"""Applying a protocol to one video's frames."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from avsal.core.maps import centre_gaussian
from avsal.gaze.formats.per_frame import read_picture
from avsal.media.geometry import Shape, resize
from avsal.models.center import Center
from avsal.scoring import metrics
from avsal.scoring.metrics import Map
from avsal.scoring.protocols import Protocol

_OBSERVER_FLOOR = 0.01  # share of uniform mass in the observers' map, without which one stray look costs 40 bits
_SEED_STRIDE = 1_000_003  # more than a video's frames, so that two seeds share no frame's random numbers


def to_cells(points: np.ndarray, size: tuple[float, float], shape: tuple[int, ...]) -> np.ndarray:
    """From positions on a picture of `size` (width, height) to whole x and y on a map of `shape`."""
    cells = np.array(shape[::-1])
    return np.minimum((points * cells / size).astype(int), cells - 1)


@dataclass(eq=False)
class GroundTruth:
    """One frame's gaze on the grid. What several predictions need of it is worked out once."""

    scorer: Scorer
    points: np.ndarray
    seed: int
    density_file: Path | None = None

    @cached_property
    def density(self) -> Map:
        protocol, shape = self.scorer.protocol, self.scorer.shape
        if self.density_file:
            return Map(resize(read_picture(self.density_file).astype(np.float32), shape))
        return Map(metrics.gaze_density(self.points, shape, protocol.sigma(shape), reflect=protocol.reflect))

    @cached_property
    def others(self) -> np.ndarray:
        """The negatives of shuffled AUC, (n, 2). In MIT's form they leave out the pixels looked at on this frame."""
        others = self.scorer.others
        if not self.scorer.protocol.mit_forms:
            return others
        strides = (1, self.scorer.shape[1])  # from x and y to a pixel's index
        return others[~np.isin(others @ strides, self.points @ strides)]


class Scorer:
    """`size` is the video's width and height. `others`, (n, 2) in fractions of it, are shuffled AUC's negatives."""

    def __init__(self, protocol: Protocol, size: tuple[int, int], others: np.ndarray) -> None:
        self.protocol, self.size = protocol, size
        scale = protocol.long_side / max(size) if protocol.long_side else 1
        self.shape: Shape = max(1, round(size[1] * scale)), max(1, round(size[0] * scale))
        self.others = self._on_grid(others, (1, 1))
        self.centre = Map(centre_gaussian(self.shape, Center().deviation))

    def truth(self, points: np.ndarray, frame: int, density_file: Path | None = None) -> GroundTruth:
        """A frame's gaze on the grid, from (n, 2) points in video pixels."""
        seed = (self.protocol.seed * _SEED_STRIDE + frame) % 2**32
        return GroundTruth(self, self._on_grid(points, self.size), seed, density_file)

    def prepare(self, saliency: np.ndarray) -> Map:
        """Bring a map of any size to the grid."""
        if saliency.min() == saliency.max():  # resizing would give it a texture of rounding errors
            return Map(np.ones(self.shape, np.float32))
        if self.protocol.smoothing:
            saliency = cv2.GaussianBlur(saliency, (0, 0), self.protocol.smoothing, borderType=cv2.BORDER_REPLICATE)
            saliency = saliency - saliency.min()
        if self.protocol.cubic and saliency.shape[1] < self.shape[1]:
            return Map(np.maximum(cv2.resize(saliency, self.shape[::-1], interpolation=cv2.INTER_CUBIC), 0))
        return Map(saliency if saliency.shape == self.shape else resize(saliency, self.shape))

    def score(self, saliency: Map, truth: GroundTruth, baseline: Map) -> list[float]:
        """A value for each of the protocol's metrics."""
        protocol, points, seed, mit = self.protocol, truth.points, truth.seed, self.protocol.mit_forms
        if mit and not saliency.deviation:
            return [math.nan] * len(protocol.metrics)
        jitter = protocol.jitter * (saliency.high - saliency.low if mit else 1)
        recipes = {
            "nss": lambda: metrics.nss(saliency, points, ddof=int(mit), patch=protocol.patch),
            "cc": lambda: metrics.cc(saliency, truth.density),
            "sim": lambda: metrics.sim(saliency, truth.density, rescale=mit),
            "kl": lambda: metrics.kl(saliency, truth.density),
            "auc": lambda: metrics.auc(saliency, points),
            "auc_judd": lambda: metrics.auc_judd(saliency, points, jitter=jitter, seed=seed),
            "auc_borji": lambda: metrics.auc_borji(saliency, points, seed=seed),
            "sauc": lambda: metrics.shuffled_auc(
                saliency, points, truth.others, rounds=metrics.MIT_ROUNDS if mit else None, seed=seed
            ),
            "ig": lambda: metrics.information_gain(saliency, points, baseline, rescale=mit),
            "emd": lambda: metrics.emd(saliency, truth.density, cell=protocol.emd_cell),
        }
        return [recipes[name]() for name in protocol.metrics]

    def score_by_halves(
        self, predictions: Sequence[Map], points: np.ndarray, places: np.ndarray, frame: int, baseline: Map
    ) -> list[list[float]]:
        """Score each prediction, and last the other half of the observers, against each half in turn.

        `points` is (n, 2) in video pixels, from two observers or more. `places`, (n,), is the place of each point's
        observer in a random order. The halves are weighted by their points, so NSS is what all the points give.
        """
        in_first_half = places <= np.median(np.unique(places))
        first, second = (self.truth(points[half], frame) for half in (in_first_half, ~in_first_half))
        scores = []
        for held_out, seen in ((first, second), (second, first)):
            observers = Map(seen.density.values + _OBSERVER_FLOOR * seen.density.mean)
            scores.append([self.score(saliency, held_out, baseline) for saliency in (*predictions, observers)])
        return np.average(scores, axis=0, weights=[len(first.points), len(second.points)]).tolist()

    def _on_grid(self, points: np.ndarray, size: tuple[float, float]) -> np.ndarray:
        cells = to_cells(points, size, self.shape)
        return np.unique(cells, axis=0) if self.protocol.mit_forms else cells
