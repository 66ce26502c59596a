"""Learn where a sound comes from without labels: some cell of a picture moves with its own sound, and none with
another moment's or another clip's.

The networks are tiny, see no appearance and no pitch, and train briefly: with more of any of these they learnt the
few clips by heart, and did worse on others.
"""

from functools import partial

import augment
import cv2
import learning
import numpy as np
import recordings
import torch
from learning import fluctuation
from recordings import Recording, Spectra
from torch import nn
from torch.nn import functional

from avsal.audio.levels import SPECTRA_PER_STEP, STEP, relative_levels, spectrum_times
from avsal.audio.spectra import MEL_BANDS
from avsal.crossmodal import sources
from avsal.crossmodal.sources import SOURCE_CELL
from avsal.vision.cell_motion import SIGNALS, cell_motion

GRID = (7, 10)  # cells of an example
HIDDEN, EMBEDDING, MEAN_STEPS = 8, 8, 41
BATCH, STEPS = 10, 64
VIEWS = 12  # of each clip, made once: describing whole pictures costs more than learning from them
LAGS = np.arange(-14, 15)
SOFTNESS = 2  # of the maximum over regions
MOUTHS = 8  # talkers whose lower faces join the sources, since things that open and shut are scarce among them
MARGIN = 24  # steps of sound, cut off after its network: near an end it knows where it is, which gives the lag away
UNMATCHED = 0.2  # the share of examples in which nothing on screen is taken to move with the sound


class MotionNetwork(nn.Module):
    """From `cell_motion` (clips, steps, 6, rows, columns) to embeddings (clips, 8, steps, rows * columns)."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(6, HIDDEN, (3, 1), padding=(1, 0)),
            nn.ReLU(),
            nn.Conv2d(HIDDEN, EMBEDDING, (5, 1), padding=(2, 0)),
        )

    def forward(self, motion: torch.Tensor) -> torch.Tensor:
        _, _, signed_change, change, across, down = motion.flatten(3).unbind(2)
        speed = (across.square() + down.square()).sqrt()
        acceleration = (_step_change(across).square() + _step_change(down).square()).sqrt()
        signals = torch.stack([signed_change, change, signed_change.abs(), down, speed, acceleration], 1)
        signals = signals - signals.mean(2, keepdim=True)
        # Partly levelled, so that a small movement counts nearly as much as a large one, and noise does not.
        energy = signals.square().mean(2, keepdim=True)
        signals = signals / (energy + 0.3 * energy.mean(3, keepdim=True) + 0.001).sqrt()
        cells = torch.tanh(0.5 * self.layers(signals.contiguous(memory_format=torch.channels_last)))
        return cells - cells.mean(2, keepdim=True)


def _step_change(values: torch.Tensor) -> torch.Tensor:
    return values - torch.cat([values[:, :1], values[:, :-1]], 1)


class SoundNetwork(nn.Module):
    """From `sound_levels` (sounds, steps, 80) to embeddings (sounds, 8, steps). Every band has the same weights."""

    def __init__(self) -> None:
        super().__init__()
        self.each_band = nn.Conv2d(1, HIDDEN, (3 * SPECTRA_PER_STEP, 1), (SPECTRA_PER_STEP, 1), (SPECTRA_PER_STEP, 0))
        self.all_bands = nn.Conv1d(HIDDEN, EMBEDDING, 5, padding=2)

    def forward(self, levels: torch.Tensor) -> torch.Tensor:
        spectrogram = 2 * levels.reshape(levels.shape[0], 1, -1, MEL_BANDS)
        return fluctuation(self.all_bands(2 * self.each_band(spectrogram).relu().mean(3)), MEAN_STEPS)


def views(recording: Recording, count: int, random: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Times and `cell_motion` of the recording at other sizes, paces, frame rates and cameras."""
    shots = [clip[0] for clip in recording.clips if len(clip) == 1 and np.ptp(clip[0].times) > 1.25 * STEPS * STEP]
    made = []
    for footage in (shots[index % len(shots)] for index in range(count if shots else 0)):
        times = np.arange(footage.times[0], footage.times[-1], STEP * np.exp(random.uniform(-0.2, 0.2)))
        distinct, repeats = np.unique(augment.frames_at(footage, times, random, low_rate=0.2), return_inverse=True)
        width = random.integers(SOURCE_CELL * GRID[1], 1.5 * SOURCE_CELL * GRID[1])
        size = width, max(round(width * footage.frames.shape[1] / footage.frames.shape[2]), SOURCE_CELL * GRID[0])
        frames = np.stack([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in footage.frames[distinct]])
        frames = augment.other_view(frames, (SOURCE_CELL * GRID[0], SOURCE_CELL * GRID[1]), random, zoom=0.1, drift=0.3)
        made.append((times, cell_motion(augment.other_camera(frames, random)[repeats], SOURCE_CELL, steady=False)))
    return made


def example(clips: list[tuple[Spectra, list]], noises: list[Spectra], random: np.random.Generator) -> tuple:
    """A picture's motion, and its sound's levels with LAGS to spare."""
    sound, made = clips[random.integers(len(clips))]
    times, motion = made[random.integers(len(made))]
    first, pace = random.integers(len(times) - STEPS), (times[1] - times[0]) / STEP
    power = sound.at(
        times[first] + pace * spectrum_times(STEP * np.arange(LAGS[0] - MARGIN, STEPS + LAGS[-1] + MARGIN))
    )
    power = augment.other_voice(power, random, most=0.5)
    if random.random() < 0.3:
        power = augment.mix(power, augment.excerpt(noises, len(power), random), random.uniform(3, 25))
    return motion[first : first + STEPS], relative_levels(augment.other_room(power, random))


def batch_loss(motion: MotionNetwork, sound: SoundNetwork, *clips_noises_random) -> torch.Tensor:
    batch = zip(*(example(*clips_noises_random) for _ in range(BATCH)), strict=True)
    motions, levels = (torch.from_numpy(np.stack(arrays)) for arrays in batch)
    cells, sounds = motion(motions), sound(levels)[..., MARGIN:-MARGIN].unfold(2, STEPS, 1)
    own_and_other = torch.cat([sounds, sounds.roll(1, 0)], 2)
    scores = torch.einsum("betc,belt->blc", cells, own_and_other) / EMBEDDING**0.5
    scores = functional.avg_pool2d(scores.unflatten(2, GRID), 2, 1).flatten(2)
    scores = SOFTNESS * (scores / SOFTNESS).logsumexp(2)
    in_time = scores[:, sources.OFFSETS - LAGS[0]] + torch.from_numpy(sources.OFFSET_PRIOR).float()
    matches = in_time.logsumexp(1) - scores.logsumexp(1) + np.log(2 * len(LAGS))
    return -torch.logaddexp(matches + np.log(1 - UNMATCHED), torch.tensor(np.log(UNMATCHED))).mean()


def main() -> None:
    options = learning.options(__doc__, "sources", steps=300)
    random = np.random.default_rng(0)
    things = {
        own.name: (own.sound, views(own, VIEWS, random)) for own in recordings.sources(options.data, options.cache)
    }
    tested = {name for fold in recordings.talker_folds(options.data) for name in fold}
    untested = {own.name[:2]: own for own in recordings.talkers(options.data, options.cache) if own.name not in tested}
    mouths = [(own.sound, made) for own in untested.values() if (made := views(own, 2, random))][:MOUTHS]
    noises = [sound for kind in ("speech", "music") for sound in recordings.sounds(options.data, options.cache, kind)]
    for fold, folder, random in learning.runs(options):
        held_out = [] if fold is None else recordings.source_folds(options.data)[fold]
        clips = [(sound, made) for name, (sound, made) in things.items() if made and name not in held_out] + mouths
        motion, sound = MotionNetwork(), SoundNetwork()
        loss = partial(batch_loss, motion, sound, clips, noises, random)
        learning.optimise(nn.ModuleList([motion, sound]), loss, options.steps, rate=1e-2, decay=0.1)
        free_axes = {1: "steps", 3: "rows", 4: "columns"}
        learning.export(motion, torch.zeros(1, STEPS, len(SIGNALS), *GRID), free_axes, folder / "motion.onnx")
        learning.export(sound, torch.zeros(1, STEPS, SPECTRA_PER_STEP * MEL_BANDS), {1: "steps"}, folder / "sound.onnx")


if __name__ == "__main__":
    main()
