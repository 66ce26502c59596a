"""`evaluate`: score any number of predictions on the same frames."""

import math
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.engine.jobs import jobs_context
from avsal.experiments.cases import Case, GazeLike, find_cases, input_files, run_cases
from avsal.gaze import Gaze, Reading
from avsal.gaze.align import Stimulus
from avsal.gaze.angles import Length, LengthLike, Screen
from avsal.gaze.formats.per_frame import numbered_files
from avsal.media.source import Inputs, Source, Video
from avsal.models import DEFAULT_MODEL, Model, parameter_values
from avsal.models.center import Center
from avsal.models.naming import ModelsLike, name_models
from avsal.scoring.metrics import Map
from avsal.scoring.protocols import Protocol, get_protocol
from avsal.scoring.results import Evaluation
from avsal.scoring.scorer import Scorer
from avsal.scoring.streams import MapsLike, SegmentMaps, frames_in_step, locate_maps, model_maps, name_maps
from avsal.store.saliency import Maps

SOUND_SHIFT = 2.0  # seconds: far past any tolerance of lip synchrony, and short of most clips' length
SHUFFLED_POINTS = 4000
OBSERVERS = "observers"


def evaluate(
    video: Video | Source,
    gaze: GazeLike = None,
    model: ModelsLike = (),
    *,
    maps: MapsLike = (),
    protocol: str | Protocol = "avsal",
    metrics: str | tuple[str, ...] = (),
    blur: LengthLike | None = None,
    screen_width: float | None = None,
    distance: float | None = None,
    baselines: bool = False,
    sound_check: bool = False,
    reference: str | None = None,
    every: int = 1,
    seed: int | None = None,
    subset: str | None = None,
    reading: Reading | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **inputs: Unpack[Inputs],
) -> Evaluation:
    """Score models, or anyone's maps, against gaze.

    Args:
        video: whatever `predict` takes, or a folder: videos beside their gaze, or a data set.
        gaze: a `Gaze`, or files for `read_gaze`. By default NAME.gaze.csv beside the video.
        model: a model or its name, several, or a dict that names them. The default model if there are no `maps`.
        maps: whatever `load` takes, several, or a dict that names them. For a folder, a folder of each video's maps.
        protocol: avsal, mit, tuebingen, stavis, mms, coutrot, or a `Protocol`.
        metrics: in place of the protocol's own; "all" gives the ten.
        blur: sigma of the gaze density, in place of the protocol's own: video pixels, or text such as "1deg".
        screen_width, distance: the screen's width and its distance from the eyes, in centimetres, for degrees.
        baselines: also score the centre Gaussian, and half of the observers as a prediction of the other half.
            Every prediction is then scored against those same halves.
        sound_check: also score each model muted, and with its sound 2 s late.
        reference: the prediction that the others are compared with, and that information gain is measured from.
            By default they are compared with the first, and information gain is measured from the centre Gaussian.
        every: score one frame in this many.
        seed: of all that is drawn at random.
        subset: which of a folder's videos: a pattern of names, or a data set's split.
        reading: how to read the gaze files.
        scheduler: the address of a Dask scheduler, on which to run one job for each video.
        threads: how many cores to use; all by default.
        progress: is told the share of the work done.
        inputs: `predict`'s options for the video and its sound, such as `fps` and `mute`.
    """
    models = name_models(model)
    stored = name_maps(maps, [*models, Center.name, OBSERVERS] if baselines else models)
    models = models if models or stored else name_models(DEFAULT_MODEL)
    if every < 1:
        raise AvsalError(f"--every cannot be {every}; give 1 or more")
    if sound_check and (not models or inputs.get("mute")):
        raise AvsalError("--sound-check reruns a model with and without its sound; give -m, and leave out --mute")
    plan = _Plan(get_protocol(protocol, metrics, seed), models, stored, baselines, sound_check, reference, every)
    if taken := plan.variants.keys() & {*models, *stored}:
        raise AvsalError(f"{min(taken)}: is the name of a prediction of --sound-check too; give yours another")
    plan = _with_blur(plan, blur, Screen(screen_width, distance))
    if reference not in (None, *plan.mapped):
        raise AvsalError(f"--reference {reference} is not among the predictions; choose from {', '.join(plan.mapped)}")
    context = jobs_context(threads, scheduler)
    cases = find_cases(video, gaze, reading, subset, inputs, context)
    if not models and (inputs.get("faces") or inputs.get("audio") is not None):
        context.notify("only maps are scored here, so no faces and no sound are used")
    if "sauc" in plan.protocol.metrics and plan.protocol.negatives == "other videos":
        plan = _with_shuffled_points(plan, cases, context, scheduler)
    results, failed = run_cases(partial(_score_video, plan), cases, context, scheduler, progress)
    about = {name: {"model": each.name, "parameters": parameter_values(each)} for name, each in models.items()}
    base = reference or plan.names[0]
    return Evaluation(
        frames=pd.concat([frames for frames, _ in results.values()], ignore_index=True),
        protocol=plan.protocol,
        settings={"every": every, "ig_baseline": reference or Center.name, "models": about, "inputs": inputs},
        counts={name: counts for name, (_, counts) in results.items()},
        pairs=[(name, plan.variants.get(name, base)) for name in plan.names if name != base],
        sound_changed=frozenset(plan.variants),
        failed=failed,
        main=plan.names[0] if len(models) + len(stored) == 1 else None,
        inputs=input_files(cases, model),
    )


@dataclass(frozen=True, eq=False)
class _Plan:
    """All that a video's job needs. It may be sent to another machine."""

    protocol: Protocol
    models: dict[str, Model]
    maps: dict[str, Maps]
    baselines: bool
    sound_check: bool
    reference: str | None
    every: int
    blur: Length | None = None  # in place of the protocol's
    screen: Screen = field(default_factory=Screen)
    shuffled: Mapping[str, np.ndarray] = field(default_factory=dict)  # a sample of each video's gaze

    @property
    def variants(self) -> dict[str, str]:
        """The predictions that the sound check adds, each with the name of its model."""
        return {f"{name} {change}": name for name in self.models for change in ("muted", "shifted") if self.sound_check}

    @property
    def mapped(self) -> list[str]:
        """The predictions that are one map for a frame."""
        centre = [Center.name] if self.baselines else []
        return list(dict.fromkeys([*self.models, *self.maps, *self.variants, *centre]))

    @property
    def names(self) -> list[str]:
        return [*self.mapped, OBSERVERS] if self.baselines else self.mapped

    def runs(self, source: Source, context: Context) -> list[Generator[SegmentMaps]]:
        """Without sound there is nothing to change, and the models' own maps serve the sound check too."""
        runs = [model_maps(source, self.models, context)] if self.models else []
        if self.sound_check and source.heard:
            shifted = replace(source, sound_shift=source.sound_shift + SOUND_SHIFT)
            for change, changed in (("muted", source.without_sound()), ("shifted", shifted)):
                renamed = {f"{name} {change}": model for name, model in self.models.items()}
                runs.append(model_maps(changed, renamed, context))
        elif self.sound_check:
            context.notify(f"{source.name}: has no sound, so the sound check's differences and tests leave it out")
        return runs

    def on_grid(self, maps: Mapping[str, np.ndarray], scorer: Scorer) -> tuple[list[Map], Map]:
        """One frame's map of each of `mapped`, and the one that information gain is measured from."""
        ready = {Center.name: scorer.centre} | {name: scorer.prepare(one) for name, one in maps.items()}
        ready = {variant: ready[name] for variant, name in self.variants.items()} | ready  # where there is no sound
        return [ready[name] for name in self.mapped], ready[self.reference] if self.reference else scorer.centre


def _with_blur(plan: _Plan, blur: LengthLike | None, screen: Screen) -> _Plan:
    """Another blur makes another protocol, and its name says so."""
    if blur is None:
        if screen.is_known:
            raise AvsalError("--screen-width and --distance serve only --blur; add it, as --blur 1deg, or drop them")
        return plan
    length = screen.length("--blur", blur)
    name = f"{plan.protocol.name} with blur {length}"
    protocol = replace(plan.protocol, name=name, blur=math.nan, padded_blur=False, supplied_density=False)
    return replace(plan, protocol=protocol, blur=length, screen=screen)


def _with_shuffled_points(plan: _Plan, cases: list[Case], context: Context, scheduler: str | None) -> _Plan:
    """Sample every video's gaze for the others to use. A lone video has only its own, and the record says so."""
    if len(cases) > 1:
        count, seed = 2 * SHUFFLED_POINTS // len(cases) + 1, plan.protocol.seed

        def sample(case: Case, context: Context, _: Progress) -> np.ndarray:
            return _sample_gaze(*case.open(context), count, seed)

        samples, _ = run_cases(sample, cases, context, scheduler)
        if len(samples) > 1:
            return replace(plan, shuffled=samples)
    return replace(plan, protocol=replace(plan.protocol, negatives="same video"))


def _negatives(plan: _Plan, name: str, source: Source, gaze: Gaze) -> np.ndarray:
    """The points that shuffled AUC tells a video's gaze from: (n, 2), as fractions of the picture."""
    if others := [points for other, points in plan.shuffled.items() if other != name]:
        return np.concatenate(others)
    if not plan.protocol.mit_forms:
        return _sample_gaze(source, gaze, SHUFFLED_POINTS, plan.protocol.seed)
    # MIT's code draws evenly from every pixel that was looked at, however briefly.
    video = Stimulus(source)
    return np.column_stack([gaze.x, gaze.y])[_seconds_on(video, gaze) > 0] / video.size


def _seconds_on(video: Stimulus, gaze: Gaze) -> np.ndarray:
    """How much of each row lies within the video's time."""
    starts = np.maximum(gaze.time, video.start)
    ends = np.minimum(gaze.time + gaze.duration, video.stated_end)
    return np.maximum(ends - starts, 0)


def _sample_gaze(source: Source, gaze: Gaze, count: int, seed: int) -> np.ndarray:
    """Points as fractions of the picture, drawn evenly over the time that was spent looking."""
    video = Stimulus(source)
    spent = _seconds_on(video, gaze)
    if not spent.any():
        return np.empty((0, 2))
    # Rows are put in an order of their own, so that the sample does not depend on how a file was sorted.
    order = np.lexsort((gaze.y, gaze.x))
    ends = np.cumsum(spent[order])
    rows = order[ends.searchsorted((np.arange(count) + np.random.default_rng(seed).random()) / count * ends[-1])]
    return np.column_stack([gaze.x[rows], gaze.y[rows]]) / video.size


def _score_video(plan: _Plan, case: Case, context: Context, progress: Progress) -> tuple[pd.DataFrame, dict[str, Any]]:
    protocol, (source, gaze) = plan.protocol, case.open(context)
    size = source.width, source.height
    if plan.blur:
        pixels = plan.blur.pixels(plan.screen.pixels_per_degree(gaze, size, context))
        protocol = replace(protocol, blur=pixels / max(size))
    scorer = Scorer(protocol, size, _negatives(plan, case.name, source, gaze))
    densities = {}
    if protocol.supplied_density and case.densities:
        densities = numbered_files(case.densities, "*.jpg", "*.png")
    places = _shuffle_observers(gaze, protocol.seed)
    by_halves = plan.baselines and len(np.unique(gaze.observer)) > 1
    if plan.baselines and not by_halves:
        context.notify(f"{source.name}: the gaze names no two observers, so they cannot predict each other")
    stored = {name: locate_maps(maps, case) for name, maps in plan.maps.items()}
    skipped, rows, scores = {"not_sampled": 0, "no_gaze": 0, "no_map": 0}, [], []
    if by_halves:
        skipped["one_observer"] = 0
    with closing(frames_in_step(source, plan.runs(source, context), stored, context, progress)) as frames:
        for index, time, maps in frames:
            points, observers = gaze.on_frame(time)
            if index % plan.every:
                skipped["not_sampled"] += 1
            elif not len(points):
                skipped["no_gaze"] += 1
            elif stored.keys() - maps:
                skipped["no_map"] += 1
            elif by_halves and len(np.unique(observers)) < 2:
                skipped["one_observer"] += 1
            else:
                predictions, baseline = plan.on_grid(maps, scorer)
                if by_halves:
                    values = scorer.score_by_halves(predictions, points, places[observers], index, baseline)
                else:
                    truth = scorer.truth(points, index, densities.get(index + 1))
                    values = [scorer.score(prediction, truth, baseline) for prediction in predictions]
                    if plan.baselines:
                        values.append([np.nan] * len(protocol.metrics))
                rows.append((case.name, index, time, len(points)))
                scores.append(np.array(values))
    if not rows:
        raise AvsalError(f"{source.name}: no frame has both gaze and a map; check --onset and --time-unit")
    names = pd.Series(plan.names, name="prediction")
    table = pd.DataFrame(rows, columns=["video", "frame", "time", "points"]).merge(names, "cross")
    table[list(protocol.metrics)] = np.concatenate(scores)
    counts = {"scored": len(rows), "skipped": skipped, "observers": len(gaze.observers), "dropped": dict(gaze.dropped)}
    if plan.blur:
        counts["blur_pixels"] = pixels
    return table, counts | {"against": "halves" if by_halves else "all", "has_sound": bool(source.heard)}


def _shuffle_observers(gaze: Gaze, seed: int) -> np.ndarray:
    """Each observer's place in a random order, which follows their names so that the order of rows has no say."""
    rank = np.argsort(np.argsort(gaze.observers))
    return np.random.default_rng(seed).permutation(len(rank))[rank]
