"""The weight of each cue in where people look, by expectation-maximisation (Coutrot and Guyader 2014, 2.1)."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from avsal.clips.clip import Clip
from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.tables import write_columns
from avsal.engine.analysis import ask, part_densities
from avsal.engine.jobs import jobs_context
from avsal.engine.runner import Answers, check_faces_are_used, run
from avsal.experiments.cases import Case, GazeLike, find_cases, input_files, run_cases
from avsal.experiments.statistics import student_interval
from avsal.experiments.tabulate import printable, show_table
from avsal.gaze import Gaze, Reading
from avsal.media.source import Inputs, Source, Video
from avsal.models import ClipResult, Model, ModelLike, Request, get_model
from avsal.scoring import kernels
from avsal.scoring.scorer import to_cells
from avsal.scoring.streams import MapsLike, SegmentMaps, frames_in_step, locate_maps, name_maps
from avsal.store.saliency import Maps

CUE_MODEL = "conversation"
UNIFORM = "uniform"
_POOLED_POINTS = 100_000  # drawn from a video with more
FEWEST_POINTS = 10  # in a frame, for a fit of its own. A fit to fewer gives weight to cues that drew no look
_LEAST_WEIGHT = 1e-12  # so that a point that only one cue explains is always that cue's
ALIKE = 0.05  # two maps are one if they differ by less than this share of the density at the gaze
_POINTS_FOR_A_WEIGHT = 10  # with fewer distinct points, a mixture could match any cue by chance


def mixture_weights(likelihoods: ArrayLike, *, tolerance: float = 1e-7, rounds: int = 5000) -> np.ndarray:
    """The weights, summing to 1, under which the points are most likely.

    `likelihoods` is (points, cues): each cue's density at each point. A point that no cue explains is ignored, and
    if that leaves none the weights are NaN.
    """
    table = np.asarray(likelihoods, float)
    if table.ndim != 2 or not table.shape[1] or not (np.isfinite(table) & (table >= 0)).all():
        raise AvsalError("likelihoods: cannot be used; give finite values from 0 up, as (points, cues)")
    peaks = table.max(axis=1)
    if not peaks.any():
        return np.full(table.shape[1], np.nan)
    return kernels.maximise_likelihood(table[peaks > 0] / peaks[peaks > 0, None], tolerance, rounds)


def confounded_cues(likelihoods: np.ndarray) -> np.ndarray:
    """(cues,) true for each whose weight the gaze cannot settle, from (points, cues) densities as in `mixture_weights`.

    Those are a cue that, wherever it is not empty, is another or a mixture of others; and those others. Any division
    of their joint weight explains the gaze as well as the one that the fit happens to give.
    """
    table = np.unique(likelihoods[likelihoods.any(axis=1)], axis=0).astype(float)
    table /= table.sum(axis=1, keepdims=True)  # so that no few points decide
    is_confounded = np.zeros(table.shape[1], bool)
    for cue in range(table.shape[1]):
        if stand_ins := _stand_ins(table[table[:, cue] > 0], cue):
            is_confounded[[cue, *stand_ins]] = True
    return is_confounded


def _stand_ins(table: np.ndarray, cue: int) -> list[int]:
    """The indices of the other columns of which column `cue` is a mixture, if there are any."""
    own, others = table[:, cue], np.delete(np.arange(table.shape[1]), cue)
    if not (len(own) and len(others)):
        return []
    shares, _ = scipy.optimize.nnls(table[:, others], own)
    stand_ins = others[shares > ALIKE]
    mixture = table[:, others] @ shares / (shares.sum() or 1)
    is_matched = np.abs(mixture - own).sum() < ALIKE * own.sum()
    has_enough_points = len(own) > _POINTS_FOR_A_WEIGHT * (len(stand_ins) - 1)
    return stand_ins.tolist() if is_matched and has_enough_points else []


@dataclass(frozen=True, eq=False)
class CueWeights:
    """What `cue_weights` returns.

    Attributes:
        frames: video, frame, time, points, cue and weight: a row for each cue of each frame with gaze.
        videos: for each video and cue, `weight`, the mean over frames, and `pooled`, one fit to all frames' points.
            Both are NaN for a cue that is empty wherever the video has gaze.
            `confounded` is 1 for the cues that the video cannot tell apart, of which only the sum of weights holds.
        failed: the error of each video that was left out.
    """

    frames: pd.DataFrame
    videos: pd.DataFrame
    failed: dict[str, str]
    inputs: Sequence[Path]

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row for each cue: the means over the videos that show it, and Student's 95% interval of `weight`."""
        rows = [
            (cue, group["weight"].mean(), *student_interval(group["weight"].to_numpy()), group["pooled"].mean())
            for cue, group in self.videos.groupby("cue", sort=False)
        ]
        return pd.DataFrame(rows, columns=["cue", "weight", "low", "high", "pooled"]).set_index("cue")

    @property
    def mean(self) -> dict[str, float]:
        return self.means["weight"].to_dict()

    def save(self, path: PathLike, *, frames: bool = True) -> None:
        """Write a CSV row for each frame and cue, or for each video and cue."""
        write_columns(path, self.frames if frames else self.videos, self.inputs)

    def plot(self, path: PathLike) -> None:
        """Draw the weights over time, and their means, as PNG, SVG or PDF."""
        from avsal.scoring.weight_plot import save_plot

        save_plot(Path(path), self.frames, self.videos, self.inputs)

    def __repr__(self) -> str:
        lines = [show_table(self.means.dropna(axis="columns", how="all").reset_index())]
        by_video = self.videos[self.videos["confounded"] == 1].groupby("video", sort=False)["cue"].agg(", ".join)
        for cues, count in by_video.value_counts().items():
            where = f"{count} video{'s' if count > 1 else ''}"
            lines.append(printable(f"These cues cannot be told apart on {where}, so use only their sum: {cues}"))
        return "\n".join(lines)


def cue_weights(
    video: Video | Source,
    gaze: GazeLike = None,
    model: ModelLike | None = None,
    *,
    maps: MapsLike = (),
    uniform: bool = False,
    subset: str | None = None,
    reading: Reading | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **inputs: Unpack[Inputs],
) -> CueWeights:
    """Fit each frame's gaze as a mixture of cue maps.

    The cues are those of `model`, each of `maps`, and with `uniform` a flat map. With neither a model nor maps they
    are those of `conversation`. The other arguments are as in `evaluate`.
    """
    stored = name_maps(maps, [UNIFORM] if uniform else [])
    chosen = get_model(model or CUE_MODEL) if model or not stored else None
    job, context = partial(_fit_video, chosen, stored, uniform), jobs_context(threads, scheduler)
    cases = find_cases(video, gaze, reading, subset, inputs, context)
    results, failed = run_cases(job, cases, context, scheduler, progress)
    frames, videos = (pd.concat(tables, ignore_index=True) for tables in zip(*results.values(), strict=True))
    return CueWeights(frames, videos, failed, input_files(cases, model or ()))


def _fit_video(
    model: Model | None, maps: dict[str, Maps], uniform: bool, case: Case, context: Context, progress: Progress
) -> tuple[pd.DataFrame, pd.DataFrame]:
    source, gaze = case.open(context)
    size, stored = (source.width, source.height), {name: locate_maps(each, case) for name, each in maps.items()}
    runs = [_cues_at_gaze(model, source, gaze, list(stored), context)] if model else []
    rows, likelihoods, shown_cues = [], [], set[str]()
    with closing(frames_in_step(source, runs, stored, context, progress)) as frames:
        for index, time, named in frames:
            points, _ = gaze.on_frame(time)
            if not len(points) or stored.keys() - named:
                continue
            cues = {name: _cue_at(one, points, size) if name in stored else one for name, one in named.items()}
            if uniform:
                cues[UNIFORM] = np.ones(len(points))
            shown_cues.update(name for name, densities in cues.items() if not np.isnan(densities[0]))
            table = np.nan_to_num(np.column_stack(list(cues.values()))).astype(np.float32)
            if table.any():
                rows.append((case.name, index, time, len(points)))
                likelihoods.append(table)
    if not rows:
        raise AvsalError(f"{source.name}: no frame has gaze that a cue explains; check --onset, or add --uniform")
    names = pd.Series(list(cues), name="cue")
    by_frame = pd.DataFrame(rows, columns=["video", "frame", "time", "points"]).merge(names, "cross")
    everything = np.concatenate(likelihoods)
    drawn = np.random.default_rng(0).permutation(everything)[:_POOLED_POINTS]
    pooled = mixture_weights(drawn, tolerance=1e-6)
    if np.median([len(table) for table in likelihoods]) >= FEWEST_POINTS:
        weights = [mixture_weights(table) for table in likelihoods]
    else:
        weights = [_shares_of_points(table, pooled) for table in likelihoods]
    by_video = {
        "video": case.name,
        "frames": len(rows),
        "cue": names,
        "weight": np.where(names.isin(shown_cues), np.mean(weights, 0), np.nan),
        "pooled": np.where(names.isin(shown_cues), pooled, np.nan),
        "confounded": confounded_cues(drawn).astype(int),
    }
    return by_frame.assign(weight=np.concatenate(weights)), pd.DataFrame(by_video)


def _shares_of_points(likelihoods: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(cues,) the share of the points that each cue drew, under known weights: the expectation step of EM."""
    joint = likelihoods[likelihoods.any(axis=1)] * np.maximum(weights, _LEAST_WEIGHT)
    return (joint / joint.sum(axis=1, keepdims=True)).mean(axis=0)


def _cues_at_gaze(
    model: Model, source: Source, gaze: Gaze, taken: list[str], context: Context
) -> Generator[SegmentMaps]:
    """In place of each frame's map, the density of each of the model's parts at that frame's gaze.

    Whole parts would fill memory. Where two clips overlap, the frames are the later one's. A part whose name is `taken`
    by the user's maps gets the model's before it.
    """
    found: dict[float, dict[str, list[np.ndarray]]] = {}  # by the time of the clip's first frame

    def look_up(clip: Clip, result: ClipResult) -> ClipResult:
        span = clip.span
        gaze_points = [gaze.on_frame(time)[0] for time in span.finished_times.tolist()]
        cues = {}
        for name, part in result.parts.items():
            densities = part_densities(clip, part)
            cues[f"{model.name} {name}" if name in taken else name] = [
                _cue_at(densities[index], points, clip.display_size)
                for index, points in zip(span.finished_index, gaze_points, strict=True)
            ]
            del densities
        if gaze_points:  # a clip that only leads into an excerpt finishes no frame
            found[span.finished_times[0]] = cues
        return ClipResult(notices=result.notices, notices_if_any=result.notices_if_any)

    def analysis(clip: Clip) -> Answers:
        return {model.name: ask(model, clip, Request(parts=True), look_up)}

    check_faces_are_used(source, [model], context)
    for segment in run(source, analysis, context):
        yield segment.times, found.pop(segment.times[0])


def _cue_at(cue: np.ndarray, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """`density_at`, but NaN if the cue is empty."""
    densities = density_at(cue, points, size)
    return densities if densities.any() or cue.any() else np.full(len(points), np.nan)


def density_at(cue: np.ndarray, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """In units of a uniform map, so that cues of different sizes compare."""
    x, y = to_cells(points, size, cue.shape).T
    return cue[y, x] * cue.size
