"""The duets that `mms` is fitted and tested on: those that come with the data, and those that compose.py makes."""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

KINDS = {"talkers": "talker-duets", "sources": "source-duets"}  # clips to compose, and the ready duets of that kind
LEAST_SHIFT = 0.01  # of the map's mass, that must move with the sound for a model to follow it


@dataclass(frozen=True)
class Duet:
    """One picture of two clips side by side, in two files that each have one clip's sound."""

    kind: str
    folder: str
    left: Path
    members: frozenset[str]  # the two people, or the two source clips

    @property
    def right(self) -> Path:
        return self.left.with_name(self.left.name.replace(".left.", ".right."))

    @property
    def keys(self) -> tuple[str, str]:
        """Of its two videos, as `corpus.held_out_values` takes them."""
        return f"{self.folder}/{self.left.stem}", f"{self.folder}/{self.right.stem}"


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--composed", type=Path, help="a folder that keeps compose.py's output from run to run")


@contextmanager
def every_duet(data: Path, composed: Path | None) -> Iterator[list[Duet]]:
    """Composes into `composed`, or into a temporary folder, whatever is not yet there."""
    with TemporaryDirectory() as temporary:
        yield [
            duet for kind in KINDS for duet in _ready(data, kind) + _composed(data, kind, composed or Path(temporary))
        ]


def _ready(data: Path, kind: str) -> list[Duet]:
    """A name's two digits are its clips."""
    folder = KINDS[kind]
    paths = sorted((data / folder).glob("*.left.mp4"))
    return [Duet(kind, folder, path, frozenset(f"{folder}/{digit}" for digit in path.name[:2])) for path in paths]


def _composed(data: Path, kind: str, root: Path) -> list[Duet]:
    if (data / kind).is_dir() and not (root / kind).is_dir():
        subprocess.run(
            [sys.executable, data.resolve().parent / "tools/compose.py", data / kind, root / kind], check=True
        )
    duets = []
    for path in sorted((root / kind / "duets").glob("*.left.mp4")):
        clips = path.name.removesuffix(".left.mp4").split("+")
        members = (clip[:2] if kind == "talkers" else clip for clip in clips)  # a talker's digits name the person
        duets.append(Duet(kind, kind, path, frozenset(members)))
    return duets
