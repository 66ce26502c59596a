"""The speaker finder of `full`: whose mouth moves with the sound."""

from dataclasses import dataclass

import numpy as np

from avsal.audio.envelope import Envelope
from avsal.core.maps import smooth_in_time
from avsal.crossmodal.lips import LipReader, Mouths
from avsal.cues.speakers import Speakers
from avsal.cues.speech import Speech, sound_envelope
from avsal.media.clip import Clip, once_per_clip
from avsal.media.geometry import CELL
from avsal.vision.faces import CENTRE, MOUTH, Tracks
from avsal.vision.mouth import AT_REST, MOVEMENTS, mouth_motion, mouth_patches

MOST_MOUTHS = 8  # the largest faces of a crowd
SMALLEST_FACE = 3.5  # map cells; the lips of a smaller face are under a pixel thick
FEWEST_FRAMES = 3  # of a face, for its mouth to be seen to move
SIZE_SMOOTHING = 0.5  # sigma, in seconds, so that a jittering box does not zoom the mouth
FRONTAL_TO_PROFILE = (0.12, 0.22)  # how far the mouth lies from the middle of its box, over the face's size
LOWEST_RATE = 7.5  # frames a second; speech has about 4 syllables a second, and each needs two frames
TOO_FEW_FRAMES = "has too few frames a second to show lips moving with speech, so speakers may be missed"
TOO_MANY_MOUTHS = f"has a shot with over {MOST_MOUTHS} faces; only the {MOST_MOUTHS} largest were checked for speech"


@dataclass(frozen=True)
class LipSynchrony:
    """Finds speakers by how mouths move with the sound, and by their movement alone where there is none."""

    reader: LipReader

    def find_speakers(self, clip: Clip, tracks: Tracks, speech: Speech | None) -> Speakers:
        seen = mouths(clip, tracks)
        if not seen.seen.any():
            return Speakers.no_one(tracks)
        levels = sound_envelope(clip)
        heard = _EnvelopeWithSpeech(levels.times, levels.power, speech) if levels and speech else None
        read = self.reader.read(seen, heard, clip.times, clip.rate)
        limits = {TOO_FEW_FRAMES: clip.rate < LOWEST_RATE, TOO_MANY_MOUTHS: _readable(tracks).sum() > MOST_MOUTHS}
        notices = frozenset(notice for notice, applies in limits.items() if applies)
        return Speakers(read.speaks, read.heard, read.unheard, notices_if_any=notices)


@dataclass(frozen=True)
class _EnvelopeWithSpeech(Envelope):
    """The lip reader asks the envelope when someone speaks; this one answers with the model's speech detector."""

    speech: Speech

    def voice(self, times: np.ndarray) -> np.ndarray:
        return self.speech.at(times)


@once_per_clip
def mouths(clip: Clip, tracks: Tracks) -> Mouths:
    """How the mouth of each track moves in each frame. Those that cannot be read are at rest and not `seen`."""
    shape = tracks.present.shape
    turned = np.abs(tracks.faces[..., MOUTH] - tracks.faces[..., CENTRE])[..., 0] / tracks.sizes
    result = Mouths(
        movement=np.zeros((*shape, len(MOVEMENTS))),
        activity=np.full(shape, AT_REST),
        frontal=np.interp(turned, FRONTAL_TO_PROFILE, (1, 0)),
        seen=np.zeros(shape, bool),
    )
    largest = np.argsort(-(tracks.sizes * tracks.present).sum(1), kind="stable")[:MOST_MOUTHS]
    for track in largest[_readable(tracks)[largest]]:
        frames = np.flatnonzero(tracks.present[track])
        times = clip.times[frames]
        sizes = smooth_in_time(tracks.sizes[track, frames], times, SIZE_SMOOTHING)
        lumas = [clip.luma(frame) for frame in frames.tolist()]
        patches = mouth_patches(lumas, CELL * tracks.faces[track, frames, MOUTH], CELL * sizes)
        result.movement[track, frames], result.activity[track, frames] = mouth_motion(patches, times)
        result.seen[track, frames] = True
    return result


def _readable(tracks: Tracks) -> np.ndarray:
    """(tracks,) flags: the faces that are large enough, for long enough."""
    frames = tracks.present.sum(1)
    mean_sizes = (tracks.sizes * tracks.present).sum(1) / np.maximum(frames, 1)
    return (frames >= FEWEST_FRAMES) & (mean_sizes >= SMALLEST_FACE)
