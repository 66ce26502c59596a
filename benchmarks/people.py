"""Who is who and who speaks, on drama/, on all of it as one film and on vloggers/; and which way heads face."""

import subprocess
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import hearing
import numpy as np
import pandas as pd
import yardstick
from yardstick import corpus, print_table

import avsal
from avsal.cues.heads import likeliest_facing
from avsal.media.face_table import FACINGS
from avsal.media.source import open_source
from avsal.vision.portraits import cut_portrait, read_portraits

MEASURES = {
    "found": "Labelled faces that are found",
    "joined": "One person's tracks that are joined",
    "confused": "Different people's tracks that are confused",
    "right": "The speaker is named, when in view",
    "wrong": "A listener is named",
    "strays": "A face that has no label is named",
}
LEAD = "0"
SMALLEST_FOUND = 9  # pixels: the detector learns no smaller face


def pooled(clips: list[list[float]]) -> tuple[float, float, int]:
    """The mean of all values, its standard error with clips as the independent units, and the count."""
    sums, counts = np.array([(sum(values), len(values)) for values in clips]).T
    mean = sums.sum() / counts.sum()
    return mean, np.linalg.norm(sums - mean * counts) / counts.sum(), int(counts.sum())


def score_drama(data: Path, folder: Path) -> None:
    scorer, outcomes = yardstick.tool(data, "score_people"), []
    for video in sorted((data / "drama").glob("*.mp4")):
        with patch("avsal.cues.people.WEIGHTS", corpus.held_out_values("people", yardstick.key(video))):
            table = avsal.speakers(video, yardstick.held_out("full", video)).save(folder / f"{video.stem}.csv")
        outcomes.append(list(scorer.outcomes(scorer.read(video.with_suffix(".people.csv")), scorer.read(table))))
    rows = []
    for measure, title in MEASURES.items():
        mean, error, count = pooled([[value for name, value in clip if name == measure] for clip in outcomes])
        rows.append([title, f"{mean:.3f}", f"{error:.3f}", count])
    print_table(["On drama/, cross-validated", "Mean", "Standard error", "Cases"], rows)


def score_film(data: Path, folder: Path) -> None:
    """Only the lead has one label in all clips."""
    scorer, videos = yardstick.tool(data, "score_people"), sorted((data / "drama").resolve().glob("*.mp4"))
    times = [open_source(video).times for video in videos]
    lengths = [own[-1] + np.median(np.diff(own)) for own in times]
    lines = [f"file '{video}'\nduration {length:.6f}\n" for video, length in zip(videos, lengths, strict=True)]
    (folder / "clips.txt").write_text("".join(lines))
    words = ["-f", "concat", "-safe", "0", "-i", folder / "clips.txt", "-an", "-c", "copy", folder / "film.mp4"]
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *words], check=True)
    film_times = open_source(folder / "film.mp4").times
    at_time = defaultdict(list)
    for row in scorer.read(avsal.speakers(folder / "film.mp4").save(folder / "film.csv")):
        at_time[np.abs(film_times - row["time"]).argmin()].append(row)

    lead, others, first_frame = Counter(), Counter(), 0
    for video, own in zip(videos, times, strict=True):
        for label in scorer.read(video.with_suffix(".people.csv")):
            frame = first_frame + np.abs(own - label["time"]).argmin()
            if row := scorer.match(label | {"time": film_times[frame]}, at_time[frame]):
                (lead if label["person"] == LEAD else others)[row["person"]] += 1
        first_frame += len(own)
    shares = np.cumsum([count for _, count in lead.most_common()]) / lead.total()
    mixed = sum(min(count, others[person]) for person, count in lead.items())
    rows = [
        ["People in all", len({row["person"] for rows in at_time.values() for row in rows})],
        ["Numbers that the lead has", len(lead)],
        ["Share of the lead's faces under his commonest number", shares[0]],
        ["Numbers that hold 80% of them", 1 + int(np.searchsorted(shares, 0.8))],
        ["Faces on the wrong side, if each number is named lead or not", mixed / (lead.total() + others.total())],
    ]
    print_table([f"drama/ as one film of {np.ptp(film_times):.0f} s, with the shipped weights", ""], rows)


def score_facing(data: Path, _: Path) -> None:
    """At the labelled boxes of the photographs that the network never saw."""
    heads = corpus.posed_heads(data).query("is_held_out")
    called = []
    for name, rows in heads.groupby("image"):
        rgb = cv2.imread(str(data / "images/crowd" / name), cv2.IMREAD_COLOR_RGB)
        portraits = [cut_portrait(rgb, box) for box in rows[["x", "y", "width", "height"]].to_numpy()]
        called.append(pd.Series(likeliest_facing(read_portraits(np.array(portraits))[0]), rows.index))
    heads = heads.assign(called=pd.concat(called))
    large = heads[np.sqrt(heads["width"] * heads["height"]) >= SMALLEST_FOUND]
    for title, some in (("Held-out heads", heads), (f"Those of {SMALLEST_FOUND} pixels or more", large)):
        rows = []
        for facing in FACINGS:
            photographs = some[some["facing"] == facing].groupby("image")["called"]
            shares = [pooled([own == index for _, own in photographs]) for index in range(len(FACINGS))]
            rows.append([facing, *(f"{mean:.3f} ± {error:.3f}" for mean, error, _ in shares), shares[0][2]])
        print_table([title, *(f"Called {facing}" for facing in FACINGS), "Cases"], rows)


def score_vloggers(data: Path, folder: Path) -> None:
    scores = defaultdict(list)
    hearing.score_vloggers(data, folder, scores)
    rows = ([title, *(f"{value:.3f}" for value in pooled([[one] for one in own])[:2])] for title, own in scores.items())
    print_table(["On vloggers/", "Mean", "Standard error"], rows)


def main() -> None:
    parts = {"drama": score_drama, "film": score_film, "facing": score_facing, "vloggers": score_vloggers}
    parser = yardstick.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        for part in options.only:
            parts[part](options.data, Path(folder))


if __name__ == "__main__":
    main()
