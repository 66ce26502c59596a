"""A study's measures in words, for a reader who knows neither avsal nor the study."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from avsal.models.words import words_for
from avsal.studies.design import CUT, TURN
from avsal.studies.summary import Summary
from avsal.studies.tables import nss_column
from avsal.studies.wording import NO_BREAK, Unit, named, seconds

_POINTS, _SECONDS = " percentage points", f"{NO_BREAK}s"
GAZE_SHARE = Unit("% of gaze", 1, "%", _POINTS, scale=100)
TIME_SHARE = GAZE_SHARE._replace(name="% of the time")
SECONDS = Unit("seconds", 2, _SECONDS, _SECONDS, more="longer", less="shorter")
COUNT = Unit("count", 2)
Z_SCORE = Unit("z-score", 2)
PUPIL_SIZE = Unit("tracker's units", 2)

WHOLE_VIDEO = "over the whole video"
FACE_REGIONS = {
    "faces": "faces",
    "eyes": "the eyes",
    "mouth": "the mouth",
    "speaker": "the speaker",
    "new_speaker": "the new speaker",
}


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A column of a study's tables.

    Attributes:
        kind: what the page explains once for all such measures: dwell, first_look, visits, nss, weight, or the column.
        name: a heading, without the period.
        phrase: the subject of a sentence that gives its value.
        region: what is looked at, in words.
        source: of that region: "area" or "person" if the user named it, and "face" if we did.
        period, area: as in the table of periods; None over the whole video.
        note: what this one means, beyond its kind.
    """

    column: str
    kind: str
    name: str
    phrase: str
    unit: Unit
    when: str = WHOLE_VIDEO
    region: str | None = None
    source: str | None = None
    period: str | None = None
    area: str | None = None
    note: str = ""

    @property
    def title(self) -> str:
        return self.name if self.period is None else f"{self.name}, {self.when}"

    @property
    def is_users_own(self) -> bool:
        return self.source in ("area", "person")


# The name, phrase and unit of those that have no region, model or cue.
_PLAIN = {
    "tracked": ("Time tracked", "the share of the time in which gaze was tracked", TIME_SHARE),
    "picture_share": ("Gaze on the picture", "the share of gaze that was on the picture", GAZE_SHARE),
    "agreement": ("Agreement with other viewers", "agreement with other viewers' gaze", Z_SCORE),
    "fixations": ("Number of fixations", "the number of fixations", COUNT),
    "fixation_duration": ("Fixation duration", "the mean duration of a fixation", SECONDS._replace(decimals=3)),
    "fixating": ("Time in fixations", "the share of gaze that was in fixations", GAZE_SHARE),
    "pupil": ("Pupil size", "pupil size, in the tracker's own units,", PUPIL_SIZE),
}
# The same for each kind of measure of a region, in the order in which the page gives them.
OF_REGION = {
    "first_look": ("Time to reach {}", "the time to reach {}", SECONDS),
    "dwell": ("Dwell on {}", "the share of gaze on {}", GAZE_SHARE),
    "visits": ("Visits to {}", "the number of visits to {}", COUNT),
}


def describe_measures(study: Summary) -> dict[str, Measure]:
    """Each column that the study compared, or has a time course of."""
    described = {measure.column: measure for measure in (*_of_regions(study), *_of_models(study))}
    for column, (name, phrase, unit) in _PLAIN.items():
        described[column] = Measure(column=column, kind=column, name=name, phrase=phrase, unit=unit)
    return {column: described[column] for column in (*study.measures, *study.courses["measure"].unique())}


def leading_measures(study: Summary, measures: Mapping[str, Measure]) -> list[Measure]:
    """The planned measures; or else those of the user's own regions; or else the first to be had of the usual ones.

    Periods come first, and within one the region that drew most gaze. No test has a say in the choice or the order.
    """
    compared = [measures[column] for column in study.measures]
    dwell = {(one.period, one.region): study.observers[one.column].mean() for one in compared if one.kind == "dwell"}
    of_shown_regions = [one for one in compared if not math.isnan(dwell.get((one.period, one.region), math.nan))]
    if study.planned:
        chosen = compared
    else:
        chosen = [one for one in of_shown_regions if one.is_users_own]
        chosen = chosen or [one for one in of_shown_regions if one.period is not None] or of_shown_regions
        chosen = chosen or [one for one in compared if one.column in ("nss", "agreement")]
    periods = [*dict.fromkeys(one.period for one in chosen if one.period is not None), None]

    def place(one: Measure) -> tuple[int, float, str, int]:
        if one.region is None:
            return len(periods), 0, "", 0
        share = dwell.get((one.period, one.region), 0)
        return periods.index(one.period), 0 if math.isnan(share) else -share, one.region, [*OF_REGION].index(one.kind)

    return sorted(chosen, key=place)


def events_in_order(study: Summary) -> list[str]:
    """Those with time courses, the user's own first."""
    return sorted(study.courses["event"].unique(), key=lambda event: event in (CUT, TURN))


def model_labels(study: Summary) -> dict[str, str]:
    """Each model's name as the page gives it. Two files of one name go by their paths, which a page does not show."""
    paths = {str(path) for path in study.inputs}
    labels = {}
    for place, name in enumerate(study.plan.models, 1):
        has_folder = str(Path(name)) in paths and Path(name).name != name
        labels[name] = f"{Path(name).name} ({place})" if has_folder else name
    return labels


def period_limits(study: Summary, period: str) -> tuple[str | None, float, float] | None:
    """Its event (None for the video's start), start and end (NaN for the video's end). None if videos differ."""
    assert study.plan.design.periods is not None
    rows = study.plan.design.periods.rows
    limits = rows.loc[rows["period"] == period, ["event", "start", "end"]].drop_duplicates()
    if len(limits) > 1:
        return None
    event, start, end = limits.iloc[0]
    return None if pd.isna(event) else event, float(start), float(end)


def period_words(study: Summary, period: str) -> str:
    """Such as "from 0.3 to 1.8 s after “noun”"."""
    limits = period_limits(study, period)
    if limits is None:
        return f"in the period {named(period)}"
    event, start, end = limits
    origin = "the video's start" if event is None else named(event)
    if start >= 0 and not math.isnan(end):
        return f"from {start:g} to {seconds(end)} after {origin}"

    def moment(time: float) -> str:
        return f"{seconds(abs(time))} {'before' if time < 0 else 'after'} {origin}" if time else origin

    last = "the video's end" if math.isnan(end) else moment(end)
    return f"from {moment(start)} to {last}"


def _of_regions(study: Summary) -> Iterable[Measure]:
    design = study.plan.design
    regions = {f"on_{area}": (words, "face") for area, words in FACE_REGIONS.items()}  # by the column of their dwell
    regions |= {column: (named(area), "area") for area, column in design.area_measures.items()}
    regions |= {column: (named(person), "person") for person, column in design.people_measures.items()}
    for column, region in regions.items():
        yield _of_region(column, "dwell", *region)
    for column, (period, area, kind) in design.period_measures.items():
        yield _of_region(column, kind, *regions[design.regions[area]], period, area, period_words(study, period))


def _of_region(
    column: str,
    kind: str,
    region: str,
    source: str,
    period: str | None = None,
    area: str | None = None,
    when: str = WHOLE_VIDEO,
) -> Measure:
    name, phrase, unit = OF_REGION[kind]
    return Measure(
        column=column,
        kind=kind,
        name=name.format(region),
        phrase=phrase.format(region),
        unit=unit,
        when=when,
        region=region,
        source=source,
        period=period,
        area=area,
    )


def _of_models(study: Summary) -> Iterable[Measure]:
    labels = model_labels(study)
    first = next(iter(labels))
    for column, model in [("nss", first), *((nss_column(model), model) for model in labels)]:
        name = "model" if len(labels) == 1 else f"model {named(labels[model])}"
        phrase = f"the match with the {name} (NSS)"
        yield Measure(column=column, kind="nss", name=f"NSS, the match with the {name}", phrase=phrase, unit=Z_SCORE)
    for column in study.measures:
        if not column.startswith("weight_"):
            continue
        cue = words_for(study.plan.models[first]).cue(column.removeprefix("weight_"))
        source, note = f"the cue {named(cue.label.lower())}", cue.line
        if column == "weight_uniform":
            source, note = "no cue", "Gaze that none of the cues explains."
        phrase = f"the share of gaze put down to {source}"
        yield Measure(
            column=column, kind="weight", name=f"Weight of {source}", phrase=phrase, unit=GAZE_SHARE, note=note
        )
