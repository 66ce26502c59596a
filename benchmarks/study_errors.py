"""How often `study` finds a difference that is not there, and one that is, among the observers of conversation/.

Groups are random splits of the observers. Paired conditions are random splits of each observer's videos. The planted
difference adds 0.1 to one side's `on_speaker`.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import yardstick
from yardstick import print_table

import avsal
from avsal.experiments.statistics import ALPHA, independent_clusters, paired_clusters
from avsal.media.source import open_source
from avsal.studies.agreement import agreement
from avsal.studies.comparisons import Factor, compare_levels
from avsal.studies.time_grid import TimeGrid, points_on_grid

PLANTED = 0.1  # added to one side's share of gaze on the speaker
BEFORE, AFTER = 10, 40  # bins of a time course
START, SECONDS = 3, 14  # of the stretch from which courses are cut at random


def agreement_of(videos: list[Path]):
    """Agreement depends on who is in which group, so each split takes it afresh."""
    watched = []
    for video in videos:
        source = open_source(video)
        gaze = avsal.read_gaze(video.with_suffix(".gaze.csv"), source)
        rows = [np.flatnonzero(gaze.trial == trial) for trial in range(len(gaze.trials))]
        names = [trial.observer for trial in gaze.trials]
        watched.append((video.stem, names, points_on_grid(gaze, rows, TimeGrid.of(source)), gaze.size))

    def for_split(levels: pd.Series) -> pd.Series:
        means = {}
        for video, names, points, size in watched:
            cell = (levels[video][names] == "a").to_numpy(int)
            points = points.take(np.lexsort((cell[points.trial], points.moment)))
            scores = agreement(points, np.arange(len(names)), cell, max(size) / 40, np.prod(size))
            means[video] = pd.Series(scores).groupby(points.trial).mean().rename(dict(enumerate(names)))
        return pd.concat(means)

    return for_split


def curves_of(bins: pd.DataFrame, measure: str) -> pd.DataFrame:
    return bins.pivot(index=["video", "observer"], columns="lag", values=measure)


def by_participant(curves: pd.DataFrame) -> pd.DataFrame:
    return curves.groupby("observer").mean()


def any_found(clusters) -> bool:
    return any(cluster.p < ALPHA for cluster in clusters)


def main() -> None:
    parser = yardstick.parser(__doc__)
    parser.add_argument("--splits", type=int, default=200)
    arguments = parser.parse_args()
    folder, rng = arguments.data / "conversation", np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        (events := Path(scratch, "events.csv")).write_text(f"event,time\nstart,{START}\n")
        result = avsal.study(folder, events=events, window=(0, SECONDS))
    trials, agreements = result.observers.set_index(["video", "observer"]), agreement_of(sorted(folder.glob("*.mp4")))
    measures = [name for name in result.measures if trials[name].nunique() > 1]  # a constant can give no finding
    observers = trials.index.get_level_values("observer")
    long = [curves_of(result.bins.query("event == 'start'"), name) for name in ("nss", "on_speaker", "on_eyes")]

    def between(size):
        return lambda: np.where(observers.isin(rng.permutation(observers.unique())[:size]), "a", "b")

    def within():
        order = pd.Series(rng.random(len(trials)), trials.index).groupby("observer").rank(pct=True)
        return np.where(order > 0.5, "a", "b")

    designs = {"19 and 20": between(19), "8 and 31": between(8), "39, paired": within}
    table = []
    for name, split in designs.items():
        found, factor = defaultdict(list), Factor("level", "ab", paired=split is within)
        for _ in range(arguments.splits):
            levels = pd.Series(split(), trials.index)
            rows = trials.assign(level=levels, agreement=agreements(levels)).reset_index()
            tests = compare_levels(rows, [factor], measures, 0).set_index("measure")
            found["p < 0.05"].append((tests["p"] < ALPHA).mean())
            found["of agreement"].append(tests["p"]["agreement"] < ALPHA)
            found["any corrected"].append((tests["p_corrected"] < ALPHA).any())
            found["interval misses 0"].append(((tests["low"] > 0) | (tests["high"] < 0)).mean())
            for curves in long:
                one, other = (by_participant(curves[levels[curves.index] == each].iloc[:, :AFTER]) for each in "ab")
                if factor.paired:
                    clusters = paired_clusters((one - other).to_numpy(), 0)
                else:
                    clusters = independent_clusters(one.to_numpy(), other.to_numpy(), 0)
                found["any cluster"].append(any_found(clusters))
            planted = rows.assign(on_speaker=rows["on_speaker"] + PLANTED * (rows["level"] == "a"))
            found["planted, found"].append(compare_levels(planted, [factor], ["on_speaker"], 0)["p"][0] < ALPHA)
        table.append([name, *(f"{np.mean(flags):.1%}" for flags in found.values())])
    print_table(["Participants", *found], table)

    # Each trial's event is put at its own random time, so nothing follows from it.
    table = []
    for count, videos in ((39, 6), (39, 1), (9, 6), (9, 1)):
        flags = []
        for curves in long * arguments.splits:
            chosen = [rng.permutation(curves.index.unique(level))[:n] for level, n in enumerate((videos, count))]
            own = curves[curves.index.isin(chosen[0], 0) & curves.index.isin(chosen[1], 1)]
            starts = rng.integers(own.shape[1] - BEFORE - AFTER, size=(len(own), 1))
            cut = np.take_along_axis(own.to_numpy(), starts + np.arange(BEFORE + AFTER), 1)
            means = by_participant(pd.DataFrame(cut, own.index))
            changes = means.iloc[:, BEFORE:].sub(means.iloc[:, :BEFORE].mean(axis=1), axis=0)
            flags.append(any_found(paired_clusters(changes.dropna(how="all").to_numpy(), 0)))
        table.append([count, videos, f"{np.mean(flags):.1%}"])
    print_table(["Participants", "Events each", "any cluster against the baseline"], table)


if __name__ == "__main__":
    main()
