"""A video's shots, as a table."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from avsal.clips.shots import find_shots
from avsal.core.context import Context, Progress
from avsal.core.files import PathLike
from avsal.core.library_threads import single_threaded_steps
from avsal.core.outputs import check_outputs
from avsal.core.tables import write_rows
from avsal.media.source import Source, Video, open_source
from avsal.shot_detection.transitions import Transition

_DECIMALS = 6  # of a second, as in every table


class Shot(NamedTuple):
    """Times are seconds on the container's clock. A shot ends where the next one starts."""

    shot: int  # counted from 0
    start: float
    end: float
    transition: str  # how it begins: "none", "cut" or "gradual"
    transition_start: float  # a dissolve, a fade or a wipe runs over this time; otherwise both are `start`
    transition_end: float


@dataclass(frozen=True)
class Shots:
    """A stream of `Shot` rows. Each pass decodes the video afresh."""

    source: Source
    context: Context

    def __iter__(self) -> Iterator[Shot]:
        return single_threaded_steps(self._rows(None), self.context.threads)

    def save(self, path: PathLike, *, progress: Progress | None = None) -> Path:
        """Write the rows as .csv. `progress` is told the seconds done."""
        check_outputs([(path, ".csv")], self.source.inputs)
        write_rows(path, Shot._fields, single_threaded_steps(self._rows(progress), self.context.threads))
        return Path(path)

    def _rows(self, progress: Progress | None) -> Generator[Shot]:
        source, number, last = self.source, 0, 0.0
        opening: tuple[float, Transition] | None = None
        with closing(find_shots(source, source.excerpt, self.context)) as marked:
            for frame, transition in marked:
                times = [shown.time for shown in frame.shown if shown.is_in_excerpt]
                if not times:
                    continue
                if opening is None:
                    if transition is None or times[0] > frame.shown[0].time:  # the excerpt begins within a shot
                        transition = Transition.none_at(times[0])
                    opening = times[0], transition
                elif transition:
                    yield _row(number, *opening, times[0])
                    number, opening = number + 1, (times[0], transition)
                last = times[-1]
                if progress:
                    progress(last - source.start)
        if opening:
            yield _row(number, *opening, last + 1 / source.info.frame_rate)


def shots(
    video: Video | Source,
    *,
    start: float | str | None = None,
    end: float | str | None = None,
    fps: float | None = None,
    keep_partial: bool = False,
    threads: int | None = None,
) -> Shots:
    """Find the cuts, dissolves, fades and wipes: the shots that every model works within.

    The arguments are as in `predict`.
    """
    source = open_source(video, start=start, end=end, fps=fps, keep_partial=keep_partial, mute=True, threads=threads)
    return Shots(source, Context.of(threads))


def _row(number: int, start: float, transition: Transition, end: float) -> Shot:
    start, end, first, last = (round(time, _DECIMALS) for time in (start, end, transition.start, transition.end))
    return Shot(number, start, end, transition.kind, first, last)
