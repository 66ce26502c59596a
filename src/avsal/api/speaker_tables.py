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
from avsal.engine.face_detections import Face, FaceDetection, Turn, TurnFinder
from avsal.engine.runner import Answers, run
from avsal.media.face_table import COLUMNS, LANDMARKS
from avsal.media.source import Inputs, Source, Video, open_source
from avsal.models import DEFAULT_MODEL, Model, ModelLike, Request, get_model


@dataclass(frozen=True)
class Speakers:
    """A stream of rows (time, face, left, top, right, bottom, speaking). Each pass analyses the video afresh.

    Each row also has `eyes_x` and `eyes_y`, the point between the eyes, and `mouth_x` and `mouth_y`.
    Times are seconds on the container's clock, and positions are displayed pixels.
    """

    source: Source
    model: Model
    context: Context

    def __iter__(self) -> Iterator[FaceDetection]:
        return self._rows(None)

    def turns(self, progress: Progress | None = None) -> list[Turn]:
        """(face, start, end) of each unbroken stretch of speech, in order of start."""
        finder = TurnFinder()
        for time, detections in self._frames(progress):
            finder.add(time, detections)
        return finder.finish()

    def save(self, path: PathLike, *, progress: Progress | None = None) -> Path:
        """Write the rows as .csv, or the turns as .rttm. `progress` is told the seconds done."""
        path = Path(path)
        check_outputs([(path, ".csv .rttm")], self.source.inputs)
        if path.suffix.lower() == ".csv":
            write_rows(path, COLUMNS + LANDMARKS, (row + row.landmarks for row in self._rows(progress)))
        else:
            lines = [self._rttm_line(turn) for turn in self.turns(progress)]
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
        for segment in run(self.source, self._analyse, self.context, progress):
            yield from zip(segment.times.tolist(), segment.only.detections or (), strict=True)


def speakers(
    video: Video | Source, model: ModelLike = DEFAULT_MODEL, *, threads: int | None = None, **inputs: Unpack[Inputs]
) -> Speakers:
    """Find the faces and who speaks: by lip synchrony with "full", or by the paper's method with "conversation".

    The arguments are as in `predict`.
    """
    chosen = get_model(model)
    if not chosen.finds_speakers:
        raise AvsalError(f"{chosen.name}: does not find speakers; choose full or conversation")
    return Speakers(open_source(video, **inputs), chosen, Context.of(threads))


def _label(face: Face) -> str:
    return f"face_{face}" if isinstance(face, int) else _one_word(face)


def _one_word(text: str) -> str:
    """RTTM's fields are separated by spaces."""
    return "_".join(text.split())
