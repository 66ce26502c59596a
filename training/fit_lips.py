"""Fit the lip reader.

Its two projections are the first canonical pair between speakers' mouths and their own sound. The weights of its
clues are fitted to the talker duets and to the speaking labels of conversation/, those also with the speaker hidden.
Whether a voice belongs to the picture is fitted on true sound against sound moved by seconds.
"""

import itertools
from dataclasses import asdict, dataclass, replace

import corpus
import numpy as np
from scipy.optimize import minimize

from avsal.core.library_threads import single_threaded_libraries
from avsal.crossmodal.lips import OFFSETS, Heard, LipReader, Mouths, clarity, speech_changes
from avsal.cues.faces import face_tracks
from avsal.cues.lip_synchrony import mouths
from avsal.cues.speech import sound_envelope
from avsal.media.clip import Clip
from avsal.vision.faces import corners, overlap

WRONG_SOUND = (-2.1, -1.7, -1.3, -0.9, 0.9, 1.3, 1.7, 2.1)  # seconds
WRONG_SOUND_ODDS = 0.5  # dubbing, or a voice-over on a talking face, is rarer than true sound
HIDDEN_SPEAKER_WEIGHT = 0.1
START, PRIOR = (4.0, 4.0, 10.0), 5e-4  # the weights of a turn, and the pull towards them


@dataclass
class Example:
    key: str
    clip: Clip
    speaks: np.ndarray  # (tracks, frames)
    counts: np.ndarray  # the weight of each frame
    seen: np.ndarray  # (tracks, frames)


def examples(film: corpus.Film) -> list[Example]:
    found = []
    for clip in film.clips:
        tracks = face_tracks(clip)
        speaks, counts = np.zeros(tracks.present.shape, bool), np.ones(len(clip.times))
        if film.folder == "conversation":
            for frame, time in enumerate(clip.times):
                labels = corpus.labelled_faces(film, time)
                boxes = clip.to_display(corners(tracks.faces[:, frame]).reshape(-1, 2, 2)).reshape(-1, 4)
                speaks[:, frame] = (overlap(boxes, labels[labels[:, 5] == 1, 1:5]) > 0.2).any(1)
        else:
            speaks = (tracks.faces[..., 0] < clip.shape[1] / 2) == film.name.endswith("left")
            counts = 1.0 * (sound_envelope(clip).voice(clip.times) > 0.3)
        found.append(
            Example(
                film.key,
                clip,
                speaks & mouths(clip, face_tracks(clip)).seen,
                counts,
                mouths(clip, face_tracks(clip)).seen,
            )
        )
    return found


def projections(heard: list[Example]) -> tuple[np.ndarray, np.ndarray]:
    """Each video's own offset is found first, from the lower lip against the middle bands."""
    pairs = []
    for key in sorted({example.key for example in heard}):
        seen, sounds = [], []
        for example in (example for example in heard if example.key == key):
            tracks, frames = np.nonzero(example.speaks & (example.counts > 0))
            seen.append(mouths(example.clip, face_tracks(example.clip)).movement[tracks, frames])
            sounds.append(speech_changes(sound_envelope(example.clip), example.clip.times[frames] + OFFSETS[:, None]))
        seen, sounds = np.concatenate(seen), np.concatenate(sounds, 1)
        pairs.append(np.hstack([seen, sounds[(sounds[..., 8:11].sum(2) @ seen[:, 2]).argmax()]]))
    covariance, split = np.cov(np.vstack(pairs).T), seen.shape[1]

    def whitener(block: np.ndarray) -> np.ndarray:
        values, vectors = np.linalg.eigh(block + 0.05 * block.diagonal().mean() * np.eye(len(block)))
        return vectors / np.sqrt(values)

    visual, audio = whitener(covariance[:split, :split]), whitener(covariance[split:, split:])
    left, _, right = np.linalg.svd(visual.T @ covariance[:split, split:] @ audio)
    sign = np.sign((visual @ left[:, 0])[2])
    return sign * visual @ left[:, 0], sign * audio @ right[0]


def fit_turn(reader: LipReader, cases: list[Example]) -> LipReader:
    sounds = [reader.listen(sound_envelope(case.clip), case.clip.times) if case.clip.sound else None for case in cases]
    frames = sum(case.counts.sum() for case in cases)

    def loss(weights: np.ndarray) -> float:
        trial, total = replace(reader, turn=tuple(weights)), 0.0
        for case, heard in zip(cases, sounds, strict=True):
            chance = trial.turns(replace(mouths(case.clip), seen=case.seen), heard, case.clip.rate)
            right = np.where(case.speaks.any(0), (chance * case.speaks).sum(0), 1 - chance.sum(0))
            total -= case.counts @ np.log(0.02 + right)  # the labels are rough, so no frame may cost without limit
        return total / frames + PRIOR * np.sum((weights - START) ** 2)

    return replace(reader, turn=rounded(minimize(loss, START, method="BFGS", options={"gtol": 3e-4}).x))


def rounded(values: np.ndarray) -> tuple[float, ...]:
    return tuple(np.round(values, 3).tolist())


def fit_belonging(reader: LipReader, examples: list[Example]) -> LipReader:
    """Logistic regression, on whole clips and on short parts such as fast editing leaves."""
    rows = []
    for example, shift in itertools.product(examples, (0, *WRONG_SOUND)):
        clip, whole = example.clip, mouths(example.clip, face_tracks(example.clip))
        heard = reader.listen(sound_envelope(clip), clip.times + shift)
        weight = -WRONG_SOUND_ODDS / len(WRONG_SOUND) if shift else 1
        for part in [slice(None)] + [slice(at, at + 50) for at in range(0, len(clip.times) - 49, 50)]:
            seen, sound = Mouths(*(v[:, part] for v in vars(whole).values())), Heard(*(v[..., part] for v in heard))
            turns = reader.turns(seen, sound, clip.rate)
            evidence, clear = reader.agreement(seen, sound, turns, clip.rate), clarity(seen, sound, turns)
            rows.append([abs(weight) * clear * example.counts[part].sum(), *np.sign(weight) * evidence])
    weights, signed = np.array(rows)[:, 0], np.array(rows)[:, 1:]
    result = minimize(lambda w: np.average(np.logaddexp(0, -signed @ w), weights=weights) + 1e-4 * w @ w, np.zeros(4))
    return replace(reader, belonging=rounded(result.x))


def fit(every: list[Example]) -> LipReader:
    heard = [example for example in every if example.clip.sound]
    listeners = [
        replace(
            talk, speaks=talk.speaks & False, seen=talk.seen & ~talk.speaks, counts=HIDDEN_SPEAKER_WEIGHT * talk.counts
        )
        for talk in every
        if talk.key.startswith("conversation")
    ]
    reader = LipReader(*map(rounded, projections(heard)), turn=START, belonging=())
    return fit_belonging(fit_turn(reader, every + listeners), heard)


def main() -> None:
    data = corpus.data_folder(__doc__)
    every = [example for film in corpus.films(data, "conversation", "talker-duets") for example in examples(film)]
    folds = [({key}, {key}) for key in sorted({example.key for example in every}) if key.startswith("conversation")]
    folds += [fold for fold in corpus.duet_folds(data) if min(fold[0]).startswith("talker")]
    held_out = {}
    for tested, hidden in folds:
        held_out |= dict.fromkeys(tested, asdict(fit([example for example in every if example.key not in hidden])))
    corpus.write_fit("lips", asdict(fit(every)), held_out)


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
