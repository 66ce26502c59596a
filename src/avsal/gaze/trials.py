"""Which trials of a file show a video, and when it starts and ends in each."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import label_key, quoted
from avsal.gaze import messages
from avsal.gaze.names import VIDEO_ENDING, folded, some, stimulus_key
from avsal.gaze.onsets import Onsets
from avsal.gaze.reading import EVERY_TRIAL, Reading
from avsal.gaze.recording import Message, RecordedTrial, Recording


class NotShown(AvsalError):
    """A file has nothing for the video, which is no fault if another file has."""


@dataclass(frozen=True)
class ChosenTrial:
    """A trial that was chosen for a video."""

    recording: Recording
    trial: RecordedTrial
    is_stated: bool  # the file or the user says that the trial shows this video; otherwise it is just all there is

    def changed(self, **changes: object) -> ChosenTrial:
        return replace(self, trial=replace(self.trial, **changes))  # type: ignore[arg-type]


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
    chosen = _naming(recordings, wanted)
    stimulus_is_message = reading.stimulus and not marker and _is_message(reading.stimulus, recordings, chosen)
    if stimulus_is_message:
        wanted, marker = video, reading.stimulus
        chosen = _naming(recordings, wanted)
    if onsets:
        chosen = _listed(path, chosen or _unnamed(path, recordings, reading, None), onsets, wanted, context)
    elif not chosen:
        if wanted and not stimulus_is_message:
            _require_name(path, recordings, reading, wanted)
        chosen = _unnamed(path, recordings, reading, wanted)
    if marker:
        chosen = _from_marker(path, chosen, marker, wanted, context)
    elif reading.onset is None:
        chosen = [_from_announcement(showing, wanted) for showing in chosen]
    if reading.end_message:
        chosen = _until_marker(path, chosen, reading.end_message)
    return _asked_for(path, _numbered(chosen), reading)


def _is_message(stimulus: str, recordings: Sequence[Recording], named: Sequence[ChosenTrial]) -> bool:
    """Whether --stimulus gives the text of a start message rather than a name."""
    if any(stimulus_key(stimulus) in map(stimulus_key, showing.trial.names) for showing in named):
        return False
    held = [message for each in recordings for message in messages.holding(each.messages, stimulus)]
    is_whole = any(folded(message.text) == folded(stimulus) and not messages.names_file(message) for message in held)
    return bool(held) and (is_whole or not named or messages.is_common_word(stimulus))


def _naming(recordings: Sequence[Recording], wanted: str | None) -> list[ChosenTrial]:
    """The trials that have this stimulus; or failing those, the stretches that messages give to it."""
    if wanted is None:
        return []
    key = stimulus_key(wanted)
    stated = [
        ChosenTrial(recording, trial, True)
        for recording in recordings
        for trial in recording.trials
        if key in map(stimulus_key, trial.names)
    ]
    return stated or [showing for recording in recordings for showing in _mentioning(recording, wanted)]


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
            others = [
                each.time for each in recording.messages if messages.names_file(each) and key not in folded(each.text)
            ]
            last_end = min([time for time in others if time > opener.time] + [trial.end])
            is_shared = any(trial.start <= time < trial.end for time in others)
            trial = replace(trial, start=opener.time if is_shared else trial.start, end=last_end)
        yield ChosenTrial(recording, trial, messages.names_file(opener) or not messages.is_common_word(key))


def _shown(recordings: Sequence[Recording]) -> list[str]:
    """The stimuli that a file names."""
    names = [trial.names[0] for recording in recordings for trial in recording.trials if trial.names]
    started = [message.text for each in recordings for message in each.messages if messages.starts_file(message)]
    return names + list(filter(VIDEO_ENDING.search, started))


def _require_name(path: Path, recordings: Sequence[Recording], reading: Reading, wanted: str) -> None:
    """Refuse a file that does not name the video, if the user gave a name or if it names others."""
    shown = _shown(recordings)
    is_placed = isinstance(reading.onset, int | float) and not recordings[0].plain
    is_picked = reading.trial not in (None, EVERY_TRIAL)
    if not reading.stimulus and (not shown or is_placed or is_picked):
        return
    if not shown and _is_named_after(path, wanted):
        return
    if others := shown + [message.text for recording in recordings for message in recording.messages]:
        raise NotShown(
            f"{path}: does not show {quoted(wanted)}, but {some(others)}; give its name there with --stimulus"
        )
    raise NotShown(
        f"{path}: names no stimulus, so {quoted(wanted)} cannot be picked; give --onsets, or --onset for one video"
    )


def _is_named_after(path: Path, video: str) -> bool:
    return folded(path.name).startswith(f"{stimulus_key(video)}.")


def _unnamed(path: Path, recordings: Sequence[Recording], reading: Reading, video: str | None) -> list[ChosenTrial]:
    """All that a file has. A file that is named after the video says thereby that all of it shows the video."""
    is_stated = bool(reading.trial or (video and _is_named_after(path, video)))
    showings = []
    for recording in recordings:
        has_frames = all(trial.frames_seen is not None for trial in recording.trials)
        by_trial = len(recording.trials) == 1 or has_frames or reading.trial or reading.condition
        for trial in recording.trials if by_trial else [recording.whole]:
            if not (reading.trial and video) and trial.frames_seen is None:
                trial = replace(trial, onset=None, offset=math.inf, frames=None)
            if len(recording.trials) == 1:
                trial = replace(trial, start=-math.inf, end=math.inf)
            showings.append(ChosenTrial(recording, trial, is_stated))
    return showings


def _listed(
    path: Path, showings: Sequence[ChosenTrial], onsets: Onsets, video: str | None, context: Context
) -> list[ChosenTrial]:
    """Start each showing where the table of onsets says."""
    if video is None:
        raise AvsalError(f"{onsets.path}: lists onsets by video; give the video too")
    chosen = []
    for showing in showings:
        recording, trial = showing.recording, showing.trial
        for onset, offset in onsets.spans(recording.observer, path, video):
            if offset > max(trial.start, recording.time.min(initial=math.inf)) and onset < trial.end:
                within = trial if showing.is_stated or len(recording.trials) == 1 else recording.trial_at(onset)
                within = replace(within, onset=onset, offset=offset, frames=None)
                # Several recordings of one observer may each have a clock from 0, and only one show the video.
                is_alone = sum(each.recording.observer == recording.observer for each in showings) == 1
                chosen.append(ChosenTrial(recording, within, showing.is_stated or is_alone))
    found = {showing.recording.observer for showing in chosen}
    if missing := [each.recording.observer for each in showings if each.recording.observer not in found]:
        problem = f"{path}: {onsets.path} has no onset of {quoted(video)} for {some(missing)}"
        if not chosen:
            raise NotShown(f"{problem}; add a row for each observer")
        context.notify(f"{problem}, who are left out")
    return chosen


def _messages_in(showing: ChosenTrial) -> list[Message]:
    return [each for each in showing.recording.messages if showing.trial.start <= each.time < showing.trial.end]


def _started_by(opener: Message, showing: ChosenTrial, video: str | None) -> ChosenTrial:
    offset = messages.end_of(opener, showing.recording.messages, video or "")
    if showing.trial.offset > opener.time:
        offset = min(offset, showing.trial.offset)
    return showing.changed(onset=opener.time, offset=offset, frames=None)


def _from_marker(
    path: Path, showings: Sequence[ChosenTrial], marker: str, video: str | None, context: Context
) -> list[ChosenTrial]:
    """Start each showing at the message that the user named."""
    chosen, unmarked = [], []
    for showing in showings:
        openers = messages.holding(_messages_in(showing), marker)
        if (onset := showing.trial.onset) is not None and openers:
            openers = [min(openers, key=lambda message: abs(message.time - onset))]
        texts = [opener.text for opener in openers]
        if len({re.sub(r"\d", "", text) for text in texts}) > 1:
            raise AvsalError(f"{path}: {some(texts)} all hold {quoted(marker)}; give the whole message")
        if showing.is_stated and not openers:
            unmarked.append(showing.recording.observer)
        for opener in openers:
            trial = showing.trial if showing.is_stated else showing.recording.trial_at(opener.time)
            if video and not showing.is_stated and any(map(VIDEO_ENDING.search, trial.names)):
                context.notify(f"{path}: {quoted(marker)} starts {some(trial.names)}, which is taken for {video}")
            chosen.append(_started_by(opener, replace(showing, trial=trial), video))
    if not chosen:
        texts = [message.text for showing in showings for message in _messages_in(showing)]
        others = (
            f", but {some(sorted(texts, key=lambda text: not messages.says_start(Message(0, text))))}" if texts else ""
        )
        raise NotShown(f"{path}: has no message {quoted(marker)} for the video{others}; correct --start-message")
    if unmarked:
        context.notify(f"{path}: left out trials of {some(unmarked)} that have no message {quoted(marker)}")
    return chosen


def _from_announcement(showing: ChosenTrial, video: str | None) -> ChosenTrial:
    """Start a trial that names the video at its one message that plainly starts it, if there is such."""
    is_timed = showing.trial.onset is not None or showing.trial.frames_seen is not None or showing.recording.plain
    if showing.is_stated and video and not is_timed:
        within = _messages_in(showing)
        named = [
            each.message for each in messages.mentions(within, stimulus_key(video)) if each.says_start or each.is_bare
        ]
        openers = named or [each for each in within if messages.announces(each, video)]
        if len(openers) == 1:
            return _started_by(openers[0], showing, video)
    return showing


def _until_marker(path: Path, showings: Sequence[ChosenTrial], marker: str) -> list[ChosenTrial]:
    ends = []
    for showing in showings:
        onset = -math.inf if showing.trial.onset is None else showing.trial.onset
        later = [message for message in showing.recording.messages if onset < message.time <= showing.trial.end]
        ends.append(min((message.time for message in messages.holding(later, marker)), default=None))
    if all(end is None for end in ends):
        raise AvsalError(f"{path}: has no message {quoted(marker)} after the video's start; correct --end-message")
    return [each if end is None else each.changed(offset=end) for each, end in zip(showings, ends, strict=True)]


def _numbered(showings: Sequence[ChosenTrial]) -> list[ChosenTrial]:
    """Where an observer has several trials without labels, count them from 1."""
    totals = Counter(showing.recording.observer for showing in showings)
    seen: Counter[str] = Counter()
    numbered = []
    for showing in showings:
        observer = showing.recording.observer
        seen[observer] += 1
        needs_label = showing.trial.label is None and totals[observer] > 1
        numbered.append(showing.changed(label=str(seen[observer])) if needs_label else showing)
    return numbered


def _asked_for(path: Path, showings: list[ChosenTrial], reading: Reading) -> list[ChosenTrial]:
    """Keep the condition and the trial that the user asked for."""
    trial = None if reading.trial == EVERY_TRIAL else reading.trial
    for option, attribute, wanted in (("condition", "condition", reading.condition), ("trial", "label", trial)):
        if wanted is None:
            continue
        values = [getattr(showing.trial, attribute) for showing in showings]
        showings = [
            each
            for each, value in zip(showings, values, strict=True)
            if label_key(value or "") == label_key(str(wanted))
        ]
        if not showings:
            known = some(filter(None, values))
            remedy = f", but {known}; correct --{option}" if known else f"; name its column with --columns.{option}"
            raise NotShown(f"{path}: has no {option} {quoted(wanted)}{remedy}")
    return showings
