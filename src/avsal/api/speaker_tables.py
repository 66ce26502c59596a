"""Who speaks when, as tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from avsal.clips.clip import Clip
from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.outputs import atomic_output, check_outputs
from avsal.core.tables import write_rows
from avsal.engine.analysis import ask
from avsal.engine.face_detections import FaceDetection, Person, Turn, TurnFinder
from avsal.engine.runner import Answers, run, tell_if_numbered_afresh
from avsal.engine.stitcher import Segment
from avsal.media.face_table import COLUMNS, LANDMARKS
from avsal.media.source import Inputs, Source, Video, open_source
from avsal.models import DEFAULT_MODEL, Model, ModelLike, Request, get_model
from avsal.people.sheet import draw_sheet


@dataclass(frozen=True)
class SpeakerTable:
    """A stream of rows (time, face, left, top, right, bottom, speaking). Each pass analyses the video afresh.

    Each row also has `person`; `facing`; `eyes_x` and `eyes_y`, the point between the eyes; and `mouth_x` and
    `mouth_y`. Times are seconds on the container's clock, and positions are displayed pixels.
    """

    source: Source
    model: Model
    context: Context

    def __iter__(self) -> Iterator[FaceDetection]:
        return self._rows(None)

    def turns(self, progress: Progress | None = None, *, by_person: bool = False) -> list[Turn]:
        """(face, start, end) of each unbroken stretch of speech, in order of start; or (person, start, end)."""
        finder = TurnFinder(by_person=by_person)
        for time, detections in self._frames(progress):
            finder.add(time, detections)
        return finder.finish()

    def save(self, path: PathLike, *, progress: Progress | None = None) -> Path:
        """Write rows as .csv, turns as .rttm, or a sheet of people as .png. `progress` is told the seconds done."""
        path = Path(path)
        check_outputs([(path, ".csv .rttm .png")], self.source.inputs)
        if path.suffix.lower() == ".csv":
            rows = ((*row, *row.landmarks, row.person, row.facing) for row in self._rows(progress))
            write_rows(path, (*COLUMNS, *LANDMARKS, "person", "facing"), rows)
        elif path.suffix.lower() == ".png":
            sheet = draw_sheet(portrait for segment in self._segments(progress) for portrait in segment.only.portraits)
            with atomic_output(path) as temporary:
                temporary.write_bytes(sheet)
        else:
            lines = [self._rttm_line(turn) for turn in self.turns(progress, by_person=True)]
            with atomic_output(path) as temporary:
                temporary.write_text("".join(lines), "utf-8", errors="replace")
        return path

    def _rttm_line(self, turn: Turn) -> str:
        """Times count from the file's start, as they do in any diarization of its sound."""
        recording, start = _one_word(Path(self.source.name).stem), max(turn.start - self.source.info.start, 0)
        return (
            f"SPEAKER {recording} 1 {start:.3f} {turn.end - turn.start:.3f} <NA> <NA> {_label(turn.face)} <NA> <NA>\n"
        )

    def _analyse(self, clip: Clip) -> Answers:
        return {self.model.name: ask(self.model, clip, Request(tracks=True))}

    def _rows(self, progress: Progress | None) -> Iterator[FaceDetection]:
        return (detection for _, detections in self._frames(progress) for detection in detections)

    def _frames(self, progress: Progress | None) -> Iterator[tuple[float, list[FaceDetection]]]:
        for segment in self._segments(progress):
            yield from zip(segment.times.tolist(), segment.only.detections or (), strict=True)

    def _segments(self, progress: Progress | None) -> Iterator[Segment]:
        tell_if_numbered_afresh(self.source, self.context)
        return run(self.source, self._analyse, self.context, progress)


def speakers(
    video: Video | Source, model: ModelLike = DEFAULT_MODEL, *, threads: int | None = None, **inputs: Unpack[Inputs]
) -> SpeakerTable:
    """Find the faces and who speaks: by lip synchrony with "full", or by the paper's method with "conversation".

    The arguments are as in `predict`.
    """
    chosen = get_model(model)
    if not chosen.finds_speakers:
        raise AvsalError(f"{chosen.name}: does not find speakers; choose full or conversation")
    return SpeakerTable(open_source(video, **inputs), chosen, Context.of(threads))


def _label(person: Person) -> str:
    return f"person_{person}" if isinstance(person, int) else _one_word(person)


def _one_word(text: str) -> str:
    """RTTM's fields are separated by spaces."""
    return "_".join(text.split())
