"""Learn to tell speech from music and other sounds, from mixtures of sounds/ and talkers/.

A step counts as speech if the clean speech in the mixture is loud within 0.2 s of it.
"""

from functools import partial

import augment
import learning
import numpy as np
import recordings
import torch
from learning import Residual, over_space, over_time
from recordings import Spectra
from scipy.ndimage import maximum_filter1d
from torch import nn
from torch.nn import functional

from avsal.audio.levels import SPECTRA_PER_STEP, relative_levels
from avsal.audio.spectra import MEL_BANDS

BATCH, STEPS = 24, 96
VOICE_OVER_NOISE = (-8, 16)  # decibels
SPECTRA = STEPS * SPECTRA_PER_STEP


class SpeechNetwork(nn.Module):
    """From `sound_levels` (sounds, steps, 80) to the log odds of speech (sounds, steps), from 1.3 s on each side."""

    def __init__(self) -> None:
        super().__init__()
        self.spectral = nn.Sequential(over_space(1, 16, (4, 5), (2, 2), (1, 2)), over_space(16, 16, 3, (1, 2), 1))
        self.temporal = nn.Sequential(
            nn.Dropout(0.1),
            over_time(16 * MEL_BANDS // 4, 32, 1),
            *(Residual(over_time(32, 32, 3, dilation)) for dilation in (1, 2, 4, 8, 16)),
            nn.Conv1d(32, 1, 1),
        )

    def forward(self, levels: torch.Tensor) -> torch.Tensor:
        spectrogram = levels.reshape(levels.shape[0], 1, -1, MEL_BANDS)
        return self.temporal(self.spectral(spectrogram).transpose(2, 3).flatten(1, 2))[:, 0]


def example(speech: list[list[Spectra]], others: list[list[Spectra]], random: np.random.Generator) -> tuple:
    """Levels (steps, 80) and whether each step is speech."""

    def draw(kinds: list[list[Spectra]], most: float) -> np.ndarray:
        power = augment.excerpt(kinds[random.integers(len(kinds))], SPECTRA, random)
        return augment.other_voice(power, random, most)

    power = augment.crowd(speech[0], SPECTRA, random) if random.random() < 0.15 else draw(others, 0.3)
    spoken = np.zeros(STEPS, bool)
    if random.random() < 0.55:
        voice = draw(speech, 0.2)
        spoken = maximum_filter1d(augment.loud_steps(voice), 11)
        if random.random() < 0.4:  # the speech starts or stops
            talking = (np.arange(STEPS) < random.integers(STEPS)) ^ (random.random() < 0.5)
            voice, spoken = voice * talking.repeat(SPECTRA_PER_STEP)[:, None], spoken & talking
        if spoken.any():
            power = augment.mix(voice, power, random.uniform(*VOICE_OVER_NOISE) if random.random() < 0.7 else 50)
    elif random.random() < 0.4:
        power = augment.mix(power, draw(others, 0.3), random.uniform(0, 20))
    if random.random() < 0.3 and not spoken.any():  # bursts at the pace of syllables, as of barks and blows
        power = (
            power * np.exp(np.interp(np.arange(SPECTRA), np.arange(0, SPECTRA, 6), random.normal(0, 2, 32)))[:, None]
        )
    return relative_levels(augment.other_room(power, random)), spoken


def draw_batch(count: int, *sounds_and_random) -> tuple[torch.Tensor, torch.Tensor]:
    levels, spoken = zip(*(example(*sounds_and_random) for _ in range(count)), strict=True)
    return torch.from_numpy(np.stack(levels)), torch.from_numpy(np.stack(spoken))


def batch_loss(network: SpeechNetwork, *sounds_and_random) -> torch.Tensor:
    levels, spoken = draw_batch(BATCH, *sounds_and_random)
    return functional.binary_cross_entropy_with_logits(network(levels), 0.01 + 0.98 * spoken.float())


def main() -> None:
    options = learning.options(__doc__, "talkers", steps=6000)
    talkers = recordings.talkers(options.data, options.cache)
    sounds = [recordings.sounds(options.data, options.cache, kind) for kind in ("speech", "music", "other")]
    for fold, folder, random in learning.runs(options):
        held_out = [] if fold is None else recordings.talker_folds(options.data)[fold]
        voices = [talker.sound for talker in talkers if talker.name not in held_out]
        speech, *others = (
            [sound for index, sound in enumerate(kind) if not recordings.holds_out_sound(fold, index)]
            for kind in sounds
        )
        network = SpeechNetwork().to(memory_format=torch.channels_last)
        loss = partial(batch_loss, network, [speech, voices], others, random)
        learning.optimise(network, loss, options.steps, rate=6e-3, decay=0.05)
        example_levels = torch.zeros(1, STEPS, SPECTRA_PER_STEP * MEL_BANDS)
        learning.export(network, example_levels, {1: "steps"}, folder / "speech.onnx")


if __name__ == "__main__":
    main()
