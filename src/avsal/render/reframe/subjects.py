"""What there is to frame in each shot of a film: attention, faces, turns of speech and text."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.context import Context, Progress
from avsal.core.maps import Shape, resample, unit_mass
from avsal.cues.faces import face_tracks, given_speakers
from avsal.cues.notices import NO_FACES
from avsal.engine.analysis import as_densities, ask
from avsal.engine.face_detections import FaceDetection, Turn, TurnFinder
from avsal.engine.runner import Answers, check_faces_are_used, run
from avsal.engine.stitcher import Segment
from avsal.media.bars import ShotLight
from avsal.media.source import Source
from avsal.models import ClipFaces, ClipResult, Model, Request
from avsal.render.reframe.boxes import centres, contains, sizes
from avsal.render.reframe.camera import step_of
from avsal.render.reframe.graphics import BLANK, NO_BOX, TEXT_RATE, Writing, clip_edges, find_tiles, find_writing
from avsal.render.reframe.photographs import find_photographs, without_photographs
from avsal.shot_detection.transitions import Transition
from avsal.store.pairing import paired
from avsal.store.saliency import Saliency

SHARPNESS = 1.5  # the power of the maps: a crop is composed around peaks, not around the haze between them
PROFILE_OFFSET = 0.2  # widths of a face by which its eyes and mouth lie off its middle, when it is seen from the side


class FaceRows(NamedTuple):
    """A row for each face at each step, in order of step."""

    steps: np.ndarray
    names: np.ndarray  # as in `Turn.face`
    people: np.ndarray
    boxes: np.ndarray  # (rows, 4): left, top, right and bottom, from forehead to chin
    shares: np.ndarray  # of the attention, on and around the face
    looks: np.ndarray  # from -1, to the left of the picture, to 1
    tiles: np.ndarray  # (rows, 4): its part of a split screen, or `NO_BOX`
    is_scenery: np.ndarray  # a photograph, or the back of a head

    def where(self, rows: np.ndarray) -> FaceRows:
        return FaceRows(*(column[rows] for column in self))


@dataclass(frozen=True)
class Subjects:
    """All that planning keeps of a shot: about a kilobyte for each of the camera's steps. Places are in pixels."""

    times: np.ndarray  # of every frame
    transition: Transition
    opens_blank: bool  # as in the middle of a fade, where nothing can be seen to jump
    attention: list[np.ndarray]  # (steps, map columns) and (steps, map rows); each step sums to 1
    faces: FaceRows
    turns: list[Turn]
    writing: Writing  # at each step
    light: ShotLight

    @property
    def steps(self) -> int:
        return len(self.writing.length)

    @property
    def step_frames(self) -> np.ndarray:
        """(steps,) the frame that each step describes."""
        return np.searchsorted(step_of(self.times - self.times[0]), np.arange(self.steps)).clip(0, len(self.times) - 1)


class _Setting(NamedTuple):
    """What is found once for a clip. It goes around the stitcher, which would blend two clips' boxes."""

    start: float
    key_times: np.ndarray
    writing: list[Writing]  # at each of those
    tiles: np.ndarray
    photographs: np.ndarray


class _Frame(NamedTuple):
    segment: Segment
    row: int

    @property
    def map(self) -> np.ndarray | None:
        maps = self.segment.only.maps
        return None if maps is None else maps[self.row]


def find_subjects(
    source: Source, guide: Model | Saliency | None, context: Context, progress: Progress | None = None
) -> list[Subjects]:
    """Each shot's, by a model's attention or by stored maps. With neither, attention is even."""
    model = None if isinstance(guide, Saliency) else guide
    if model:
        check_faces_are_used(source, [model], context)
    settings: list[_Setting] = []
    segments = run(source, partial(_analyse, model, settings), context, progress)
    frames = (_Frame(segment, index) for segment in segments for index in range(len(segment.times)))
    mapped = paired(frames, guide, source) if isinstance(guide, Saliency) else ((one, one.map) for one in frames)
    return [_gather(shot, settings, source) for _, shot in groupby(mapped, lambda pair: pair[0].segment.shot_start)]


def _analyse(model: Model | None, settings: list[_Setting], clip: Clip) -> Answers:
    """The answer, which is called for clips in order, adds to `settings`."""
    frames, keys, edges = len(clip.times), clip.key_frames(TEXT_RATE), clip_edges(clip)
    writing = [find_writing(clip, key, edges) for key in keys]
    series = {
        "lit": np.broadcast_to(clip.lit, (frames, *clip.whole_shape)),
        "contrast": np.full(frames, clip.grey[0].std()),
    }

    def finish(clip: Clip, result: ClipResult) -> ClipResult:
        result = as_densities(clip, result)
        tiles = photographs = np.zeros((0, 4))
        if result.tracks:
            tiles = find_tiles(clip, result.tracks, edges, Writing.of(writing))
            photographs = find_photographs(clip, result.tracks)
        settings.append(_Setting(clip.span.shown_times[0], clip.times[keys], writing, tiles, photographs))
        maps = None if result.maps is None else without_photographs(clip, result.maps, photographs)
        return replace(result, maps=maps, series=series, notices=result.notices - {NO_FACES})  # many a film has none

    if model:
        return {"subjects": ask(model, clip, Request(maps=True, tracks=model.finds_speakers, lag=False), finish)}
    tracks, given = face_tracks(clip), given_speakers(clip)
    speaking = np.zeros_like(tracks.present) if given is None else given
    return {"subjects": partial(finish, clip, ClipResult(tracks=ClipFaces.of(clip, tracks, speaking)))}


def _gather(frames: Iterable[tuple[_Frame, np.ndarray | None]], settings: list[_Setting], source: Source) -> Subjects:
    """From one shot's frames and their maps. Each of the camera's steps keeps what its first frame shows."""
    times: list[float] = []
    profiles: list[tuple[np.ndarray, np.ndarray]] = []
    faces, writing, turns, lit = [], [], TurnFinder(), np.array(False)
    for (segment, row), attention in frames:
        result, time = segment.only, float(segment.times[row])
        detections = result.detections[row] if result.detections else []
        if not times:
            transition, opens_blank = segment.transition, bool(result.series["contrast"][0] < BLANK)
        if row == 0:
            lit = lit | result.series["lit"][-1]
        times.append(time)
        turns.add(time, detections)
        # There are several where frames are sparser than steps.
        for step in range(len(profiles), int(step_of(np.array(time - times[0]))) + 1):
            setting = settings[bisect_right(settings, time, key=lambda setting: setting.start) - 1]
            density = _sharpened(attention, source.map_shape)
            profiles.append((density.sum(0).astype(np.float16), density.sum(1).astype(np.float16)))
            writing.append(setting.writing[np.abs(setting.key_times - time).argmin()])
            faces += [_face_row(step, seen, density, setting, source) for seen in detections]
    return Subjects(
        times=np.array(times),
        transition=transition,
        opens_blank=opens_blank,
        attention=[np.array(along) for along in zip(*profiles, strict=True)],
        faces=_as_columns(faces),
        turns=turns.finish(),
        writing=Writing.of(writing),
        light=ShotLight(lit, len(times)),
    )


def _face_row(step: int, seen: FaceDetection, density: np.ndarray, setting: _Setting, source: Source) -> tuple:
    box = np.array([seen.left, seen.top, seen.right, seen.bottom])
    centre = centres(box)
    offset = ((seen.eyes_x + seen.mouth_x) / 2 - centre[0]) / max(seen.right - seen.left, 1)
    look = np.nan_to_num(offset / PROFILE_OFFSET).clip(-1, 1)
    tile = min(setting.tiles[contains(setting.tiles, centre)], key=lambda tile: sizes(tile).prod(), default=NO_BOX)
    is_scenery = seen.facing == "back" or contains(setting.photographs, centre).any()
    return step, seen.face, seen.person, box, _share_around(box, density, source), look, tile, is_scenery


def _as_columns(rows: list[tuple]) -> FaceRows:
    columns = zip(*rows, strict=True) if rows else [()] * len(FaceRows._fields)
    steps, names, people, boxes, shares, looks, tiles, is_scenery = columns
    return FaceRows(
        steps=np.array(steps, int),
        names=np.array(names, object),
        people=np.array(people, object),
        boxes=np.reshape(boxes, (-1, 4)),
        shares=np.array(shares),
        looks=np.array(looks),
        tiles=np.reshape(tiles, (-1, 4)),
        is_scenery=np.array(is_scenery, bool),
    )


def _sharpened(attention: np.ndarray | None, shape: Shape) -> np.ndarray:
    """A density of `shape`, which is uniform for a frame without a map."""
    return unit_mass(np.ones(shape, np.float32) if attention is None else resample(attention, shape) ** SHARPNESS)


def _share_around(box: np.ndarray, density: np.ndarray, source: Source) -> float:
    cells = box.reshape(2, 2) * density.shape[::-1] / (source.width, source.height)
    margin = (cells[1] - cells[0]) / 4 + 1
    (left, top), (right, bottom) = (cells + [-margin, margin]).round().clip(0).astype(int)
    return float(density[top:bottom, left:right].sum())
