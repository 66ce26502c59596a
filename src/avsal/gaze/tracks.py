"""One trial's gaze on the video: aligned, one point at a time, and without what was lost."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from avsal.core.context import Context
from avsal.core.tables import typical_step
from avsal.gaze.align import Stimulus, align_positions, align_times
from avsal.gaze.names import some
from avsal.gaze.points import Viewing, are_fixations
from avsal.gaze.reading import Reading
from avsal.gaze.recording import SECONDS, Recording
from avsal.gaze.trials import Showing

_COARSE_CLOCK = 0.002  # seconds: with a shorter step, samples share timestamps only because the clock rounds
_MOST_OVERLAP = 0.2  # the share of fixations' time that may overlap before they are taken for several people's
_ROUNDING = 0.005  # seconds by which a plain table's fixations may overlap through rounding; more is taken as meant


@dataclass(frozen=True, eq=False)
class Track:
    """The rows that are kept, in order of time, in seconds and in pixels of a picture of `size`."""

    showing: Showing
    viewing: Viewing
    time: np.ndarray  # (n,)
    duration: np.ndarray  # (n,)
    xy: np.ndarray  # (n, 2)
    columns: Mapping[str, np.ndarray]  # each (n,)
    size: tuple[float, float] | None
    dropped: dict[str, int]
    # Of all the trial's rows, kept or not:
    seen: np.ndarray  # (m, 2): the positions that were tracked
    span: tuple[float, float] | None  # from the first start to the last end
    last_start: float


def to_tracks(
    path: Path, showings: Sequence[Showing], reading: Reading, video: Stimulus | None, context: Context
) -> list[Track]:
    """Align the chosen trials of one file."""
    tracks, crowded = [], []
    prepared: dict[Recording, tuple[Recording, int]] = {}
    for showing in showings:
        is_new = showing.recording not in prepared
        if is_new:
            recording, repeats = _without_repeats(showing.recording.in_order(), video)
            if video and not recording.crowd and _has_several_at_once(recording, reading):
                crowded.append(recording.observer)
                recording = replace(recording, crowd=recording.anonymous or recording.duration is not None)
            prepared[showing.recording] = recording, repeats
        recording, repeats = prepared[showing.recording]
        track = _track(path, replace(showing, recording=recording), reading, video, context)
        if is_new:
            track.dropped.update(not_gaze=recording.not_gaze, repeated=repeats)
        tracks.append(track)
    if crowded:
        context.notify(
            f"{path}: {some(crowded)} has several rows for one moment; "
            "if they are of different people, trials or eyes, name that column with --columns.observer, "
            "--columns.trial or --columns.eye"
        )
    return tracks


def _without_repeats(recording: Recording, video: Stimulus | None) -> tuple[Recording, int]:
    """Some exports repeat a fixation on many rows. Keep one, at their mean position, and count the others."""
    time, duration = recording.time, recording.duration
    if duration is None or recording.anonymous or (recording.plain and not video):
        return recording, 0
    is_repeat = np.concatenate([[False], (time[1:] == time[:-1]) & (duration[1:] == duration[:-1])])[: len(time)]
    if recording.plain:  # at another position, it may be another viewing
        is_repeat[1:] &= (recording.xy[1:] == recording.xy[:-1]).all(axis=1)
    if not is_repeat.any():
        return recording, 0
    firsts = np.flatnonzero(~is_repeat)
    tracked = np.isfinite(recording.xy)
    mean = np.add.reduceat(np.where(tracked, recording.xy, 0), firsts) / np.add.reduceat(tracked.astype(int), firsts)
    return replace(recording.rows(firsts), xy=mean), int(is_repeat.sum())


def _has_several_at_once(recording: Recording, reading: Reading) -> bool:
    """Whether rows coincide more than the rounding of their times explains."""
    time, duration, unit = recording.time, recording.duration, reading.time_unit or recording.unit
    if duration is not None:
        overlaps = np.maximum(duration[:-1] - np.diff(time), 0)
        return bool(overlaps.sum() > _MOST_OVERLAP * duration.sum())
    if 3 * np.count_nonzero(time[1:] == time[:-1]) < len(time):
        return False
    if unit == "frame":  # one observer may well have several samples in a frame
        return recording.anonymous
    return typical_step(time) * SECONDS[unit] > _COARSE_CLOCK


def _track(path: Path, showing: Showing, reading: Reading, video: Stimulus | None, context: Context) -> Track:
    recording, trial = showing.recording, showing.trial
    timing = align_times(path, recording, trial, reading, video)
    time, duration = timing.time, timing.duration
    is_whole = len(time) == len(recording.time)
    xy, size, screen_span = align_positions(
        path, recording.xy if is_whole else recording.xy[timing.rows], recording, trial, reading, video, context
    )
    x, y = xy.T
    is_timed, tracked = np.isfinite(time + duration), np.isfinite(x + y)
    during, inside, share = is_timed, tracked, math.nan
    if video:
        if recording.duration is not None and not recording.crowd:
            until_next = np.diff(time, append=np.inf)
            trimmed = (
                until_next if not recording.plain else np.where(duration - until_next < _ROUNDING, until_next, np.inf)
            )
            duration = np.minimum(duration, trimmed)
        inside = (x >= 0) & (x < video.size[0]) & (y >= 0) & (y < video.size[1])
        # A plain table is already the video's own, and finding the last frame would cost a decode.
        is_cut = not recording.plain or trial.onset is not None
        if is_cut:
            during = is_timed & (time + duration > video.start) & (time < video.edges[-1])
        end = min(video.edges[-1] if is_cut else video.stated_end, timing.end)
        share = _share_covered(time, duration, tracked & is_timed, video.start, end)
    elif is_timed.any():
        share = _share_covered(time, duration, tracked & is_timed, time[0], (time + duration)[is_timed].max())
    keep = during & inside
    causes = {"lost": during & ~tracked, "off_picture": during & tracked & ~inside, "outside_video": ~during}
    viewing = Viewing(
        observer=recording.observer,
        label=trial.label,
        condition=trial.condition,
        variables=trial.variables,
        fixations=recording.duration is not None and are_fixations(duration),
        tracked=math.nan if recording.crowd else share,
        stimulus=video.name if video else None,
        file=path,
        screen_span=screen_span,
    )
    kept = slice(None) if keep.all() else keep
    return Track(
        showing,
        viewing,
        time[kept],
        duration[kept],
        xy[kept],
        {name: cells[timing.rows[kept]] for name, cells in recording.columns.items()},
        size,
        {cause: int(np.count_nonzero(rows)) for cause, rows in causes.items()},
        seen=xy if tracked.all() else xy[tracked],
        span=(float(time[0]), float((time + duration).max())) if len(time) else None,
        last_start=float(time.max(initial=-np.inf)),
    )


def _share_covered(time: np.ndarray, duration: np.ndarray, counts: np.ndarray, start: float, end: float) -> float:
    """The share of the seconds from `start` to `end` that is covered by the rows that `counts` marks."""
    starts, ends = time[counts], np.clip((time + duration)[counts], start, end)
    # Time in which two rows overlap counts once.
    covered_until = np.maximum.accumulate(np.append(start, ends))[:-1]
    seconds = np.maximum(ends - np.maximum(starts, covered_until), 0)
    return min(float(seconds.sum() / (end - start)), 1) if end > start else math.nan
