"""Which gaze files a pattern or a folder stands for, and what their names say."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from avsal.core.context import Context
from avsal.core.files import PathLike, expand_patterns
from avsal.gaze.formats import bids, eyelink, per_frame
from avsal.gaze.names import NAMED_AFTER_VIDEO, folded, some, stimulus_key
from avsal.gaze.reading import TABLE_ENDINGS, Reading

_EXPORT_ENDINGS = (*TABLE_ENDINGS, ".xls", ".asc", ".edf", ".mat")  # Data Viewer calls its text .xls
# Gazepoint and Pupil write a recording's fixations beside its samples. Where both are given, the samples are read.
_SAMPLES_OF_FIXATIONS = {
    "_fixations.csv": "_all_gaze.csv",
    "fixations_on_surface": "gaze_positions_on_surface",
    "fixations.csv": "gaze.csv",
}


def find_gaze_files(paths: PathLike | Iterable[PathLike], reading: Reading, context: Context) -> list[Path]:
    """Each recording's file, once. A folder of fixation maps stays a folder."""
    files = []
    for path in expand_patterns([paths] if isinstance(paths, str | os.PathLike) else paths):
        files += _exports_in(path, reading, context) or [path]
    distinct: dict[Path, Path] = {}
    for file in map(_first_eye, files):
        distinct.setdefault(file.resolve(), file)
    twins = [file for file in distinct.values() if any(other.resolve() in distinct for other in _samples_of(file))]
    if twins:
        context.notify(
            f"left out the fixations in {some(map(str, twins))}, since the same recording's samples are read"
        )
    return [file for file in distinct.values() if file not in twins]


def _exports_in(folder: Path, reading: Reading, context: Context) -> list[Path]:
    """Nothing for a file, or for a folder of fixation maps."""
    if not folder.is_dir():
        return []
    files = [
        file
        for file in sorted(folder.iterdir())
        if file.suffix.lower() in _EXPORT_ENDINGS and file.is_file() and not file.name.startswith((".", "~$"))
    ]
    if all(file.suffix.lower() == ".mat" for file in files) and per_frame.fixation_maps(folder):
        return []
    tables = [Path(table).resolve() for table in reading.tables]
    files = [file for file in files if file.resolve() not in tables and not _is_converted(file)]
    exports = [file for file in files if _may_hold_gaze(file, reading)]
    if exports and (others := [file.name for file in files if file not in exports]):
        context.notify(f"{folder}: left out {some(others)}, in which no columns of gaze were found")
    return exports or files  # reading them tells what they lack


def _is_converted(file: Path) -> bool:
    return file.suffix.lower() == ".edf" and any(file.with_suffix(ending).exists() for ending in (".asc", ".ASC"))


def _may_hold_gaze(file: Path, reading: Reading) -> bool:
    from avsal.gaze.formats.table_layout import has_gaze_columns

    if file.suffix.lower() in (".edf", ".mat") or bids.FILE_NAME.search(file.name):
        return True
    return eyelink.is_eyelink(file) or per_frame.is_diem(file) or has_gaze_columns(file, reading)


def _first_eye(path: Path) -> Path:
    """Any of a BIDS run's files stands for all of them."""
    return bids.eye_files(path)[0] if bids.FILE_NAME.search(path.name) and path.is_file() else path


def _samples_of(file: Path) -> list[Path]:
    """Where the samples would be, if this is a tracker's file of fixations."""
    names = _SAMPLES_OF_FIXATIONS.items()
    return [file.with_name(file.name.replace(ours, theirs)) for ours, theirs in names if ours in file.name]


def of_other_videos(files: Sequence[Path], video: str) -> list[Path]:
    """The files called OTHER.gaze.csv, if some are called so after this video."""
    videos = {file: folded(found["video"]) for file in files if (found := NAMED_AFTER_VIDEO.fullmatch(file.name))}
    others = [file for file, name in videos.items() if stimulus_key(name) != stimulus_key(video)]
    return others if len(others) < len(videos) else []
