"""Closed captions and static HDR metadata as SEI messages of H.264 and HEVC.

FFmpeg's encoders take these from a frame's side data, which PyAV cannot set.
"""

import re
import struct
from collections.abc import Iterator

import av

Message = tuple[int, bytes]  # a payload's type, and the payload
A53_CAPTIONS = b"GA94\x03"  # what ATSC A/53 puts before a count of triplets, a spare byte and the triplets
TRIPLET = 3  # bytes
MOST_TRIPLETS = 31  # the count has five bits
_ATSC = b"\xb5\x00\x31"  # its codes of country and provider in ITU-T T.35
_HAS_CAPTIONS = 0x40
_REGISTERED_DATA, _MASTERING_DISPLAY, _LIGHT_LEVEL, _VIEWING_ENVIRONMENT = 4, 137, 144, 148
_CHROMATICITY_STEPS, _LIGHT_STEPS = 50000, 10000  # in 1, and in a nit or a lux
_NAL_HEADERS = {"h264": b"\x06", "hevc": b"\x4e\x01"}
_START_CODE, _STOP_BIT = b"\0\0\0\1", b"\x80"


def caption_messages(triplets: bytes) -> Iterator[Message]:
    for at in range(0, len(triplets), MOST_TRIPLETS * TRIPLET):
        part = triplets[at : at + MOST_TRIPLETS * TRIPLET]
        count = bytes([_HAS_CAPTIONS | len(part) // TRIPLET])
        yield _REGISTERED_DATA, _ATSC + A53_CAPTIONS + count + b"\xff" + part + b"\xff"


def hdr_messages(hdr: dict[str, bytes]) -> Iterator[Message]:
    """From `SideData.hdr`."""
    if display := hdr.get("MASTERING_DISPLAY_METADATA"):
        red, green, blue, white = (_steps(display[at : at + 16], _CHROMATICITY_STEPS, 16) for at in range(0, 64, 16))
        darkest, brightest = _steps(display[64:80], _LIGHT_STEPS, 32)
        yield _MASTERING_DISPLAY, struct.pack(">8H2I", *green, *blue, *red, *white, brightest, darkest)
    if levels := hdr.get("CONTENT_LIGHT_LEVEL"):
        yield _LIGHT_LEVEL, struct.pack(">2H", *(min(nits, 0xFFFF) for nits in struct.unpack_from("2I", levels)))
    if room := hdr.get("AMBIENT_VIEWING_ENVIRONMENT"):
        light, colour = _steps(room[:8], _LIGHT_STEPS, 32), _steps(room[8:24], _CHROMATICITY_STEPS, 16)
        yield _VIEWING_ENVIRONMENT, struct.pack(">I2H", *light, *colour)


def with_messages(packet: av.Packet, messages: list[Message], codec: str) -> av.Packet:
    """An encoder's packet, with the messages ahead of its picture."""
    if not messages:
        return packet
    units = (_escaped(bytes([kind, len(payload)]) + payload + _STOP_BIT) for kind, payload in messages)
    longer = av.Packet(b"".join(_START_CODE + _NAL_HEADERS[codec] + unit for unit in units) + bytes(packet))
    for name in ("stream", "time_base", "pts", "dts", "duration", "is_keyframe"):
        setattr(longer, name, getattr(packet, name))
    return longer


def _steps(rationals: bytes, steps_in_one: int, bits: int) -> list[int]:
    """FFmpeg's rational numbers as unsigned whole numbers."""
    values = (top / bottom if bottom else 0 for top, bottom in struct.iter_unpack("2i", rationals))
    return [min(max(round(value * steps_in_one), 0), 2**bits - 1) for value in values]


def _escaped(unit: bytes) -> bytes:
    """So that nothing in it looks like a start code."""
    return re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", unit)
