"""EyeLink's ASC text, as edf2asc writes it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from avsal.core.errors import AvsalError, notices
from avsal.core.tables import check_size, open_text, quoted
from avsal.gaze.reading import Eye, Reading
from avsal.gaze.recording import Recording, Showing, choose_eye

_NUMBER = r"(-?\d{1,12}(?:\.\d+)?)"
_MESSAGE = re.compile(rf"MSG\s+{_NUMBER}\s+(?:([-+]?\d{{1,9}})\s+(?=\S))?(.*)")
_SCREEN = re.compile(r"(?:GAZE|DISPLAY)_COORDS[\s=]*" + r"[\s,]+".join([_NUMBER] * 4))
_FRAME = re.compile(rf"!V VFRAME {_NUMBER} {_NUMBER} {_NUMBER} (.+?)(?: resize ([1-9]\d{{0,5}}) ([1-9]\d{{0,5}}))?")
_LOST = re.compile(r"\.(?<=\s\.)(?!\S)")  # a dot by itself
_BATCH = 100_000  # lines of samples held as text


def read_eyelink(path: Path, observer: str, reading: Reading, size: tuple[int, int] | None) -> list[Recording]:
    """Samples if the file has them, or else fixations. `size` is the video's, which VFRAME messages leave out."""
    check_size(path)
    samples: list[np.ndarray] = []
    lines: list[str] = []
    fixations: dict[str, list[str]] = defaultdict(list)
    messages, block_ends = [], []
    eyes: list[str] = []

    def parse_samples() -> None:
        if lines:
            cells = _numbers(path, lines, [0, 1, 2, 4, 5][: 1 + 2 * len(eyes)])
            positions = {eye: cells[:, 1 + 2 * i : 3 + 2 * i] for i, eye in enumerate(eyes)}
            samples.append(np.column_stack([cells[:, 0], choose_eye(path, positions, reading.eye)]))
            lines.clear()

    with open_text(path) as file:
        for line in file:
            if line[0].isdigit():
                if eyes:
                    lines.append(line)
                if len(lines) == _BATCH:
                    parse_samples()
            elif message := _MESSAGE.match(line):
                messages.append((float(message[1]) - int(message[2] or 0), " ".join(message[3].split())))
            elif fixation := re.match(r"EFIX\s+([LR])\s", line):
                fixations["left" if fixation[1] == "L" else "right"].append(line)
            elif re.match(r"(SAMPLES|EVENTS)\s+(HREF|PUPIL)\s", line):
                raise AvsalError(f"{path}: positions are not on the screen; convert it with edf2asc -sg -eg")
            elif line.startswith(("START", "SAMPLES", "END")):
                parse_samples()
                end = re.match(rf"END\s+{_NUMBER}", line)
                eyes = [eye for eye in ("left", "right") if eye.upper() in line.split()]
                block_ends += [float(end[1])] if end else []
    parse_samples()
    if samples:
        cells, duration = np.concatenate(samples), None
    else:
        cells = _fixations(path, fixations, reading.eye)
        cells, duration = cells[:, :3], cells[:, 3]
    timed = np.isfinite(cells[:, 0] + (0 if duration is None else duration))
    ends = np.array([*sorted(block_ends), math.inf])
    notes = [(time, text) for time, text in messages if not text.startswith("!V VFRAME")]
    return [
        Recording(
            observer=observer,
            time=cells[timed, 0],
            xy=cells[timed, 1:],
            duration=None if duration is None else duration[timed],
            unit="ms",
            units="pixels",
            screen=_screen(text for _, text in notes),
            showings=(
                *_videos(messages, size),
                *(Showing((text,), time, ends[ends.searchsorted(time)], message=True) for time, text in notes),
            ),
        )
    ]


def _numbers(path: Path, lines: list[str], columns: list[int]) -> np.ndarray:
    try:
        cells = _LOST.sub("nan", "".join(lines)).split("\n")
        return np.loadtxt(cells, usecols=columns, ndmin=2, comments=None)
    except ValueError as error:
        row = re.search(r"at row (\d+)", str(error))
        near = lines[min(int(row[1]) if row else 0, len(lines) - 1)].strip()
        raise AvsalError(f"{path}: damaged near {quoted(near)}; convert the EDF file again") from error


def _fixations(path: Path, lines: dict[str, list[str]], eye: Eye) -> np.ndarray:
    """Rows of start, x, y and duration. Each eye has fixations of its own, so only one is used."""
    eyes = [name for name in sorted(lines) if eye in (name, "both")]
    if not eyes:
        remedy = "leave out --eye" if lines else "convert the EDF file again with edf2asc"
        raise AvsalError(f"{path}: has no samples, and no fixations of the eye to be read; {remedy}")
    if len(eyes) > 1:
        notices.warning("%s: has no samples, so the left eye's fixations are used; --eye right takes the other", path)
    return _numbers(path, lines[eyes[0]], [2, 5, 6, 4])


def _screen(messages: Iterable[str]) -> tuple[float, float] | None:
    size = None
    for found in filter(None, map(_SCREEN.match, messages)):
        left, top, right, bottom = map(float, found.groups())
        # The corners are inclusive, but some programs write the size instead. Screens have even sides.
        size = (right - left + 1) // 2 * 2, (bottom - top + 1) // 2 * 2
    return size if size and min(size) > 0 else None


def _videos(messages: list[tuple[float, str]], size: tuple[int, int] | None) -> Iterator[Showing]:
    """One showing for each run of VFRAME messages."""
    runs: list[list[tuple[float, re.Match[str]]]] = []
    for time, text in messages:
        if frame := _FRAME.fullmatch(text):
            if not runs or (last := runs[-1][-1][1])[4] != frame[4] or float(frame[1]) < float(last[1]):
                runs.append([])
            runs[-1].append((time, frame))
    for run in runs:
        frames = np.array([(time, float(frame[1])) for time, frame in run])
        frames[:, 1] -= frames[0, 1] > 0
        _, left, top, name, width, height = run[0][1].groups()
        shown = (float(width), float(height)) if width else size
        rect = (float(left), float(top), shown[0], shown[1]) if shown else None
        period = np.ptp(frames[:, 0]) / max(np.ptp(frames[:, 1]), 1)
        yield Showing((name,), frames[0, 0], frames[-1, 0] + period, rect, frames)
