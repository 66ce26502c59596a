"""Mouths and sounds with known turns, for fit_turns.py.

They are the conversations and the drama, with their labels and with other sound, and tests composed from talkers: with
their own voice, with another's, side by side, in quick turns, in short shots, both at once, and as photographs
and hair. Each talker is read by networks that never saw them, as in use.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import augment
import corpus
import numpy as np
import pandas as pd
import recordings
from recordings import WIDE_PATCH, Recording, Spectra

from avsal.audio.levels import STEP, at_offsets, relative_levels, spectrum_times, with_margins
from avsal.clips.clip import Clip, Span
from avsal.core.maps import logistic, nearest_keys
from avsal.crossmodal import lips
from avsal.crossmodal.networks import run_network
from avsal.crossmodal.turns import Mouths
from avsal.cues.faces import face_tracks
from avsal.cues.lip_synchrony import SPEECH_ODDS
from avsal.cues.mouths import mouths
from avsal.cues.people import track_people
from avsal.cues.steps import step_frames, step_levels, step_times
from avsal.models.full import LIP_SYNCHRONY
from avsal.vision.faces import corners, overlap
from avsal.vision.mouth import PATCH, mouth_motion

LENGTHS = (6, 6, 4, 2)  # seconds of each round of composed tests; all but the first are made poorer
SHOTS = 4  # into which the first round is also cut
LISTENING, RESTING = 0.4, -0.5  # a composed listener's synchrony, over a talker's by chance, and its activity
USUAL_OFFSETS = np.abs(lips.OFFSETS) <= 8
LABEL_REACH = 0.17  # seconds on each side of a label of the drama, which has three a second
MATCH = 0.2  # intersection over union with a labelled box
SIDES = ["left", "top", "right", "bottom"]


@dataclass(frozen=True)
class Example:
    key: str  # of the video, or the fold of the talkers
    kind: str
    mouths: Mouths
    speech: np.ndarray  # (offsets, steps)
    speaks: np.ndarray  # (faces, steps): the right answer, 1 or 0, and NaN where it is unknown
    span: Span | None = None  # in its video
    people: tuple = ()  # of each face, through its video
    edit: int = 0  # tells apart the videos that are composed within a fold


class Talker(NamedTuple):
    embedding: np.ndarray
    activity: np.ndarray
    power: np.ndarray  # of the sound, with margins


def speech_at_offsets(levels: np.ndarray, networks: Path | None = None) -> np.ndarray:
    """As `LipSynchrony` takes it."""
    (log_odds,) = run_network("speech", levels, networks)
    return at_offsets(logistic(log_odds + np.log(SPEECH_ODDS))[None], lips.OFFSETS)[:, 0]


def side_by_side(activity: np.ndarray, synchrony: np.ndarray) -> Mouths:
    """Faces of one size that are seen throughout."""
    ones = np.ones(activity.shape)
    return Mouths(ones > 0, ones, activity, synchrony)


def own_offset(synchrony: np.ndarray) -> int:
    """In steps, from one face's (offsets, steps)."""
    return lips.OFFSETS[USUAL_OFFSETS][synchrony[USUAL_OFFSETS].sum(1).argmax()]


def talker(recording: Recording, start: float, seconds: float, networks: Path, random, poor: bool) -> Talker:
    """Part of a person's window, from the faces that are seen for longest in each clip."""
    faces = [max(clip, key=lambda face: len(face.times)) for clip in recording.clips if clip]
    times, firsts = np.unique(np.concatenate([face.times for face in faces]), return_index=True)
    footage = recordings.Footage(times, np.concatenate([face.frames for face in faces])[firsts])
    steps = start + random.uniform(0, 6 - seconds) + STEP * np.arange(round(seconds / STEP))
    frames, repeats = np.unique(augment.frames_at(footage, steps, random, 0.2 * poor), return_inverse=True)
    middle = slice((WIDE_PATCH - PATCH) // 2, (WIDE_PATCH + PATCH) // 2)
    patches = footage.frames[frames][:, middle, middle].copy()
    patches = augment.other_camera(patches, random) if poor else patches
    power = recording.sound.at(spectrum_times(with_margins(steps)))
    return Talker(*lips.read_mouth(mouth_motion(patches[repeats]), networks), power)


def composed(people: list[tuple[Recording, float]], music: list[Spectra], fold: int) -> list[Example]:
    random, networks = np.random.default_rng(fold), corpus.fold_networks("talkers", fold)

    def example(kind: str, shown: list[Talker], power: np.ndarray, speaking: list[bool], poor: bool) -> Example:
        if poor and random.random() < 0.3:
            power = augment.mix(power, augment.excerpt(music, len(power), random), random.uniform(5, 20))
        levels = relative_levels(augment.other_room(power, random) if poor else power)
        voice, activity = lips.read_voice(levels, networks), np.array([face.activity for face in shown])
        synchrony = np.stack([lips.synchrony(face.embedding, voice) for face in shown], 1)
        speaks = np.outer(speaking, np.ones(activity.shape[1]))
        return Example(str(fold), kind, side_by_side(activity, synchrony), speech_at_offsets(levels, networks), speaks)

    def in_time(face: Talker) -> np.ndarray:
        """Its sound, moved so that it has no offset; two voices of one film have the same."""
        synchrony = lips.synchrony(face.embedding, lips.read_voice(relative_levels(face.power), networks))
        return np.roll(face.power, -2 * own_offset(synchrony), 0)

    examples = []
    for index, seconds in enumerate(LENGTHS):
        poor = index > 0
        faces = [talker(recording, start, seconds, networks, random, poor) for recording, start in people]
        first_of_round = len(examples)
        for at, face in enumerate(faces):
            other, third = (faces[at - 1 - skip % (len(faces) - 1)] for skip in (index, index + 4))
            examples += [
                example("own", [face], face.power, [True], poor),
                example("dubbed", [face], other.power, [False], poor),
                example("dubbed", [face], third.power, [False], poor),
                example("duet", [face, other], face.power, [True, False], poor),
                example("dubbed", [face, other], third.power, [False, False], poor),
            ]
            if not poor:
                both = augment.mix(in_time(face), in_time(third), 0)
                examples.append(example("both", [face, third], both, [True, True], poor))
                for frames in not_talking(people[at][0], len(face.activity), random):
                    no_mouth = Talker(*lips.read_mouth(mouth_motion(frames), networks), face.power)
                    examples.append(example("no mouth", [no_mouth], face.power, [False], poor))
        own = [made for made in examples[first_of_round:] if made.kind == "own"]
        if not poor:
            for at, face in enumerate(faces):
                examples += in_short_shots(own[at], "own, edited", at)
                examples += in_short_shots(
                    example("", [face], faces[at - 2].power, [False], poor), "dubbed, edited", at
                )
        if seconds >= 4:
            examples += [exchange(own[at - 1], own[at], random) for at in range(len(own))]
    return examples


def in_short_shots(whole: Example, kind: str, edit: int) -> Iterator[Example]:
    """One talker, as if the camera changed `SHOTS` - 1 times."""
    for steps in np.array_split(np.arange(whole.speaks.shape[1]), SHOTS):
        times, shown = STEP * steps, Mouths(*(values[..., steps] for values in whole.mouths))
        span = Span(times, times, np.arange(len(times)), np.ones(len(times), bool), times[0])
        yield Example(whole.key, kind, shown, whole.speech[:, steps], whole.speaks[:, steps], span, (0,), edit)


def exchange(first: Example, second: Example, random: np.random.Generator) -> Example:
    """Two talkers with their own voices, cut into turns of 1 to 2.5 s. The one who listens moves only a little."""
    steps = np.arange(first.speaks.shape[1])
    holder = np.searchsorted(np.cumsum(random.uniform(1, 2.5, 6)) / STEP, steps) % 2
    speaks = holder == np.arange(2)[:, None]
    by_offset = [own.mouths.synchrony[:, 0] for own in (first, second)]
    in_time = np.stack([np.roll(own, -own_offset(own), 0) for own in by_offset], 1)
    synchrony = np.where(speaks, in_time, LISTENING * np.roll(in_time, len(in_time) // 2, 0))
    activity = np.where(speaks, np.concatenate([first.mouths.activity, second.mouths.activity]), RESTING)
    speech = np.where(holder, second.speech, first.speech)
    return Example(first.key, "exchange", side_by_side(activity, synchrony), speech, speaks.astype(float))


def not_talking(recording: Recording, steps: int, random: np.random.Generator) -> list[np.ndarray]:
    """Patches of a photograph of the person that drifts, and of their hair."""
    still = next(face for clip in recording.clips for face in clip).frames[np.zeros(steps, int)]
    footage = [still]
    if crown := recording.crown:
        footage.append(crown.frames[nearest_keys(crown.times, crown.times[0] + STEP * np.arange(steps))])
    return [augment.other_view(frames, (PATCH, PATCH), random, zoom=0.1, drift=1) for frames in footage]


def filmed_clips(film: corpus.Film) -> Iterator[tuple[Clip, Example]]:
    """Each clip that has mouths, with its labels and no sound. The shipped networks read it, which saw no such film."""
    is_drama = film.folder == "drama"
    labels = pd.read_csv(film.path.with_suffix(".people.csv" if is_drama else ".faces.csv")).dropna(subset="speaking")
    memory = {}
    for clip in film.clips:
        clip.memory = memory
        people, tracks = track_people(clip, face_tracks(clip)), face_tracks(clip).without_backs
        read = [mouth.track for mouth in mouths(clip, tracks)]
        if not read:
            continue
        steps, frames = step_times(clip), step_frames(clip)
        boxes = clip.to_display(corners(tracks.faces[read]).reshape(-1, 2)).reshape(len(read), -1, 4)
        speaks = np.full((len(read), len(steps)), np.nan)
        reach = LABEL_REACH if is_drama else STEP
        for time, rows in labels[labels["time"].between(steps[0] - 0.01, steps[-1] + 0.01)].groupby("time"):
            frame = frames[nearest_keys(steps, time)]
            speakers = rows.loc[rows["speaking"] == 1, SIDES].to_numpy(float)
            speaks[:, np.abs(steps - time) < reach] = (overlap(boxes[:, frame], speakers) > MATCH).any(1)[:, None]
        muted, speech = LIP_SYNCHRONY.read_mouths(clip, tracks, None), np.ones((len(lips.OFFSETS), len(steps)))
        yield clip, Example(film.key, "muted", muted, speech, speaks, clip.span, tuple(people[track] for track in read))


def with_sound(example: Example, kind: str, clip: Clip, levels: np.ndarray) -> Example:
    read = LIP_SYNCHRONY.read_mouths(clip, face_tracks(clip).without_backs, levels)
    return replace(example, kind=kind, mouths=read, speech=speech_at_offsets(levels))


def conversation(film: corpus.Film) -> Iterator[Example]:
    for clip, muted in filmed_clips(film):
        yield muted
        if clip.sound:
            yield (heard := with_sound(muted, "conversation", clip, step_levels(clip)))
            for face in np.arange(len(heard.speaks))[:, None]:  # the others' voices now come from off screen
                alone = Mouths(*(values[..., face, :] for values in heard.mouths))
                yield Example(film.key, "alone", alone, heard.speech, heard.speaks[face])


def drama(film: corpus.Film, other_sound: Spectra) -> Iterator[Example]:
    for clip, muted in filmed_clips(film):
        if clip.sound:
            yield with_sound(muted, "drama", clip, step_levels(clip))
        levels = relative_levels(other_sound.at(spectrum_times(with_margins(step_times(clip)))))
        yield with_sound(replace(muted, speaks=np.zeros_like(muted.speaks)), "dubbed drama", clip, levels)


def all_examples(data: Path, cache: Path | None) -> list[Example]:
    examples = [example for film in corpus.films(data, "conversation") for example in conversation(film)]
    videos = corpus.videos(data, "drama")
    for film, other in zip(corpus.films(data, "drama"), np.roll(videos, len(videos) // 2), strict=True):
        examples += drama(film, recordings.read_sound(other))
    windows, talkers = recordings.windows(data), recordings.talkers(data, cache)
    for fold, names in enumerate(recordings.talker_folds(data)):
        people = [(own, windows[own.name]) for own in talkers if own.name in names and own.name in windows]
        examples += composed(people, recordings.sounds(data, cache, "music"), fold)
    return examples
