"""`read_gaze`: pick the reader, pick the trials, align, and check that the result makes sense."""

from __future__ import annotations

import os
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from avsal.core.context import LOGGER, Context
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.tables import open_text
from avsal.gaze import bids, eyelink, frame_readers
from avsal.gaze.align import Stimulus
from avsal.gaze.checks import check_tracks
from avsal.gaze.eyes import no_such_eye
from avsal.gaze.join import join_tracks
from avsal.gaze.onsets import read_onsets
from avsal.gaze.points import CAUSES, Gaze
from avsal.gaze.reading import Reading
from avsal.gaze.recording import Recording
from avsal.gaze.tracks import Track, count_dropped, to_tracks
from avsal.gaze.trials import NotShown, choose_trials
from avsal.media.source import Source, Video, open_source

_FIRST_LINE_LENGTH = 1000  # enough to tell a format by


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
    return read_in_run(paths, video, replace(reading or Reading(), **options), Context())


class SharedFiles:
    """Parses each gaze file once for all the videos that it serves, from any number of threads."""

    def __init__(self, video_names: Sequence[str]) -> None:
        self._video_names, self._lock = video_names, threading.Lock()
        self._parsed: dict[Path, list[Recording] | AvsalError] = {}

    def read(self, path: Path, observer: str, reading: Reading, context: Context) -> list[Recording]:
        with self._lock:
            if path not in self._parsed:
                try:
                    recordings = _read_file(path, observer, reading, self._video_names, context)
                except AvsalError as error:
                    self._parsed[path] = error
                else:
                    self._parsed[path] = recordings
        if isinstance(parsed := self._parsed[path], AvsalError):
            raise parsed
        return parsed


def read_in_run(
    paths: PathLike | Iterable[PathLike],
    video: Video | Source | None,
    reading: Reading,
    context: Context,
    shared: SharedFiles | None = None,
) -> Gaze:
    """`read_gaze` as a part of a longer run, to whose `context` the notices go."""
    files = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    files = list(dict.fromkeys(_first_eye(file) for file in files))
    if not files:
        raise AvsalError("no gaze file was given; name one with --gaze")
    stimulus = None if video is None else Stimulus(open_source(video))
    if stimulus is None and (reading.placement or reading.video_rect):
        context.notify(f"{files[0]}: with no video, positions stay on the screen; give the video to place them")
    video_name = stimulus.name if stimulus else None
    wanted = [name for name in (reading.stimulus, video_name) if name]
    onsets = read_onsets(Path(reading.onsets), context.notify) if reading.onsets else None
    stems = Counter(file.stem for file in files)
    tracks: list[Track] = []
    every_recording: list[Recording] = []
    lacking = []
    for file in files:
        context.check()
        observer = file.stem if stems[file.stem] == 1 else str(file)
        if shared:
            recordings = shared.read(file, observer, reading, context)
        else:
            recordings = _read_file(file, observer, reading, wanted, context)
        every_recording += recordings
        try:
            showings = choose_trials(file, recordings, reading, video_name, onsets, context)
        except NotShown as error:
            lacking.append(str(error))
            continue
        with np.errstate(over="ignore", invalid="ignore"):  # absurd numbers overflow on their way to being dropped
            own = to_tracks(file, showings, reading, stimulus, context)
            if stimulus:
                check_tracks(file, own, reading, stimulus, context)
        tracks += own
    if not tracks:
        raise AvsalError(lacking[0])
    for message in lacking:
        context.notify(f"skipped {message}")
    gaze = join_tracks(tracks, count_dropped(every_recording, tracks), stimulus, context)
    if not len(gaze):
        raise AvsalError(f"{files[0]}: no row is usable ({_losses(gaze)}); check --onset, --time-unit and --screen")
    if any(count for cause, count in gaze.dropped.items() if cause not in ("outside_video", "other_trials")):
        more = f" and {len(files) - 1} more" if len(files) > 1 else ""
        on_video = f" for {video_name}" if video_name else ""
        # Some loss is normal, so this is information and no warning.
        replace(context, listener=LOGGER.info).notify(
            f"{files[0]}{more}: kept {len(gaze)} rows{on_video}; dropped {_losses(gaze)}"
        )
    return gaze


def _first_eye(path: Path) -> Path:
    """Any of a BIDS run's files stands for all of them."""
    return bids.eye_files(path)[0] if bids.FILE_NAME.search(path.name) and path.is_file() else path


def _read_file(path: Path, observer: str, reading: Reading, wanted: Sequence[str], context: Context) -> list[Recording]:
    """`observer` names the viewer if the file does not. `wanted` are the names that the stimulus may have."""
    ending = path.suffix.lower()
    if path.is_dir():
        _refuse_options(path, reading, has_eyes=False)
        return frame_readers.read_fixation_maps(path)
    with open_text(path) as file:
        first_line = file.readline(_FIRST_LINE_LENGTH)
    if ending == ".edf":
        raise AvsalError(f"{path}: EDF is EyeLink's binary format; convert it to ASC with their edf2asc")
    if ending == ".mat":
        _refuse_options(path, reading, has_eyes=False)
        return frame_readers.read_coutrot(path, reading)
    if bids.FILE_NAME.search(path.name):
        return bids.read_bids(path, reading, wanted)
    if ".asc" in (ending, Path(path.stem).suffix.lower() if ending == ".gz" else "") or eyelink.FIRST_LINE.match(
        first_line
    ):
        return eyelink.read_eyelink(path, observer, reading, wanted, context)
    if frame_readers.DIEM_ROW.fullmatch(first_line):
        _refuse_options(path, reading, has_eyes=True)
        return frame_readers.read_diem(path, observer, reading)
    from avsal.gaze.table_reader import read_table

    return read_table(path, observer, reading, wanted, context)


def _refuse_options(path: Path, reading: Reading, *, has_eyes: bool) -> None:
    """For formats that have no columns to name, and perhaps no eyes to choose from."""
    if reading.columns:
        raise AvsalError(f"{path}: has no columns to name; leave out --columns.{next(iter(reading.columns))}")
    if reading.eye != "both" and not has_eyes:
        raise no_such_eye(path, reading.eye)


def _losses(gaze: Gaze) -> str:
    return ", ".join(f"{count} {CAUSES[cause]}" for cause, count in gaze.dropped.items())
