"""What the accuracy benchmarks share: the fixed scorer, and models whose parameters never saw the video."""

import argparse
import logging
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np

from avsal.core.context import Context
from avsal.engine.runner import run_models
from avsal.media.source import open_source
from avsal.models import Model, Request

sys.path.append(str(Path(__file__).parents[1] / "training"))
corpus = import_module("corpus")
logging.getLogger("avsal").setLevel(logging.ERROR)
SCORED_STEP = 5  # frames
STRAY_LOOKS = 1e-3  # of a uniform map, added so that no look has a density of 0


def parser(description: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the data folder, with tools/score.py beside it")
    return arguments


@cache
def tool(data: Path, name: str):
    """One of the scripts beside the data, which share no code with avsal."""
    sys.path.append(str(data.resolve().parent / "tools"))
    return import_module(name)


def scorer(data: Path):
    return tool(data, "score")


def key(video: Path) -> str:
    return f"{video.parent.name}/{video.stem}"


def held_out(name: str, video: Path):
    return corpus.held_out_model(name, key(video))


def maps_of(video: Path, models: dict[str, Model], **inputs) -> dict[str, np.ndarray]:
    """Each model's maps, from one decode."""
    segments = list(run_models(open_source(video, **inputs), models, Request(maps=True), Context.of()))
    return {name: np.concatenate([segment.results[name].maps for segment in segments]) for name in models}


@cache
def gaze(video: Path) -> tuple:
    return scorer(video.parents[1]).gaze_by_frame(video)


def score(video: Path, maps: np.ndarray) -> np.ndarray:
    """NSS, CC and AUC."""
    return scorer(video.parents[1]).score_clip(maps, *gaze(video))


def information_gain(maps: np.ndarray, points: list[np.ndarray], shape: tuple[int, int]) -> float:
    """Bits for each gaze point over a uniform map, on the frames and the points that the fixed scorer takes."""
    gains = []
    for density, looks in zip(maps[::SCORED_STEP], points[::SCORED_STEP], strict=True):
        if len(looks) >= 2:
            rows, columns = ((looks[:, :2] + 0.5) * density.shape / shape).astype(int).T
            gains.append(np.log2(density[rows, columns] / density.mean() + STRAY_LOOKS).mean())
    return float(np.mean(gains))


def print_table(header: Sequence[str], rows: Iterable[Sequence]) -> None:
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print(
            "| "
            + " | ".join(f"{cell:.2f}" if isinstance(cell, float | np.floating) else str(cell) for cell in row)
            + " |"
        )
    print(flush=True)


def both(scores: np.ndarray) -> str:
    return f"{scores[0]:.2f} / {scores[1]:.3f}"
