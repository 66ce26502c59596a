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
from avsal.gaze.points import TIME_TOLERANCE
from avsal.gaze.reading import Reading

_LEAST_OVERLAP = 0.25  # of the shorter of gaze and video
_MOST_STRETCH = 200  # gaze that is this many times as long as the video is in a smaller unit
_LENGTH_RATIO = 1.5  # beyond which gaze is much longer or shorter than its video
_LARGEST_FRACTION = 1.5  # gaze a little off the screen is over 1
_REFUSED_INSIDE, _DOUBTED_INSIDE = 0.5, 0.9  # shares of the positions that are on the picture
_MANY_POSITIONS = 100


def check_tracks(
    path: Path, tracks: Sequence[AlignedTrial], reading: Reading, video: Stimulus, context: Context
) -> None:
    """Refuse, or give notice of, what is suspect in one file's trials on a video."""
    filled = [track for track in tracks if track.span]
    if not filled:
        return
    spans = np.array([track.span for track in filled])
    if filled[0].showing.recording.plain:
        _check_clock(path, spans.min(), spans.max(), max(track.last_start for track in filled), reading, video, context)
        if not (reading.units or reading.placement or reading.video_rect):
            _check_positions(path, tracks, video, context)
    elif not video.is_still:
        _check_lengths(path, filled, reading, video, context)
    _check_pooling(path, tracks, video)


def _check_clock(
    path: Path, start: float, end: float, last_start: float, reading: Reading, video: Stimulus, context: Context
) -> None:
    """For a plain table, whose clock is taken to be the video's. Times are seconds."""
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


def _check_lengths(
    path: Path, tracks: Sequence[AlignedTrial], reading: Reading, video: Stimulus, context: Context
) -> None:
    """For a tracker's trials. A recording that merely goes on after a stated onset is not too long."""
    length = video.stated_end - video.start
    odd = []
    for track in tracks:
        seconds = track.span[1] - max(track.span[0], video.start) if track.span else 0
        should_end = track.showing.is_stated or reading.onset == "first"
        if seconds > 0 and (seconds * _LENGTH_RATIO < length or (should_end and seconds > _LENGTH_RATIO * length)):
            odd.append(seconds)
    if odd:
        context.notify(
            f"{path}: in {len(odd)} trial(s) gaze lasts about {np.median(odd):.3g} s, but {video.name} lasts "
            f"{length:.3g} s; "
            "check that this video was shown"
        )


def _check_positions(path: Path, tracks: Sequence[AlignedTrial], video: Stimulus, context: Context) -> None:
    """Catch tables that were taken to be in video pixels and are not."""
    x, y = np.concatenate([track.seen - track.showing.recording.shift for track in tracks]).T
    if not len(x):
        return
    width, height = video.size
    if np.mean((np.abs(x) <= _LARGEST_FRACTION) & (np.abs(y) <= _LARGEST_FRACTION)) > 0.5:
        raise AvsalError(
            f"{path}: positions look like fractions; give --units fraction, height or norm, or --units pixels if not"
        )
    if any(any(track.showing.recording.shift) for track in tracks):  # the user has said where they lie
        return
    inside = np.mean((x >= 0) & (x < width) & (y >= 0) & (y < height))
    remedy = f"if they are on a screen, name it with --screen WIDTH HEIGHT and {PLACE_IT}"
    off = f"{path}: {1 - inside:.0%} of the positions are off the {width}x{height} picture; {remedy}"
    if inside < _REFUSED_INSIDE:
        raise AvsalError(f"{off}; --units pixels takes them as they are")
    if inside < _DOUBTED_INSIDE:
        context.notify(off)
    elif len(x) > _MANY_POSITIONS and x.max() < width / 2 and y.max() < height / 2:
        context.notify(f"{path}: all gaze is in the top left quarter of the picture; {remedy}")


def _check_pooling(path: Path, tracks: Sequence[AlignedTrial], video: Stimulus) -> None:
    """Refuse several trials of one observer, unless something says that each shows the video."""
    for observer, own in repeated(tracks).items():
        if not all(track.showing.is_stated for track in own):
            conditions = {track.viewing.condition for track in own}
            by_condition = " or --condition" if len(conditions) > 1 else ""
            raise AvsalError(
                f"{path}: {some([observer])} has {len(own)} trials, and nothing says which shows {video.name}; "
                f"pick one with --trial{by_condition}, name the videos with --columns.stimulus or --onsets, "
                "or give --trial all"
            )


def repeated(tracks: Sequence[AlignedTrial]) -> dict[str, list[AlignedTrial]]:
    """The trials of each observer who has several that cover one time."""
    by_observer = defaultdict(list)
    for track in tracks:
        if len(track.time):
            by_observer[track.viewing.observer].append(track)
    return {observer: own for observer, own in by_observer.items() if _overlap(own)}


def _overlap(tracks: Sequence[AlignedTrial]) -> bool:
    """Whether one trial starts before the middle of another's last row."""
    in_order = sorted(tracks, key=lambda track: track.time[0])
    return any(
        later.time[0] < earlier.time[-1] + earlier.duration[-1] / 2 - TIME_TOLERANCE or later.time[0] == earlier.time[0]
        for earlier, later in pairwise(in_order)
    )
