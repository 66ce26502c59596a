"""The speaker finder of Coutrot and Guyader 2014 (section 2.2): each turn goes to the face that moves most."""

from dataclasses import dataclass

import numpy as np

from avsal.audio.changes import join_scores
from avsal.clips.clip import Clip
from avsal.core.maps import nearest_keys
from avsal.crossmodal.diarization import label_clusters, merge_segments
from avsal.crossmodal.kcca import standardise
from avsal.cues.low_level import dynamic_maps
from avsal.cues.mouths import shape_changes
from avsal.cues.speakers import SpeakerProbabilities
from avsal.cues.speech import Speech
from avsal.cues.steps import step_times
from avsal.vision.faces import CENTRE, SIZE, Tracks
from avsal.vision.ovals import mean_in_ovals

FEWEST_PAUSES = 4  # with fewer, standard scores mean nothing, and no segments are merged
NO_PAUSES = "has sound without a pause, such as music or overlapping speech, so turns cannot be found"


@dataclass(frozen=True, kw_only=True)
class Diarization:
    """Joins speech segments into turns by how little voice and movement change, and labels each turn."""

    voice_padding: float = 0.25  # seconds added to each side of speech, as in the method that the paper cites
    bic_window: float = 0.2  # L: seconds of sound that delta-BIC compares
    turn_threshold: float = 1.0  # T: the sum of scores over which a pause is a change of speaker
    rest: float = 0.0  # the `shape_change` under which a mouth never speaks; the paper has no such rule

    def find_speakers(self, clip: Clip, tracks: Tracks, speech: Speech | None) -> SpeakerProbabilities:
        if speech is None:
            return SpeakerProbabilities.no_one(tracks)
        segments, frames = segments_in_clip(clip, speech.widened(self.voice_padding))
        if not len(segments):
            return SpeakerProbabilities.no_one(tracks)
        activity = face_activity(clip, tracks)
        audio_scores = self.voice_changes(clip, speech, segments)
        if audio_scores is None:
            clusters = np.arange(len(segments))
        else:
            clusters = merge_segments(audio_scores, activity, frames, self.turn_threshold)
        notices = frozenset([NO_PAUSES] if frames[0].all() else [])
        mouth_moves = shape_changes(clip, tracks)[:, nearest_keys(step_times(clip), clip.times)] >= self.rest
        labels = label_clusters(clusters, activity * mouth_moves, frames)
        return SpeakerProbabilities.certain(labels & mouth_moves, notices)

    def voice_changes(self, clip: Clip, speech: Speech, segments: np.ndarray) -> np.ndarray | None:
        """(segments - 1,) delta-BIC between the padded `segments`, as standard scores. None with too few pauses.

        A clip has few segments, so the scores are standardised over every pause that is heard: those in the margins
        of its sound, and those that the padding closes. The padding is left out, so voice is compared with voice.
        """
        voiced = speech.segments()
        if clip.sound is None or len(segments) < 2 or len(voiced) - 1 < FEWEST_PAUSES:
            return None
        scores = standardise(join_scores(clip.sound, voiced, self.bic_window))
        first_voiced = np.searchsorted(voiced[:, 0], segments[1:, 0])
        return scores[first_voiced - 1]


def segments_in_clip(clip: Clip, speech: Speech) -> tuple[np.ndarray, np.ndarray]:
    """The speech segments that reach into the clip, (segments, 2) in seconds, and (segments, frames) flags."""
    segments = speech.segments()
    frames = (clip.times >= segments[:, :1]) & (clip.times < segments[:, 1:])
    inside = frames.any(1)
    return segments[inside], frames[inside]


def face_activity(clip: Clip, tracks: Tracks) -> np.ndarray:
    """(tracks, frames): the dynamic map's mean over each face, in coarse cells a frame; NaN where a face is absent."""
    faces = tracks.faces * np.float32(clip.coarse_shape[1] / clip.shape[1])
    means = mean_in_ovals(faces[..., CENTRE], faces[..., SIZE] / 2, dynamic_maps(clip))
    return np.where(tracks.present, means, np.nan)
