"""The part of a study's result that its figures and its page show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from avsal.studies.comparisons import Factor
from avsal.studies.measuring import Plan


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Summary:
    """`Study` describes the tables."""

    observers: pd.DataFrame
    periods: pd.DataFrame
    saccades: pd.DataFrame
    groups: pd.DataFrame
    interactions: pd.DataFrame
    courses: pd.DataFrame
    clusters: pd.DataFrame
    excluded: pd.DataFrame
    event_times: pd.DataFrame
    videos: pd.DataFrame
    plan: Plan
    factors: Sequence[Factor]
    measures: Sequence[str]  # the columns of `observers` that were compared
    planned: Sequence[str] = ()  # the measures that the user named
    failed: Mapping[str, str] = field(default_factory=dict)
    notices: Sequence[str] = ()
    inputs: Sequence[Path] = ()
    options: Mapping[str, object] = field(default_factory=dict)  # those for the video and its sound
