"""Files as text: gzip, encodings and limits on size."""

import gzip
import io
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any

from avsal.core.errors import AvsalError
from avsal.core.files import check_input

MAX_ROWS = 20_000_000
MAX_BYTES = 4 * 2**30
MAX_LINE_BYTES = 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what Excel and trackers write; with more to choose from, names are misread
_SAMPLE_BYTES = 2**16
_QUOTED_LENGTH = 70


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Open a text file, gzipped if so named. Any failure to read it becomes an AvsalError."""
    with open_bytes(path) as file:
        status = path.stat()
        encoding = _encoding(path.absolute(), (status.st_mtime_ns, status.st_size))
        with io.TextIOWrapper(file, encoding, "backslashreplace") as text:
            yield text


@lru_cache(maxsize=1)
def _encoding(path: Path, version: tuple[int, int]) -> str:
    """Judged from the first lines that are not ASCII. A table is opened several times, so the answer is kept."""
    with open_bytes(path) as file:
        blocks = iter(lambda: file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii()), b"")
    if not sample:
        return "utf-8"
    from charset_normalizer import from_bytes

    whole_characters = sample + b" " * (len(sample) % 2)  # a line of UTF-16 was cut at its first byte of two
    matches = from_bytes(whole_characters, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    # The library's own best choice is cp1252 for some UTF-8, whereas other text is all but never UTF-8 by chance.
    encodings = [match.encoding for match in matches]
    return encodings[0] if encodings and "utf_8" not in encodings else "utf-8-sig"


def check_size(path: Path) -> None:
    """Refuse a text file past the limits, before any of it is held in memory."""
    size = lines = 0
    with open_bytes(path) as file:
        for block in iter(partial(file.read, MAX_LINE_BYTES), b""):
            ends = block.count(b"\n") or block.count(b"\r")
            size, lines = size + len(block), lines + ends
            if not ends and len(block) == MAX_LINE_BYTES:
                raise AvsalError(f"{path}: a line is longer than 1 MB, so this is no table; export it as CSV or TSV")
            if max(size, path.stat().st_size) > MAX_BYTES or lines > MAX_ROWS:
                limit = f"{MAX_ROWS:,} rows or {MAX_BYTES // 2**30} GB"
                raise AvsalError(f"{path}: larger than the limit of {limit}; export it in several files")


def quoted(text: object) -> str:
    """A file's text as it goes into a message: short, on one line, and with control characters spelt out."""
    text = str(text)
    return repr(text if len(text) <= _QUOTED_LENGTH else f"{text[: _QUOTED_LENGTH - 3]}...")


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """Open a file for reading, gzipped if so named."""
    check_input(path)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "damaged gzip data"
        raise AvsalError(f"{path}: cannot be read ({cause}); check the file or export it again") from error
