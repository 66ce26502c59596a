"""Hearing on strangers: the tests that tools/compose.py makes of talkers/ and sources/, cross-validated.

Each fold's held-out clips are composed among themselves, and read by networks and weights that never saw them.
The talkers, most of them in court, fall into 2 folds, and the sources into 4. "Named" is the share of frames in which
any face speaks; on the sources it leaves out a singer and three babies. There are so few clips that one or two can
move a row by 0.02 or 0.03.
"""

import re
import shutil
import subprocess
from collections import defaultdict
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import speakers
import yardstick
from scipy.stats import sem
from yardstick import corpus, print_table

import avsal
from avsal.core.context import Context

recordings = import_module("recordings")
PARTS = ("talkers", "offsets", "sources", "vloggers", "conversation")
LOW_RATE = 5  # frames a second
SOUND_SHIFT = 0.6  # seconds
DARKENED = "lutyuv=y='16+219*pow(clip((val-16)/219,0,1),2.5)'"  # a mid-tone keeps a third of its level, and white all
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


def filtered(video: Path, picture_filter: str, out: Path) -> Path:
    """A copy in the folder `out`, through one of FFmpeg's filters."""
    out.mkdir(parents=True, exist_ok=True)
    if not (copy := out / video.name).exists():
        words = ["-i", video, "-vf", picture_filter, "-preset", "veryfast", "-threads", "1", "-c:a", "copy", copy]
        subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *words], check=True)
    return copy


def who_is_named(data: Path, video: Path, model, **inputs) -> dict[str, float]:
    """The fixed scorer's shares of frames, and the seconds by which the sound is said to be late, or NaN."""
    notices = []
    found = replace(avsal.speakers(video, model, **inputs), context=Context(listener=notices.append))
    with TemporaryDirectory() as folder:
        shares = yardstick.tool(data, "score_speakers").score_clip(video, found.save(Path(folder, "faces.csv")))
    stated = re.search(r"about (\S+) s (late|early)", " ".join(notices))
    return shares | {"late": float(stated[1]) * {"late": 1, "early": -1}[stated[2]] if stated else np.nan}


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
        named = who_is_named(data, filtered(video, f"fps={LOW_RATE}", tests / "slow"), model)
        scores[f"Talker duets at {LOW_RATE} frames a second: the right speaker"].append(named["right"])
        scores[f"Talker duets at {LOW_RATE} frames a second: a wrong speaker"].append(named["wrong"])
    add_shifts("talker", shifts(data, tests / "duets", model), scores)


def score_offsets(data: Path, tests: Path, model, scores: dict[str, list]) -> None:
    for video in sorted((tests / "own").glob("*.mp4")):
        early, late = (who_is_named(data, video, model, sound_shift=shift) for shift in (-SOUND_SHIFT, SOUND_SHIFT))
        scores[f"With their sound {SOUND_SHIFT} s early or late, a talker is named"].append(
            (early["named"] + late["named"]) / 2
        )
        error = abs(late["late"] - early["late"] - 2 * SOUND_SHIFT)
        scores[f"Both offsets are stated, and differ by {2 * SOUND_SHIFT} s to within 0.08"].append(
            round(error, 2) <= 0.08
        )


def score_vloggers(data: Path, folder: Path, scores: dict[str, list]) -> None:
    """No network or weight learnt from them."""
    videos = corpus.videos(data, "vloggers")
    for video, following in zip(videos, np.roll(videos, -1), strict=True):
        own, dubbed = who_is_named(data, video, "full"), who_is_named(data, video, "full", audio=following)
        darkened = who_is_named(data, filtered(video, DARKENED, folder / "dark"), "full")
        scores["Vloggers: named with their own voice"].append(own["named"])
        scores["Vloggers: named with the picture darkened"].append(darkened["named"])
        scores["Vloggers: named with the next one's voice"].append(dubbed["named"])
        scores["Vloggers: an offset is stated for that voice"].append(np.isfinite(dubbed["late"]))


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
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    data, scores = options.data, defaultdict(list)
    composed = {
        "talkers": ("talkers", recordings.talker_folds, score_talkers),
        "offsets": ("talkers", recordings.talker_folds, score_offsets),
        "sources": ("sources", recordings.source_folds, score_sources),
    }
    with TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        for kind, folds, score in (composed[part] for part in options.only if part in composed):
            for fold, names in enumerate(folds(data)):
                compose(data, kind, names, folder / f"{kind}-{fold}")
                score(data, folder / f"{kind}-{fold}", corpus.held_out_model("full", f"{kind}/{names[0]}"), scores)
        if "vloggers" in options.only:
            score_vloggers(data, folder, scores)
    if "conversation" in options.only:
        score_conversations(data, scores)
    rows = ([row, f"{np.mean(own):.3f}", f"{sem(own):.3f}", len(own)] for row, own in scores.items())
    print_table(["Cross-validated", "Mean", "Standard error", "Videos or pairs"], rows)


if __name__ == "__main__":
    main()
