"""Checking the packets that are read against what each kind of container promises."""

import math
import struct
from pathlib import Path

import av
from av.container import InputContainer

from avsal.media.read.container import format_of
from avsal.media.read.damage import Broken

STATE_THEIR_LENGTH = {"mov", "matroska", "avi", "flv", "mxf"}
_BLOCK_HEADER_BYTES = 1024  # more than Matroska puts between two packets
_TRAILER_BYTES, _CUE_BYTES = 4096, 64  # what may follow its last packet: tags, and an index entry for each key frame
_CUES_ID = bytes.fromhex("1c53bb6b")
_UNKNOWN_COUNT = 2**30  # an AVI that was written to a pipe states this many frames


class Completeness:
    """Is shown every packet of one pass, and raises `Broken` where pictures are missing."""

    def __init__(self, container: InputContainer, stream: av.VideoStream, path: Path) -> None:
        self._container, self._stream, self._path = container, stream, path
        self._format, self._tick = format_of(container), float(stream.time_base or 1)
        # Matroska keeps a picture's transparency between its packets.
        self._is_gapless = self._format == "matroska" and "alpha_mode" not in stream.metadata
        self._read_to = 0  # the byte after the latest packet, in a gapless file
        self._has_skipped_bytes = False  # since the last picture

    def add(self, packet: av.Packet) -> None:
        """A packet of any stream."""
        if self._is_gapless and packet.pos:
            self._has_skipped_bytes |= 0 < self._read_to < packet.pos - _BLOCK_HEADER_BYTES
            self._read_to = max(self._read_to, packet.pos) + packet.size

    def check_picture(self, packet: av.Packet, *, follows_gap: bool) -> None:
        if (self._has_skipped_bytes and follows_gap) or (self._format == "avi" and self._is_miscounted(packet)):
            raise Broken("frames are missing")
        self._has_skipped_bytes = False

    def check_ending(self, last: av.Packet, picture_end: float, reach: float) -> float:
        """When the picture ends, with any time for which its `last` frame is held.

        `reach` is the latest stated length that the packets of all streams would bear out.
        """
        stream = self._stream
        indexed = stream.index_entries[-1] if len(stream.index_entries) else None
        is_cut = self._format == "mov" and indexed and indexed.pos + indexed.size > self._path.stat().st_size
        if is_cut or last.is_corrupt:
            raise Broken("the file ends before its last frame does")
        # With every indexed frame read, what remains of the stated length is the last frame, held.
        if self._format == "mov" and stream.frames and stream.duration:
            return ((stream.start_time or 0) + stream.duration) * self._tick
        if self._format == "avi" and indexed and indexed.timestamp == last.dts and _riff_is_whole(self._path):
            return picture_end + max(self._stated_end() - (indexed.timestamp + 1) * self._tick, 0)
        if reach >= self._stated_end():
            return picture_end
        if self._read_to and self._index_comes_next():
            return self._stated_end()
        raise Broken(f"it should run to {self._stated_end():.2f} s")

    def _is_miscounted(self, packet: av.Packet) -> bool:
        """AVI keeps time by counting frames, so those after a hole come too early. Its index knows their places."""
        index = self._stream.index_entries
        found = index.search_timestamp(packet.dts or 0, any_frame=True)
        if found < 0 or found + 1 >= len(index) or index[found].timestamp != packet.dts or not packet.pos:
            return False
        return packet.size > 0 and packet.pos > index[found + 1].pos > index[found].pos

    def _stated_end(self) -> float:
        stream = self._stream
        if self._format not in STATE_THEIR_LENGTH:
            return -math.inf
        if not stream.duration:
            return (self._container.duration or 0) / av.time_base
        if self._format == "avi":  # FFmpeg shrinks a truncated AVI's duration, but not its frame count
            return stream.frames * self._tick if stream.frames < _UNKNOWN_COUNT else 0.0
        # Some writers count the duration from zero and some from the first frame: take the lenient reading.
        return (min(stream.start_time or 0, 0) + stream.duration) * self._tick

    def _index_comes_next(self) -> bool:
        """Whether a Matroska file's index, which is written last, comes right after the packets that were read."""
        most_bytes = _TRAILER_BYTES + _CUE_BYTES * len(self._stream.index_entries)
        with self._path.open("rb") as file:
            file.seek(self._read_to)
            rest = file.read(most_bytes + 1)
        return len(rest) <= most_bytes and _CUES_ID in rest[:_BLOCK_HEADER_BYTES]


def _riff_is_whole(path: Path) -> bool:
    """Whether each of an AVI's outermost chunks is as long as it says."""
    with path.open("rb") as file:
        while len(header := file.read(8)) == 8 and header.startswith(b"RIFF"):
            (length,) = struct.unpack("<I", header[4:])
            if file.seek(length, 1) > path.stat().st_size:
                return False
    return True
