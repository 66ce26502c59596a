"""A bounded sample of a video's frames, each with its gaze and a model's cues."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.maps import Shape, nearest_keys, unit_mass
from avsal.engine.analysis import ask, to_densities
from avsal.engine.runner import Answers, run
from avsal.gaze import Gaze
from avsal.media.source import Source
from avsal.models import ClipResult, Model, Request
from avsal.models.lag import LONGEST_LAG
from avsal.scoring.streams import share_done
from avsal.scoring.weights import density_at

SHORTEST_STEP = 0.2  # seconds between sampled frames; nearer ones hold the same fixations
LONGEST_LINGERING = 3 * LONGEST_LAG  # seconds after a cut in which the last shot can still count
STRAY_LOOKS = 1e-3  # of a uniform map, added to every density, so that no one point can decide a fit

# From a clip, indices of its frames and the gaze points of each, to whatever a likelihood needs of each frame.
CueReader = Callable[[Clip, np.ndarray, list[np.ndarray]], Sequence[Any]]


@dataclass(frozen=True)
class SampledFrame:
    """It holds no picture."""

    time: float  # seconds on the container's clock
    shape: Shape  # of the map inside any bars
    points: np.ndarray  # (points, 2): x and y of the gaze, in the cells of `shape`
    lingering_density: np.ndarray  # (points,) of the gaze that lingers from before the shot, over a uniform map's
    cues: Any


@dataclass(frozen=True)
class SampledVideo:
    """One video's sampled frames, in order."""

    frames: list[SampledFrame]
    seconds: float  # of the video that have gaze


def sample_video(
    source: Source, gaze: Gaze, model: Model, read_cues: CueReader, most: int, context: Context, progress: Progress
) -> SampledVideo:
    """At most `most` frames, spread evenly over the time that has gaze. Clips far from them are not analysed."""
    watched = _watched_times(source, gaze)
    wanted = watched[np.linspace(0, len(watched), min(most, len(watched)), endpoint=False).astype(int)]
    frames: list[SampledFrame] = []

    def collect(clip: Clip, result: ClipResult) -> ClipResult:
        assert result.maps is not None
        # In a shot's first frame, nearly all the gaze is still where the last shot left it.
        lingering_map = unit_mass(to_densities(clip, result.maps[:1])[0][clip.area])
        frames.extend(_frames_of(clip, wanted, gaze, read_cues, lingering_map))
        return ClipResult()

    def analysis(clip: Clip) -> Answers:
        is_needed = ((wanted >= clip.times[0]) & (wanted < clip.times[-1] + LONGEST_LINGERING)).any()
        return {model.name: ask(model, clip, Request(maps=True), collect)} if is_needed else {}

    for segment in run(source, analysis, context):
        progress(share_done(source, segment.times[-1]))
    if not frames:
        raise AvsalError(f"{source.name}: no gaze falls on its picture; check the gaze's times (--onset) and places")
    return SampledVideo(frames, SHORTEST_STEP * len(watched))


def _watched_times(source: Source, gaze: Gaze) -> np.ndarray:
    """Every `SHORTEST_STEP` seconds of the video at which someone's gaze is on it."""
    starts, ends = gaze.time, np.sort(gaze.time + gaze.duration)
    last = min(ends.max(initial=source.start), source.times[-1] + SHORTEST_STEP)
    times = np.arange(source.times[0] + SHORTEST_STEP / 2, last, SHORTEST_STEP)
    return times[starts.searchsorted(times, "right") > ends.searchsorted(times, "right")]


def _frames_of(
    clip: Clip, wanted: np.ndarray, gaze: Gaze, read_cues: CueReader, lingering_map: np.ndarray
) -> list[SampledFrame]:
    """Where two clips overlap, the frames are the later one's."""
    own_times = clip.times[: len(clip.times) - clip.span.shared_after]
    within = wanted[(wanted >= own_times[0]) & (wanted < own_times[-1] + 1 / clip.rate)]
    points = {index: points_in(clip, gaze, clip.times[index]) for index in nearest_keys(own_times, within).tolist()}
    points = {index: own for index, own in points.items() if len(own)}
    if not points:
        return []
    cues = read_cues(clip, np.array(list(points)), list(points.values()))
    return [
        SampledFrame(float(clip.times[index]), clip.shape, own, density_at(lingering_map, own, clip.shape[::-1]), cue)
        for (index, own), cue in zip(points.items(), cues, strict=True)
    ]


def points_in(clip: Clip, gaze: Gaze, time: float) -> np.ndarray:
    """(points, 2) x and y of the gaze at that time, in the cells of `clip.shape`. Gaze on any bars is left out."""
    points = clip.from_display(gaze.on_frame(time)[0])
    return points[((points >= 0) & (points < clip.shape[::-1])).all(1)]
