"""Who speaks, from whose mouth moves with the sound."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from avsal.audio.envelope import Envelope, smooth
from avsal.core.maps import logistic, smooth_in_time
from avsal.crossmodal.turns import speaker_posterior

# Seconds by which the sound may be late. Real files are late more often than early, by up to 0.18.
OFFSETS = np.arange(-5, 11) / 30
BAND_EDGES = (0, 1, 2, 4, 6, 9)  # the first mel band of each group
TAPS = (-0.05, 0.0, 0.05)  # seconds
LIVELY = -0.2  # activity
TURN_RATE = 0.3  # how often a second the turn is open to anyone


@dataclass(frozen=True)
class Mouths:
    """Each face's mouth in each frame."""

    movement: np.ndarray  # (faces, frames, 6), as `mouth_motion` gives them
    activity: np.ndarray  # (faces, frames), as are the rest
    frontal: np.ndarray  # from 0 in profile to 1
    seen: np.ndarray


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


class Heard(NamedTuple):
    """What lip reading needs of the sound, at each frame."""

    speech: np.ndarray  # (offsets, 1, frames): how fast a mouth that made this sound would be opening
    voice: np.ndarray
    clean: np.ndarray  # from 0 under noise or echo to 1


@dataclass(frozen=True)
class LipReader:
    """Weights from training/fit_lips.py.

    Two questions are asked apart. If the voice belongs to the picture, whose is it? Movement and synchrony answer
    that together. And does it belong? Only synchrony can say, over the whole of the turns just found.
    """

    mouth: tuple[float, ...]  # these two project both sides onto what they have most in common
    speech: tuple[float, ...]
    turn: tuple[float, ...]  # log odds a second: a constant, and the weights of activity and of synchrony
    belonging: tuple[float, ...]  # of `agreement`

    def read(self, mouths: Mouths, envelope: Envelope | None, times: np.ndarray, rate: float) -> Speaking:
        moving = self.turns(mouths, None, rate)
        if envelope is None:
            return Speaking(moving, np.zeros_like(moving), moving)
        heard = self.listen(envelope, times)
        turns = self.turns(mouths, heard, rate)
        belongs = logistic(self.agreement(mouths, heard, turns, rate) @ self.belonging)
        # Speech lasts through a breath, and a turn through a pause; neither lasts through a long quiet.
        breath, pause = ((smooth_in_time(heard.voice, times, seconds) / 0.08).clip(0, 1) for seconds in (0.3, 1))
        unrefuted, confirmed = breath * (1 - clarity(mouths, heard, turns) * (1 - belongs)), pause * belongs
        return Speaking(unrefuted * turns, confirmed * turns, (1 - confirmed) * moving)

    def listen(self, envelope: Envelope, times: np.ndarray) -> Heard:
        speech = speech_changes(envelope, times + OFFSETS[:, None, None]) @ self.speech
        clean = np.full(len(times), np.interp(envelope.depth(times), (0.5, 0.9), (0, 1)))
        return Heard(speech, envelope.voice(times + OFFSETS.mean()), clean)

    def turns(self, mouths: Mouths, heard: Heard | None, rate: float) -> np.ndarray:
        constant, activity, synchrony = self.turn
        # Past lively speech, more movement is more likely a laugh, a bite or a hand.
        each_second = constant + activity * np.minimum(mouths.activity, LIVELY)[None]
        if heard is not None:
            each_second = each_second + synchrony * (mouths.movement @ self.mouth) * heard.speech
        return speaker_posterior(np.where(mouths.seen, each_second / max(rate, 10), -60), min(TURN_RATE / rate, 0.5))

    def agreement(self, mouths: Mouths, heard: Heard, turns: np.ndarray, rate: float) -> np.ndarray:
        """Evidence that the turns found go with the sound.

        A constant; how well the speakers' syllables matched at the best offset; how much there was to match; and
        whether the mouths rest when the sound does.
        """
        seconds = turns / max(rate, 10)
        matched = (heard.speech * (mouths.movement @ self.mouth) * seconds).sum((1, 2))
        possible = (heard.speech[matched.argmax()] ** 2 * seconds).sum()
        usual = np.average(mouths.activity, axis=1, weights=turns + 1e-9, keepdims=True)
        resting = ((mouths.activity - usual) * heard.voice * seconds).sum() / np.sqrt(1 + seconds.sum())
        return np.array([1, matched.max() / np.sqrt(1 + possible), possible / np.sqrt(1 + possible), 10 * resting])


def clarity(mouths: Mouths, heard: Heard, turns: np.ndarray) -> float:
    """From 0 to 1. A profile or a noisy room hides synchrony, and its absence then says nothing against a speaker."""
    return float(np.average(mouths.frontal * heard.clean, weights=turns + 1e-9))
