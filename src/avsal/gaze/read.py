"""`read_gaze`: pick the reader, pick the stimulus, align, and check that the result makes sense."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from avsal.core.errors import AvsalError, notices
from avsal.core.files import PathLike
from avsal.core.tables import open_text, quoted
from avsal.gaze import bids, eyelink, frame_readers
from avsal.gaze.align import PLACE_IT, Stimulus, align_positions, align_times
from avsal.gaze.points import Gaze
from avsal.gaze.reading import Reading
from avsal.gaze.recording import Recording, Showing, stimulus_key
from avsal.media.source import Source, Video, open_source

_BIDS_NAME = re.compile(r"_physio(events)?\.tsv(\.gz)?$")
Viewing = tuple[Recording, Showing]


def read_gaze(
    paths: PathLike | Iterable[PathLike],
    video: Video | Source | None = None,
    reading: Reading | None = None,
    **options: Any,
) -> Gaze:
    """Read gaze files of any supported kind. `options` are the fields of `Reading`.

    With `video` (a path or an open source), the result is in its pixels and on its clock, and rows that are off its
    picture are dropped and counted. Without, it stays on the screen and on the file's clock.
    """
    reading = replace(reading or Reading(), **options)
    files = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    files = list(dict.fromkeys(_first_eye(file) for file in files))
    if not files:
        raise AvsalError("no gaze file was given; name one with --gaze")
    stimulus = None if video is None else Stimulus(open_source(video))
    stems = Counter(file.stem for file in files)
    parts, lacking = [], []
    for file in files:
        recordings = _read_file(file, file.stem if stems[file.stem] == 1 else str(file), reading, stimulus)
        if viewings := _choose(file, recordings, reading, stimulus):
            # Absurd numbers overflow on their way to being dropped.
            with np.errstate(over="ignore", invalid="ignore"):
                parts.append(_align(file, viewings, reading, stimulus))
        else:
            lacking.append(_not_shown(file, recordings, reading, stimulus))
    if not parts:
        raise AvsalError(lacking[0])
    for message in lacking:
        notices.warning("skipped %s", message)
    gaze = _join(parts)
    if not len(gaze):
        raise AvsalError(f"{files[0]}: no row is usable ({_losses(gaze)}); check --onset, --time-unit and --screen")
    if gaze.dropped["lost"] or gaze.dropped["off_picture"]:
        more = f" and {len(files) - 1} more" if len(files) > 1 else ""
        notices.info("%s%s: kept %d rows; dropped %s", files[0], more, len(gaze), _losses(gaze))
    return gaze


def _first_eye(path: Path) -> Path:
    """Any of a BIDS run's files stands for all of them."""
    return bids.eye_files(path)[0] if _BIDS_NAME.search(path.name) and path.is_file() else path


def _read_file(path: Path, observer: str, reading: Reading, video: Stimulus | None) -> list[Recording]:
    ending = path.suffix.lower()
    if path.is_dir():
        return frame_readers.read_fixation_maps(path)
    with open_text(path) as file:
        first_line = file.readline(1000)
    if ending == ".edf":
        raise AvsalError(f"{path}: EDF is EyeLink's binary format; convert it to ASC with their edf2asc")
    if ending == ".mat":
        return frame_readers.read_coutrot(path, reading)
    if ending == ".asc" or first_line.startswith("** CONVERTED FROM"):
        return eyelink.read_eyelink(path, observer, reading, video.size if video else None)
    if _BIDS_NAME.search(path.name):
        return bids.read_bids(path, reading)
    if frame_readers.DIEM_ROW.fullmatch(first_line):
        return frame_readers.read_diem(path, observer, reading)
    from avsal.gaze.table_reader import read_table

    return read_table(path, observer, reading)


def _choose(path: Path, recordings: Sequence[Recording], reading: Reading, video: Stimulus | None) -> list[Viewing]:
    """The stretches that show the stimulus."""
    marked = [(recording, showing) for recording in recordings for showing in recording.showings]
    if reading.stimulus is None:
        marked = [(recording, showing) for recording, showing in marked if not showing.message]
    whole = [(recording, Showing(())) for recording in recordings]
    wanted = reading.stimulus or (video.name if video else None)
    if wanted is None or (not marked and reading.stimulus is None):
        return whole
    chosen = [viewing for viewing in marked if stimulus_key(wanted) in map(stimulus_key, viewing[1].names)]
    if not chosen and reading.stimulus:
        chosen = [viewing for viewing in marked if viewing[1].message and wanted in viewing[1].names[0]]
        if len(texts := dict.fromkeys(showing.names[0] for _, showing in chosen)) > 1:
            raise AvsalError(f"{path}: {_some(texts)} all hold {quoted(wanted)}; give --stimulus the whole message")
    if not chosen and reading.stimulus is None and reading.onset not in (None, "first") and not recordings[0].plain:
        return whole
    if not recordings[0].plain and len({recording.observer for recording, _ in chosen}) < len(chosen):
        notices.warning("%s: an observer saw %s more than once; every showing counts", path, quoted(wanted))
    return chosen


def _not_shown(path: Path, recordings: Sequence[Recording], reading: Reading, video: Stimulus | None) -> str:
    showings = sorted((showing for each in recordings for showing in each.showings), key=lambda each: each.message)
    wanted = quoted(reading.stimulus or (video and video.name))
    if not showings:
        return f"{path}: names no stimulus, so {wanted} cannot be picked; give --onset in place of --stimulus"
    names = dict.fromkeys(showing.names[0] for showing in showings)
    return f"{path}: does not show {wanted}, but {_some(names)}; give its name there with --stimulus"


def _some(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(map(quoted, names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _align(path: Path, viewings: Sequence[Viewing], reading: Reading, video: Stimulus | None) -> Gaze:
    blocks, size = [], None
    names: dict[str, int] = {}
    for recording, showing in viewings:
        rows, time, duration = align_times(path, recording, showing, reading, video)
        xy, size = align_positions(path, replace(recording, xy=recording.xy[rows]), showing, reading, video)
        blocks.append([np.full(len(time), names.setdefault(recording.observer, len(names))), time, duration, *xy.T])
    observer, time, duration, x, y = (np.concatenate(column) for column in zip(*blocks, strict=True))
    during, tracked = np.isfinite(time + duration), np.isfinite(x + y)
    inside = tracked
    if video:
        inside = (x >= 0) & (x < video.size[0]) & (y >= 0) & (y < video.size[1])
        if not viewings[0][0].plain:
            during &= (time + duration > video.start) & (time < video.edges[-1])
        else:
            _check_clock(path, time, duration, reading, video)
            if not (reading.units or reading.placement or reading.video_rect):
                _check_positions(path, x[tracked], y[tracked], inside[tracked], video)
    keep = during & inside
    dropped = {"lost": during & ~tracked, "off_picture": during & tracked & ~inside, "outside_video": ~during}
    counts = {cause: int(rows.sum()) for cause, rows in dropped.items()}
    return Gaze(observer[keep], time[keep], duration[keep], x[keep], y[keep], tuple(names), size, counts)


def _check_clock(path: Path, time: np.ndarray, duration: np.ndarray, reading: Reading, video: Stimulus) -> None:
    start, end, first, last = time.min(), (time + duration).max(), video.start, video.stated_end
    overlap = min(end, last) - max(start, first)
    spans = f"{path}: gaze runs from {start:.6g} to {end:.6g} s, and {video.name} from {first:.6g} to {last:.6g} s"
    misplaced = overlap < 0.25 * min(end - start, last - first) and reading.onset is None
    stretched = np.ptp(time) > 200 * max(last - first, 1) and reading.time_unit is None
    if overlap < 0 or misplaced or stretched:
        raise AvsalError(f"{spans}, so they barely overlap; give --onset or --time-unit")
    if overlap < 0.25 * max(end - start, last - first):
        notices.warning("%s; if that is not intended, check --time-unit and --onset", spans)


def _check_positions(path: Path, x: np.ndarray, y: np.ndarray, inside: np.ndarray, video: Stimulus) -> None:
    """Catch tables that were taken to be in video pixels and are not."""
    if not len(x):
        return
    width, height = video.size
    if np.mean((np.abs(x) <= 1.5) & (np.abs(y) <= 1.5) & ((x != 0) | (y != 0))) > 0.5:
        raise AvsalError(f"{path}: positions look like fractions; give --units fraction, or --units pixels if not")
    remedy = f"if they are on a screen, name it with --screen WIDTH HEIGHT and {PLACE_IT}"
    off = f"{path}: {1 - inside.mean():.0%} of the positions are off the {width}x{height} picture; {remedy}"
    if inside.mean() < 0.5:
        raise AvsalError(f"{off}; --units pixels takes them as they are")
    if inside.mean() < 0.9:
        notices.warning("%s", off)
    elif len(x) > 100 and x.max() < width / 2 and y.max() < height / 2:
        notices.warning("%s: all gaze is in the top left quarter of the picture; %s", path, remedy)


def _join(parts: Sequence[Gaze]) -> Gaze:
    if len(parts) == 1:
        return parts[0]
    index = {name: i for i, name in enumerate(dict.fromkeys(name for part in parts for name in part.observers))}
    observer = np.concatenate([np.array([index[name] for name in part.observers])[part.observer] for part in parts])
    time, duration, x, y = np.concatenate([[part.time, part.duration, part.x, part.y] for part in parts], axis=1)
    dropped = {cause: sum(part.dropped[cause] for part in parts) for cause in parts[0].dropped}
    size = parts[0].size if len({part.size for part in parts}) == 1 else None
    return Gaze(observer, time, duration, x, y, tuple(index), size, dropped)


def _losses(gaze: Gaze) -> str:
    lost, off, outside = (gaze.dropped[cause] for cause in ("lost", "off_picture", "outside_video"))
    return f"{lost} lost, {off} off the picture, {outside} outside the video's time"
