"""Joining the results of a film's clips, which overlap within a long shot, into one row for each decoded frame."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from avsal.clips.clip import Clip, Memory, Span
from avsal.engine.analysis import Answer
from avsal.engine.face_detections import FaceDetection, FaceJoiner, Person
from avsal.media.people_table import PeopleNames
from avsal.models import ClipResult
from avsal.people.sheet import Portrait
from avsal.shot_detection.transitions import Transition


@dataclass(frozen=True)
class Stitched:
    """A `ClipResult` over the frames of a segment. The first axis of each array is those frames."""

    maps: np.ndarray | None
    parts: dict[str, np.ndarray]
    shares: dict[str, np.ndarray]
    series: dict[str, np.ndarray]
    detections: list[list[FaceDetection]] | None  # the faces in each frame
    portraits: list[Portrait]
    notices: frozenset[str]
    notices_if_any: frozenset[str]


@dataclass(frozen=True)
class Segment:
    """Consecutive decoded frames of one shot. Each frame of a film is in exactly one segment."""

    times: np.ndarray  # seconds on the container's clock
    shot_start: float
    results: dict[str, Stitched]
    transition: Transition  # how the shot begins

    @property
    def starts_shot(self) -> bool:
        return bool(self.times[0] == self.shot_start)

    @property
    def only(self) -> Stitched:
        """The result of a run that asked one model."""
        (result,) = self.results.values()
        return result


class Stitcher:
    """The one place that sees clips in order, and so settles all that crosses from one to the next.

    Each name that is asked has a memory, in which its answers leave what later ones need. Where two clips overlap, the
    first fades into the second.
    """

    def __init__(self, people: PeopleNames | None = None) -> None:
        self._tails: dict[tuple[str, ...], np.ndarray] = {}  # the frames of the last clip that the next one holds too
        self._joiners: dict[str, FaceJoiner] = defaultdict(lambda: FaceJoiner(people))
        self._memories: dict[str, Memory] = defaultdict(dict)
        self._first_time = np.inf
        self.sound_offset = 0.0  # as the last clip that told of it has it

    def add(self, clip: Clip, answers: Mapping[str, Answer | ClipResult]) -> Segment | None:
        """The frames of the excerpt that this clip completes, if any. The answers' maps and parts are written to."""
        span, stitched = clip.span, {}
        for name, answer in answers.items():
            clip.memory = self._memories[name]
            stitched[name] = self._stitch(clip, name, answer if isinstance(answer, ClipResult) else answer())
        times = span.finished_times
        if not len(times):
            return None
        self._first_time = min(self._first_time, times[0])
        if span.shot_start < self._first_time:  # the excerpt begins within this shot
            return Segment(times, self._first_time, stitched, Transition.none_at(self._first_time))
        return Segment(times, span.shot_start, stitched, span.transition)

    @property
    def people_seen(self) -> set[Person] | None:
        """So far, and before they were named. None if no one asked for faces."""
        seen = [joiner.people_seen for joiner in self._joiners.values()]
        return set().union(*seen) if seen else None

    def _stitch(self, clip: Clip, name: str, result: ClipResult) -> Stitched:
        span = clip.span
        if result.sound_offset is not None:
            self.sound_offset = result.sound_offset
        detections, portraits = self._joiners[name].add(clip, result.tracks) if result.tracks else (None, [])
        return Stitched(
            maps=None if result.maps is None else self._fade(span, (name,), result.maps),
            parts={key: self._fade(span, (name, "part", key), maps) for key, maps in result.parts.items()},
            shares={key: self._fade(span, (name, "share", key), row.copy()) for key, row in result.shares.items()},
            series={key: self._fade(span, (name, "series", key), row.copy()) for key, row in result.series.items()},
            detections=detections,
            portraits=portraits,
            notices=result.notices,
            notices_if_any=result.notices_if_any,
        )

    def _fade(self, span: Span, key: tuple[str, ...], values: np.ndarray) -> np.ndarray:
        shared, finished = span.shared_before, len(span.times) - span.shared_after
        if shared and key in self._tails:
            fade = span.fade_in.reshape(-1, *[1] * (values.ndim - 1))
            values[:shared] = fade * values[:shared] + (1 - fade) * self._tails[key]
        self._tails[key] = values[finished:].copy()
        index = span.finished_index
        takes_each_once = np.array_equal(index, np.arange(finished))
        return values[:finished] if takes_each_once else values[index]
