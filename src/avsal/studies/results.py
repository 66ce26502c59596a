"""What `study` returns, and the folder that it is saved as."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.outputs import atomic_output, check_closed, check_output, make_folder
from avsal.core.tables import write_columns
from avsal.experiments.statistics import ALPHA
from avsal.experiments.tabulate import show_table
from avsal.models import parameter_values
from avsal.studies.model_outputs import face_model
from avsal.studies.summary import Summary
from avsal.version import __version__

_FIRST_TABLES = ("fixations", "observers", "groups", "courses", "clusters", "bins", "excluded", "event_times", "videos")
TABLES = (*_FIRST_TABLES, "periods", "interactions", "saccades")
PAGE, RECORD, FIGURES = "index.html", "settings.json", "figures"
_PRINTED = ("difference", "low", "high", "p", "p_corrected", "effect_size")
# By the first word of a column's name.
_DECIMALS = {"x": 2, "y": 2, "amplitude": 2, "nss": 4, "cue": 4, "since": 4, "on": 6, "duration": 6, "end": 6}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Summary):
    """Print it, save it, or use its pandas tables. docs/studies.md defines every column.

    Attributes:
        fixations: a row for each fixation.
        saccades: a row for each move from one fixation straight to the next.
        observers: a row for each trial, which is one observer's one viewing of one video.
        groups: a row for each measure and each two groups or conditions.
        periods: a row for each trial, each time that a period occurs in it, and each region.
        interactions: a row for each measure, each two groups and each two conditions.
        courses: each measure's mean in each bin of time around each kind of event.
        clusters: the stretches in which two courses differ, each with its p.
        bins: the same courses for each trial.
        excluded: the trials that `least_tracked` left out.
        event_times: when each cut, change of turn and event of the user's was.
        videos: what was found in each video, and how much gaze was lost.
        failed: the error of each video that was left out.
    """

    fixations: pd.DataFrame
    bins: pd.DataFrame
    saccades: pd.DataFrame

    def save(self, folder: PathLike) -> Path:
        """Write each table as CSV, the figures as SVG, the settings, and index.html. Returns the page's path."""
        from avsal.studies.figures import draw_figures
        from avsal.studies.page import write_page

        folder = Path(folder)
        earlier = check_folder(folder, self.inputs)
        figures = draw_figures(self)
        page = write_page(self, figures, TABLES)
        make_folder(folder / FIGURES)
        names = [figure.file_name for figure in figures]
        # The record goes first: it is what marks the other files as ours, should the rest be cut short.
        self._write(folder / RECORD, json.dumps(self._record() | {"figures": names}, indent=2, default=str))
        for name in TABLES:
            table = getattr(self, name)
            if name in ("fixations", "saccades", "bins"):
                table = _rounded(table)
            write_columns(folder / f"{name}.csv", table, self.inputs)
        for figure in figures:
            self._write(folder / FIGURES / figure.file_name, figure.svg)
        self._write(folder / PAGE, page)
        for file in (folder / FIGURES).glob("*.svg"):
            if file.name in earlier and file.name not in names:
                file.unlink()
        return folder / PAGE

    def __repr__(self) -> str:
        counts = self.observers["observer"].nunique(), len(self.videos), len(self.observers), len(self.fixations)
        parts = ["{} observer(s), {} video(s), {} trial(s), {} fixation(s)".format(*counts)]
        if len(self.groups):
            parts.append(show_table(self.groups[["measure", "group", "other", "mean", "other_mean", *_PRINTED]]))
        else:
            means = self.observers.groupby("observer")[list(self.measures)].mean().mean()
            parts.append(show_table(means.rename_axis("measure").reset_index(name="mean")))
        if len(self.interactions):
            names = ["measure", "group", "other", "condition", "other_condition"]
            parts.append(f"Interactions:\n{show_table(self.interactions[[*names, *_PRINTED]])}")
        if len(found := self.clusters[self.clusters["p"] < ALPHA]):
            parts.append(f"{len(found)} stretch(es) of the time courses differ with p < {ALPHA}; see the clusters")
        return "\n\n".join(parts)

    def _record(self) -> dict[str, Any]:
        models, settings = self.plan.models, self.plan.settings
        return {
            "avsal_study": __version__,
            **vars(settings),
            "screen": vars(settings.screen),
            "measures": self.measures,
            "models": {name: {"model": one.name, "parameters": parameter_values(one)} for name, one in models.items()},
            "faces_by": face_model(models).name,
            "tables": {name: path.name for name, path in self.plan.design.files.items()},
            "written": TABLES,
            "inputs": self.options,
            "failed": self.failed,
            "notices": self.notices,
        }

    def _write(self, path: Path, text: str) -> None:
        with atomic_output(path, self.inputs) as temporary:
            temporary.write_text(text, "utf-8", errors="replace")


def check_folder(folder: Path, inputs: Sequence[Path]) -> list[str]:
    """Refuse a folder in which saving would replace a file of the user's. Returns an earlier study's figures."""
    existing = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    if existing != folder:
        check_output(existing / folder.name if existing.is_dir() else existing, folder=True)
        return []
    check_output(folder, folder=True)
    ours = [folder / name for name in (PAGE, RECORD, *(f"{table}.csv" for table in TABLES))]
    for path in ours:
        check_output(path, inputs)
        check_closed(path)
    try:
        record = json.loads((folder / RECORD).read_bytes())
        earlier = list(record["avsal_study"] and record["figures"])
        written = record.get("written", _FIRST_TABLES)
    except OSError, ValueError, KeyError, TypeError:
        if taken := [path for path in (*ours, *(folder / FIGURES).glob("*.svg")) if path.exists()]:
            raise AvsalError(f"{taken[0]}: is not from an earlier study; choose another output folder") from None
        return []
    # The user may keep a periods.csv of their own beside a study that had no such table.
    if taken := [path for name in TABLES if name not in written and (path := folder / f"{name}.csv").exists()]:
        raise AvsalError(f"{taken[0]}: is not from an earlier study; choose another output folder")
    for figure in (folder / FIGURES).glob("*.svg"):
        if figure.name in earlier:
            check_closed(figure)
    return earlier


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    """Long tables are written to well within any tracker's precision, and not to 17 digits."""
    floats = table.select_dtypes("floating")
    places = {name: _DECIMALS[word] for name in floats if (word := name.split("_")[0]) in _DECIMALS}
    return table.assign(**{name: table[name].astype(float).round(count) for name, count in places.items()})
