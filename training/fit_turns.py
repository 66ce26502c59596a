"""Fit the weights that turn synchrony, mouth activity and speech into turns.

The examples are the conversations, with their labels, and tests composed from talkers: with their own voice, with
another's, side by side, in quick turns, both at once, and as photographs and hair.
Each talker is read by networks that never saw them, as in use.
"""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import augment
import corpus
import numpy as np
import recordings
from recordings import WIDE_PATCH, Recording, Spectra
from scipy.ndimage import maximum_filter1d
from scipy.optimize import minimize

from avsal.audio.levels import MARGIN, STEP, relative_levels, spectrum_times, with_margins
from avsal.core.library_threads import single_threaded_libraries
from avsal.core.maps import logistic, nearest_keys
from avsal.crossmodal import lips
from avsal.crossmodal.networks import run_network
from avsal.crossmodal.turns import (
    BREATH,
    OFFSET_PRIOR,
    Mouths,
    TurnWeights,
    add_offset_evidence,
    heard_turns,
    offset_prior,
    seeming_turns,
)
from avsal.cues.faces import face_tracks
from avsal.cues.mouths import mouths
from avsal.cues.speech import NetworkSpeech
from avsal.cues.steps import step_frames, step_times
from avsal.models.full import LIP_SYNCHRONY
from avsal.vision.faces import corners, overlap
from avsal.vision.mouth import PATCH, mouth_motion

# Starting values, which a weak prior also pulls towards.
START = {
    "synchrony": 0.25, "liveliness": 1, "speech": -2, "pause": -0.5, "pair": 0.8, "overlap": 1.5,
    "log_slow_switching": -2.5, "log_quick_switching": 0, "log_quick": -1,
    "log_no_one": -2, "log_pair": -2.5, "log_off_screen": -1,
    "mute_activity": 1, "mute_constant": 2, "log_mute_switching": -1,
}  # fmt: skip
# A mouth at rest is never evidence of speaking, and a pair has at most the sum of its faces' evidence.
BOUNDS = {"synchrony": (0, None), "liveliness": (0, None), "pair": (0, 1)}
UNITS = {"synchrony": 0.1}  # of each weight, to the optimiser and the prior; the others' is 1
PRIOR = 0.002  # nats for each squared unit
# The kinds of example, and how much each counts.
KINDS = {
    "own": 1,
    "exchange": 0.7,
    "dubbed": 2,
    "duet": 1.5,
    "both": 0.4,
    "no mouth": 0.5,
    "conversation": 2,
    "alone": 0.5,
    "muted": 0.5,
}
LENGTHS = (6, 6, 4, 2)  # seconds of each round of composed tests; all but the first are made poorer
LISTENING, RESTING = 0.4, -0.5  # a composed listener's synchrony, over a talker's by chance, and its activity
WRONG_LABELS = 0.02


@dataclass
class Example:
    key: str  # of the conversation, or the fold of the talkers
    kind: str
    mouths: Mouths
    speech: np.ndarray  # (steps,)
    speaks: np.ndarray  # (faces, steps) flags: the right answer
    prior: np.ndarray = field(default_factory=OFFSET_PRIOR.copy)  # of the sound's offset, from the film's earlier clips

    def __post_init__(self) -> None:
        self.counts = self.mouths.seen * maximum_filter1d(self.speech, 2 * round(BREATH / STEP) + 1)
        if self.kind != "both":  # the labels mark moving mouths, so two at once need not be two voices
            self.counts = self.counts * (self.speaks.sum(0) < 2)

    def loss(self, weights: TurnWeights) -> float:
        """The mean negative log likelihood of the answer, in and around speech."""
        if self.kind == "muted":
            turns = seeming_turns(self.mouths, weights)
        else:
            turns = heard_turns(self.mouths, self.speech, weights).probability(self.prior)
        p_right = np.where(self.speaks, turns, 1 - turns)
        return float((-np.log(WRONG_LABELS + p_right) * self.counts).sum() / (self.counts.sum() + 1))


@dataclass
class Talker:
    embedding: np.ndarray
    activity: np.ndarray
    power: np.ndarray  # of the sound, with margins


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
        voice, speech = lips.read_voice(levels, networks), logistic(run_network("speech", levels, networks)[0])
        activity = np.array([face.activity for face in shown])
        synchrony = np.stack([lips.synchrony(face.embedding, voice) for face in shown], 1)
        seen = np.ones(activity.shape, bool)
        speaks = seen & np.array(speaking)[:, None]
        return Example(str(fold), kind, Mouths(seen, activity, synchrony), speech[MARGIN:-MARGIN], speaks)

    def in_time(face: Talker) -> np.ndarray:
        """Its sound, moved so that it has no offset; two voices of one film have the same."""
        by_offset = lips.synchrony(face.embedding, lips.read_voice(relative_levels(face.power), networks)).sum(1)
        return np.roll(face.power, -2 * lips.OFFSETS[by_offset.argmax()], 0)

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
        if seconds >= 4:
            examples += [exchange(own[at - 1], own[at], random) for at in range(len(own))]
    return examples


def exchange(first: Example, second: Example, random: np.random.Generator) -> Example:
    """Two talkers with their own voices, cut into turns of 1 to 2.5 s. The one who listens moves only a little."""
    steps = np.arange(len(first.speech))
    holder = np.searchsorted(np.cumsum(random.uniform(1, 2.5, 6)) / STEP, steps) % 2
    speaks = holder == np.arange(2)[:, None]
    by_offset = [own.mouths.synchrony[:, 0] for own in (first, second)]
    in_time = np.stack([np.roll(own, len(own) // 2 - own.sum(1).argmax(), 0) for own in by_offset], 1)
    synchrony = np.where(speaks, in_time, LISTENING * np.roll(in_time, len(in_time) // 2, 0))
    activity = np.where(speaks, np.concatenate([first.mouths.activity, second.mouths.activity]), RESTING)
    speech = np.where(holder, second.speech, first.speech)
    return Example(first.key, "exchange", Mouths(np.ones_like(speaks), activity, synchrony), speech, speaks)


def not_talking(recording: Recording, steps: int, random: np.random.Generator) -> list[np.ndarray]:
    """Patches of a photograph of the person that drifts, and of their hair."""
    still = next(face for clip in recording.clips for face in clip).frames[np.zeros(steps, int)]
    footage = [still]
    if crown := recording.crown:
        footage.append(crown.frames[nearest_keys(crown.times, crown.times[0] + STEP * np.arange(steps))])
    return [augment.other_view(frames, (PATCH, PATCH), random, zoom=0.1, drift=1) for frames in footage]


def conversation(film: corpus.Film) -> list[Example]:
    """Read by the shipped networks, which saw no conversation."""
    examples, evidence = [], None
    for clip in film.clips:
        tracks, steps = face_tracks(clip), step_times(clip)
        boxes = clip.to_display(corners(tracks.faces).reshape(-1, 2)).reshape(*tracks.present.shape, 4)
        speaks = np.zeros(tracks.present.shape, bool)
        for frame, time in enumerate(clip.times):
            labels = corpus.labelled_faces(film, time)
            speaks[:, frame] = (overlap(boxes[:, frame], labels[labels[:, 5] == 1, 1:5]) > 0.2).any(1)
        speaks = speaks[[mouth.track for mouth in mouths(clip, tracks)]][:, step_frames(clip)]
        read = LIP_SYNCHRONY.read_mouths(clip, tracks)
        examples.append(Example(film.key, "muted", read, np.ones(len(steps)), speaks))
        if clip.sound:
            speech = NetworkSpeech().find_speech(clip).at(steps)
            prior = offset_prior(evidence)
            evidence = add_offset_evidence(evidence, heard_turns(read, speech, TurnWeights(**START)))
            examples.append(Example(film.key, "conversation", read, speech, speaks, prior))
            for face in np.arange(len(speaks))[:, None]:  # the others' voices now come from off screen
                alone = Mouths(read.seen[face], read.activity[face], read.synchrony[:, face])
                examples.append(Example(film.key, "alone", alone, speech, speaks[face]))
    return examples


@single_threaded_libraries()
def fit(examples: list[Example], iterations: int) -> dict:
    kinds = [example.kind for example in examples]
    shares = np.array([KINDS[kind] / kinds.count(kind) for kind in kinds])
    units = np.array([UNITS.get(name, 1) for name in START])
    origin = np.array(list(START.values())) / units

    def named(values: np.ndarray) -> dict:
        return dict(zip(START, (values * units).round(6).tolist(), strict=True))

    def loss(values: np.ndarray) -> float:
        weights = TurnWeights(**named(values))
        return shares @ [example.loss(weights) for example in examples] + PRIOR * ((values - origin) ** 2).sum()

    bounds = [[limit and limit / UNITS.get(name, 1) for limit in BOUNDS.get(name, (None, None))] for name in START]
    found = minimize(loss, origin, bounds=bounds, options={"eps": 1e-3, "ftol": 5e-4, "maxiter": iterations})
    return named(found.x.round(3))


def main() -> None:
    parser = recordings.parser(__doc__)
    parser.add_argument("--iterations", type=int, default=20, help="the most steps of each fit")
    options = parser.parse_args()
    data, cache = options.data, options.cache
    folds, windows = recordings.talker_folds(data), recordings.windows(data)
    talkers, music = recordings.talkers(data, cache), recordings.sounds(data, cache, "music")
    examples = [example for film in corpus.films(data, "conversation") for example in conversation(film)]
    conversations = sorted({example.key for example in examples})
    for fold, names in enumerate(folds):
        people = [(own, windows[own.name]) for own in talkers if own.name in names and own.name in windows]
        examples += composed(people, music, fold)

    hidden = [None, *conversations, *map(str, range(len(folds)))]
    training_sets = [[own for own in examples if own.key != key] for key in hidden]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        without = dict(zip(hidden, pool.map(partial(fit, iterations=options.iterations), training_sets), strict=True))

    held_out = {key: without[key] | {"fold": None} for key in conversations}
    for fold, names in enumerate(folds):
        keys = [f"talkers/{name}" for name in names]
        if "45a" in names:  # the GRID talker
            keys += [f"talker-duets/{path.stem}" for path in corpus.videos(data, "talker-duets")]
        held_out |= dict.fromkeys(keys, without[str(fold)] | {"fold": fold})
    corpus.write_fit("turns", without[None], held_out)


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
