"""Local input files: what counts as one, and checking that it can be read."""

import glob
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from avsal.core.errors import AvsalError

PathLike = str | os.PathLike[str]
VIDEO_ENDINGS = (
    ".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".h264", ".h265", ".hevc", ".ivf",
    ".m1v", ".m2p", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mkv", ".mod", ".mov", ".mp4", ".mpe", ".mpeg", ".mpg",
    ".mpv", ".mts", ".mxf", ".nut", ".ogm", ".ogv", ".qt", ".rm", ".rmvb", ".tod", ".tp", ".trp", ".ts", ".vob",
    ".webm", ".wmv", ".wtv", ".y4m",
)  # fmt: skip
IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")


def check_input(path: Path) -> None:
    """Refuse anything but a readable local file with something in it."""
    try:
        if not path.is_file():
            found = "is not an ordinary file" if path.exists() else "no such file"
            raise AvsalError(f"{path}: {found}; give the path of a local file")
        with path.open("rb") as file:
            if not file.read(1):
                raise AvsalError(f"{path}: the file is empty; copy or download it again")
    except OSError as error:
        raise AvsalError(f"{path}: cannot be read ({error.strerror}); check its name and permissions") from error


def expand_patterns(paths: Iterable[PathLike]) -> list[Path]:
    """The paths in their order, with each pattern replaced by its sorted matches. No Windows shell does this for us.

    A file or folder that exists as it is typed is no pattern, whatever its name holds. As in a shell, `*` passes over
    names that start with a dot.
    """
    return [match for path in paths for match in _matches(Path(path))]


def _matches(path: Path) -> list[Path]:
    existing = next((part for part in (path, *path.parents) if os.path.lexists(part)), Path(path.anchor))
    pattern = str(path.relative_to(existing))
    if not any(wildcard in pattern for wildcard in "*?["):
        return [path]
    # Path.glob would also match hidden files.
    names = glob.glob(pattern, root_dir=existing, recursive=True)  # noqa: PTH207
    if not names:
        raise AvsalError(f"{path}: no such file, and none matches it as a pattern; check the folder and the spelling")
    return sorted(existing / name for name in names)


def numbered_images(folder: Path) -> list[Path]:
    """A folder's images, with 2 before 10."""
    images = (path for path in folder.iterdir() if path.suffix.lower() in IMAGE_ENDINGS and path.name[0] != ".")
    return sorted(images, key=lambda path: [part.rjust(20, "0") for part in re.split(r"(\d+)", path.stem)])


def number_in(file: Path) -> int | None:
    """The number that a file's stem ends in."""
    digits = re.search(r"\d+$", file.stem)
    return int(digits[0]) if digits else None


def distinct_names(videos: Sequence[Path]) -> dict[Path, str]:
    """Relative paths without their endings, or longer names for those that would meet on a disk that ignores case."""

    def with_checksum(video: Path) -> str:
        return f"{video}.{zlib.crc32(bytes(video)):08x}"

    names = {video: str(video.with_suffix("")) for video in videos}
    # Twice, because a name that keeps its ending may meet another video's stem.
    for longer in (str, str, with_checksum):
        counts = Counter(name.casefold() for name in names.values())
        names = {video: name if counts[name.casefold()] == 1 else longer(video) for video, name in names.items()}
    return names
