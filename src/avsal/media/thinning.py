"""Thinning frames to the rate of analysis."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import av
import cv2

from avsal.media.decode import TimedFrame
from avsal.media.picture import Picture

SHORTEST_STEP = 0.028  # seconds between analysed frames: all at 30 a second, every other one at 50 or 60
CUT_CHANGE = 0.25  # the least change at a cut, relative to the pictures' contrast


@dataclass(slots=True)
class Sample:
    """An analysed frame."""

    time: float
    picture: Picture
    shown: list[float]  # the times of the decoded frames that take its map
    change: float = 0.0  # from the sample before


def change(before: Picture, after: Picture) -> float:
    """Mean difference over contrast, so that a cut counts as much in the dark as in the light."""
    rows = len(before.thumbnail) // 3
    contrast = sum(cv2.meanStdDev(picture.thumbnail[:rows])[1].item() for picture in (before, after)) / 2
    return cv2.norm(before.thumbnail, after.thumbnail, cv2.NORM_L1) / before.thumbnail[:rows].size / (contrast + 4)


def thin(frames: Iterable[TimedFrame], shrink: Callable[[av.VideoFrame], Picture]) -> Iterator[Sample]:
    held: Sample | None = None
    skipped: list[TimedFrame] = []
    for time, frame in frames:
        if held and time - held.time < SHORTEST_STEP:
            skipped.append((time, frame))
            continue
        sample = Sample(time, shrink(frame), [time])
        if held:
            sample.change = change(held.picture, sample.picture)
            # Only at a possible cut is it worth asking which side the skipped frames are on.
            while skipped and sample.change > CUT_CHANGE:
                between = shrink(skipped[-1][1])
                if change(held.picture, between) <= change(between, sample.picture):
                    break
                sample.shown.insert(0, skipped.pop()[0])
            held.shown += [time for time, _ in skipped]
            yield held
        held, skipped = sample, []
    if held:
        held.shown += [time for time, _ in skipped]
        yield held
