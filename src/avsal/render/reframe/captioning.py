"""Captions to burn in: which they are, and where each goes so that it hides no face and no app hides it.

Every constant here is chosen.
"""

import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.media.excerpt import ROUNDING
from avsal.media.fonts import Font, choose_fonts, visible_letters
from avsal.media.geometry import Shape
from avsal.media.lettering import Caption, Lettering, with_caption
from avsal.media.planes import Planes
from avsal.media.read.subtitle_files import Cue, read_cues
from avsal.media.source import Source
from avsal.media.write.subtitles import one_at_a_time, track_cues
from avsal.render.reframe.boxes import intersection, sizes, with_corners
from avsal.render.reframe.composition import head_boxes
from avsal.render.reframe.crop_path import CropPath
from avsal.render.reframe.framing import pane_places
from avsal.render.reframe.subjects import Subjects
from avsal.render.reframe.widening import LEAST_TEXT

# Shares of the height between which captions stay. Phone apps cover the top and the bottom of a tall video.
TALL_SAFE_AREA, WIDE_SAFE_AREA = (0.1, 0.8), (0.05, 0.92)
PLACES = 60  # that are tried, from top to bottom
# Of hiding each, for an area as large as the caption.
FACE_COST, TEXT_COST, SLIDE_COST, HAIR_COST = 10.0, 0.3, 0.1, 0.05
CLEARANCE = 0.01  # of the height, kept around a caption
DISTANCE_COST = 0.005  # for each height of the output from the usual place
MOVE_COST = 0.02  # of leaving the place of the caption before, within a shot
_FILE_ENDING = re.compile(r"(\.[\w-]+)*\.(srt|vtt)", re.IGNORECASE)
_WRAPPING = re.compile(r"\n(?![-\N{EN DASH}\N{EM DASH}]|>>)")  # a line that starts with a dash is another speaker's
_UNSPACED_WRAPPING = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uff65])\n(?=[\u3000-\u9fff])")  # in Chinese and Japanese


@dataclass(frozen=True)
class Captions:
    """Cues on the container's clock, of which none overlap, with the fonts that they need."""

    name: str  # for messages
    cues: list[Cue]
    fonts: list[Font]


def caption_track(given: PathLike | int | None) -> int | None:
    """The number of a subtitle track, counted from 1, if that is what is given."""
    return int(given) if isinstance(given, int | str) and re.fullmatch(r"-?\d+", str(given)) else None


def is_file_ending(given: PathLike | int) -> bool:
    """Such as ".en.srt", which stands for the file of the video's name with that ending."""
    return bool(_FILE_ENDING.fullmatch(str(given)))


def caption_file(given: PathLike | int | None, source: Source) -> Path | None:
    if given is None or caption_track(given) is not None:
        return None
    return (
        source.path.with_name(source.path.stem + str(given))
        if source.path and is_file_ending(given)
        else Path(str(given))
    )


def open_captions(given: PathLike | int, source: Source) -> Captions:
    """Those that show in the excerpt. Any fault in them is found here, before the long work."""
    if (track := caption_track(given)) is not None:
        name, cues = f"{source.name}, subtitle track {track}", track_cues(source, track)
    else:
        file, origin = caption_file(given, source), source.info.start
        assert file is not None
        name, cues = str(file), [Cue(origin + start, origin + stop, text) for start, stop, text in read_cues(file)]
        if cues[0].start >= origin + (source.duration or math.inf):
            raise AvsalError(f"{file}: its first caption comes after the video's end; time them from the video's start")
    tidied = (cue._replace(text=_unwrapped(cue.text)) for cue in cues)
    shown = [cue for cue in one_at_a_time(tidied) if cue.stop > source.start and cue.start < source.excerpt.end]
    return Captions(name, shown, choose_fonts([cue.text for cue in shown], name))


def _unwrapped(text: str) -> str:
    """Without the line breaks that were made for a wide picture, and without control characters."""
    if not visible_letters(text):
        return ""
    text = "".join(" " if unicodedata.category(letter) == "Cc" and letter != "\n" else letter for letter in text)
    lines = re.sub(r" *\n *", "\n", unicodedata.normalize("NFC", text).strip())
    return re.sub(" +", " ", _WRAPPING.sub(" ", _UNSPACED_WRAPPING.sub("", lines)))


class Captioner:
    """Takes the output's frames in order. A caption keeps its place until it ends, or the shot does."""

    def __init__(self, captions: Captions, crops: CropPath, shots: Sequence[Subjects], shape: Shape) -> None:
        self._cues, self._crops, self._shots, self._shape = captions.cues, crops, shots, shape
        self._lettering = Lettering([cue.text for cue in captions.cues], captions.fonts, shape, captions.name)
        self._cue: Cue | None = None
        self._shot: Subjects | None = None
        self._bottom, self._corner = 0.0, np.zeros(2, int)  # of the caption that was last placed

    def __call__(self, planes: Planes) -> Planes:
        time = planes.time + ROUNDING
        number = bisect_right(self._cues, time, key=lambda cue: cue.start) - 1
        if number < 0 or time >= self._cues[number].stop:
            return planes
        cue = self._cues[number]
        shot = self._shots[max(bisect_right(self._shots, time, key=lambda shot: shot.times[0]) - 1, 0)]
        if cue is not self._cue:
            self._caption = self._lettering.draw(cue.text)
        if cue is not self._cue or shot is not self._shot:
            self._place(self._caption, shot, time, cue.stop)
        self._cue, self._shot = cue, shot
        return with_caption(planes, self._caption, self._corner)

    def _place(self, caption: Caption, shot: Subjects, start: float, stop: float) -> None:
        """Low in the safe area, or where two panes meet; or else as near to that as hides the least."""
        (height, width), (caption_width, caption_height) = self._shape, caption.size
        highest, lowest = height * np.array(TALL_SAFE_AREA if height > width else WIDE_SAFE_AREA)
        seams = pane_places(self._crops.boxes[self._crops.rows_at(start)], self._shape)[1:, 1]
        lowest = min([lowest, *seams[seams > lowest]])
        usual = next((seam + caption_height / 2 for seam in seams if highest < seam < lowest), lowest)
        before = [self._bottom] if shot is self._shot else []
        bottoms = np.array([*before, usual, *np.linspace(highest, lowest, PLACES)]).clip(
            highest + caption_height, lowest
        )

        left, margin = (width - caption_width) // 2, CLEARANCE * height
        places = np.array(
            [[left, bottom - caption_height - margin, width - left, bottom + margin] for bottom in bottoms]
        )
        obstacles, weights = self._obstacles(shot, start, stop)
        hidden = sizes(intersection(places[:, None], obstacles)).prod(-1) @ weights / caption.size.prod()
        costs = hidden + DISTANCE_COST * np.abs(bottoms - usual) / height
        costs[: len(before)] -= MOVE_COST
        self._bottom = bottoms[costs.argmin()]
        self._corner = np.array([left, max(self._bottom - caption_height, 0)], int) // 2 * 2

    def _obstacles(self, shot: Subjects, start: float, stop: float) -> tuple[np.ndarray, np.ndarray]:
        """The boxes in the output of the faces, heads and text between two times, and the cost of hiding each."""
        step_times = shot.times[shot.step_frames]
        first = max(int(np.searchsorted(step_times, start, "right")) - 1, 0)
        steps = range(first, max(int(np.searchsorted(step_times, stop)), first + 1))
        found, weights = [np.zeros((0, 4))], [np.zeros(0)]
        for step in steps:
            faces = shot.faces.where(np.arange(*np.searchsorted(shot.faces.steps, (step, step + 1))))
            texts = np.nan_to_num([shot.writing.text[step], shot.writing.subtitle[step]])
            things = np.vstack([faces.boxes, head_boxes(faces), texts])
            face_costs = np.where(faces.is_scenery, HAIR_COST, FACE_COST)
            costs = np.concatenate([face_costs, [HAIR_COST] * len(face_costs), [TEXT_COST] * len(texts)])
            boxes = self._crops.boxes[self._crops.rows_at(step_times[step])]
            places = pane_places(boxes, self._shape)
            found += [_in_output(things, box, place) for box, place in zip(boxes, places, strict=True)]
            weights += [costs] * len(boxes)
            if shot.writing.length[step] >= LEAST_TEXT:  # a slide is always in the first pane
                found.append(_in_output(shot.writing.slide[[step]], boxes[0], places[0]))
                weights.append(np.array([SLIDE_COST]))
        return np.vstack(found), np.concatenate(weights) / len(steps)


def _in_output(things: np.ndarray, box: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Where a pane, which shows the path's `box` at `place`, shows (things, 4) of the picture."""
    shown = intersection(things, with_corners(box)).reshape(-1, 2, 2)
    return ((shown - box[:2]) * sizes(place) / box[2:] + place[:2]).reshape(-1, 4)
