"""Write the files that the docs' examples use: the demo's scene, and made-up gaze on it.

    python docs/examples.py FOLDER [--pictures]

With --pictures, the pictures in docs/ are drawn again too. That needs the `test` extra, and Chromium on the path.
"""

import argparse
import shutil
from pathlib import Path

import cv2
import numpy as np

import avsal
from avsal.render.demo import DRUMS, SECONDS, demo, write_scene

DOCS = Path(__file__).parent
OBSERVERS = 12
FIXATION = 0.4  # seconds
ON_HEARD_DRUM = {"control": 0.85, "patient": 0.55}  # each group's chance of looking there
LOOK_HEIGHT, LOOK_SCATTER = 205, 20  # pixels
TABLES = {
    "areas.csv": "area,time,left,top,right,bottom\n"
    "heard,0,120,100,260,330\nheard,6.96,120,100,260,330\nheard,7,380,100,520,330\nheard,14,380,100,520,330\n",
    "events.csv": "event,time\nswitch,7\n",
    "periods.csv": "period,event,start,end\nafter,switch,0,3\n",
}


def write_study(folder: Path) -> None:
    """Two groups watch the scene. One follows the drum that is heard more closely than the other."""
    random = np.random.default_rng(0)
    groups, gaze = ["observer,group"], ["observer,time,duration,x,y"]
    for number in range(OBSERVERS):
        observer, group = f"p{number + 1}", list(ON_HEARD_DRUM)[number % 2]
        groups.append(f"{observer},{group}")
        for time in np.arange(random.uniform(0, FIXATION), SECONDS - FIXATION, FIXATION):
            heard = int(time >= SECONDS / 2)
            drum = heard if random.random() < ON_HEARD_DRUM[group] else 1 - heard
            x, y = random.normal((DRUMS[drum][0], LOOK_HEIGHT), LOOK_SCATTER)
            gaze.append(f"{observer},{time:.2f},{FIXATION - 0.03:.2f},{x:.0f},{y:.0f}")
    tables = TABLES | {"groups.csv": "\n".join(groups) + "\n", "demo.gaze.csv": "\n".join(gaze) + "\n"}
    for name, text in tables.items():
        (folder / name).write_text(text, "utf-8")


def write_examples(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_scene(folder / "demo.mp4")
    write_study(folder)


def save(name: str, picture: np.ndarray) -> None:
    cv2.imwrite(str(DOCS / name), picture, [cv2.IMWRITE_JPEG_QUALITY, 82])


def frame_at(video: Path, seconds: float) -> np.ndarray:
    capture = cv2.VideoCapture(str(video))
    capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * seconds)
    return capture.read()[1]


def side_by_side(pictures: list[np.ndarray]) -> np.ndarray:
    gap = np.full((len(pictures[0]), 12, 3), 255, np.uint8)
    return np.hstack([part for picture in pictures for part in (gap, picture)][1:])


def photograph(page: Path, fragment: str, height: int) -> np.ndarray:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1200, "height": height}, offline=True)
        tab.goto(page.resolve().as_uri() + fragment)
        tab.wait_for_timeout(4000)  # for the video to load and seek
        return cv2.imdecode(np.frombuffer(tab.screenshot(), np.uint8), cv2.IMREAD_COLOR)


def draw_pictures(folder: Path) -> None:
    demo(folder, print)
    save("demo.jpg", photograph(folder / "demo.report.html", "#t=10", height=830))

    video, gaze = folder / "demo.mp4", folder / "demo.gaze.csv"
    still = avsal.overlay(video, folder / "check.png", gaze=gaze, heat="gaze", at=3)
    save("gaze.jpg", cv2.imread(str(still)))

    tables = {name: folder / f"{name}.csv" for name in ("groups", "areas", "events")}
    results = avsal.study(video, **tables, measures="on_heard").save(folder / "results")
    save("study.jpg", photograph(results, "", height=640))

    vertical = folder / "vertical.mp4"
    avsal.reframe(video, vertical)
    save("reframe.jpg", side_by_side([frame_at(video, 3), frame_at(vertical, 3), frame_at(vertical, 10)]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pictures", action="store_true")
    options = parser.parse_args()
    write_examples(options.folder)
    if options.pictures:
        draw_pictures(options.folder)
