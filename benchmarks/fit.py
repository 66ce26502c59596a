"""What `avsal fit` gains on the conversations, by the fixed yardstick; and its time and memory against `predict`.

Every fit is scored on videos that neither it nor the model that it starts from has seen. To imitate viewers who
look higher, each video's gaze is raised until its median look at a face is level with the eyes.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import speed
import speed_inputs
import yardstick
from yardstick import corpus, print_table

import avsal
from avsal.cues.faces import face_tracks
from avsal.vision.faces import CENTRE, EYES

LITTLE_SECONDS = 15
LONG_SECONDS = (60, 600)


def gaze_table(video: Path) -> pd.DataFrame:
    return pd.read_csv(video.with_suffix(".gaze.csv"))


def moved_to_the_eyes(film) -> pd.DataFrame:
    """The gaze, raised by as much as the median look at a face lies under that face's eyes."""
    drops = []
    for clip in film.clips:
        tracks = face_tracks(clip)
        for index in range(0, len(clip.times), 5):
            faces, points = tracks.faces[tracks.present[:, index], index], corpus.gaze_points(film, clip, index)
            distances = np.linalg.norm(points[:, None] - faces[:, CENTRE], axis=2)
            nearest = distances.argmin(1)
            is_on_face = distances.min(1) < tracks.sizes[tracks.present[:, index], index][nearest]
            drops += (clip.to_display(points) - clip.to_display(faces[nearest, EYES]))[is_on_face, 1].tolist()
    table = gaze_table(film.path)
    return table.assign(y=table["y"] - np.median(drops))


def write_study(folder: Path, tables: dict[Path, pd.DataFrame]) -> Path:
    """Links to the videos, each beside its gaze."""
    folder.mkdir()
    for video, table in tables.items():
        (folder / video.name).symlink_to(video.resolve())
        table.to_csv(folder / f"{video.stem}.gaze.csv", index=False)
    return folder


def scores(data: Path, video: Path, maps: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """NSS, CC and information gain against the gaze beside the video."""
    gaze = yardstick.scorer(data).gaze_by_frame(video)
    both = {name: yardstick.scorer(data).score_clip(own, *gaze)[:2] for name, own in maps.items()}
    return {name: np.append(both[name], yardstick.information_gain(own, *gaze)) for name, own in maps.items()}


def on_all_the_others(data: Path, videos: list[Path]) -> None:
    rows = []
    for video in videos:
        start = yardstick.held_out("full", video)
        others = write_study(Path(f"without {video.stem}"), {v: gaze_table(v) for v in videos if v != video})
        models = {"The default": start, "Fitted on the other five": avsal.fit(others, model=start).model}
        rows.append(scores(data, video, yardstick.maps_of(video, models)))
    means = {name: np.mean([row[name] for row in rows], 0) for name in rows[0]}
    print_table(["`full` on conversation", "NSS", "CC", "Bits"], ([name, *own] for name, own in means.items()))


def on_one_video(data: Path, videos: list[Path]) -> None:
    start = corpus.model_without_folder(yardstick.key(videos[0]))
    real = {video: gaze_table(video) for video in videos}
    first_seconds = {v: t[t["time"] < t["time"].min() + LITTLE_SECONDS] for v, t in real.items()}
    studies = {
        "real": real,
        "moved": {film.path: moved_to_the_eyes(film) for film in corpus.films(data, "conversation")},
        "little": first_seconds,
        "alone": {v: t[t["observer"] == t["observer"].min()] for v, t in first_seconds.items()},
    }
    # The yardstick skips frames with under two points, so that observer's rows are given twice.
    studies["own"] = {v: pd.concat([t[t["observer"] == t["observer"].min()]] * 2) for v, t in real.items()}
    folders = {name: write_study(Path(name), tables) for name, tables in studies.items()}
    tests = {  # the gaze that is fitted, and the gaze that is scored
        f"{LITTLE_SECONDS} s of all observers": ("little", "real"),
        f"{LITTLE_SECONDS} s of one observer, scored on all": ("alone", "real"),
        "The same, scored on that observer": ("alone", "own"),
        "Gaze moved to the eyes": ("moved", "moved"),
    }
    nss = {name: [] for name in tests}  # of the default and of the fitted model, on each video
    for fitted_on, video in zip(videos, videos[1:] + videos[:1], strict=True):
        models = {
            study: avsal.fit(folders[study] / fitted_on.name, model=start).model
            for study in ("little", "alone", "moved")
        }
        maps = yardstick.maps_of(video, {"start": start} | models)
        for name, (study, gaze) in tests.items():
            both = scores(data, folders[gaze] / video.name, {model: maps[model] for model in ("start", study)})
            nss[name].append([own[0] for own in both.values()])
    rows = ([name, *np.mean(pairs, 0), np.diff(pairs).min()] for name, pairs in nss.items())
    print_table(["NSS on the next video", "The default", "Fitted", "Least gain"], rows)


def write_long_film(video: Path, seconds: int) -> Path:
    """The video and its gaze, looped."""
    film, table = speed_inputs.loop(video, video, Path(f"{seconds}.mp4"), seconds), gaze_table(video)
    times = avsal.predict(video).times
    period, table = np.ptp(times) + np.diff(times).mean(), table[table["time"].between(times[0], times[-1])]
    turns = [table.assign(time=table["time"] - times[0] + turn) for turn in np.arange(0, seconds, period)]
    pd.concat(turns).to_csv(film.with_suffix(".gaze.csv"), index=False)
    return film


def time_and_memory(video: Path) -> None:
    rows = []
    for seconds in LONG_SECONDS:
        with ProcessPoolExecutor(1) as pool:  # so that this process, whose memory its children inherit, stays small
            film = pool.submit(write_long_film, video, seconds).result()
        commands = (["predict", film, "-o", "maps.h5"], ["fit", film, "-o", "model.json"])
        rows.append([seconds, *(x for command in commands for x in speed.measure(["-m", "avsal", *command], 1))])
    print_table(["Seconds of 720p", "predict, s", "MB", "fit, s", "MB"], rows)


def main() -> None:
    parser = yardstick.parser(__doc__)
    parser.add_argument("--only", choices=("speed", "five", "one"), help="one of the three tables")
    options = parser.parse_args()
    data = options.data.resolve()
    videos = corpus.videos(data, "conversation")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if options.only in (None, "speed") and sys.platform != "win32":
            time_and_memory(videos[0])
        if options.only in (None, "five"):
            on_all_the_others(data, videos)
        if options.only in (None, "one"):
            on_one_video(data, videos)


if __name__ == "__main__":
    main()
