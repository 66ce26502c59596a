"""From what a tracker says of each eye to one position, or none where gaze was lost; and merging rows."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.tables import typical_step
from avsal.gaze.design_table import as_numbers
from avsal.gaze.reading import Eye, Origin
from avsal.gaze.recording import Recording

# What trackers write for both x and y when they have no position.
_CORNER_CODES = (0, -1)
_FAR_CODES = (-999, -9999, 9999, -32768, 32767, 1e8)


def without_lost_codes(xy: np.ndarray, origin: Origin = "top-left") -> np.ndarray:
    """(n, 2) positions with NaN for codes such as (0, 0). That one is a real look if the origin is the centre."""
    codes = _FAR_CODES if origin == "center" else _CORNER_CODES + _FAR_CODES
    diagonal = np.flatnonzero(xy[:, 0] == xy[:, 1])
    lost = diagonal[np.isin(xy[diagonal, 0], codes)]
    if len(lost):
        xy = xy.copy()
        xy[lost] = np.nan
    return xy


def no_such_eye(path: Path, eye: Eye) -> AvsalError:
    return AvsalError(f"{path}: has no separate data for the {eye} eye; leave out --eye")


def choose_eye(path: Path, eyes: Mapping[str, np.ndarray], eye: Eye) -> np.ndarray:
    """One position for each row, from (n, 2) arrays named left, right, or both where the tracker has merged them."""
    if eye in eyes:
        return eyes[eye]
    if eye != "both":
        raise no_such_eye(path, eye)
    return _mean_of_tracked(np.stack(list(eyes.values())))


def merge_eye_rows(recording: Recording, is_left: np.ndarray, *, average: bool = True) -> Recording:
    """One row for each moment, from rows that each hold one eye; `is_left`, (n,), says which.

    The left eye's rows set the times, and the right eye's fill their gaps. With `average`, a left row's position is
    its mean with the right row that is live at its middle.
    """
    time, duration = recording.time, recording.duration
    order = np.argsort(time, kind="stable")
    left, right = order[is_left[order]], order[~is_left[order]]
    if not (len(left) and len(right)):
        return recording
    end = time + ((typical_step(time[left]) or 1) if duration is None else duration)
    middle = (time + end) / 2

    def partners(rows: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the other eye's latest row at its middle, and whether that one is still live."""
        latest = others[np.maximum(time[others].searchsorted(middle[rows], "right") - 1, 0)]
        return latest, (time[latest] <= middle[rows]) & (middle[rows] < end[latest])

    xy, columns = recording.xy.copy(), dict(recording.columns)
    partner, paired = partners(left, right)
    if average:
        xy[left[paired]] = _mean_of_tracked(np.stack([xy[left[paired]], xy[partner[paired]]]))
        rows, into = np.append(np.arange(len(time)), partner[paired]), np.append(np.arange(len(time)), left[paired])
        columns = column_means(columns, rows, into)
    recording = replace(recording, xy=xy, columns=columns)
    if recording.pupils is not None:
        pupils = np.where(np.column_stack([is_left, ~is_left]), recording.pupils, np.nan)
        pupils[left[paired], 1] = pupils[partner[paired], 1]
        recording = replace(recording, pupils=pupils)
    if recording.tracker_fixation is not None:  # each eye's are numbered apart
        recording = replace(recording, tracker_fixation=np.where(is_left[:, None], recording.tracker_fixation, np.nan))
    _, covered = partners(right, left)
    merged = recording.rows(np.concatenate([left, right[~covered]])).in_order()
    merged = merged.dropping("other_eye", int(covered.sum()))
    if merged.duration is None:
        return merged
    return replace(merged, duration=np.minimum(merged.duration, np.diff(merged.time, append=np.inf)))


def one_pupil(pupils: np.ndarray) -> np.ndarray:
    """(n,) means of (n, 2) sizes. Two pupils differ, so where one is lost, their usual difference makes up for it."""
    sizes = np.where(np.isfinite(pupils) & (pupils > 0), pupils, np.nan)
    left, right = sizes.T
    differences = (left - right)[~np.isnan(left + right)]
    half = np.median(differences) / 2 if len(differences) else 0
    return np.select([np.isnan(right), np.isnan(left)], [left - half, right + half], (left + right) / 2)


def column_means(columns: Mapping[str, np.ndarray], rows: np.ndarray, into: np.ndarray) -> dict[str, np.ndarray]:
    """Each merged row's mean of a column whose numbers change within one, and its first value of any other column.

    `rows` and `into` are (m,): row `rows[i]` goes into merged row `into[i]`. Those count from 0, and none is empty.
    """
    if not columns:
        return {}
    import pandas as pd

    merged = {}
    for name, cells in columns.items():
        values = pd.Series(cells[rows])
        numbers = values if cells.dtype.kind == "f" else as_numbers(values.astype(object))
        is_numeric = pd.api.types.infer_dtype(numbers) in ("integer", "floating", "mixed-integer-float")
        if is_numeric and numbers.groupby(into).nunique().max() > 1:
            merged[name] = numbers.astype(float).groupby(into).mean().to_numpy()
        else:
            merged[name] = values.groupby(into).first().to_numpy()
    return merged


def _mean_of_tracked(positions: np.ndarray) -> np.ndarray:
    """From (eyes, n, 2) to (n, 2)."""
    tracked = np.isfinite(positions).all(axis=2, keepdims=True)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(tracked, positions, 0).sum(axis=0) / tracked.sum(axis=0)
