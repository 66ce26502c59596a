"""From trials to participants, and from participants to differences between groups and between conditions."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from avsal.experiments import statistics
from avsal.experiments.statistics import Cluster, Difference, compare_independent, compare_paired, mean_and_interval

EVERYONE = "all"
MOST_PAIRED_AREAS = 4  # with more, there are too many pairs of areas to compare them all
GROUP_COLUMNS = ["measure", "group", "other", "difference", "low", "high", "p"]
GROUP_COLUMNS += ["p_corrected", "mean", "other_mean", "n", "other_n", "by", "paired", "effect_size"]
INTERACTION_COLUMNS = ["measure", "group", "other", "condition", "other_condition", "difference", "low", "high", "p"]
INTERACTION_COLUMNS += ["p_corrected", "mean", "other_mean", "n", "other_n", "paired", "effect_size"]
COURSE_COLUMNS = ["event", "measure", "by", "group", "lag", "mean", "low", "high", "n"]
CLUSTER_COLUMNS = ["event", "measure", "by", "group", "other", "start", "end", "difference", "mass", "p"]


class Factor(NamedTuple):
    """A column that splits the trials: `group`, `condition`, or `EVERYONE`, which does not."""

    name: str
    levels: Sequence[str]
    paired: bool = False  # whether a participant has several of its levels

    @property
    def baseline(self) -> str:
        """What a course's own mean before the event is called, where it is compared with that."""
        name = "baseline"
        while name in self.levels:  # a usual name for a condition
            name = f"own {name}"
        return name


UNDIVIDED = Factor(EVERYONE, [EVERYONE])


def participant_means(trials: pd.DataFrame, factor: Factor, measures: Sequence[str]) -> dict[str, pd.DataFrame]:
    """For each level, the mean of each participant's trials: by observer, and by `lag` if the table has that."""
    keys = ["observer", "lag"] if "lag" in trials else ["observer"]
    means = {}
    for level in factor.levels:
        rows = trials if factor.name == EVERYONE else trials[trials[factor.name] == level]
        means[level] = rows.groupby(keys)[list(measures)].mean().astype(float)
    return means


def compare_levels(trials: pd.DataFrame, factors: Sequence[Factor], measures: Sequence[str], seed: int) -> pd.DataFrame:
    """`GROUP_COLUMNS`: a row for each measure and each two levels that both have two participants with it."""
    rows = []
    for factor in factors:
        means = participant_means(trials, factor, measures)
        for level, other in combinations(means, 2):
            labels = {"group": level, "other": other, "by": factor.name, "paired": int(factor.paired)}
            rows += [labels | found for found in _differences(means[level], means[other], factor.paired, seed)]
    return _corrected_for_pairs(pd.DataFrame(rows, columns=GROUP_COLUMNS), ["by", "group", "other"])


def interactions(trials: pd.DataFrame, factors: Sequence[Factor], measures: Sequence[str], seed: int) -> pd.DataFrame:
    """`INTERACTION_COLUMNS`: whether two conditions differ by more in one group than in another."""
    rows, names = [], ["group", "other", "condition", "other_condition"]
    if [factor.name for factor in factors] == ["group", "condition"]:
        groups, conditions = factors
        means = {
            name: participant_means(trials[trials["group"] == name], conditions, measures) for name in groups.levels
        }
        for two_groups, two_conditions in product(*(combinations(factor.levels, 2) for factor in factors)):
            cells = [means[group][condition] for group, condition in product(two_groups, two_conditions)]
            if conditions.paired:
                found = _differences(cells[0] - cells[1], cells[2] - cells[3], False, seed)
            else:
                found = _crossed_differences(cells, seed)
            labels = dict(zip(names, (*two_groups, *two_conditions), strict=True))
            rows += [{**labels, **each, "paired": int(conditions.paired)} for each in found]
    return _corrected_for_pairs(pd.DataFrame(rows, columns=INTERACTION_COLUMNS), names)


def _corrected_for_pairs(table: pd.DataFrame, pair: Sequence[str]) -> pd.DataFrame:
    pairs = len(table[list(pair)].drop_duplicates())
    return table.assign(p_corrected=(table[["p", "p_corrected"]].max(axis=1) * pairs).clip(upper=1))


def _differences(means: pd.DataFrame, other_means: pd.DataFrame, paired: bool, seed: int) -> Iterator[dict]:
    """The cells of a row for each measure, from two tables by participant."""
    values = {name: _matched(means[name].dropna(), other_means[name].dropna(), paired) for name in means}
    names = [name for name, both in values.items() if min(map(len, both)) >= 2]
    if not names:
        return
    ones, others = _matched(means[names], other_means[names], paired)
    for name, corrected in zip(names, statistics.corrected_p(ones, others, paired, seed), strict=True):
        one, other = values[name]
        result = compare_paired(one - other, seed) if paired else compare_independent(one, other, seed)
        samples = [one - other] if paired else [one, other]
        sides = {"mean": one.mean(), "other_mean": other.mean(), "n": len(one), "other_n": len(other)}
        yield _row(name, result, corrected, samples) | sides


def _crossed_differences(cells: Sequence[pd.DataFrame], seed: int) -> Iterator[dict]:
    """As `_differences`, from two conditions of one group and then of another, where no participant is in two."""
    names = [name for name in cells[0] if all(cell[name].count() >= 2 for cell in cells)]
    if not names:
        return
    all_corrected = statistics.corrected_crossed_p([cell[names].to_numpy() for cell in cells], seed)
    for name, corrected in zip(names, all_corrected, strict=True):
        samples = [cell[name].dropna().to_numpy() for cell in cells]
        means, counts = [sample.mean() for sample in samples], [len(sample) for sample in samples]
        sides = {"mean": means[0] - means[1], "other_mean": means[2] - means[3]}
        sides |= {"n": sum(counts[:2]), "other_n": sum(counts[2:])}
        yield _row(name, statistics.compare_crossed(samples, seed), corrected, samples) | sides


def _row(measure: str, result: Difference, corrected: float, samples: Sequence[np.ndarray]) -> dict:
    size = statistics.effect_size(result.difference, *samples)
    return {"measure": measure, **result._asdict(), "p_corrected": corrected, "effect_size": size}


def time_courses(
    bins: pd.DataFrame, factors: Sequence[Factor], measures: Sequence[str], areas: Sequence[str], step: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`COURSE_COLUMNS` and `CLUSTER_COLUMNS`. `areas` are the measures that are also compared with each other."""
    courses, clusters = [], []
    for event, rows in bins.groupby("event", sort=False):
        lags = np.sort(rows["lag"].unique())
        own = [name for name in measures if name in rows and (rows[name].fillna(0).any() or name in areas)]
        for factor in (UNDIVIDED, *factors):
            means = {level: table for level, table in participant_means(rows, factor, own).items() if len(table)}
            curves = {
                name: {level: table[name].unstack().dropna(how="all") for level, table in means.items()} for name in own
            }
            for measure, by_level in curves.items():
                for level, table in by_level.items():
                    if len(table):
                        summary = mean_and_interval(table).rename_axis("lag").reset_index()
                        courses.append(summary.assign(event=event, measure=measure, by=factor.name, group=level))
            for measure, level, other, course, found in _cluster_tests(curves, factor, areas, lags >= 0, seed):
                for first, last, mass, p in found:
                    start, end = (lags[lags >= 0][[first, last]] + (0, step)).round(9)
                    difference = course[first : last + 1].mean()
                    clusters.append((event, measure, factor.name, level, other, start, end, difference, mass, p))
    table = pd.concat(courses, ignore_index=True)[COURSE_COLUMNS] if courses else pd.DataFrame(columns=COURSE_COLUMNS)
    return table, pd.DataFrame(clusters, columns=CLUSTER_COLUMNS)


def _cluster_tests(
    curves: Mapping[str, Mapping[str, pd.DataFrame]], factor: Factor, areas: Sequence[str], after: np.ndarray, seed: int
) -> Iterator[tuple[str, str, str, np.ndarray, list[Cluster]]]:
    """Measure, level, what it is compared with, the mean difference in each bin `after` the event, and its clusters."""

    def test(one: pd.DataFrame, other: pd.DataFrame, paired: bool) -> tuple[np.ndarray, list[Cluster]]:
        ones, others = (values[:, after] for values in _matched(one, other, paired))
        if min(len(ones), len(others)) < 2:
            return np.empty(0), []
        if paired:
            return pd.DataFrame(ones - others).mean().to_numpy(), statistics.paired_clusters(ones - others, seed)
        difference = pd.DataFrame(ones).mean() - pd.DataFrame(others).mean()
        return difference.to_numpy(), statistics.independent_clusters(ones, others, seed)

    for measure, by_level in curves.items():
        for level, other in combinations(by_level, 2):
            yield measure, level, other, *test(by_level[level], by_level[other], factor.paired)
        for level, own in by_level.items():
            if len(own) and not after.all():
                baseline = own.loc[:, ~after].mean(axis=1).dropna()
                yield (
                    measure,
                    level,
                    factor.baseline,
                    *test(own, pd.DataFrame(dict.fromkeys(own, baseline)), paired=True),
                )
    present = [area for area in areas if area in curves]
    if len(present) > MOST_PAIRED_AREAS:
        return
    for area, other in combinations(present, 2):
        for level, own in curves[area].items():
            if len(own) and len(curves[other][level]):
                yield area, level, other, *test(own, curves[other][level], paired=True)


def _matched(one: pd.Series | pd.DataFrame, other: pd.Series | pd.DataFrame, paired: bool) -> tuple[np.ndarray, ...]:
    """The values of two tables by observer. If `paired`, only of those who are in both, in one order."""
    if paired:
        one, other = one.align(other, join="inner", axis=0)
    return one.to_numpy(float), other.to_numpy(float)
