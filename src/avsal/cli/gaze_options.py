"""The gaze options that several commands share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from avsal.core.errors import AvsalError
from avsal.core.files import expand_patterns
from avsal.gaze import Reading
from avsal.gaze.reading import TABLE_ENDINGS

if TYPE_CHECKING:
    from avsal.gaze import Gaze
    from avsal.media.source import Source, Video


@Parameter(name="*", group="Gaze", negative=(), show_default=False)
@dataclass(frozen=True, kw_only=True)
class GazeOptions:
    """A command takes these as one parameter: `gaze: GazeOptions = NO_GAZE`."""

    files: Annotated[tuple[Path, ...], Parameter(name="--gaze", consume_multiple=True)] = ()
    "Gaze tables or tracker exports, a pattern such as exports/*.csv, or a folder of them."
    # Shifts come from a table, and only a study uses the tracker's fixations.
    reading: Annotated[Reading, Parameter(name="*", parse="^(?!(?:shifts|tracker_fixations)$)")] = field(
        default_factory=Reading
    )

    @property
    def inputs(self) -> tuple[Path, ...]:
        """What an output must not replace."""
        named = expand_patterns(self.files)
        in_folders = [
            file for path in named if path.is_dir() for file in path.iterdir() if file.suffix.lower() in TABLE_ENDINGS
        ]
        return (*named, *in_folders, *self.reading.tables)

    def read(self, video: Video | Source) -> Gaze | None:
        """The gaze on a video (a path or an open source), or None if no file was named."""
        from avsal.gaze import read_gaze

        if not self.files and (option := self.reading.first_given()):
            raise AvsalError(f"{option} says how to read gaze, and none was given; add --gaze FILE, or leave it out")
        return read_gaze(self.files, video, self.reading) if self.files else None


@Parameter(name="*", group="Degrees of visual angle")
@dataclass(frozen=True, kw_only=True)
class ScreenOptions:
    screen_width: float | None = None
    "The screen's width in centimetres. With --distance, sizes may be given in degrees, as 1deg."
    distance: float | None = None
    "From the eyes to the screen, in centimetres."


NO_GAZE, NO_SCREEN = GazeOptions(), ScreenOptions()
Subset = Annotated[
    str | None, Parameter(help="Which of a folder's videos: a pattern of names, or a split such as AVAD/test_1.")
]
