"""Dividing a picture stream into runs of packets that can be decoded side by side, each from a key frame.

The runs depend on the file alone, so the number of threads changes no picture.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import av

from avsal.media.picture_packets import Broken, PicturePackets
from avsal.media.thinning import Thinner

# A run ends at the first key frame after either of the first two, or else without one after either of the others.
SHORTEST_PACKETS, SHORTEST_BYTES = 24, 4 * 2**20
LONGEST_PACKETS, LONGEST_BYTES = 620, 64 * 2**20
_CLOSED = {"vp8", "vp9", "av1", "ffv1"}  # after a key frame, these refer to nothing before it
_OPEN = {"hevc", "mpeg1video", "mpeg2video", "mpeg4"}  # in these, frames that are shown before it may
_H264_IDR, _H264_SPS, _HEVC_SPS = 5, 7, 33  # types of unit: a fresh start, and the parameters of a sequence
_HEADER_BYTES = 8192  # of a packet, in which those stand
_START_CODE = re.compile(b"\0\0\1(.)", re.DOTALL)


@dataclass
class Run:
    packets: list[av.Packet]
    continues: bool = False  # it has no key frame, and needs the decoder of the run before
    is_continued: bool = False
    until: int | None = None  # the timestamp of the next run's key frame, if it is here only to be referred to
    unanalysed: set[int] = field(default_factory=set)  # the timestamps of the frames that thinning leaves out
    size: int = 0  # bytes
    number: int = 0

    def add(self, packet: av.Packet) -> None:
        self.packets.append(packet)
        self.size += packet.size

    @property
    def stamps(self) -> list[int]:
        """Of the frames that it shows, in the order of decoding."""
        shown = (packet.pts for packet in self.packets if not packet.is_discard)
        return [stamp for stamp in shown if stamp is not None and stamp != self.until]


def key_runs(packets: PicturePackets) -> Iterator[Run]:
    """If the file is broken, the runs before the damage come first, and then `Broken`."""
    thinner = Thinner(packets.excerpt.start + packets.longest_step)
    for number, run in enumerate(_divide(packets)):
        run.number = number
        run.unanalysed = {stamp for stamp in sorted(run.stamps) if not thinner.takes(packets.seconds(stamp))}
        yield run


def _divide(packets: PicturePackets) -> Iterator[Run]:
    starts, run = _FreshStarts(packets.stream.codec_context), Run([])
    closing: Run | None = None  # the run before, until the frames that are shown before the key frame have come
    broken = None
    try:
        for packet in packets:
            if closing and starts.is_leading(packet, key := run.packets[0]):
                if closing.until is None:
                    closing.until = key.pts
                    closing.add(key)
                closing.add(packet)
                continue
            if closing:
                yield closing
                closing = None
            count = len(run.packets)
            if starts.allows(packet) and (count >= SHORTEST_PACKETS or run.size >= SHORTEST_BYTES):
                closing, run = run, Run([])
            elif count >= LONGEST_PACKETS or run.size >= LONGEST_BYTES:
                run.is_continued = True
                yield run
                run = Run([], continues=True)
            run.add(packet)
    except Broken as error:
        broken = error
    yield from (each for each in (closing, run) if each and each.packets)
    if broken:
        raise broken


class _FreshStarts:
    """Is shown every packet in order, and tells at which a new decoder would give just what the old one does."""

    def __init__(self, codec: av.VideoCodecContext) -> None:
        self._name, self._is_intra_only = codec.codec.canonical_name, codec.codec.intra_only
        self._hides_order = bool(codec.has_b_frames)  # until a timestamp steps back, as in AVI none does
        self._last_stamp: int | None = None
        self._sends_parameters = False  # in its packets, and not only in the file's header
        self._length_bytes = _length_bytes(self._name, codec.extradata or b"")

    def allows(self, packet: av.Packet) -> bool:
        if None not in (packet.pts, self._last_stamp) and packet.pts < self._last_stamp:  # type: ignore[operator]
            self._hides_order = False
        self._last_stamp = packet.pts
        if not packet.is_keyframe or packet.pts is None or packet.is_corrupt:
            return False
        if self._name in ("h264", "hevc"):
            units = self._unit_types(packet)
            has_parameters = (_H264_SPS if self._name == "h264" else _HEVC_SPS) in units
            self._sends_parameters |= has_parameters
            if self._sends_parameters and not has_parameters:
                return False
            if self._name == "h264":  # its other key frames may only begin a gradual refresh
                return _H264_IDR in units
        return self._is_intra_only or self._name in _CLOSED or (self._name in _OPEN and not self._hides_order)

    def is_leading(self, packet: av.Packet, key: av.Packet) -> bool:
        """Whether it follows `key`, is shown before it, and so may refer to the run before."""
        return self._name in _OPEN and packet.pts is not None and key.pts is not None and packet.pts < key.pts

    def _unit_types(self, packet: av.Packet) -> set[int]:
        head = bytes(memoryview(packet)[:_HEADER_BYTES])  # type: ignore[arg-type]
        first_bytes = [] if self._length_bytes else [match[1][0] for match in _START_CODE.finditer(head)]
        at = 0
        while self._length_bytes and at + self._length_bytes < len(head):
            first_bytes.append(head[at + self._length_bytes])
            at += self._length_bytes + int.from_bytes(head[at : at + self._length_bytes])
        return {byte & 0x1F if self._name == "h264" else byte >> 1 & 0x3F for byte in first_bytes}


def _length_bytes(codec: str, header: bytes) -> int:
    """How many bytes give each unit's length (ISO 14496-15), or 0 where start codes part the units."""
    at = {"h264": 4, "hevc": 21}.get(codec)
    return (header[at] & 3) + 1 if at is not None and len(header) > at and header[0] == 1 else 0
