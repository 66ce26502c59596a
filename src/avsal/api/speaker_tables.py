"""Who speaks when, as tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from avsal.core.files import PathLike, atomic_output, check_outputs, write_csv
from avsal.cues.notices import NO_FACES
from avsal.engine.runner import map_clips
from avsal.engine.sightings import ClipFaces, FaceJoiner, Sighting, Turn, TurnFinder, check_finds_speakers, clip_faces
from avsal.media.clip import Clip
from avsal.media.source import Source, Video, open_source
from avsal.models import DEFAULT_MODEL, Model, get_model

Progress = Callable[[float], None] | None


@dataclass(frozen=True)
class Speakers:
    """A stream of rows (time, face, left, top, right, bottom, speaking). Each pass analyses the video afresh."""

    source: Source
    model: Model
    threads: int | None

    def __iter__(self) -> Iterator[Sighting]:
        return self._rows(None)

    def turns(self, progress: Progress = None) -> list[Turn]:
        """(face, start, end) of each unbroken stretch of speech, in order of start."""
        finder = TurnFinder()
        for time, sightings in self._frames(progress):
            finder.add(time, sightings)
        return finder.finish()

    def save(self, path: PathLike, *, progress: Progress = None) -> Path:
        """Write the rows as .csv, or the turns as .rttm."""
        path = Path(path)
        check_outputs([(path, ".csv .rttm")], self.source.inputs)
        if path.suffix.lower() == ".csv":
            write_csv(path, Sighting._fields, self._rows(progress))
            return path
        name = "_".join(Path(self.source.name).stem.split())  # RTTM's fields are separated by spaces
        lines = (
            f"SPEAKER {name} 1 {start:.3f} {end - start:.3f} <NA> <NA> face_{face} <NA> <NA>\n"
            for face, start, end in self.turns(progress)
        )
        with atomic_output(path) as temporary:
            temporary.write_text("".join(lines), "utf-8", errors="replace")
        return path

    def _clip_faces(self, clip: Clip) -> ClipFaces:
        faces = clip_faces(self.model, clip)
        if not len(faces.boxes):
            clip.remarks.add(NO_FACES)
        return faces

    def _rows(self, progress: Progress) -> Iterator[Sighting]:
        return (sighting for _, sightings in self._frames(progress) for sighting in sightings)

    def _frames(self, progress: Progress) -> Iterator[tuple[float, list[Sighting]]]:
        joiner = FaceJoiner()
        for span, faces in map_clips(self.source, self._clip_faces, threads=self.threads):
            yield from joiner.add(span, faces)
            if progress:
                progress(span.times[-1] - self.source.info.start)


def speakers(
    video: Video | Source, model: str | Model = DEFAULT_MODEL, *, threads: int | None = None, **inputs: Any
) -> Speakers:
    """Find the faces and who speaks: by lip synchrony with "full", or by the paper's method with "conversation".

    `inputs` are `predict`'s options for the video and its sound.
    """
    chosen = get_model(model)
    check_finds_speakers(chosen)
    return Speakers(open_source(video, **inputs), chosen, threads)
