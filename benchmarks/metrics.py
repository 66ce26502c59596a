"""Score the same maps and gaze with avsal and with pysaliency: how fast is each, and how far apart are they?

    python benchmarks/metrics.py VIDEO --pysaliency OTHER_ENV/bin/python

VIDEO has its NAME.gaze.csv beside it. pysaliency needs an environment of its own, since it calls a function that
NumPy has dropped: `pip install pysaliency "numpy<2.3" "setuptools<80"`. This file runs itself there.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np

SIGMA = 8
TIMED = ("nss", "cc", "sim", "kl", "auc")
Scores = dict[str, list[float]]


def real_frames(video: Path, model: str, count: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """A model's maps on the default protocol's grid, and each one's gaze points."""
    import avsal
    from avsal.scoring import Protocol
    from avsal.scoring.scorer import Scorer

    gaze = avsal.read_gaze(video.with_suffix(".gaze.csv"), video)
    scorer, maps, points = Scorer(Protocol(), gaze.size, np.empty((0, 2))), [], []
    for block in avsal.predict(video, model).blocks():
        for when, saliency in zip(block.times, block.maps, strict=True):
            if len(live := gaze.at(when)[0]) and len(maps) < count:
                maps.append(scorer.prepare(saliency).values)
                points.append(scorer.truth(live, 0).points)
        if len(maps) == count:
            break
    return np.array(maps), points


def our_five(maps: np.ndarray, points: list[np.ndarray]) -> Scores:
    from avsal import metrics

    rows = []
    for values, xy in zip(maps, points, strict=True):
        saliency = metrics.Map(values)
        density = metrics.Map(metrics.gaze_density(xy, values.shape, SIGMA, reflect=True))
        spread = (metric(saliency, density) for metric in (metrics.cc, metrics.sim, metrics.kl))
        rows.append((metrics.nss(saliency, xy), *spread, metrics.auc(saliency, xy)))
    return dict(zip(TIMED, np.transpose(rows).tolist(), strict=True))


def our_scores(maps: np.ndarray, points: list[np.ndarray]) -> Scores:
    """Every metric that pysaliency has. The previous map is the baseline of information gain."""
    from avsal import metrics

    frames = list(enumerate(zip(maps, points, strict=True)))
    return our_five(maps, points) | {
        "auc_judd": [metrics.auc_judd(one, xy, jitter=1e-7) for _, (one, xy) in frames],
        "sauc": [metrics.shuffled_auc(one, xy, np.vstack(points[:i] + points[i + 1 :])) for i, (one, xy) in frames],
        "ig": [metrics.information_gain(one, xy, maps[i - 1]) for i, (one, xy) in frames],
    }


def best_time(work: Callable[[], object], repeats: int) -> float:
    work()  # compiles
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times, default=0.0)


def ask_pysaliency(python: str, maps: np.ndarray, points: list[np.ndarray], repeats: int = 0) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "frames.npz")
        np.savez(data, maps=maps, points=np.vstack(points), counts=[len(xy) for xy in points], repeats=repeats)
        subprocess.run([python, __file__, "--as-peer", data], check=True)
        return json.loads(data.with_suffix(".json").read_text())


def as_peer(path: Path) -> None:
    """Runs in pysaliency's environment."""
    sys.modules["pysaliency.external_models"] = MagicMock()  # unused, and it would need PyTorch
    import pysaliency as peer
    from pysaliency import metrics
    from pysaliency.roc import general_rocs_per_positive
    from scipy.ndimage import gaussian_filter

    data = dict(np.load(path))
    maps, (x, y) = data["maps"], data["points"].T.astype(int)
    frame = np.repeat(np.arange(len(maps)), data["counts"])
    # pysaliency knows a stimulus by its pixels, so each holds its own number.
    stimuli = peer.Stimuli([np.full(maps.shape[1:], index, np.uint16) for index in range(len(maps))])

    fixations = peer.Fixations.create_without_history(x, y, frame)

    class Given(peer.SaliencyMapModel):
        def __init__(self, maps: np.ndarray) -> None:
            super().__init__(caching=False)
            self.maps = maps

        def _saliency_map(self, stimulus: np.ndarray) -> np.ndarray:
            return self.maps[stimulus[0, 0]]

    def by_frame(values: np.ndarray) -> np.ndarray:
        return np.bincount(frame, values) / np.bincount(frame)

    def with_models(maps: np.ndarray) -> dict:
        model = Given(maps)
        truth = peer.FixationMap(stimuli, fixations, kernel_size=SIGMA, memory_cache_size=len(maps))
        as_mit = {"minimum_value": 0, "log_regularization": 2.2204e-16, "quotient_regularization": 2.2204e-16}
        return {
            "nss": by_frame(model.NSSs(stimuli, fixations)),
            "cc": model.CCs(stimuli, truth),
            "sim": model.SIMs(stimuli, truth),
            "kl": model.KLDivs(stimuli, truth, **as_mit),
            "auc": by_frame(model.AUCs(stimuli, fixations)),
        }

    def with_functions() -> None:
        for index, saliency in enumerate(maps):
            xs, ys, counts = x[frame == index], y[frame == index], np.zeros(saliency.shape)
            np.add.at(counts, (ys, xs), 1)
            density = gaussian_filter(counts, SIGMA)
            metrics.NSS(saliency, xs, ys)
            for metric in (metrics.CC, metrics.SIM, metrics.MIT_KLDiv):
                metric(saliency, density)
            general_rocs_per_positive(saliency[ys, xs].astype(float), saliency.ravel().astype(float))

    exact = maps.astype(float)  # in float32 its own sums are good to about 1e-6 only
    model, earlier = Given(exact), Given(np.roll(exact, 1, axis=0))
    as_density = peer.models.SaliencyMapNormalizingModel
    with np.errstate(divide="ignore"):
        scores = with_models(exact) | {
            "auc_judd": [
                model.AUC_Judd(stimuli[[i]], peer.Fixations.create_without_history(x[at], y[at], 0 * x[at]))
                for i, at in ((i, frame == i) for i in range(len(maps)))
            ],
            "sauc": by_frame(model.AUCs(stimuli, fixations, nonfixations="shuffled")),
            "ig": by_frame(as_density(model).information_gains(stimuli, fixations, as_density(earlier))),
        }
        works = {"models": lambda: with_models(maps), "bare functions": with_functions}
        seconds = {name: best_time(work, int(data["repeats"])) for name, work in works.items()}
    scores = {name: np.asarray(values).tolist() for name, values in scores.items()}
    path.with_suffix(".json").write_text(json.dumps({"scores": scores, "seconds": seconds}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--pysaliency", metavar="PYTHON", required=True)
    parser.add_argument("--model", default="mms")
    parser.add_argument("--frames", type=int, default=250)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    maps, points = real_frames(options.video, options.model, options.frames)
    theirs = ask_pysaliency(options.pysaliency, maps, points, options.repeats)
    ours = best_time(lambda: our_five(maps, points), options.repeats)
    print(f"{', '.join(TIMED)} and the gaze density, on {len(maps)} maps of {maps.shape[2]}x{maps.shape[1]}")
    print(f"  {'avsal':28}{ours / len(maps) * 1e3:7.3f} ms a frame")
    for name, seconds in theirs["seconds"].items():
        print(f"  pysaliency, {name:16}{seconds / len(maps) * 1e3:7.3f} ms a frame, {seconds / ours:.1f} times as long")
    print("Largest difference on any frame")
    for name, values in our_scores(maps, points).items():
        print(f"  {name:10}{np.abs(np.subtract(values, theirs['scores'][name])).max():.1e}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as-peer"]:
        as_peer(Path(sys.argv[2]))
    else:
        main()
