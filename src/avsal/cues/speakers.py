"""A clip's mouths and sound, as lip synchrony needs them."""

import numpy as np

from avsal.audio.envelope import Envelope
from avsal.core.maps import smooth_in_time
from avsal.crossmodal.lips import LipReader, Mouths, Speaking
from avsal.cues.shared_cues import face_tracks, given_speakers
from avsal.media.clip import Clip, once_per_clip
from avsal.media.geometry import CELL
from avsal.models.parameters import fitted
from avsal.vision.faces import CENTRE, MOUTH
from avsal.vision.mouth import AT_REST, MOVEMENTS, mouth_motion, mouth_patches

LIP_READER = LipReader(**{name: tuple(weights) for name, weights in fitted("lips").items()})
MOST_MOUTHS = 8  # the largest faces of a crowd
SMALLEST_FACE = 3.5  # map cells; the lips of a smaller face are under a pixel thick


@once_per_clip
def sound_envelope(clip: Clip) -> Envelope | None:
    return Envelope.of(clip.sound) if clip.sound else None


@once_per_clip
def mouths(clip: Clip) -> Mouths:
    tracks = face_tracks(clip)
    shape = tracks.present.shape
    # The mouth of a face in profile lies at the side of its box.
    turned = np.abs(tracks.faces[..., MOUTH] - tracks.faces[..., CENTRE])[..., 0] / tracks.sizes
    result = Mouths(
        movement=np.zeros((*shape, len(MOVEMENTS))),
        activity=np.full(shape, AT_REST),
        frontal=np.interp(turned, (0.12, 0.22), (1, 0)),
        seen=np.zeros(shape, bool),
    )
    for track in np.argsort(-(tracks.sizes * tracks.present).sum(1), kind="stable")[:MOST_MOUTHS]:
        frames = np.flatnonzero(tracks.present[track])
        if len(frames) < 3 or tracks.sizes[track, frames].mean() < SMALLEST_FACE:
            continue
        times = clip.times[frames]
        sizes = smooth_in_time(tracks.sizes[track, frames], times, 0.5)
        lumas = [clip.luma(frame) for frame in frames.tolist()]
        patches = mouth_patches(lumas, CELL * tracks.faces[track, frames, MOUTH], CELL * sizes)
        where = track, frames
        result.movement[where], result.activity[where] = mouth_motion(patches, times)
        result.seen[where] = True
    return result


@once_per_clip
def speaking(clip: Clip, reader: LipReader) -> Speaking:
    """Which of `face_tracks` speaks; the user's word if given."""
    given = given_speakers(clip)
    if given is not None:
        return Speaking(given, given, np.zeros_like(given))
    if not mouths(clip).seen.any():
        return Speaking(*np.zeros((3, *face_tracks(clip).present.shape)))
    return reader.read(mouths(clip), sound_envelope(clip), clip.times, clip.rate)


def chosen_speaker(chances: np.ndarray) -> np.ndarray:
    """(tracks, frames) flags: the likeliest face, where it is likelier than not that any face speaks."""
    flags = np.pad((chances >= chances.max(0, initial=0)) & (chances.sum(0) > 0.5), ((0, 0), (3, 3)), "edge")
    return np.lib.stride_tricks.sliding_window_view(flags, 7, axis=1).mean(2) > 0.5  # a majority, against flicker
