"""The clips that hearing is learnt from, decoded once and kept in a cache folder; and their folds."""

import argparse
import csv
import pickle
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from avsal.audio.levels import WINDOW
from avsal.audio.spectra import mel_power
from avsal.clips.splitting import split
from avsal.core.context import Context
from avsal.cues.faces import NETWORK_FACES, face_tracks
from avsal.cues.mouths import mouth_path
from avsal.media.read.sound import SoundReader
from avsal.media.read.soundtrack import FileSound
from avsal.media.source import open_source
from avsal.vision.mouth import mouth_patches

FOLDS = {"talkers": 2, "sources": 4}
HOP = 0.01  # seconds between cached spectra; finer than the networks need, so that time can be stretched
LONGEST = 130  # seconds of sound that are read
CROWN = 0.8  # face sizes above the mouth
SHORTEST_CROWN, LONGEST_CROWN = 2.5, 3  # seconds
FEWEST_FRAMES = 10  # of a face
WIDE_PATCH = 80  # pixels: room to shift, turn and scale a mouth's patch
KINDRED_SOURCES = {"snare": "drums", "shooting": "gun"}  # kept in one fold, as are all of a kind


@dataclass
class Spectra:
    """A whole file's sound."""

    start: float
    power: np.ndarray  # (spectra, bands), every HOP seconds

    def at(self, times: np.ndarray) -> np.ndarray:
        """(times, bands), silent beyond the ends."""
        index = np.rint((times - self.start) / HOP).astype(int)
        inside = (index >= 0) & (index < len(self.power))
        return self.power[index.clip(0, len(self.power) - 1)] * inside[:, None]

    @property
    def duration(self) -> float:
        return HOP * len(self.power)


@dataclass
class Footage:
    """Grey frames within one shot: of one mouth, or of the whole picture."""

    times: np.ndarray
    frames: np.ndarray


@dataclass
class Recording:
    name: str
    sound: Spectra
    clips: list[list[Footage]]  # for talkers, each face of each clip; for sources, each clip's one picture
    crown: Footage | None = None  # the hair of one face, which moves as the back of a head does


def parser(description: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="holds talkers/, sources/, sounds/ and conversation/")
    arguments.add_argument("--cache", type=Path, help="a folder that keeps decoded clips for the next script; 600 MB")
    return arguments


def talkers(data: Path, cache: Path | None) -> list[Recording]:
    return [_cached(_read_talker, path, cache) for path in sorted((data / "talkers").glob("*.mp4"))]


def sources(data: Path, cache: Path | None) -> list[Recording]:
    return [_cached(_read_source, path, cache) for path in sorted((data / "sources").glob("*.mp4"))]


def sounds(data: Path, cache: Path | None, kind: str) -> list[Spectra]:
    """Those of sounds/speech, sounds/music or sounds/other."""
    return [_cached(read_sound, path, cache) for path in sorted((data / "sounds" / kind).glob("*.opus"))]


def windows(data: Path) -> dict[str, float]:
    """For one clip of each of 22 people, the start of 6 s in which the one face speaks."""
    with (data / "talkers/windows.csv").open() as table:
        return {Path(row["clip"]).stem: float(row["start"]) for row in csv.DictReader(table)}


def talker_folds(data: Path) -> list[list[str]]:
    """The clips that each fold holds out: all those of every other person in windows.csv.

    The first fold also holds out the GRID talker, who is in talker-duets/ too. Other people are in no test.
    """
    people = [name[:2] for name in windows(data)] + ["45"]
    names, count = sorted(path.stem for path in (data / "talkers").glob("*.mp4")), FOLDS["talkers"]
    return [[name for name in names if name[:2] in people[fold::count]] for fold in range(count)]


def holds_out_sound(fold: int | None, index: int) -> bool:
    """Whether a fold of the talkers also holds out that file of a folder of sounds/. Each holds out a quarter."""
    return index % 4 == fold


def source_folds(data: Path) -> list[list[str]]:
    """The clips that each fold holds out. Clips of one kind, such as all the drums, stay together."""
    kinds: dict[str, list[str]] = {}
    for path in sorted((data / "sources").glob("*.mp4")):
        kind = path.stem.split("-")[0]
        kinds.setdefault(KINDRED_SOURCES.get(kind, kind), []).append(path.stem)
    folds: list[list[str]] = [[] for _ in range(FOLDS["sources"])]
    for names in kinds.values():
        min(folds, key=len).extend(names)
    return [sorted(fold) for fold in folds]


def _cached(read: Callable, path: Path, cache: Path | None):
    if cache is None:
        return read(path)
    kept = cache / f"{path.parent.name}-{path.stem}.pickle"
    if not kept.exists():
        cache.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(pickle.dumps(read(path)))
    return pickle.loads(kept.read_bytes())


def read_sound(path: Path) -> Spectra:
    with closing(FileSound.open(path, None).frames(Context())) as frames:
        sound = SoundReader(frames).window(0, LONGEST)
    times = np.arange(0, LONGEST * np.flatnonzero(sound.samples)[-1] / len(sound.samples), HOP)
    return Spectra(0.0, mel_power(sound, times, WINDOW).astype(np.float32))


def _read_talker(path: Path) -> Recording:
    clips, crown = [], None
    for clip in split(open_source(path)):
        tracks, faces = face_tracks(clip, NETWORK_FACES), []
        for track, present in enumerate(tracks.present):
            frames = np.flatnonzero(present)
            if len(frames) < FEWEST_FRAMES:
                continue
            times, lumas = clip.times[frames], [clip.luma(frame) for frame in frames]
            mouths, sizes = mouth_path(clip, tracks, track, frames)
            faces.append(Footage(times, mouth_patches(lumas, mouths, sizes, WIDE_PATCH)))
            if crown is None and np.ptp(times) > SHORTEST_CROWN:
                hair = mouth_patches(lumas, mouths - np.outer(sizes, (0, CROWN)), sizes, WIDE_PATCH)
                is_kept = times < times[0] + LONGEST_CROWN
                crown = Footage(times[is_kept], hair[is_kept])
        clips.append(faces)
    return Recording(path.stem, read_sound(path), clips, crown)


def _read_source(path: Path) -> Recording:
    clips = [[Footage(clip.times, clip.grey)] for clip in split(open_source(path))]
    return Recording(path.stem, read_sound(path), clips)
