"""Fitting a model to the user's own gaze, with cross-validation. docs/fitting.md describes the method."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any, Unpack

import numpy as np

from avsal.core.context import Context, Progress, ignore
from avsal.core.errors import AvsalError
from avsal.core.library_threads import single_threaded_libraries
from avsal.engine.jobs import jobs_context
from avsal.experiments.cases import Case, GazeLike, find_cases, input_files, run_cases
from avsal.experiments.statistics import student_interval
from avsal.fitting.conversation import ConversationLikelihood
from avsal.fitting.full import FullLikelihood
from avsal.fitting.optimiser import Optimiser
from avsal.fitting.result import Fit
from avsal.fitting.sample import STRAY_LOOKS, SampledVideo, sample_video
from avsal.gaze import Gaze, Reading
from avsal.media.source import Inputs, Source, Video
from avsal.models import DEFAULT_MODEL, Model, ModelLike, get_model
from avsal.models.conversation import Conversation
from avsal.models.full import Full
from avsal.scoring.streams import frames_in_step, model_maps
from avsal.scoring.weights import density_at

LIKELIHOODS: dict[type, Any] = {Full: FullLikelihood, Conversation: ConversationLikelihood}
MOST_FRAMES = 400  # sampled from all the videos together, which bounds both memory and time
FOLDS = 4
FEWEST_FRAMES = 2 * FOLDS
LOOK_SECONDS = 0.5  # of one observer's gaze that count as one independent look
MOST_LOOKS_A_SECOND = 5  # however many watch a video, they all see the same things
HALF_TRUSTED = 30  # seconds of gaze, summed over observers, from which the parameters move half-way to their fit
LEAST_GAIN = 0.005  # bits for each point; less is no gain
NOTABLE_MOVE = 0.15  # sigmas of the prior
DECIMALS = 4

# By video, and by the time at which each of its stretches begins: the model that was fitted without that stretch.
HeldOut = dict[str, dict[float, Model]]


def fit(
    video: Video | Source,
    gaze: GazeLike = None,
    model: ModelLike = DEFAULT_MODEL,
    *,
    subset: str | None = None,
    reading: Reading | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **inputs: Unpack[Inputs],
) -> Fit:
    """Fit `full`, or the four weights of `conversation`, to gaze on a video or on a folder of them.

    The parameters are pulled towards those of `model`, and stay there if held-out gaze gains nothing by the fit.
    The other arguments are as in `evaluate`.
    """
    start = get_model(model)
    if type(start) not in LIKELIHOODS:
        raise AvsalError(f"{start.name}: cannot be fitted; choose full or conversation")
    context = jobs_context(threads, scheduler)
    cases = find_cases(video, gaze, reading, subset, inputs, context)
    if len(cases) > MOST_FRAMES:
        context.notify(f"{video}: only {MOST_FRAMES} of its {len(cases)} videos are used, spread evenly by name")
    used = [cases[index] for index in np.linspace(0, len(cases) - 1, min(len(cases), MOST_FRAMES)).astype(int)]
    progress = progress or ignore
    job = partial(sample_case, start, MOST_FRAMES // len(used))
    by_video, failed = run_cases(job, used, context, scheduler, lambda done: progress(done / 2))
    samples = list(by_video.values())
    frames = [frame for sample in samples for frame in sample.frames]
    if len(frames) < FEWEST_FRAMES:
        raise AvsalError(f"{', '.join(by_video)}: only {len(frames)} moments have gaze; give at least 2 seconds of it")

    likelihood, folds = LIKELIHOODS[type(start)](start, frames), _folds(samples)
    with single_threaded_libraries():
        best, *without_folds = _fit_with_folds(Optimiser(likelihood, likelihood.prior, context), samples, folds)
    fold_models = [_model_at(scores, start, likelihood) for scores in without_folds]
    job_of_gain = partial(_gain_on_case, start, _held_out_models(by_video, folds, fold_models))
    sampled = [case for case in used if case.name in by_video]
    gains, failed_later = run_cases(job_of_gain, sampled, context, scheduler, lambda done: progress(0.5 + done / 2))

    gain = float(np.mean(list(gains.values())))
    names = likelihood.parameters(likelihood.prior.means)
    moves = dict(zip(names, np.abs(best), strict=True)) if gain >= LEAST_GAIN else {}
    return Fit(
        model=_model_at(best, start, likelihood) if moves else start,
        start=start,
        gain=gain,
        interval=student_interval(np.array(list(gains.values()))),
        held_out="videos" if len(samples) > 1 else "stretches of the video",
        videos=len(samples),
        seconds=sum(sample.seconds for sample in samples),
        notable=tuple(name for name in sorted(moves, key=lambda name: -moves[name]) if moves[name] > NOTABLE_MOVE),
        failed=failed | failed_later,
        inputs=input_files(cases, model),
    )


def sample_case(model: Model, most: int, case: Case, context: Context, progress: Progress) -> SampledVideo:
    """At most `most` frames of one video, with the cues that fitting the model needs."""
    source, gaze = case.open(context)
    read_cues = partial(LIKELIHOODS[type(model)].read_cues, model)
    return sample_video(source, gaze, model, read_cues, most, context, progress)


def _fit_with_folds(optimiser: Optimiser, samples: Sequence[SampledVideo], folds: np.ndarray) -> list[np.ndarray]:
    """The parameters' standard scores when fitted to all the gaze, and then without each fold in turn."""
    looks, trust = np.concatenate([_independent_looks(sample) for sample in samples]), _trust(samples)
    point_folds = np.repeat(folds, [len(frame.points) for sample in samples for frame in sample.frames])
    training_looks = [looks, *(np.where(point_folds == fold, 0, looks) for fold in np.unique(folds))]
    # Every search starts afresh. One that started from the fit to all the gaze would keep some of the held-out gaze.
    search = partial(optimiser.maximise, estimate=optimiser.with_slopes(optimiser.start()))
    with ThreadPoolExecutor(min(optimiser.context.threads, len(training_looks)), "avsal-fit") as pool:
        return [trust * estimate.scores for estimate in pool.map(search, training_looks)]


def _model_at(scores: np.ndarray, start: Model, likelihood: FullLikelihood | ConversationLikelihood) -> Model:
    values = likelihood.parameters(likelihood.prior.values(scores))
    return get_model(start, **{name: round(value, DECIMALS) for name, value in values.items()})


def _held_out_models(by_video: Mapping[str, SampledVideo], folds: np.ndarray, fold_models: Sequence[Model]) -> HeldOut:
    held_out: HeldOut = {name: {} for name in by_video}
    places = [(name, frame.time) for name, sample in by_video.items() for frame in sample.frames]
    starts_a_stretch = np.diff(folds, prepend=-1) != 0
    for first in np.flatnonzero(starts_a_stretch):
        name, time = places[first]
        held_out[name][time] = fold_models[folds[first]]
    return held_out


def _gain_on_case(start: Model, held_out: HeldOut, case: Case, context: Context, progress: Progress) -> float:
    return held_out_gain(*case.open(context), start, held_out[case.name], context, progress)


def held_out_gain(
    source: Source, gaze: Gaze, start: Model, fitted: Mapping[float, Model], context: Context, progress: Progress
) -> float:
    """Bits for each gaze point over the model `start`, in every frame of the maps that `predict` gives.

    `fitted` has a model for each stretch of the video, fitted without it, by the rising times at which they begin.
    """
    models = {"start": start} | {f"stretch {index}": model for index, model in enumerate(fitted.values())}
    boundaries, size = np.array(list(fitted))[1:], (source.width, source.height)
    bits, count = 0.0, 0
    with closing(frames_in_step(source, [model_maps(source, models, context)], {}, context, progress)) as frames:
        for _, time, maps in frames:
            points, _ = gaze.on_frame(time)
            stretch = boundaries.searchsorted(time, "right")
            old, new = (density_at(maps[name], points, size) + STRAY_LOOKS for name in ("start", f"stretch {stretch}"))
            bits += float(np.log2(new / old).sum())
            count += len(points)
    return bits / max(count, 1)


def _trust(samples: Sequence[SampledVideo]) -> float:
    """From 0 to 1: how far the parameters move towards their fit.

    In one short recording, an error of calibration looks just like a habit, and no held-out stretch can show that.
    """
    seconds = sum(sample.seconds * np.mean([len(frame.points) for frame in sample.frames]) for sample in samples)
    return float(seconds**2 / (seconds**2 + HALF_TRUSTED**2))


def _independent_looks(sample: SampledVideo) -> np.ndarray:
    """(points,) how many independent looks each is worth. This sets how far the gaze can pull against the prior."""
    points = sum(len(frame.points) for frame in sample.frames)
    seconds_apart = sample.seconds / len(sample.frames)
    by_observers = points * min(seconds_apart / LOOK_SECONDS, 1)
    by_content = MOST_LOOKS_A_SECOND * sample.seconds
    return np.full(points, 1 / (1 / by_observers + 1 / by_content) / points)


def _folds(samples: Sequence[SampledVideo]) -> np.ndarray:
    """(frames,) the fold of each: by video, or by stretches of time where there is one video."""
    if len(samples) > 1:
        return np.repeat(np.arange(len(samples)) % FOLDS, [len(sample.frames) for sample in samples])
    return np.arange(len(samples[0].frames)) * FOLDS // len(samples[0].frames)
