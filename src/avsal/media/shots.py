"""Thinning frames to the rate of analysis, and finding the cuts between them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import av
import cv2

from avsal.media.decode import TimedFrame
from avsal.media.picture import Picture

SHORTEST_STEP = 0.028  # seconds between analysed frames: all at 30 a second, every other one at 50 or 60
CUT_CHANGE = 0.25  # the least change at a cut, relative to the pictures' contrast
CUT_PROMINENCE = 2.5  # and relative to the changes around it
LONGEST_STEP = 2.0  # seconds; nothing is carried over a longer gap
_NEIGHBOURS = 5


@dataclass(slots=True)
class Sample:
    """An analysed frame."""

    time: float
    picture: Picture
    shown: list[float]  # the times of the decoded frames that take its map
    change: float = 0.0  # from the sample before
    starts_shot: bool = False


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


def mark_cuts(samples: Iterable[Sample]) -> Iterator[Sample]:
    past: deque[Sample] = deque(maxlen=_NEIGHBOURS)
    ahead: deque[Sample] = deque()

    def judge() -> Sample:
        sample = ahead.popleft()
        sample.starts_shot = not past or sample.time - past[-1].time > LONGEST_STEP or _is_cut(past, sample, ahead)
        past.append(sample)
        return sample

    for sample in samples:
        ahead.append(sample)
        if len(ahead) > _NEIGHBOURS:
            yield judge()
    while ahead:
        yield judge()


def _is_cut(past: deque[Sample], sample: Sample, ahead: deque[Sample]) -> bool:
    if sample.change < CUT_CHANGE:
        return False
    # The third largest: other cuts may be near, while fast motion drawn on threes still counts as motion.
    around = sorted([0.0] * 3 + [other.change for other in (*past, *ahead)])[-3]
    if sample.change < min(CUT_PROMINENCE * around, around + 0.6):
        return False
    # A flash goes back to what was there.
    across = [(past[-1], later) for later in list(ahead)[:2]] + [(earlier, sample) for earlier in list(past)[-3:-1]]
    return all(change(one.picture, other.picture) > sample.change / 2 for one, other in across)
