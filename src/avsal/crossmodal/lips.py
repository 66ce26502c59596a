"""Who speaks, from whose mouth moves with the sound."""

from dataclasses import dataclass

import numpy as np

from avsal.audio.envelope import Envelope, smooth
from avsal.crossmodal.turns import speaker_posterior
from avsal.vision.maps import logistic, smooth_in_time

# Seconds by which the sound may be late. Real files are late more often than early, by up to 0.18.
OFFSETS = np.arange(-5, 11) / 30
BAND_EDGES = (0, 1, 2, 4, 6, 9)  # the first mel band of each group
TAPS = (-0.05, 0.0, 0.05)  # seconds
TURN_RATE = 0.1  # how often a second the turn is open to anyone


@dataclass(frozen=True)
class Mouths:
    """Each face's mouth in each frame."""

    movement: np.ndarray  # (faces, frames, 6), as `mouth_motion` gives them
    activity: np.ndarray  # (faces, frames, 3)
    seen: np.ndarray  # (faces, frames)


@dataclass(frozen=True)
class Speaking:
    """Probabilities, (faces, frames)."""

    speaks: np.ndarray  # that this face makes the voice now; with no sound, that it seems to
    heard: np.ndarray  # that it has the turn, pauses included, and the voice belongs to the picture
    unheard: np.ndarray  # that it seems to have the turn, while the sound is absent or not the picture's


def speech_changes(envelope: Envelope, times: np.ndarray) -> np.ndarray:
    """(*times.shape, features): how fast each band grows louder around each time, levelled."""
    bands = np.add.reduceat(envelope.power, BAND_EDGES, axis=1)
    levels = np.log(bands / np.maximum(envelope.loud_level(bands), 1e-5) + 0.01)
    # A voice moves by about this much in each hop. A fixed floor keeps steady noise from being levelled up to it.
    rises = np.gradient(smooth(levels, 0.025), axis=0)
    rises = np.tanh(rises / np.maximum(2 * np.sqrt(smooth(rises**2, 0.6)), 0.25))
    return np.concatenate([envelope.sample(rises, times + tap) for tap in TAPS], -1)


@dataclass(frozen=True)
class LipReader:
    """Weights from training/fit_lips.py.

    Two questions are asked apart. If the voice belongs to the picture, whose is it? Movement and synchrony answer
    that together. And does it belong? Only synchrony can say, over the whole of the turns just found.
    """

    mouth: tuple[float, ...]  # these two project both sides onto what they have most in common
    speech: tuple[float, ...]
    heard: tuple[float, ...]  # of `clues` with sound
    unheard: tuple[float, ...]  # and without
    belonging: tuple[float, ...]  # of `agreement`

    def read(self, mouths: Mouths, envelope: Envelope | None, times: np.ndarray, rate: float) -> Speaking:
        moving = self.turns(self.clues(mouths, None, times), mouths.seen, rate)
        if envelope is None:
            return Speaking(moving, np.zeros_like(moving), moving)
        clues = self.clues(mouths, envelope, times)
        turns = self.turns(clues, mouths.seen, rate)
        voice = envelope.voice(times + OFFSETS.mean())
        belongs = logistic(agreement(clues, turns, voice, rate) @ self.belonging)
        # Speech lasts through a breath, and a turn through a pause; neither lasts through a long quiet.
        breath, pause = ((smooth_in_time(voice, times, seconds) / 0.08).clip(0, 1) * belongs for seconds in (0.3, 1))
        return Speaking(breath * turns, pause * turns, (1 - pause) * moving)

    def clues(self, mouths: Mouths, envelope: Envelope | None, times: np.ndarray) -> list[np.ndarray]:
        """Arrays that broadcast to (offsets, faces, frames). With sound, the last two measure synchrony."""
        plain = [np.ones(1), *mouths.activity.transpose(2, 0, 1)]
        if envelope is None:
            return plain
        speech = speech_changes(envelope, times + OFFSETS[:, None, None]) @ self.speech
        return [*plain, (mouths.movement @ self.mouth) * speech, speech**2]

    def turns(self, clues: list[np.ndarray], seen: np.ndarray, rate: float) -> np.ndarray:
        weights = self.heard if len(clues) == len(self.heard) else self.unheard
        each_second = sum((weight * clue for weight, clue in zip(weights, clues, strict=True)), np.zeros((1, 1, 1)))
        return speaker_posterior(np.where(seen, each_second / max(rate, 10), -60), min(TURN_RATE / rate, 0.5))


def agreement(clues: list[np.ndarray], turns: np.ndarray, voice: np.ndarray, rate: float) -> np.ndarray:
    """Evidence that the turns found go with the sound.

    A constant; how well the speakers' syllables matched at the best offset; how much there was to match; how much
    the sound has a voice's rhythm; and whether the mouths rest when the sound does.
    """
    matched, possible = ((clue * turns).sum((1, 2)) / max(rate, 10) for clue in clues[-2:])
    best, seconds = matched.argmax(), turns.sum() / max(rate, 10)
    stirring = clues[2] - (clues[2] * turns).sum(1, keepdims=True) / (turns.sum(1, keepdims=True) + 1e-6)
    resting = (stirring * turns * voice).sum() / max(rate, 10)
    scale = np.sqrt(1 + possible[best])
    rhythm = np.log((possible[best] + 0.1) / (seconds + 0.1))
    return np.array([1, matched[best] / scale, possible[best] / scale, rhythm, 10 * resting / np.sqrt(1 + seconds)])
