"""Which trials of a file show a video, and when it starts and ends in each."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import label_key, quoted
from avsal.gaze import messages
from avsal.gaze.names import VIDEO_ENDING, folded, some, stimulus_key
from avsal.gaze.onsets import Onsets
from avsal.gaze.points import Trial
from avsal.gaze.reading import EVERY_TRIAL, Reading
from avsal.gaze.recording import ChosenTrial, Message, RecordedTrial, Recording


class NotShown(AvsalError):
    """A file has nothing for the video, which is no fault if another file has."""


def choose_trials(
    path: Path,
    recordings: Sequence[Recording],
    reading: Reading,
    video: str | None,
    onsets: Onsets | None,
    context: Context,
) -> list[ChosenTrial]:
    """The trials that show the video of this file name, or without one, all of them. Raises NotShown if none does."""
    if not recordings:
        raise NotShown(f"{path}: has no rows of gaze; give the files of the trials")
    wanted, marker = reading.stimulus or video, reading.start_message
    trials = _naming(recordings, wanted)
    stimulus_is_message = reading.stimulus and not marker and _is_message(reading.stimulus, recordings, trials)
    if stimulus_is_message:
        wanted, marker = video, reading.stimulus
        trials = _naming(recordings, wanted)
    if onsets:
        trials = _from_onsets(trials or _all_trials(recordings, reading, None), onsets, wanted, context)
    elif not trials:
        if wanted and not stimulus_is_message:
            _require_name(path, recordings, reading, wanted)
        trials = _all_trials(recordings, reading, wanted)
    if marker:
        trials = _from_marker(path, trials, marker, wanted, context)
    elif reading.onset is None:
        trials = [_from_announcement(trial, wanted) for trial in trials]
    if reading.end_message:
        trials = _until_marker(path, trials, reading.end_message)
    trials = numbered(trials, [trial.recording.observer for trial in trials])
    if reading.condition is not None:
        trials = _keep(path, trials, [trial.condition for trial in trials], "condition", str(reading.condition))
    if reading.trial not in (None, EVERY_TRIAL):
        trials = _keep(path, trials, [trial.label for trial in trials], "trial", str(reading.trial))
    return trials


def _choose(trial: RecordedTrial, recording: Recording, is_stated: bool) -> ChosenTrial:
    recorded = {each.name: getattr(trial, each.name) for each in fields(RecordedTrial)}
    return ChosenTrial(**recorded, recording=recording, is_stated=is_stated)


def _is_message(stimulus: str, recordings: Sequence[Recording], named: Sequence[ChosenTrial]) -> bool:
    """Whether --stimulus gives the text of a start message rather than a name."""
    if any(stimulus_key(stimulus) in map(stimulus_key, trial.names) for trial in named):
        return False
    held = [message for each in recordings for message in messages.holding(each.messages, stimulus)]
    is_whole = any(folded(message.text) == folded(stimulus) and not messages.names_file(message) for message in held)
    return bool(held) and (is_whole or not named or messages.is_common_word(stimulus))


def _naming(recordings: Sequence[Recording], wanted: str | None) -> list[ChosenTrial]:
    """The trials that have this stimulus; or failing those, the spans of time that messages give to it."""
    if wanted is None:
        return []
    key = stimulus_key(wanted)
    stated = [
        _choose(trial, recording, True)
        for recording in recordings
        for trial in recording.trials
        if key in map(stimulus_key, trial.names)
    ]
    return stated or [trial for recording in recordings for trial in _mentioning(recording, wanted)]


def _mentioning(recording: Recording, wanted: str) -> Iterator[ChosenTrial]:
    key = stimulus_key(wanted)
    found = messages.mentions(recording.messages, key)
    starts = [each for each in found if each.says_start] or [each for each in found if each.is_bare]
    last_end = -math.inf
    for mention in starts or found:
        opener, trial = mention.message, recording.trial_at(mention.message.time)
        if starts:
            trial = replace(trial, onset=opener.time, offset=messages.end_of(opener, recording.messages, wanted))
        elif opener.time < last_end:
            continue
        else:  # the message only names the video, so it has the time until another is named
            namings = filter(messages.names_file, recording.messages)
            others = [each.time for each in namings if key not in folded(each.text)]
            last_end = min([time for time in others if time > opener.time] + [trial.end])
            is_shared = any(trial.start <= time < trial.end for time in others)
            trial = replace(trial, start=opener.time if is_shared else trial.start, end=last_end)
        yield _choose(trial, recording, messages.names_file(opener) or not messages.is_common_word(key))


def _require_name(path: Path, recordings: Sequence[Recording], reading: Reading, wanted: str) -> None:
    """Refuse a file that does not name the video, if the user gave a name or if it names others."""
    messages_in_file = [message for recording in recordings for message in recording.messages]
    shown = [trial.names[0] for recording in recordings for trial in recording.trials if trial.names]
    shown += [each.text for each in messages_in_file if messages.starts_file(each) and VIDEO_ENDING.search(each.text)]
    is_placed = isinstance(reading.onset, int | float) and not recordings[0].plain
    is_picked = reading.trial not in (None, EVERY_TRIAL)
    if not reading.stimulus and (not shown or is_placed or is_picked):
        return
    if not shown and _is_named_after(path, wanted):
        return
    if others := shown + [message.text for message in messages_in_file]:
        raise NotShown(
            f"{path}: does not show {quoted(wanted)}, but {some(others)}; give its name there with --stimulus"
        )
    raise NotShown(
        f"{path}: names no stimulus, so {quoted(wanted)} cannot be picked; give --onsets, or --onset for one video"
    )


def _is_named_after(path: Path, video: str) -> bool:
    return folded(path.name).startswith(f"{stimulus_key(video)}.")


def _all_trials(recordings: Sequence[Recording], reading: Reading, video: str | None) -> list[ChosenTrial]:
    """All that a file has. A file that is named after the video says thereby that all of it shows the video."""
    is_stated = bool(reading.trial or (video and _is_named_after(recordings[0].file, video)))
    trials = []
    for recording in recordings:
        has_frames = all(trial.frames_seen is not None for trial in recording.trials)
        by_trial = len(recording.trials) == 1 or has_frames or reading.trial or reading.condition
        for trial in recording.trials if by_trial else [recording.whole]:
            if not (reading.trial and video) and trial.frames_seen is None:
                trial = replace(trial, onset=None, offset=math.inf, frames=None)
            if len(recording.trials) == 1:
                trial = replace(trial, start=-math.inf, end=math.inf)
            trials.append(_choose(trial, recording, is_stated))
    return trials


def _from_onsets(
    trials: Sequence[ChosenTrial], onsets: Onsets, video: str | None, context: Context
) -> list[ChosenTrial]:
    """Start each trial where the table of onsets says."""
    if video is None:
        raise AvsalError(f"{onsets.path}: lists onsets by video; give the video too")
    counts = Counter(trial.recording.observer for trial in trials)
    chosen = []
    for trial in trials:
        recording = trial.recording
        # Several recordings of one observer may each have a clock from 0, and only one show the video.
        is_stated = trial.is_stated or counts[recording.observer] == 1
        for onset, offset in onsets.spans(recording, video):
            if offset > max(trial.start, recording.time.min(initial=math.inf)) and onset < trial.end:
                within = trial if trial.is_stated or len(recording.trials) == 1 else recording.trial_at(onset)
                chosen.append(_choose(replace(within, onset=onset, offset=offset, frames=None), recording, is_stated))
    found = {trial.recording.observer for trial in chosen}
    if missing := [observer for observer in counts if observer not in found]:
        problem = f"{trials[0].recording.file}: {onsets.path} has no onset of {quoted(video)} for {some(missing)}"
        if not chosen:
            raise NotShown(f"{problem}; add a row for each observer")
        context.notify(f"{problem}, who are left out")
    return chosen


def _messages_in(trial: ChosenTrial) -> list[Message]:
    return [each for each in trial.recording.messages if trial.start <= each.time < trial.end]


def _started_by(opener: Message, trial: ChosenTrial, video: str | None) -> ChosenTrial:
    offset = messages.end_of(opener, trial.recording.messages, video or "")
    if trial.offset > opener.time:
        offset = min(offset, trial.offset)
    return replace(trial, onset=opener.time, offset=offset, frames=None)


def _from_marker(
    path: Path, trials: Sequence[ChosenTrial], marker: str, video: str | None, context: Context
) -> list[ChosenTrial]:
    """Start each trial at the message that the user named."""
    chosen, unmarked = [], []
    for trial in trials:
        openers = messages.holding(_messages_in(trial), marker)
        if (onset := trial.onset) is not None and openers:
            openers = [min(openers, key=lambda message: abs(message.time - onset))]
        texts = [opener.text for opener in openers]
        if len({re.sub(r"\d", "", text) for text in texts}) > 1:
            raise AvsalError(f"{path}: {some(texts)} all hold {quoted(marker)}; give the whole message")
        if trial.is_stated and not openers:
            unmarked.append(trial.recording.observer)
        for opener in openers:
            within = trial if trial.is_stated else trial.recording.trial_at(opener.time)
            if video and not trial.is_stated and any(map(VIDEO_ENDING.search, within.names)):
                context.notify(f"{path}: {quoted(marker)} starts {some(within.names)}, which is taken for {video}")
            chosen.append(_started_by(opener, _choose(within, trial.recording, trial.is_stated), video))
    if not chosen:
        held = [message for trial in trials for message in _messages_in(trial)]
        held.sort(key=messages.says_start, reverse=True)
        others = f", but {some(message.text for message in held)}" if held else ""
        raise NotShown(f"{path}: has no message {quoted(marker)} for the video{others}; correct --start-message")
    if unmarked:
        context.notify(f"{path}: left out trials of {some(unmarked)} that have no message {quoted(marker)}")
    return chosen


def _from_announcement(trial: ChosenTrial, video: str | None) -> ChosenTrial:
    """Start a trial that names the video at its one message that plainly starts it, if there is such."""
    is_timed = trial.onset is not None or trial.frames_seen is not None or trial.recording.plain
    if trial.is_stated and video and not is_timed:
        within = _messages_in(trial)
        mentions = messages.mentions(within, stimulus_key(video))
        named = [each.message for each in mentions if each.says_start or each.is_bare]
        openers = named or [each for each in within if messages.announces(each, video)]
        if len(openers) == 1:
            return _started_by(openers[0], trial, video)
    return trial


def _until_marker(path: Path, trials: Sequence[ChosenTrial], marker: str) -> list[ChosenTrial]:
    ends = []
    for trial in trials:
        onset = -math.inf if trial.onset is None else trial.onset
        later = [message for message in trial.recording.messages if onset < message.time <= trial.end]
        ends.append(min((message.time for message in messages.holding(later, marker)), default=None))
    if all(end is None for end in ends):
        raise AvsalError(f"{path}: has no message {quoted(marker)} after the video's start; correct --end-message")
    return [each if end is None else replace(each, offset=end) for each, end in zip(trials, ends, strict=True)]


def numbered[T: (ChosenTrial, Trial)](trials: Sequence[T], observers: Sequence[str]) -> list[T]:
    """Where an observer has several trials without labels, count them from 1. `observers` has each trial's."""
    totals, seen = Counter(observers), Counter[str]()
    labelled = []
    for trial, observer in zip(trials, observers, strict=True):
        seen[observer] += 1
        needs_label = trial.label is None and totals[observer] > 1
        labelled.append(replace(trial, label=str(seen[observer])) if needs_label else trial)
    return labelled


def _keep(
    path: Path, trials: list[ChosenTrial], values: list[str | None], option: str, wanted: str
) -> list[ChosenTrial]:
    """The trials that have the `wanted` value of an option. `values` has each trial's."""
    kept = [trial for trial, value in zip(trials, values, strict=True) if label_key(value or "") == label_key(wanted)]
    if not kept:
        known = some(filter(None, values))
        remedy = f", but {known}; correct --{option}" if known else f"; name its column with --columns.{option}"
        raise NotShown(f"{path}: has no {option} {quoted(wanted)}{remedy}")
    return kept
