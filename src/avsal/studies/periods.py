"""The user's periods of analysis, and the dwell, first look and visits of each region in each."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from avsal.core.context import Context
from avsal.core.tables import quoted
from avsal.experiments.design_rows import Assignment
from avsal.gaze.align import Stimulus
from avsal.gaze.design_table import Names
from avsal.gaze.points import TIME_TOLERANCE
from avsal.media.source import Source
from avsal.studies.design import OF_PERIODS, PeriodMeasure
from avsal.studies.events import Events
from avsal.studies.looks import Regions
from avsal.studies.time_grid import TimeGrid
from avsal.studies.trials import KEYS
from avsal.studies.visits import Scanpath

COLUMNS = ["observer", "group", "video", "trial", "period", "area", *OF_PERIODS, "condition", "onset"]
COLUMNS += ["start", "end", "tracked"]


def occurrences(
    periods: Sequence[Assignment], events: Sequence[Events], source: Source, grid: TimeGrid, context: Context
) -> pd.DataFrame:
    """A row for each time that a period occurs in a trial: `period`, `onset`, `start` and `end`, indexed by trial.

    `misses_start` says that an excerpt begins later, so that the first look is not known.
    """
    found = []
    for path, name, rows, trials in periods:
        for event, start, end in rows[["event", "start", "end"]].itertuples(index=False):
            if pd.isna(event):
                timed = [Events("", Stimulus(source).edges[:1], trials)]
            else:
                meant = Names(each.name for each in events).find(event)
                timed = [each for each in events if each.name == meant]
            for each in timed:
                starts = each.times + start
                ends = np.maximum(starts, grid.edges[-1]) if np.isnan(end) else each.times + end
                if starts.min() < grid.edges[0] - TIME_TOLERANCE or ends.max() > grid.edges[-1] + TIME_TOLERANCE:
                    context.notify(
                        f"{path}: {quoted(name)} runs beyond what is analysed of {source.name}, and that part counts "
                        "as untracked; give its start and end in seconds"
                    )
                once = pd.DataFrame({"period": name, "onset": each.times, "start": starts, "end": ends})
                once["misses_start"] = (source.first_frame > 0) & (starts < grid.edges[0] - TIME_TOLERANCE)
                found.append(pd.DataFrame({"member": trials.intersection(each.trials)}).merge(once, how="cross"))
    if not found:
        return pd.DataFrame(columns=["period", "onset", "start", "end"])
    return pd.concat(found).drop_duplicates().set_index("member")


def period_table(
    periods: pd.DataFrame, trials: pd.DataFrame, scanpaths: Iterable[Scanpath], regions: Regions
) -> pd.DataFrame:
    """`COLUMNS`, indexed by trial, from `occurrences` and a scanpath for each of `trials`."""
    tables = []
    for place, (trial, scanpath) in enumerate(zip(trials.index, scanpaths, strict=False)):
        own = periods[periods.index == trial]
        if own.empty or not (presence := regions.presence(place)):
            continue
        starts, ends = own["start"].to_numpy(), own["end"].to_numpy()
        watched = scanpath.seconds(slice(None), starts, ends)
        flags, areas, measured = regions.looked_at(scanpath.points), [], []
        for area, column in regions.columns.items():
            if column in presence:
                is_defined = (watched > TIME_TOLERANCE) & _is_shown(presence[column], regions.grid, starts, ends)
                values = _measure(scanpath, flags[column], starts, ends, watched)
                measured.append(np.where(is_defined, values, np.nan))
                areas.append(area)
        table = own.assign(tracked=watched / np.maximum(ends - starts, TIME_TOLERANCE), **trials.loc[trial, KEYS])
        table = table.iloc[np.arange(len(own)).repeat(len(areas))]
        by_kind = np.stack(measured, axis=2).reshape(len(OF_PERIODS), -1)
        table = table.assign(area=areas * len(own), **dict(zip(OF_PERIODS, by_kind, strict=True)))
        tables.append(table.assign(first_look=table["first_look"].mask(table["misses_start"])))
    if not tables:
        return pd.DataFrame(columns=COLUMNS)
    return pd.concat(tables)[COLUMNS].round(9).astype({"visits": "Int64"}).sort_index(kind="stable")


def _measure(
    scanpath: Scanpath, is_on: np.ndarray, starts: np.ndarray, ends: np.ndarray, watched: np.ndarray
) -> np.ndarray:
    """(`OF_PERIODS`, periods) for one region. `watched` is each period's seconds with gaze."""
    dwell = scanpath.seconds(is_on, starts, ends) / np.maximum(watched, TIME_TOLERANCE)
    arrivals, departures = scanpath.visits(is_on)
    first = departures.searchsorted(starts + TIME_TOLERANCE, "right")
    visits = np.maximum(arrivals.searchsorted(ends - TIME_TOLERANCE) - first, 0)
    first_look = np.maximum(np.append(arrivals, np.nan)[first] - starts, 0)
    return np.stack([dwell, np.where(visits > 0, first_look, np.nan), visits])


def _is_shown(is_there: np.ndarray, grid: TimeGrid, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(periods,): whether a region is there in any moment of each."""
    before = np.append(0, is_there.cumsum())
    return before[grid.at(ends - TIME_TOLERANCE) + 1] > before[grid.at(starts + TIME_TOLERANCE)]


def trial_means(table: pd.DataFrame, measures: Mapping[str, PeriodMeasure], trials: pd.Index) -> pd.DataFrame:
    """(trials, measures): the mean over the times that the period occurs, from `period_table`."""
    values = table[list(OF_PERIODS)].astype(float)
    means = {names: own.groupby(level=0).mean() for names, own in values.groupby([table["period"], table["area"]])}
    columns = {
        column: means[period, area][kind] if (period, area) in means else np.nan
        for column, (period, area, kind) in measures.items()
    }
    return pd.DataFrame(columns, trials)
