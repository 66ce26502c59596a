"""Sounds that are not speech draw the gaze to what moves with them."""

import cv2
import numpy as np
import videos

import avsal
from avsal.models import Request


def test_a_photograph_neither_speaks_nor_outdraws_a_drum_that_is_heard(drum_scene):
    frames, (left_drum, _) = drum_scene[0].copy(), drum_scene[1]
    frames[:, :, 320:] = cv2.resize(videos.portrait(), (320, 360), interpolation=cv2.INTER_AREA)
    heard = avsal.predict(frames, fps=25, audio=left_drum, sample_rate=videos.RATE)
    assert videos.left_share(heard) > 0.55

    voice = videos.voice(videos.syllables(0, 5))
    speaking = [row.speaking for row in avsal.speakers(frames, fps=25, audio=voice, sample_rate=videos.RATE)]
    assert speaking and not any(speaking)


def test_the_source_has_mass_only_where_something_moves_with_the_sound(drum_scene):
    frames, sounds = drum_scene[0].copy(), drum_scene[1]
    frames[:, :, 320:] = frames[0, :, 320:]  # only the left ball moves
    clips = (videos.clips(frames, fps=25, audio=sound, sample_rate=videos.RATE)[0] for sound in sounds)
    own, other = (np.mean(avsal.Full().analyse(clip, Request(parts=True)).shares["source"]) for clip in clips)
    assert own > 0.25 and other < own / 2
