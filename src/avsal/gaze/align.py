"""From a recording's clock and screen to the video's. Whatever is not known is asked for, never guessed."""

import math
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.tables import typical_step
from avsal.gaze.reading import Origin, Placement, Reading, Rect
from avsal.gaze.recording import SECONDS, ChosenTrial
from avsal.media.source import Source

PLACE_IT = "give --placement fit, center or stretch, or --video-rect LEFT TOP WIDTH HEIGHT"
_LONGEST_HOLD = 2.5  # sampling periods: a longer wait for the next sample is a gap in the recording
_SAME_RATE = 0.01  # frame rates that differ by less are one rate, rounded
_CENTRING = 2  # pixels by which a centred video may be off through rounding
_SAME_ASPECT = 0.02
_EMPTY_BOX = (300, 150)  # what a browser gives a video that has not loaded
_EMPTY_ASPECT = _EMPTY_BOX[0] / _EMPTY_BOX[1]


class Stimulus:
    """What gaze needs to know of a video. Only `edges`, and what rests on it, costs a decode."""

    def __init__(self, source: Source) -> None:
        """Gaze is timed by the whole video, whatever part of it is then analysed."""
        self.source, self.name, self.size = source.whole, Path(source.name).name, (source.width, source.height)

    @cached_property
    def start(self) -> float:
        return next(self.source.frames(Context()))[0]

    @cached_property
    def is_still(self) -> bool:
        """Whether it has one frame, which lasts for as long as it is shown."""
        claimed_frames = (self.source.duration or 0) * self.source.info.frame_rate
        return round(claimed_frames) <= 1 and len(self.source.times) == 1

    @property
    def end(self) -> float:
        return math.inf if self.is_still else float(self.edges[-1])

    @property
    def stated_end(self) -> float:
        """The header's claim: good for checks, but not for dropping gaze."""
        return self.start + self.source.duration if self.source.duration and not self.is_still else self.end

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


class Timing(NamedTuple):
    """A trial's rows on the video's clock."""

    rows: np.ndarray  # (n,): which of the recording's
    time: np.ndarray  # (n,) seconds
    duration: np.ndarray  # (n,) seconds
    start: float  # where the stimulus was started midway, when that was, in seconds; or else minus infinity
    end: float  # when the stimulus stopped, in seconds; infinite if the file does not say


def align_times(trial: ChosenTrial, reading: Reading, video: Stimulus | None) -> Timing:
    """Put a trial on the video's clock. The recording's rows must be in order of time."""
    recording, path = trial.recording, trial.recording.file
    unit, time, duration = reading.time_unit or recording.unit, recording.time, recording.duration
    if video and trial.frames_seen is not None and trial.onset is None and reading.onset is None:
        trial = _timed_by_frames(trial, SECONDS.get(unit, 1), video)
    start = trial.onset if trial.onset is not None and reading.onset is None else trial.start
    end = min(trial.end, trial.offset, recording.end)
    if duration is None:
        rows = np.arange(*time.searchsorted([start, end]))
        time, duration = _sample_spans(time[rows], in_frames=unit == "frame", crowd=recording.crowd)
    else:
        rows = np.flatnonzero((time + duration >= start) & (time < end))
        time, duration = time[rows], duration[rows]
    duration = np.minimum(duration, end - time)
    given = time.min(initial=np.inf) if reading.onset == "first" else reading.onset
    onset = next((value for value in (given, trial.onset, recording.onset) if value is not None), None)
    if video and onset is None and not recording.plain:
        raise AvsalError(
            f"{path}: does not say when {video.name} began; give --onset with that time in the file's {unit}, "
            "--onset first if it began with the recording, or --start-message with the message that marks it"
        )

    def to_seconds(moments: np.ndarray) -> np.ndarray:
        if video and trial.frames is not None and reading.onset is None:
            shown, frames = trial.frames.T
            return np.interp(moments, np.append(shown, trial.offset), video.time_of(np.append(frames, frames[-1] + 1)))
        elapsed = moments - (onset or 0)
        if unit != "frame":
            return elapsed * SECONDS[unit] + (video.start if video and onset is not None else 0)
        if video and (not recording.frame_rate or abs(recording.frame_rate * video.period - 1) < _SAME_RATE):
            return video.time_of(elapsed)
        if recording.frame_rate:  # no video, or a copy of it at another rate
            return elapsed / recording.frame_rate + (video.start if video else 0)
        raise AvsalError(f"{path}: is timed in frames, whose times only the video has; give the video too")

    seconds = to_seconds(time)
    is_linear = unit != "frame" and trial.frames is None
    lengths = duration * SECONDS[unit] if is_linear else to_seconds(time + duration) - seconds
    first_frame = -math.inf if trial.frames is None else float(to_seconds(np.array(start)))
    return Timing(rows, seconds, lengths, first_frame, float(to_seconds(np.array(end))))


def _timed_by_frames(trial: ChosenTrial, tick: float, video: Stimulus) -> ChosenTrial:
    """Find the onset from the frames that were seen, on a clock that counts `tick` seconds."""
    assert trial.frames_seen is not None
    time, frame = trial.frames_seen.T
    # Each frame was somewhere between its start and its end, which bounds the onset on both sides.
    latest, earliest = (time - (video.time_of(edge) - video.start) / tick for edge in (frame, frame + 1))
    if earliest.max() - latest.min() <= video.period / tick:
        return replace(trial, onset=(earliest.max() + latest.min()) / 2)
    # No one onset fits, so the player stalled or drifted, and gaze follows the frames.
    onsets = (earliest + latest) / 2
    shown, firsts = np.unique(frame, return_index=True)
    starts = np.maximum.accumulate(onsets[firsts] + (video.time_of(shown) - video.start) / tick)
    frames = np.column_stack([starts, shown])
    if shown[0] > 0:
        frames = np.vstack([(onsets[0], 0), frames])
    offset = min(trial.offset, onsets[-1] + (video.edges[-1] - video.start) / tick)
    last_frame = np.searchsorted(video.edges, video.start + (offset - onsets[-1]) * tick - video.period / 2) - 1
    if last_frame > shown[-1]:
        frames = np.vstack([frames, (offset - video.period / tick, last_frame)])
    return replace(trial, onset=frames[0, 0], offset=offset, frames=frames)


def _sample_spans(time: np.ndarray, *, in_frames: bool, crowd: bool) -> tuple[np.ndarray, np.ndarray]:
    """The start and duration of each sample. It holds until the next, but not across a gap in the recording.

    Samples with one timestamp, as at 2000 Hz on a clock of milliseconds, share its time, unless they are a `crowd`'s.
    """
    firsts = np.flatnonzero(np.diff(time, prepend=-np.inf))
    gaps = np.diff(time[firsts], append=np.inf)
    step = 1.0 if in_frames else typical_step(time)
    longest = step if in_frames else _LONGEST_HOLD * step
    holds = np.where(gaps <= longest, gaps, step)
    if len(firsts) == len(time):
        return time, holds
    counts = np.diff(firsts, append=len(time))
    if crowd:
        return time, holds.repeat(counts)
    if np.median(counts) == 1:  # a timestamp is repeated only now and then, and the later sample is used
        return time, np.where(np.diff(time, append=np.inf) > 0, holds.repeat(counts), 0)
    shares = (holds / counts).repeat(counts)
    turns = np.arange(len(time)) - firsts.repeat(counts)
    return time + turns * shares, shares


class Placed(NamedTuple):
    """A trial's rows on the video, or else on the screen."""

    xy: np.ndarray  # (n, 2) pixels from the top left
    size: tuple[float, float] | None  # of what they are on
    screen_span: float | None = None  # the screen's width in video pixels
    video_rect: Rect | None = None  # where the video was, if the screen's pixels are known


def align_positions(
    xy: np.ndarray, trial: ChosenTrial, reading: Reading, video: Stimulus | None, context: Context
) -> Placed:
    """Put (n, 2) positions, as the file has them, on the video; or without one, on the screen."""
    recording, path = trial.recording, trial.recording.file
    screen, units = reading.screen or recording.screen, reading.units or recording.units or "pixels"
    origin = reading.stated_origin() or recording.origin
    placement = reading.video_rect or reading.placement or trial.rect or recording.placement
    shows_screen = bool(screen and (placement or not recording.on_media))
    has_screen_pixels = bool(screen or reading.video_rect or trial.rect) and not recording.on_media
    if video and not placement:
        if trial.box:
            placement = _rect_in_box(path, trial.box, video)
        elif trial.corner:
            placement = _centred_rect(path, trial.corner, screen, video, context)
        elif recording.on_media:
            placement = (0, 0, *video.size)
        elif recording.plain and not screen:
            screen = video.size
        elif recording.unplaced and not screen:
            raise AvsalError(f"{path}: {recording.unplaced}")
    if not screen and units in ("fraction", "norm") and (not video or placement == "stretch"):
        screen = (1, 1)
    is_rect = isinstance(placement, tuple | list)
    if not screen and (units != "pixels" or origin != "top-left" or (video and not is_rect)):
        whole = "; or --placement stretch alone if the video filled it" if units == "fraction" else ""
        raise AvsalError(
            f"{path}: positions are on a screen of unknown size; give --screen WIDTH HEIGHT, "
            f"and --placement unless that is the video's size{whole}"
        )
    screen_size = np.array(screen or (0, 0), float)
    if units != "pixels":
        xy = xy * {"fraction": screen_size, "height": screen_size[1], "norm": screen_size / 2}[units]
    if origin != "top-left":
        xy = _from_top_left(xy, origin, screen_size)
    if not video:
        if any(recording.shift):
            context.notify(f"{path}: is not shifted, since shifts are in a video's pixels; give the video too")
        return Placed(xy, screen)
    corner, shown = _place_on_screen(path, placement, screen_size, np.array(video.size, float))
    scales = video.size / shown
    # A stretched video has two scales, and their geometric mean keeps areas right.
    screen_span = float(screen_size[0] * np.sqrt(scales.prod())) if shows_screen else None
    left, top, width, height = map(float, (*corner, *shown))
    video_rect = (left, top, width, height) if has_screen_pixels else None
    return Placed((xy - corner) * scales + recording.shift, video.size, screen_span, video_rect)


def _place_on_screen(
    path: Path, placement: Placement | Rect | None, screen: np.ndarray, video: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The video's top left corner and its size as it was shown. All arrays are (2,), in pixels."""
    if isinstance(placement, tuple | list):
        return np.array(placement[:2]), np.array(placement[2:])
    if not placement and (screen != video).any():
        raise AvsalError(
            f"{path}: does not say where the {video[0]:g}x{video[1]:g} video was on the "
            f"{screen[0]:g}x{screen[1]:g} screen; {PLACE_IT}"
        )
    shown = {"fit": video * (screen / video).min(), "center": video, "stretch": screen}[placement or "stretch"]
    return (screen - shown) / 2, shown


def _from_top_left(xy: np.ndarray, origin: Origin, screen_size: np.ndarray) -> np.ndarray:
    vertical, _, horizontal = origin.partition("-")
    shares = {"left": 0, "top": 0, "center": 0.5, "right": 1, "bottom": 1}
    zero = screen_size * (shares[horizontal or "center"], shares[vertical])
    directions = (-1 if horizontal == "right" else 1, 1 if vertical == "top" else -1)
    return zero + xy * directions


def _rect_in_box(path: Path, box: Rect, video: Stimulus) -> Rect:
    """Where a browser draws a stimulus within its element: an image fills it, and a video keeps its shape."""
    corner, size = np.array(box[:2]), np.array(box[2:])
    scales = size / video.size
    has_video_shape = abs(scales[0] / scales[1] - 1) < _SAME_ASPECT
    is_default = np.allclose(size, _EMPTY_BOX) and video.size != _EMPTY_BOX
    # With only one side given, the other is the default's, or follows the default's shape.
    is_half_default = np.isclose(size, _EMPTY_BOX).any() or np.isclose(size[0] / size[1], _EMPTY_ASPECT, atol=0.01)
    if not video.is_still and (is_default or (is_half_default and not has_video_shape)):
        raise AvsalError(
            f"{path}: measured the place of {video.name} as {size[0]:g}x{size[1]:g} before it had loaded; "
            "give --video-rect LEFT TOP WIDTH HEIGHT, and in new studies set the plugin's width and height"
        )
    shown = size if video.is_still or has_video_shape else scales.min() * np.array(video.size)
    left, top = corner + (size - shown) / 2
    return left, top, shown[0], shown[1]


def _centred_rect(
    path: Path, corner: tuple[float, float], screen: tuple[float, float] | None, video: Stimulus, context: Context
) -> Rect:
    """The place of a video of which only the corner is stated, if a centred video of its shape has that corner."""
    left, top = corner
    if screen:
        width, height = screen[0] - 2 * left, screen[1] - 2 * top
        if np.allclose((width, height), video.size, rtol=0, atol=_CENTRING):
            return left, top, *video.size
        scales = width / video.size[0], height / video.size[1]
        if min(scales) > 0 and abs(scales[0] / scales[1] - 1) < _SAME_ASPECT:
            context.notify(
                f"{path}: states only the corner of {video.name}, which is taken to be centred and scaled to "
                f"{width:g}x{height:g}; if it was not, give --video-rect"
            )
            return left, top, width, height
    raise AvsalError(
        f"{path}: states the corner of {video.name} but not how large it was shown; "
        f"give --video-rect {left:g} {top:g} WIDTH HEIGHT"
    )
