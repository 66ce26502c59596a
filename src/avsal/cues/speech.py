"""When someone speaks in a clip's sound."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self, runtime_checkable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from avsal.audio import voice
from avsal.audio.levels import MARGIN, STEP
from avsal.clips.clip import Clip, once_per_clip
from avsal.core.maps import logistic
from avsal.crossmodal.networks import run_network
from avsal.cues.steps import step_levels, step_times


@dataclass(frozen=True, eq=False)
class Speech:
    """How sure it is that someone speaks, in equal steps through the clip's sound and its margins."""

    start: float  # of the first step, in seconds on the video's clock
    step: float  # seconds
    probability: np.ndarray  # (steps,)

    def at(self, times: np.ndarray) -> np.ndarray:
        """The probability at `times`, in seconds, of any shape."""
        centres = self.start + self.step * (np.arange(len(self.probability)) + 0.5)
        return np.interp(times, centres, self.probability)

    def segments(self) -> np.ndarray:
        """(segments, 2): the start and the end, in seconds, of each stretch where speech is likelier than not."""
        edges = np.flatnonzero(np.diff(self.probability > 0.5, prepend=False, append=False))
        return self.start + self.step * edges.reshape(-1, 2)

    def widened(self, seconds: float) -> Self:
        """With each stretch of speech longer by `seconds` on both sides."""
        reach = round(seconds / self.step)
        windows = sliding_window_view(np.pad(self.probability, reach), 2 * reach + 1)
        return replace(self, probability=windows.max(1))

    def narrowed(self, seconds: float) -> Self:
        """With each stretch of speech shorter by `seconds` on both sides."""
        silence = replace(self, probability=1 - self.probability).widened(seconds)
        return replace(self, probability=1 - silence.probability)

    def likelier(self, factor: float) -> Self:
        """With the odds of speech multiplied by `factor`."""
        weighted = factor * self.probability
        return replace(self, probability=weighted / (weighted + 1 - self.probability))


@runtime_checkable
class SpeechDetector(Protocol):
    """A frozen dataclass that finds speech. Equal detectors share their work on a clip."""

    def find_speech(self, clip: Clip) -> Speech:
        """Called only for a clip that has sound."""
        ...


@dataclass(frozen=True)
class EnergySpeech:
    """Speech wherever the sound's energy is over a threshold from its histogram, as Coutrot and Guyader find it."""

    def find_speech(self, clip: Clip) -> Speech:
        assert clip.sound is not None
        return Speech(clip.sound.start, voice.FRAME, voice.voiced_frames(clip.sound).astype(float))


@dataclass(frozen=True)
class NetworkSpeech:
    """Speech as our small network tells it from music and other sounds."""

    networks: Path | None = None  # a folder with another speech.onnx than the shipped one

    def find_speech(self, clip: Clip) -> Speech:
        (log_odds,) = run_network("speech", step_levels(clip), self.networks)
        return Speech(step_times(clip)[0] - (MARGIN + 0.5) * STEP, STEP, logistic(log_odds))


@once_per_clip
def detect_speech(clip: Clip, detector: SpeechDetector) -> Speech | None:
    """None for a clip with no sound."""
    return None if clip.sound is None else detector.find_speech(clip)


def speech_series(clip: Clip, detector: SpeechDetector, padding: float = 0.0) -> np.ndarray:
    """(frames,): the probability of speech within `padding` seconds of each frame, which is 0 with no sound."""
    speech = detect_speech(clip, detector)
    return speech.widened(padding).at(clip.times) if speech else np.zeros(len(clip.times))
