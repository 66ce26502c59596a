"""One run of the models over a video, of which only what the study needs is kept."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass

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
from avsal.studies.faces import FaceGatherer, Faces
from avsal.studies.moments import Looks, Moments


@dataclass(frozen=True, eq=False)
class Film:
    """What the models found, and their values at each set of looks that was asked about."""

    faces: Faces
    speakers_guessed: np.ndarray  # (frames,) flags: there are faces, and only the picture tells which of them speaks
    shown_cues: set[str]  # those that are not empty throughout
    shot_starts: np.ndarray  # seconds; the first is the first frame's time
    nss: dict[str, dict[str, np.ndarray]]  # by set and model, each (looks,)
    cues: dict[str, dict[str, np.ndarray]]  # by set and cue, each (looks,): the cue's density over a uniform one


def face_model(models: Mapping[str, Model]) -> Model:
    """The first that finds faces and speakers, or else the default."""
    return next((model for model in models.values() if model.finds_speakers), None) or get_model(DEFAULT_MODEL)


def watch(
    source: Source,
    models: Mapping[str, Model],
    moments: Moments,
    *,
    nss_at: Mapping[str, Looks],
    cues_at: Mapping[str, Looks],
    context: Context,
    progress: Progress,
) -> Film:
    """The cues are the first model's. NSS is taken as `evaluate` takes it by default."""
    first, finder = next(iter(models)), face_model(models)
    finder_name = next((name for name, model in models.items() if model is finder), finder.name)
    while models.get(finder_name, finder) is not finder:  # the user gave its name to another model
        finder_name += "'"

    def analysis(clip: Clip) -> Answers:
        return {
            name: ask(model, clip, Request(maps=name in models, parts=name == first, tracks=name == finder_name))
            for name, model in {**models, finder_name: finder}.items()
        }

    scorer = Scorer(Protocol(), (source.width, source.height), np.empty((0, 2)))
    scored = {name: _Values(looks, moments, scorer.size) for name, looks in nss_at.items()}
    cued = {name: _Values(looks, moments, scorer.size) for name, looks in cues_at.items()}
    faces, shot_starts, shown_cues = FaceGatherer(), [], set[str]()
    is_guessed = np.zeros(len(source.times), bool)
    with closing(run(source, analysis, context)) as segments:
        for segment in segments:
            frames = source.times.searchsorted(segment.times - ROUNDING)
            if frames[-1] >= len(source.times) or (np.diff(frames) > 1).any():
                raise AvsalError(f"{source.name}: has lost frames at {segment.times[0]:.2f} s; encode it again")
            shot_starts += [segment.shot_start] * segment.starts_shot
            found = segment.results[finder_name]
            faces.add(frames[0], segment.times, segment.shot_start, found.detections or ())
            is_guessed[frames] = SPEAKERS_GUESSED in found.notices_if_any
            cue_maps = segment.results[first].parts
            shown_cues |= {name for name in cue_maps.keys() - shown_cues if cue_maps[name].any()}
            for name in models:
                maps = segment.results[name].maps
                assert maps is not None
                _take_z_scores(name, maps, frames[0], scorer, list(scored.values()))
            for values in cued.values():
                values.take_densities(cue_maps, frames[0])
            progress((segment.times[-1] - moments.edges[0]) / np.ptp(moments.edges))
    nss, cues = ({name: dict(values.found) for name, values in sets.items()} for sets in (scored, cued))
    return Film(faces.finish(), is_guessed, shown_cues, np.array(shot_starts), nss, cues)


class _Values:
    """Collects the values of named maps at one set of looks. A look at a frame that is never decoded keeps NaN."""

    def __init__(self, looks: Looks, moments: Moments, size: tuple[int, int]) -> None:
        self._looks, self._frame, self._size = looks, moments.frame, size
        first_moments = moments.frame.searchsorted(np.arange(moments.frame[-1] + 2))
        self.starts = looks.starts(len(moments.frame))[first_moments]  # of each frame's looks
        self.found: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(looks.moment), np.nan, np.float32))

    def cells(self, first_frame: int, count: int, shape: tuple[int, ...]) -> tuple[slice, np.ndarray, np.ndarray]:
        """The looks at `count` frames; and each one's frame among those, and its index in a flattened map."""
        rows = slice(self.starts[first_frame], self.starts[first_frame + count])
        x, y = to_cells(np.column_stack([self._looks.x[rows], self._looks.y[rows]]), self._size, shape).T
        return rows, self._frame[self._looks.moment[rows]] - first_frame, y * shape[1] + x

    def take_densities(self, stacks: Mapping[str, np.ndarray], first_frame: int) -> None:
        """From maps (frames, height, width) of one shape, that each sum to 1."""
        places = None
        for name, maps in stacks.items():
            rows, frame, cell = places = places or self.cells(first_frame, len(maps), maps.shape[1:])
            self.found[name][rows] = maps.reshape(len(maps), -1)[frame, cell] * maps[0].size


def _take_z_scores(name: str, maps: np.ndarray, first_frame: int, scorer: Scorer, sets: list[_Values]) -> None:
    places = []
    for values in sets:
        rows, _, cells = values.cells(first_frame, len(maps), scorer.shape)
        starts = (values.starts[first_frame:][: len(maps) + 1] - rows.start).tolist()
        places.append((values.found[name][rows], cells, starts))
    for frame, one in enumerate(maps):
        ready = scorer.prepare(one)
        scale = 1 / ready.deviation if ready.deviation else 0
        for found, cells, starts in places:
            own = slice(starts[frame], starts[frame + 1])
            found[own] = (ready.flat[cells[own]] - ready.mean) * scale
