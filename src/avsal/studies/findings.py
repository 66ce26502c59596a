"""A study's results as sentences, each of which claims no more than its test shows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from avsal.experiments.statistics import ALPHA, mean_and_interval
from avsal.studies.comparisons import EVERYONE, UNDIVIDED, Factor, participant_means
from avsal.studies.glossary import Measure, period_limits
from avsal.studies.summary import Summary
from avsal.studies.wording import NO_BREAK, Unit, capitalised, counted, listed, named, p_value, percent, seconds

MOST_STATED_PAIRS = 3  # of one measure's groups or conditions; with more, only those that differ get a sentence


class Finding(NamedTuple):
    verdict: str  # a few words, which go before the sentence
    sentence: str
    is_clear: bool = False


class CourseDifference(NamedTuple):
    """A cluster, with its higher side first. Each field is text for the page."""

    event: str
    among: str
    measure: str
    higher: str
    lower: str
    span: str
    size: str
    p: str


def findings_of(study: Summary, measure: Measure) -> list[Finding]:
    """Its means, and its tests."""
    findings = []
    for factor in study.factors:
        tests = study.groups[(study.groups["by"] == factor.name) & (study.groups["measure"] == measure.column)]
        if tests.empty:
            sentence = f"{_means(study, measure, factor)} Fewer than two participants have a value on each side."
            findings.append(Finding(f"{measure.name}: {factor.name}s not compared", sentence))
        elif len(tests) > MOST_STATED_PAIRS:
            clear = tests[tests["p_corrected"] < ALPHA]
            verdict = (
                f"{measure.name}: a clear difference in {len(clear) or 'none'} of {len(tests)} pairs of {factor.name}s"
            )
            findings.append(Finding(verdict, _means(study, measure, factor)))
            tests = clear
        findings += [difference(study, measure, test) for test in tests.itertuples()]
    findings += [interaction(measure, test) for test in stated_interactions(study, measure).itertuples()]
    return findings or [Finding(measure.name, _means(study, measure, UNDIVIDED))]


def stated_interactions(study: Summary, measure: Measure) -> pd.DataFrame:
    """The rows that get a sentence and a figure: the clear ones, or all of a planned measure's few."""
    tests = study.interactions[study.interactions["measure"] == measure.column]
    if study.planned and len(tests) <= MOST_STATED_PAIRS:
        return tests
    return tests[tests["p_corrected"] < ALPHA]


def difference(study: Summary, measure: Measure, test: Any) -> Finding:
    """From a row of `groups`."""
    unit, one, other = measure.unit, named(test.group), named(test.other)
    sentence = f"{_opening(measure)} {unit.amount(test.mean)} in {one} and {unit.amount(test.other_mean)} in {other}"
    if test.low == test.high == 0:
        sentence += "."
    else:
        size = f"{unit.change(test.difference)} in {one}" if test.difference else "the same in both"
        sentence += f": {size} ({_evidence(unit, test)})."
    sentence += _since_event(study, measure, [test.mean, test.other_mean])
    if test.paired and test.n < study.observers["observer"].nunique():
        sentence += f" This is from the {test.n} participants who have a value in both."

    is_clear = test.p_corrected < ALPHA
    if is_clear:
        verdict = f"{unit.less if test.difference < 0 else unit.more} in {one}"
    elif _least_p(test.n, test.other_n, test.paired) >= ALPHA:
        verdict = "too few participants to tell"
    else:
        verdict = "no clear difference"
    return Finding(f"{measure.name}: {verdict}", sentence, is_clear)


def interaction(measure: Measure, test: Any) -> Finding:
    """From a row of `interactions`."""
    unit = measure.unit
    conditions = f"in {named(test.condition)}, against {named(test.other_condition)},"
    effect = f"{unit.change(test.mean)} for {named(test.group)}"
    other_effect = f"{unit.brief.change(test.other_mean)} for {named(test.other)}"
    low, high = (-test.high, -test.low) if test.difference < 0 else (test.low, test.high)  # of the size, without sign
    sentence = (
        f"{capitalised(measure.when)}, {measure.phrase} {conditions} was {effect} and {other_effect}. "
        f"The two effects are {unit.brief.size(test.difference)} apart "
        f"(95% interval: {unit.number(low)} to {unit.number(high)}; {_p_words(test)})."
    )
    is_clear = test.p_corrected < ALPHA
    if is_clear:
        verdict = "the condition affects the groups differently"
    elif test.paired and _least_p(test.n, test.other_n, paired=False) >= ALPHA:
        verdict = "too few participants to tell whether the condition affects the groups differently"
    else:
        verdict = "no clear sign that the condition affects the groups differently"
    return Finding(f"{measure.name}: {verdict}", sentence, is_clear)


def missing_looks(study: Summary, measure: Measure) -> str:
    """What a mean time to reach a region leaves out, and what it counts as 0."""
    rows = study.periods[(study.periods["period"] == measure.period) & (study.periods["area"] == measure.area)]
    rows = rows.dropna(subset="visits")
    came = rows["first_look"].notna()
    if not came.any():
        return ""
    if came.all():
        text = f"Gaze reached {measure.region} in every such period."
    else:
        shares = [
            f"{percent(came[rows[factor.name] == level].mean())} in {named(level)}"
            for factor in study.factors
            for level in factor.levels
            if (rows[factor.name] == level).any()
        ]
        by_level = f" ({listed(shares)})" if shares else ""
        text = f"Gaze reached {measure.region} in {percent(came.mean())} of these periods{by_level}."
        text += " The rest give no time."
    if at_once := (rows["first_look"] == 0).mean():
        text += f" In {percent(at_once)} it was there from the start, which counts as {seconds(0)}."
    return text


def course_differences(
    study: Summary, measures: Mapping[str, Measure], clusters: pd.DataFrame
) -> Iterator[CourseDifference]:
    """From rows of `clusters`."""
    factors = {factor.name: factor for factor in (UNDIVIDED, *study.factors)}
    for row in clusters.itertuples():
        factor, measure = factors[row.by], measures[row.measure]
        among, name = "Everyone" if row.by == EVERYONE else named(row.group), measure.name
        if row.other == factor.baseline:
            sides = "after the event", "before the event"
        elif row.by != EVERYONE and row.other in factor.levels:
            among, sides = f"Two {factor.name}s", (named(row.group), named(row.other))
        else:
            name, sides = "Dwell", (str(measure.region), str(measures[row.other].region))
        higher, lower = sides if row.difference > 0 else sides[::-1]
        size = measure.unit.brief.size(row.difference)
        span = f"{row.start:g} to {seconds(row.end)}"
        yield CourseDifference(row.event, among, name, higher, lower, span, size, p_value(row.p))


def course_findings(study: Summary, measures: Mapping[str, Measure], clusters: pd.DataFrame) -> list[Finding]:
    """From rows of `clusters` that set two areas, groups or conditions against each other."""
    findings = []
    for row, found in zip(clusters.itertuples(), course_differences(study, measures, clusters), strict=True):
        if row.by == EVERYONE:
            claim = f"gaze was more on {found.higher} than on {found.lower}"
        else:
            claim = f"{measures[row.measure].phrase} was higher in {found.higher} than in {found.lower}"
        size = measures[row.measure].unit.size(row.difference)
        evidence = f"This rests on the stretch from {found.span}, where the gap averaged {size} (p = {found.p})."
        findings.append(Finding("", f"After {named(row.event)}, {claim}. {evidence}"))
    return findings


def _opening(measure: Measure) -> str:
    return f"{capitalised(measure.when)}, {measure.phrase} was"


def _means(study: Summary, measure: Measure, factor: Factor) -> str:
    """A sentence with no test in it."""
    unit, values, means = measure.unit, [], []
    for level, table in participant_means(study.observers, factor, [measure.column]).items():
        mean, low, high, count = mean_and_interval(table).iloc[0]
        if not count:
            continue
        where = "" if factor is UNDIVIDED else f" in {named(level)}"
        interval = f"95% interval: {unit.number(low)} to {unit.amount(high)}; " if count > 1 else ""
        values.append(f"{unit.amount(mean)}{where} ({interval}{counted(int(count), 'participant')})")
        means.append(mean)
    if not values:
        cause = "no such look was recorded" if measure.kind == "first_look" else "no trial gives it"
        return f"{capitalised(measure.when)}, {measure.phrase} has no value, since {cause}."
    return f"{_opening(measure)} {listed(values)}.{_since_event(study, measure, means)}"


def _since_event(study: Summary, measure: Measure, means: Sequence[float]) -> str:
    """A first look is timed from its period's start, and a reader may take it to be from the event."""
    if measure.kind != "first_look" or measure.period is None:
        return ""
    limits = period_limits(study, measure.period)
    if limits is None:
        return " Times count from the period's start."
    event, start, _ = limits
    if not start:
        return ""
    times = listed(measure.unit.amount(start + mean) for mean in means)
    origin = "the video's start" if event is None else named(event)
    subject = "the time is" if len(means) == 1 else "the times are"
    return f" Counted from {origin} and not from the period's start, {subject} {times}."


def _evidence(unit: Unit, test: Any) -> str:
    """The interval, in the words of the difference so that it needs no sign, and p."""
    low, high = (test.high, test.low) if test.difference < 0 else (test.low, test.high)
    first = unit.number(abs(low)) if (low < 0) == (high < 0) else unit.brief.change(low)
    return f"95% interval: {first} to {unit.brief.change(high)}; {_p_words(test)}"


def _p_words(test: Any) -> str:
    p, corrected = p_value(test.p), p_value(test.p_corrected)
    return f"p = {p}".replace(" ", NO_BREAK) + ("" if p == corrected else f" alone, {corrected} corrected")


def _least_p(count: int, other_count: int, paired: bool) -> float:
    """The lowest that a two-sided permutation test of so many participants can give."""
    if paired:
        return 2.0 ** (1 - count)
    return (2 if count == other_count else 1) / math.comb(count + other_count, count)
