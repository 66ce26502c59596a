"""Scores for each frame, and what follows from them: means for each video, intervals and paired tests."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from avsal.core.files import PathLike
from avsal.core.outputs import atomic_output
from avsal.core.tables import write_columns
from avsal.experiments.statistics import compare_paired, mean_and_interval
from avsal.experiments.tabulate import show_table
from avsal.scoring.metrics import LOWER_IS_BETTER, relative_gain
from avsal.scoring.protocols import Protocol
from avsal.version import __version__


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` returns. Print it, or use its pandas tables. Means are taken within a video, then over videos.

    Attributes:
        frames: a row for each scored frame and prediction. A score is NaN where its metric is undefined.
        counts: for each video, the frames scored and skipped, and the gaze rows dropped.
        failed: the error of each video that was left out.
    """

    frames: pd.DataFrame
    protocol: Protocol
    settings: dict[str, Any]
    counts: dict[str, dict[str, Any]]
    pairs: Sequence[tuple[str, str]]  # a prediction, and what it is compared with
    sound_changed: frozenset[str]  # the predictions that are compared only on the videos that have sound
    failed: dict[str, str]
    main: str | None  # the prediction that was asked for, if there was just one
    inputs: Sequence[Path]

    @cached_property
    def videos(self) -> pd.DataFrame:
        """A row for each video and prediction."""
        table = self.frames.groupby(["video", "prediction"], sort=False)[self._metrics].mean().reset_index()
        table.insert(2, "frames", [self.counts[name]["scored"] for name in table["video"]])
        table.insert(3, "skipped", [sum(self.counts[name]["skipped"].values()) for name in table["video"]])
        return table

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row for each prediction."""
        return self.videos.groupby("prediction", sort=False)[self._metrics].mean()

    @property
    def mean(self) -> dict[str, float]:
        """The first prediction's mean on each metric."""
        return self.means.iloc[0].to_dict()

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """Student's 95% interval of each mean, over videos."""
        tables = {name: mean_and_interval(self._by_video(name)) for name in self.means.index}
        return pd.concat(tables, names=["prediction", "metric"]).drop(columns="n").reset_index()

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Differences paired by video, each with its interval and p-value; and the relative gain of MMS Eq. 37."""
        rows = []
        for name, reference in self.pairs:
            old = self._by_video(reference)
            if name in self.sound_changed:
                old = old.where(pd.Series({video: own["has_sound"] for video, own in self.counts.items()}), axis=0)
            for metric, change in (self._by_video(name) - old).items():
                base = old[metric][change.notna()].mean()
                gain = relative_gain(base + change.mean(), base, lower_is_better=metric in LOWER_IS_BETTER)
                if metric == "ig":  # already a difference, whose base may be 0
                    gain = math.nan
                rows.append((name, reference, metric, *compare_paired(change.to_numpy(), self.protocol.seed), gain))
        columns = ["prediction", "reference", "metric", "difference", "low", "high", "p", "relative_gain"]
        return pd.DataFrame(rows, columns=columns)

    def to_json(self) -> str:
        """Everything but the frames. Undefined values are null."""
        undefined = self.frames[self._metrics].isna().groupby(self.frames["prediction"]).sum()
        predictions = {
            name: {
                "mean": self.means.loc[name].to_dict(),
                "interval": {row.metric: [row.low, row.high] for row in intervals.itertuples()},
                "undefined_frames": undefined.loc[name].to_dict(),
                "videos": self._by_video(name).to_dict("index"),
            }
            for name, intervals in self.intervals.groupby("prediction", sort=False)
        }
        record = {
            **({"mean": self.mean} if self.main else {}),
            "predictions": predictions,
            "comparisons": self.comparisons.to_dict("records"),
            "videos": self.counts,
            "failed": self.failed,
            "protocol": asdict(self.protocol),
            "settings": self.settings,
            "avsal_version": __version__,
        }
        with_nulls = json.loads(json.dumps(record, default=str), parse_constant=lambda _: None)
        return json.dumps(with_nulls, indent=2)

    def save(self, path: PathLike, *, frames: bool = False) -> None:
        """Write JSON if the name ends in .json. Otherwise write a CSV row for each video, or for each frame."""
        if Path(path).suffix.lower() == ".json" and not frames:
            with atomic_output(path, self.inputs) as temporary:
                temporary.write_text(self.to_json() + "\n", "utf-8")
        else:
            table = self.frames if frames else self.videos
            write_columns(path, table.assign(protocol=self.protocol.name), self.inputs)

    def __repr__(self) -> str:
        several, scored = len(self.counts) > 1, sum(counts["scored"] for counts in self.counts.values())
        lines = [f"Protocol {self.protocol.name}: {scored} frames of {len(self.counts)} video{'s' if several else ''}"]
        if "sauc" in self._metrics:
            lines.append(f"sAUC negatives: {self.protocol.negatives}")
        if any(counts.get("against") == "halves" for counts in self.counts.values()):
            lines.append("Scored against each half of the observers in turn, which lowers CC and SIM and raises KL")
        for title, kind in (("Frames skipped", "skipped"), ("Gaze rows dropped", "dropped")):
            totals = pd.DataFrame([counts[kind] for counts in self.counts.values()]).sum()
            causes = ", ".join(f"{count:.0f} {cause.replace('_', ' ')}" for cause, count in totals.items() if count)
            if causes:
                lines.append(f"{title}: {causes}")
        rows = []
        for name, group in self.intervals.groupby("prediction", sort=False):
            rows.append([name, *group["mean"]])
            rows += [[f"  95% {side}", *group[side]] for side in ("low", "high") if several]
        for (name, reference), group in self.comparisons.groupby(["prediction", "reference"], sort=False):
            rows.append([f"{name} - {reference}", *group["difference"]])
            if several:
                rows.append(["  p", *group["p"]])
        parts = [show_table(self.videos)] if several else []
        parts += ["\n".join(lines), show_table(pd.DataFrame(rows, columns=["mean", *self._metrics]))]
        return "\n\n".join(parts)

    @property
    def _metrics(self) -> list[str]:
        return list(self.protocol.metrics)

    def _by_video(self, prediction: str) -> pd.DataFrame:
        return self.videos[self.videos["prediction"] == prediction].set_index("video")[self._metrics]
