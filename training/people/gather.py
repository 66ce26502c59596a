"""List the heads in the photographs and videos, for train.py.

python training/people/gather.py DATA FOLDER

FOLDER gets heads.csv, with a row for each box, and pictures cut from the videos.
"""

import argparse
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from avsal.clips.clip import Clip
from avsal.clips.splitting import split
from avsal.core.library_threads import single_threaded_libraries
from avsal.cues.faces import NETWORK_FACES
from avsal.cues.scene import network_frames
from avsal.media.geometry import CELL
from avsal.media.source import open_source
from avsal.vision import faces, network
from avsal.vision.faces import CENTRE, CONFIDENCE, SIZE

sys.path.append(str(Path(__file__).parents[1]))
corpus = import_module("corpus")

# The detector's confidence.
FAINTEST = 0.12  # too faint for use, but it shows what passes for a face
NO_FACE, HEAD, FACE = 0.4, 0.7, 0.9
SCALES = (0.5, 1, 1.75)  # at which a photograph is searched
SMALLEST_FACE = 12  # pixels
CROP_FACE, CROP_SIDE = 56, 4.5  # of a picture cut from a video: the most pixels of the face, and its side in faces
VIEWS_PER_TRACK, TRACKS_PER_CLIP = 5, 6
WITH_PEOPLE = ("conversation", "general", "talkers")


class Head(NamedTuple):
    picture: str  # within DATA/images, or within FOLDER
    x: float  # the centre of the face's box
    y: float
    size: float
    classes: str  # those that it may have, of front, side, back and none; empty if that is unknown
    track: str = ""  # rows that share one are one person; empty if it is not surely a person
    group: str = ""  # tracks that share one may be one person


def head(picture: str, box: np.ndarray, classes: str, track: str = "", group: str = "") -> Head:
    return Head(picture, *box[CENTRE], np.sqrt(box[SIZE].prod()), classes, track, group or track)


def detect(rgb: np.ndarray, scale: float) -> np.ndarray:
    shape = [network.SIDE_STEP * max(2, round(scale * side / network.SIDE_STEP)) for side in rgb.shape[:2]]
    face_head, _ = network.run_features(cv2.resize(rgb, shape[::-1], interpolation=cv2.INTER_AREA))
    found = faces.scaled(faces.detect(face_head, FAINTEST), np.divide(rgb.shape[:2], shape)[::-1])
    return found[found[:, SIZE].min(1) >= SMALLEST_FACE]


def in_crowds(images: Path) -> Iterator[Head]:
    """People labelled every head here, so whatever else the detector finds is none."""
    for name, rows in corpus.posed_heads(images.parent).query("not is_held_out").groupby("image"):
        picture, boxes = f"crowd/{name}", rows[["x", "y", "width", "height"]].to_numpy()
        for number, (box, facing) in enumerate(zip(boxes, rows["facing"], strict=True)):
            yield head(picture, box, facing, f"{picture} {number}")
        rgb = cv2.imread(str(images / picture), cv2.IMREAD_COLOR_RGB)
        for face in np.vstack([detect(rgb, scale) for scale in SCALES[:2]]):
            is_apart = (np.abs(face[CENTRE] - boxes[:, CENTRE]) > 0.6 * (face[SIZE] + boxes[:, SIZE])).any(1).all()
            yield head(picture, face, "none" if is_apart and face[CONFIDENCE] < HEAD else "")


def in_photographs(images: Path) -> Iterator[Head]:
    """Model-labelled: what the detector is sure of is a head, and a picture in which it finds little has none."""
    for path in sorted([*images.glob("osie/*.jpg"), *images.glob("mit1003/*.jpg")]):
        picture, rgb = f"{path.parent.name}/{path.name}", cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        found = detect(rgb, 1)
        has_no_one = not (found[:, CONFIDENCE] > NO_FACE).any()
        for number, face in enumerate(found):
            if face[CONFIDENCE] > HEAD:
                yield head(picture, face, classes_of(face), f"{picture} {number}")
            else:
                yield head(picture, face, "none" if has_no_one else "")
        for face in np.vstack([detect(rgb, scale) for scale in (SCALES[::2] if has_no_one else SCALES[:1])]):
            yield head(picture, face, "none" if has_no_one and face[CONFIDENCE] < HEAD else "")


def classes_of(face: np.ndarray) -> str:
    if face[CONFIDENCE] > FACE:
        return "front side"
    return "front side back" if face[CONFIDENCE] > HEAD else ""


def in_clip(clip: Clip, name: str, group: str, folder: Path) -> Iterator[Head]:
    """A few frames of each track, which show what no altered photograph can: a head that really turns."""
    tracks, keys = NETWORK_FACES.find_faces(clip), network_frames(clip)
    for track in np.argsort(-(tracks.sizes * tracks.present).sum(1))[:TRACKS_PER_CLIP]:
        seen = keys[tracks.present[track, keys] & (CELL * tracks.sizes[track, keys] >= SMALLEST_FACE)]
        is_person = tracks.faces[track, seen, CONFIDENCE].max(initial=0) > HEAD
        for frame in (part[len(part) // 2] for part in np.array_split(seen, VIEWS_PER_TRACK) if len(part)):
            face, size = tracks.faces[track, frame], CELL * float(tracks.sizes[track, frame])
            left, top = np.maximum(CELL * face[CENTRE] - CROP_SIDE * size / 2, 0).astype(int)
            side, scale = int(CROP_SIDE * size), min(CROP_FACE / size, 1)
            crop = clip.rgb(frame, clip.luma(frame).shape)[top : top + side, left : left + side]
            picture = f"heads/{name}-{track}-{frame}.jpg"
            write(folder / picture, cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
            x, y = scale * (CELL * face[CENTRE] - (left, top))
            yield Head(picture, x, y, scale * size, classes_of(face), f"{name}-{track}" if is_person else "", group)


def in_videos(data: Path, folder: Path) -> Iterator[Head]:
    for kind in WITH_PEOPLE:
        for video in corpus.videos(data, kind):
            group = f"{kind}-{video.stem[:2] if kind == 'talkers' else corpus.NEAR_COPIES.get(video.stem, video.stem)}"
            for number, clip in enumerate(split(open_source(video, mute=True))):
                yield from in_clip(clip, f"{kind}-{video.stem}-{number}", group, folder)


def write(path: Path, rgb: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    images = options.data / "images"
    heads = [*in_crowds(images), *in_photographs(images), *in_videos(options.data, options.folder)]
    pd.DataFrame(heads).to_csv(options.folder / "heads.csv", index=False, float_format="%.1f")


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
