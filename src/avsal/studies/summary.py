"""The part of a study's result that its figures and its page show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from avsal.studies.comparisons import Factor
from avsal.studies.measuring import Plan

_TITLES = {
    "tracked": "Share tracked",
    "picture_share": "Share on the picture",
    "nss": "NSS",
    "agreement": "Agreement (NSS)",
    "on_new_speaker": "On the new speaker",
    "on_speaker": "On the speaker",
    "fixation_duration": "Fixation duration (s)",
}
_PREFIXES = {"on": "On", "nss": "NSS of", "weight": "Weight of"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Summary:
    """`Study` describes the tables."""

    observers: pd.DataFrame
    groups: pd.DataFrame
    courses: pd.DataFrame
    clusters: pd.DataFrame
    excluded: pd.DataFrame
    event_times: pd.DataFrame
    videos: pd.DataFrame
    plan: Plan
    factors: Sequence[Factor]
    measures: Sequence[str]  # the columns of `observers` that were compared
    failed: Mapping[str, str] = field(default_factory=dict)
    notices: Sequence[str] = ()
    options: Mapping[str, object] = field(default_factory=dict)  # those for the video and its sound

    def title_of(self, measure: str) -> str:
        """A measure's name in words."""
        areas = {column: f"On {area}" for area, column in self.plan.design.area_measures.items()}
        first, _, rest = measure.partition("_")
        in_words = f"{_PREFIXES.get(first, first.capitalize())} {rest.replace('_', ' ')}".strip()
        return (_TITLES | areas).get(measure, in_words)
