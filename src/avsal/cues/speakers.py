"""Which face speaks: by the user's table, or by a speaker finder."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np

from avsal.clips.clip import Clip, once_per_clip
from avsal.cues.faces import given_speakers
from avsal.cues.notices import SPEAKERS_GUESSED
from avsal.cues.speech import Speech
from avsal.vision.faces import Tracks


@dataclass(frozen=True)
class SpeakerProbabilities:
    """Each is (tracks, frames). They come with what the user should know of them, as in `ClipResult`."""

    speaks: np.ndarray  # that this face makes the voice now; with no sound, that it seems to
    heard: np.ndarray  # that it has the turn, pauses included, and the voice belongs to the picture
    unheard: np.ndarray  # that it seems to have the turn, while the sound is absent or not the picture's
    notices: frozenset[str] = frozenset()
    notices_if_any: frozenset[str] = frozenset()
    is_guess: bool = False  # whether `speaks` comes from the picture alone
    sound_offset: float | None = None
    # Gives better ones from what earlier clips left in its memory, and adds this clip's evidence to that.
    revise: Callable[[Clip], SpeakerProbabilities] | None = None

    @property
    def notices_of_tracks(self) -> frozenset[str]:
        """`notices_if_any`, for a result that names the speakers."""
        return self.notices_if_any | {SPEAKERS_GUESSED} if self.is_guess else self.notices_if_any

    @classmethod
    def certain(cls, flags: np.ndarray, notices: frozenset[str] = frozenset()) -> Self:
        """From (tracks, frames) flags of who is heard."""
        speaks = flags.astype(float)
        return cls(speaks, speaks, np.zeros_like(speaks), notices)

    @classmethod
    def no_one(cls, tracks: Tracks) -> Self:
        return cls.certain(np.zeros_like(tracks.present))


@runtime_checkable
class SpeakerFinder(Protocol):
    """A frozen dataclass that tells who speaks. Equal finders share their work on a clip."""

    def find_speakers(self, clip: Clip, tracks: Tracks, speech: Speech | None) -> SpeakerProbabilities:
        """Called only for a clip with faces. `speech` is None if it has no sound."""
        ...


@once_per_clip
def find_speakers(clip: Clip, finder: SpeakerFinder, tracks: Tracks, speech: Speech | None) -> SpeakerProbabilities:
    """Which of `tracks` speaks in each frame: the user's word if the table gives it, and otherwise the finder's."""
    if (given := given_speakers(clip)) is not None:
        return SpeakerProbabilities.certain(given)
    return finder.find_speakers(clip, tracks, speech) if len(tracks) else SpeakerProbabilities.no_one(tracks)


@once_per_clip
def settled_speakers(clip: Clip, finder: SpeakerFinder, tracks: Tracks, speech: Speech | None) -> SpeakerProbabilities:
    """`find_speakers`, in the light of the film so far."""
    found = find_speakers(clip, finder, tracks, speech)
    return found.revise(clip) if found.revise else found
