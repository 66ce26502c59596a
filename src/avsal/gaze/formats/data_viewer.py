"""EyeLink Data Viewer's reports: whose each session is, and what was on the screen at each row."""

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from avsal.core.context import Context
from avsal.core.tables import column_key, quoted
from avsal.gaze.formats.presets import PLAIN
from avsal.gaze.formats.table_layout import OTHER
from avsal.gaze.formats.trial_messages import UNSET
from avsal.gaze.recording import RecordedTrial, Recording

FRAME_ROLES = ("frame", "frame_name", "end_frame", "end_frame_name")
_NO_NAME = "."


def with_participants(rows: pd.DataFrame, label_column: str, context: Context) -> pd.DataFrame:
    """Rows whose `observer` is the session's label, with the participant there instead, if a column states one.

    It must not change within a session, as a trial's `subject` would. The label becomes one of the other columns.
    """
    sessions, others = rows["observer"], [name for name in rows if name.startswith(OTHER)]
    for pattern in PLAIN.columns["observer"].split():
        for column in (name for name in others if re.fullmatch(pattern, column_key(name.removeprefix(OTHER)))):
            ids = rows[column].astype(object).map(str, na_action="ignore").replace(r"^(\d+)\.0$", r"\1", regex=True)
            by_session = ids.mask(ids.isin(UNSET)).groupby(sessions, observed=True)
            if by_session.nunique().max() != 1:
                continue
            context.notify(
                f"Data Viewer's {quoted(column.removeprefix(OTHER))} says who each participant is; "
                f"if each session is a person of its own, give --columns.observer {label_column}"
            )
            observers = by_session.transform("first").fillna(sessions.astype(object)).astype("category")
            return rows.drop(columns=column).assign(**{"observer": observers, OTHER + label_column: sessions})
    return rows


def with_frames(recording: Recording, trial: RecordedTrial, first_frame: int) -> Recording:
    """A trial for each video that the frame columns, which are among the recording's, show within `trial`."""
    columns = dict(recording.columns)
    ends = recording.time if recording.duration is None else recording.time + recording.duration
    # A fixation's end is the first moment after it, and its end frame is the one before that.
    times = {"frame": recording.time, "end_frame": np.maximum(ends - 1, recording.time)}
    moments = pd.concat(
        pd.DataFrame({"time": time, "frame": columns[role] - first_frame, "name": columns.get(f"{role}_name")})
        for role, time in times.items()
        if role in columns
    ).sort_values("time", kind="stable")
    time, frame = moments["time"].to_numpy(), moments["frame"].to_numpy(float)
    names = moments["name"].astype(object).fillna(_NO_NAME).to_numpy()

    shown = np.flatnonzero(~np.isnan(frame))
    starts_anew = (np.diff(frame[shown]) < 0) | (names[shown][1:] != names[shown][:-1])
    runs = np.split(shown, np.flatnonzero(starts_anew) + 1) if len(shown) else []
    trials: list[RecordedTrial] = []
    for run in runs:
        own_name = () if names[run[0]] == _NO_NAME else (names[run[0]],)
        # Experiment Builder plays a converted copy, whose name may differ from the variable's.
        aliases = trial.names if len(runs) == 1 or not own_name else ()
        offset = time[run[-1] + 1] if run[-1] + 1 < len(time) else math.inf
        start = trials[-1].offset if trials else -math.inf
        seen = np.column_stack([time[run], frame[run]])
        trials.append(replace(trial, names=(*own_name, *aliases), frames_seen=seen, start=start, offset=offset))
    others = {name: cells for name, cells in columns.items() if name not in FRAME_ROLES}
    return replace(recording, columns=others, trials=tuple(trials))
