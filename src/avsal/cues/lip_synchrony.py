"""The speaker finder of `full`: whose mouth moves with the sound."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from avsal.audio.levels import STEP
from avsal.clips.clip import Clip, Span
from avsal.core.maps import nearest_keys
from avsal.crossmodal import lips
from avsal.crossmodal.sound_offset import OFFSET_PRIOR, OffsetEvidence
from avsal.crossmodal.turns import BLOCK, Mouths, Turns, TurnWeights, heard_turns, seeming_turns, turn_cues
from avsal.cues.mouths import MOST_MOUTHS, mouths, readable, shape_changes
from avsal.cues.people import track_people
from avsal.cues.speakers import SpeakerProbabilities
from avsal.cues.speech import Speech
from avsal.cues.steps import step_frames, step_levels, step_times
from avsal.media.people_table import Label
from avsal.vision.faces import Tracks

PAUSE = 1.0  # seconds on each side of speech in which a face keeps the turn
LONGEST_PAUSE = 1.6  # seconds through which it even counts as speaking, if speech then goes on
SPEECH_MARGIN = 0.2  # and seconds before and after
SPEECH_ODDS = 20  # chosen: the detector doubts a low or hoarse voice, and the lips must still agree
LONGEST_BREAK = 0.5  # seconds between two clips over which a turn is carried
LOWEST_RATE = 7.5  # frames a second; speech has about 4 syllables a second, and at 5 half of the speakers are missed
SHORTEST_SLOW_CLIP = 1.0  # seconds; a shorter one may only have lost a few frames, as where a file was cut
TOO_FEW_FRAMES = "has too few frames a second to show lips moving with speech, so speakers may be missed"
TOO_MANY_MOUTHS = f"has a shot with over {MOST_MOUTHS} faces; only the {MOST_MOUTHS} largest were checked for speech"


class FilmSoFar(NamedTuple):
    """What earlier clips leave for the next."""

    offsets: OffsetEvidence = OffsetEvidence()
    turns: Mapping[Label, float] = {}  # the probability that each person had the turn
    time: float = -np.inf  # at which they had it

    def had_turn(self, people: list[Label], start: float) -> np.ndarray:
        """The probability for each of the people, if no clip lies between `time` and `start`."""
        goes_on = start - self.time < LONGEST_BREAK
        return np.array([self.turns.get(person, 0) if goes_on else 0 for person in people])

    def plus(self, span: Span, found: Turns, people: list[Label], speaks: np.ndarray) -> Self:
        """With one more clip, and the person and the probability of speaking, (frames,), of each of its faces."""
        last = len(span.times) - span.shared_after - 1
        turns: dict[Label, float] = defaultdict(float)
        for person, probability in zip(people, speaks[:, last].tolist(), strict=True):
            turns[person] += probability
        return type(self)(self.offsets.plus(found.offset_log_odds), turns, span.times[last])


@dataclass(frozen=True)
class LipSynchrony:
    """Finds speakers by how mouths move with the sound, and by their movement alone where there is none."""

    weights: TurnWeights
    rest: float  # the `shape_change` under which a mouth never speaks, where there is no sound to go by
    networks: Path | None = None  # a folder with another mouth.onnx and voice.onnx than the shipped ones

    def find_speakers(self, clip: Clip, tracks: Tracks, speech: Speech | None) -> SpeakerProbabilities:
        notices: frozenset[str] = frozenset()
        if clip.rate < LOWEST_RATE and clip.duration >= SHORTEST_SLOW_CLIP:
            notices |= {TOO_FEW_FRAMES}
        if readable(tracks).sum() > MOST_MOUTHS:
            notices |= {TOO_MANY_MOUTHS}
        no_one = replace(SpeakerProbabilities.no_one(tracks), notices_if_any=notices, is_guess=speech is None)
        return self._turns(clip, tracks, speech, no_one) if mouths(clip, tracks) else no_one

    def read_mouths(self, clip: Clip, tracks: Tracks, levels: np.ndarray | None) -> Mouths:
        """What is known of each of `mouths`, at `step_times`. With no `step_levels` of a sound, synchrony is 0."""
        shown = np.ix_(_read_tracks(clip, tracks), step_frames(clip))
        seen = tracks.present[shown]
        activity = np.zeros(seen.shape)
        synchrony = np.zeros((len(lips.OFFSETS), *seen.shape), np.float32)
        voice = None if levels is None else lips.read_voice(levels, self.networks)
        for index, mouth in enumerate(mouths(clip, tracks)):
            embedding, activity[index, mouth.steps] = lips.read_mouth(mouth.motion, self.networks)
            if voice is not None:
                synchrony[:, index, mouth.steps] = lips.synchrony(embedding, voice[..., mouth.steps])
        return Mouths(seen, tracks.sizes[shown], activity, synchrony)

    def _turns(
        self, clip: Clip, tracks: Tracks, speech: Speech | None, no_one: SpeakerProbabilities
    ) -> SpeakerProbabilities:
        """`no_one` with the probabilities filled in."""
        read = self.read_mouths(clip, tracks, step_levels(clip) if speech else None)
        if speech is None:
            # A mouth at rest counts as unseen, so it can neither have the turn nor take it from another.
            read = read._replace(seen=shape_changes(clip, tracks)[_read_tracks(clip, tracks)] > self.rest)
        seeming = _by_frame(clip, tracks, seeming_turns(read, self.weights))
        if speech is None:
            return replace(no_one, speaks=seeming, unheard=seeming)
        speech = speech.likelier(SPEECH_ODDS)
        cues = turn_cues(read, speech.at(step_times(clip) + STEP * lips.OFFSETS[:, None]))
        in_speech = speech.widened(LONGEST_PAUSE / 2).narrowed(LONGEST_PAUSE / 2 - SPEECH_MARGIN)
        near_speech = speech.widened(PAUSE)

        # These are kept with the clip's cues, so they do not enclose the clip, which a cycle would keep alive.
        def given(clip: Clip, found: Turns, prior: np.ndarray) -> SpeakerProbabilities:
            turns = _by_frame(clip, tracks, found.probability(prior))
            heard_at = clip.times + STEP * lips.OFFSETS[(np.log(prior) + found.offset_log_odds).argmax()]
            speaks, heard = turns * in_speech.at(heard_at), turns * near_speech.at(heard_at)
            no_one_is_heard = (1 - heard.sum(0)).clip(0, 1)
            return replace(no_one, speaks=speaks, heard=heard, unheard=seeming * no_one_is_heard)

        def revise(clip: Clip) -> SpeakerProbabilities:
            assert clip.memory is not None
            before, people = clip.memory.get(self, FilmSoFar()), track_people(clip, tracks)
            had_turn = before.had_turn(people, clip.times[0])[_read_tracks(clip, tracks)]
            found = heard_turns(cues, self.weights, had_turn)
            speakers = given(clip, found, before.offsets.prior)
            clip.memory[self] = after = before.plus(clip.span, found, people, speakers.speaks)
            return replace(speakers, sound_offset=after.offsets.clear_offset)

        return replace(given(clip, heard_turns(cues, self.weights), OFFSET_PRIOR), revise=revise)


def _read_tracks(clip: Clip, tracks: Tracks) -> list[int]:
    return [mouth.track for mouth in mouths(clip, tracks)]


def _by_frame(clip: Clip, tracks: Tracks, by_block: np.ndarray) -> np.ndarray:
    """From (mouths, blocks) to (tracks, frames)."""
    values = np.zeros(tracks.present.shape)
    values[_read_tracks(clip, tracks)] = by_block[:, nearest_keys(step_times(clip), clip.times) // BLOCK]
    return values * tracks.present
