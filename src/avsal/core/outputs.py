"""Output files. One takes its name only when it is complete, and never replaces an input."""

import errno
import os
import secrets
import shutil
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike

PARTIAL = ".partial"  # the ending of whatever is still being written
_LOCK = ".lock"  # of an empty file beside a partial one, which its writer holds
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_KINDS = {stat.S_IFDIR: "folder", stat.S_IFREG: "file"}


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = (), *, folder: bool = False) -> Path:
    """Refuse an output path that is one of the `inputs` or cannot be written."""
    path = _refuse_dash(path)
    try:
        if path.exists():
            _check_replaceable(path, inputs, folder)
        if not path.absolute().parent.is_dir():
            raise AvsalError(f"{path}: the folder {path.parent} does not exist; create it or choose another")
        trial = _partial_name(path.resolve())
        trial.touch()
        trial.unlink(missing_ok=True)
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
            check_closed(Path(path))
            taken.add(Path(path).resolve())


def check_closed(path: Path) -> None:
    """Before the work starts, refuse a file that another program keeps from being replaced, as Excel does."""
    try:
        with suppress(FileNotFoundError):
            _try_renaming(path)
    except OSError as error:
        raise AvsalError(f"{path}: cannot be replaced ({error.strerror}); close what has it open") from error


def make_folder(folder: PathLike) -> None:
    try:
        _refuse_dash(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AvsalError(f"{folder}: cannot be made ({error.strerror}); choose another output folder") from error


@contextmanager
def atomic_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """Yield a temporary file that takes the name `path` if the block succeeds, and is removed if not.

    It gets the permissions of a file that it replaces. Its name ends in `PARTIAL`, so it tells writers no format.
    """
    path = check_output(path, inputs).resolve()
    with partial_file(path) as temporary:
        yield temporary
        publish(temporary, path)


@contextmanager
def partial_file(path: Path) -> Iterator[Path]:
    """Yield an empty file, which is removed at the end of the block unless `publish` has made it `path`."""
    path = path.resolve()
    temporary = _partial_name(path)
    lock = temporary.with_suffix(_LOCK)
    try:
        # The lock is a file of its own, since Windows renames no open file and SMB lets no one write a locked one.
        with _blaming(path, temporary), lock.open("xb") as held:
            _lock(held)
            temporary.touch(exist_ok=False)
            _copy_permissions(path, temporary)  # now, so that what is private stays so while it is written
            yield temporary
    finally:
        _remove(temporary)
        _remove(lock)


def publish(temporary: Path, path: Path) -> None:
    """Give a finished `partial_file` its name. If the earlier output cannot be replaced, keep the work beside it."""
    path = path.resolve()
    _copy_permissions(path, temporary)  # again, as the writer may have put a new file there
    try:
        temporary.replace(path)
    except OSError as error:
        raise _kept_beside(path, temporary, error) from error


@contextmanager
def atomic_folder(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """As `atomic_output`, for a folder of files. The caller checks that the files already in it may go.

    An existing folder itself stays, since it may be someone's working folder or a mount point.
    """
    path = check_output(path, inputs, folder=True).resolve()
    temporary = _partial_name(path)
    try:
        with _blaming(path, temporary):
            temporary.mkdir()
            yield temporary
            if temporary.parent != path:
                temporary.rename(path)
                return
            earlier = {file.name for file in path.iterdir() if file.suffix != PARTIAL}
            stale = earlier - {file.name for file in temporary.iterdir()}
            try:
                for name in earlier:
                    _try_renaming(path / name)
            except OSError as error:  # found later, it would leave old and new files mixed
                raise _kept_beside(path, temporary, error) from error
            try:
                _refill(path, temporary, stale)
            except KeyboardInterrupt:  # stopping now would leave old and new files mixed
                _refill(path, temporary, stale)
                raise
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def remove_partials(path: Path) -> None:
    """Clear what a killed process left of an attempt at this file. One that is still being written stays."""
    for leftover in path.parent.glob(f"{_partial_prefix(path)}.*{PARTIAL}"):
        lock = leftover.with_suffix(_LOCK)
        with suppress(OSError):
            if not _is_held(lock):
                lock.unlink(missing_ok=True)  # on Windows, this fails while its writer lives
                leftover.unlink()


def _refuse_dash(path: PathLike) -> Path:
    if Path(path) == Path("-"):
        raise AvsalError("-: results cannot go to standard output; give the output a name")
    return Path(path)


def _check_replaceable(path: Path, inputs: Iterable[PathLike | None], folder: bool) -> None:
    if any(other and Path(other).exists() and path.samefile(other) for other in inputs):
        raise AvsalError(f"{path}: the output would replace an input; choose another output name")
    found = _KINDS.get(stat.S_IFMT(path.stat().st_mode), "pipe or device")
    if found != ("folder" if folder else "file"):
        raise AvsalError(f"{path}: a {found} already has this name; choose another output name")
    if not os.access(path, os.W_OK):
        raise AvsalError(f"{path}: is write-protected; allow writing to it, or choose another output name")


def _copy_permissions(earlier: Path, temporary: Path) -> None:
    # There may be no earlier file, and not every user or disk may set these.
    with suppress(OSError):
        shutil.copymode(earlier, temporary)
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(temporary, -1, earlier.stat().st_gid)
            os.chown(temporary, earlier.stat().st_uid, -1)


def _lock(file: IO[bytes]) -> bool:
    """Mark a file as in use until it is closed, or its process dies. False if it is in use already."""
    if sys.platform == "win32":
        return True  # there, being open is the mark
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _is_held(lock: Path) -> bool:
    try:
        with lock.open("r+b") as file:
            return not _lock(file)
    except FileNotFoundError:
        return False


def _remove(file: Path) -> None:
    """A failure to tidy up must not hide the error that ended the work."""
    with suppress(OSError):
        file.unlink()


def _try_renaming(file: Path) -> None:
    """Raises `OSError` if Windows would not let the file be replaced, as when a player has it open."""
    if sys.platform == "win32":
        file.rename(file)


def _kept_beside(path: Path, temporary: Path, error: OSError) -> AvsalError:
    """Move finished work that cannot replace `path` to a new name, and return the error that says so."""
    spare = path.with_stem(f"{path.stem}.new-{secrets.token_hex(2)}")
    temporary.rename(spare)
    return AvsalError(
        f"{path}: cannot be replaced ({error.strerror}); close what has it open. The result is in {spare}"
    )


def _refill(folder: Path, fresh: Path, stale: set[str]) -> None:
    for file in list(fresh.iterdir()):
        file.replace(folder / file.name)
    for name in stale:
        (folder / name).unlink(missing_ok=True)


@contextmanager
def _blaming(path: Path, temporary: Path) -> Iterator[None]:
    """Name `path` in errors of writing. Inputs are read in the same block, and their errors stay theirs."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM or temporary.stem in str(error.filename):
            raise _cannot_write(path, error) from error
        raise


def _partial_name(path: Path) -> Path:
    home = path if path.is_dir() else path.parent
    return home / f"{_partial_prefix(path)}.{secrets.token_hex(4)}{PARTIAL}"


def _partial_prefix(path: Path) -> str:
    return f".avsal-{zlib.crc32(os.fsencode(path.name)):08x}"


def _cannot_write(path: Path, error: OSError) -> AvsalError:
    cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the write failed"
    remedy = "free some space or choose another output" if error.errno in _NO_ROOM else "choose another output"
    return AvsalError(f"{path}: cannot be written ({cause}); {remedy}")
