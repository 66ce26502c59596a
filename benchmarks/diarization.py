"""What the merging of speech segments does in `conversation`, on the labelled videos. Cross-validated.

Our way of standardising the scores was chosen on these same videos. Compare the rows with each other: the accuracy of
the model as it ships is in speakers.py.
"""

from dataclasses import dataclass, replace
from unittest.mock import patch

import numpy as np
import yardstick
from yardstick import corpus, print_table

from avsal.audio.changes import join_scores
from avsal.clips import splitting
from avsal.crossmodal.diarization import label_clusters, merge_segments, visual_scores
from avsal.crossmodal.kcca import standardise
from avsal.cues.diarization import Diarization, face_activity, segments_in_clip
from avsal.cues.faces import face_tracks
from avsal.cues.speakers import SpeakerProbabilities
from avsal.cues.speech import EnergySpeech, detect_speech
from avsal.models import ClipFaces
from avsal.vision.faces import overlap

MATCH = 0.3  # intersection over union; the labelled boxes lack the forehead


@dataclass(frozen=True, kw_only=True)
class AsPrinted(Diarization):
    """Both scores are standardised over the clip's own joins, however few."""

    def find_speakers(self, clip, tracks, speech):
        segments, frames = segments_in_clip(clip, speech.widened(self.voice_padding))
        activity, changes = face_activity(clip, tracks), np.empty(0)
        if len(segments) > 1:
            audio = standardise(join_scores(clip.sound, segments, self.bic_window))
            changes = audio + standardise(visual_scores(activity, frames)) > self.turn_threshold
        return SpeakerProbabilities.certain(label_clusters(np.r_[0, np.cumsum(changes)], activity, frames))


def share_right(film: corpus.Film, finder: Diarization) -> float:
    """Of the frames in detected speech that have one labelled speaker: those in which that face alone is named."""
    right = []
    for clip in film.clips:
        tracks, speech = face_tracks(clip), detect_speech(clip, EnergySpeech())
        faces = ClipFaces.of(clip, tracks, finder.find_speakers(clip, tracks, speech).speaks)
        in_speech = np.flatnonzero(segments_in_clip(clip, speech.widened(finder.voice_padding))[1].any(0))
        for frame in in_speech[in_speech >= clip.span.shared_before]:
            labels = corpus.labelled_faces(film, clip.times[frame])
            speakers, named = labels[labels[:, 5] == 1, 1:5], faces.boxes[faces.speaking[:, frame] > 0.5, frame]
            if len(speakers) == 1:
                right.append(len(named) == 1 and overlap(speakers, named).item() > MATCH)
    return np.mean(right)


def counts(clip, finder: Diarization) -> tuple[int, int, int, int]:
    """Whether the clip has a join; whether merging runs; its joins; and those that are merged."""
    speech = detect_speech(clip, EnergySpeech())
    segments, frames = segments_in_clip(clip, speech.widened(finder.voice_padding))
    joins, scores = max(len(segments) - 1, 0), finder.voice_changes(clip, speech, segments)
    if scores is None:
        return joins > 0, False, joins, 0
    clusters = merge_segments(scores, face_activity(clip, face_tracks(clip)), frames, finder.turn_threshold)
    return True, True, joins, joins - clusters[-1]


def main() -> None:
    data = yardstick.parser(__doc__).parse_args().data
    rows, names, tallies = {}, [], []
    for length, tail in (("pieces", splitting.SHORTEST_TAIL), ("whole shots", np.inf)):
        with patch.object(splitting, "SHORTEST_TAIL", tail):
            for film in (film for film in corpus.films(data, "conversation") if film.clips[0].sound):
                ours = Diarization(voice_padding=corpus.held_out_values("conversation", film.key)["voice_padding"])
                finders = {
                    "Ours": ours,
                    "No merging": replace(ours, turn_threshold=-np.inf),
                    "As printed": AsPrinted(voice_padding=ours.voice_padding),
                }
                for label, finder in finders.items():
                    rows.setdefault(f"{label}, on {length}", []).append(share_right(film, finder))
                if length == "pieces":
                    names.append(film.name)
                    tallies += [counts(clip, ours) for clip in film.clips]
    print_table(["Right speaker", *names, "Mean"], ([label, *own, np.mean(own)] for label, own in rows.items()))
    print_table(["Pieces", "With a join", "Merging runs", "Joins", "Merged"], [[len(tallies), *np.sum(tallies, 0)]])


if __name__ == "__main__":
    main()
