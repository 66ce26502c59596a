"""Finding the videos under a folder, and saying what was passed over."""

import os
from collections import Counter
from pathlib import Path

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.files import IMAGE_ENDINGS, VIDEO_ENDINGS

# What is often kept beside videos, and is plainly none.
_COMPANIONS = {
    *IMAGE_ENDINGS, ".asc", ".csv", ".db", ".edf", ".flac", ".gz", ".h5", ".html", ".ini", ".js", ".json", ".m4a",
    ".mat", ".md", ".mp3", ".npy", ".pdf", ".rttm", ".srt", ".tsv", ".txt", ".vtt", ".wav", ".xlsx", ".xml",
}  # fmt: skip


def find_videos(folder: Path, context: Context) -> tuple[list[Path], dict[Path, str]]:
    """The videos' paths from `folder`, through links too; and an error for each subfolder that cannot be read.

    Hidden files and folders are left out.
    """
    videos: list[Path] = []
    unreadable: dict[Path, str] = {}
    unknown: Counter[str] = Counter()

    def note_error(error: OSError) -> None:
        unreadable[Path(error.filename)] = f"{error.filename}: cannot be read ({error.strerror}); check its permissions"

    tree = os.walk(folder, onerror=note_error, followlinks=True) if folder.is_dir() else ()
    for parent, subfolders, files in tree:
        subfolders[:] = [name for name in subfolders if name[0] != "." and not _leads_back(Path(parent, name))]
        for file in (Path(parent, name) for name in files if name[0] != "."):
            if file.suffix.lower() in VIDEO_ENDINGS:
                videos.append(file.relative_to(folder))
            elif file.is_symlink() and not file.exists():
                unreadable[file] = f"{file}: is a link to nothing; mend or remove it"
            elif file.suffix.lower() not in _COMPANIONS:
                unknown[file.suffix.lower() or "no ending"] += 1
    if unknown:
        kinds = ", ".join(sorted(unknown))
        context.notify(f"{folder}: passed over {unknown.total()} file(s) that are not named as videos ({kinds})")
    if not videos:
        nothing = f"{folder}: is not a folder with videos in it; give one, or use `avsal predict` for one file"
        raise AvsalError(next(iter(unreadable.values()), nothing))
    return sorted(videos), unreadable


def _leads_back(subfolder: Path) -> bool:
    """Whether it is a link to a folder above it, which would be searched without end."""
    return subfolder.resolve() in (parent.resolve() for parent in subfolder.parents)
