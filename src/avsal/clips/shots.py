"""Marking the analysed frames at which shots begin."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing

import cv2
import numpy as np

from avsal.clips.thinning import SHORTEST_STEP, AnalysedFrame, analysed_frames
from avsal.core.context import Context
from avsal.media.excerpt import Excerpt
from avsal.media.source import Source
from avsal.shot_detection.features import HISTORY
from avsal.shot_detection.network import REACH, score
from avsal.shot_detection.transitions import LONGEST_STEP, Transition, find_transitions

MarkedFrame = tuple[AnalysedFrame, Transition | None]  # with a transition if it is the first of a shot


def find_shots(source: Source, part: Excerpt, context: Context) -> Generator[MarkedFrame]:
    """The frames of `part`, which holds the source's excerpt, and enough around it to find the whole film's shots."""
    period = min(max(1 / source.info.frame_rate, 2 * SHORTEST_STEP), LONGEST_STEP)
    margin = (HISTORY + REACH) * period
    with closing(analysed_frames(source, context, Excerpt(part.start - margin, part.end + margin))) as frames:
        yield from mark_shots(frames)


def mark_shots(frames: Iterable[AnalysedFrame]) -> Iterator[MarkedFrame]:
    """A few seconds of frames are held at most."""
    waiting: deque[AnalysedFrame] = deque()
    times: deque[float] = deque()

    def thumbnails() -> Iterator[np.ndarray]:
        for frame in frames:
            waiting.append(frame)
            times.append(frame.time)
            yield frame.picture.thumbnail

    transitions = find_transitions((times.popleft(), scores) for scores in score(thumbnails()))
    return _with_exact_cuts((waiting.popleft(), transition) for transition in transitions)


def _with_exact_cuts(marked: Iterable[MarkedFrame]) -> Iterator[MarkedFrame]:
    """A cut may fall on a frame that was not analysed. Such frames go to the side that they look like."""
    before: MarkedFrame | None = None
    for frame, transition in marked:
        if before and transition and transition.kind == "cut":
            while _is_past_the_cut(before[0], frame):
                frame.shown.insert(0, before[0].shown.pop())
            transition = Transition("cut", frame.shown[0].time, frame.shown[0].time)
        if before:
            yield before
        before = frame, transition
    if before:
        yield before


def _is_past_the_cut(before: AnalysedFrame, after: AnalysedFrame) -> bool:
    """Of the last frame that takes the map of `before`."""
    time, _, thumbnail = before.shown[-1]
    if thumbnail is None or after.time - time > LONGEST_STEP:
        return False
    from_before, from_after = (cv2.norm(thumbnail, side.picture.thumbnail, cv2.NORM_L1) for side in (before, after))
    return from_after < from_before
