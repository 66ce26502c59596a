"""Trials from the messages of EyeLink's protocol: TRIALID, TRIAL_RESULT, !V TRIAL_VAR and !V VFRAME."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.tables import quoted
from avsal.gaze.messages import says_start
from avsal.gaze.names import MEDIA_ENDING, VIDEO_ENDING, condition_column, folded, some, stimulus_column
from avsal.gaze.reading import Reading
from avsal.gaze.recording import Message, RecordedTrial

UNSET = {"-1", ".", "UNDEFINED", "UNDEFINEDnull"}  # what a trial variable holds if the experiment never set it
NUMBER = r"(-?\d{1,12}(?:\.\d+)?)"
BLOCK_START, BLOCK_END = "!BLOCK START", "!BLOCK END"  # stand among the messages for the edges of a recorded block
_TRIAL_STARTS = (re.compile(r"TRIALID\b ?(.*)"), re.compile(r"start_trial\b ?(.*)"))  # the second is OpenSesame's
_VARIABLE = re.compile(r"(?:!V TRIAL_VAR|var) (\S+) ?(.*)")
_VARIABLE_LABELS, _VARIABLE_DATA = re.compile(r"(?:!V )?TRIAL_VAR_LABELS (.*)"), re.compile(r"!V TRIAL_VAR_DATA (.*)")
_FRAME = re.compile(rf"!V VFRAME {NUMBER} {NUMBER} {NUMBER} (.+?)(?: resize ([1-9]\d{{0,5}}) ([1-9]\d{{0,5}}))?")


def free_text(messages: Sequence[Message]) -> tuple[Message, ...]:
    """The messages that may mark a moment, in order of time. Variables are written afterwards, so they mark none."""
    marks = (each for each in messages if not each.text.startswith(("!V ", "var ", BLOCK_START, BLOCK_END)))
    return tuple(sorted(marks, key=lambda message: message.time))


def read_trials(
    path: Path, messages: Sequence[Message], reading: Reading, wanted: Sequence[str]
) -> tuple[RecordedTrial, ...]:
    """`messages` are in the file's order. `wanted` are the names by which to find the variable of the stimulus."""
    labels = _trial_starts(messages)
    firsts = list(labels)
    sections = [messages[first:last] for first, last in pairwise([*firsts, len(messages)])]
    variables = [_variables(section, messages) for section in sections]
    if (early := _variables(messages[: firsts[0]], messages)) and not variables[-1]:
        variables = [early, *variables[:-1]]  # this experiment writes them ahead of each trial
    starts = [_start_time(messages, first) for first in firsts]
    trials = []
    for label, section, start, next_start, own in zip(
        labels.values(), sections, starts, [*starts[1:], math.inf], variables, strict=True
    ):
        results = [message.time for message in section if message.text.startswith("TRIAL_RESULT")]
        names = (label,) if label and MEDIA_ENDING.search(label) else ()
        end = max(results, default=next_start)
        trials.append(RecordedTrial(label=label, variables=own, names=names, start=start, end=end))
    trials = with_named_variables(path, trials, reading, wanted)
    by_video = [list(_videos(trial, section)) or [trial] for trial, section in zip(trials, sections, strict=True)]
    return tuple(chain.from_iterable(by_video))


def with_named_variables(
    path: Path, trials: list[RecordedTrial], reading: Reading, wanted: Sequence[str]
) -> list[RecordedTrial]:
    """Take each trial's stimulus and condition from among its variables."""
    columns = {}
    if any(trial.variables for trial in trials):
        import pandas as pd

        columns = dict(pd.DataFrame([trial.variables for trial in trials], dtype=object).astype("category").items())
    given = {}
    for role, name in reading.columns.items():
        if role not in ("stimulus", "condition"):
            raise AvsalError(f"{path}: has no columns to name; leave out --columns.{role}")
        given[role] = named_variable(path, columns, role, name)
    stimulus = given.get("stimulus") or stimulus_column(path, columns, wanted)
    condition = given.get("condition") or condition_column(columns, reading.condition)
    named = []
    for trial in trials:
        shown = trial.variables.get(stimulus or "")
        names = (*trial.names, shown) if shown else trial.names
        variables = {name: value for name, value in trial.variables.items() if name not in (stimulus, condition)}
        named.append(replace(trial, names=names, condition=trial.variables.get(condition or ""), variables=variables))
    return named


def named_variable(path: Path, variables: Collection[str], role: str, given: str) -> str:
    """The trial variable that the user gave for a role, in any letter case."""
    for name in variables:
        if folded(name) == folded(given):
            return name
    others = f", but {some(variables)}" if variables else ""
    raise AvsalError(f"{path}: has no trial variable {quoted(given)}{others}; correct --columns.{role}")


def _trial_starts(messages: Sequence[Message]) -> dict[int, str | None]:
    """The place among the messages at which each trial starts, with its label."""
    for pattern in _TRIAL_STARTS:
        found = {place: start[1] or None for place, each in enumerate(messages) if (start := pattern.match(each.text))}
        if found:
            return dict(found)
    # With no such marks, a new block is a new trial if it announces or describes one, and otherwise a restart.
    blocks = [place for place, message in enumerate(messages) if message.text == BLOCK_START]
    if not blocks:
        return {0: None}
    ends = [place for place, message in enumerate(messages) if message.text == BLOCK_END]
    starts = [blocks[0] if _has_variables(messages[: blocks[0]]) else 0]
    for block in blocks[1:]:
        previous_end = max((end for end in ends if end < block), default=block)
        own_end = min((end for end in ends if end > block), default=len(messages))
        notes = free_text(messages[previous_end:own_end])
        if _has_variables(messages[starts[-1] : block]) or any(map(says_start, notes)):
            starts.append(block)
    return dict.fromkeys(starts)


def _has_variables(messages: Sequence[Message]) -> bool:
    return any(_VARIABLE.match(message.text) for message in messages)


def _start_time(messages: Sequence[Message], first: int) -> float:
    """A trial starts at its mark; or with none, when the block before it ended."""
    if messages and any(pattern.match(messages[first].text) for pattern in _TRIAL_STARTS):
        return messages[first].time
    return next((each.time for each in reversed(messages[:first]) if each.text == BLOCK_END), -math.inf)


def _variables(section: Sequence[Message], messages: Sequence[Message]) -> dict[str, str]:
    variables = {}
    for _, text in section:
        if found := _VARIABLE.match(text):
            variables[found[1]] = found[2].strip("\"'")
        elif values := _VARIABLE_DATA.match(text):
            labels = next((found[1] for each in messages if (found := _VARIABLE_LABELS.match(each.text))), "")
            variables |= dict(zip(labels.split(), values[1].split(), strict=False))
    return {name: value for name, value in variables.items() if value}


def _videos(trial: RecordedTrial, section: Sequence[Message]) -> Iterator[RecordedTrial]:
    """The trial once for each run of VFRAME messages in it."""
    runs: list[list[tuple[float, re.Match[str]]]] = []
    for time, text in section:
        if frame := _FRAME.fullmatch(text):
            last = runs[-1][-1][1] if runs else None
            if last is None or last[4] != frame[4] or float(frame[1]) < float(last[1]):
                runs.append([])
            runs[-1].append((time, frame))
    # Experiment Builder plays a converted copy, whose name may differ from the variable's.
    aliases = tuple(filter(VIDEO_ENDING.search, trial.names)) if len(runs) == 1 else ()
    for run in runs:
        frames = np.array([(time, float(frame[1])) for time, frame in run])
        if frames[0, 1] > 0:  # most scripts count from 1
            frames[:, 1] -= 1
        _, left, top, name, width, height = run[0][1].groups()
        period = np.ptp(frames[:, 0]) / max(np.ptp(frames[:, 1]), 1)
        yield replace(
            trial,
            names=(name, *aliases),
            onset=frames[0, 0],
            offset=frames[-1, 0] + period,
            corner=(float(left), float(top)),
            rect=(float(left), float(top), float(width), float(height)) if width else None,
            frames=frames,
        )
