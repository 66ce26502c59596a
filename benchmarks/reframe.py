"""How much real gaze a 9:16 crop holds on conversation/, how calmly it moves and whom it cuts. Cross-validated.

Faces and speakers are the data set's labels. A face is split if 10% to 90% of it is in the crop. Keeping faces whole
costs gaze: a camera that rests between people holds more. The camera's costs were chosen while looking at these clips.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import yardstick
from yardstick import corpus, print_table

import avsal
from avsal.render.reframe.crop_path import CropPath

JUMP = 0.15  # of the crop's width, from one frame to the next
SPLIT = (0.1, 0.9)  # a face is split if the share of it in the crop is between these
HEADER = ["Video", "Gaze held", "By a centre crop", "Speaker in view", "A face split", "Frames still", "Jumps"]


@cache
def looks(video: Path) -> avsal.Gaze:
    return avsal.read_gaze(video.with_suffix(".gaze.csv"), video)


def measure(video: Path, path: CropPath) -> list[float]:
    """The faces, and who speaks, are the data set's labels."""
    gaze, held, middle = looks(video), [], []
    for time, box in zip(path.times, path.boxes, strict=True):
        points = gaze.at(time)[0]
        held += ((points >= box[:2]) & (points < box[:2] + box[2:])).all(1).tolist()
        middle += (np.abs(points[:, 0] - gaze.size[0] / 2) < gaze.size[1] * 9 / 32).tolist()

    faces = pd.read_csv(video.with_suffix(".faces.csv"))
    left, _, width, _ = path.boxes[[path.row_at(time) for time in faces.time]].T
    shown = (np.minimum(faces.right, left + width) - np.maximum(faces.left, left)) / (faces.right - faces.left)
    speaker_in_view = (shown > SPLIT[1])[faces.speaking == 1].groupby(faces.time).any().mean()
    split = shown.between(*SPLIT).groupby(faces.time).any().mean()

    steps = np.abs(np.diff(path.boxes[:, :2], axis=0)).max(1)
    jumps = (steps > JUMP * path.boxes[1:, 2]) & (np.diff(path.shots) == 0)
    return [np.mean(held), np.mean(middle), speaker_in_view, split, np.mean(steps == 0), int(jumps.sum())]


def main() -> None:
    videos = corpus.videos(yardstick.parser(__doc__).parse_args().data, "conversation")
    rows = [measure(video, avsal.reframe(video, model=yardstick.held_out("full", video))) for video in videos]
    whole = ["All", *(f"{share:.3f}" for share in np.nanmean(rows, 0)[:-1]), sum(row[-1] for row in rows)]
    print_table(HEADER, [*([video.stem, *row] for video, row in zip(videos, rows, strict=True)), whole])


if __name__ == "__main__":
    main()
