"""The CEA-608 closed captions that are on the screen, or are being loaded, when an excerpt begins.

Captions are commands to a decoder with a memory, two bytes to a frame. An excerpt's first frame gets the commands
that bring an empty decoder to where the whole film has it.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from avsal.core.context import Context
from avsal.media.excerpt import ROUNDING
from avsal.media.read.clock import INTERLEAVE, Clock
from avsal.media.read.container import ignoring_damage, open_container, picture_stream
from avsal.media.side_data import tell_left_out
from avsal.media.source import Source
from avsal.media.write.sei import A53_CAPTIONS, MOST_TRIPLETS, TRIPLET

LOOK_BACK, LONGEST_CAPTION = 30.0, 600.0  # seconds that are read; the second only if captions were few in the first
_CODECS = {"h264", "hevc", "mpeg2video"}
# A triplet's first byte is markers, and then its kind: CEA-608's for its first field, one more for its second.
_MARKERS, _KIND_BITS, _FIELD_608, _STARTS_708 = 0xF8, 0x07, 4, 7
_PADDING, _CONTROLS, _SECOND_CHANNEL = (0, 0), range(0x10, 0x20), 0x08
_COMMAND_PREFIXES = (0x14, 0x15)  # the first byte of CEA-608's commands, in each field
# Their second bytes.
_POP_ON, _PAINT_ON, _TEXT_MODES = 0x20, 0x29, (0x2A, 0x2B)
_ROLL_UP_ROWS = {0x25: 2, 0x26: 3, 0x27: 4}
_ERASE_SHOWN, _NEW_ROW, _ERASE_LOADED, _SWAP = 0x2C, 0x2D, 0x2E, 0x2F
_ENOUGH_CHANGES = 6  # after so many erasures, swaps or new rows, nothing earlier is left

_Pair = tuple[int, int]  # without parity bits


def with_earlier_captions(triplets: bytes, source: Source, time: float, context: Context) -> bytes:
    """The caption data of the frame at `time`, for a film that begins with that frame."""
    path, file_start = source.path, source.info.start
    if source.start <= file_start or not (path and path.is_file()):
        return triplets
    recent = _triplets_between(path, time - LOOK_BACK, time)
    fields = _fields_after(recent)
    is_settled = fields[0].changes >= _ENOUGH_CHANGES or time - LOOK_BACK <= file_start
    if not is_settled and (triplets or recent or _triplets_between(path, file_start, file_start + LOOK_BACK)):
        fields = _fields_after(_triplets_between(path, time - LONGEST_CAPTION, time))
    if any(triplet[0] & _KIND_BITS == _STARTS_708 for triplet in _split(recent)):
        tell_left_out(source.name, context, "any CEA-708 caption that began before --start; CEA-608's are whole")
    own = [triplet for triplet in _split(triplets) if not any(one.is_repeat(triplet) for one in fields)]
    return b"".join([*fields[0].replay(), *fields[1].replay(), *own])


@dataclass
class _Channel:
    """A decoder's two memories, each as the pairs that filled it."""

    mode: int = _POP_ON
    shown: list[_Pair] = field(default_factory=list)
    loaded: list[_Pair] = field(default_factory=list)

    def take(self, pair: _Pair) -> None:
        command = _command(pair)
        if command in _ROLL_UP_ROWS and self.mode not in (*_ROLL_UP_ROWS, *_TEXT_MODES):
            self.shown, self.loaded = [], []
        if command in (_POP_ON, _PAINT_ON, *_TEXT_MODES, *_ROLL_UP_ROWS):
            self.mode = pair[1]
        elif command == _ERASE_SHOWN:
            self.shown = []
        elif command == _ERASE_LOADED:
            self.loaded = []
        elif command == _SWAP:
            self.shown, self.loaded = self.loaded, self.shown
        elif self.mode == _POP_ON:
            self.loaded.append(pair)
        elif self.mode not in _TEXT_MODES:
            self.shown.append(pair)

    def replay(self, prefix: int) -> list[_Pair]:
        """`prefix` is the first byte of this channel's commands."""
        if rows := _ROLL_UP_ROWS.get(self.mode):
            row_starts = [at for at, pair in enumerate(self.shown) if _command(pair) == _NEW_ROW]
            first = row_starts[-rows] if len(row_starts) >= rows else 0
            return [(prefix, self.mode), *self.shown[first:]]
        pairs = [(prefix, _POP_ON), *self.shown, (prefix, _SWAP)] if self.shown else []
        return [*pairs, (prefix, _POP_ON), *self.loaded, (prefix, self.mode)]


class _Field:
    """One of the two streams of pairs. It holds two channels, and text goes to the one last addressed."""

    def __init__(self, number: int) -> None:
        self.changes = 0
        self._number, self._kind = number, _FIELD_608 + number
        self._channels: dict[int, _Channel] = defaultdict(_Channel)
        self._addressed: int | None = None
        self._unrepeated: _Pair | None = None

    def is_repeat(self, triplet: bytes) -> bool:
        """Control codes are sent twice, and count once. Ask this once of each triplet, in order."""
        if (pair := self._pair(triplet)) is None:
            return False
        is_repeat = pair == self._unrepeated
        self._unrepeated = None
        return is_repeat

    def take(self, triplet: bytes) -> None:
        if (pair := self._pair(triplet)) is None or self.is_repeat(triplet):
            return
        if pair[0] in _CONTROLS:
            self._addressed, self._unrepeated = pair[0] & _SECOND_CHANNEL, pair
        elif 0 < pair[0] < _CONTROLS.start:  # facts about the programme, until the next control code
            self._addressed = None
        if self._addressed is not None:
            self._channels[self._addressed].take(pair)
            if _command(pair) in (_ERASE_SHOWN, _NEW_ROW, _SWAP):
                self.changes += 1

    def replay(self) -> Iterator[bytes]:
        for channel in sorted(self._channels, key=lambda channel: channel == self._addressed):
            for pair in self._channels[channel].replay(prefix=_COMMAND_PREFIXES[self._number] + channel):
                triplet = bytes([_MARKERS | self._kind, *map(_with_odd_parity, pair)])
                yield triplet * 2 if pair[0] in _CONTROLS else triplet

    def _pair(self, triplet: bytes) -> _Pair | None:
        pair = triplet[1] & 0x7F, triplet[2] & 0x7F
        return pair if triplet[0] & _KIND_BITS == self._kind and pair != _PADDING else None


def _fields_after(triplets: bytes) -> list[_Field]:
    fields = [_Field(0), _Field(1)]
    for one, triplet in product(fields, _split(triplets)):
        one.take(triplet)
    return fields


def _command(pair: _Pair) -> int | None:
    return pair[1] if pair[0] & ~_SECOND_CHANNEL in _COMMAND_PREFIXES and pair[1] <= _SWAP else None


def _with_odd_parity(byte: int) -> int:
    return byte if byte.bit_count() % 2 else byte | 0x80


def _split(triplets: bytes) -> list[bytes]:
    return re.findall(b"...", triplets, re.DOTALL)


def _triplets_between(path: Path, start: float, end: float) -> bytes:
    """In display order. They are picked out of the packets, since decoding would cost far more."""
    found: list[tuple[float, bytes]] = []
    with open_container(path) as container, ignoring_damage():
        stream, clock, time = picture_stream(container, path), Clock(container), -math.inf
        if stream.codec_context.codec.canonical_name not in _CODECS:
            return b""
        clock.seek(start)
        for packet in clock.packets(stream):
            time = time if packet.pts is None else float(packet.pts * packet.time_base)
            if time > end + INTERLEAVE:
                break
            if start <= time < end - ROUNDING:
                for data in bytes(packet).split(A53_CAPTIONS)[1:]:
                    count = int.from_bytes(data[:1]) & MOST_TRIPLETS
                    found.append((time, data[2 : 2 + count * TRIPLET]))
    return b"".join(triplets for _, triplets in sorted(found, key=lambda timed: timed[0]))
