"""Thinning frames to the rate of analysis."""

import math
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

import av
import cv2
import numpy as np

from avsal.media.picture import Picture, Shrinker

SHORTEST_STEP = 0.028  # seconds between analysed frames: all at 30 a second, every other one at 50 or 60
CUT_CHANGE = 0.25  # the least change at a cut, relative to the pictures' contrast
_GRAIN = 4  # grey levels added to the contrast, so that noise in a blank picture is no change

# All that analysis takes of a frame: its picture; or only its thumbnail, if it is left out; or nothing, if not decoded.
Glimpse = Picture | np.ndarray | None


@dataclass(slots=True)
class Sample:
    """An analysed frame."""

    time: float
    picture: Picture
    shown: list[float]  # the times of the decoded frames that take its map


class Thinner:
    """Is asked about each frame's time in order. Up to `all_before`, it takes every frame."""

    def __init__(self, all_before: float = -math.inf) -> None:
        self._all_before, self._last_taken = all_before, -math.inf

    def takes(self, time: float) -> bool:
        if 0 <= time - self._last_taken < SHORTEST_STEP and time > self._all_before:
            return False
        self._last_taken = time
        return True


def glimpse_each(frames: Iterable[tuple[float, av.VideoFrame]], shrinker: Shrinker) -> Generator[tuple[float, Glimpse]]:
    """For frames that are there already, as in an array."""
    thinner = Thinner()
    return ((time, shrinker(frame) if thinner.takes(time) else shrinker.thumbnail(frame)) for time, frame in frames)


def change(before: np.ndarray, after: np.ndarray) -> float:
    """Two thumbnails' mean difference over contrast, so that a cut counts as much in the dark as in the light."""
    rows = len(before) // 3
    contrast = sum(cv2.meanStdDev(thumbnail[:rows])[1].item() for thumbnail in (before, after)) / 2
    return cv2.norm(before, after, cv2.NORM_L1) / before[:rows].size / (contrast + _GRAIN)


def thin(glimpses: Iterable[tuple[float, Glimpse]]) -> Iterator[Sample]:
    """A sample for each picture. The other frames go with the one before or, just after a cut, the one after."""
    held: Sample | None = None
    between: list[tuple[float, np.ndarray | None]] = []
    for time, glimpse in glimpses:
        if not isinstance(glimpse, Picture):
            between.append((time, glimpse))
            continue
        sample = Sample(time, glimpse, [time])
        while between and (held is None or _is_past_the_cut(between[-1][1], held, sample)):
            sample.shown.insert(0, between.pop()[0])
        if held:
            held.shown += [time for time, _ in between]
            yield held
        held, between = sample, []
    if held:
        held.shown += [time for time, _ in between]
        yield held


def _is_past_the_cut(thumbnail: np.ndarray | None, before: Sample, after: Sample) -> bool:
    """Encoders refer to a shot's first frame, so one that could go undecoded is not it."""
    first, last = before.picture.thumbnail, after.picture.thumbnail
    if thumbnail is None or change(first, last) <= CUT_CHANGE:
        return False
    return change(first, thumbnail) > change(thumbnail, last)
