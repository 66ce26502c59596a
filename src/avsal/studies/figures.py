"""A study's figures, as SVG whose text can still be edited.

Each is one panel as wide as a phone, so that the page can set as many side by side as fit, and none must shrink.
"""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Final, Literal, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from avsal.experiments.statistics import ALPHA, mean_and_interval
from avsal.experiments.tabulate import printable
from avsal.scoring.weight_plot import COLOURS
from avsal.studies.comparisons import EVERYONE, UNDIVIDED, Factor, participant_means
from avsal.studies.findings import stated_interactions
from avsal.studies.glossary import GAZE_SHARE, Measure, describe_measures, events_in_order, leading_measures
from avsal.studies.settings import Settings
from avsal.studies.summary import Summary
from avsal.studies.wording import NO_BREAK, Unit, capitalised, named, p_value

FONT_SIZE = 9  # points
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "avsal",  # so that the same study gives the same file
    "text.parse_math": False,
    "font.size": FONT_SIZE,
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
# In inches
_WIDTH, _NAME_WIDTH, _KEY_WIDTH = 3.4, 1.15, 2.7
_LINE_HEIGHT, _AXIS_HEIGHT, _LEAST_ROW_HEIGHT, _COURSE_HEIGHT = 0.155, 0.6, 0.5, 1.6

_MOST_NAMED_OBSERVERS, _OBSERVERS_A_PANEL = 60, 20
_MOST_LEADING = 24  # measures, since a study of many areas and periods would have hundreds of figures
_BAR_SPACING = 0.035  # of a panel's height, between the bars that mark clusters
_INK, _NO_GROUP = "#222222", "#777777"
_DASHES: Final = ("-", "--", ":")  # for when the colours run out
_COURSE_PANELS = {
    "area": "Dwell on each area",
    "person": "Dwell on each person",
    "face": "Dwell on faces and their parts",
}


class Drawn(NamedTuple):
    section: str  # of the page: quality, measures or courses
    subject: str  # the measure's column, or the event
    title: str
    tables: Sequence[str]  # that hold what it shows
    file_name: str
    svg: str


class _Panel(NamedTuple):
    section: str
    subject: str
    title: str
    tables: Sequence[str]
    figure: Figure


def draw_figures(study: Summary) -> list[Drawn]:
    measures = describe_measures(study)
    # A browser draws the text, so it does not matter that our own font lacks a user's script.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        drawn: list[Drawn] = []
        for kind in (_measure_panels, _course_panels, _quality_panels):  # as on the page
            for section, subject, title, tables, figure in kind(study, measures):
                svg = io.StringIO()
                figure.savefig(svg, format="svg", metadata={"Date": None})
                name = re.sub(r"[^a-z0-9]+", "-", title.lower())[:60].strip("-")
                drawn.append(Drawn(section, subject, title, tables, f"{len(drawn) + 1:02d}-{name}.svg", svg.getvalue()))
        return drawn


def _quality_panels(study: Summary, _: Mapping[str, Measure]) -> Iterator[_Panel]:
    columns = ["observer", "group", "tracked"]
    tables = [study.observers[columns].assign(kept=True), study.excluded[columns].assign(kept=False)]
    trials = pd.concat([table for table in tables if len(table)], ignore_index=True)
    observers = trials.groupby("observer")["tracked"].mean().sort_values().index
    size = _OBSERVERS_A_PANEL if len(observers) <= _MOST_NAMED_OBSERVERS else len(observers)
    title, sources = "Time tracked, for each participant", ["observers", "excluded"][: 2 if len(study.excluded) else 1]
    for first in range(0, len(observers), size):
        yield _Panel("quality", "", title, sources, _quality(study, title, trials, observers[first : first + size]))


def _quality(study: Summary, title: str, trials: pd.DataFrame, observers: pd.Index) -> Figure:
    listed = study.plan.design.groups.names if study.plan.design.groups else []
    groups = [name for name in listed if name in set(trials["group"])]
    names = [_wrapped(name, _NAME_WIDTH) for name in observers] if len(observers) <= _OBSERVERS_A_PANEL else []
    row_height = _LINE_HEIGHT * (0.2 + max(map(_lines, names), default=1))
    figure, axes = _panel(title, row_height * np.clip(len(observers), 3, _OBSERVERS_A_PANEL), keys=groups)
    trials = trials.assign(place=observers.get_indexer(trials["observer"]), tracked=100 * trials["tracked"])
    trials = trials[trials["place"] >= 0]
    coloured = [(_colour(index), trials["group"] == name) for index, name in enumerate(groups)]
    for colour, members in [(_NO_GROUP, trials["group"].isna()), *coloured]:
        for marker, rows in (("o", trials[members & trials["kept"]]), ("x", trials[members & ~trials["kept"]])):
            axes.plot(rows["tracked"], rows["place"], marker, color=colour, markersize=4, alpha=0.6)
    means = trials.groupby("place")["tracked"].mean()
    axes.plot(means, means.index, "|", color=_INK, markersize=9 if names else 2)
    if study.plan.settings.least_tracked:
        axes.axvline(100 * study.plan.settings.least_tracked, color=_INK, linestyle=":", linewidth=1)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="% of the trial", xlim=(-3, 103), ylim=(len(observers) - 0.4, -0.6))
    return figure


def _measure_panels(study: Summary, measures: Mapping[str, Measure]) -> Iterator[_Panel]:
    """A period has three measures of every region, so of those only the leading ones are drawn."""
    leading = leading_measures(study, measures)[:_MOST_LEADING]
    others = [measures[column] for column in study.measures if study.observers[column].fillna(0).any()]
    for measure in dict.fromkeys([*leading, *(one for one in others if one.period is None)]):
        for factor in study.factors or [UNDIVIDED]:
            values = _by_participant(study.observers, factor, measure)
            if values.empty:
                continue
            tests = study.groups[(study.groups["by"] == factor.name) & (study.groups["measure"] == measure.column)]
            figure = _participants(measure.title + _p_line(tests), values, measure.unit, factor)
            title = measure.title if factor is UNDIVIDED else f"{measure.title}, by {factor.name}"
            yield _Panel("measures", measure.column, title, ["observers", "groups"][: 2 if len(tests) else 1], figure)
        if measure in leading:
            yield from _interaction_panels(study, measure)


def _interaction_panels(study: Summary, measure: Measure) -> Iterator[_Panel]:
    """Each participant's difference between two conditions, by group."""
    stated = stated_interactions(study, measure)
    for (one, other), tests in stated[stated["paired"] == 1].groupby(["condition", "other_condition"], sort=False):
        groups, conditions = study.factors
        effects = {}
        for group in groups.levels:
            means = participant_means(study.observers[study.observers["group"] == group], conditions, [measure.column])
            effects[group] = (means[one] - means[other])[measure.column]
        title = f"{measure.title}: {named(one)} minus {named(other)}"
        unit = measure.unit._replace(name="percentage points") if measure.unit.suffix == "%" else measure.unit
        p_line = _p_line(tests) if len(groups.levels) == 2 else ""
        figure = _participants(title + p_line, pd.DataFrame(effects).sort_index(), unit, groups)
        figure.axes[0].axvline(0, color="#999999", linewidth=0.8, zorder=0)
        yield _Panel("measures", measure.column, title, ["observers", "interactions"], figure)


def _by_participant(trials: pd.DataFrame, factor: Factor, measure: Measure) -> pd.DataFrame:
    """(participants, levels), with NaN for a gap."""
    means = participant_means(trials, factor, [measure.column])
    return pd.DataFrame({level: table[measure.column] for level, table in means.items()}).dropna(how="all").sort_index()


def _p_line(tests: pd.DataFrame) -> str:
    return f"\nCorrected p = {p_value(tests['p_corrected'].iloc[0])}" if len(tests) == 1 else ""


def _tested_values(values: pd.DataFrame, level: str, paired: bool) -> list[pd.Series]:
    """The values behind each of a level's means in the table. A paired test has only those who have both its levels."""
    own = values[level].dropna()
    shared = [own[values.loc[own.index, other].notna()] for other in values if paired and other != level]
    distinct = {tuple(each.index): each for each in shared if len(each) >= 2}
    return list(distinct.values()) or [own]


def _participants(title: str, values: pd.DataFrame, unit: Unit, factor: Factor) -> Figure:
    """A row for each level of (participants, levels) values: a dot for each participant, and under them the mean."""
    names = [] if factor is UNDIVIDED else [_wrapped(level, _NAME_WIDTH) for level in values]
    row_height = max(_LEAST_ROW_HEIGHT, _LINE_HEIGHT * (0.5 + max(map(_lines, names), default=0)))
    figure, axes = _panel(title, row_height * len(values.columns))
    places = np.arange(len(values.columns)) + np.random.default_rng(0).uniform(-0.3, -0.1, (len(values), 1))
    shown = unit.scale * values.to_numpy()
    if factor.paired:
        axes.plot(shown.T, places.T, color="#d5d5d5", linewidth=0.6)
    for row, level in enumerate(values):
        if values[level].isna().all():
            axes.text(
                0.5, row, "no value", color=_NO_GROUP, ha="center", va="center", transform=axes.get_yaxis_transform()
            )
            continue
        tested = _tested_values(values, level, factor.paired)
        counts = values.index.isin(pd.concat(tested).index)
        for chosen, fill in ((counts, _colour(row)), (~counts, "none")):
            axes.plot(shown[chosen, row], places[chosen, row], "o", color=_colour(row), mfc=fill, ms=3.5, alpha=0.75)
        for place, own in zip(row + np.linspace(0.05, 0.45, len(tested)), tested, strict=True):
            mean, low, high, _ = mean_and_interval(own.to_frame()).iloc[0]
            ends = unit.scale * np.array([low, mean, high])
            axes.plot(ends, [place] * 3, "-o", color=_INK, markersize=4, markevery=[1], linewidth=1.2)
            if len(tested) == 1:
                axes.annotate(
                    unit.number(mean), (ends[1], place), (0, -4), textcoords="offset points", ha="center", va="top"
                )
    axes.set_yticks(range(len(names)), names)
    axes.locator_params("x", nbins=4)
    axes.margins(x=0.08)
    axes.set(xlabel=capitalised(unit.name), ylim=(len(values.columns) - 0.45, -0.5))
    return figure


def _course_panels(study: Summary, measures: Mapping[str, Measure]) -> Iterator[_Panel]:
    factors = {factor.name: factor for factor in (UNDIVIDED, *study.factors)}
    found = study.clusters[study.clusters["p"] < ALPHA]
    for event, by in product(events_in_order(study), factors):
        courses = study.courses[(study.courses["event"] == event) & (study.courses["by"] == by)]
        factor, clusters = factors[by], found[(found["event"] == event) & (found["by"] == by)]
        own = sorted((measures[column] for column in courses["measure"].unique()), key=lambda one: not one.is_users_own)
        for name, members in _sharing_a_panel(own, factor).items():
            rows = courses[courses["measure"].isin([one.column for one in members])]
            tested = clusters[clusters["measure"].isin(rows["measure"])]
            if by == EVERYONE:
                keys = {one.column: capitalised(one.region or one.name) for one in members}
            elif rows["group"].nunique() < 2:  # the line is that of everyone
                continue
            else:
                keys = {level: level for level in factor.levels}
                tested = tested[tested["other"].isin([factor.baseline, *factor.levels])]
            title = f"{name}, around {named(event)}" + ("" if by == EVERYONE else f", by {by}")
            needs_key = by != EVERYONE or len(members) > 1
            figure, axes = _panel(title, _COURSE_HEIGHT, keys=list(keys.values()) if needs_key else [])
            _draw_courses(axes, rows, list(keys), tested, factor, members[0], study.plan.settings)
            yield _Panel("courses", event, title, ["courses", "clusters"], figure)


def _sharing_a_panel(measures: Sequence[Measure], factor: Factor) -> dict[str, list[Measure]]:
    """By the panel's name. Where lines are not groups or conditions, they are the measures of one kind."""
    kinds: dict[str, list[Measure]] = {}
    for one in measures:
        kinds.setdefault((one.source or one.kind) if factor is UNDIVIDED else one.column, []).append(one)
    shared_names = _COURSE_PANELS | {"nss": "NSS, the match with each model"}
    return {shared_names[kind] if len(members) > 1 else members[0].name: members for kind, members in kinds.items()}


def _draw_courses(
    axes: Axes,
    courses: pd.DataFrame,
    lines: Sequence[str],
    clusters: pd.DataFrame,
    factor: Factor,
    measure: Measure,
    settings: Settings,
) -> None:
    """`lines` are the factor's levels; or measures of the same kind as `measure`, if it is `UNDIVIDED`."""
    key, unit = "measure" if factor is UNDIVIDED else "group", measure.unit
    bars = []
    for index, name in enumerate(lines):
        course = courses[courses[key] == name]
        time, band = course["lag"] + settings.step / 2, course[["low", "high"]]
        low, high = unit.scale * (band.clip(0, 1) if unit is GAZE_SHARE else band).to_numpy().T
        axes.fill_between(time, low, high, color=_colour(index), alpha=0.18, linewidth=0)
        axes.plot(time, unit.scale * course["mean"], color=_colour(index), linestyle=_dashes(index), linewidth=1.5)
        bars.append((_colour(index), clusters[(clusters[key] == name) & (clusters["other"] == factor.baseline)]))
    between = clusters[clusters["other"] != factor.baseline]
    bars += [(_INK, rows) for _, rows in between.groupby([key, "other"], sort=False)]
    bars = [(colour, rows) for colour, rows in bars if len(rows)]
    bottom, top = (0, 100) if unit is GAZE_SHARE else axes.get_ylim()
    spacing = _BAR_SPACING * (top - bottom)
    for row, (colour, rows) in enumerate(bars, 1):
        axes.hlines([bottom - row * spacing] * len(rows), rows["start"], rows["end"], color=colour, linewidth=2.5)
    axes.axvline(0, color="#999999", linewidth=0.8, zorder=0)
    axes.set_xlim(*settings.bin_edges[[0, -1]])
    label = f"Change ({unit.name})" if measure.kind == "pupil" else capitalised(unit.name)
    axes.set(xlabel="Seconds from the event", ylabel=label)
    axes.set_ylim(bottom - (len(bars) + 1) * spacing, top + spacing / 2)
    if unit is GAZE_SHARE:
        axes.set_yticks(np.linspace(0, 100, 5))


def _panel(title: str, plot_height: float, keys: Sequence[str] = ()) -> tuple[Figure, Axes]:
    """It grows by the lines that its title and its key need, so that no name is cut."""
    title = "\n".join(_wrapped(line, _WIDTH - 0.1) for line in title.rsplit("\n", 1))
    keys = [_wrapped(key, _KEY_WIDTH) for key in keys]
    text_height = _LINE_HEIGHT * (_lines(title) + sum(_lines(key) + 0.4 for key in keys))
    figure = Figure(figsize=(_WIDTH, plot_height + _AXIS_HEIGHT + text_height), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", fontsize=FONT_SIZE)
    if keys:
        lines = [Line2D([], [], color=_colour(at), linestyle=_dashes(at), linewidth=2.5) for at in range(len(keys))]
        figure.legend(lines, keys, loc="outside lower left")
    return figure, figure.add_subplot()


def _wrapped(text: str, inches: float) -> str:
    """In lines that are each no wider than that."""
    text, font = printable(text.replace(NO_BREAK, " ")), FontProperties(size=FONT_SIZE)

    def width(line: str) -> float:
        return text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] / 72

    lines = [text]
    while (widest := max(map(width, lines))) > inches:
        letters = max(map(len, lines))
        lines = textwrap.wrap(text, max(1, min(letters - 1, int(letters * inches / widest) + 2)))
    return "\n".join(lines)


def _lines(text: str) -> int:
    return text.count("\n") + 1


def _colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def _dashes(index: int) -> Literal["-", "--", ":"]:
    return _DASHES[index // len(COLOURS) % len(_DASHES)]
