"""Finding where shots begin."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from avsal.media.thinning import CUT_CHANGE, Sample, change

CUT_PROMINENCE = 2.5  # the least change at a cut, relative to the changes around it
LONGEST_STEP = 2.0  # seconds; nothing is carried over a longer gap
_NEIGHBOURS = 5


class Transition(NamedTuple):
    """How a shot begins. A gradual transition runs from `start` to `end`, in seconds, and the shot begins within it."""

    kind: Literal["none", "cut", "gradual"]
    start: float
    end: float


NO_TRANSITION = Transition("none", 0.0, 0.0)


def mark_shots(samples: Iterable[Sample]) -> Iterator[tuple[Sample, Transition | None]]:
    """Each sample, with a transition if it is the first of a shot."""
    past: deque[Sample] = deque(maxlen=_NEIGHBOURS)
    ahead: deque[Sample] = deque()

    def judge() -> tuple[Sample, Transition | None]:
        sample = ahead.popleft()
        starts = not past or sample.time - past[-1].time > LONGEST_STEP or _is_cut(past, sample, ahead)
        transition = Transition("cut" if past else "none", sample.shown[0], sample.shown[0]) if starts else None
        past.append(sample)
        return sample, transition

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
