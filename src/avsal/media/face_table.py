"""Faces that the user supplies with a video, in place of the detected ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.tables import read_numbers, spelt_alike, typical_step
from avsal.media.read.container import VideoInfo

COLUMNS = ("time", "face", "left", "top", "right", "bottom", "speaking")
LANDMARKS = ("eyes_x", "eyes_y", "mouth_x", "mouth_y")  # the first two are of the point between the eyes
FACINGS = ("front", "side", "back")
MOST_OUTSIDE = 0.1  # the share of boxes that may miss the picture before the table is taken to be for another size
LARGEST_FRACTION = 2  # if no coordinate is over this, they are shares of the picture and not pixels


@dataclass(frozen=True)
class FaceTable:
    """Rows in order of time."""

    path: Path
    times: np.ndarray  # (rows,) seconds
    faces: np.ndarray  # each row's index into `names`
    names: tuple[str, ...]  # as the file has them
    boxes: np.ndarray  # (rows, 4): left, top, right and bottom in displayed pixels
    landmarks: np.ndarray  # (rows, 4): `LANDMARKS` in displayed pixels; NaN where the file leaves them to us
    speaking: np.ndarray | None  # None where the file leaves that to us
    facing: np.ndarray  # each row's index into `FACINGS`; -1 where the file does not say
    step: float  # the usual seconds between rows
    people: Mapping[str, str]  # the person of each of `names`; empty where the file does not say


def read_face_table(path: Path, video: VideoInfo) -> FaceTable:
    """Read and check a table of `COLUMNS`, with times on the video's clock and boxes in its displayed pixels."""
    width, height = video.width, video.height
    optional = ["speaking", *LANDMARKS, "person", "facing"]
    table = read_numbers(path, COLUMNS[:-1], optional=optional, text=["face", "person", "facing"])
    order = np.argsort(table["time"], kind="stable")
    times, boxes = table["time"][order], np.column_stack([table[name] for name in COLUMNS[2:6]])[order]
    names, faces = np.unique(_one_name_each(table["face"][order], times), return_inverse=True)
    speaking = table["speaking"][order] if "speaking" in table else None
    landmarks = np.column_stack([table.get(name, np.full(len(times), np.nan)) for name in LANDMARKS])[order]
    points = landmarks.reshape(-1, 2, 2)

    def refuse(is_faulty: np.ndarray, fault: str) -> None:
        if is_faulty.any():
            raise AvsalError(f"{path}: the face at {times[is_faulty.argmax()]:.3f} s {fault}")

    refuse((np.isnan(points).sum(2) == 1).any(1), "has only one of an x and a y; give both or neither")
    refuse(np.any(boxes[:, 2:] <= boxes[:, :2], axis=1), "has no area; give left < right and top < bottom")
    if speaking is not None:
        refuse(~np.isin(speaking, (0, 1)), "has a `speaking` that is not 0 or 1; correct it")
    outside = (boxes[:, :2] >= (width, height)).any(1) | (boxes[:, 2:] <= 0).any(1)
    if len(boxes) and (outside.mean() > MOST_OUTSIDE or boxes.max() <= LARGEST_FRACTION):
        raise AvsalError(f"{path}: the boxes do not fit the {width} x {height} picture; give them in its pixels")
    astray = ((points < boxes[:, None, :2]) | (points > boxes[:, None, 2:])).any((1, 2))
    if len(boxes) and astray.mean() > MOST_OUTSIDE:
        raise AvsalError(
            f"{path}: eyes or mouths lie outside their boxes, as at {times[astray.argmax()]:.3f} s; "
            "move them too, or empty their cells"
        )
    facings = np.strings.lower(table["facing"][order]) if "facing" in table else np.full(len(times), "")
    refuse(~np.isin(facings, [*FACINGS, ""]), f"has an unknown `facing`; give {', '.join(FACINGS)} or nothing")
    facing = np.select([facings == name for name in FACINGS], range(len(FACINGS)), -1).astype(np.int8)
    people = {}
    if "person" in table:
        persons = _spelt_alike(table["person"][order])
        refuse(persons == "", "has no `person`; give one in every row, or in none")
        _, first_rows = np.unique(faces, return_index=True)
        refuse(persons != persons[first_rows][faces], "changes its `person`; give it a new `face` from there on")
        people = dict(zip(names.tolist(), persons[first_rows].tolist(), strict=True))
    step = typical_step(times)
    return FaceTable(path, times, faces, tuple(names.tolist()), boxes, landmarks, speaking, facing, step, people)


def _one_name_each(names: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Ann and ann are one face, unless that would show a face twice at one time."""
    usual = _spelt_alike(names)
    if len(set(zip(usual, times, strict=True))) < len(set(zip(names, times, strict=True))):
        return names
    return usual


def _spelt_alike(labels: np.ndarray) -> np.ndarray:
    import pandas as pd

    return spelt_alike(pd.Series(labels, dtype="category")).to_numpy(str)
