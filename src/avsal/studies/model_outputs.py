"""One run of the models over a video, of which only what the study needs is kept."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.cues.notices import SPEAKERS_GUESSED
from avsal.engine.analysis import ask
from avsal.engine.runner import Answers, run
from avsal.media.excerpt import ROUNDING
from avsal.media.source import Source
from avsal.models import DEFAULT_MODEL, Model, Request, get_model
from avsal.scoring.protocols import Protocol
from avsal.scoring.scorer import Scorer, to_cells
from avsal.studies.faces import FaceBoxes, FaceGatherer
from avsal.studies.time_grid import GazePoints, TimeGrid

Values = dict[str, np.ndarray]  # by model or by cue, each (points,)


@dataclass(frozen=True, eq=False)
class ModelOutputs:
    """What the models found, and their values at the gaze. A cue's value is its density over a uniform one."""

    faces: FaceBoxes
    speakers_guessed: np.ndarray  # (frames,) flags: there are faces, and only the picture tells which of them speaks
    shown_cues: set[str]  # those that are not empty throughout
    shot_starts: np.ndarray  # seconds; the first is NaN if an excerpt begins within that shot
    nss: Values
    fixation_nss: Values
    cues: Values
    fixation_cues: Values


def face_model(models: Mapping[str, Model]) -> Model:
    """The first that finds faces and speakers, or else the default."""
    return next((model for model in models.values() if model.finds_speakers), None) or get_model(DEFAULT_MODEL)


def run_models_on_gaze(
    source: Source,
    models: Mapping[str, Model],
    grid: TimeGrid,
    points: GazePoints,
    cue_points: GazePoints,
    fixated: GazePoints,
    context: Context,
    progress: Progress,
) -> ModelOutputs:
    """Takes NSS, by the default protocol, at `points`; the first model's cues at `cue_points`; both at `fixated`."""
    to_run = list(models.values())
    if not any(model.finds_speakers for model in to_run):
        to_run.append(face_model(models))
    finder = next(index for index, model in enumerate(to_run) if model.finds_speakers)

    def analysis(clip: Clip) -> Answers:
        return {
            str(index): ask(model, clip, Request(maps=index < len(models), parts=index == 0, tracks=index == finder))
            for index, model in enumerate(to_run)
        }

    scorer = Scorer(Protocol(), (source.width, source.height), np.empty((0, 2)))
    nss = [_Collector(each, grid, scorer.size) for each in (points, fixated)]
    cues = [_Collector(each, grid, scorer.size) for each in (cue_points, fixated)]
    faces, shot_starts, shown_cues = FaceGatherer(), [], set[str]()
    is_guessed = np.zeros(len(source.times), bool)
    with closing(run(source, analysis, context)) as segments:
        for segment in segments:
            frames = source.times.searchsorted(segment.times - ROUNDING)
            if frames[-1] >= len(source.times) or (np.diff(frames) > 1).any():
                raise AvsalError(f"{source.name}: has lost frames at {segment.times[0]:.2f} s; encode it again")
            if segment.starts_shot:
                began_earlier = source.first_frame > 0 and segment.transition.kind == "none"
                shot_starts.append(np.nan if began_earlier else segment.shot_start)
            results = list(segment.results.values())
            faces.add(frames[0], segment.times, segment.shot_start, results[finder].detections or ())
            is_guessed[frames] = SPEAKERS_GUESSED in results[finder].notices_if_any
            for name, result in zip(models, results, strict=False):
                assert result.maps is not None
                _take_z_scores(name, result.maps, frames[0], scorer, nss)
            for name, maps in results[0].parts.items():
                if name not in shown_cues and maps.any():
                    shown_cues.add(name)
            for collector in cues:
                collector.take_densities(results[0].parts, frames[0])
            progress((segment.times[-1] - grid.edges[0]) / np.ptp(grid.edges))
    values = (dict(collector.found) for collector in (*nss, *cues))
    return ModelOutputs(faces.finish(), is_guessed, shown_cues, np.array(shot_starts), *values)


class _Collector:
    """Collects the values of named maps at one set of points. A point at a frame that is never decoded keeps NaN."""

    def __init__(self, points: GazePoints, grid: TimeGrid, size: tuple[int, int]) -> None:
        self._points, self._frame, self._size = points, grid.frame, size
        first_moments = grid.frame.searchsorted(np.arange(grid.frame[-1] + 2))
        self.starts = points.starts(len(grid.frame))[first_moments]  # of each frame's points
        self.found: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(points.moment), np.nan, np.float32))

    def cells(self, first_frame: int, count: int, shape: tuple[int, ...]) -> tuple[slice, np.ndarray, np.ndarray]:
        """The points at `count` frames; and each one's frame among those, and its index in a flattened map."""
        rows = slice(self.starts[first_frame], self.starts[first_frame + count])
        x, y = to_cells(np.column_stack([self._points.x[rows], self._points.y[rows]]), self._size, shape).T
        return rows, self._frame[self._points.moment[rows]] - first_frame, y * shape[1] + x

    def take_densities(self, stacks: Mapping[str, np.ndarray], first_frame: int) -> None:
        """From maps (frames, height, width) that each sum to 1."""
        located = cache(partial(self.cells, first_frame))
        for name, maps in stacks.items():
            rows, frame, cell = located(len(maps), maps.shape[1:])
            self.found[name][rows] = maps.reshape(len(maps), -1)[frame, cell] * maps[0].size


def _take_z_scores(name: str, maps: np.ndarray, first_frame: int, scorer: Scorer, collectors: list[_Collector]) -> None:
    places = []
    for collector in collectors:
        rows, _, cells = collector.cells(first_frame, len(maps), scorer.shape)
        starts = (collector.starts[first_frame:][: len(maps) + 1] - rows.start).tolist()
        places.append((collector.found[name][rows], cells, starts))
    for frame, one in enumerate(maps):
        ready = scorer.prepare(one)
        scale = 1 / ready.deviation if ready.deviation else 0
        for found, cells, starts in places:
            own = slice(starts[frame], starts[frame + 1])
            found[own] = (ready.flat[cells[own]] - ready.mean) * scale
