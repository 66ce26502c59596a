"""The speaker finder of `full`: whose mouth moves with the sound."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from avsal.clips.clip import Clip, Memory
from avsal.core.maps import nearest_keys
from avsal.crossmodal import lips
from avsal.crossmodal.turns import (
    BREATH,
    Mouths,
    TurnWeights,
    add_offset_evidence,
    heard_turns,
    offset_prior,
    seeming_turns,
)
from avsal.cues.mouths import MOST_MOUTHS, RestLevels, mouths, readable, shape_changes
from avsal.cues.speakers import SpeakerProbabilities
from avsal.cues.speech import Speech
from avsal.cues.steps import step_levels, step_times
from avsal.vision.faces import Tracks

PAUSE = 1.0  # seconds on each side of speech in which a face keeps the turn
LOWEST_RATE = 7.5  # frames a second; speech has about 4 syllables a second, and at 5 half of the speakers are missed
SHORTEST_SLOW_CLIP = 1.0  # seconds; a shorter one may only have lost a few frames, as where a file was cut
TOO_FEW_FRAMES = "has too few frames a second to show lips moving with speech, so speakers may be missed"
TOO_MANY_MOUTHS = f"has a shot with over {MOST_MOUTHS} faces; only the {MOST_MOUTHS} largest were checked for speech"


@dataclass(frozen=True)
class LipSynchrony:
    """Finds speakers by how mouths move with the sound, and by their movement alone where there is none."""

    weights: TurnWeights
    rest: RestLevels
    networks: Path | None = None  # a folder with another mouth.onnx and voice.onnx than the shipped ones

    def find_speakers(self, clip: Clip, tracks: Tracks, speech: Speech | None) -> SpeakerProbabilities:
        notices: frozenset[str] = frozenset()
        if clip.rate < LOWEST_RATE and clip.duration >= SHORTEST_SLOW_CLIP:
            notices |= {TOO_FEW_FRAMES}
        if readable(tracks).sum() > MOST_MOUTHS:
            notices |= {TOO_MANY_MOUTHS}
        no_one = replace(SpeakerProbabilities.no_one(tracks), notices_if_any=notices, is_guess=speech is None)
        return self._turns(clip, tracks, speech, no_one) if mouths(clip, tracks) else no_one

    def read_mouths(self, clip: Clip, tracks: Tracks) -> Mouths:
        """What the networks make of each of `mouths`, at `step_times`. With no sound, synchrony is 0."""
        shape = len(mouths(clip, tracks)), len(step_times(clip))
        read = Mouths(np.zeros(shape, bool), np.zeros(shape), np.zeros((len(lips.OFFSETS), *shape), np.float32))
        voice = lips.read_voice(step_levels(clip), self.networks) if clip.sound else None
        for index, mouth in enumerate(mouths(clip, tracks)):
            embedding, read.activity[index, mouth.steps] = lips.read_mouth(mouth.motion, self.networks)
            read.seen[index, mouth.steps] = True
            if voice is not None:
                read.synchrony[:, index, mouth.steps] = lips.synchrony(embedding, voice[..., mouth.steps])
        return read

    def _turns(
        self, clip: Clip, tracks: Tracks, speech: Speech | None, no_one: SpeakerProbabilities
    ) -> SpeakerProbabilities:
        """`no_one` with the probabilities filled in."""
        read, read_tracks = self.read_mouths(clip, tracks), [mouth.track for mouth in mouths(clip, tracks)]
        change = shape_changes(clip, tracks)[read_tracks]
        steps = nearest_keys(step_times(clip), clip.times)

        def by_frame(by_step: np.ndarray) -> np.ndarray:
            """From (mouths, steps) to (tracks, frames)."""
            values = np.zeros(tracks.present.shape)
            values[read_tracks] = by_step[:, steps]
            return values

        # A mouth at rest counts as unseen, so it can neither have the turn nor take it from another.
        seeming = by_frame(seeming_turns(read._replace(seen=change > self.rest.by_sight), self.weights))
        if speech is None:
            return replace(no_one, speaks=seeming, unheard=seeming)
        moving = read._replace(seen=change > self.rest.with_synchrony)
        found = heard_turns(moving, speech.at(step_times(clip)), self.weights)
        in_speech, near_speech = (speech.widened(seconds).at(clip.times) for seconds in (BREATH, PAUSE))

        # These are kept with the clip's cues, so they do not refer to the clip, which a cycle would keep alive.
        def given(earlier_evidence: np.ndarray | None) -> SpeakerProbabilities:
            turns = by_frame(found.probability(offset_prior(earlier_evidence)))
            heard = turns * near_speech
            no_one_is_heard = (1 - heard.sum(0)).clip(0, 1)
            return replace(no_one, speaks=turns * in_speech, heard=heard, unheard=seeming * no_one_is_heard)

        def revise(memory: Memory) -> SpeakerProbabilities:
            earlier_evidence = memory.get(self)
            memory[self] = add_offset_evidence(earlier_evidence, found)
            return given(earlier_evidence)

        return replace(given(None), revise=revise)
