import numpy as np
from pytest import approx
from scipy.fft import dct

from avsal.audio.changes import delta_bic, join_scores
from avsal.audio.levels import MARGIN, STEP, at_offsets, sound_levels
from avsal.audio.spectra import mel_power, mfccs
from avsal.audio.voice import FRAME, voiced_frames
from avsal.cues.speech import Speech
from avsal.media.read.sound import Sound

CLOCK = np.arange(6 * 16000) / 16000
HISS = np.random.default_rng(0).normal(0, 1, len(CLOCK))


def buzz(pitch, harmonics, start, end):
    return (
        sum(np.sin(2 * np.pi * pitch * n * CLOCK + n * n) for n in harmonics) / 20 * ((start <= CLOCK) & (end > CLOCK))
    )


def sound(samples, start=0.0):
    return Sound(samples.astype(np.float32), start)


def test_mfccs_are_the_cosine_transform_of_log_mel_power_at_any_level():
    times = np.array([1.0, 2.0, 2.5])
    expected = dct(np.log(mel_power(sound(HISS), times, 0.025)), norm="ortho")
    assert mfccs(sound(HISS / 500), times, 0.025) == approx(expected, abs=1e-3)


def test_a_tone_falls_in_its_mel_band_at_its_time():
    power = mel_power(sound(buzz(1000, [1], 1, 2), start=10), np.array([10.5, 11.5]), 0.05)
    assert (power[0].max(), power[1].argmax()) == (approx(0, abs=1e-6), 13)


def test_voice_detection_finds_speech_and_pads_it():
    speech = sound(buzz(140, range(1, 20), 1, 2.5) + buzz(200, range(1, 15), 4, 5) + HISS / 2000, start=3)
    found = Speech(speech.start, FRAME, voiced_frames(speech))
    assert found.widened(0.1).segments() == approx(np.array([[3.9, 5.6], [6.9, 8.1]]), abs=0.051)
    assert not voiced_frames(sound(0 * HISS)).any()


def test_delta_bic_matches_its_formula_and_is_finite_on_silence():
    vectors = np.random.default_rng(0).normal(size=(40, 26))
    whole, first, second = (np.log(part.var(0)).sum() for part in (vectors[10:30], vectors[10:20], vectors[20:30]))
    assert delta_bic(vectors, 10)[20] == approx(20 * whole - 10 * first - 10 * second - 26 * np.log(20))
    assert np.isfinite(delta_bic(np.zeros((5, 26)), 10)).all()


def test_a_new_voice_scores_higher_than_the_same_voice():
    speech = sound(buzz(120, range(1, 12), 0, 3) + buzz(260, range(4, 25), 3, 6) + HISS / 300)
    same, new = join_scores(speech, np.array([[0.2, 1], [1.5, 2.5], [3.5, 5]]), 0.2)
    assert new > same + 100


def test_levels_mark_an_onset_at_its_step_whatever_the_gain():
    samples, steps = buzz(140, range(1, 20), 3, 6) + HISS / 300, 2 + STEP * np.arange(50)
    levels = sound_levels(sound(samples), steps)
    assert sound_levels(sound(samples / 1000), steps) == approx(levels, abs=1e-3)
    rises = np.diff(levels.reshape(-1, 40)[:, 5:20].mean(1))[2 * MARGIN : -2 * MARGIN]
    assert rises.argmax() / 2 == approx(25, abs=1)


def test_a_late_sound_is_read_from_later_steps():
    clock = np.arange(-MARGIN, 3 + MARGIN)[None]
    assert at_offsets(clock, np.array([-1, 0, 2]))[:, 0].tolist() == [[-1, 0, 1], [0, 1, 2], [2, 3, 4]]
