"""From a recording's clock and screen to the video's. Whatever is not known is asked for, never guessed."""

from functools import cached_property
from pathlib import Path

import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import typical_step
from avsal.gaze.reading import Reading
from avsal.gaze.recording import SECONDS, Recording, Showing
from avsal.media.source import Source

PLACE_IT = "give --placement fit, center or stretch, or --video-rect LEFT TOP WIDTH HEIGHT"


class Stimulus:
    """What gaze needs to know of a video. Only `edges`, and what rests on it, costs a decode."""

    def __init__(self, source: Source) -> None:
        self.source, self.name, self.size = source, Path(source.name).name, (source.width, source.height)

    @cached_property
    def start(self) -> float:
        return next(self.source.frames(Context()))[0]

    @property
    def stated_end(self) -> float:
        """The header's claim: good for checks, but not for dropping gaze."""
        return self.start + self.source.duration if self.source.duration else self.edges[-1]

    @cached_property
    def edges(self) -> np.ndarray:
        """The time of each frame, and then the end of the last."""
        path, info = self.source.path, self.source.info
        if info.duration and not (path and path.is_file()):  # loose frames are evenly spaced
            return np.arange(round(info.duration * info.frame_rate) + 1) / info.frame_rate
        times = self.source.times
        return np.append(times, times[-1] + (typical_step(times) or 1 / info.frame_rate))

    @property
    def period(self) -> float:
        return float(self.edges[-1] - self.edges[0]) / (len(self.edges) - 1)

    def time_of(self, frame: np.ndarray) -> np.ndarray:
        """The times of frame indices, which may be fractions and may lie outside the video."""
        inside = np.clip(frame, 0, len(self.edges) - 1)
        return np.interp(inside, np.arange(len(self.edges)), self.edges) + (frame - inside) * self.period


def align_times(
    path: Path, recording: Recording, showing: Showing, reading: Reading, video: Stimulus | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which rows belong to the showing, and their starts and durations in seconds."""
    unit, time = reading.time_unit or recording.unit, recording.time
    duration = recording.duration
    if duration is None:
        duration = np.ones_like(time) if unit == "frame" else _until_next(time)
    rows = time < showing.end
    if showing.start is not None and reading.onset is None:
        rows &= time >= showing.start if recording.duration is None else time + duration > showing.start
    time, duration = time[rows], np.minimum(duration[rows], showing.end - time[rows])
    first = time.min(initial=np.inf) if reading.onset == "first" else reading.onset
    onset = next((value for value in (first, showing.start, recording.onset) if value is not None), None)
    if video and onset is None and not recording.plain:
        raise AvsalError(
            f"{path}: does not say when {video.name} began; give --onset with that time in the file's {unit}, "
            "--onset first if it began with the recording, or --stimulus with the message that marks it"
        )
    bounds = np.stack([time, time + duration])
    if video and showing.frames is not None and reading.onset is None:
        shown, frames = showing.frames.T
        clock = np.append(shown, showing.end), video.time_of(np.append(frames, frames[-1] + 1))
        bounds = np.interp(bounds, *clock)
    elif unit != "frame":
        bounds = (bounds - (onset or 0)) * SECONDS[unit] + (video.start if video and onset is not None else 0)
        return rows, bounds[0], duration * SECONDS[unit]
    elif video and abs((recording.frame_rate or 1 / video.period) * video.period - 1) < 0.01:
        bounds = video.time_of(bounds - (onset or 0))
    elif recording.frame_rate:  # no video, or a copy of it at another rate
        bounds = (bounds - (onset or 0)) / recording.frame_rate + (video.start if video else 0)
    else:
        raise AvsalError(f"{path}: is timed in frames, whose times only the video has; give the video too")
    return rows, bounds[0], bounds[1] - bounds[0]


def _until_next(time: np.ndarray) -> np.ndarray:
    """A sample holds until the next, but not across a gap in the recording."""
    distinct, index = np.unique(time, return_inverse=True)
    step = typical_step(distinct)
    gaps = np.diff(distinct, append=np.inf)
    return np.where(gaps <= 2.5 * step, gaps, step)[index]


def align_positions(
    path: Path, recording: Recording, showing: Showing, reading: Reading, video: Stimulus | None
) -> tuple[np.ndarray, tuple[float, float] | None]:
    """Positions from the top left, and the size of what they are on: the video, or without one, the screen."""
    xy, screen = recording.xy, reading.screen or recording.screen
    fractions = (reading.units or recording.units) == "fraction"
    origin = reading.origin or recording.origin
    placement = reading.video_rect or reading.placement or showing.rect or recording.placement
    if not screen and video and recording.plain and not placement:
        screen = video.size
    if not screen and fractions and (not video or placement == "stretch"):
        screen = (1, 1)
    if not screen and (fractions or origin != "top-left" or (video and not isinstance(placement, tuple | list))):
        whole = "; or --placement stretch alone if the video filled it" if fractions else ""
        raise AvsalError(
            f"{path}: positions are on a screen of unknown size; give --screen WIDTH HEIGHT, "
            f"and --placement unless that is the video's size{whole}"
        )
    whole_screen = np.array(screen or (0, 0), float)
    if fractions:
        xy = xy * whole_screen
    if origin != "top-left":
        xy = xy * (1, -1) + whole_screen * ((0.5, 0.5) if origin == "center" else (0, 1))
    if not video:
        return xy, screen
    size = np.array(video.size, float)
    if isinstance(placement, tuple | list):
        corner, shown = np.array(placement[:2]), np.array(placement[2:])
    elif placement or (whole_screen == size).all():
        shown = {"fit": size * (whole_screen / size).min(), "center": size}.get(placement or "", whole_screen)
        corner = (whole_screen - shown) / 2
    else:
        raise AvsalError(
            f"{path}: does not say where the {size[0]:g}x{size[1]:g} video was on the "
            f"{whole_screen[0]:g}x{whole_screen[1]:g} screen; {PLACE_IT}"
        )
    return (xy - corner) * (size / shown), video.size
