"""Finding where shots begin: at cuts, and in the middle of dissolves, fades and wipes."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from avsal.shot_detection.network import Scores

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
    def none_at(cls, time: float) -> Transition:
        """Where a film or an excerpt begins."""
        return cls("none", time, time)


NO_TRANSITION = Transition.none_at(0.0)
ScoredFrame = tuple[float, Scores]  # with its time in seconds


def find_transitions(frames: Iterable[ScoredFrame]) -> Iterator[Transition | None]:
    """For each frame, how a shot begins there, if one does."""
    run: list[ScoredFrame] = []  # frames that may be in a transition, and the first one after them
    time_before = np.inf
    for number, (time, scores, is_near_end) in enumerate(_with_end_in_sight(frames)):
        if time - time_before > LONGEST_STEP:
            scores = scores._replace(cut=1.0)
        elif (number <= FILM_EDGE or is_near_end) and scores.cut < SURE:
            scores = scores._replace(cut=0.0)
        run.append((time, scores))
        time_before = time
        is_over = max(scores.gradual, scores.middle) <= POSSIBLE and not is_near_end
        if is_over or len(run) == LONGEST_RUN:
            yield from _judge_run(run, frames_before=number + 1 - len(run), ends_film=False)
            run = []
    if run:
        yield from _judge_run(run, frames_before=number + 1 - len(run), ends_film=True)


def _with_end_in_sight(frames: Iterable[ScoredFrame]) -> Iterator[tuple[float, Scores, bool]]:
    """With a flag on the last `FILM_EDGE` frames."""
    ahead: deque[ScoredFrame] = deque()
    for frame in frames:
        ahead.append(frame)
        if len(ahead) > FILM_EDGE:
            yield *ahead.popleft(), False
    yield from ((*frame, True) for frame in ahead)


def _judge_run(run: Sequence[ScoredFrame], *, frames_before: int, ends_film: bool) -> list[Transition | None]:
    times = [time for time, _ in run]
    cuts = [at for at, (_, scores) in enumerate(run) if scores.cut > LIKELY]
    found = {at: Transition("cut", times[at], times[at]) for at in cuts}
    if len(run) > 1:
        for first, middle, last in _gradual_transitions(np.array([scores.middle for _, scores in run]), cuts):
            fades_film_in, fades_film_out = frames_before + first < FILM_EDGE, ends_film and last == len(run) - 1
            if not (fades_film_in or fades_film_out):
                found[middle] = Transition("gradual", times[first], times[last])
    if frames_before == 0:
        found[0] = Transition.none_at(times[0])
    return [found.get(at) for at in range(len(run))]


def _gradual_transitions(middle_scores: np.ndarray, cuts: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """The first, middle and last frame of each transition in a run. None reaches across a cut."""
    edges = np.flatnonzero(np.diff(middle_scores > POSSIBLE, prepend=False, append=False)).reshape(-1, 2)
    peaks = [int(start + middle_scores[start:end].argmax()) for start, end in edges]
    middles = [at for at in peaks if middle_scores[at] > LIKELY and all(abs(at - cut) > NEAREST_CUT for cut in cuts)]
    valleys = [one + int(middle_scores[one:other].argmin()) for one, other in pairwise(middles)]
    bounds = [0, *cuts, *valleys, len(middle_scores) - 1]
    for middle in middles:
        yield max(at for at in bounds if at <= middle), middle, min(at for at in bounds if at >= middle)
