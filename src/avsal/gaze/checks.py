"""Signs that gaze was read with the wrong clock, screen or trials."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.gaze.align import PLACE_IT, Stimulus
from avsal.gaze.aligned_trials import AlignedTrial
from avsal.gaze.names import some
from avsal.gaze.points import TIME_TOLERANCE, is_inside
from avsal.gaze.reading import Reading

_LEAST_OVERLAP = 0.25  # of the shorter of gaze and video
_MOST_STRETCH = 200  # gaze that is this many times as long as the video is in a smaller unit
_LENGTH_RATIO = 1.5  # beyond which gaze is much longer or shorter than its video
_LARGEST_FRACTION = 1.5  # gaze a little off the screen is over 1
_REFUSED_INSIDE, _DOUBTED_INSIDE = 0.5, 0.9  # shares of the positions that are on the picture
_MANY_POSITIONS = 100


def check_trials(trials: Sequence[AlignedTrial], reading: Reading, video: Stimulus, context: Context) -> None:
    """Refuse, or give notice of, what is suspect in one file's trials on a video."""
    filled = [trial for trial in trials if trial.span]
    if not filled:
        return
    recording = filled[0].chosen.recording
    if recording.plain:
        _check_clock(filled, reading, video, context)
        if not (reading.units or reading.placement or reading.video_rect):
            _check_positions(recording.file, trials, video, context)
    elif not video.is_still:
        _check_lengths(filled, reading, video, context)
    _check_pooling(recording.file, trials, video)


def _check_clock(trials: Sequence[AlignedTrial], reading: Reading, video: Stimulus, context: Context) -> None:
    """For a plain table, whose clock is taken to be the video's. Times are seconds."""
    path, edges = trials[0].summary.file, np.array([trial.span for trial in trials])
    start, end, last_start = edges.min(), edges.max(), max(trial.last_start for trial in trials)
    first, last = video.start, video.stated_end
    if video.is_still:
        if (start - first > end - start or end <= first) and reading.onset is None:
            raise AvsalError(
                f"{path}: gaze runs from {start:.6g} to {end:.6g} s; say when {video.name} appeared with --onset"
            )
        return
    overlap = min(end, last) - max(start, first)
    spans = f"{path}: gaze runs from {start:.6g} to {end:.6g} s, and {video.name} from {first:.6g} to {last:.6g} s"
    misplaced = overlap < _LEAST_OVERLAP * min(end - start, last - first) and reading.onset is None
    stretched = last_start - start > _MOST_STRETCH * max(last - first, 1) and reading.time_unit is None
    if overlap < 0 or misplaced or stretched:
        raise AvsalError(f"{spans}, so they barely overlap; give --onset or --time-unit")
    if overlap * _LENGTH_RATIO < max(end - start, last - first):
        context.notify(f"{spans}; if that is not intended, check --time-unit, --onset and --stimulus")


def _check_lengths(trials: Sequence[AlignedTrial], reading: Reading, video: Stimulus, context: Context) -> None:
    """For a tracker's trials. A recording that merely goes on after a stated onset is not too long."""
    length = video.stated_end - video.start
    odd = []
    for trial in trials:
        seconds = trial.span[1] - max(trial.span[0], video.start) if trial.span else 0
        should_end = trial.chosen.is_stated or reading.onset == "first"
        if 0 < seconds * _LENGTH_RATIO < length or (should_end and seconds > _LENGTH_RATIO * length):
            odd.append(seconds)
    if odd:
        context.notify(
            f"{trials[0].summary.file}: in {len(odd)} trial(s) gaze lasts about {np.median(odd):.3g} s, but "
            f"{video.name} lasts {length:.3g} s; check that this video was shown"
        )


def _check_positions(path: Path, trials: Sequence[AlignedTrial], video: Stimulus, context: Context) -> None:
    """Catch tables that were taken to be in video pixels and are not."""
    x, y = np.concatenate([trial.seen - trial.chosen.recording.shift for trial in trials]).T
    if not len(x):
        return
    width, height = video.size
    if np.mean((np.abs(x) <= _LARGEST_FRACTION) & (np.abs(y) <= _LARGEST_FRACTION)) > 0.5:
        raise AvsalError(
            f"{path}: positions look like fractions; give --units fraction, height or norm, or --units pixels if not"
        )
    if any(any(trial.chosen.recording.shift) for trial in trials):  # the user has said where they lie
        return
    inside = np.mean(is_inside(x, y, video.size))
    remedy = f"if they are on a screen, name it with --screen WIDTH HEIGHT and {PLACE_IT}"
    off = f"{path}: {1 - inside:.0%} of the positions are off the {width}x{height} picture; {remedy}"
    if inside < _REFUSED_INSIDE:
        raise AvsalError(f"{off}; --units pixels takes them as they are")
    if inside < _DOUBTED_INSIDE:
        context.notify(off)
    elif len(x) > _MANY_POSITIONS and x.max() < width / 2 and y.max() < height / 2:
        context.notify(f"{path}: all gaze is in the top left quarter of the picture; {remedy}")


def _check_pooling(path: Path, trials: Sequence[AlignedTrial], video: Stimulus) -> None:
    """Refuse several trials of one observer, unless something says that each shows the video."""
    for observer, own in repeated(trials).items():
        if not all(trial.chosen.is_stated for trial in own):
            conditions = {trial.summary.condition for trial in own}
            by_condition = " or --condition" if len(conditions) > 1 else ""
            raise AvsalError(
                f"{path}: {some([observer])} has {len(own)} trials, and nothing says which shows {video.name}; "
                f"pick one with --trial{by_condition}, name the videos with --columns.stimulus or --onsets, "
                "or give --trial all"
            )


def repeated(trials: Sequence[AlignedTrial]) -> dict[str, list[AlignedTrial]]:
    """The trials of each observer who has several that cover one time."""
    by_observer = defaultdict(list)
    for trial in trials:
        if len(trial.time):
            by_observer[trial.summary.observer].append(trial)
    return {observer: own for observer, own in by_observer.items() if _overlap(own)}


def _overlap(trials: Sequence[AlignedTrial]) -> bool:
    """Whether one trial starts before the middle of another's last row."""
    in_order = sorted(trials, key=lambda trial: trial.time[0])
    return any(
        later.time[0] < earlier.time[-1] + earlier.duration[-1] / 2 - TIME_TOLERANCE or later.time[0] == earlier.time[0]
        for earlier, later in pairwise(in_order)
    )
