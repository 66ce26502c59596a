"""What a decoded frame carries besides its pixels."""

from dataclasses import dataclass, field
from typing import Self

import av
from av.sidedata.sidedata import SideDataContainer

from avsal.core.context import Context

# By FFmpeg's names.
_CAPTIONS = "A53_CC"
_STATIC_HDR = ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL", "AMBIENT_VIEWING_ENVIRONMENT")
_NOT_CARRIED = {
    "DYNAMIC_HDR_PLUS": "dynamic HDR10+ metadata",
    "DYNAMIC_HDR_VIVID": "dynamic HDR Vivid metadata",
    "DOVI_RPU_BUFFER": "dynamic Dolby Vision HDR metadata",
    "DOVI_METADATA": "dynamic Dolby Vision HDR metadata",
    "SPHERICAL": "spherical (360-degree) projection",
    "STEREO3D": "stereo 3D layout",
    "VIEW_ID": "second stereo 3D view",
    "ICC_PROFILE": "ICC colour profile",
    "LCEVC": "LCEVC enhancement layer",
}
_NAMES = (_CAPTIONS, *_STATIC_HDR, *_NOT_CARRIED)
_FLAT = bytes(4)  # the first field of a stereo layout, if it says that the picture is plain 2D


@dataclass(frozen=True)
class SideData:
    captions: bytes = b""  # closed captions, as ATSC A/53's triplets of bytes
    hdr: dict[str, bytes] = field(default_factory=dict)  # FFmpeg's structures of static metadata, by its names
    not_carried: frozenset[str] = frozenset()  # in words: what holds for the original picture, and not for a new one

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        # `frame.side_data` would tie the frame into a cycle, and keep its pixels until the garbage collector runs.
        attached = SideDataContainer(frame)  # type: ignore[call-arg]
        found = {name: bytes(data) for name in _NAMES if (data := attached.get(name)) is not None}
        if found.get("STEREO3D", b"").startswith(_FLAT):
            del found["STEREO3D"]
        hdr = {name: found[name] for name in _STATIC_HDR if name in found}
        not_carried = frozenset(f"its {words}" for name, words in _NOT_CARRIED.items() if name in found)
        return cls(found.get(_CAPTIONS, b""), hdr, not_carried)


def tell_left_out(name: str, context: Context, *things: str) -> None:
    for thing in sorted(things):
        context.notify(f"{name}: the output leaves out {thing}")
