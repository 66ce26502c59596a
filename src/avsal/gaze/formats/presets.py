"""The column names of each kind of table.

A pattern is a regular expression over `tables.column_key`; alternatives after a space rank lower.
"""

from dataclasses import dataclass, replace

from avsal.gaze.names import CONDITION_COLUMN, STIMULUS_COLUMN
from avsal.gaze.reading import Origin, Placement, TimeUnit, Units

UNIT_ENDINGS: dict[TimeUnit, str] = {
    "ms": "ms|msec|millis|milliseconds",
    "us": "us|μs|usec|microseconds",
    "ns": "ns|nanoseconds",
    "s": "s|sec|secs|seconds",
    "frame": "frames?",
}
_UNIT = f"(?:in)?(?:{'|'.join(UNIT_ENDINGS.values())})"
# The numbers that mean good gaze in a validity column. On Tobii's scale from 0 to 4, an eye was found at 0 and 1.
ONE_IS_VALID, TOBII_SCALE = frozenset("1"), frozenset("01")


@dataclass(frozen=True)
class Preset:
    """A table is of this kind if it has a `time` column, positions, and the column `signature` if that is given."""

    name: str
    columns: dict[str, str]
    signature: str | None = None
    unit: TimeUnit | None = None
    units: Units | None = None
    origin: Origin = "top-left"
    placement: Placement | None = None
    duration_unit: TimeUnit | None = None  # where it is not `unit` and the column's name does not say
    plain: bool = False  # taken to be in video pixels and on the video's clock
    keeps_columns: bool = False  # the user chose its other columns, so all are carried with the gaze
    valid: frozenset[str] | None = None  # the format's scale of validity
    on_media: bool = False  # positions are pixels of the stimulus
    blank_is_beside: bool = False  # valid gaze has no position while it is beside the stimulus
    paired: bool = False  # one cell holds both x and y
    sample_type: str | None = None  # what the type column has on each row of gaze
    spans_trial: bool = False  # a trial's samples go on, tracked or not, until it ends
    one_row_each: str | None = None  # a column that must change with every row
    names_while_shown: bool = False  # a stimulus's name stands on just the rows during which it was shown
    clock_restarts: bool = False  # time counts from each stimulus's start
    blank_is_other: bool = False  # a row with no position is another sensor's, since lost gaze has a code
    comment: str | None = None  # what starts a note in a row


def _ranked(names: str, ending: str) -> str:
    return " ".join(f"{name}(?:{ending})?" for name in names.split())


def _positions(merged: str = "", each: str = "", sides: tuple[str, str] = ("left", "right")) -> dict[str, str]:
    columns = {axis: merged.format(axis=axis) for axis in "xy" if merged}
    for eye, side in zip(("left", "right"), sides, strict=True):
        columns |= {f"{eye}_{axis}": each.format(axis=axis, eye=side) for axis in "xy" if each}
    return columns


def _flags(role: str, names: str) -> dict[str, str]:
    """A column for the gaze as a whole, and one for each eye."""
    sides = {"left": "(?:left|l)(?:eye)?", "right": "(?:right|r)(?:eye)?"}
    return {role: names} | {f"{eye}_{role}": f"{side}{names}|{names}{side}" for eye, side in sides.items()}


def _fixation_marks(number: str, position: str = "", movement: str = "") -> dict[str, str]:
    """The columns of `FIXATION_ROLES`. The position must be in the units of the samples'."""
    positions = {f"fixation_{axis}": position.format(axis=axis) for axis in "xy"}
    return {"fixation": number, "movement": movement, **positions}


def _pupil(eye: str) -> str:
    """Millimetres go before a camera's pixels."""
    size, unit = "pupil(?:diameter|diam?|size|area)?", "(?:mm|px)?"
    return f"{eye}(?:mappeddiametermm|pmm) {eye}{size}{unit} (?:et)?{size}{eye}{unit} {eye}(?:diaxpx|pd)"


# Which of the tracker's own fixations a sample is in. They are read only if they are asked for.
FIXATION_ROLES = ("fixation", "right_fixation", "movement", "fixation_x", "fixation_y")
_FIXATION_NUMBER = "fix(?:ation)?(?:index|id|number|nr|no)"
# In any kind of table.
PUPIL_COLUMNS = {
    "pupil": "(?:average|mean|currentfix)?pupil(?:diameter|diam?|size|area)?(?:binocular|filtered)?(?:mm|px)?",
    "left_pupil": _pupil("(?:left|l)"),
    "right_pupil": _pupil("(?:right|r)"),
}
PLAIN = Preset(
    "plain table",
    {
        "observer": _ranked("observer participant subject viewer user subj sub recordingsessionlabel", "id|name|nr|no"),
        "trial": "trialindex trial(?:id|number|num|nr|no)?",
        "condition": CONDITION_COLUMN,
        "event": "(?:sample)?message msg event marker eventmessage",
        "sensor": "sensor eventsource",
        "type": "type eventtype eyemovementtype gazeeventtype",
        "eye": "eye(?:used|tracked)?",
        **_flags("valid", "(?:is|gaze|gazepoint)?(?:valid|validity|tracked)"),
        **_flags("lost", "(?:is|in|gaze)?(?:trackloss|lost|blink|missing)"),
        **_fixation_marks(_FIXATION_NUMBER, movement="eyemovementtype gazeeventtype eventtype type event"),
        "stimulus": STIMULUS_COLUMN,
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
            _ranked(
                "{eye}{axis} {axis}{eye} {eye}gaze{axis} gaze{eye}{axis} gaze(?:point)?{axis}{eye}", "px|pix|pixels?"
            ),
            ("(?:left|l)", "(?:right|r)"),
        ),
    },
    plain=True,
    keeps_columns=True,
)
FIXATION_START = _ranked("fixationstart fixstart", _UNIT)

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
        **_flags("valid", "validity"),
    },
    valid=TOBII_SCALE,
    names_while_shown=True,
)
_TOBII_RECT = {
    "rect_left": "presentedmediapositionx(?:dacspx|rcspx)? mediaposxadcspx",
    "rect_top": "presentedmediapositiony(?:dacspx|rcspx)? mediaposyadcspx",
    "rect_width": "presentedmediawidth(?:px)? mediawidth",
    "rect_height": "presentedmediaheight(?:px)? mediaheight",
}
_PIXELS = "(?:dacspx|adcspx|px)?"


def _tobii(point: str) -> tuple[Preset, ...]:
    """Positions in screen pixels; or failing those, as fractions of the media, or in its pixels."""
    on_screen, fractions, on_media = (
        _TOBII.columns
        | _positions(point + "{axis}" + end, point + "{eye}{axis}" + end)
        | _fixation_marks(
            "fixationindex eyemovementtypeindex", "fixationpoint{axis}" + end, "eyemovementtype gazeeventtype"
        )
        for end in (_PIXELS, "mcsnorm", "mcspx")
    )
    media_size = {f"rect_{side}": f"originalmedia{side}(?:px)? media{side}" for side in ("width", "height")}
    # A fixation point is blank in every saccade too.
    relative = replace(_TOBII, blank_is_beside=point == "gazepoint")
    return (
        replace(_TOBII, columns=on_screen | _TOBII_RECT, units="pixels"),
        replace(relative, columns=fractions, units="fraction", placement="stretch"),
        replace(relative, columns=on_media | media_size, units="pixels", on_media=True),
    )


def _gazepoint(name: str, kind: str, columns: dict[str, str], one_row_each: str | None = None) -> Preset:
    """`kind` is b for the best point of gaze, and f for the fixation's."""
    common = {"stimulus": "medianame", "event": "user", "valid": f"{kind}pogv"} | _positions(kind + "pog{axis}")
    return Preset(
        name,
        common | columns,
        signature=f"{kind}pogx",
        unit="s",
        units="fraction",
        valid=ONE_IS_VALID,
        one_row_each=one_row_each,
        names_while_shown=True,
        clock_restarts=True,
    )


_GAZEPOINT_SAMPLES = {"time": r"time\d*", "left_valid": "lpogv", "right_valid": "rpogv"} | _positions(
    each="{eye}pog{axis}", sides=("l", "r")
)
_GAZEPOINT_SAMPLES |= _fixation_marks("fpogid", "fpog{axis}", "fpogv")
SESSION_LABEL = "recordingsessionlabel"
_DATA_VIEWER = {**PLAIN.columns, "observer": f"{SESSION_LABEL} " + PLAIN.columns["observer"]}
_TOBII_SDK = Preset(
    "Tobii SDK",
    {role: PLAIN.columns[role] for role in ("observer", "trial", "condition", "stimulus", "event")}
    | {"time": "systemtimestamp devicetimestamp"}
    | {f"{eye}_valid": f"{eye}gazepointvalid(?:ity)?" for eye in ("left", "right")},
    units="fraction",
    valid=ONE_IS_VALID,
)


def _gorilla(name: str, columns: dict[str, str]) -> Preset:
    return Preset(
        name,
        {"observer": "participant(?:private)?id", "type": "type"} | columns,
        unit="ms",
        units="fraction",
        origin="bottom-left",
        sample_type="prediction",
        spans_trial=True,
    )


SMI = Preset(
    "SMI",
    {"time": "time", "type": "type", **_positions(each="{eye}por{axis}px", sides=("[lb]", "r"))},
    unit="us",
    sample_type="smp",
    units="pixels",
    comment="#",
)
IMOTIONS = Preset(
    "iMotions",
    {
        "time": "timestamp",
        "observer": "respondent(?:name)? name",
        "stimulus": "sourcestimuliname stimulusname",
        "sensor": "eventsource",
        "event": "slideevent",
        **_fixation_marks("fixation(?:index|seq)", "fixation{axis}"),
        **_positions("gaze{axis}", "(?:et)?gaze{eye}{axis}"),
    },
    signature="slideevent eventsource",
    unit="ms",
    units="pixels",
    names_while_shown=True,
    blank_is_other=True,
)
PRESETS = (
    *_tobii("gazepoint"),
    *_tobii("fixationpoint"),
    replace(_TOBII_SDK, columns=_TOBII_SDK.columns | _positions(each="{eye}gazepointondisplayarea{axis}")),
    replace(_TOBII_SDK, columns=_TOBII_SDK.columns | _positions(each="{eye}gazepointondisplayarea"), paired=True),
    SMI,
    Preset(
        "SMI BeGaze",
        {
            "time": "recordingtime(?:ms)?",
            "observer": "participant",
            "trial": "trial",
            "stimulus": "stimulus",
            "sensor": "categorygroup",
            "event": "content",
            **{f"{eye}_lost": f"category{eye}" for eye in ("left", "right")},
            "lost": "category(?:binocular)?",
            **_fixation_marks("", movement="category(?:binocular)? categoryleft categoryright"),
            **_positions("pointofregard(?:binocular)?{axis}px", "pointofregard{eye}{axis}px"),
        },
        unit="ms",
        units="pixels",
        names_while_shown=True,
    ),
    IMOTIONS,
    _gazepoint("Gazepoint fixations", "f", {"time": "fpogs", "duration": "fpogd"}, one_row_each="fpogid"),
    _gazepoint("Gazepoint", "b", _GAZEPOINT_SAMPLES),
    _gazepoint("Gazepoint", "f", _GAZEPOINT_SAMPLES),
    Preset(
        "Pupil Core",
        {"time": "gazetimestamp", "confidence": "confidence", **_positions("{axis}norm")},
        unit="s",
        units="fraction",
        origin="bottom-left",
    ),
    Preset(
        "Pupil Core fixations",  # a row for each frame of the scene camera, so each fixation has several
        {"time": "starttimestamp", "duration": "duration", **_positions("normpos{axis}")},
        signature="onsurf",
        unit="s",
        duration_unit="ms",
        units="fraction",
        origin="bottom-left",
    ),
    Preset(
        "Pupil Neon",
        {
            "time": "timestampns",
            "observer": "recordingid",
            "on_surface": "gazedetectedonsurface",
            **_fixation_marks("fixationid"),
            **_positions("gazepositiononsurface{axis}normalized"),
        },
        unit="ns",
        units="fraction",
    ),
    Preset(
        "Pupil Neon fixations",
        {
            "time": "starttimestampns",
            "duration": "durationms",
            "end": "endtimestampns",
            "observer": "recordingid",
            "on_surface": "fixationdetectedonsurface",
            **_positions("fixation{axis}normalized"),
        },
        unit="ns",
        units="fraction",
    ),
    _gorilla("Gorilla", {"time": "timeelapsed", "trial": "spreadsheetrow", **_positions("{axis}prednormali[sz]ed")}),
    _gorilla(
        "Gorilla Task Builder 2",
        {"time": "elapsed", "trial": "trialnumber", **_positions("predictedgaze{axis}normali[sz]ed")},
    ),
    Preset(
        "Data Viewer fixation report",
        _DATA_VIEWER
        | {"time": "currentfixstart", "duration": "currentfixduration", "end": "currentfixend"}
        | {"frame": "videoframeindexstart", "frame_name": "videonamestart"}
        | {"end_frame": "videoframeindexend", "end_frame_name": "videonameend"}
        | _positions("currentfix{axis}"),
        unit="ms",
        units="pixels",
        keeps_columns=True,
    ),
    Preset(
        "Data Viewer sample report",
        _DATA_VIEWER
        | {"time": "timestamp", "duration": "", "end": "", "frame": "videoframeindex", "frame_name": "videoname"}
        | _fixation_marks("leftfixindex")
        | {"right_fixation": "rightfixindex"}
        | _positions("averagegaze{axis}"),
        signature="recordingsessionlabel",
        unit="ms",
        units="pixels",
        spans_trial=True,
    ),
)

# Columns that only the exports of head-worn trackers have.
SCENE_CAMERA = "normposx worn"
WEBGAZER = "webgazerdata"
