"""From the trials of every file to one `Gaze`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from avsal.core.context import Context
from avsal.gaze.align import Stimulus
from avsal.gaze.aligned_trials import AlignedTrial
from avsal.gaze.checks import repeated
from avsal.gaze.names import some
from avsal.gaze.observers import settle_observers
from avsal.gaze.points import CAUSES, Gaze
from avsal.gaze.recording import Recording
from avsal.gaze.trials import numbered

_ALWAYS_COUNTED = ("lost", "off_picture", "outside_video")


def join_trials(
    trials: Sequence[AlignedTrial], recordings: Sequence[Recording], video: Stimulus | None, context: Context
) -> Gaze:
    """Join trials that are on one clock and one picture. `recordings` are all that was read, used or not."""
    dropped = _count_dropped(recordings, trials)
    # A trial that nothing names, and that lies wholly outside the video's time, is not one of this video's.
    watched = [each for each in trials if each.chosen.is_stated or len(each.time) or any(each.dropped.values())]
    trials = watched or trials
    names = settle_observers(trials, recordings, context)
    trials = [
        replace(each, summary=replace(each.summary, observer=name)) for each, name in zip(trials, names, strict=True)
    ]
    if video and (twice := repeated(trials)):
        file = next(iter(twice.values()))[0].summary.file
        context.notify(
            f"{file}: {some(twice)} saw {video.name} more than once, and every showing counts; "
            "--trial or --condition picks one"
        )
    observers = {name: index for index, name in enumerate(dict.fromkeys(names))}
    counts = [len(trial.time) for trial in trials]
    columns = {
        name: np.concatenate([trial.columns.get(name, np.full(len(trial.time), np.nan)) for trial in trials])
        for name in dict.fromkeys(name for trial in trials for name in trial.columns)
    }
    return Gaze(
        observer=np.repeat([observers[name] for name in names], counts),
        time=np.concatenate([trial.time for trial in trials]),
        duration=np.concatenate([trial.duration for trial in trials]),
        x=np.concatenate([trial.xy[:, 0] for trial in trials]),
        y=np.concatenate([trial.xy[:, 1] for trial in trials]),
        observers=tuple(observers),
        size=trials[0].size if len({trial.size for trial in trials}) == 1 else None,
        dropped={cause: dropped[cause] for cause in CAUSES if dropped[cause] or cause in _ALWAYS_COUNTED},
        trial=np.arange(len(trials), dtype=np.int32).repeat(counts),
        trials=tuple(numbered([trial.summary for trial in trials], names)),
        columns=columns,
        still=bool(video and video.is_still),
    )


def _count_dropped(recordings: Sequence[Recording], trials: Sequence[AlignedTrial]) -> Counter[str]:
    """By cause, how many of these recordings' rows are in none of the trials."""
    by_recording = defaultdict(list)
    for trial in trials:
        by_recording[trial.chosen.recording].append(trial)
    dropped = Counter[str]()
    for recording, own in by_recording.items():
        in_trials = np.zeros(len(recording.time), bool)
        for trial in own:
            in_trials[slice(*recording.time.searchsorted([trial.chosen.start, trial.chosen.end]))] = True
            dropped.update(trial.dropped)
        during = sum(len(trial.time) + sum(trial.dropped.values()) for trial in own)
        dropped.update(recording.dropped, outside_video=max(int(in_trials.sum()) - during, 0))
    every_row = sum(len(each.time) + sum(each.dropped.values()) for each in recordings)
    dropped["other_trials"] = max(every_row - sum(len(trial.time) for trial in trials) - dropped.total(), 0)
    return dropped
