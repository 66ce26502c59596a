"""The column names of each kind of table.

A pattern is a regular expression over `tables.column_key`; alternatives after a space rank lower.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from avsal.gaze.reading import Origin, Placement, TimeUnit, Units

UNIT_ENDINGS: dict[TimeUnit, str] = {
    "ms": "ms|msec|millis|milliseconds",
    "us": "us|μs|usec|microseconds",
    "ns": "ns|nanoseconds",
    "s": "s|sec|secs|seconds",
    "frame": "frames?",
}
_UNIT = f"(?:in)?(?:{'|'.join(UNIT_ENDINGS.values())})"


@dataclass(frozen=True)
class Preset:
    """A table is of this kind if it has a `time` column, positions, and the column `signature` if that is given."""

    name: str
    columns: Mapping[str, str]
    signature: str | None = None
    unit: TimeUnit | None = None
    units: Units | None = None
    origin: Origin = "top-left"
    placement: Placement | None = None
    lost_at_zero: bool = False
    keep: Mapping[str, str] = field(default_factory=dict)  # role: the pattern of values on rows that hold gaze


def _ranked(names: str, ending: str) -> str:
    return " ".join(f"{name}(?:{ending})?" for name in names.split())


def _positions(merged: str = "", each: str = "", sides: tuple[str, str] = ("left", "right")) -> dict[str, str]:
    columns = {axis: merged.format(axis=axis) for axis in "xy" if merged}
    for eye, side in zip(("left", "right"), sides, strict=True):
        columns |= {f"{eye}_{axis}": each.format(axis=axis, eye=side) for axis in "xy" if each}
    return columns


PLAIN = Preset(
    "plain table",
    {
        "observer": _ranked("observer participant subject viewer user subj sub recordingsessionlabel", "id|name|nr|no"),
        "trial": _ranked("trial", "id|index|number|nr|no"),
        "stimulus": _ranked("stimulus video media clip movie", "id|name|file"),
        "time": _ranked("time start starttime onset fixationstart currentfixstart timestamp t", _UNIT)
        + " frame(?:index|number|nr|no|idx|id)?",
        "duration": _ranked("duration dur fixationduration fixduration currentfixduration", _UNIT),
        "end": _ranked("end endtime fixationend currentfixend", _UNIT),
        **_positions(
            _ranked(
                "{axis} gaze{axis} {axis}gaze gazepoint{axis} fixation{axis} fix{axis} currentfix{axis} "
                "{axis}pos pos{axis} {axis}position position{axis} {axis}coordinate",
                "px|pix|pixels?",
            ),
            _ranked("{eye}{axis} {axis}{eye} {eye}gaze{axis} gaze{eye}{axis} gaze{axis}{eye}", "px|pix|pixels?"),
            ("(?:left|l)", "(?:right|r)"),
        ),
    },
)

_TOBII = Preset(
    "Tobii",
    {
        "observer": "participantname",
        "trial": "recordingname",
        "time": f"recordingtimestamp(?:{_UNIT})?",
        "sensor": "sensor",
        "stimulus": "presentedmedianame medianame",
        "alias": "presentedstimulusname",
        "event": "event studioevent",
        "resolution": "recordingresolution",
        "screen_width": "recordingresolutionwidth(?:px)?",
        "screen_height": "recordingresolutionheight(?:px)?",
    },
    keep={"sensor": "Eye Tracker"},
)
_TOBII_RECT = {
    "rect_left": "presentedmediapositionx(?:dacspx|rcspx)? mediaposxadcspx",
    "rect_top": "presentedmediapositiony(?:dacspx|rcspx)? mediaposyadcspx",
    "rect_width": "presentedmediawidth(?:px)? mediawidth",
    "rect_height": "presentedmediaheight(?:px)? mediaheight",
}
_PIXELS = "(?:dacspx|adcspx|px)?"


def _tobii(point: str) -> tuple[Preset, Preset]:
    """Positions in screen pixels, or failing those, as fractions of the media."""
    pixels, fractions = (
        _positions(point + "{axis}" + end, point + "{eye}{axis}" + end) for end in (_PIXELS, "mcsnorm")
    )
    return (
        replace(_TOBII, columns={**_TOBII.columns, **_TOBII_RECT, **pixels}, units="pixels"),
        replace(_TOBII, columns={**_TOBII.columns, **fractions}, units="fraction", placement="stretch"),
    )


PRESETS = (
    *_tobii("gazepoint"),
    *_tobii("fixationpoint"),
    Preset(
        "SMI",
        {"time": "time", "type": "type", **_positions(each="{eye}por{axis}px", sides=("[lb]", "r"))},
        unit="us",
        units="pixels",
        lost_at_zero=True,
        keep={"type": "SMP"},
    ),
    *(
        Preset(
            "Gazepoint",
            {"time": r"time\d*", "stimulus": "medianame", "valid": f"{kind}pogv"}
            | {"left_valid": "lpogv", "right_valid": "rpogv"}
            | _positions(kind + "pog{axis}", "{eye}pog{axis}", ("l", "r")),
            signature=f"{kind}pogx",
            unit="s",
            units="fraction",
        )
        for kind in "bf"
    ),
    Preset(
        "Pupil Core",
        {"time": "gazetimestamp", "confidence": "confidence", **_positions("{axis}norm")},
        unit="s",
        units="fraction",
        origin="bottom-left",
    ),
    Preset(
        "Pupil Neon",
        {
            "time": "timestampns",
            "observer": "recordingid",
            "valid": "gazedetectedonsurface",
            **_positions("gazepositiononsurface{axis}normalized"),
        },
        unit="ns",
        units="fraction",
    ),
)

# Columns that only the exports of head-worn trackers have.
SCENE_CAMERA = "normposx worn"
