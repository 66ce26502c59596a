"""Whom a 9:16 video of conversation/ shows, whom it cuts and how calmly it moves, by each fit. Cross-validated.

Faces and speakers are the data set's labels. The speaker is in view if, in a frame with just one, all of their box lies
in one pane. A face is split if a pane has 10% to 90% of it. The camera's costs were chosen by looking at these clips.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import yardstick
from yardstick import corpus, print_table

import avsal
from avsal.media.source import open_source
from avsal.render.reframe.crop_path import CropPath

JUMP = 0.15  # of the crop's width, from one frame to the next
SPLIT = (0.1, 0.9)  # a face is split if the share of it in a pane is between these
HEADER = ["Video", "Speaker in view", "A face split", "Fill", "Stacked", "Frames still", "Jumps"]


def measure(video: Path, path: CropPath) -> list[float]:
    corners, far_corners = path.boxes[:, :2], path.boxes[:, :2] + path.boxes[:, 2:]
    low = np.maximum(corners, path.pictures[:, :2])
    high = np.minimum(far_corners, path.pictures[:, :2] + path.pictures[:, 2:])
    source = open_source(video)

    in_view, split = [], []
    for time, faces in pd.read_csv(video.with_suffix(".faces.csv")).groupby("time"):
        rows = path.rows_at(time)
        boxes = faces[["left", "top", "right", "bottom"]].to_numpy().clip(0, (source.width, source.height) * 2)[:, None]
        inside = np.minimum(boxes[..., 2:], high[rows]) - np.maximum(boxes[..., :2], low[rows])
        shown = inside.clip(0).prod(-1) / (boxes[..., 2:] - boxes[..., :2]).prod(-1)  # (faces, panes)
        split.append(((shown > SPLIT[0]) & (shown < SPLIT[1])).any())
        if faces.speaking.sum() == 1:
            in_view.append(np.isclose(shown[faces.speaking == 1], 1).any())

    frames = np.cumsum(path.panes == 0) - 1
    pane_counts = np.bincount(frames)
    fill = np.bincount(frames, 1 - (high - low).prod(1) / path.boxes[:, 2:].prod(1)) / pane_counts
    largest_steps, jumps = np.zeros(len(pane_counts)), 0
    for pane in set(path.panes):
        rows = np.flatnonzero(path.panes == pane)
        steps = np.abs(np.diff(corners[rows], axis=0)).max(1)
        np.maximum.at(largest_steps, frames[rows[1:]], steps)
        jumps += np.sum((steps > JUMP * path.boxes[rows[1:], 2]) & (np.diff(path.shots[rows]) == 0))
    still = np.mean(largest_steps[1:] == 0)
    return [np.mean(in_view), np.mean(split), fill.mean(), np.mean(pane_counts > 1), still, int(jumps)]


def main() -> None:
    videos = corpus.videos(yardstick.parser(__doc__).parse_args().data, "conversation")
    for fit in ("crop", "auto"):
        paths = [avsal.reframe(video, model=yardstick.held_out("full", video), fit=fit) for video in videos]
        rows = [measure(video, path) for video, path in zip(videos, paths, strict=True)]
        whole = [f"All, {fit}", *(f"{share:.3f}" for share in np.mean(rows, 0)[:-1]), sum(row[-1] for row in rows)]
        print_table(HEADER, [*([video.stem, *row] for video, row in zip(videos, rows, strict=True)), whole])


if __name__ == "__main__":
    main()
