"""What there is to frame in each shot of a film: attention, faces, turns of speech and text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.context import Context, Progress
from avsal.core.maps import nearest_keys, resample, unit_mass
from avsal.cues.faces import face_tracks, given_speakers
from avsal.cues.notices import NO_FACES
from avsal.engine.analysis import as_densities, ask
from avsal.engine.face_detections import Face, Turn, TurnFinder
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


class Faces(NamedTuple):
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
    faces: Faces
    turns: list[Turn]
    text: np.ndarray  # (steps, 5): its lines' total length in picture widths, and the box around them
    light: ShotLight

    @property
    def steps(self) -> int:
        return len(self.text)


class _Frame(NamedTuple):
    segment: Segment
    row: int


def find_subjects(
    source: Source, guide: Model | Saliency, context: Context, progress: Progress | None, *, with_text: bool
) -> list[Subjects]:
    """Each shot's, by a model's attention or by stored maps."""
    model = None if isinstance(guide, Saliency) else guide
    if model:
        check_faces_are_used(source, [model], context)
    segments = run(source, partial(_analyse, model, with_text), context, progress)
    frames = (_Frame(segment, index) for segment in segments for index in range(len(segment.times)))
    shots: list[Subjects] = []
    shot = None
    for frame, one in paired(frames, guide, source) if isinstance(guide, Saliency) else _with_own_maps(frames):
        if shot is None or (frame.row == 0 and frame.segment.starts_shot):
            shots += [shot.finish()] if shot else []
            shot = _Gatherer(source, frame.segment.transition, bool(frame.segment.only.series["contrast"][0] < BLANK))
        shot.add(frame, one)
    return [*shots, shot.finish()] if shot else shots


def _with_own_maps(frames: Iterable[_Frame]) -> Iterator[tuple[_Frame, np.ndarray | None]]:
    for frame in frames:
        assert frame.segment.only.maps is not None
        yield frame, frame.segment.only.maps[frame.row]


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


@dataclass
class _Gatherer:
    """Takes a shot's frames in order, and keeps what the first one of each step shows."""

    source: Source
    transition: Transition
    opens_blank: bool
    times: list[float] = field(default_factory=list)
    profiles: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    faces: list[tuple[int, Face, float, float, float, float, float]] = field(default_factory=list)
    text: list[np.ndarray] = field(default_factory=list)
    turns: TurnFinder = field(default_factory=TurnFinder)
    lit: np.ndarray = field(default_factory=lambda: np.array(False))

    def add(self, frame: _Frame, attention: np.ndarray | None) -> None:
        result, time = frame.segment.only, float(frame.segment.times[frame.row])
        detections = result.detections[frame.row] if result.detections else []
        self.times.append(time)
        self.turns.add(time, detections)
        if frame.row == 0:
            self.lit = self.lit | result.series["lit"][-1]
        due = int(step_of(np.array(time - self.times[0]))) + 1 - len(self.profiles)
        if due <= 0:
            return
        shape = self.source.map_shape
        attention = np.ones(shape, np.float32) if attention is None else resample(attention, shape)
        density = unit_mass(attention**SHARPNESS)
        profile = density.sum(0).astype(np.float16), density.sum(1).astype(np.float16)
        faces = [(seen.face, *seen[2:6], self._share(density, np.array(seen[2:6]))) for seen in detections]
        for _ in range(due):  # more than once where frames are sparser than steps
            self.faces += [(len(self.profiles), *face) for face in faces]  # type: ignore[misc]
            self.profiles.append(profile)
            self.text.append(result.series["text"][frame.row].copy())

    def _share(self, density: np.ndarray, box: np.ndarray) -> float:
        cells = box.reshape(2, 2) * density.shape[::-1] / (self.source.width, self.source.height)
        margin = (cells[1] - cells[0]) / 4 + 1
        (left, top), (right, bottom) = (cells + [-margin, margin]).round().clip(0).astype(int)
        return float(density[top:bottom, left:right].sum())

    def finish(self) -> Subjects:
        rows = np.array(self.faces, object).reshape(-1, 7)
        faces = Faces(rows[:, 0].astype(int), rows[:, 1].copy(), rows[:, 2:6].astype(float), rows[:, 6].astype(float))
        return Subjects(
            times=np.array(self.times),
            transition=self.transition,
            opens_blank=self.opens_blank,
            attention=[np.array(along) for along in zip(*self.profiles, strict=True)],
            faces=faces,
            turns=self.turns.finish(),
            text=np.array(self.text),
            light=ShotLight(self.lit, len(self.times)),
        )
