"""The report's timeline: all that the page knows besides its video. Times are seconds from that video's start."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from avsal.engine.face_detections import FaceDetection, Person, TurnFinder
from avsal.engine.lingering import CENTER_PART
from avsal.engine.stitcher import Segment, Stitched
from avsal.gaze import Gaze
from avsal.media.source import Source
from avsal.models import Model
from avsal.models.full import Full
from avsal.models.words import words_for
from avsal.render.report.tiles import AUDIBLE, GUESSED, LIKELIHOOD, SCORE, SOUND, SOUND_WEIGHT, SPEECH

# Lanes, faces and gaze have an entry, a tick, for each frame of a short film, and for fewer of a long one.
MOST_TICKS, LONGEST_TICK = 4000, 0.075  # a count, and seconds
BLANK = 16  # a tile with no brighter cell, of 255, looks empty
MOST_POINTS = 50_000  # in the fit of each model's cue weights
MOMENT = 0.5  # seconds over which the score is averaged, to find the worst moments
MOMENTS_APART = 3.0  # seconds
MOST_WORST_MOMENTS = 12  # a film has one for each doubling of its length, in `MOMENTS_APART`
SETTLING = 1.0  # seconds after a cut in which gaze is still at the centre, or where the last shot left it


class Timeline:
    """Takes segments in order. Positions become thousandths of the picture."""

    def __init__(self, source: Source, models: Mapping[str, Model], gaze: Gaze | None) -> None:
        self._scale, self._gaze = 1000 / np.array([source.width, source.height]), gaze
        self._tick = min((source.stated_length or np.inf) / MOST_TICKS, LONGEST_TICK)
        self._models = [_ModelTimeline(name, model, self._scale) for name, model in models.items()]
        self._frames: list[np.ndarray] = []
        self._ticks: list[float] = []
        self._shots: list[tuple[float, str]] = []
        self._speech: list[np.ndarray] = []
        self._gaze_marks: list[str] = []
        self._heard = False

    def add(self, segment: Segment) -> None:
        self._frames.append(segment.times)
        if segment.starts_shot:
            self._shots.append((segment.shot_start, segment.transition.kind))
        ticks = self._add_ticks(segment.times)
        self._speech.append(segment.results[SOUND].series[SPEECH][ticks])
        self._heard |= bool(segment.results[SOUND].series[AUDIBLE].any())
        if self._gaze:
            self._gaze_marks += [_as_text(self._gaze.on_frame(time)[0] * self._scale) for time in segment.times[ticks]]
        for place, model in enumerate(self._models):
            model.add(segment.times, ticks, segment.results[str(place)])

    def finish(self, origin: float) -> dict[str, Any]:
        """`origin` is the input's time at the start of the page's video."""
        frames, ticks = (np.maximum(times, origin) - origin for times in (np.concatenate(self._frames), self._ticks))
        shot_starts = np.array([start for start, _ in self._shots]) - origin
        return {
            "opening": round(opening_time(ticks, shot_starts, self._models[0].center_shares()), 4),
            "frames": frames.round(4).tolist(),
            "ticks": ticks.round(4).tolist(),
            "shots": [{"start": round(start - origin, 4), "transition": kind} for start, kind in self._shots],
            "heard": self._heard,
            "speech": _rounded(np.concatenate(self._speech)),
            "gaze": self._gaze_marks if any(self._gaze_marks) else None,
            "models": [model.finish(origin, ticks) for model in self._models],
        }

    def _add_ticks(self, times: np.ndarray) -> list[int]:
        """Returns the frames that get one."""
        frames = []
        for frame, time in enumerate(times.tolist()):
            if frame == 0 or time - self._ticks[-1] >= self._tick:
                frames.append(frame)
                self._ticks.append(time)
        return frames


class _ModelTimeline:
    """One model's lanes, cues, faces and turns."""

    def __init__(self, name: str, model: Model, scale: np.ndarray) -> None:
        self._name, self._words = name, words_for(model)
        self._speaker_delay = model.speaker_delay if isinstance(model, Full) else 0
        self._faces = _FaceTimeline(scale) if model.finds_speakers else None
        # Each of these has an array for each segment, with a value for each tick.
        self._series: dict[str, list[np.ndarray]] = defaultdict(list)
        self._shares: dict[str, list[np.ndarray]] = defaultdict(list)
        self._blank: dict[str, list[np.ndarray]] = defaultdict(list)
        self._likelihoods: np.ndarray | None = None  # (points, cues)
        self._segments = 0

    def add(self, times: np.ndarray, ticks: list[int], result: Stitched) -> None:
        self._segments += 1
        for name in result.series.keys() & {SCORE, SOUND_WEIGHT, GUESSED}:
            self._series[name].append(result.series[name][ticks])
        for cue, tiles in result.parts.items():
            self._blank[cue].append(tiles.max((1, 2))[ticks] < BLANK)
            if cue in result.shares:
                self._shares[cue].append(result.shares[cue][ticks])
        if SCORE in result.series and result.parts:
            self._pool(np.column_stack([result.series[LIKELIHOOD + cue].ravel() for cue in result.parts]))
        if self._faces:
            self._faces.add(times, ticks, result.detections or [[] for _ in times])

    def finish(self, origin: float, ticks: np.ndarray) -> dict[str, Any]:
        series = {name: np.concatenate(pieces) for name, pieces in self._series.items()}
        weights = self._weights()
        return {
            "name": self._name,
            "line": self._words.line,
            "cues": [self._cue(cue, weights.get(cue)) for cue in self._blank],
            "findsSpeakers": self._faces is not None,
            "guessesSpeakers": bool(series[GUESSED].any()),
            "speakerDelay": self._speaker_delay,
            "faces": self._faces and self._faces.finish(origin),
            "soundWeight": _rounded(series[SOUND_WEIGHT]) if SOUND_WEIGHT in series else None,
            "score": _score(ticks, series[SCORE]) if SCORE in series else None,
        }

    def center_shares(self) -> np.ndarray | None:
        """(ticks,): the share of the map that is only the pull of the centre, if the model says."""
        return np.concatenate(self._shares[CENTER_PART]) if CENTER_PART in self._shares else None

    def _cue(self, cue: str, weight: float | None) -> dict[str, Any]:
        words, blank = self._words.cue(cue), np.concatenate(self._blank[cue])
        return {
            "label": words.label,
            "line": words.line,
            "whenEmpty": words.when_empty,
            "needsSound": words.needs_sound,
            # The first tick of each run in which it shows, and the tick after that run.
            "shown": np.flatnonzero(np.diff(~blank, prepend=False, append=False)).reshape(-1, 2).tolist(),
            "shares": _rounded(np.concatenate(self._shares[cue])) if cue in self._shares else None,
            "weight": weight,
        }

    def _pool(self, table: np.ndarray) -> None:
        """An even sample of a long film: each segment takes its share of a pool of fixed size."""
        table = table[table.any(1)]
        pool = table[:0] if self._likelihoods is None else self._likelihoods
        if len(pool) >= MOST_POINTS:
            rng = np.random.default_rng(self._segments)
            table = rng.permutation(table)[: MOST_POINTS // self._segments]
            pool = rng.permutation(pool)[len(table) :]
        self._likelihoods = np.concatenate([pool, table])

    def _weights(self) -> dict[str, float]:
        if self._likelihoods is None or not len(self._likelihoods):
            return {}
        from avsal.scoring.weights import mixture_weights  # with pandas, which a report without gaze does not need

        weights = mixture_weights(self._likelihoods, tolerance=1e-5)
        return dict(zip(self._blank, weights.round(3).tolist(), strict=True))


class _FaceTimeline:
    """The people that one model finds, and their turns."""

    def __init__(self, scale: np.ndarray) -> None:
        self._scale = np.tile(scale, 2)
        self._turns = TurnFinder(by_person=True)
        self._numbers: dict[Person, int] = {}  # in order of appearance
        self._marks: list[str] = []

    def add(self, times: np.ndarray, ticks: list[int], detections: list[list[FaceDetection]]) -> None:
        for time, seen in zip(times.tolist(), detections, strict=True):
            self._turns.add(time, seen)
            for detection in seen:
                self._numbers.setdefault(detection.person, len(self._numbers))
        self._marks += [_as_text([self._mark(detection) for detection in detections[tick]]) for tick in ticks]

    def finish(self, origin: float) -> dict[str, Any] | None:
        """None if there was no face."""
        if not self._numbers:
            return None
        return {
            "names": [f"Person {person}" if isinstance(person, int) else person for person in self._numbers],
            "marks": self._marks,
            "turns": [
                {"face": self._numbers[person], "start": round(start - origin, 4), "end": round(end - origin, 4)}
                for person, start, end in self._turns.finish()
            ],
        }

    def _mark(self, detection: FaceDetection) -> tuple[float, ...]:
        box = self._scale * (detection.left, detection.top, detection.right, detection.bottom)
        return self._numbers[detection.person], detection.speaking, *box


def _score(ticks: np.ndarray, scores: np.ndarray) -> dict[str, Any] | None:
    """None if no frame has gaze."""
    known = ~np.isnan(scores)
    if not known.any():
        return None
    worst = worst_moments(ticks[known], scores[known]).round(4).tolist()
    return {"values": _rounded(scores), "mean": round(float(scores[known].mean()), 2), "worst": worst}


def opening_time(ticks: np.ndarray, shot_starts: np.ndarray, center_shares: np.ndarray | None) -> float:
    """The first tick at which gaze has settled after a cut, and the centre pulls no more than it usually does."""
    since_cut = ticks - shot_starts[np.maximum(shot_starts.searchsorted(ticks, "right") - 1, 0)]
    is_telling = since_cut >= min(SETTLING, since_cut.max())
    if center_shares is not None:
        is_telling &= center_shares <= np.median(center_shares[is_telling])
    return float(ticks[is_telling.argmax()])


def worst_moments(times: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The times of the deepest dips under the mean of (times,) scores, the deepest first."""
    first, last = np.searchsorted(times, [times - MOMENT / 2, times + MOMENT / 2])
    sums = np.cumsum(np.r_[0, scores])
    smooth = (sums[last] - sums[first]) / (last - first)
    is_candidate = smooth < scores.mean()
    count = min(np.log2(2 + np.ptp(times) / MOMENTS_APART).round(), MOST_WORST_MOMENTS)
    chosen: list[int] = []
    while is_candidate.any() and len(chosen) < count:
        middle = np.where(is_candidate, smooth, np.inf).argmin()
        is_candidate &= np.abs(times - times[middle]) >= MOMENTS_APART
        chosen.append(first[middle] + scores[first[middle] : last[middle]].argmin())
    return times[chosen]


def _rounded(values: np.ndarray) -> list[float | None]:
    """JSON has no NaN."""
    return [None if math.isnan(value) else value for value in values.astype(float).round(2).tolist()]


def _as_text(rows: Any) -> str:
    """Whole numbers as text take a tenth of the memory of lists."""
    return " ".join(map(str, np.round(rows).astype(int).ravel().tolist()))
