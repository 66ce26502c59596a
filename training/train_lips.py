"""Learn lip synchrony without labels: a mouth goes with its own sound, not with another moment's or person's.

Two networks give each step of a mouth and of a sound an embedding, whose product is the evidence that they belong
together. Which face of a clip talks, and each file's offset of sound, are unknown, and are estimated on the way.
Training is brief, because a longer run learns the few clips by heart.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import augment
import filming
import learning
import numpy as np
import recordings
import torch
from learning import Residual, fluctuation
from recordings import Footage, Recording, Spectra
from scipy.ndimage import maximum_filter1d
from scipy.special import softmax
from torch import nn
from torch.nn import functional

from avsal.audio.levels import SPECTRA_PER_STEP, STEP, relative_levels, spectrum_times
from avsal.audio.spectra import MEL_BANDS
from avsal.vision.cell_motion import SIGNALS
from avsal.vision.mouth import PATCH, PATCH_CELL, mouth_motion

EMBEDDING, MEAN_STEPS = 12, 31
BATCH, STEPS, WINDOW = 20, 48, 16  # an example's steps are scored in windows of 0.64 s
LAGS = np.arange(-16, 17)  # steps by which the sound is moved; all but the file's own offset are wrong answers
OFFSET_PRIOR = -0.5 * (LAGS / 3.5) ** 2 - 100.0 * (np.abs(LAGS) > 8)
MARGIN = 20  # steps of sound, cut off after its network: near an end it knows where it is, which gives the lag away
UNMATCHED = 0.1  # the share of windows in which the face is taken not to be the one heard
QUIET_FACES = 7  # in each batch, besides: listeners, hair and photographs
MOST_HARDSHIP = 0.85  # of `filming.Camera`
STILLNESS = 0.3  # the cost of a squared embedding of hair or a photograph, which must keep time with nothing


def over_time(inputs: int, outputs: int, taps: int, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv1d(inputs, outputs, taps, padding=dilation * (taps // 2), dilation=dilation), nn.ReLU())


def over_space(inputs: int, outputs: int, taps: int, stride: int, padding: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, taps, stride, padding), nn.ReLU())


class MouthNetwork(nn.Module):
    """From `cell_motion` (faces, steps, 6, 20, 20) to embeddings (faces, 12, steps) and the log odds of talking."""

    def __init__(self) -> None:
        super().__init__()
        self.space = nn.Sequential(
            over_space(len(SIGNALS), 32, 4, 2, 0), over_space(32, 48, 3, 2, 1), over_space(48, 64, 3, 1, 0)
        )
        self.time = nn.Sequential(nn.Dropout(0.15), over_time(64, 64, 5), Residual(over_time(64, 64, 5)))
        self.embedding = nn.Conv1d(64, EMBEDDING, 1)
        self.activity = nn.Sequential(over_time(64, 16, 3, 3), nn.Conv1d(16, 1, 1))

    def forward(self, motion: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        frames = self.space(motion.flatten(0, 1)).mean((2, 3))
        features = self.time(frames.reshape(motion.shape[0], -1, 64).transpose(1, 2))
        return fluctuation(self.embedding(features), MEAN_STEPS), self.activity(features)[:, 0]


class VoiceNetwork(nn.Module):
    """From `sound_levels` (sounds, steps, 80) to embeddings (sounds, 12, steps)."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            over_time(SPECTRA_PER_STEP * MEL_BANDS // 2, 48, 3),
            nn.Dropout(0.15),
            Residual(over_time(48, 48, 3)),
            Residual(over_time(48, 48, 3)),
            nn.Conv1d(48, EMBEDDING, 3, padding=1),
        )

    def forward(self, levels: torch.Tensor) -> torch.Tensor:
        wide_bands = functional.avg_pool1d(levels, 2)  # lips do not show the pitch
        return fluctuation(self.layers(wide_bands.transpose(1, 2)), MEAN_STEPS)


@dataclass
class Scene:
    """The faces of one clip, with running estimates of how well each matches the sound."""

    recording: Recording
    faces: list[Footage]
    matches: np.ndarray  # for each face: log likelihood ratio of a window, against a wrong sound
    lag_scores: np.ndarray  # for each of LAGS; shared by the scenes of one file

    def offset_prior(self) -> np.ndarray:
        log_odds = OFFSET_PRIOR + 3 * self.lag_scores
        return log_odds - np.logaddexp.reduce(log_odds)


class Shot(NamedTuple):
    """A face, before it is filmed again."""

    name: str  # of its recording
    patches: np.ndarray  # (STEPS, WIDE_PATCH, WIDE_PATCH)
    shown: np.ndarray  # (STEPS,) which of those each step shows; a slow camera repeats some
    talks: np.ndarray = np.zeros(STEPS, bool)
    is_lifeless: bool = False


class Talker(NamedTuple):
    shot: Shot
    scene: Scene
    face: int
    levels: np.ndarray  # of the sound, with LAGS to spare


class Examples:
    def __init__(self, talkers: list[Recording], noises: list[list[Spectra]], random: np.random.Generator) -> None:
        self.noises, self.random, self.scenes = noises, random, []
        self.crowns = [recording for recording in talkers if recording.crown]
        for recording in talkers:
            lag_scores = np.zeros(len(LAGS))
            for faces in recording.clips:
                if faces := [face for face in faces if np.ptp(face.times) > 1.25 * STEPS * STEP]:
                    self.scenes.append(Scene(recording, faces, np.zeros(len(faces)), lag_scores))
        # People count by the square root of their time, so that a few long recordings do not set the style.
        seconds = np.array([max(np.ptp(face.times) for face in scene.faces) for scene in self.scenes])
        _, person = np.unique([scene.recording.name[:2] for scene in self.scenes], return_inverse=True)
        self.shares = seconds / np.sqrt(np.bincount(person, seconds))[person]
        self.shares /= self.shares.sum()

    def talker(self) -> Talker:
        """The likely talker of a scene."""
        random = self.random
        scene = self.scenes[random.choice(len(self.scenes), p=self.shares)]
        face = random.choice(len(scene.faces), p=softmax(scene.matches / 0.15))
        footage, pace = scene.faces[face], np.exp(random.uniform(-0.3, 0.22))
        start = random.uniform(footage.times[0], footage.times[-1] - pace * STEPS * STEP)
        # Stretching time would stretch the file's offset too, so the stretch is about the offset.
        offset = STEP * LAGS[scene.offset_prior().argmax()]
        heard = spectrum_times(STEP * np.arange(LAGS[0] - MARGIN, STEPS + LAGS[-1] + MARGIN))
        power = scene.recording.sound.at(start + offset + pace * (heard - offset))
        first, loud = round(offset / STEP) - LAGS[0] + MARGIN, maximum_filter1d(augment.loud_steps(power), 5)
        shot = self._shot(scene.recording, footage, start + pace * STEP * np.arange(STEPS))
        return Talker(shot._replace(talks=loud[first : first + STEPS]), scene, face, self._levels(power))

    def quiet_face(self) -> Shot:
        """Hair, a face that matches far worse than another of its clip, or a frame held still."""
        random = self.random
        if random.random() < 0.3:
            recording = self.crowns[random.integers(len(self.crowns))]
            return self._shot(recording, recording.crown, self._some_steps(recording.crown))._replace(is_lifeless=True)
        for scene in (self.scenes[index] for index in random.choice(len(self.scenes), 12)):
            footage = scene.faces[face := random.integers(len(scene.faces))]
            steps = self._some_steps(footage)
            if scene.matches[face] < scene.matches.max() - 0.4:
                return self._shot(scene.recording, footage, steps)
        photograph = self._shot(scene.recording, footage, np.full(STEPS, steps[0]))
        return photograph._replace(shown=np.arange(STEPS), is_lifeless=True)

    def _some_steps(self, footage: Footage) -> np.ndarray:
        return self.random.uniform(footage.times[0], footage.times[-1] - STEPS * STEP) + STEP * np.arange(STEPS)

    def _shot(self, recording: Recording, footage: Footage, times: np.ndarray) -> Shot:
        frames = augment.frames_at(footage, times, self.random, low_rate=0.25)
        return Shot(recording.name, footage.frames[frames], frames.searchsorted(frames))

    def _levels(self, power: np.ndarray) -> np.ndarray:
        random = self.random
        power = augment.other_voice(power, random, most=0.2)
        if random.random() < 0.4:
            noise = augment.excerpt(self.noises[random.integers(len(self.noises))], len(power), random)
            power = augment.mix(power, noise, random.uniform(3, 25))
        levels = relative_levels(augment.other_room(power, random))
        if random.random() < 0.3:
            lowest = random.integers(MEL_BANDS)
            levels.reshape(-1, MEL_BANDS)[:, lowest : lowest + random.integers(3, 10)] = 0
        return levels


def window_scores(mouths: torch.Tensor, voices: torch.Tensor) -> torch.Tensor:
    """(mouths, windows, voices, lags): the evidence summed over each window."""
    mouths = mouths.unflatten(2, (-1, WINDOW))
    voices = voices.unfold(2, STEPS, 1).unflatten(3, (-1, WINDOW))
    return torch.einsum("mewt,velwt->mwvl", mouths, voices) / EMBEDDING**0.5


class Learner(nn.Module):
    """The two networks of one fold."""

    def __init__(self, held_out: list[str]) -> None:
        super().__init__()
        self.mouth, self.voice = MouthNetwork().to(memory_format=torch.channels_last), VoiceNetwork()
        self.held_out = held_out

    def forward(self, talkers: list[Talker], shots: list[Shot], motion: torch.Tensor) -> torch.Tensor:
        """The loss on the people that it does not hold out. `shots` and their `motion` begin with the talkers'."""
        rows = [row for row, shot in enumerate(shots) if shot.name not in self.held_out]
        talkers = [talkers[row] for row in rows if row < len(talkers)]
        mouths, activity = self.mouth(motion[rows])
        voices = self.voice(torch.from_numpy(np.stack([talker.levels for talker in talkers])))[..., MARGIN:-MARGIN]
        match = mean_match(window_scores(mouths[: len(talkers)], voices), talkers)
        talks = torch.from_numpy(np.stack([shots[row].talks for row in rows])).float()
        lifeless = mouths[torch.tensor([shots[row].is_lifeless for row in rows])]
        stir = lifeless.square().mean((1, 2)).sum() / QUIET_FACES
        return functional.binary_cross_entropy_with_logits(activity, talks) - match + STILLNESS * stir


def mean_match(scores: torch.Tensor, talkers: list[Talker]) -> torch.Tensor:
    """The log likelihood ratio of a window's own sound, from `window_scores`. It also updates the scenes' estimates."""
    # Half of the wrong answers' weight is on the clip's own sound at other moments, and half on other clips'.
    own = scores.diagonal(dim1=0, dim2=2).permute(2, 0, 1)
    shares = (torch.eye(len(talkers)) + 1 / len(talkers)) / (2 * len(LAGS))
    chance = (scores + shares.log()[:, None, :, None]).logsumexp((2, 3))
    priors = torch.tensor(np.array([talker.scene.offset_prior() for talker in talkers]), dtype=torch.float32)
    matches = (own + priors[:, None]).logsumexp(2) - chance
    matches = torch.logaddexp(matches + np.log(1 - UNMATCHED), torch.tensor(np.log(UNMATCHED)))

    lag_scores = (own - own.mean(2, keepdim=True)).mean(1).detach().numpy()
    for (_, scene, face, _), match, by_lag in zip(talkers, matches.mean(1).tolist(), lag_scores, strict=True):
        scene.matches[face] += 0.05 * (match - scene.matches[face])
        scene.lag_scores += 0.02 * (by_lag - scene.lag_scores)
    return matches.mean()


def batch_loss(learners: nn.ModuleList, examples: Examples) -> torch.Tensor:
    """Filming costs more than learning, so all folds learn from one batch."""
    talkers = [examples.talker() for _ in range(BATCH)]
    shots = [talker.shot for talker in talkers] + [examples.quiet_face() for _ in range(QUIET_FACES)]
    camera = filming.Camera(MOST_HARDSHIP * torch.rand(len(shots)), STEPS)
    filmed = camera.film(torch.from_numpy(np.stack([shot.patches for shot in shots])).float()).byte().numpy()
    motion = np.stack([mouth_motion(patches[shot.shown]) for patches, shot in zip(filmed, shots, strict=True)])
    channels_last = torch.from_numpy(motion).movedim(2, -1).contiguous().movedim(-1, 2)
    return torch.stack([learner(talkers, shots, channels_last) for learner in learners]).mean()


def main() -> None:
    options = learning.options(__doc__, "talkers", steps=4000, can_resume=True)
    talkers = recordings.talkers(options.data, options.cache)
    noises = [recordings.sounds(options.data, options.cache, kind) for kind in ("music", "other", "speech")]
    folds, folders, (random, *_) = zip(*learning.runs(options), strict=True)
    held_out = recordings.talker_folds(options.data)
    learners = nn.ModuleList(Learner([] if fold is None else held_out[fold]) for fold in folds)
    if options.resume:
        for learner, folder in zip(learners, folders, strict=True):
            learning.resume(learner.mouth, folder / "mouth.onnx")
            learning.resume(learner.voice, folder / "voice.onnx")
    loss = partial(batch_loss, learners, Examples(talkers, noises, random))
    learning.optimise(learners, loss, options.steps, rate=2e-3, decay=0.1)
    cells = PATCH // PATCH_CELL
    motion, levels = (
        torch.zeros(1, STEPS, len(SIGNALS), cells, cells),
        torch.zeros(1, STEPS, SPECTRA_PER_STEP * MEL_BANDS),
    )
    for learner, folder in zip(learners, folders, strict=True):
        learning.export(learner.mouth, motion, {1: "steps"}, folder / "mouth.onnx")
        learning.export(learner.voice, levels, {1: "steps"}, folder / "voice.onnx")


if __name__ == "__main__":
    main()
