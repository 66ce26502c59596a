"""A video's events, found or listed by the user, and each trial's measures in bins of time around them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from avsal.core.context import Context
from avsal.experiments.design_rows import SELECTORS, Assignment
from avsal.gaze.points import TIME_TOLERANCE
from avsal.media.source import Source
from avsal.studies.design import CUT, ON_NEW_SPEAKER, TURN
from avsal.studies.model_outputs import ModelOutputs
from avsal.studies.time_grid import GazePoints, TimeGrid

_LEAST_SECONDS = 1e-6  # less of a bin than this is rounding


@dataclass(frozen=True, eq=False)
class Events:
    """The occurrences of one event in some of a video's trials."""

    name: str
    times: np.ndarray  # rising seconds
    trials: pd.Index  # of the table of trials
    new_speakers: Sequence[int] = ()  # the face that takes over at each time, for the changes of turn that we found
    whose: Mapping[str, object] = field(default_factory=dict)  # the observer, condition or the like that they are for


def listed_events(listed: Sequence[Assignment], source: Source, grid: TimeGrid, context: Context) -> list[Events]:
    """The user's events within the time that is analysed."""
    events, outside = [], []
    for _, name, rows, trials in listed:
        is_within = rows["time"].between(grid.edges[0] - TIME_TOLERANCE, grid.edges[-1], inclusive="left")
        outside += list(rows.index[~is_within])
        whose = rows.filter(SELECTORS).iloc[0].to_dict()
        events.append(Events(name, np.unique(rows["time"][is_within]), trials, whose=whose))
    if outside:
        context.notify(
            f"{listed[0].path}: {len(outside)} event(s), as on line {min(outside)}, lie outside what is analysed of "
            f"{source.name} and are left out; give seconds on its clock"
        )
    return events


def with_found_events(listed: Sequence[Events], outputs: ModelOutputs, trials: pd.Index) -> list[Events]:
    """Cuts and changes of turn, unless the user lists them, and then the user's events. Each occurs at least once."""
    turns = outputs.faces.changes_of_turn
    found = [
        Events(CUT, outputs.shot_starts[1:], trials),
        Events(TURN, np.array([time for time, _ in turns]), trials, new_speakers=[face for _, face in turns]),
    ]
    found = [each for each in found if each.name not in {own.name for own in listed}]
    return [each for each in (*found, *listed) if len(each.times)]


def event_table(video: str, events: Sequence[Events]) -> pd.DataFrame:
    rows = [{"event": each.name, "time": time, "video": video, **each.whose} for each in events for time in each.times]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["event", "time", "video"])


def around_events(
    events: Events,
    measures: Mapping[str, np.ndarray],
    face: np.ndarray,
    points: GazePoints,
    grid: TimeGrid,
    has_events: np.ndarray,
    edges: np.ndarray,
) -> dict[str, np.ndarray]:
    """(trials * bins,) for each measure: its mean over a bin's time with gaze, and then over the events.

    Each measure is (points,), where NaN counts as no gaze. So is the `face` looked at, which gives `ON_NEW_SPEAKER`.
    The trials are those whose flag in `has_events` is set. `edges` are the bins', in seconds from an event. Time
    beyond the previous or the next event does not count.
    """
    names = [*measures, ON_NEW_SPEAKER] if events.new_speakers else list(measures)
    starts, trials, place = points.starts(len(grid.times)), has_events.sum(), has_events.cumsum() - 1
    sums, counts = np.zeros((2, len(names), trials, len(edges) - 1))
    neighbours = np.concatenate([[-np.inf], events.times, [np.inf]])
    for index, event in enumerate(events.times):
        bounds = np.clip(event + edges, neighbours[index], neighbours[index + 2])
        first, last = grid.at(bounds[[0, -1]])
        own_edges = grid.edges[first : last + 2, None]
        seconds = np.maximum(np.minimum(own_edges[1:], bounds[1:]) - np.maximum(own_edges[:-1], bounds[:-1]), 0)
        rows = np.arange(starts[first], starts[last + 1])
        rows = rows[has_events[points.trial[rows]]]
        at_points = [measure[rows] for measure in measures.values()]
        if events.new_speakers:
            at_points.append(face[rows] == events.new_speakers[index])
        values = np.full((len(names), trials, len(seconds)), np.nan)
        values[:, place[points.trial[rows]], points.moment[rows] - first] = at_points
        is_known = ~np.isnan(values)
        watched = is_known.astype(float) @ seconds
        has_gaze = watched > _LEAST_SECONDS
        sums += np.divide(np.where(is_known, values, 0) @ seconds, watched, out=np.zeros_like(sums), where=has_gaze)
        counts += has_gaze
    means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
    return dict(zip(names, means.reshape(len(names), -1), strict=True))
