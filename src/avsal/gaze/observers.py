"""Which trials of several files are one person's. One id is one person, unless two files have the same trial."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import column_key, label_key, quoted
from avsal.gaze.aligned_trials import AlignedTrial
from avsal.gaze.names import PART_OF_STUDY, id_key, some, stimulus_key
from avsal.gaze.points import TIME_TOLERANCE
from avsal.gaze.recording import Recording

_OCCASION = re.compile(
    f"{PART_OF_STUDY}|(?:ses|visit|day|wave|phase|part|timepoint|occasion)(?:id|name|index|number|nr|no)?"
)
TrialLabels = dict[tuple[Path | None, str], set[str | None]]  # of all trials, by file and observer


def settle_observers(trials: Sequence[AlignedTrial], recordings: Sequence[Recording], context: Context) -> list[str]:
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
