"""A study's figures, as SVG whose text can still be edited."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from avsal.experiments.statistics import ALPHA, mean_and_interval
from avsal.experiments.tabulate import printable
from avsal.scoring.weight_plot import COLOURS
from avsal.studies.comparisons import EVERYONE, UNDIVIDED, Factor, participant_means
from avsal.studies.settings import Settings
from avsal.studies.summary import Summary

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "avsal",  # so that the same study gives the same file
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_WIDTH = 10  # inches
_MOST_NAMED_OBSERVERS = 60
_LONGEST_LABEL = 28
_BAR_SPACING = 0.035  # of a panel's height, between the bars that mark clusters
_INK, _NO_GROUP = "#222222", "#777777"
_MOST_LETTERS = 90  # of labels across a figure; more are turned


class Drawn(NamedTuple):
    section: str  # of the page: quality, measures or courses
    file_name: str
    title: str
    caption: str
    svg: str


def draw_figures(study: Summary) -> list[Drawn]:
    # A browser draws the text, so it does not matter that our own font lacks a user's script.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        drawn = []
        for number, (section, title, caption, figure) in enumerate(_figures(study), 1):
            svg = io.StringIO()
            figure.savefig(svg, format="svg", metadata={"Date": None})
            name = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:60]
            drawn.append(Drawn(section, f"{number:02d}-{name}.svg", title, caption, svg.getvalue()))
        return drawn


def _figures(study: Summary) -> Iterator[tuple[str, str, str, Figure]]:
    caption = "A dot for each trial, and a dash at each observer's mean. Crosses are trials that were left out."
    yield "quality", "Share of each trial that was tracked", caption, _quality(study)

    shown = [name for name in study.measures if study.observers[name].fillna(0).any()]
    weights = [name for name in shown if name.startswith("weight_")]
    others = [name for name in shown if name not in weights]
    for factor in study.factors or [UNDIVIDED]:
        by = "" if factor is UNDIVIDED else f" by {factor.name}"
        caption = "A dot for each participant, and the mean with its 95% interval."
        if factor.paired:
            caption += " Lines join one participant's conditions."
        for title, measures in (("Measures", others), ("Cue weights", weights)):
            if measures:
                yield "measures", title + by, caption, _participants(study, factor, measures)

    bands = f"Bands are 95% intervals over participants. Bars mark clusters with p < {ALPHA}: "
    for (event, by), courses in study.courses.groupby(["event", "by"], sort=False):
        clusters = study.clusters[(study.clusters["event"] == event) & (study.clusters["by"] == by)]
        clusters = clusters[clusters["p"] < ALPHA]
        count = f"Events: {(study.event_times['event'] == event).sum()}. "
        if by == EVERYONE:
            caption = "coloured where a line differs from its mean before the event, black where two areas differ."
            yield "courses", f"After each {event}", count + bands + caption, _everyone(study, courses, clusters)
        else:
            caption = f"coloured where a line differs from its mean before the event, black where two {by}s differ."
            factor = next(factor for factor in study.factors if factor.name == by)
            figure = _by_level(study, factor, courses, clusters)
            yield "courses", f"After each {event}, by {by}", count + bands + caption, figure


def _quality(study: Summary) -> Figure:
    columns = ["observer", "group", "tracked"]
    tables = [study.observers[columns].assign(kept=True), study.excluded[columns].assign(kept=False)]
    trials = pd.concat([table for table in tables if len(table)], ignore_index=True)
    means = trials.groupby("observer")["tracked"].mean().sort_values()
    trials["place"] = means.index.get_indexer(trials["observer"])
    figure, (axes,) = _panels(1, columns=1, height=3.2)
    listed = study.plan.design.groups.names if study.plan.design.groups else []
    groups = [name for name in listed if name in set(trials["group"])]
    coloured = [(_colour(index), trials["group"] == name) for index, name in enumerate(groups)]
    for colour, members in [(_NO_GROUP, trials["group"].isna()), *coloured]:
        for marker, rows in (("o", trials[members & trials["kept"]]), ("x", trials[members & ~trials["kept"]])):
            axes.plot(rows["place"], rows["tracked"], marker, color=colour, markersize=4, alpha=0.6)
    axes.plot(means.to_numpy(), "_", color=_INK, markersize=min(14, 500 / len(means)))
    if study.plan.settings.least_tracked:
        axes.axhline(study.plan.settings.least_tracked, color=_INK, linestyle=":", linewidth=1)
    named = means.index if len(means) <= _MOST_NAMED_OBSERVERS else []
    rotation = "vertical" if sum(map(len, named)) > _MOST_LETTERS else "horizontal"
    axes.set_xticks(range(len(named)), map(_label, named), rotation=rotation)
    axes.set(xlabel="Observer", ylabel="Share tracked", ylim=(-0.03, 1.03), xlim=(-0.7, len(means) - 0.3))
    _legend(figure, groups)
    return figure


def _participants(study: Summary, factor: Factor, measures: Sequence[str]) -> Figure:
    means = participant_means(study.observers, factor, measures)
    count = len(factor.levels)
    figure, panels = _panels(len(measures), columns=5 if count <= 3 else 3, height=2.3)
    for axes, measure in zip(panels, measures, strict=True):
        values = pd.DataFrame({level: table[measure] for level, table in means.items()}).sort_index()
        places = np.arange(count) + np.random.default_rng(0).uniform(-0.2, 0.02, (len(values), 1))
        if factor.paired:
            axes.plot(places.T, values.to_numpy().T, color="#cccccc", linewidth=0.6)
        for index, (level, (mean, low, high, _)) in enumerate(mean_and_interval(values).iterrows()):
            axes.plot(places[:, index], values[level], "o", color=_colour(index), markersize=3, alpha=0.7)
            beside = [index + 0.2] * 3
            axes.plot(beside, [low, mean, high], "-o", color=_INK, markersize=4, markevery=[1], linewidth=1.2)
        tested = study.groups[(study.groups["by"] == factor.name) & (study.groups["measure"] == measure)]
        p = f"\ncorrected p = {tested['p_corrected'].iloc[0]:.2g}" if count == 2 and len(tested) else ""
        labels = [] if factor is UNDIVIDED else [_label(level) for level in factor.levels]
        slant = {"rotation": 30, "ha": "right"} if max(map(len, labels), default=0) * count > 20 else {}
        axes.set_xticks(range(len(labels)), labels, **slant)  # type: ignore[arg-type]
        axes.set(title=_label(study.title_of(measure)) + p, xlim=(-0.6, count - 0.4))
    return figure


def _everyone(study: Summary, courses: pd.DataFrame, clusters: pd.DataFrame) -> Figure:
    """Measures of one kind share a panel."""
    measures, areas = list(courses["measure"].unique()), study.plan.design.area_measures.values()
    kinds = {
        "Areas": [name for name in measures if name in areas],
        "Faces": [name for name in measures if name.startswith("on_") and name not in areas],
        "Saliency": [name for name in measures if name.startswith("nss")],
    }
    kinds = {title: names for title, names in kinds.items() if names}
    figure, panels = _panels(len(kinds), columns=max(len(kinds), 2), height=3.9)
    for axes, (title, names) in zip(panels, kinds.items(), strict=True):
        lines = {name: courses[courses["measure"] == name] for name in names}
        _draw_courses(axes, lines, clusters[clusters["measure"].isin(names)], UNDIVIDED, study.plan.settings)
        axes.set_title(title)
        labels = [_label(study.title_of(name)) for name in names]
        axes.legend(_keys(len(names)), labels, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, fontsize=8)
    return figure


def _by_level(study: Summary, factor: Factor, courses: pd.DataFrame, clusters: pd.DataFrame) -> Figure:
    measures = list(courses["measure"].unique())
    figure, panels = _panels(len(measures), columns=3, height=2.6)
    for axes, measure in zip(panels, measures, strict=True):
        own = courses[courses["measure"] == measure]
        tested = clusters[(clusters["measure"] == measure) & clusters["other"].isin([factor.baseline, *factor.levels])]
        lines = {level: own[own["group"] == level] for level in factor.levels}
        _draw_courses(axes, lines, tested, factor, study.plan.settings)
        axes.set_title(_label(study.title_of(measure)))
    _legend(figure, factor.levels)
    return figure


def _draw_courses(
    axes: Axes, lines: dict[str, pd.DataFrame], clusters: pd.DataFrame, factor: Factor, settings: Settings
) -> None:
    """`lines` are the factor's levels; or measures, if it is `UNDIVIDED`."""
    key = "measure" if factor is UNDIVIDED else "group"
    is_share = any(course["measure"].str.startswith("on_").any() for course in lines.values())
    bars = []
    for index, (name, course) in enumerate(lines.items()):
        time, band = course["lag"] + settings.step / 2, course[["low", "high"]]
        low, high = (band.clip(0, 1) if is_share else band).to_numpy().T
        axes.fill_between(time, low, high, color=_colour(index), alpha=0.18, linewidth=0)
        axes.plot(time, course["mean"], color=_colour(index), linewidth=1.5)
        bars.append((_colour(index), clusters[(clusters[key] == name) & (clusters["other"] == factor.baseline)]))
    between = clusters[clusters["other"] != factor.baseline]
    bars += [(_INK, rows) for _, rows in between.groupby([key, "other"], sort=False)]
    bars = [(colour, rows) for colour, rows in bars if len(rows)]
    bottom, top = (0, 1) if is_share else axes.get_ylim()
    spacing = _BAR_SPACING * (top - bottom)
    for row, (colour, rows) in enumerate(bars, 1):
        axes.hlines([bottom - row * spacing] * len(rows), rows["start"], rows["end"], color=colour, linewidth=2.5)
    axes.axvline(0, color="#999999", linewidth=0.8, zorder=0)
    axes.set_xlim(*settings.bin_edges[[0, -1]])
    axes.set(xlabel="Time from the event (s)", ylabel="Share of gaze" if is_share else "NSS")
    axes.set_ylim(bottom - (len(bars) + 1) * spacing, top + spacing / 2)
    if is_share:
        axes.set_yticks(np.linspace(0, 1, 6))


def _panels(count: int, *, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    """Rows are filled evenly, and a panel is as wide as it would be among `columns`."""
    rows = math.ceil(count / columns)
    used = math.ceil(count / rows)
    figure = Figure(figsize=(_WIDTH * used / columns, height * rows), layout="constrained")
    figure.get_layout_engine().set(h_pad=0.08)  # type: ignore[union-attr, call-arg]
    grid = figure.add_gridspec(rows, used)
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def _legend(figure: Figure, names: Sequence[str]) -> None:
    if names:
        figure.legend(_keys(len(names)), [_label(name) for name in names], loc="outside upper left", ncols=4)


def _keys(count: int) -> list[Line2D]:
    return [Line2D([], [], color=_colour(index), linewidth=3) for index in range(count)]


def _colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def _label(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
