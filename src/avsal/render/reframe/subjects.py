"""What there is to frame in each shot of a film: attention, faces, turns of speech and text."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.context import Context, Progress
from avsal.core.maps import Shape, nearest_keys, resample, unit_mass
from avsal.cues.faces import face_tracks, given_speakers
from avsal.cues.notices import NO_FACES
from avsal.engine.analysis import as_densities, ask
from avsal.engine.face_detections import Turn, TurnFinder
from avsal.engine.runner import Answers, check_faces_are_used, run
from avsal.engine.stitcher import Segment
from avsal.media.bars import ShotLight
from avsal.media.geometry import CELL
from avsal.media.source import Source
from avsal.models import ClipFaces, ClipResult, Model, Request
from avsal.models.parameters import fitted
from avsal.render.reframe.camera import step_of
from avsal.shot_detection.transitions import Transition
from avsal.store.pairing import paired
from avsal.store.saliency import Saliency
from avsal.vision.text import text_lines

SHARPNESS = 1.5  # the power of the maps: a crop is composed around peaks, not around the haze between them
BLANK = 4.0  # the standard deviation of luma in a frame that shows nothing
TEXT_WEIGHTS = fitted("text")["weights"]
TEXT_RATE = 0.7  # frames a second that are searched for text
CAPTION_TOP = 0.72  # of the height; text below is a caption, a subtitle or a ticker, and not what the shot is of
PLAIN_GROUND = 0.85  # the share of a title card that is of one tone; there, even low text is the subject


class FaceRows(NamedTuple):
    """A row for each face at each step."""

    steps: np.ndarray
    names: np.ndarray  # as in `Turn.face`
    boxes: np.ndarray  # (rows, 4): left, top, right and bottom, from forehead to chin
    shares: np.ndarray  # of the attention, on and around the face


@dataclass(frozen=True)
class Subjects:
    """All that planning keeps of a shot: under a kilobyte for each of the camera's steps. Places are in pixels."""

    times: np.ndarray  # of every frame
    transition: Transition
    opens_blank: bool  # as in the middle of a fade, where nothing can be seen to jump
    attention: list[np.ndarray]  # (steps, map columns) and (steps, map rows); each step sums to 1
    faces: FaceRows
    turns: list[Turn]
    text: np.ndarray  # (steps, 5): its lines' total length in picture widths, and the box around them
    light: ShotLight

    @property
    def steps(self) -> int:
        return len(self.text)


class _Frame(NamedTuple):
    segment: Segment
    row: int

    @property
    def map(self) -> np.ndarray:
        assert self.segment.only.maps is not None
        return self.segment.only.maps[self.row]


def find_subjects(
    source: Source, guide: Model | Saliency, context: Context, progress: Progress | None, *, with_text: bool
) -> list[Subjects]:
    """Each shot's, by a model's attention or by stored maps."""
    model = None if isinstance(guide, Saliency) else guide
    if model:
        check_faces_are_used(source, [model], context)
    segments = run(source, partial(_analyse, model, with_text), context, progress)
    frames = (_Frame(segment, index) for segment in segments for index in range(len(segment.times)))
    mapped = paired(frames, guide, source) if isinstance(guide, Saliency) else ((one, one.map) for one in frames)
    return [_gather(shot, source) for _, shot in groupby(mapped, lambda pair: pair[0].segment.shot_start)]


def _analyse(model: Model | None, with_text: bool, clip: Clip) -> Answers:
    frames = len(clip.times)
    series = {
        "lit": np.broadcast_to(clip.lit, (frames, *clip.whole_shape)),
        "contrast": np.full(frames, clip.grey[0].std()),
        "text": _text(clip) if with_text else np.zeros((frames, 5)),
    }

    def with_series(clip: Clip, result: ClipResult) -> ClipResult:
        notices = result.notices - {NO_FACES}  # many a film has none
        return replace(as_densities(clip, result), series=series, notices=notices)

    if model:
        return {"subjects": ask(model, clip, Request(maps=True, tracks=model.finds_speakers, lag=False), with_series)}
    tracks, given = face_tracks(clip), given_speakers(clip)
    speaking = np.zeros_like(tracks.present) if given is None else given
    return {"subjects": ClipResult(tracks=ClipFaces.of(clip, tracks, speaking), series=series)}


def _text(clip: Clip) -> np.ndarray:
    """`Subjects.text` for each frame, from a few of them."""
    keys = clip.key_frames(TEXT_RATE)
    found = np.zeros((len(keys), 5))
    for row, key in zip(found, keys, strict=True):
        luma = clip.luma(key)
        lines = text_lines(luma, TEXT_WEIGHTS)
        is_card = np.mean(np.abs(clip.grey[key] - np.median(clip.grey[key])) < BLANK) > PLAIN_GROUND
        shown = lines if is_card else lines[lines[:, 1] < CAPTION_TOP * len(luma)]
        if len(shown):
            corners = np.array([lines[:, :2].min(0), lines[:, 2:].max(0)])
            row[:] = np.sum(shown[:, 2] - shown[:, 0]) / luma.shape[1], *clip.to_display(corners / CELL).ravel()
    return found[nearest_keys(clip.times[keys], clip.times)]


def _gather(frames: Iterable[tuple[_Frame, np.ndarray | None]], source: Source) -> Subjects:
    """From one shot's frames and their maps. Each of the camera's steps keeps what its first frame shows."""
    times: list[float] = []
    profiles: list[tuple[np.ndarray, np.ndarray]] = []
    faces, text, turns, lit = [], [], TurnFinder(), np.array(False)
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
            density = _sharpened(attention, source.map_shape)
            profiles.append((density.sum(0).astype(np.float16), density.sum(1).astype(np.float16)))
            text.append(result.series["text"][row].copy())
            for seen in detections:
                box = seen.left, seen.top, seen.right, seen.bottom
                faces.append((step, seen.face, *box, _share_around(np.array(box), density, source)))
    steps, names, *sides, shares = np.array(faces, object).reshape(-1, 7).T
    return Subjects(
        times=np.array(times),
        transition=transition,
        opens_blank=opens_blank,
        attention=[np.array(along) for along in zip(*profiles, strict=True)],
        faces=FaceRows(steps.astype(int), names.copy(), np.column_stack(sides).astype(float), shares.astype(float)),
        turns=turns.finish(),
        text=np.array(text),
        light=ShotLight(lit, len(times)),
    )


def _sharpened(attention: np.ndarray | None, shape: Shape) -> np.ndarray:
    """A density of `shape`, which is uniform for a frame without a map."""
    return unit_mass(np.ones(shape, np.float32) if attention is None else resample(attention, shape) ** SHARPNESS)


def _share_around(box: np.ndarray, density: np.ndarray, source: Source) -> float:
    cells = box.reshape(2, 2) * density.shape[::-1] / (source.width, source.height)
    margin = (cells[1] - cells[0]) / 4 + 1
    (left, top), (right, bottom) = (cells + [-margin, margin]).round().clip(0).astype(int)
    return float(density[top:bottom, left:right].sum())
