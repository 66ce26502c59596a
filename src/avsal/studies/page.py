"""A study's page. It holds its figures and links to no file, so that it can be sent alone."""

import base64
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from avsal.experiments.statistics import ALPHA
from avsal.gaze.points import CAUSES
from avsal.studies import findings, wording
from avsal.studies.comparisons import EVERYONE
from avsal.studies.design import CUT, TURN
from avsal.studies.figures import Drawn
from avsal.studies.glossary import Measure, describe_measures, events_in_order, leading_measures, model_labels
from avsal.studies.methods import write_methods
from avsal.studies.summary import Summary
from avsal.version import __version__


class Topic(NamedTuple):
    """The leading measures of one region in one period."""

    heading: str
    measures: list[Measure]


def write_page(study: Summary, figures: Sequence[Drawn], tables: Sequence[str]) -> str:
    """The HTML. `tables` are the names of the CSV files beside it."""
    measures = describe_measures(study)
    leading = leading_measures(study, measures)
    order = list(dict.fromkeys([*(one.column for one in leading), *measures]))
    differences, interactions = (_in_order(tests, order) for tests in (study.groups, study.interactions))
    clusters = study.clusters[study.clusters["p"] < ALPHA].sort_values(
        "measure", key=lambda names: names.map(order.index), kind="stable"
    )
    has_values = [
        one
        for one in measures.values()
        if one.column not in study.measures or study.observers[one.column].notna().any()
    ]

    templates = Environment(
        loader=PackageLoader("avsal.studies"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    for function in (wording.counted, wording.listed, wording.named, wording.number, wording.p_value, wording.percent):
        templates.filters[function.__name__] = function
    templates.filters["base64"] = lambda text: base64.b64encode(text.encode(errors="replace")).decode()
    return templates.get_template("study.html").render(
        study=study,
        measures=measures,
        kinds={one.kind for one in has_values},
        weights=[one for one in has_values if one.kind == "weight"],
        untested=_untested(study, has_values),
        topics=_topics(leading),
        leading=[one.column for one in leading],
        findings=findings,
        differences=differences,
        interactions=interactions,
        clusters=clusters,
        course_findings=findings.course_findings(study, measures, _leading_clusters(study, measures, clusters)),
        events=events_in_order(study),
        videos=_videos(study),
        causes={cause: words for cause, words in CAUSES.items() if study.videos[f"rows_{cause}"].any()},
        notices=_notices(study),
        models=list(model_labels(study).values()),
        methods=write_methods(study, has_values),
        figures=figures,
        tables=tables,
        version=__version__,
        alpha=ALPHA,
    )


def _in_order(tests: pd.DataFrame, measures: Sequence[str]) -> pd.DataFrame:
    """By measure within each comparison."""
    comparison = tests.groupby(list(tests.filter(["by", "group", "other", "condition", "other_condition"])), sort=False)
    places = pd.DataFrame({"comparison": comparison.ngroup(), "measure": tests["measure"].map(measures.index)})
    return tests.loc[places.sort_values(["comparison", "measure"]).index]


def _untested(study: Summary, measures: Sequence[Measure]) -> list[str]:
    """Their titles. A region that has no test at all is named once."""
    tested = set(study.groups["measure"])
    tested_regions = {one.region for one in measures if one.column in tested}
    titles = [
        one.title if one.region is None or one.region in tested_regions else f"Gaze on {one.region}"
        for one in measures
        if one.column in study.measures and one.column not in tested
    ]
    return list(dict.fromkeys(titles))


def _topics(leading: Sequence[Measure]) -> list[Topic]:
    topics: dict[str, list[Measure]] = {}
    for one in leading:
        if one.region is None:
            heading = one.name
        elif one.period is None:
            heading = f"Gaze on {one.region}, {one.when}"
        else:
            heading = f"Gaze on {one.region}, in the period {wording.named(one.period)}"
        topics.setdefault(heading, []).append(one)
    return [Topic(*topic) for topic in topics.items()]


def _leading_clusters(study: Summary, measures: Mapping[str, Measure], clusters: pd.DataFrame) -> pd.DataFrame:
    """Those between two areas, groups or conditions: in a planned measure, or the user's own region and event."""
    own = [column for column, one in measures.items() if study.planned or one.is_users_own]
    is_between = (clusters["by"] == EVERYONE) & clusters["other"].isin(own)
    for factor in study.factors:
        is_between |= (clusters["by"] == factor.name) & clusters["other"].isin(factor.levels)
    unasked_events = [] if study.planned else [CUT, TURN]
    return clusters[is_between & clusters["measure"].isin(own) & ~clusters["event"].isin(unasked_events)]


def _videos(study: Summary) -> list[dict[str, Any]]:
    """Their rows, each with the `conditions` that it was shown in, in the order of those."""
    trials = pd.concat([table[["video", "condition"]] for table in (study.observers, study.excluded) if len(table)])
    conditions = trials.dropna().groupby("video")["condition"].unique()
    rows = [row | {"conditions": list(conditions.get(row["video"], []))} for row in study.videos.to_dict("records")]
    return sorted(rows, key=lambda row: row["conditions"])


def _notices(study: Summary) -> dict[str, list[str]]:
    """Each notice once, with the files that it is about. They lose their folders, which are the sender's own affair."""
    given = [
        *study.inputs,
        *(
            Path(path)
            for path in map(study.options.get, ("faces", "people", "audio"))
            if isinstance(path, str | os.PathLike)
        ),
    ]
    paths = {form for path in given for form in (path, path.absolute(), path.resolve())}
    folders = {str(folder) for path in paths for folder in path.parents if folder.name}
    names = {path.name for path in paths}
    longest_first = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    notices: dict[str, list[str]] = {}
    for notice in study.notices:
        text = re.sub(rf"(?<![\w/\\])(?:{longest_first})[/\\]", "", notice) if folders else notice
        name, _, rest = text.partition(": ")
        if name in names:
            notices.setdefault(rest, []).append(name)
        else:
            notices.setdefault(text, [])
    return notices
