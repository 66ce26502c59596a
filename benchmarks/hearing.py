"""Hearing on strangers: the tests that tools/compose.py makes of talkers/ and sources/, cross-validated.

Each fold's held-out clips are composed among themselves, and read by networks and weights that never saw them.
The talkers, most of them in court, fall into 2 folds, and the sources into 4. "Named" is the share of frames in which
any face speaks; on the sources it leaves out a singer and three babies. There are so few clips that one or two can
move a row by 0.02 or 0.03.
"""

import shutil
import subprocess
from collections import defaultdict
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import speakers
import yardstick
from scipy.stats import sem
from yardstick import corpus, print_table

import avsal

recordings = import_module("recordings")
LOW_RATE = 5  # frames a second
VOICES = ("singing", "baby")  # sources whose faces may rightly be named


def compose(data: Path, kind: str, names: list[str], out: Path) -> None:
    """The tests of those clips of talkers/ or sources/. Tests that are there already are kept."""
    if (out / "done").exists():
        return
    clips = out / "clips"
    clips.mkdir(parents=True, exist_ok=True)
    if kind == "talkers":
        starts = {name: start for name, start in recordings.windows(data).items() if name in names}
        (clips / "windows.csv").write_text("clip,start\n" + "".join(f"{n}.mp4,{s}\n" for n, s in starts.items()))
        names = list(starts)
    for name in names:
        shutil.copyfile(data / kind / f"{name}.mp4", clips / f"{name}.mp4")
    yardstick.tool(data, "compose").compose(clips, out)
    (out / "done").touch()


def slowed(video: Path, out: Path) -> Path:
    """A copy at `LOW_RATE`."""
    out.mkdir(exist_ok=True)
    if not (copy := out / video.name).exists():
        words = ["-i", video, "-vf", f"fps={LOW_RATE}", "-preset", "veryfast", "-threads", "1", "-c:a", "copy", copy]
        subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *words], check=True)
    return copy


def who_is_named(data: Path, video: Path, model) -> dict[str, float]:
    table = avsal.speakers(video, model).save(video.with_suffix(".csv"))
    return yardstick.tool(data, "score_speakers").score_clip(video, table)


def shifts(data: Path, duets: Path, model) -> list[float]:
    """For each pair, how much more of the map is on the left with the left's sound than with the right's."""
    videos = sorted(duets.glob("*.mp4"))
    shares = [yardstick.scorer(data).left_share(yardstick.maps_of(video, {"": model})[""]) for video in videos]
    return list(np.subtract(shares[::2], shares[1::2]))


def score_talkers(data: Path, tests: Path, model, scores: dict[str, list]) -> None:
    for video in sorted((tests / "duets").glob("*.mp4")):
        named = who_is_named(data, video, model)
        scores["Talker duets: frames with the right speaker"].append(named["right"])
        scores["Talker duets: frames with a wrong speaker"].append(named["wrong"])
    for folder, row in (("own", "With their own voice, a talker"), ("dubbed", "With someone else's voice, anyone")):
        videos = sorted((tests / folder).glob("*.mp4"))
        scores[f"{row} is named"] += [who_is_named(data, video, model)["named"] for video in videos]
    for video in sorted((tests / "duets").glob("*.left.mp4")):
        named = who_is_named(data, slowed(video, tests / "slow"), model)
        scores[f"Talker duets at {LOW_RATE} frames a second: the right speaker"].append(named["right"])
        scores[f"Talker duets at {LOW_RATE} frames a second: a wrong speaker"].append(named["wrong"])
    add_shifts("talker", shifts(data, tests / "duets", model), scores)


def score_sources(data: Path, tests: Path, model, scores: dict[str, list]) -> None:
    videos = [video for video in sorted((tests / "own").glob("*.mp4")) if not video.stem.startswith(VOICES)]
    scores["On sources with their own sound, anyone is named"] += [
        who_is_named(data, v, model)["named"] for v in videos
    ]
    add_shifts("source", shifts(data, tests / "duets", model), scores)


def add_shifts(kind: str, found: list[float], scores: dict[str, list]) -> None:
    scores[f"`full` on {kind} duets: follows"] += [shift >= 0.01 for shift in found]
    scores[f"`full` on {kind} duets: shift"] += found


def score_conversations(data: Path, scores: dict[str, list]) -> None:
    for video in corpus.videos(data, "conversation"):
        if speakers.has_sound(video):
            _, _, _, talkers, right, *_ = speakers.compare(video, yardstick.held_out("full", video))
            scores["Conversations: the labelled speaker, and no one else"].append(right[talkers == 1].mean())


def main() -> None:
    parser = yardstick.parser(__doc__)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the composed tests for the next run")
    parser.add_argument("--only", choices=("talkers", "sources", "conversation"))
    options = parser.parse_args()
    data, scores = options.data, defaultdict(list)
    kinds = {"talkers": (recordings.talker_folds, score_talkers), "sources": (recordings.source_folds, score_sources)}
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(TemporaryDirectory()))
        for kind, (folds, score) in kinds.items():
            for fold, names in enumerate(folds(data) if options.only in (None, kind) else ()):
                compose(data, kind, names, folder / f"{kind}-{fold}")
                score(data, folder / f"{kind}-{fold}", corpus.held_out_model("full", f"{kind}/{names[0]}"), scores)
    if options.only in (None, "conversation"):
        score_conversations(data, scores)
    rows = ([row, f"{np.mean(own):.3f}", f"{sem(own):.3f}", len(own)] for row, own in scores.items())
    print_table(["Cross-validated", "Mean", "Standard error", "Videos or pairs"], rows)


if __name__ == "__main__":
    main()
