"""From the trials of every file to one `Gaze`. One id is one person, unless two files have the same trial."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import column_key, label_key, quoted
from avsal.gaze.align import Stimulus
from avsal.gaze.aligned_trials import AlignedTrial
from avsal.gaze.checks import repeated
from avsal.gaze.names import PART_OF_STUDY, id_key, some, stimulus_key
from avsal.gaze.points import CAUSES, TIME_TOLERANCE, Gaze
from avsal.gaze.recording import Recording
from avsal.gaze.trials import numbered

_ALWAYS_COUNTED = ("lost", "off_picture", "outside_video")
_OCCASION = re.compile(
    f"{PART_OF_STUDY}|(?:ses|visit|day|wave|phase|part|timepoint|occasion)(?:id|name|index|number|nr|no)?"
)
TrialLabels = dict[tuple[Path | None, str], set[str | None]]  # of all trials, by file and observer


def join_trials(
    trials: Sequence[AlignedTrial], recordings: Sequence[Recording], video: Stimulus | None, context: Context
) -> Gaze:
    """Join trials that are on one clock and one picture. `recordings` are all that was read, used or not."""
    dropped = _count_dropped(recordings, trials)
    # A trial that nothing names, and that lies wholly outside the video's time, is not one of this video's.
    watched = [each for each in trials if each.chosen.is_stated or len(each.time) or any(each.dropped.values())]
    trials = watched or trials
    names = _settle_observers(trials, recordings, context)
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
        pupil=_joined([trial.pupil for trial in trials], counts),
        tracker_fixation=_joined([trial.tracker_fixation for trial in trials], counts),
    )


def _joined(parts: Sequence[np.ndarray | None], counts: Sequence[int]) -> np.ndarray | None:
    """Each trial's rows of what only some may have, with NaN for the others'; or None if none has a value."""
    model = next((part for part in parts if part is not None and not np.isnan(part).all()), None)
    if model is None:
        return None
    blanks = (np.full((count, *model.shape[1:]), np.nan) for count in counts)
    return np.concatenate([blank if part is None else part for part, blank in zip(parts, blanks, strict=True)])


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


def _settle_observers(trials: Sequence[AlignedTrial], recordings: Sequence[Recording], context: Context) -> list[str]:
    """Each trial's observer, with one spelling for each person. Refuses an id that may be two people's."""
    labels: TrialLabels = defaultdict(set)
    for recording in recordings:
        labels[recording.file, recording.observer].update(trial.label for trial in recording.trials)
    alike = defaultdict(list)
    for trial in trials:
        if not trial.chosen.recording.crowd:
            alike[id_key(trial.summary.observer)].append(trial)
    usual: dict[str, str] = {}
    for own in alike.values():
        _refuse_two_people(own, labels)
        usual |= _one_spelling(own, labels, context)
    return [usual.get(trial.summary.observer, trial.summary.observer) for trial in trials]


def _refuse_two_people(trials: Sequence[AlignedTrial], labels: TrialLabels) -> None:
    for one, other in combinations(trials, 2):
        if one.summary.observer != other.summary.observer or one.summary.file == other.summary.file:
            continue
        is_settled = one.chosen.recording.unique_name and other.chosen.recording.unique_name
        if not is_settled and _may_be_one_trial(one, other, labels):
            raise AvsalError(
                f"{one.summary.file}: {quoted(one.summary.observer)} has the same trial in {other.summary.file}, and "
                "may be one person or two; say whose each file is with --files, a table of file and observer, "
                "or give two people two ids"
            )


def _one_spelling(trials: Sequence[AlignedTrial], labels: TrialLabels, context: Context) -> dict[str, str]:
    """P1 in one file and p1 in another are one id, as 01 and 1 are; but not if they share a file or a trial."""
    spellings = list(dict.fromkeys(trial.summary.observer for trial in trials))
    if len(spellings) == 1:
        return {}
    named = f"{trials[0].summary.file}: {some(spellings)}"
    pairs = (pair for pair in combinations(trials, 2) if pair[0].summary.observer != pair[1].summary.observer)
    if any(one.summary.file == other.summary.file or _may_be_one_trial(one, other, labels) for one, other in pairs):
        context.notify(f"{named} count as different people; if they are one, spell them alike")
        return {}
    context.notify(f"{named} count as one person; if they are not, give them other names with --files")
    plainest = min(spellings, key=lambda name: name != label_key(name))
    return dict.fromkeys(spellings, plainest)


def _may_be_one_trial(one: AlignedTrial, other: AlignedTrial, labels: TrialLabels) -> bool:
    """Whether trials of two files cover the same time, and no session, condition or the like tells them apart."""
    if not (one.span and other.span):
        return False
    if min(one.span[1], other.span[1]) - max(one.span[0], other.span[0]) <= TIME_TOLERANCE:
        return False
    ours, theirs = _occasion(one), _occasion(other)
    if any(ours[name] != theirs[name] for name in ours.keys() & theirs.keys()):
        return False
    # Two people see a video under different numbers too, if the order is random. But one person's numbers run on.
    our_labels, their_labels = (labels[each.summary.file, each.summary.observer] for each in (one, other))
    return None in our_labels | their_labels or bool(our_labels & their_labels)


def _occasion(trial: AlignedTrial) -> dict[str, str]:
    """What a trial's file says of its place within the study."""
    variables = {column_key(name): value for name, value in trial.chosen.variables.items()}
    facts = {name: value for name, value in variables.items() if _OCCASION.fullmatch(name)}
    if trial.chosen.condition:
        facts["condition"] = trial.chosen.condition
    if trial.chosen.names and not trial.summary.stimulus:  # read without a video, trials differ in what they show
        facts["stimulus"] = stimulus_key(trial.chosen.names[0])
    return {name: id_key(value) for name, value in facts.items()}
