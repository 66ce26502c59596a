"""What the accuracy benchmarks share: the fixed scorer, and models whose parameters never saw the video."""

import argparse
import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np

from avsal.engine.runner import run
from avsal.media.clip import Clip
from avsal.media.source import open_source

sys.path.append(str(Path(__file__).parents[1] / "training"))
corpus = import_module("corpus")
logging.getLogger("avsal").setLevel(logging.ERROR)


def parser(description: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the data folder, with tools/score.py beside it")
    return arguments


@cache
def scorer(data: Path):
    sys.path.append(str(data.resolve().parent / "tools"))
    return import_module("score")


def key(video: Path) -> str:
    return f"{video.parent.name}/{video.stem}"


def held_out(name: str, video: Path):
    return corpus.held_out_model(name, key(video))


def maps_of(video: Path, analysis: Callable[[Clip], dict], **inputs) -> dict[str, np.ndarray]:
    blocks = [named for _, named in run(open_source(video, **inputs), analysis)]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


@cache
def gaze(video: Path) -> tuple:
    return scorer(video.parents[1]).gaze_by_frame(video)


def score(video: Path, maps: np.ndarray) -> np.ndarray:
    """NSS, CC and AUC."""
    return scorer(video.parents[1]).score_clip(maps, *gaze(video))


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
