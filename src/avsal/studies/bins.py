"""Each trial's measures in bins of time around events."""

from collections.abc import Callable, Mapping

import numpy as np

from avsal.studies.moments import Looks, Moments

# A measure of the looks in a slice, around the event of that index. NaN counts as no look.
Measure = Callable[[slice, int], np.ndarray]
_LEAST_SECONDS = 1e-6  # less of a bin than this is rounding


def around_events(
    events: np.ndarray, measures: Mapping[str, Measure], looks: Looks, moments: Moments, trials: int, edges: np.ndarray
) -> dict[str, np.ndarray]:
    """(trials, bins) for each measure: its mean over a bin's time with gaze, and then over the rising `events`.

    `edges` are the bins', in seconds from an event. Time beyond the previous or the next event does not count.
    """
    starts = looks.starts(len(moments.times))
    sums, counts = (np.zeros((len(measures), trials, len(edges) - 1)) for _ in range(2))
    neighbours = np.concatenate([[-np.inf], events, [np.inf]])
    for index, event in enumerate(events):
        bounds = np.clip(event + edges, neighbours[index], neighbours[index + 2])
        first, last = moments.at(bounds[[0, -1]])
        own_edges = moments.edges[first : last + 2, None]
        seconds = np.maximum(np.minimum(own_edges[1:], bounds[1:]) - np.maximum(own_edges[:-1], bounds[:-1]), 0)
        rows = slice(starts[first], starts[last + 1])
        values = np.full((len(measures), trials, len(seconds)), np.nan)
        values[:, looks.trial[rows], looks.moment[rows] - first] = [each(rows, index) for each in measures.values()]
        is_known = ~np.isnan(values)
        watched = is_known.astype(float) @ seconds
        has_gaze = watched > _LEAST_SECONDS
        sums += np.divide(np.where(is_known, values, 0) @ seconds, watched, out=np.zeros_like(sums), where=has_gaze)
        counts += has_gaze
    means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
    return dict(zip(measures, means, strict=True))
