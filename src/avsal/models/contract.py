"""What a model is asked for, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from avsal.clips.clip import Clip
from avsal.models.parameters import check_parameters
from avsal.vision.faces import EYES, MOUTH, Tracks, corners


@dataclass(frozen=True, kw_only=True)
class Request:
    """Which fields of a `ClipResult` are wanted. A model does no work for the others."""

    maps: bool = False
    parts: bool = False  # and their shares
    tracks: bool = False
    series: bool = False
    # False asks where attention is drawn, not where the eyes have got to: with no delay to a new speaker, no lag,
    # no carry-over from the last shot, and no return to the centre after a cut.
    lag: bool = True


@dataclass(frozen=True)
class ClipFaces:
    """The faces of one clip, and who speaks."""

    boxes: np.ndarray  # (tracks, frames, 4): left, top, right and bottom, in displayed pixels
    landmarks: np.ndarray  # (tracks, frames, 4): x and y of the point between the eyes, and of the mouth; or NaN
    speaking: np.ndarray  # (tracks, frames) probabilities
    tracks: Tracks  # in map cells

    @property
    def present(self) -> np.ndarray:
        return self.tracks.present

    @classmethod
    def of(cls, clip: Clip, tracks: Tracks, speaking: np.ndarray) -> Self:
        """From tracks in the clip's map cells, and (tracks, frames) probabilities or flags."""
        cells = np.concatenate([corners(tracks.faces), tracks.faces[..., EYES], tracks.faces[..., MOUTH]], -1)
        points = clip.to_display(cells.reshape(-1, 2)).clip(0, clip.display_size)
        boxes, landmarks = np.split(points.reshape(cells.shape), 2, -1)
        landmarks[tracks.is_back] = np.nan
        return cls(boxes, landmarks, speaking.astype(float), tracks)


@dataclass(frozen=True, kw_only=True)
class ClipResult:
    """All that a model found in one clip, for each frame of `clip.times`. What was not asked for is None or empty.

    The arrays may be cues that other models share, so a caller copies one before it writes to it.

    Attributes:
        maps: (frames, height, width), non-negative, over the picture inside any bars, at any size and scale.
        parts: the maps that `maps` is made of, by name; each is likewise at any size and scale.
        shares: (frames,) for each part: how much of the map's mass it holds. Given only if the map is their sum.
        lingering: (frames,) the share of the gaze that is still where the last shot left it, falling to 0. The engine
            mixes that gaze in. A model that gives this gives float32 arrays of its own, since they are written to.
        tracks: the faces and who speaks, from a model that `finds_speakers`.
        series: (frames,) for each name, such as "speech", which runs from 0 to 1.
        sound_offset: seconds by which the film's sound is clearly late so far, or 0. None if the clip adds nothing.
        notices: told to the user if every clip of the film makes them, as that it has no sound.
        notices_if_any: told, once, if any clip makes them, as that some faces were left out.
    """

    maps: np.ndarray | None = None
    parts: Mapping[str, np.ndarray] = field(default_factory=dict)
    shares: Mapping[str, np.ndarray] = field(default_factory=dict)
    lingering: np.ndarray | None = None
    tracks: ClipFaces | None = None
    series: Mapping[str, np.ndarray] = field(default_factory=dict)
    sound_offset: float | None = None
    notices: frozenset[str] = frozenset()
    notices_if_any: frozenset[str] = frozenset()


class Model(Protocol):
    """A frozen dataclass of parameters, with a pure function from a clip to its result."""

    finds_speakers: ClassVar[bool]  # whether it can give `ClipResult.tracks`

    @property
    def name(self) -> str: ...

    @property
    def files(self) -> Mapping[str, Path]:
        """The user's files that it reads, by their role, for the provenance of its maps."""
        ...

    def analyse(self, clip: Clip, request: Request) -> ClipResult: ...


@runtime_checkable
class SequentialModel(Protocol):
    """A model that learns from earlier clips. Its `analyse` is called on clips in order, and may use `clip.memory`."""

    def prepare(self, clip: Clip, request: Request) -> None:
        """Compute the costly cues, each of which is `once_per_clip`. This runs on several clips at once."""
        ...


class BaseModel:
    """Checks the parameters. By default a model reads no files and finds no speakers."""

    finds_speakers: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_parameters(self)

    @property
    def files(self) -> Mapping[str, Path]:
        return {}

    def analyse(self, clip: Clip, request: Request) -> ClipResult:
        raise NotImplementedError

    def maps(self, clip: Clip) -> np.ndarray:
        """`ClipResult.maps` alone."""
        maps = self.analyse(clip, Request(maps=True)).maps
        assert maps is not None
        return maps

    def cues(self, clip: Clip) -> Mapping[str, np.ndarray]:
        """`ClipResult.parts` alone."""
        return self.analyse(clip, Request(parts=True)).parts
