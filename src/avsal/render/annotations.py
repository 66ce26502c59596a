"""The outlines and names of areas and people, drawn on frames so that they can be checked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from avsal.api.speaker_tables import SpeakerTable
from avsal.core.context import Context, ignore
from avsal.experiments.areas import check_area, on_video, read_areas
from avsal.experiments.design_rows import SELECTORS, Assignment, for_videos
from avsal.experiments.outlines import Outlines
from avsal.experiments.tabulate import printable
from avsal.gaze import Gaze
from avsal.media.colours import Colours
from avsal.media.excerpt import ROUNDING
from avsal.media.planes import SUBSAMPLING
from avsal.media.source import Source
from avsal.models import Model

AREA_COLOUR, PERSON_COLOUR, SPEAKER_COLOUR = (255, 225, 60), (255, 255, 255), (110, 200, 255)  # RGB
RIM_COLOUR = (10, 20, 30)
LINE_WIDTH, TEXT_HEIGHT = 1 / 500, 1 / 50  # of the long side
_LEAST_TEXT_HEIGHT = 11  # pixels
_FRACTION_BITS = 4  # OpenCV takes corners in sixteenths of a pixel


class Annotation(NamedTuple):
    vertices: np.ndarray  # (n, 2) displayed pixels
    label: str
    colour: tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Annotations:
    """Those of a video's frames."""

    times: np.ndarray  # (frames,)
    areas: Sequence[tuple[str, Outlines]]
    people: dict[int, list[Annotation]]  # by frame

    def at(self, time: float) -> list[Annotation]:
        frame = _frame_at(self.times, time)
        areas = [Annotation(area.at(frame), name, AREA_COLOUR) for name, area in self.areas if area.is_there[frame]]
        return [*areas, *self.people.get(frame, ())]


def area_outlines(path: Path, source: Source, gaze: Gaze | None, context: Context) -> list[tuple[str, Outlines]]:
    """Each of the video's areas with its label, which says whose it is if it is not for all trials."""
    video, trials = Path(source.name).stem, gaze.trials if gaze else ()
    rows = read_areas(path, context)
    rows = for_videos(path, rows, [video], True, Context(listener=ignore)).rows  # others' rows are no fault
    labels = rows.reindex(columns=["area", *SELECTORS]).astype(object).fillna("")
    found = []
    for (name, *selectors), own in rows.groupby([labels[column] for column in labels], sort=False):
        whose = ", ".join(filter(None, selectors))
        for area in on_video(Assignment(path, name, own, pd.RangeIndex(len(trials))), trials, source, context):
            check_area(area, source, source.times, context)
            found.append((f"{name} ({whose})" if whose else name, Outlines.of(area.rows, source.times)))
    return found


def people_boxes(source: Source, model: Model, until: float, context: Context) -> dict[int, list[Annotation]]:
    """By frame. People are numbered as they appear, so even one frame needs all that comes before it."""
    found = defaultdict(list)
    for seen in takewhile(lambda seen: seen.time < until + ROUNDING, SpeakerTable(source, model, context)):
        corners = [(seen.left, seen.top), (seen.right, seen.top), (seen.right, seen.bottom), (seen.left, seen.bottom)]
        name = seen.person if isinstance(seen.person, str) else f"person {seen.person}"
        colour, state = (SPEAKER_COLOUR, " speaks") if seen.speaking else (PERSON_COLOUR, "")
        found[_frame_at(source.times, seen.time)].append(Annotation(np.array(corners), name + state, colour))
    return found


def _frame_at(times: np.ndarray, time: float) -> int:
    return min(int(times.searchsorted(time - ROUNDING)), len(times) - 1)


def draw_annotation(arrays: list[np.ndarray], annotation: Annotation, scale: np.ndarray, colours: Colours) -> None:
    """On the Y, U and V of a frame. `scale` is (2,): the first array's pixels in a displayed one."""
    vertices, long_side = annotation.vertices * scale, max(arrays[0].shape)
    rim, ink = colours.from_rgb(np.array([RIM_COLOUR, annotation.colour])).tolist()
    width = max(round(LINE_WIDTH * long_side), 1)
    for yuv, thickness in ((rim, width + 2), (ink, width)):
        for array, value, step in zip(arrays, yuv, SUBSAMPLING, strict=True):
            corners = np.round((vertices / step - 0.5) * 2**_FRACTION_BITS).astype(np.int32)
            cv2.polylines(array, [corners], True, value, max(thickness // step, 1), cv2.LINE_AA, _FRACTION_BITS)

    # The label stands on the highest corner, but stays on the picture.
    plate = _lettering(printable(annotation.label), max(round(TEXT_HEIGHT * long_side), _LEAST_TEXT_HEIGHT))
    room = np.subtract(arrays[0].shape, plate.shape)[::-1]
    is_on_picture = (vertices.max(0) > 0).all() and (vertices.min(0) < arrays[0].shape[::-1]).all()
    if not is_on_picture:
        return
    anchor = min(vertices.tolist(), key=lambda vertex: vertex[::-1])
    left, top = np.clip((anchor[0], anchor[1] - len(plate)), 0, np.maximum(room, 0)).astype(int)
    for array, paper, letters, step in zip(arrays, ink, rim, SUBSAMPLING, strict=True):
        own = plate[::step, ::step]
        place = array[top // step :, left // step :][: own.shape[0], : own.shape[1]]
        place[:] = (paper + (letters - paper) * own)[: place.shape[0], : place.shape[1]]


@lru_cache(maxsize=256)
def _lettering(text: str, height: int) -> np.ndarray:
    """(rows, columns) from 0 for paper to 1 for ink, with a margin."""
    font, margin = cv2.FontFace("sans"), height // 4
    _, _, width, _ = cv2.getTextSize((0, 0), text, (0, height), font, height)
    plate = np.zeros((height + 2 * margin, width + 2 * margin), np.uint8)
    cv2.putText(plate, text, (margin, height), (255,), font, height)
    return plate / 255
