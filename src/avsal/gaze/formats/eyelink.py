"""EyeLink's ASC text, as edf2asc writes it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import check_size, column_key, open_text, quoted
from avsal.gaze.eyes import choose_eye, merge_eye_rows, no_such_eye, without_lost_codes
from avsal.gaze.formats.presets import PLAIN
from avsal.gaze.formats.trial_messages import (
    BLOCK_END,
    BLOCK_START,
    NUMBER,
    UNSET,
    free_text,
    named_variable,
    read_trials,
)
from avsal.gaze.reading import Eye, Reading
from avsal.gaze.recording import Message, Recording

_FIRST_LINE_LENGTH = 1000  # enough to tell the format by
_FIRST_LINE = re.compile(r"\*\* CONVERTED FROM|\d+(\.\d)?(\s+(-?[\d.]+)){3,}\s+[.ICR]{3,5}\s*$")
_MESSAGE = re.compile(rf"MSG\s+{NUMBER}\s+(?:([-+]?\d{{1,9}})\s+(?=\S))?(.*)")
_SCREEN = re.compile(r"(?:GAZE|DISPLAY)_COORDS[\s=]*" + r"[\s,]+".join([NUMBER] * 4))
_LOST = re.compile(r"\.(?<=\s\.)(?!\S)")  # a dot by itself
_BATCH = 100_000  # lines of samples held as text
_FIELDS_OF_EYE = 3  # x, y and the pupil's size, which follow a sample's time
_FIXATION_FIELDS = [2, 5, 6, 4]  # start, x, y, duration
_FIXATION_PUPIL = 7
_BINOCULAR_FIELDS, _BINOCULAR_FLAGS = 7, 5


def is_eyelink(path: Path) -> bool:
    with open_text(path) as file:
        first_line = file.readline(_FIRST_LINE_LENGTH)
    return path.name.lower().endswith((".asc", ".asc.gz")) or bool(_FIRST_LINE.match(first_line))


def read_eyelink(path: Path, reading: Reading, wanted: Sequence[str], context: Context) -> list[Recording]:
    """Samples if the file has them, or else fixations. `wanted` are the names that the stimulus may have."""
    check_size(path)
    samples = _Samples(path, reading.eye)
    lines = samples.lines
    fixations, messages = [], []
    with open_text(path) as file:
        for line in file:
            if line[0].isdigit():
                lines.append(line)
                if len(lines) == _BATCH:
                    samples.parse()
            elif message := _MESSAGE.match(line):
                delay = int(message[2] or 0)
                messages.append(Message(float(message[1]) - delay, " ".join(message[3].split())))
            elif re.match(r"EFIX\s+[LR]\s", line):
                fixations.append(line)
            elif re.match(r"(SAMPLES|EVENTS)\s+(HREF|PUPIL)\s", line):
                raise AvsalError(f"{path}: positions are not on the screen; convert it with edf2asc -sg -eg")
            elif line.startswith(("START", "SAMPLES", "END")):
                samples.begin_block(line)
                if edge := re.match(rf"(START|END)\s+{NUMBER}", line):
                    messages.append(Message(float(edge[2]), BLOCK_START if edge[1] == "START" else BLOCK_END))
    samples.parse()
    if not samples.parsed:
        recording = _fixations(path, fixations, reading.eye, context)
    elif reading.tracker_fixations and fixations:
        recording = _marked(samples.recording(), _fixations(path, fixations, reading.eye, context))
    else:
        recording = samples.recording()
    timed = np.isfinite(recording.time + (0 if recording.duration is None else recording.duration))
    notes = free_text(messages)
    of_trials = replace(reading, columns={role: name for role, name in reading.columns.items() if role != "observer"})
    recording = replace(
        recording if timed.all() else recording.rows(timed),
        screen=_screen(note.text for note in notes),
        trials=read_trials(path, messages, of_trials, wanted),
        messages=notes,
    )
    variable = _observer_variable(path, recording, reading.columns.get("observer"))
    return _by_observer(recording, variable) if variable else [recording]


def _observer_variable(path: Path, recording: Recording, given: str | None) -> str | None:
    """The trial variable that the user named; or else one that is called the participant, and never changes."""
    names = list(dict.fromkeys(name for trial in recording.trials for name in trial.variables))
    if given:
        return named_variable(path, names, "observer", given)
    for pattern in PLAIN.columns["observer"].split():
        for name in names:
            values = {trial.variables[name] for trial in recording.trials if name in trial.variables}
            if re.fullmatch(pattern, column_key(name)) and len(values) == 1 and not values & UNSET:
                return name
    return None


def _by_observer(recording: Recording, variable: str) -> list[Recording]:
    """A recording for each value of a trial variable. A trial that lacks it has that of the trial before."""
    observer = next(trial.variables[variable] for trial in recording.trials if variable in trial.variables)
    owners, trials = [], []
    for trial in recording.trials:
        variables = dict(trial.variables)
        observer = variables.pop(variable, observer)
        owners.append(observer)
        trials.append(replace(trial, variables=variables))
    if len(set(owners)) == 1:
        return [replace(recording, observer=observer, trials=tuple(trials))]
    later_starts = np.array([trial.start for trial in trials[1:]])
    trial_of_row = later_starts.searchsorted(recording.time, "right")
    return [
        replace(
            recording.rows((np.array(owners) == observer)[trial_of_row]),
            observer=observer,
            trials=tuple(trial for trial, owner in zip(trials, owners, strict=True) if owner == observer),
            messages=tuple(
                each for each in recording.messages if owners[later_starts.searchsorted(each.time, "right")] == observer
            ),
        )
        for observer in dict.fromkeys(owners)
    ]


class _Samples:
    """Collects the lines of samples. Which eyes they hold may change with each block."""

    def __init__(self, path: Path, eye: Eye) -> None:
        self.path, self.eye = path, eye
        self.lines: list[str] = []
        self.parsed: list[np.ndarray] = []  # each (n, 5): time, x, y and two pupils
        self._eyes: list[str] | None = None  # None until a line states them, as none does after edf2asc -s
        self._has_eye = False

    def begin_block(self, line: str) -> None:
        if self._eyes is None:  # the file states its blocks after all, so these lines were notes
            self.lines.clear()
        self.parse()
        self._eyes = [eye for eye in ("left", "right") if eye.upper() in line.split()]

    def parse(self) -> None:
        eyes = _eyes_of(self.lines[0]) if self._eyes is None and self.lines else self._eyes
        if eyes and self.lines:
            cells = _numbers(self.path, self.lines, list(range(1 + _FIELDS_OF_EYE * len(eyes))))
            of_eyes = dict(zip(eyes, np.hsplit(cells[:, 1:], len(eyes)), strict=True))
            positions = {eye: without_lost_codes(own[:, :2]) for eye, own in of_eyes.items()}
            pupils = [of_eyes[self.eye][:, 2]] if self.eye in eyes else [own[:, 2] for own in of_eyes.values()]
            if self.eye in ("both", *eyes):
                xy, self._has_eye = choose_eye(self.path, positions, self.eye), True
            else:
                xy = np.full((len(cells), 2), np.nan)
            self.parsed.append(np.column_stack([cells[:, 0], xy, pupils[0], pupils[-1]]))
        self.lines.clear()

    def recording(self) -> Recording:
        if not self._has_eye:
            raise no_such_eye(self.path, self.eye)
        cells = np.concatenate(self.parsed)
        return Recording(time=cells[:, 0], xy=cells[:, 1:3], pupils=cells[:, 3:], unit="ms", units="pixels")


def _eyes_of(sample: str) -> list[str]:
    """Two eyes have five flags after their numbers, and one eye has three."""
    fields = sample.split()
    flags = next((field for field in fields if re.fullmatch(r"[.ICR]{3,5}", field)), None)
    is_binocular = len(flags) == _BINOCULAR_FLAGS if flags else len(fields) >= _BINOCULAR_FIELDS
    return ["left", "right"] if is_binocular else ["both"]


def _numbers(path: Path, lines: list[str], columns: list[int]) -> np.ndarray:
    try:
        cells = _LOST.sub("nan", "".join(lines)).split("\n")
        return np.loadtxt(cells, usecols=columns, ndmin=2, comments=None)
    except ValueError as error:
        row = re.search(r"at row (\d+)", str(error))
        near = lines[min(int(row[1]) if row else 0, len(lines) - 1)].strip()
        raise AvsalError(f"{path}: damaged near {quoted(near)}; convert the EDF file again") from error


def _fixations(path: Path, lines: list[str], eye: Eye, context: Context) -> Recording:
    """Each eye has fixations of its own, so only one eye is used at a time."""
    chosen = [line for line in lines if eye == "both" or line.split()[1] == eye[0].upper()]
    if not chosen:
        if lines:
            raise AvsalError(f"{path}: has no fixations of the {eye} eye; leave out --eye")
        raise AvsalError(f"{path}: has no samples, and no fixations; convert the EDF file again with edf2asc")
    cells = _numbers(path, chosen, _FIXATION_FIELDS)
    has_pupil = all(len(line.split()) > _FIXATION_PUPIL for line in chosen)
    pupils = _numbers(path, chosen, [_FIXATION_PUPIL] * 2) if has_pupil else None
    both = Recording(time=cells[:, 0], xy=cells[:, 1:3], duration=cells[:, 3], pupils=pupils, unit="ms", units="pixels")
    merged = merge_eye_rows(both, np.array([line.split()[1] == "L" for line in chosen]), average=False)
    if len(merged.time) < len(both.time):
        context.notify(f"{path}: the left eye's fixations are used; --eye right takes the other's")
    return merged.dropping("other_eye", len(lines) - len(chosen))


def _marked(samples: Recording, fixations: Recording) -> Recording:
    """The samples, each with the fixation that it is in."""
    fixations = fixations.in_order()
    assert fixations.duration is not None
    latest = fixations.time.searchsorted(samples.time, "right") - 1
    is_within = (latest >= 0) & (samples.time < (fixations.time + fixations.duration)[latest])
    marks = np.column_stack([latest + 1, fixations.xy[latest]])
    return replace(samples, tracker_fixation=np.where(is_within[:, None], marks, np.nan))


def _screen(messages: Iterable[str]) -> tuple[float, float] | None:
    size = None
    for found in filter(None, map(_SCREEN.match, messages)):
        left, top, right, bottom = map(float, found.groups())
        # The corners are inclusive, but some programs write the size instead. Screens have even sides.
        size = (right - left + 1) // 2 * 2, (bottom - top + 1) // 2 * 2
    return size if size and min(size) > 0 else None
