"""One trial's gaze on the video: aligned, one point at a time, and without what was lost."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from avsal.core.context import Context
from avsal.core.tables import typical_step
from avsal.gaze.align import Stimulus, align_positions, align_times
from avsal.gaze.eyes import column_means, one_pupil
from avsal.gaze.names import some
from avsal.gaze.points import Trial, are_fixations, is_inside
from avsal.gaze.reading import Reading
from avsal.gaze.recording import SECONDS, ChosenTrial, Recording

_COARSE_CLOCK = 0.002  # seconds: with a shorter step, samples share timestamps only because the clock rounds
_MOST_OVERLAP = 0.2  # the share of fixations' time that may overlap before they are taken for several people's
_SHARED_TIMES = 1 / 3  # the share of samples with the timestamp of the one before, from which it is no accident
_ROUNDING = 0.005  # seconds by which a plain table's fixations may overlap through rounding; more is taken as meant


@dataclass(frozen=True, eq=False)
class AlignedTrial:
    """The rows that are kept, in order of time, in seconds and in pixels of a picture of `size`."""

    chosen: ChosenTrial
    summary: Trial
    time: np.ndarray  # (n,)
    duration: np.ndarray  # (n,)
    xy: np.ndarray  # (n, 2)
    columns: Mapping[str, np.ndarray]  # each (n,)
    pupil: np.ndarray | None  # (n,)
    tracker_fixation: np.ndarray | None  # (n, 3)
    size: tuple[float, float] | None
    dropped: dict[str, int]  # of the rows within the video's time
    # Of all the trial's rows, kept or not:
    seen: np.ndarray  # (m, 2): the positions that were tracked
    span: tuple[float, float] | None  # from the first start to the last end
    last_start: float


def align_trials(
    trials: Sequence[ChosenTrial], reading: Reading, video: Stimulus | None, context: Context
) -> list[AlignedTrial]:
    """Align the chosen trials of one file."""
    prepared, crowded = {}, []
    for recording in dict.fromkeys(trial.recording for trial in trials):
        tidy = _without_repeats(recording.in_order(), video)
        if video and not tidy.crowd and _has_several_at_once(tidy, reading):
            crowded.append(tidy.observer)
            tidy = replace(tidy, crowd=tidy.anonymous or tidy.duration is not None)
        prepared[recording] = tidy
    aligned = [_align(replace(each, recording=prepared[each.recording]), reading, video, context) for each in trials]
    if crowded:
        context.notify(
            f"{trials[0].recording.file}: {some(crowded)} has several rows for one moment; if they are of different "
            "people, trials or eyes, name that column with --columns.observer, --columns.trial or --columns.eye"
        )
    return aligned


def _without_repeats(recording: Recording, video: Stimulus | None) -> Recording:
    """Some exports repeat a fixation on many rows. Keep one, with their means, and count the others."""
    time, duration = recording.time, recording.duration
    if duration is None or recording.anonymous or (recording.plain and not video):
        return recording
    is_repeat = np.concatenate([[False], (time[1:] == time[:-1]) & (duration[1:] == duration[:-1])])[: len(time)]
    if recording.plain:  # at another position, it may be another viewing
        is_repeat[1:] &= (recording.xy[1:] == recording.xy[:-1]).all(axis=1)
    if not is_repeat.any():
        return recording
    firsts = np.flatnonzero(~is_repeat)
    tracked = np.isfinite(recording.xy)
    mean = np.add.reduceat(np.where(tracked, recording.xy, 0), firsts) / np.add.reduceat(tracked.astype(int), firsts)
    columns = column_means(recording.columns, np.arange(len(time)), np.cumsum(~is_repeat) - 1)
    pupils = recording.pupils
    if pupils is not None:
        is_seen = pupils > 0
        counts = np.add.reduceat(is_seen.astype(int), firsts)
        pupils = np.add.reduceat(np.where(is_seen, pupils, 0), firsts) / np.maximum(counts, 1)
    return replace(recording.rows(firsts), xy=mean, columns=columns, pupils=pupils).dropping(
        "repeated", int(is_repeat.sum())
    )


def _has_several_at_once(recording: Recording, reading: Reading) -> bool:
    """Whether rows coincide more than the rounding of their times explains."""
    time, duration, unit = recording.time, recording.duration, reading.time_unit or recording.unit
    if duration is not None:
        overlaps = np.maximum(duration[:-1] - np.diff(time), 0)
        return bool(overlaps.sum() > _MOST_OVERLAP * duration.sum())
    if np.count_nonzero(time[1:] == time[:-1]) < _SHARED_TIMES * len(time):
        return False
    if unit == "frame":  # one observer may well have several samples in a frame
        return recording.anonymous
    return typical_step(time) * SECONDS[unit] > _COARSE_CLOCK


def _align(trial: ChosenTrial, reading: Reading, video: Stimulus | None, context: Context) -> AlignedTrial:
    recording, timing = trial.recording, align_times(trial, reading, video)
    time, duration = timing.time, timing.duration
    recorded_xy = recording.xy if len(time) == len(recording.time) else recording.xy[timing.rows]
    xy, size, screen_span, video_rect = align_positions(recorded_xy, trial, reading, video, context)
    x, y = xy.T
    is_timed, tracked = np.isfinite(time + duration), ~(np.isnan(x) | np.isnan(y))
    during, inside = is_timed, np.isfinite(x + y)
    start, end = time[is_timed].min(initial=math.inf), math.inf
    if video:
        duration = _one_at_a_time(recording, time, duration)
        inside = is_inside(x, y, video.size)
        # Finding the last frame may cost a decode, which a plain table that keeps within the video is spared.
        fits = recording.plain and trial.onset is None and time.max(initial=-math.inf) < video.stated_end
        end = video.stated_end if fits else video.end
        during = is_timed & (time + duration > video.start) & (time < end)
        start, end = max(video.start, timing.start), min(end, timing.end)
    if math.isinf(end):  # nothing says when a still image, or a recording, ended
        end = (time + duration)[is_timed].max(initial=start)
    seconds_tracked = _seconds_covered(time, duration, during & tracked, start, end)
    seconds_on_picture = _seconds_covered(time, duration, during & inside, start, end)
    keep = during & inside
    causes = {"lost": during & ~tracked, "off_picture": during & tracked & ~inside}
    summary = Trial(
        observer=recording.observer,
        label=trial.label,
        condition=trial.condition,
        variables=trial.variables,
        fixations=recording.duration is not None and are_fixations(duration),
        marks_fixations=recording.tracker_fixation is not None,
        named_after_file=recording.named_after_file,
        shown=(float(start), float(end)) if end > start else None,
        tracked=math.nan if recording.crowd else _share(seconds_tracked, end - start),
        picture_share=math.nan if recording.crowd else _share(seconds_on_picture, seconds_tracked),
        stimulus=video.name if video else None,
        file=recording.file,
        screen_span=screen_span,
        video_rect=video_rect,
    )
    kept = slice(None) if keep.all() else keep
    pupil = None if recording.pupils is None else one_pupil(recording.pupils[timing.rows[kept]])
    tracker_fixation = recording.tracker_fixation
    if tracker_fixation is not None:
        own = tracker_fixation[timing.rows[kept]]
        tracker_fixation = np.column_stack([own[:, 0], align_positions(own[:, 1:], trial, reading, video, context).xy])
    return AlignedTrial(
        trial,
        summary,
        time[kept],
        duration[kept],
        xy[kept],
        {name: cells[timing.rows[kept]] for name, cells in recording.columns.items()},
        pupil,
        tracker_fixation,
        size,
        {cause: int(np.count_nonzero(rows)) for cause, rows in causes.items()},
        seen=xy if tracked.all() else xy[tracked],
        span=(float(time[0]), float((time + duration).max())) if len(time) else None,
        last_start=float(time.max(initial=-np.inf)),
    )


def _one_at_a_time(recording: Recording, time: np.ndarray, duration: np.ndarray) -> np.ndarray:
    """(n,) durations in seconds, with each fixation ended where the next begins."""
    if recording.duration is None or recording.crowd:
        return duration
    until_next = np.diff(time, append=np.inf)
    if recording.plain:
        until_next[duration - until_next >= _ROUNDING] = np.inf
    return np.minimum(duration, until_next)


def _seconds_covered(time: np.ndarray, duration: np.ndarray, counts: np.ndarray, start: float, end: float) -> float:
    """How many of the seconds from `start` to `end` are covered by the rows that `counts` marks."""
    starts, ends = time[counts], np.clip((time + duration)[counts], start, end)
    # Time in which two rows overlap counts once.
    covered_until = np.maximum.accumulate(np.append(start, ends))[:-1]
    return float(np.maximum(ends - np.maximum(starts, covered_until), 0).sum())


def _share(part: float, whole: float) -> float:
    return float(min(part / whole, 1)) if whole > 0 else math.nan
