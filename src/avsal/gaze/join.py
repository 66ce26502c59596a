"""From the trials of every file to one `Gaze`, in which each observer is one person."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from avsal.core.context import Context
from avsal.gaze.align import Stimulus
from avsal.gaze.checks import repeated
from avsal.gaze.names import label_key, some
from avsal.gaze.points import CAUSES, Gaze
from avsal.gaze.tracks import Track

_ALWAYS_COUNTED = ("lost", "off_picture", "outside_video")


def join_tracks(tracks: Sequence[Track], dropped: Mapping[str, int], video: Stimulus | None, context: Context) -> Gaze:
    """Join trials that are on one clock and one picture."""
    # A trial that nothing names, and that lies wholly outside the video's time, is not one of this video's.
    viewed = [
        track
        for track in tracks
        if track.showing.is_stated or len(track.time) or track.dropped["lost"] or track.dropped["off_picture"]
    ]
    tracks = _told_apart(viewed or tracks, context)
    if video and (twice := repeated(tracks)):
        file = next(iter(twice.values()))[0].viewing.file
        context.notify(
            f"{file}: {some(twice)} saw {video.name} more than once, and "
            "every showing counts; "
            "--trial or --condition picks one"
        )
    observers = {name: index for index, name in enumerate(dict.fromkeys(track.viewing.observer for track in tracks))}
    spellings = Counter(map(label_key, observers))
    if alike := [name for name in observers if spellings[label_key(name)] > 1]:
        context.notify(
            f"{tracks[0].viewing.file}: {some(alike)} count as different people; if they are one, spell them alike"
        )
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
        dropped={cause: dropped.get(cause, 0) for cause in CAUSES if dropped.get(cause) or cause in _ALWAYS_COUNTED},
        trial=np.arange(len(tracks), dtype=np.int32).repeat(counts),
        trials=tuple(track.viewing for track in tracks),
        columns=columns,
        still=bool(video and video.is_still),
    )


def _told_apart(tracks: Sequence[Track], context: Context) -> list[Track]:
    """An id that two files use in the same condition is two people, who get their files' names."""
    files = defaultdict(set)
    for track in tracks:
        if not track.showing.recording.unique_name and not track.showing.recording.crowd:
            files[track.viewing.observer, track.viewing.condition].add(track.viewing.file)
    clashes = {observer: paths for (observer, _), paths in files.items() if len(paths) > 1}
    if clashes:
        first_file = min(map(str, next(iter(clashes.values()))))
        context.notify(
            f"{first_file}: the id {some(clashes)} is in several files, and is "
            "taken for a different person in each; "
            "if it is one person, put their rows in one file"
        )
    renamed = []
    for track in tracks:
        observer, file = track.viewing.observer, track.viewing.file
        if observer in clashes and file:
            stems = [path.stem for path in clashes[observer] if path]
            name = f"{observer} ({file.stem if len(set(stems)) == len(stems) else file})"
            track = replace(track, viewing=replace(track.viewing, observer=name))
        renamed.append(track)
    return renamed
