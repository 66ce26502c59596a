"""What a report shows of each clip, and the timeline that gathers it.

A layer is named "MODEL" or "MODEL|CUE".
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from avsal.core.maps import to_bytes
from avsal.cues.speech import detect_speech, speech_series
from avsal.engine.analysis import checked, to_densities
from avsal.engine.runner import Results
from avsal.engine.sightings import Face, Sighting, TurnFinder
from avsal.engine.stitcher import Stretch
from avsal.gaze import Gaze
from avsal.media.clip import Clip
from avsal.models import ClipResult, Model, Request
from avsal.models.full import Full
from avsal.scoring.metrics import nss
from avsal.scoring.scorer import to_cells
from avsal.scoring.weights import density_at, mixture_weights

TICK = 0.075  # the least seconds between two entries of the timeline
FAINT = 0.03  # a cue with a smaller share of the map fades from view
KEPT_FLOOR = 0.001  # of a map's lowest value, so that a flat map is not stretched into noise
POINTS_A_FRAME, MOST_POINTS = 8, 50_000  # in the fit of each model's cue weights
SOUND = ""  # the name of the result that no model gives
_LIKELIHOOD = "likelihood:"


def report_clip(models: Mapping[str, Model], gaze: Gaze | None, clip: Clip) -> Results:
    """Each model's maps and parts as uint8 tiles, from one pass. Its series hold what the gaze says of them."""
    looks = [gaze.at(time)[0] for time in clip.times] if gaze else None
    finder = next((name for name, model in models.items() if model.finds_speakers), None)
    results = {
        name: _as_tiles(checked(model, clip, Request(maps=True, parts=True, tracks=name == finder)), clip, looks)
        for name, model in models.items()
    }
    speech = speech_series(clip, detect_speech(clip, Full.speech_detector))
    return results | {SOUND: ClipResult(series={"speech": speech})}


def layers(stretch: Stretch) -> dict[str, np.ndarray]:
    """The tiles (frames, height, width) of every layer."""
    tiles = {}
    for model, result in stretch.results.items():
        if result.maps is not None:
            tiles[model] = result.maps
        tiles |= {f"{model}|{cue}": part for cue, part in result.parts.items()}
    return tiles


def _as_tiles(result: ClipResult, clip: Clip, looks: list[np.ndarray] | None) -> ClipResult:
    """`looks` has the gaze points (n, 2) of each frame, in displayed pixels."""
    assert result.maps is not None
    maps, series = to_densities(clip, result.maps), {}
    if looks is not None:
        cells = (to_cells(points, clip.display_size, clip.whole_shape) for points in looks)
        series["nss"] = np.array([nss(one, points) for one, points in zip(maps, cells, strict=True)])
    tile = to_bytes(maps - (1 - KEPT_FLOOR) * maps.min((1, 2), keepdims=True))
    parts = {}
    for cue, part in result.parts.items() if len(result.parts) > 1 else ():
        densities = to_densities(clip, part)
        strength = result.shares[cue] if result.shares else part.sum((1, 2))
        visibility = np.minimum(strength / FAINT, 1, dtype=np.float32)
        parts[cue] = (to_bytes(densities) * visibility[:, None, None]).astype(np.uint8)
        if looks is not None:
            series[_LIKELIHOOD + cue] = _likelihoods(densities, looks, clip) * (strength > 0)[:, None]
    return replace(result, maps=tile, parts=parts, series=series)


def _likelihoods(densities: np.ndarray, looks: list[np.ndarray], clip: Clip) -> np.ndarray:
    """(frames, POINTS_A_FRAME): the density at some of each frame's points, or 0 where it has fewer."""
    table = np.zeros((len(looks), POINTS_A_FRAME), np.float32)
    for row, density, points, time in zip(table, densities, looks, clip.times, strict=True):
        # Observers take turns by the time, so that two clips choose alike in a frame that they share.
        chosen = np.roll(points, round(time * 1009), axis=0)[:POINTS_A_FRAME]
        row[: len(chosen)] = density_at(density, chosen, clip.display_size)
    return table


class Timeline:
    """Takes stretches in order. Positions become thousandths of the picture."""

    def __init__(self, size: tuple[int, int], gaze: Gaze | None) -> None:
        self._scale, self._gaze = 1000 / np.array(size), gaze
        self._turns = TurnFinder()
        self._numbers: dict[Face, int] = {}  # in order of appearance
        self._times: list[float] = []
        self._cuts: list[float] = []
        self._marks: dict[str, list[str]] = {"faces": [], "gaze": []}  # as text, a tenth of the memory of lists
        self._series: dict[str, list[np.ndarray]] = {}
        self._likelihoods: dict[str, np.ndarray] = {}  # (points, cues) for each model
        self._cues: dict[str, list[str]] = {}
        self._stretches = 0

    def add(self, stretch: Stretch) -> None:
        if stretch.starts_shot and self._times:
            self._cuts.append(stretch.shot_start)
        self._stretches += 1
        ticks = self._mark_frames(stretch)
        for model, result in stretch.results.items():
            series = {f"share:{model}|{cue}": share for cue, share in result.shares.items()}
            series |= {f"nss:{model}": result.series["nss"]} if "nss" in result.series else {}
            for name, values in (result.series if model == SOUND else series).items():
                self._series.setdefault(name, []).append(values[ticks])
            if self._gaze and result.parts:
                self._cues[model] = list(result.parts)
                self._pool(model, np.column_stack([result.series[_LIKELIHOOD + cue].ravel() for cue in result.parts]))

    def finish(self, origin: float) -> dict[str, Any]:
        """All that the page needs of it, with times counted from `origin`."""
        series = {name: np.concatenate(pieces) for name, pieces in self._series.items()}
        known = {name: values[~np.isnan(values)] for name, values in series.items()}
        turns = [
            (self._numbers[face], round(start - origin, 3), round(end - origin, 3))
            for face, start, end in self._turns.finish()
        ]
        return {
            "times": np.round(np.subtract(self._times, origin), 3).tolist(),
            "cuts": np.round(np.subtract(self._cuts, origin), 3).tolist(),
            "turns": turns,
            "names": [f"face {face}" if isinstance(face, int) else face for face in self._numbers],
            "series": {name: _rounded(values) for name, values in series.items()},
            "means": {name: round(float(values.mean()), 3) for name, values in known.items() if len(values)},
            "weights": self._weights(),
            **self._marks,
        }

    def _mark_frames(self, stretch: Stretch) -> list[int]:
        """Follow the turns, and note faces and gaze at the frames that get an entry. Returns those frames."""
        sightings = next((result.sightings for result in stretch.results.values() if result.sightings), None)
        ticks = []
        for frame, time in enumerate(stretch.times.tolist()):
            seen = sightings[frame] if sightings else []
            self._turns.add(time, seen)
            for sighting in seen:
                self._numbers.setdefault(sighting.face, len(self._numbers))
            if frame == 0 or time - self._times[-1] >= TICK:
                ticks.append(frame)
                self._times.append(time)
                self._marks["faces"].append(_as_text([self._face_mark(sighting) for sighting in seen]))
                self._marks["gaze"].append(_as_text(self._gaze.at(time)[0] * self._scale if self._gaze else []))
        return ticks

    def _face_mark(self, sighting: Sighting) -> tuple[float, ...]:
        box = np.tile(self._scale, 2) * (sighting.left, sighting.top, sighting.right, sighting.bottom)
        return self._numbers[sighting.face], sighting.speaking, *box

    def _pool(self, model: str, table: np.ndarray) -> None:
        """An even sample of a long film: each stretch takes its share of a pool of fixed size."""
        table = table[table.any(1)]
        pool = self._likelihoods.get(model, table[:0])
        if len(pool) >= MOST_POINTS:
            rng = np.random.default_rng(self._stretches)
            table = rng.permutation(table)[: MOST_POINTS // self._stretches]
            pool = rng.permutation(pool)[len(table) :]
        self._likelihoods[model] = np.concatenate([pool, table])

    def _weights(self) -> dict[str, float]:
        weights: dict[str, float] = {}
        for model, table in self._likelihoods.items():
            if len(table):
                fitted = mixture_weights(table, tolerance=1e-5).round(3).tolist()
                weights |= {f"{model}|{cue}": weight for cue, weight in zip(self._cues[model], fitted, strict=True)}
        return weights


def _rounded(values: np.ndarray) -> list[float | None]:
    """JSON has no NaN."""
    return [None if np.isnan(value) else round(value, 2) for value in values.tolist()]


def _as_text(rows: Any) -> str:
    return " ".join(map(str, np.round(rows).astype(int).ravel().tolist()))
