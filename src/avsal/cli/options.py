"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from avsal.core.errors import AvsalError

if TYPE_CHECKING:
    from avsal.media.source import Source
    from avsal.models import Model

Output = Parameter(name=["--output", "-o"])
ModelName = Annotated[str, Parameter(name=["--model", "-m"], help="full, deep, conversation, mms or center.")]
ModelNames = Annotated[tuple[str, ...], Parameter(name=["--model", "-m"], help="A model; repeat it for several.")]
Settings = Annotated[
    tuple[str, ...], Parameter(name="--set", help="NAME=VALUE changes a parameter; `avsal models NAME` lists them.")
]
Threads = Annotated[int | None, Parameter(help="How many cores to use; all by default.")]
Scheduler = Annotated[str | None, Parameter(help="The address of a Dask scheduler to work on.")]


@Parameter(name="*", group="Input")
@dataclass(frozen=True, kw_only=True)
class InputOptions:
    mute: bool = False
    "Ignore the sound."
    audio: Path | None = None
    "Take the sound from this file."
    audio_track: int | None = None
    "Which sound track, counted from 1; otherwise the file's default."
    sound_shift: float = 0.0
    "Delay the sound by this many seconds."
    faces: Path | None = None
    "Faces and speakers as `avsal speakers` writes them, in place of detected ones."
    fps: float | None = None
    "Frames a second, where VIDEO is a folder of frames."
    keep_partial: bool = False
    "If the video is damaged, keep what comes before the damage."

    def open(self, video: Path) -> "Source":
        from avsal.media.source import open_source

        return open_source(video, **vars(self))


DEFAULT_INPUT = InputOptions()


def choose_models(names: tuple[str, ...], settings: tuple[str, ...]) -> list["Model"]:
    """Each setting goes to every named model that has such a parameter."""
    from avsal.models import get_model, model_class

    values = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise AvsalError(f"--set {setting}: has no value; write NAME=VALUE")
        values[name.strip().replace("-", "_")] = value.strip()
    known = [model_class(name).__dataclass_fields__ for name in names]
    unknown = {key for key in values if not any(key in fields for fields in known)}
    return [
        get_model(name, **{key: value for key, value in values.items() if key in fields or key in unknown})
        for name, fields in zip(names, known, strict=True)
    ]


def choose_model(name: str, settings: tuple[str, ...]) -> "Model":
    return choose_models((name,), settings)[0]
