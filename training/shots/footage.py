"""Unedited takes to compose films from: small copies of the fitting clips and photographs, in YUV."""

import pickle
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np

from avsal.clips.thinning import analysed_frames
from avsal.core.context import Context
from avsal.media.colours import Colours
from avsal.media.source import open_source
from avsal.shot_detection.features import NOISE

# The most analysed frames to take from each clip. The talkers are many and alike.
FOLDERS = {"general": 240, "motion": 300, "conversation": 150, "sources": 200, "talkers": 80}
EDITED = {"SlideShow", "SlideEditing"}  # these have transitions of their own
WIDTH = 128
PHOTOGRAPH_STEP = 2
SHORTEST_TAKE = 30  # frames
SUSPECT_CHANGE = 0.2  # a change this large, and twice the usual one nearby, may be a cut; takes end there


@dataclass
class Take:
    name: str  # of the clip or photograph
    folder: str
    frames: np.ndarray  # uint8 (frames, height, width, 3)


def load(data: Path, cache: Path) -> list[Take]:
    if not cache.exists():
        cache.write_bytes(pickle.dumps([*_filmed(data), *_photographed(data)]))
    return pickle.loads(cache.read_bytes())


def _filmed(data: Path):
    for folder, most in FOLDERS.items():
        for path in sorted((data / folder).glob("*a.mp4" if folder == "talkers" else "*")):
            if path.suffix not in (".mp4", ".avi") or path.stem in EDITED:
                continue
            samples = analysed_frames(open_source(path), Context())
            pictures = [sample.picture for sample in islice(samples, most)]
            changes = np.array([0, *(_change(a.thumbnail, b.thumbnail) for a, b in pairwise(pictures))])
            usual = np.array([np.median(changes[max(at - 4, 0) : at + 5]) for at in range(len(changes))])
            frames = np.stack([cv2.merge([_small(plane) for plane in (p.small, *p.chroma)]) for p in pictures])
            for part in np.split(frames, np.flatnonzero(changes > np.maximum(SUSPECT_CHANGE, 2 * usual))):
                if len(part) >= SHORTEST_TAKE:
                    yield Take(path.stem, folder, part)


def _change(before: np.ndarray, after: np.ndarray) -> float:
    """Two thumbnails' mean difference over contrast, so that a cut counts as much in the dark as in the light."""
    rows = len(before) // 3
    contrast = sum(cv2.meanStdDev(thumbnail[:rows])[1].item() for thumbnail in (before, after)) / 2
    return cv2.norm(before, after, cv2.NORM_L1) / before[:rows].size / (contrast + NOISE)


def _photographed(data: Path):
    for path in sorted((data / "images").glob("*/*.jp*g"))[::PHOTOGRAPH_STEP]:
        rgb = _small(cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_2)[..., ::-1], 2 * WIDTH)
        yield Take(path.stem, "images", Colours().from_rgb(rgb).round().astype(np.uint8)[None])


def _small(image: np.ndarray, width: int = WIDTH) -> np.ndarray:
    return cv2.resize(image, (width, round(width * image.shape[0] / image.shape[1])), interpolation=cv2.INTER_AREA)
