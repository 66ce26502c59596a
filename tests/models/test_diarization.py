"""The paper's merging of speech segments, on a clip that has only one join of its own."""

import numpy as np
import pytest
import videos

from avsal.cues.diarization import Diarization, segments_in_clip
from avsal.cues.speech import EnergySpeech, detect_speech

CLOCK = np.arange(6 * videos.RATE) / videos.RATE
WORDS = [
    (0.2, 0.8),
    (1.1, 1.7),
    (2.0, 2.6),
    (3.4, 4.0),
    (4.3, 4.9),
    (5.2, 5.8),
]  # the padding closes all pauses but one


def phrases(second_pitch):
    pitch = np.where(CLOCK < 3, 120, second_pitch)
    voiced = sum((start <= CLOCK) & (end > CLOCK) for start, end in WORDS)
    hiss = np.random.default_rng(0).normal(0, 1e-3, len(CLOCK))
    return voiced * sum(np.sin(2 * np.pi * harmonic * pitch * CLOCK) for harmonic in range(1, 12)) / 12 + hiss


@pytest.mark.parametrize("second_pitch", [120, 290])
def test_the_one_join_is_scored_against_every_pause(second_pitch):
    (clip,) = videos.clips(videos.still(60), fps=10, audio=phrases(second_pitch), sample_rate=videos.RATE)
    finder, speech = Diarization(), detect_speech(clip, EnergySpeech())
    segments, _ = segments_in_clip(clip, speech.widened(finder.voice_padding))
    (score,) = finder.voice_changes(clip, speech, segments)
    assert (score > 1.9) == (second_pitch != 120)  # one outlier among five has a standard score of 2
