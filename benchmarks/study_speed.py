"""The CPU time of `avsal study` beside that of `avsal predict`, on a conversation and its gaze, looped."""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import speed_inputs
import yardstick
from yardstick import print_table

OBSERVERS = (40, 400)
LAP = 20  # seconds after which an observer's gaze begins again


def write_gaze(real: Path, observers: int, seconds: float) -> None:
    """The real observers' fixations over and over, each copy moved by a few pixels."""
    rows, rng = pd.read_csv(real), np.random.default_rng(0)
    people = [own for _, own in rows[rows["time"].between(0, LAP - 0.5)].groupby("observer")]
    copies = []
    for observer in range(observers):
        own = people[observer % len(people)]
        laps = pd.concat(own.assign(time=own["time"] + start) for start in np.arange(0, seconds, LAP))
        moved = laps[["x", "y"]] + rng.normal(0, 5, (len(laps), 2))
        copies.append(laps.assign(observer=observer, **moved.round(1)))
    pd.concat(copies).round(3).to_csv("gaze.csv", index=False)
    Path("groups.csv").write_text(
        "\n".join(["observer,group", *(f"{who},{'ab'[who % 2]}" for who in range(observers))])
    )


def write_periods(seconds: float) -> list[str]:
    """Two areas, and a period after a word every 5 s. Returns their options."""
    tables = {
        "areas": ["area,time,shape,left,top,right,bottom", "a,0,ellipse,0,0,320,360", "b,0,rectangle,320,0,640,360"],
        "events": ["event,time", *(f"word,{time}" for time in np.arange(1, seconds - 2, 5))],
        "periods": ["period,event,start,end", "naming,word,0.3,1.8"],
    }
    for name, lines in tables.items():
        Path(f"{name}.csv").write_text("\n".join(lines))
    return [f"--{name}={name}.csv" for name in tables]


def cost(*arguments: str) -> tuple[float, float]:
    """CPU seconds, and peak megabytes."""
    process = subprocess.Popen([sys.executable, "-m", "avsal", *arguments], stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert not process.returncode
    print(f"{arguments[0]}: {usage.ru_utime + usage.ru_stime:.1f} s", file=sys.stderr)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = yardstick.parser(__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    arguments = parser.parse_args()
    talk = arguments.data.resolve() / "conversation/053.mp4"
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        speed_inputs.loop(talk, talk, Path("film.mp4"), arguments.seconds)
        costs = {"predict": cost("predict", "film.mp4", "-o", "maps.h5", "--threads", "1")}
        for observers in OBSERVERS:
            write_gaze(talk.with_suffix(".gaze.csv"), observers, arguments.seconds)
            options = ["--gaze", "gaze.csv", "--groups", "groups.csv", "-o", "out", "--threads", "1"]
            costs[f"study, {observers} observers"] = cost("study", "film.mp4", *options)
            if observers == OBSERVERS[0]:
                costs["The same, with areas and periods"] = cost(
                    "study", "film.mp4", *options, *write_periods(arguments.seconds)
                )
    base = costs["predict"][0]
    rows = [[name, f"{cpu:.1f}", f"{cpu / base:.2f}", f"{memory:.0f}"] for name, (cpu, memory) in costs.items()]
    print_table(["Command", "CPU seconds", "Over predict", "Peak MB"], rows)


if __name__ == "__main__":
    main()
