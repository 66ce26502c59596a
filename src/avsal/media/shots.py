"""Finding where shots begin: at cuts, and in the middle of dissolves, fades and wipes."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import pairwise
from typing import Literal, NamedTuple

import cv2
import numpy as np

from avsal.core.context import Context
from avsal.media.excerpt import Excerpt
from avsal.media.shot_features import HISTORY
from avsal.media.shot_network import REACH, Scores, score
from avsal.media.source import Source
from avsal.media.thinning import SHORTEST_STEP, AnalysedFrame

LIKELY = 0.5  # a score above this is believed
SURE = 0.9  # what a cut at the film's edge needs: there, a fast move seems to start or stop dead
POSSIBLE = 0.3  # a transition lasts, and two middles are one, for as long as the score stays above this
LONGEST_STEP = 2.0  # seconds; nothing is carried over a longer gap
LONGEST_RUN = 150  # frames of unbroken transitions that are held before they are judged
FILM_EDGE = 3  # frames; a fade that comes this near the film's start or end has no shot beyond it
NEAREST_CUT = 3  # frames; a middle this near a cut is that cut


class Transition(NamedTuple):
    """How a shot begins. A gradual transition runs from `start` to `end`, in seconds, and the shot begins within it."""

    kind: Literal["none", "cut", "gradual"]
    start: float
    end: float

    @classmethod
    def none_at(cls, time: float) -> "Transition":
        """Where a film or an excerpt begins."""
        return cls("none", time, time)


NO_TRANSITION = Transition.none_at(0.0)
Marked = tuple[AnalysedFrame, Transition | None]


def find_shots(source: Source, part: Excerpt, context: Context) -> Generator[Marked]:
    """The frames of `part`, which holds the source's excerpt, and enough around it to find the whole film's shots."""
    period = min(max(1 / source.info.frame_rate, 2 * SHORTEST_STEP), LONGEST_STEP)
    margin = (HISTORY + REACH) * period
    with closing(source.analysed_frames(context, Excerpt(part.start - margin, part.end + margin))) as frames:
        yield from mark_shots(frames)


def mark_shots(frames: Iterable[AnalysedFrame]) -> Iterator[Marked]:
    """Each frame, with a transition if it is the first of a shot. A few seconds of frames are held at most."""
    waiting: deque[AnalysedFrame] = deque()

    def thumbnails() -> Iterator[np.ndarray]:
        for frame in frames:
            waiting.append(frame)
            yield frame.picture.thumbnail

    return _with_exact_cuts(mark_scored((waiting.popleft(), scores) for scores in score(thumbnails())))


def _with_exact_cuts(marked: Iterable[Marked]) -> Iterator[Marked]:
    """A cut may fall on a frame that was not analysed. Such frames go to the side that they look like."""
    before: Marked | None = None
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


def mark_scored(scored: Iterable[tuple[AnalysedFrame, Scores]]) -> Iterator[Marked]:
    """`mark_shots`, from the network's scores."""
    run: list[tuple[AnalysedFrame, Scores]] = []  # frames that may be in a transition, and the first one after them
    time_before = np.inf
    for number, (frame, scores, is_near_end) in enumerate(_with_end_in_sight(scored)):
        is_doubtful = (number <= FILM_EDGE or is_near_end) and scores.cut < SURE
        cut = 1.0 if frame.time - time_before > LONGEST_STEP else 0.0 if is_doubtful else scores.cut
        run.append((frame, scores._replace(cut=cut)))
        time_before = frame.time
        is_over = max(scores.gradual, scores.middle) <= POSSIBLE and not is_near_end
        if is_over or len(run) == LONGEST_RUN:
            yield from _mark_run(run, frames_before=number + 1 - len(run), ends_film=False)
            run = []
    if run:
        yield from _mark_run(run, frames_before=number + 1 - len(run), ends_film=True)


def _with_end_in_sight(scored: Iterable[tuple[AnalysedFrame, Scores]]) -> Iterator[tuple[AnalysedFrame, Scores, bool]]:
    """With a flag on the last `FILM_EDGE` frames."""
    ahead: deque[tuple[AnalysedFrame, Scores]] = deque()
    for pair in scored:
        ahead.append(pair)
        if len(ahead) > FILM_EDGE:
            yield *ahead.popleft(), False
    yield from ((*pair, True) for pair in ahead)


def _mark_run(run: Sequence[tuple[AnalysedFrame, Scores]], *, frames_before: int, ends_film: bool) -> Iterator[Marked]:
    times = [frame.time for frame, _ in run]
    cuts = [at for at, (_, scores) in enumerate(run) if scores.cut > LIKELY]
    found = {at: Transition("cut", times[at], times[at]) for at in cuts}
    if len(run) > 1:
        for first, middle, last in _gradual_transitions(np.array([scores.middle for _, scores in run]), cuts):
            fades_film_in, fades_film_out = frames_before + first < FILM_EDGE, ends_film and last == len(run) - 1
            if not (fades_film_in or fades_film_out):
                found[middle] = Transition("gradual", times[first], times[last])
    if frames_before == 0:
        found[0] = Transition.none_at(times[0])
    return ((frame, found.get(at)) for at, (frame, _) in enumerate(run))


def _gradual_transitions(middle_scores: np.ndarray, cuts: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """The first, middle and last frame of each transition in a run. None reaches across a cut."""
    edges = np.flatnonzero(np.diff(middle_scores > POSSIBLE, prepend=False, append=False)).reshape(-1, 2)
    peaks = [int(start + middle_scores[start:end].argmax()) for start, end in edges]
    middles = [at for at in peaks if middle_scores[at] > LIKELY and all(abs(at - cut) > NEAREST_CUT for cut in cuts)]
    valleys = [one + int(middle_scores[one:other].argmin()) for one, other in pairwise(middles)]
    bounds = [0, *cuts, *valleys, len(middle_scores) - 1]
    for middle in middles:
        yield max(at for at in bounds if at <= middle), middle, min(at for at in bounds if at >= middle)
