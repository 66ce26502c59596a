"""Faces and speakers against the labels of conversation/, and Figure 4 of Coutrot and Guyader. Cross-validated.

The labels are rough, and seem to mark mouth motion. In 011, a third of the labelled frames are pauses or laughter, and
one speaker is in profile. In 068, two people alternate and overlap quickly. 071 has no sound.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import yardstick
from scipy.stats import ttest_rel
from yardstick import corpus, print_table

import avsal
from avsal.core.context import Context
from avsal.cues.diarization import segments_in_clip
from avsal.cues.speech import detect_speech
from avsal.engine.runner import run
from avsal.media.source import open_source
from avsal.models import ClipResult
from avsal.vision.faces import overlap, pair_up

MATCH = 0.3  # intersection over union; the labelled boxes lack the forehead


def by_frame(rows) -> dict[int, np.ndarray]:
    frames = defaultdict(list)
    for time, *rest in rows:
        frames[round(time * 200)].append(rest)
    return defaultdict(lambda: np.empty((0, 6)), {time: np.array(own) for time, own in frames.items()})


def compare(video, model, **inputs) -> np.ndarray:
    """For each frame: labelled faces, of those found, false faces, labelled speakers, only they named, anyone named."""
    times = open_source(video).times
    table = np.loadtxt(video.with_suffix(".faces.csv"), delimiter=",", skiprows=1)
    table[:, 0] = times[np.abs(table[:, :1] - times).argmin(1)]
    labels, found = by_frame(table), by_frame(avsal.speakers(video, model, **inputs))
    rows = []
    for time in times:
        true, ours = labels[round(time * 200)], found[round(time * 200)]
        pairs = pair_up(overlap(true[:, 1:5], ours[:, 1:5]), MATCH)
        named, speaking = {pairs.get(face, -1) for face in np.flatnonzero(ours[:, 5])}, set(np.flatnonzero(true[:, 5]))
        main_speaker = np.bincount(table[:, 1].astype(int), table[:, 6]).argmax()
        always = set(true[true[:, 5] == 1, 0]) == {main_speaker}
        rows.append(
            (len(true), len(pairs), len(ours) - len(pairs), len(speaking), named == speaking, bool(named), always)
        )
    return np.array(rows, float).T


def detected_speech(video, model) -> np.ndarray:
    def analysis(clip) -> dict[str, ClipResult]:
        speech = detect_speech(clip, model.speech_detector).widened(model.voice_padding)
        return {"": ClipResult(series={"speech": 1.0 * segments_in_clip(clip, speech)[1].any(0)})}

    segments = run(open_source(video), analysis, Context.of())
    return np.concatenate([segment.results[""].series["speech"] for segment in segments]) > 0.5


def has_sound(video) -> bool:
    return open_source(video).heard is not None


def main() -> None:
    videos = corpus.videos(yardstick.parser(__doc__).parse_args().data, "conversation")
    faces, speakers, figure = [], [], []
    for video in videos:
        full, paper = (yardstick.held_out(name, video) for name in ("full", "conversation"))
        labelled, found, false, talkers, right, _, always = compare(video, full)
        faces.append((labelled.sum(), found.sum(), false.sum()))
        variants = [(replace(paper, speakers="equal"), None), (paper, None), (paper, video.with_suffix(".faces.csv"))]
        figure.append([yardstick.score(video, np.asarray(avsal.predict(video, m, faces=f)))[0] for m, f in variants])
        if has_sound(video):
            one, speech = talkers == 1, detected_speech(video, paper)
            speakers.append({
                "Lip synchrony": right[one],
                "Sound 0.15 s early": compare(video, full, sound_shift=-0.15)[4, one],
                "Sound 0.15 s late": compare(video, full, sound_shift=0.15)[4, one],
                "Mouths alone (muted)": compare(video, full, mute=True)[4, one],
                "No one named, sound 5 s late": 1 - compare(video, full, sound_shift=5)[5, one],
                "The main speaker throughout": always[one],
                "The paper's method, in detected speech": compare(video, paper)[4, one & speech],
                "The main speaker throughout, in detected speech": always[one & speech],
                "Voice detection error, all frames": speech != (talkers > 0),
            })  # fmt: skip
    names, (labelled, found, false) = [video.stem for video in videos], np.sum(faces, axis=0)
    print(f"Faces found: {found / labelled:.3f}; false faces for each true one: {false / labelled:.3f}\n")
    print_table(
        ["Frames with one labelled speaker", *names[: len(speakers)], "Mean", "All frames"],
        (
            [
                row,
                *(means := [own[row].mean() for own in speakers]),
                np.mean(means),
                np.concatenate([own[row] for own in speakers]).mean(),
            ]
            for row in speakers[0]
        ),
    )
    figure = np.array(figure).T
    tests = ["", *(f"{ttest_rel(scores, figure[0]).pvalue:.2f}" for scores in figure[1:])]
    labels = "Equal faces", "Our diarization", "The data set's boxes and labels"
    rows = ([label, *scores, scores.mean(), p] for label, scores, p in zip(labels, figure, tests, strict=True))
    print_table(["NSS", *names, "Mean", "p, paired t-test against equal"], rows)


if __name__ == "__main__":
    main()
