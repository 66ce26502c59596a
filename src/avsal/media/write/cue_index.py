"""When a Matroska file's subtitles show, from its index. FFmpeg reads that index, but drops the durations in it."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

# The identifiers of RFC 9559's elements.
_EBML, _SEGMENT, _SEEK_HEAD, _INFO, _CUES = 0x1A45DFA3, 0x18538067, 0x114D9B74, 0x1549A966, 0x1C53BB6B
_SEEK, _SEEK_ID, _SEEK_POSITION, _TIMESTAMP_SCALE = 0x4DBB, 0x53AB, 0x53AC, 0x2AD7B1
_CUE_POINT, _CUE_TIME, _CUE_TRACK_POSITIONS, _CUE_DURATION = 0xBB, 0xB3, 0xB7, 0xB2
_USUAL_SCALE = 10**6  # nanoseconds in a tick
_LARGEST_ELEMENT = 2**26  # bytes


def indexed_cues(path: Path) -> list[tuple[float, float]]:
    """The start and stop, in seconds, of the cues of all subtitle tracks. Empty if no such index says."""
    with path.open("rb") as file:
        try:
            return list(_cues(file))
        except KeyError, ValueError, OverflowError, OSError:
            return []


def _cues(file: BinaryIO) -> Iterator[tuple[float, float]]:
    if _element(file)[0] != _EBML or _header(file)[0] != _SEGMENT:
        return
    segment = file.tell()
    kind, seek_head = _element(file)
    if kind != _SEEK_HEAD:
        return
    positions = {_number(entry, _SEEK_ID): _number(entry, _SEEK_POSITION) for entry in _bodies(seek_head, _SEEK)}
    file.seek(segment + positions[_INFO])
    tick = (_number(_element(file)[1], _TIMESTAMP_SCALE) or _USUAL_SCALE) / 1e9
    file.seek(segment + positions[_CUES])
    for point in _bodies(_element(file)[1], _CUE_POINT):
        for track in _bodies(point, _CUE_TRACK_POSITIONS):
            if duration := _number(track, _CUE_DURATION):
                start = _number(point, _CUE_TIME)
                yield start * tick, (start + duration) * tick


def _number(parent: bytes, kind: int) -> int:
    """The value of a child element, or 0 if there is none."""
    return int.from_bytes(next(_bodies(parent, kind), b""))


def _bodies(parent: bytes, kind: int) -> Iterator[bytes]:
    children = BytesIO(parent)
    while children.tell() < len(parent):
        found, body = _element(children)
        if found == kind:
            yield body


def _element(file: BinaryIO) -> tuple[int, bytes]:
    kind, size = _header(file)
    if size > _LARGEST_ELEMENT:
        raise ValueError("this is no part of an index")
    return kind, file.read(size)


def _header(file: BinaryIO) -> tuple[int, int]:
    """An element's identifier and size. The leading zeros of each say how many more bytes it has."""
    fields = []
    for _ in range(2):
        first = file.read(1)
        if first in (b"", b"\0"):
            raise ValueError("no element begins here")
        fields.append(first + file.read(8 - first[0].bit_length()))
    kind, size = fields
    return int.from_bytes(kind), int.from_bytes(size) - 2 ** (7 * len(size))
