"""Each trial's measures in bins of time around events."""

from collections.abc import Callable, Mapping

import numpy as np

from avsal.studies.moments import Looks, Moments

# A measure of the looks at these indices, around the event of that index. NaN counts as no look.
Measure = Callable[[np.ndarray, int], np.ndarray]
_LEAST_SECONDS = 1e-6  # less of a bin than this is rounding


def around_events(
    events: np.ndarray,
    measures: Mapping[str, Measure],
    looks: Looks,
    moments: Moments,
    has_events: np.ndarray,
    edges: np.ndarray,
) -> dict[str, np.ndarray]:
    """(trials, bins) for each measure: its mean over a bin's time with gaze, and then over the rising `events`.

    The trials are those whose flag in `has_events` is set. `edges` are the bins', in seconds from an event. Time
    beyond the previous or the next event does not count.
    """
    starts, trials, place = looks.starts(len(moments.times)), has_events.sum(), has_events.cumsum() - 1
    sums, counts = (np.zeros((len(measures), trials, len(edges) - 1)) for _ in range(2))
    neighbours = np.concatenate([[-np.inf], events, [np.inf]])
    for index, event in enumerate(events):
        bounds = np.clip(event + edges, neighbours[index], neighbours[index + 2])
        first, last = moments.at(bounds[[0, -1]])
        own_edges = moments.edges[first : last + 2, None]
        seconds = np.maximum(np.minimum(own_edges[1:], bounds[1:]) - np.maximum(own_edges[:-1], bounds[:-1]), 0)
        rows = np.arange(starts[first], starts[last + 1])
        rows = rows[has_events[looks.trial[rows]]]
        values = np.full((len(measures), trials, len(seconds)), np.nan)
        at_looks = [measure(rows, index) for measure in measures.values()]
        values[:, place[looks.trial[rows]], looks.moment[rows] - first] = at_looks
        is_known = ~np.isnan(values)
        watched = is_known.astype(float) @ seconds
        has_gaze = watched > _LEAST_SECONDS
        sums += np.divide(np.where(is_known, values, 0) @ seconds, watched, out=np.zeros_like(sums), where=has_gaze)
        counts += has_gaze
    means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
    return dict(zip(measures, means, strict=True))
