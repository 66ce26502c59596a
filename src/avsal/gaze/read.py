"""`read_gaze`: pick the reader, pick the trials, align, and check that the result makes sense."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from avsal.core.context import LOGGER, Context, ignore
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike, check_input
from avsal.gaze.align import Stimulus
from avsal.gaze.aligned_trials import AlignedTrial, align_trials
from avsal.gaze.checks import check_trials
from avsal.gaze.design_table import Names
from avsal.gaze.eyes import no_such_eye
from avsal.gaze.files import find_gaze_files, of_other_videos
from avsal.gaze.formats import bids, eyelink, per_frame
from avsal.gaze.join import join_trials
from avsal.gaze.names import observer_in_name, some
from avsal.gaze.onsets import Onsets, read_onsets
from avsal.gaze.owners import read_owners
from avsal.gaze.points import CAUSES, Gaze
from avsal.gaze.reading import Reading
from avsal.gaze.recording import Recording
from avsal.gaze.trials import NotShown, choose_trials
from avsal.media.source import Source, Video, open_source


def read_gaze(
    paths: PathLike | Iterable[PathLike],
    video: Video | Source | None = None,
    reading: Reading | None = None,
    **options: Any,
) -> Gaze:
    """Read gaze files of any supported kind, or a pattern or a folder of them. `options` are the fields of `Reading`.

    With `video` (a path or an open source), the result is in its pixels and on its clock, and rows that are off its
    picture are dropped and counted. Without, it stays on the screen and on the file's clock.
    """
    reading, context = replace(reading or Reading(), **options), Context()
    files = find_gaze_files(paths, reading, context)
    check_owners(files, reading, context)
    return read_in_run(files, video, reading, context)


def check_owners(files: Sequence[Path], reading: Reading, context: Context) -> None:
    """Hold the table of `--files`, if there is one, against all the gaze files of a run."""
    if reading.files:
        read_owners(Path(reading.files)).check(files, context)


class SharedFiles:
    """Parses each gaze file once for all the videos that it serves, from any number of threads."""

    def __init__(self, video_names: Sequence[str]) -> None:
        self._video_names, self._lock = video_names, threading.Lock()
        self._parsed: dict[Path, list[Recording] | AvsalError] = {}
        self._is_used: dict[Path, bool] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process parses the files for itself."""
        return SharedFiles, (self._video_names,)

    def read(self, path: Path, reading: Reading, context: Context) -> list[Recording]:
        with self._lock:
            if path not in self._parsed:
                try:
                    self._parsed[path] = _read_file(path, reading, self._video_names, context)
                except AvsalError as error:
                    self._parsed[path] = error
        if isinstance(parsed := self._parsed[path], AvsalError):
            raise parsed
        return parsed

    def is_used(self, path: Path, recordings: Sequence[Recording], reading: Reading, onsets: Onsets | None) -> bool:
        """Whether a file shows any of the videos."""
        if path not in self._is_used:
            self._is_used[path] = any(_shows(path, recordings, reading, name, onsets) for name in self._video_names)
        return self._is_used[path]


def _shows(path: Path, recordings: Sequence[Recording], reading: Reading, video: str, onsets: Onsets | None) -> bool:
    try:
        choose_trials(path, recordings, replace(reading, stimulus=video), video, onsets, Context(listener=ignore))
    except AvsalError as error:
        return not isinstance(error, NotShown)  # that video's own reading tells any other fault
    return True


def read_in_run(
    files: Sequence[Path],
    video: Video | Source | None,
    reading: Reading,
    context: Context,
    shared: SharedFiles | None = None,
) -> Gaze:
    """`read_gaze` of files that have been found, as a part of a longer run, to whose `context` the notices go."""
    if not files:
        raise AvsalError("no gaze file was given; name one with --gaze")
    stimulus = None if video is None else Stimulus(open_source(video))
    if stimulus is None and (reading.placement or reading.video_rect):
        context.notify(f"{files[0]}: with no video, positions stay on the screen; give the video to place them")
    video_name = stimulus.name if stimulus else None
    if video_name and not shared and (others := of_other_videos(files, video_name)):
        context.notify(f"skipped {some(map(str, others))}, named after other videos than {video_name}")
        files = [file for file in files if file not in others]
    by_file = _read_files(files, reading, video_name, context, shared)
    every_recording = [recording for recordings in by_file.values() for recording in recordings]
    onsets = read_onsets(Path(reading.onsets), context.notify) if reading.onsets else None
    if onsets and video_name:
        onsets.check(every_recording, video_name, context)

    trials: list[AlignedTrial] = []
    lacking = {}
    for file, recordings in by_file.items():
        context.check()
        try:
            chosen = choose_trials(file, recordings, reading, video_name, onsets, context)
        except NotShown as error:
            lacking[file] = str(error)
            continue
        with np.errstate(over="ignore", invalid="ignore"):  # absurd numbers overflow on their way to being dropped
            own = align_trials(chosen, reading, stimulus, context)
            if stimulus:
                check_trials(own, reading, stimulus, context)
        trials += own
    if not trials:
        raise AvsalError(next(iter(lacking.values())))
    for file, message in lacking.items():
        if not (shared and shared.is_used(file, by_file[file], reading, onsets)):
            context.notify(f"skipped {message}")

    gaze = join_trials(trials, every_recording, stimulus, context)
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


def _read_files(
    files: Sequence[Path], reading: Reading, video_name: str | None, context: Context, shared: SharedFiles | None
) -> dict[Path, list[Recording]]:
    """Each file's recordings, with what the user says of whose they are and how they are shifted."""
    wanted = [name for name in (reading.stimulus, video_name) if name]
    owners = read_owners(Path(reading.files)) if reading.files else None
    shifted = Names(reading.shifts)
    stems = Counter(file.stem for file in files)
    by_file: dict[Path, list[Recording]] = {}
    for file in files:
        context.check()
        recordings = shared.read(file, reading, context) if shared else _read_file(file, reading, wanted, context)
        person = observer_in_name(file) or ""
        recordings = [replace(each, file=file, observer=each.observer or person) for each in recordings]
        if owners and recordings:
            recordings = owners.apply(recordings, context)
        by_file[file] = []
        for recording in recordings:
            # With nothing else to go by, each file is a person of its own.
            observer = recording.observer or (file.stem if stems[file.stem] == 1 else str(file))
            shift = np.add(recording.shift, reading.shifts.get(shifted.find(observer) or "", 0))
            by_file[file].append(
                replace(recording, observer=observer, named_after_file=not recording.observer, shift=tuple(shift))
            )
    return by_file


def _read_file(path: Path, reading: Reading, wanted: Sequence[str], context: Context) -> list[Recording]:
    """`wanted` are the names that the stimulus may have."""
    ending = path.suffix.lower()
    if path.is_dir():
        _refuse_options(path, reading, has_eyes=False)
        return per_frame.read_fixation_maps(path)
    check_input(path)
    if ending == ".edf":
        raise AvsalError(f"{path}: EDF is EyeLink's binary format; convert it to ASC with their edf2asc")
    if ending == ".mat":
        _refuse_options(path, reading, has_eyes=False)
        return per_frame.read_coutrot(path, reading)
    if bids.FILE_NAME.search(path.name):
        return bids.read_bids(path, reading, wanted, context)
    if eyelink.is_eyelink(path):
        return eyelink.read_eyelink(path, reading, wanted, context)
    if per_frame.is_diem(path):
        _refuse_options(path, reading, has_eyes=True)
        return per_frame.read_diem(path, reading)
    from avsal.gaze.formats.table_reader import read_table

    return read_table(path, reading, wanted, context)


def _refuse_options(path: Path, reading: Reading, *, has_eyes: bool) -> None:
    """For formats that have no columns to name, and perhaps no eyes to choose from."""
    if reading.columns:
        raise AvsalError(f"{path}: has no columns to name; leave out --columns.{next(iter(reading.columns))}")
    if reading.eye != "both" and not has_eyes:
        raise no_such_eye(path, reading.eye)


def _losses(gaze: Gaze) -> str:
    return ", ".join(f"{count} {CAUSES[cause]}" for cause, count in gaze.dropped.items())
