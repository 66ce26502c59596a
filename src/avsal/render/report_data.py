"""What a report shows of each clip, and the timeline that gathers it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from avsal.core.maps import to_bytes
from avsal.cues.speech import sound_envelope
from avsal.engine.runner import to_densities
from avsal.engine.sightings import ClipFaces, FaceJoiner, TurnFinder, clip_faces
from avsal.gaze import Gaze
from avsal.media.clip import Clip, Span
from avsal.models import Model
from avsal.scoring.metrics import nss
from avsal.scoring.scorer import to_cells
from avsal.scoring.weights import density_at, mixture_weights

TICK = 0.075  # the least seconds between two entries of the timeline
FAINT = 0.03  # a cue with a smaller share of the map fades from view
MOST_POINTS = 50_000  # in the fit of each model's cue weights


@dataclass(frozen=True)
class ClipReport:
    """Layers are named "MODEL" and "MODEL|CUE". The dicts' arrays have one row for each analysed frame."""

    tiles: dict[str, np.ndarray]  # uint8
    series: dict[str, np.ndarray]  # "speech", "share:LAYER" and "nss:MODEL"
    likelihoods: dict[str, np.ndarray]  # of gaze points under each cue
    faces: ClipFaces | None


def report_clip(models: dict[str, Model], gaze: Gaze | None, clip: Clip) -> ClipReport:
    envelope = sound_envelope(clip)
    tiles, likelihoods = {}, {}
    series = {"speech": envelope.voice(clip.times) if envelope else np.zeros(len(clip.times))}
    looks = [gaze.at(time)[0] for time in clip.times] if gaze else []
    for name, model in models.items():
        maps = to_densities(clip, model.maps(clip))
        tiles[name] = to_bytes(maps - maps.min((1, 2), keepdims=True) * 0.999)
        if gaze:
            cells = (to_cells(points, clip.display_size, clip.whole_shape) for points in looks)
            series[f"nss:{name}"] = np.array([nss(m, c) for m, c in zip(maps, cells, strict=True)])
        cues = model.cues(clip)
        for cue, values in cues.items() if len(cues) > 1 else ():
            layer, maps, mass = f"{name}|{cue}", to_densities(clip, values), values.sum((1, 2))
            if model.name == "full":
                series[f"share:{layer}"] = mass
            tiles[layer] = (to_bytes(maps) * np.minimum(mass / FAINT, 1, dtype=np.float32)[:, None, None]).astype(
                np.uint8
            )
            if gaze:
                frames = range(clip.span.shared_before, len(looks), 4)
                found = [density_at(maps[i], looks[i], clip.display_size) * (mass[i] > 0) for i in frames]
                likelihoods[layer] = np.concatenate([np.empty(0, np.float32), *found])
    finder = next((model for model in models.values() if hasattr(model, "speaking")), None)
    return ClipReport(tiles, series, likelihoods, clip_faces(finder, clip) if finder else None)


class Timeline:
    """Takes clips in order. Positions become thousandths of the picture."""

    def __init__(self, size: tuple[int, int], gaze: Gaze | None) -> None:
        self._scale, self._gaze = 1000 / np.array(size), gaze
        self._joiner, self._turns = FaceJoiner(), TurnFinder()
        self._times: list[float] = []
        self._cuts: list[float] = []
        self._marks: dict[str, list[str]] = {"faces": [], "gaze": []}  # as text, a tenth of the memory of lists
        self._series: dict[str, list[np.ndarray]] = {}
        self._likelihoods: dict[str, np.ndarray] = {}
        self._clips = 0

    def add(self, span: Span, report: ClipReport) -> None:
        if not span.shared_before and self._times:
            self._cuts.append(span.shot_start)
        index, ticks = span.finished_index, []
        no_faces = [(time, []) for time in span.finished_times.tolist()]  # type: ignore[var-annotated]
        for frame, (time, sightings) in enumerate(self._joiner.add(span, report.faces) if report.faces else no_faces):
            self._turns.add(time, sightings)
            if frame == 0 or time - self._times[-1] >= TICK:
                ticks.append(index[frame])
                self._times.append(time)
                faces = [(s.face, s.speaking, *np.tile(self._scale, 2) * s[2:6]) for s in sightings]
                self._marks["faces"].append(_as_text(faces))
                self._marks["gaze"].append(_as_text(self._gaze.at(time)[0] * self._scale if self._gaze else []))
        for name, values in report.series.items():
            self._series.setdefault(name, []).append(values[ticks])
        self._clips += 1
        for layer, values in report.likelihoods.items():
            # An even sample of a long film: each clip takes its share of a pool of fixed size.
            pool = self._likelihoods.get(layer, values[:0])
            if len(pool) >= MOST_POINTS:
                rng = np.random.default_rng(self._clips)
                values = rng.permutation(values)[: MOST_POINTS // self._clips]
                pool = rng.permutation(pool)[len(values) :]
            self._likelihoods[layer] = np.concatenate([pool, values])

    def finish(self, origin: float) -> dict[str, Any]:
        """With times counted from `origin`."""
        series = {name: np.concatenate(parts) for name, parts in self._series.items()}
        weights: dict[str, float] = {}
        for model in dict.fromkeys(layer.rpartition("|")[0] for layer in self._likelihoods):
            cues = {layer: values for layer, values in self._likelihoods.items() if layer.startswith(f"{model}|")}
            if (table := np.column_stack(list(cues.values()))).any():
                weights |= zip(cues, mixture_weights(table, tolerance=1e-5).round(3).tolist(), strict=True)
        scored = {name: values[~np.isnan(values)] for name, values in series.items()}
        return {
            "times": np.round(np.subtract(self._times, origin), 3).tolist(),
            "cuts": np.round(np.subtract(self._cuts, origin), 3).tolist(),
            "turns": [
                (face, round(start - origin, 3), round(end - origin, 3)) for face, start, end in self._turns.finish()
            ],
            "series": {
                name: [None if v != v else round(v, 2) for v in values.tolist()] for name, values in series.items()
            },
            "means": {name: round(float(values.mean()), 3) for name, values in scored.items() if len(values)},
            "weights": weights,
            **self._marks,
        }


def _as_text(rows: Any) -> str:
    return " ".join(map(str, np.round(rows).astype(int).ravel().tolist()))
