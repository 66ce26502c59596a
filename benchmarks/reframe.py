"""How much real gaze a 9:16 crop holds on conversation/, and how calmly it moves. Cross-validated."""

import numpy as np
import yardstick
from yardstick import corpus, print_table

import avsal
from avsal.engine.runner import map_clips
from avsal.media.source import open_source

JUMP = 0.15  # of the crop's width, from one frame to the next


def main() -> None:
    rows = []
    for video in corpus.videos(yardstick.parser(__doc__).parse_args().data, "conversation"):
        source = open_source(video)
        gaze, path = (
            avsal.read_gaze(video.with_suffix(".gaze.csv"), source),
            avsal.reframe(source, model=yardstick.held_out("full", video)),
        )
        held, middle = [], []
        for time, box in zip(path.times, path.boxes, strict=True):
            points = gaze.at(time)[0]
            held += ((points >= box[:2]) & (points < box[:2] + box[2:])).all(1).tolist()
            middle += (np.abs(points[:, 0] - source.width / 2) < source.height * 9 / 32).tolist()
        steps = np.abs(np.diff(path.boxes[:, :2], axis=0)).max(1)
        cuts = [span.shot_start for span, _ in map_clips(source, lambda _: None)]
        jumps = np.setdiff1d(path.times[1:][steps > JUMP * path.boxes[1:, 2]], cuts)
        rows.append(
            [
                video.stem,
                np.mean(held),
                np.mean(middle),
                np.mean(steps == 0),
                len(jumps),
                np.diff(jumps).min(initial=np.inf),
            ]
        )
    columns = np.array([row[1:] for row in rows])
    rows.append(["All", *(f"{v:.3f}" for v in columns[:, :3].mean(0)), int(columns[:, 3].sum()), columns[:, 4].min()])
    print_table(
        ["Video", "Gaze held", "By a centre crop", "Frames still", "Jumps", "Least seconds between jumps"], rows
    )


if __name__ == "__main__":
    main()
