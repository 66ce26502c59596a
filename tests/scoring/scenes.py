"""Small videos, maps and gaze whose scores are known."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import av
import numpy as np

WIDTH, HEIGHT, FRAMES, RATE = 320, 180, 20, 10
SHARED = Path(__file__).parents[3] / "shared"


def write_video(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", RATE, width=WIDTH, height=HEIGHT)
        frame = av.VideoFrame.from_ndarray(np.full((HEIGHT, WIDTH, 3), 128, np.uint8), "rgb24")
        for index in range(FRAMES):
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_study(folder, names=("a", "b", "c")):
    """Four observers look left for a second. For the next 0.8 s three of them look right, and then nobody looks."""
    folder.mkdir(exist_ok=True)
    for shift, name in enumerate(names):
        write_video(folder / f"{name}.mp4")
        rows = [(who, 0, 1, 80.5 + who, 90 + shift) for who in range(4)]
        rows += [(who, 1, 0.8, 240.5 + who if who else 80.5, 90 + shift) for who in range(4)]
        lines = ["observer,time,duration,x,y", *(",".join(map(str, row)) for row in rows)]
        (folder / f"{name}.gaze.csv").write_text("\n".join(lines) + "\n")
    return folder


def half_maps(side, shape=(HEIGHT, WIDTH), frames=FRAMES):
    """Z-scores are 1 on that side and -1 on the other."""
    maps = np.ones((frames, *shape), np.float32)
    maps[..., slice(shape[1] // 2) if side == "left" else slice(shape[1] // 2, None)] = 3
    return maps


# Of `half_maps("left")` on a study: NSS is 1 on ten frames and -0.5 on eight.
LEFT_NSS = (10 - 0.5 * 8) / 18


@dataclass(frozen=True)
class Listener:
    """Looks left while there is sound, and right while there is none."""

    name: ClassVar[str] = "listener"

    def maps(self, clip):
        heard = [bool(clip.sound) and not clip.sound.is_silent(time, time + 0.05) for time in clip.times]
        return np.concatenate([half_maps("left" if loud else "right", clip.shape, 1) for loud in heard])

    def cues(self, clip):
        left, right = (half_maps(side, clip.shape, len(clip.times)) - 1 for side in ("left", "right"))
        return {"left": left, "right": right, "absent": 0 * left}


def blob_frames():
    """Three maps and their gaze points, the same on any machine: smooth, peaked with zeros, and coarsely quantised."""
    y, x = np.mgrid[:45, :80]
    smooth = np.exp(-((x - 30) ** 2 + (y - 20) ** 2) / 200) + 0.5 * np.exp(-((x - 62) ** 2 + (y - 9) ** 2) / 50) + 0.01
    maps = np.float32([smooth, np.maximum(smooth - 0.1, 0) ** 3 + 1e-4 * (x < 70), np.round(smooth * 6) + 1])
    points = [
        [[30, 20], [30, 20], [61, 10], [2, 44], [41, 27]],
        [[33, 18], [60, 7], [0, 0]],
        [[25, 25], [50, 15], [64, 9]],
    ]
    return maps, [np.array(xy) for xy in points]
