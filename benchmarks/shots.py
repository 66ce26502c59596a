"""Finding the labelled transitions of shots/, beside PySceneDetect, and the shots found in the clips with gaze.

Each transition counts once. No threshold was set on these sequences. But several trainings of the network were scored
on them, so expect somewhat less on others.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yardstick
from yardstick import corpus, print_table

import avsal

TOLERANCE = 0.1 + 1e-6  # seconds between a shot's start and a labelled transition
PEERS = {
    "adaptive, its default": ["detect-adaptive"],
    "content": ["detect-content"],
    "adaptive and threshold, shots of any length": ["--min-scene-len", "0", "detect-adaptive", "detect-threshold"],
}


def f1(starts: list[float], transitions: np.ndarray) -> str:
    """Each transition takes the earliest start that is left; a second start within it is false."""
    left = sorted(starts)
    for first, last in transitions:
        near = [start for start in left if first - TOLERANCE <= start <= last + TOLERANCE]
        left = [start for start in left if start not in near[:1]]
    hits = len(starts) - len(left)
    return f"{2 * hits / (len(starts) + len(transitions)):.2f} ({hits} of {len(transitions)}, {len(left)} false)"


def peer_starts(program: str, video: Path, options: list[str]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        listing = ["list-scenes", "--skip-cuts", "--filename", "scenes.csv"]
        subprocess.run([program, "--quiet", "-i", video, "-o", folder, *options, *listing], check=True)
        return pd.read_csv(Path(folder, "scenes.csv"))["Start Time (seconds)"].tolist()[1:]


def main() -> None:
    parser = yardstick.parser(__doc__)
    parser.add_argument("--scenedetect", help="PySceneDetect's program; it brings an OpenCV of its own")
    arguments = parser.parse_args()
    videos = corpus.videos(arguments.data, "shots")
    labels = [np.loadtxt(video.with_suffix(".cuts.csv"), delimiter=",", skiprows=1) for video in videos]
    found = {"avsal": [[shot.start for shot in avsal.shots(video)][1:] for video in videos]}
    for name, options in PEERS.items() if arguments.scenedetect else ():
        found[f"PySceneDetect: {name}"] = [peer_starts(arguments.scenedetect, video, options) for video in videos]
    rows = [[name, *map(f1, starts, labels, strict=True)] for name, starts in found.items()]
    print_table(["F1", *(video.stem for video in videos)], rows)

    for folder in ("conversation", "general", "motion"):
        for video in corpus.videos(arguments.data, folder):
            if later := [f"{shot.transition} at {shot.start:.2f}" for shot in avsal.shots(video)][1:]:
                print(f"{yardstick.key(video)}: {', '.join(later)}")


if __name__ == "__main__":
    main()
