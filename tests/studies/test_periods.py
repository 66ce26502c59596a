"""Dwell, first looks and visits within periods, and their comparison."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import avsal

TOY = "area,time,left,top,right,bottom\ntoy,0,150,100,250,170"
ON, OFF = "200,150", "20,20"
PERIODS = "period,event,start,end\n"


def looks(*rows):
    return "\n".join(["observer,time,duration,x,y", *(f"p1,{start},{end - start},{xy}" for start, end, xy in rows)])


def plain_measures(places, start, end):
    """Dwell, first look and visits, from a place for each millisecond: on, off or lost."""
    stays = []
    for time in np.flatnonzero(places == "on"):
        between = places[stays[-1][-1] + 1 : time] if stays else None
        if stays and len(between) <= 500 and (between == "off").sum() < 80:
            stays[-1].append(time)
        else:
            stays.append([time])
    visits = [stay for stay in stays if len(stay) >= 80 and stay[0] < end - 1 and stay[-1] > start]
    seen = places[start:end][places[start:end] != "lost"]
    if len(seen) < 2:
        return [np.nan] * 3
    return [np.mean(seen == "on"), max(visits[0][0] - start, 0) / 1000 if visits else np.nan, len(visits)]


def test_each_measure_is_its_plain_statement(run):
    rng, rows, places = np.random.default_rng(0), ["observer,time,duration,x,y"], {}
    for observer in "abcdefgh":
        lengths = rng.choice([10, 30, 60, 130, 340, 620], 80)
        kinds = rng.choice(["on", "off", "lost"], 80)
        places[observer] = kinds.repeat(lengths)[:4000]
        for end, length, kind in zip(lengths.cumsum(), lengths, kinds, strict=True):
            if kind != "lost" and end - length < 4000:
                rows.append(f"{observer},{(end - length) / 1000},{length / 1000},{ON if kind == 'on' else OFF}")
    periods = PERIODS + "naming,Word,0.305,1.005\nwhole,,0,"
    result = run(gaze="\n".join(rows), areas=TOY, events="event,time\nword,0.5\nword,2.25", periods=periods)

    assert result.periods["onset"].tolist() == [0.5, 2.25, 0] * 8
    for row in result.periods.astype({"visits": float}).itertuples():
        expected = plain_measures(places[row.observer], round(row.start * 1000), round(row.end * 1000))
        assert [row.dwell, row.first_look, row.visits] == approx(expected, nan_ok=True)
    assert result.periods["visits"].max() > 2 and result.periods["first_look"].isna().any()
    means = result.periods.query("period == 'naming'").groupby("observer")["first_look"].mean()
    assert result.observers["first_look_toy_in_naming"].tolist() == approx(means.tolist(), nan_ok=True)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(0, 4, ON)], [1, 0, 1]),
        ([(0, 4, OFF)], [0, np.nan, 0]),
        ([(0, 0.5, ON), (3.5, 4, ON)], [np.nan] * 3),
        ([(0, 1.437, OFF), (1.437, 2, ON), (2.3, 4, ON)], [1.263 / 1.7, 0.437, 1]),
        ([(1, 1.5, ON), (2.5, 3, ON)], [1, 0, 2]),
        ([(0, 2, OFF), (2, 2.02, ON), (2.02, 4, OFF)], [0.01, np.nan, 0]),
        ([(0, 1, ON), (1, 3, OFF), (3, 4, ON)], [0, np.nan, 0]),
    ],
    ids=["there", "never", "no gaze", "blink", "long loss", "passing", "touching"],
)
def test_blinks_and_looks_that_never_come(run, rows, expected):
    table = run(gaze=looks(*rows), areas=TOY, periods=PERIODS + "middle,,1,3").periods
    assert table[["dwell", "first_look", "visits"]].astype(float).to_numpy()[0] == approx(expected, nan_ok=True)


def test_an_area_that_is_absent_in_a_period_has_no_value(run):
    areas = "area,time,end,left,top,right,bottom\nspeaker,0,2,150,100,250,170"
    result = run(gaze=looks((0, 4, ON)), areas=areas, periods=PERIODS + "early,,0,2\nlate,,2,4\nms,,300,1800")
    assert result.periods["area"].tolist() == ["area_speaker"] * 3
    assert result.periods["dwell"].tolist() == approx([1, np.nan, np.nan], nan_ok=True)
    assert any("'ms' runs beyond" in notice for notice in result.notices)


def test_an_excerpt_that_misses_a_periods_start_has_no_first_look(run):
    table = run(gaze=looks((0, 4, ON)), areas=TOY, periods=PERIODS + "a,,0,2\nb,,1,2", start=1).periods
    assert table[["first_look", "tracked"]].to_numpy().ravel() == approx([np.nan, 0.5, 0, 1], nan_ok=True)


def test_periods_are_compared_and_groups_interact_with_conditions(run, tmp_path):
    """Only patients are slowed by noise."""
    rng, rows, groups = np.random.default_rng(0), ["observer,condition,time,duration,x,y"], ["observer,group"]
    delays = rng.uniform(0.3, 0.4, (10, 2)).round(3)
    delays[5:, 0] += 0.5
    for who, own in enumerate(delays):
        groups.append(f"p{who},{'patient' if who >= 5 else 'control'}")
        for condition, delay in zip(("noise", "quiet"), own, strict=True):
            rows += [f"p{who},{condition},0,{1 + delay},{OFF}", f"p{who},{condition},{1 + delay},2,{ON}"]
    result = run(
        gaze="\n".join(rows), groups="\n".join(groups), areas=TOY, periods=PERIODS + "late,,1,3",
        measures="first_look_toy_in_late", reading=avsal.gaze.Reading(trial="all"), output=tmp_path / "out",
    )  # fmt: skip
    costs, means = delays[:, 0] - delays[:, 1], delays.mean(1)

    def cohens_d(values):
        return (values[:5].mean() - values[5:].mean()) / np.sqrt((values[:5].var(ddof=1) + values[5:].var(ddof=1)) / 2)

    assert result.groups["effect_size"].tolist() == approx([cohens_d(means), costs.mean() / costs.std(ddof=1)])
    (row,) = pd.read_csv(tmp_path / "out/interactions.csv").itertuples()
    assert (row.group, row.other, row.condition, row.other_condition) == ("control", "patient", "noise", "quiet")
    expected = costs[:5].mean(), costs[5:].mean(), cohens_d(costs), 2 / 252
    assert (row.mean, row.other_mean, row.effect_size, row.p) == approx(expected)
    header = (tmp_path / "out/periods.csv").read_text("utf-8-sig")
    assert header.startswith("observer,group,video,trial,period,area,dwell,first_look,visits,condition,onset")


@pytest.mark.parametrize(("row", "cause"), [("a,noun,0,1", "counts from 'noun'"), ("a,,2,1", "ends before it starts")])
def test_a_period_that_cannot_be_placed_is_refused(run, row, cause):
    with pytest.raises(avsal.AvsalError, match=f"periods.csv: line 2 {cause}"):
        run(periods=PERIODS + row)


def test_a_users_periods_beside_an_older_study_are_kept(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/settings.json").write_text('{"avsal_study": "0.2.0", "figures": []}')
    (tmp_path / "out/periods.csv").write_text("mine")
    with pytest.raises(avsal.AvsalError, match=r"periods\.csv: is not from an earlier study"):
        run(output=tmp_path / "out")


def test_agreement_with_a_reference_group_ignores_the_others(run):
    def agreements(other_patient, **options):
        places = {"c1": ON, "c2": ON, "p1": OFF, "p2": other_patient}
        gaze = "\n".join(["observer,time,duration,x,y", *(f"{who},0,4,{xy}" for who, xy in places.items())])
        groups = "observer,group\nc1,control\nc2,control\np1,patient\np2,patient"
        return run(gaze=gaze, groups=groups, measures="agreement", **options).observers["agreement"].tolist()

    apart, together = (agreements(xy, reference_group="Control") for xy in (ON, OFF))
    assert apart[:3] == approx(together[:3]) and together[2] < 0 < together[0] == approx(apart[3])
    with pytest.raises(avsal.AvsalError, match="has no group 'healthy'"):
        agreements(ON, reference_group="healthy")
