"""A study's page, as someone who was sent it alone would read it.

In the made-up study, gaze leaves the middle for the toy after a bell. The first group takes 0.4 s in the first
condition and 0.8 s in the second. The second group takes 0.8 s in both. One participant lacks the second condition.
"""

import base64
import html
import io
import re
import shutil
import unicodedata
from dataclasses import replace

import browsers
import numpy as np
import pandas as pd
import pypdf
import pytest
import videos
from pytest import approx

import avsal
from avsal.studies import figures, findings, wording
from avsal.studies.comparisons import Factor, compare_levels
from avsal.studies.figures import FONT_SIZE, draw_figures
from avsal.studies.glossary import SECONDS, describe_measures, period_words
from avsal.studies.page import write_page

QUICK = "Typically developing children, matched for age <b>$x$"
SLOW = "CHILDREN_WITH_A_WIDE_MIXTURE_OF_DIAGNOSES_AWAITING_ASSESSMENT"
LOUD, QUIET = "A loud bell with the speaker in full view", "quiet"
BELL = 1.0  # seconds
REACH_TOY = "first_look_toy_in_response"
PLACES = {"middle": (80, 20), "toy": (140, 70), "box": (20, 70)}


def write(path, header, rows):
    pd.DataFrame(rows, columns=header.split(",")).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng, gaze = tmp_path_factory.mktemp("private"), np.random.default_rng(0), []
    (folder / "videos").mkdir()
    for name in ("first", "second"):
        videos.write(folder / "videos" / f"{name}.mp4", videos.still(15), fps=5)
    for who in range(14):
        for name in ("first", "second")[: 1 if who == 0 else 2]:
            arrival = BELL + (0.4 if who < 7 and name == "first" else 0.8) + rng.uniform(-0.05, 0.05) - 0.3 * (who == 0)
            looks = [(0, 0.5, "box"), (0.5, arrival, "middle"), (arrival, 3, "toy")]
            gaze += [(f"p{who}", name, start, end - start, *PLACES[place]) for start, end, place in looks]
    write(folder / "gaze.csv", "observer,video,time,duration,x,y", gaze)
    write(folder / "groups.csv", "observer,group", [(f"p{who}", QUICK if who < 7 else SLOW) for who in range(15)])
    write(folder / "trials.csv", "video,condition", [("first", LOUD), ("second", QUIET)])
    areas = [("box", 0, 0, 50, 40, 90), ("toy", 0, 120, 50, 160, 90)]
    write(folder / "areas.csv", "area,time,left,top,right,bottom", areas)
    write(folder / "events.csv", "event,time", [("bell", BELL)])
    write(folder / "periods.csv", "period,event,start,end", [("response", "bell", 0, 1.5)])
    return folder


def run(folder, *tables, **options):
    given = {name: folder / f"{name}.csv" for name in (*tables, "areas", "events", "periods")}
    return avsal.study(folder / "videos", folder / "gaze.csv", **{"model": "center", **given, **options})


@pytest.fixture(scope="module")
def result(folder):
    return run(folder, "groups", "trials", model="conversation")


@pytest.fixture(scope="module")
def page(result, tmp_path_factory):
    """Alone in its folder."""
    saved = result.save(tmp_path_factory.mktemp("saved"))
    return shutil.copy(saved, tmp_path_factory.mktemp("sent"))


@pytest.fixture(scope="module")
def tab(page):
    with browsers.chromium() as browser:
        tab = browser.new_page()
        tab.goto(f"file://{page}")
        yield tab


def words_of(markup):
    return " ".join(html.unescape(re.sub(r"<style.*?</style>|<[^>]*>", "", markup, flags=re.S)).split())


def read(study):
    return words_of(write_page(study, [], ["groups"]))


def svg_of(image):
    return base64.b64decode(image.get_attribute("src").partition(",")[2]).decode()


def sentences(study, column):
    found = findings.findings_of(study, describe_measures(study)[column])
    return [" ".join(f"{each.verdict}. {each.sentence}".split()) for each in found]


def test_a_sentence_gives_direction_size_interval_and_period(result):
    test = result.groups.query("measure == @REACH_TOY and by == 'condition'").iloc[0]
    assert test["difference"] == approx(-0.4 * 6 / 13, abs=0.03)
    assert (
        sentences(result, REACH_TOY)[1]
        .split(". ", 1)[1]
        .startswith(
            f"From 0 to 1.5 s after “bell”, the time to reach “toy” was {test['mean']:.2f} s in “{LOUD}” and "
            f"{test['other_mean']:.2f} s in “{QUIET}”: {-test['difference']:.2f} s shorter in “{LOUD}” "
            f"(95% interval: {-test['high']:.2f} to {-test['low']:.2f} s shorter; p = "
        )
    )
    assert sentences(result, REACH_TOY)[0].startswith(f"Time to reach “toy”: shorter in “{QUICK}”.")
    assert sentences(result, REACH_TOY)[2].startswith(
        "Time to reach “toy”: the condition affects the groups differently."
    )
    assert "from the 13 participants who have a value in both" in sentences(result, REACH_TOY)[1]


@pytest.mark.parametrize(
    ("changes", "verdict", "evidence"),
    [
        ({"p": 0.001, "p_corrected": 0.0499}, f"longer in “{LOUD}”", "p = 0.001 alone, 0.0499 corrected"),
        ({"p": 0.01, "p_corrected": 0.2}, "no clear difference", "p = 0.010 alone, 0.20 corrected"),
        (
            {"p": 0.3, "p_corrected": 0.3, "low": -0.1},
            "no clear difference",
            "0.10 s shorter to 0.30 s longer; p = 0.30)",
        ),
        ({"p": 0.0625, "p_corrected": 0.0625, "n": 5}, "too few participants to tell", "0.10 to 0.30 s longer"),
    ],
)
def test_a_verdict_claims_no_more_than_the_corrected_test(result, changes, verdict, evidence):
    tests = result.groups.query("measure == @REACH_TOY and by == 'condition'")
    (test,) = tests.assign(**{"difference": 0.2, "low": 0.1, "high": 0.3} | changes).itertuples()
    found = findings.difference(result, describe_measures(result)[REACH_TOY], test)
    assert found.verdict == f"Time to reach “toy”: {verdict}" and evidence in words_of(found.sentence)


def test_a_period_that_starts_late_gives_the_time_from_its_event_too(folder, tmp_path):
    rows = [("response", "bell", 0.2, 1.5), ("around", "bell", -0.5, 1), ("rest", None, 2, None)]
    study = run(folder, periods=write(tmp_path / "p.csv", "period,event,start,end", rows), measures=REACH_TOY)
    mean = study.observers.groupby("observer")[REACH_TOY].mean().mean()
    (sentence,) = sentences(study, REACH_TOY)
    assert f"From 0.2 to 1.5 s after “bell”, the time to reach “toy” was {mean:.2f} s (95% interval" in sentence
    assert f"Counted from “bell” and not from the period's start, the time is {mean + 0.2:.2f} s" in sentence
    assert words_of(period_words(study, "around")) == "from 0.5 s before “bell” to 1 s after “bell”"
    assert words_of(period_words(study, "rest")) == "from 2 s after the video's start to the video's end"


def test_looks_that_never_came_are_told(folder, result):
    planned = run(folder, measures="first_look_box_in_response")
    assert "the time to reach “box” has no value, since no such look was recorded" in read(planned)
    is_lost = (result.periods["condition"] == QUIET) & (result.periods["observer"] == "p1")
    study = replace(result, periods=result.periods.assign(first_look=result.periods["first_look"].mask(is_lost)))
    assert "in 96% of these periods" in read(study) and f"92% in “{QUIET}”" in read(study)


def test_clusters_name_the_higher_side_first(result):
    chosen = result.clusters.query("measure == 'on_box' and by == 'all' and p < 0.05")
    assert (chosen["difference"] < 0).all()
    found = [
        (each.higher, each.lower) for each in findings.course_differences(result, describe_measures(result), chosen)
    ]
    assert ("“toy”", "“box”") in found
    assert "After “bell”, gaze was more on “toy” than on “box”" in read(result)
    assert f"the share of gaze on “toy” was higher in “{LOUD}” than in “{QUIET}”" in read(result)


def test_a_figures_means_are_the_tables_though_a_participant_lacks_a_condition(result, tab):
    test = result.groups.query("measure == @REACH_TOY and by == 'condition'").iloc[0]
    of_everyone = result.observers.loc[result.observers["condition"] == LOUD, REACH_TOY].mean()
    assert abs(of_everyone - test["mean"]) > 0.02
    svg = svg_of(tab.locator("img[alt^='Time to reach “toy”'][alt$='by condition']"))
    labels = re.findall(r">([^<>]+)</text>", svg)
    assert {f"{test['mean']:.2f}", f"{test['other_mean']:.2f}", "Seconds"} <= set(labels)
    assert f"{of_everyone:.2f}" not in labels


def test_the_methods_describe_only_what_was_asked_for(folder, result):
    def methods(study):
        return read(study).partition("Methods Gaze from")[2].partition("Files")[0]

    planned = methods(run(folder, "trials", measures="on_toy"))
    assert "The area of interest was “toy”" in planned and "sign-flip" in planned
    unasked = ["NSS", "Agreement", "ixation", "Faces", "visit", "period", "Westfall", "Bonferroni", "Welch", "Pupil"]
    assert [word for word in unasked if word in planned] == []
    everything = methods(result)
    assert all(word in everything for word in ("NSS", "A visit was", "The interaction", "Westfall, P.", "Coutrot, A."))
    assert "4 video pixels (2.5% of the video's longer side)" in everything and "(s)" not in read(result)


@pytest.mark.parametrize("planned", [(), ("pupil",)])
def test_people_the_pupil_and_a_reference_group_are_covered(folder, tmp_path, planned):
    gaze = pd.read_csv(folder / "gaze.csv").query("video == 'first'").drop(columns="video")
    gaze["pupil"] = 3 + (gaze["time"] > BELL) * (0.5 + gaze.index / 1000)
    gaze.to_csv(tmp_path / "gaze.csv", index=False)
    rows = [(frame / 5, "Ann", 60, 0, 100, 40, 0) for frame in range(15)]
    faces = write(tmp_path / "faces.csv", "time,face,left,top,right,bottom,speaking", rows)
    tables = {name: folder / f"{name}.csv" for name in ("groups", "events", "periods")}
    options = {"faces": faces, "reference_group": QUICK, "measures": planned, **tables}
    study = avsal.study(folder / "videos" / "first.mp4", tmp_path / "gaze.csv", "center", **options)
    drawn = {figure.title: figure.svg for figure in draw_figures(study)}
    assert "Change (tracker's units)" in html.unescape(drawn["Pupil size, around “bell”"])
    text = read(study)
    assert "Pupil size was the change from its mean over the 500 ms before each event" in text
    of_the_rest = [
        "the share of gaze on “Ann” was",
        "Gaze on a person (“Ann”)",
        f"other participants of the group “{QUICK}”",
        "A saccade was",
    ]
    assert [phrase in text for phrase in of_the_rest] == [not planned] * 4


def test_the_page_shows_no_folder(folder, result, monkeypatch):
    assert str(folder) in " ".join(result.notices)
    assert folder.name not in read(result) and "first.mp4 and second.mp4: shows no faces" in read(result)
    monkeypatch.chdir(folder.parent)
    assert folder.name not in read(run(folder.relative_to(folder.parent), "groups", measures="nss"))


def test_a_lone_viewer_with_no_design_gets_a_page(folder):
    study = avsal.study(folder / "videos" / "first.mp4", avsal.Gaze(["a"], [0], [3], [80], [45]), "center")
    text = words_of(write_page(study, draw_figures(study), ["groups"]))
    assert (
        "1 participant on 1 video." in text
        and "the match with the model (NSS) was" in text
        and "nan" not in text.split()
    )


def test_with_three_conditions_a_figure_has_the_mean_of_each_comparison(result):
    """Only some participants have the third, so the first has one mean against the second and another against it."""
    trials = result.observers
    third = trials[(trials["condition"] == QUIET) & trials["observer"].isin(["p1", "p2", "p8"])].assign(
        condition="third"
    )
    trials, factors = pd.concat([trials, third], ignore_index=True), [Factor("condition", [LOUD, QUIET, "third"], True)]
    tests = compare_levels(trials, factors, [REACH_TOY], seed=0)
    empty = {name: getattr(result, name).iloc[:0] for name in ("interactions", "courses", "clusters")}
    study = replace(result, observers=trials, factors=factors, groups=tests, measures=[REACH_TOY], **empty)
    (panel,) = figures._measure_panels(replace(study, planned=[REACH_TOY]), describe_measures(study))
    drawn = {round(line.get_xdata()[1], 9) for line in panel.figure.axes[0].lines if line.get_markevery() == [1]}
    assert drawn == set(tests[["mean", "other_mean"]].round(9).to_numpy().ravel()) and len(drawn) > 3


def test_a_small_difference_does_not_read_as_zero():
    assert [SECONDS.number(value) for value in (0.123, -0.004, 0.0002, 1e-12)] == [
        "0.12",
        "\N{MINUS SIGN}0.004",
        "0.0002",
        "0.00",
    ]


def test_p_never_reads_as_zero_or_as_the_threshold():
    assert [wording.p_value(p) for p in (0.0001, 0.04996, 0.05, 0.032, 1)] == [
        "0.0001",
        "0.04996",
        "0.050",
        "0.032",
        "1.00",
    ]


def test_the_page_stands_alone_and_explains_itself(tab):
    links = tab.eval_on_selector_all("a", "links => links.map(link => link.getAttribute('href'))")
    assert all(link.startswith("#") and tab.locator(link).count() == 1 for link in links)
    assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert all(".csv" in caption for caption in tab.locator("figcaption").all_inner_texts())
    terms = tab.inner_text("dl")
    assert "Normalised scanpath saliency" in terms and "The habit of looking at the middle of the screen" in terms
    assert tab.locator("td[data-heading=Condition]").all_inner_texts() == [LOUD, QUIET]
    assert QUICK in tab.inner_text("body") and tab.locator("b", has_text=re.compile(r"^\$x\$")).count() == 0


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (390, 844)])
def test_the_first_screen_has_a_result_and_all_text_is_readable(tab, width, height):
    tab.set_viewport_size({"width": width, "height": height})
    first = tab.locator(".finding").first
    assert "the time to reach “toy” was" in first.inner_text()
    assert first.evaluate("finding => finding.getBoundingClientRect().bottom + scrollY") < height
    overflows = tab.eval_on_selector_all("html, .scroll", "all => all.map(one => one.scrollWidth - one.clientWidth)")
    assert max(overflows) == 0
    scales = tab.evaluate("[...document.images].map(image => image.width / image.naturalWidth)")
    assert min(scales) * FONT_SIZE * 96 / 72 > 11  # pixels


def test_long_names_are_whole_and_inside_their_figures(tab):
    svgs = [svg_of(image) for image in tab.locator("img").all()]
    assert "".join(QUICK.split()) in "".join(words_of(svgs[-1]).split())
    inline = tab.context.browser.new_page()
    inline.set_content("".join(svg[svg.index("<svg") :] for svg in svgs))
    outside = inline.evaluate(
        """[...document.querySelectorAll('text')].filter(text => {
            const own = text.getBoundingClientRect(), all = text.closest('svg').getBoundingClientRect();
            return Math.max(all.left - own.left, own.right - all.right, all.top - own.top, own.bottom - all.bottom) > 1;
        }).map(text => text.textContent)"""
    )
    assert outside == [] and inline.locator("text", has_text="Corrected p = ").count() > 5


def test_on_a4_every_column_and_section_is_printed(tab):
    tab.set_viewport_size({"width": 1280, "height": 720})
    sheets = pypdf.PdfReader(io.BytesIO(tab.pdf(format="A4"))).pages
    printed = "".join("".join(sheet.extract_text().split()) for sheet in sheets)
    printed = unicodedata.normalize("NFKC", printed)  # which parts its ligatures
    rows = tab.eval_on_selector_all("h2, h3, tr", "rows => rows.map(row => row.textContent)")
    assert len(rows) > 60 and any("Corrected p" in row for row in rows) and any("Mean gap" in row for row in rows)
    assert not [row for row in rows if "".join(row.split()) not in printed]
    # Chromium would also fit a wider page on the paper, by shrinking all of it.
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": round((210 - 2 * 14) / 25.4 * 96), "height": 1000})
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    tab.emulate_media(media="screen")
