"""`full` against `deep` on imitations of edited footage, made from conversation/. Cross-validated.

Each film is cut into shots of 1 to 3 seconds: the whole picture, or a zoom on one labelled face, speaking or not.
The gaze is moved with the picture, and what falls outside a zoom is dropped. No one watched these edits, so the
figures show only whether the model holds up: real viewers would also linger at each cut, and then return to the centre.
This gaze does neither, so the models are asked for no carry-over.
"""

from dataclasses import replace

import av
import cv2
import numpy as np
import yardstick
from yardstick import both, corpus, print_table

import avsal
from avsal.media.source import open_source

SIZE = np.array([640, 360])
KINDS = {
    "Close-ups, cut together": (3.0, 0.0),
    "Medium shots, cut together": (1.7, 0.0),
    "The same, hand-held": (1.7, 0.02),
}


def edit(video, zoom: float, shake: float) -> tuple[np.ndarray, list[np.ndarray]]:
    """The frames, and the yardstick's gaze points in each."""
    rng, source = np.random.default_rng(0), open_source(video)
    faces = np.loadtxt(video.with_suffix(".faces.csv"), delimiter=",", skiprows=1)
    whole, (points, shape) = np.array([source.width, source.height]), yardstick.gaze(video)
    wobble = cv2.GaussianBlur(rng.normal(size=(len(points), 2)), (1, 0), 0, sigmaY=6) * 5 * shake
    frames, moved, next_cut, shots = [], [], 0.0, 0
    with av.open(video) as container:
        for index, frame in enumerate(container.decode(video=0)):
            if frame.time >= next_cut:
                next_cut, shots = frame.time + rng.uniform(1, 3), shots + 1
                now = faces[np.abs(faces[:, 0] - frame.time) == np.abs(faces[:, 0] - frame.time).min()]
                size = whole / (zoom if shots % 3 else 1.1)
                centre = now[shots % len(now), 2:6].reshape(2, 2).mean(0) + size * (rng.uniform(-0.17, 0.17), 0.05)
            corner = (centre - size / 2).clip(0.03 * whole, 0.97 * whole - size) + wobble[index] * size
            matrix = np.column_stack([np.diag(SIZE / size), -corner * SIZE / size])
            frames.append(cv2.warpAffine(frame.to_ndarray(format="rgb24"), matrix, SIZE, borderMode=cv2.BORDER_REFLECT))
            place = ((points[index][:, 1::-1] + 0.5) * whole / shape[::-1] - corner) / size
            moved.append((place[((place >= 0) & (place < 1)).all(1), ::-1] * shape).astype(int))
    return np.array(frames), moved


def main() -> None:
    data = yardstick.parser(__doc__).parse_args().data
    rows = []
    for kind, (zoom, shake) in KINDS.items():
        scores = []
        for video in corpus.videos(data, "conversation"):
            source, (frames, points) = open_source(video), edit(video, zoom, shake)
            sound = {"audio": video, "sound_shift": -source.times[0]} if source.sound else {}
            models = [replace(yardstick.held_out(name, video), carry_over=0) for name in ("full", "deep")]
            maps = [np.asarray(avsal.predict(frames, model, fps=source.info.frame_rate, **sound)) for model in models]
            scores.append([yardstick.scorer(data).score_clip(own, points, yardstick.gaze(video)[1]) for own in maps])
        rows.append([kind, *map(both, np.mean(scores, axis=0))])
    print_table(["NSS / CC", "full", "deep"], rows)


if __name__ == "__main__":
    main()
