"""A file's chapters, as MP4 can hold them."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import Any

from av.container import InputContainer, OutputContainer

_MILLISECOND = Fraction(1, 1000)
_LEAST_LENGTH = 0.1  # seconds; a shorter gap is rounding, and a last chapter that is only a mark gets this


def add_chapters(output: OutputContainer, container: InputContainer, origin: float, end: float) -> None:
    """Those between two times of the input, of which `origin` becomes zero."""
    kept: list[Any] = []
    for start, stop, title in _end_to_end(container):
        first, last = (round((min(max(time, origin), end) - origin) / _MILLISECOND) for time in (start, stop))
        if first < last:
            times = {"start": first, "end": last, "time_base": _MILLISECOND}
            kept.append({"id": len(kept), "metadata": {"title": title}, **times})
    output.set_chapters(kept)


def _end_to_end(container: InputContainer) -> Iterator[tuple[float, float, str]]:
    """The start, stop and title of each. MP4's run from zero without gaps, so untitled ones fill those."""
    chapters = []
    for chapter in container.chapters():
        tick = chapter["time_base"] or _MILLISECOND
        tags = {name.lower(): value for name, value in chapter["metadata"].items()}
        chapters.append((float(chapter["start"] * tick), float(chapter["end"] * tick), tags.get("title", "")))
    if not chapters:
        return
    chapters.sort()
    yield -math.inf, chapters[0][0], ""
    for (start, stop, title), (following, _, _) in pairwise(chapters):
        is_gap = start < stop < following - _LEAST_LENGTH
        yield start, stop if is_gap else following, title
        if is_gap:
            yield stop, following, ""
    start, stop, title = chapters[-1]
    yield start, max(stop, start + _LEAST_LENGTH), title
