"""Local files: inputs are checked; an output takes its name only when complete, and never replaces an input."""

import csv
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from avsal.core.errors import AvsalError

PathLike = str | os.PathLike[str]
VIDEO_ENDINGS = (
    ".3gp", ".asf", ".avi", ".dv", ".flv", ".m2ts", ".m2v", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts",
    ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m",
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


def numbered_images(folder: Path) -> list[Path]:
    """A folder's images, with 2 before 10."""
    images = (path for path in folder.iterdir() if path.suffix.lower() in IMAGE_ENDINGS and path.name[0] != ".")
    return sorted(images, key=lambda path: [part.rjust(20, "0") for part in re.split(r"(\d+)", path.stem)])


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = (), *, folder: bool = False) -> Path:
    """Refuse an output path that is one of the `inputs` or cannot be written."""
    path = Path(path)
    try:
        if any(other and path.exists() and Path(other).exists() and path.samefile(other) for other in inputs):
            raise AvsalError(f"{path}: the output would replace an input; choose another output name")
        if path.exists() and path.is_dir() != folder:
            found = "folder" if path.is_dir() else "file"
            raise AvsalError(f"{path}: a {found} already has this name; choose another output name")
        if not path.absolute().parent.is_dir():
            raise AvsalError(f"{path}: the folder {path.parent} does not exist; create it or choose another")
        trial = _temporary_name(path)
        trial.touch()
        trial.unlink()
    except OSError as error:
        raise _cannot_write(path, error) from error
    return path


def check_outputs(outputs: Iterable[tuple[PathLike | None, str]], inputs: Sequence[PathLike | None]) -> None:
    """Before the work starts, check each output that was asked for, with the endings that it may have."""
    taken = set()
    for path, endings in outputs:
        if path:
            if check_output(path, inputs).suffix.lower() not in endings.split():
                raise AvsalError(f"{path}: unknown format; end the name in {' or '.join(endings.split())}")
            if Path(path).resolve() in taken:
                raise AvsalError(f"{path}: is named for two outputs; give each its own name")
            taken.add(Path(path).resolve())


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AvsalError(f"{folder}: cannot be made ({error.strerror}); choose another output folder") from error


@contextmanager
def atomic_output(path: PathLike, inputs: Iterable[PathLike | None] = (), *, folder: bool = False) -> Iterator[Path]:
    """Yield a temporary path that takes the name `path` if the block succeeds, and is removed if not.

    The temporary name ends in `.partial`, so writers must not infer a format from it.
    With `folder`, an existing folder is replaced whole: the caller checks that it may be.
    """
    path = check_output(path, inputs, folder=folder).resolve()
    temporary, earlier = _temporary_name(path), _temporary_name(path)
    try:
        if folder:
            temporary.mkdir()
        yield temporary
        if folder and path.exists():
            path.rename(earlier)
        temporary.replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        if earlier.exists() and not path.exists():
            earlier.rename(path)
        for leftover in (temporary, earlier):
            if leftover.is_dir():
                shutil.rmtree(leftover)
            leftover.unlink(missing_ok=True)


def remove_partials(path: Path) -> None:
    """Clear what a killed process left of an attempt at this file."""
    for leftover in path.parent.glob(f"{_partial_prefix(path)}.*.partial"):
        leftover.unlink(missing_ok=True)


def write_csv(
    path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]], inputs: Iterable[PathLike | None] = ()
) -> None:
    """Stream a table. Pass numbers as numbers: text that a spreadsheet would run as a formula is quoted."""
    with atomic_output(path, inputs) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        for row in rows:
            writer.writerow(_cell(value, time=name == "time") for name, value in zip(header, row, strict=True))


def _cell(value: object, *, time: bool = False) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else value
    return f"{value:.6f}" if time else value


def _temporary_name(path: Path) -> Path:
    path = path.absolute()
    return path.parent / f"{_partial_prefix(path)}.{secrets.token_hex(4)}.partial"


def _partial_prefix(path: Path) -> str:
    return f".avsal-{zlib.crc32(os.fsencode(path.name)):08x}"


def _cannot_write(path: Path, error: OSError) -> AvsalError:
    cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the write failed"
    return AvsalError(f"{path}: cannot be written ({cause}); free some space or choose another output")
