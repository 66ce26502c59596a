"""From the trials of every file to one `Gaze`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from avsal.core.context import Context
from avsal.gaze.align import Stimulus
from avsal.gaze.aligned_trials import AlignedTrial, count_dropped
from avsal.gaze.checks import repeated
from avsal.gaze.names import some
from avsal.gaze.observers import settle_observers
from avsal.gaze.points import CAUSES, Gaze, Trial
from avsal.gaze.recording import Recording

_ALWAYS_COUNTED = ("lost", "off_picture", "outside_video")


def join_tracks(
    tracks: Sequence[AlignedTrial],
    by_file: Mapping[Path, Sequence[Recording]],
    video: Stimulus | None,
    context: Context,
) -> Gaze:
    """Join trials that are on one clock and one picture. `by_file` has all that was read, whether it is used or not."""
    dropped = count_dropped([recording for recordings in by_file.values() for recording in recordings], tracks)
    # A trial that nothing names, and that lies wholly outside the video's time, is not one of this video's.
    viewed = [
        track
        for track in tracks
        if track.showing.is_stated or len(track.time) or track.dropped["lost"] or track.dropped["off_picture"]
    ]
    tracks = settle_observers(viewed or tracks, by_file, context)
    if video and (twice := repeated(tracks)):
        file = next(iter(twice.values()))[0].viewing.file
        context.notify(
            f"{file}: {some(twice)} saw {video.name} more than once, and "
            "every showing counts; "
            "--trial or --condition picks one"
        )
    observers = {name: index for index, name in enumerate(dict.fromkeys(track.viewing.observer for track in tracks))}
    counts = [len(track.time) for track in tracks]
    columns = {
        name: np.concatenate([track.columns.get(name, np.full(len(track.time), np.nan)) for track in tracks])
        for name in dict.fromkeys(name for track in tracks for name in track.columns)
    }
    return Gaze(
        observer=np.repeat([observers[track.viewing.observer] for track in tracks], counts),
        time=np.concatenate([track.time for track in tracks]),
        duration=np.concatenate([track.duration for track in tracks]),
        x=np.concatenate([track.xy[:, 0] for track in tracks]),
        y=np.concatenate([track.xy[:, 1] for track in tracks]),
        observers=tuple(observers),
        size=tracks[0].size if len({track.size for track in tracks}) == 1 else None,
        dropped={cause: dropped[cause] for cause in CAUSES if dropped[cause] or cause in _ALWAYS_COUNTED},
        trial=np.arange(len(tracks), dtype=np.int32).repeat(counts),
        trials=_numbered([track.viewing for track in tracks]),
        columns=columns,
        still=bool(video and video.is_still),
    )


def _numbered(viewings: Sequence[Trial]) -> tuple[Trial, ...]:
    """Where an observer has trials without labels in several files, count them from 1."""
    totals, seen = Counter(viewing.observer for viewing in viewings), Counter[str]()
    numbered = []
    for viewing in viewings:
        seen[viewing.observer] += 1
        needs_label = viewing.label is None and totals[viewing.observer] > 1
        numbered.append(replace(viewing, label=str(seen[viewing.observer])) if needs_label else viewing)
    return tuple(numbered)
