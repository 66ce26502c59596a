"""Groups of options that several commands share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from cyclopts import Parameter

from avsal.cli.progress import progress_bar
from avsal.core.context import Progress
from avsal.core.errors import AvsalError

if TYPE_CHECKING:
    from avsal.media.source import Inputs, Source
    from avsal.models import Model

Output = Parameter(name=["--output", "-o"])
Scheduler = Annotated[str | None, Parameter(help="The address of a Dask scheduler to work on.")]


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    names: Annotated[tuple[str, ...], Parameter(name=["--model", "-m"])] = ()
    "full, deep, conversation, mms, center or a .json file from `avsal fit`. By default full, unless said otherwise."
    settings: Annotated[tuple[str, ...], Parameter(name="--set")] = ()
    "NAME=VALUE changes one of the model's parameters; `avsal models NAME` lists them."
    threads: int | None = None
    "How many cores to use; all by default."

    def several(self, defaults: Sequence[str] = ()) -> dict[str, Model]:
        """The models named, or else `defaults`. Each setting goes to every one that has such a parameter."""
        from avsal.models import get_model, parameter_values
        from avsal.models.naming import under_names

        names, values = self.names or defaults, dict(map(_parse_setting, self.settings))
        if values and not names:
            raise AvsalError("--set changes a model, and none is used here; give -m, or leave it out")
        known = [parameter_values(get_model(name)) for name in names]
        # A setting that no model knows goes to all, and the first refuses it.
        unknown = {key for key in values if not any(key in fields for fields in known)}
        chosen = [
            get_model(name, **{key: value for key, value in values.items() if key in fields or key in unknown})
            for name, fields in zip(names, known, strict=True)
        ]
        return under_names(names, chosen)

    def one(self, default: str = "full") -> Model:
        if len(self.names) > 1:
            raise AvsalError(f"this command runs one model, not {' and '.join(self.names)}; give -m once")
        (model,) = self.several([default]).values()
        return model

    def one_if_given(self, default: str = "full") -> Model | None:
        return self.one(default) if self.names or self.settings else None


@Parameter(name="*", group="Input")
@dataclass(frozen=True, kw_only=True)
class InputOptions:
    mute: bool = False
    "Keep the model from hearing the sound. A rendered video still has it."
    audio: Path | None = None
    "Take the sound from this file."
    audio_track: int | None = None
    "Which sound track, counted from 1; otherwise the file's default."
    sound_shift: float = 0.0
    "Delay the sound by this many seconds."
    faces: Path | None = None
    "Faces and speakers as `avsal speakers` writes them, in place of detected ones."
    people: Path | None = None
    "A table of person,name that names people, by their numbers on the sheet of `avsal speakers`."
    fps: float | None = None
    "Frames a second, where VIDEO is a folder of frames."
    keep_partial: bool = False
    "If the video is damaged, keep what comes before the damage."
    start: str | None = None
    "Begin this long after the file's start, as a player counts it: 65.5 or 1:05.5."
    end: str | None = None
    "Stop this long after the file's start."

    @property
    def keywords(self) -> Inputs:
        return cast("Inputs", vars(self))

    @property
    def files(self) -> list[Path | None]:
        return [self.audio, self.faces, self.people]

    @contextmanager
    def working_on(self, video: Path, threads: int | None) -> Iterator[tuple[Source, Progress]]:
        """The opened video, and a progress bar that counts its seconds."""
        from avsal.media.source import open_source

        source = open_source(video, threads=threads, **self.keywords)
        with progress_bar(video.name, source.stated_length) as progress:
            yield source, progress


DEFAULT_MODEL_OPTIONS, DEFAULT_INPUT = ModelOptions(), InputOptions()


def _parse_setting(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise AvsalError(f"--set {setting}: has no value; write NAME=VALUE")
    return name.strip().replace("-", "_"), value.strip()
