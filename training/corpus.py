"""The fitting data as clips in memory, its folds, and quick scores for choosing parameters.

Reported accuracy does not come from here: the scripts write held-out parameters, which
benchmarks/accuracy.py scores with the fixed yardstick.
"""

import argparse
import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from avsal.clips.clip import Clip
from avsal.clips.splitting import split
from avsal.crossmodal.sources import SourceWeights
from avsal.crossmodal.turns import TurnWeights
from avsal.cues.lip_synchrony import LipSynchrony
from avsal.cues.sources import SourceFinder
from avsal.cues.speech import NetworkSpeech
from avsal.engine.analysis import to_densities
from avsal.media.source import open_source
from avsal.models import Model, get_model
from avsal.models.full import LIP_SYNCHRONY
from avsal.scoring import metrics

FITTED = Path(__file__).parents[1] / "src/avsal/models/fitted"
HELD_OUT = Path(__file__).parent / "held_out"
GAZE, DUETS = ("conversation", "general"), ("talker-duets", "source-duets")
WATCHED = (*GAZE, "motion")  # what the gaze head and the read-out of `full` learn from
WATCHED_FOLDS = 6
GAZE_HEADS = HELD_OUT / "gaze-heads"
FOLDERS = (*WATCHED, *DUETS, "talkers", "sources", "drama", "edited", "unlabelled")
NEAR_COPIES = {"BasketballDrillText": "BasketballDrill", "RaceHorsesD": "RaceHorsesC", "BlowingBubbles": "PartyScene"}
NEAR_COPIES |= dict.fromkeys(("Johnny", "Vidyo1", "Vidyo4"), "FourPeople") | dict.fromkeys(("18", "20"), "16")


@dataclass
class Film:
    folder: str
    name: str
    path: Path
    clips: list[Clip]

    @property
    def key(self) -> str:
        return f"{self.folder}/{self.name}"


def videos(data: Path, folder: str) -> list[Path]:
    return sorted(path for path in (data / folder).iterdir() if path.suffix in (".mp4", ".avi"))


def films(data: Path, *folders: str) -> Iterator[Film]:
    for folder in folders:
        for path in videos(data, folder):
            yield Film(folder, path.stem, path, list(split(open_source(path))))


def candidates(grid: dict[str, list]) -> list[dict]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def gaze_folds(data: Path, count: int, folders: tuple[str, ...] = GAZE) -> list[set[str]]:
    """The gaze videos dealt into folds in order of name, with near-copies together."""
    folds: list[set[str]] = [set() for _ in range(count)]
    for folder in folders:
        groups = {path.stem: NEAR_COPIES.get(path.stem, path.stem) for path in videos(data, folder)}
        for name, group in groups.items():
            folds[sorted(set(groups.values())).index(group) % count].add(f"{folder}/{name}")
    return folds


def watched_folds(data: Path) -> dict[str, set[str]]:
    """By name, the videos that each held-out gaze head never sees: each fold, and then each whole folder."""
    folds = {f"fold-{number}": fold for number, fold in enumerate(gaze_folds(data, WATCHED_FOLDS, WATCHED)) if fold}
    return folds | {f"without-{name}": {f"{name}/{path.stem}" for path in videos(data, name)} for name in WATCHED}


def gaze_points(film: Film, clip: Clip, index: int) -> np.ndarray:
    """The gaze live at one frame, as x and y in the clip's map cells."""
    if not hasattr(film, "table"):
        film.table = np.loadtxt(film.path.with_suffix(".gaze.csv"), delimiter=",", skiprows=1)
    _, start, duration = film.table[:, :3].T
    time = clip.times[index] + 1e-3
    points = clip.from_display(film.table[(start <= time) & (time < start + duration), 3:])
    return points[((points >= 0) & (points < clip.shape[::-1])).all(1)]


def labelled_faces(film: Film, time: float) -> np.ndarray:
    """The data set's rows of face, left, top, right, bottom, speaking at one frame."""
    if not hasattr(film, "faces"):
        film.faces = np.loadtxt(film.path.with_suffix(".faces.csv"), delimiter=",", skiprows=1)
    return film.faces[np.abs(film.faces[:, 0] - time) < 0.005, 1:]


def posed_heads(data: Path) -> pd.DataFrame:
    """The crowds' labelled heads, each with about the box that our detector would give its face."""
    rows = pd.read_csv(data / "images/crowd/poses.csv")
    width, height = rows["right"] - rows["left"], rows["bottom"] - rows["top"]
    return rows[["image"]].assign(
        x=rows["left"] + 0.5 * width,
        y=rows["top"] + 0.59 * height,
        width=0.58 * width,
        height=0.65 * height,
        facing=rows[["frontal", "profile", "back"]].idxmax(axis=1).replace({"frontal": "front", "profile": "side"}),
        is_held_out=pd.factorize(rows["image"], sort=True)[0] % 5 == 0,
    )


def nss(film: Film, maps_of: Callable[[Clip], np.ndarray]) -> float:
    return nss_and_cc(film, maps_of, with_cc=False)[0]


def nss_and_cc(film: Film, maps_of: Callable[[Clip], np.ndarray], *, with_cc: bool = True) -> np.ndarray:
    scores = []
    for clip in film.clips:
        picks = np.arange(clip.span.shared_before, len(clip.times), 8)
        for index, one in zip(picks, to_densities(clip, maps_of(clip)[picks]), strict=True):
            points = gaze_points(film, clip, index).astype(int) + (clip.area[1].start, clip.area[0].start)
            if len(points) >= 2:
                cc = metrics.cc(one, metrics.gaze_density(points, one.shape, one.shape[1] / 40)) if with_cc else 0
                scores.append((metrics.nss(one, points), cc))
    return np.mean(scores, axis=0)


def left_share(clips: list[Clip], maps_of: Callable[[Clip], np.ndarray]) -> float:
    columns = np.concatenate([to_densities(clip, maps_of(clip)[::3]).sum(1) for clip in clips])
    return float(columns[:, : columns.shape[1] // 2].sum(1).mean())


def write_fit(name: str, shipped: dict, held_out: dict[str, dict]) -> None:
    """`held_out` gives, for each video, the values fitted without it."""
    (FITTED / f"{name}.json").write_text(json.dumps(shipped, indent=2) + "\n")
    write_held_out(name, held_out)


def write_held_out(name: str, held_out: dict[str, dict]) -> None:
    folds: dict[str, list[str]] = {}
    for video, values in sorted(held_out.items()):
        folds.setdefault(json.dumps(values), []).append(video)
    lines = [f'{{"videos": {json.dumps(names)}, "values": {values}}}' for values, names in folds.items()]
    HELD_OUT.mkdir(exist_ok=True)
    (HELD_OUT / f"{name}.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


def duet_folds(data: Path) -> list[tuple[set[str], set[str]]]:
    """For each pair of each duet folder: its two videos, and every video that shares a clip with it."""
    folds = []
    for folder in DUETS:
        names = [path.stem for path in videos(data, folder)]
        for pair in sorted({name[:2] for name in names}):
            sharing = {f"{folder}/{name}" for name in names if set(name[:2]) & set(pair)}
            folds.append(({f"{folder}/{pair}.left", f"{folder}/{pair}.right"}, sharing))
    return folds


def duet_shifts(duets: list[Film], maps_of: Callable[[Clip], np.ndarray]) -> dict[str, float]:
    """How much mass each pair moves towards its sound, under the key of its left video."""
    shares = {film.key: left_share(film.clips, maps_of) for film in duets}
    return {key: share - shares[key.replace(".left", ".right")] for key, share in shares.items() if ".left" in key}


def data_folder(description: str) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds conversation/, general/, talker-duets/ and source-duets/")
    return parser.parse_args().data


def held_out_values(name: str, key: str) -> dict:
    """What was fitted without the video FOLDER/STEM. Empty if the fit read nothing in that folder.

    Any other video is refused: the shipped values may have seen it, and its score would be a training score.
    """
    folds = json.loads((HELD_OUT / f"{name}.json").read_text()) if name != "center" else []
    for fold in folds:
        if key in fold["videos"]:
            return fold["values"]
    read = {video.partition("/")[0] for fold in folds for video in fold["videos"]}
    if key.partition("/")[0] in set(FOLDERS) - read:
        return {}
    raise LookupError(f"{key}: no fold of {name} holds this video out; run training/fit_{name}.py on its data again")


def held_out_model(name: str, key: str) -> Model:
    return get_model(name, **held_out_values(name, key), **held_out_parts(name, key))


def model_without_folder(key: str) -> Model:
    """`full`, with a gaze head and a read-out that saw nothing of the video's folder."""
    parts = held_out_parts("full", key) | {"gaze_head": GAZE_HEADS / f"without-{key.partition('/')[0]}.onnx"}
    return get_model("full", **held_out_values("full_without_folder", key), **parts)


def held_out_parts(name: str, key: str) -> dict:
    """A model's networks and finders, where the shipped ones learnt from the video."""
    head = held_out_values("gaze_head", key) if name in ("full", "deep") else {}
    parts = {"gaze_head": GAZE_HEADS / head["file"]} if head else {}
    return parts | (held_out_hearing(key) if name == "full" else {})


def held_out_hearing(key: str) -> dict:
    """The parts of `full` that hear, where the shipped ones learnt from the video, its people or its sources."""
    parts = {}
    if turns := held_out_values("turns", key):
        networks = fold_networks("talkers", turns.pop("fold"))
        rest = held_out_values("rest", key).get("level", LIP_SYNCHRONY.rest)
        parts |= {"speaker_finder": LipSynchrony(TurnWeights(**turns), rest, networks)}
        parts |= {"speech_detector": NetworkSpeech(networks)}
    if sources := held_out_values("sources", key):
        networks = fold_networks("sources", sources.pop("fold"))
        parts |= {"source_finder": SourceFinder(SourceWeights(**sources), networks)}
    return parts


def fold_networks(clips: str, fold: int | None) -> Path | None:
    """The folder of the networks that never saw one fold of the "talkers" or the "sources". None means the shipped."""
    return None if fold is None else HELD_OUT / f"{clips}-{fold}"


def write_best(name: str, trials: list[tuple[dict, dict[str, float]]], folds: list[set[str]]) -> None:
    """Choose, from candidates with a score for each video, the one with the best mean."""

    def best(hidden: set[str]) -> dict:
        return max(trials, key=lambda trial: np.mean([s for key, s in trial[1].items() if key not in hidden]))[0]

    write_fit(name, best(set()), {video: best(fold) for fold in folds for video in fold})
