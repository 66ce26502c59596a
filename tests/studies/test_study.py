"""A made-up study with known answers: Ann speaks for two seconds and then Bob, and a cut at 4 s leaves no faces."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import videos
from pytest import approx

import avsal
from avsal.cli import main

RATE, SECONDS = 10, 6
ANN, BOB = (40, 30, 100, 130), (200, 30, 260, 130)
PLACES = {"ann_eyes": (70, 68), "ann_mouth": (70, 105), "bob_eyes": (230, 68), "bob_brow": (230, 35), "wall": (150, 10)}
MARKUP = "<b>$x$"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Six `followers` look at whoever speaks, half a second late. Five others look about at random."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    frames = np.concatenate([videos.still(4 * RATE, 0, 180, 320), videos.still(2 * RATE, 5, 180, 320)])
    videos.write(folder / "01.mp4", frames, fps=RATE)
    faces = [
        (frame / RATE, name, *box, int((frame < 2 * RATE) == (name == "Ann")))
        for frame in range(4 * RATE)
        for name, box in (("Ann", ANN), ("Bob", BOB))
    ]
    write(folder / "01.faces.csv", "time,face,left,top,right,bottom,speaking", faces)
    gaze = []
    for time in np.arange(0, SECONDS, 0.5):
        followed = PLACES["ann_mouth" if time < 2.5 else "bob_eyes"]
        gaze += [(f"f{who}", time, 0.5, *(followed + rng.uniform(-2, 2, 2))) for who in range(6)]
        gaze += [(f"r{who}", time + 0.03, 0.4, *rng.choice(list(PLACES.values()))) for who in range(5)]
    write(folder / "01.gaze.csv", "observer,time,duration,x,y", gaze)
    members = [(f"F{who}", "followers", 30) for who in range(6)] + [(f"r{who}", MARKUP, -1.5) for who in range(5)]
    write(folder / "groups.csv", "Participant,Group,age", members)
    write(folder / "areas.csv", "area,time,left,top,right,bottom", [("sun", t, x, 0, x + 60, 20) for t, x in SUN])
    write(folder / "events.csv", "event,time,video", [("bell", 1, "1")])
    write(folder / "trials.csv", "video,topic,x", [("01.MP4", "=sum()", "007")])
    return folder


SUN = [(1, 100), (5, 180)]  # when, and its left side


def write(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


def run(folder, **options):
    return avsal.study(folder / "01.mp4", **{"model": "center", "faces": folder / "01.faces.csv", **options})


@pytest.fixture(scope="module")
def result(folder):
    tables = {name: folder / f"{name}.csv" for name in ("groups", "areas", "events", "trials")}
    return run(folder, model=["conversation", "center"], **tables)


def regions_at(time, x, y):
    """The plain statement, for the frame at `time`."""
    for name, (left, top, right, bottom) in (("Ann", ANN), ("Bob", BOB)):
        if time < 4 and left <= x <= right and top <= y <= bottom:
            across, down = abs(x - (left + right) / 2) / (right - left), (y - top) / (bottom - top)
            is_eyes, is_mouth = across < 0.4 and abs(down - 0.38) < 0.13, across < 0.25 and abs(down - 0.75) < 0.12
            return f"face_{name}", "eyes" if is_eyes else "mouth" if is_mouth else "rest", (time < 2) == (name == "Ann")
    in_sun = 1 <= time <= 5 and 0 <= x - np.interp(time, *zip(*SUN, strict=True)) <= 60 and y <= 20
    return "sun" if in_sun else None, None, None


def test_dwell_is_the_share_of_frames_with_gaze_in_the_region(folder, result):
    gaze = pd.read_csv(folder / "01.gaze.csv")
    for trial in result.observers.itertuples():
        own = list(gaze[gaze["observer"] == trial.observer].itertuples())
        times = np.arange(SECONDS * RATE) / RATE
        seen = [regions_at(t, row.x, row.y) for t in times for row in own if row.time <= t < row.time + row.duration]
        flags = [
            (bool(part), part == "eyes", part == "mouth", bool(speaks), area == "sun") for area, part, speaks in seen
        ]
        shares = trial.on_faces, trial.on_eyes, trial.on_mouth, trial.on_speaker, trial.on_sun
        assert shares == approx(np.mean(flags, 0))
    assert result.observers["on_sun"].max() > 0
    assert result.observers["tracked"].tolist() == approx([1] * 6 + [0.8] * 5)


def test_each_fixation_has_its_region_and_its_times(result):
    fixations = result.fixations.astype(object).where(result.fixations.notna(), None)
    assert len(fixations) == 11 * 12
    for row in fixations.itertuples():
        frame_time = np.floor((row.time + row.duration / 2) * RATE) / RATE
        assert (row.area, row.part, row.speaking) == regions_at(frame_time, row.x, row.y)
        assert (row.shot, row.since_cut) == approx((row.time // 4, row.time % 4))
        assert row.since_turn == (approx(row.time - 2) if row.time >= 2 else None)


def test_nss_is_what_evaluate_gives(folder, result):
    gaze = pd.read_csv(folder / "01.gaze.csv").query("observer == 'r2'")
    own = avsal.Gaze(*(gaze[name].to_numpy() for name in gaze))
    expected = avsal.evaluate(folder / "01.mp4", own, "conversation", metrics="nss", faces=folder / "01.faces.csv")
    row = result.observers.set_index("observer").loc["r2"]
    assert row["nss"] == row["nss_conversation"] == approx(expected.mean["nss"], rel=1e-4) != row["nss_center"]


def test_a_planted_difference_is_found(result):
    row = result.groups.set_index("measure").loc["on_speaker"]
    means = result.observers.groupby("group")["on_speaker"].mean()
    assert (row["group"], row["other"]) == ("followers", MARKUP)
    assert 0 < row["low"] < row["difference"] == approx(means["followers"] - means[MARKUP])
    assert row["p"] <= row["p_corrected"] < 0.05
    weights = result.observers.groupby("group")["weight_talking_faces"].mean()
    assert weights["followers"] > weights[MARKUP] + 0.2


def test_the_course_after_a_change_of_turn_has_its_half_second_of_delay(result):
    assert result.event_times.set_index("event")["time"].to_dict() == {"cut": 4, "change of turn": 2, "bell": 1}
    chosen = "event == 'change of turn' and measure == 'on_new_speaker' and group == 'followers'"
    course = result.courses.query(chosen)
    assert course["mean"].tolist() == approx((course["lag"] >= 0.5).astype(float).tolist())
    (cluster,) = result.clusters.query(chosen + " and other == 'baseline'").itertuples()
    assert (cluster.start, cluster.end, cluster.difference, cluster.p) == approx((0.5, 2, 1, 2 / 64))


def test_the_folder_keeps_text_as_text_and_replaces_only_its_own(result, tmp_path):
    page = result.save(tmp_path / "new" / "out").read_text("utf-8")
    out = tmp_path / "new" / "out"
    assert MARKUP not in page and "&lt;b&gt;$x$" in page and "http" not in page.replace("http-equiv", "")
    assert any("&lt;b&gt;$x$" in figure.read_text("utf-8") for figure in (out / "figures").iterdir())
    starts = {
        "fixations": "observer,group,video,trial,time,duration,x,y,area,part,speaking,nss,",
        "observers": "observer,group,video,tracked,nss,agreement,on_faces,on_eyes,on_mouth,on_speaker,",
        "groups": "measure,group,other,difference,low,high,p,",
    }
    assert all((out / f"{name}.csv").read_text("utf-8").startswith(start) for name, start in starts.items())
    header, *_, last = (out / "fixations.csv").read_text("utf-8").splitlines()
    assert header.endswith(",age,topic,own_x,person,speakers_guessed") and last.endswith(",-1.5,'=sum(),007,,0")
    (out / "settings.json").unlink()
    with pytest.raises(avsal.AvsalError, match="is not from an earlier study"):
        result.save(out)


def test_bad_groups_and_poor_trials_get_a_line_and_the_rest_is_written(folder, tmp_path, capsys):
    groups = write(tmp_path / "g.csv", "observer,group", [(f"f{who}", "aaabb_"[who]) for who in range(6)])
    out = tmp_path / "out"
    (out / "figures").mkdir(parents=True)
    (out / "settings.json").write_text(json.dumps({"avsal_study": "0", "figures": ["old.svg"]}))
    for name in ("old.svg", "mine.svg"):
        (out / "figures" / name).touch()
    rows = (folder / "01.gaze.csv").read_text("utf-8") + "\npoor,0,1,9,9"
    (tmp_path / "gaze.csv").write_text(rows)
    options = ["--groups", groups, "--least-tracked", 0.5, "--window", -0.2, 1, "--measure", "nss", "-m", "center"]
    assert main(list(map(str, ["study", folder / "01.mp4", "--gaze", tmp_path / "gaze.csv", *options, "-o", out]))) == 0
    said = capsys.readouterr().err
    assert all(line in said for line in ("no group for 'r0'", "'_' has only one", "no faces", "left out 1 of 12"))
    assert pd.read_csv(out / "excluded.csv")["observer"].tolist() == ["poor"]
    assert pd.read_csv(out / "observers.csv")["on_faces"].isna().all()
    assert pd.read_csv(out / "groups.csv")[["measure", "n", "other_n"]].to_numpy().tolist() == [["nss", 3, 2]]
    assert (out / "figures/mine.svg").exists() and not (out / "figures/old.svg").exists()


def test_conditions_are_paired_within_participants(folder, tmp_path):
    """People differ far more than the conditions do, so only a paired test can tell."""
    gaze, trials = [], []
    for who in range(7):
        for order, name in enumerate("ab"):
            on_ann = 0.3 + 0.5 * who + 0.2 * (is_loud := (who + order) % 2)
            gaze += [(who, name, 0, on_ann, *PLACES["ann_eyes"]), (who, name, on_ann, 6 - on_ann, *PLACES["wall"])]
            trials.append((name, who, ("quiet", "loud")[is_loud]))
            for ending in (".mp4", ".faces.csv"):
                shutil.copy(folder / f"01{ending}", tmp_path / f"{name}{ending}")
    write(tmp_path / "gaze.csv", "observer,video,time,duration,x,y", gaze)
    table = write(tmp_path / "trials.csv", "video,observer,condition", trials)
    result = avsal.study(tmp_path, tmp_path / "gaze.csv", "center", trials=table, faces=tmp_path, measures="on_eyes")
    (row,) = result.groups.itertuples()
    assert (row.group, row.other, row.paired, row.n) == ("quiet", "loud", 1, 7)
    assert (row.difference, row.p) == approx((-0.2 / 6, 2 / 2**7))


def test_a_margin_goes_to_the_nearest_and_an_overlap_to_the_smallest(folder, tmp_path):
    boxes = [("big", 0, 100, 140, 200, 180), ("small", 0, 110, 150, 130, 170), ("speaker", 0, 210, 140, 230, 180)]
    areas = write(tmp_path / "a.csv", "area,time,left,top,right,bottom", boxes)
    gaze = avsal.Gaze(["a"] * 5, range(5), [1] * 5, [120, 135, 204, 207, 250], [160] * 5)
    result = run(folder, gaze=gaze, areas=areas, margin="1deg", screen_width=32, distance=57.3)
    assert result.fixations["area"].fillna("").tolist() == ["small", "big", "big", "speaker", ""]
    assert result.observers[["tracked", "on_area_speaker"]].to_numpy()[0] == approx([5 / 6, 0.2])
    assert result.save(tmp_path / "out").exists()


def test_a_person_has_a_dwell_over_all_their_faces(folder, tmp_path):
    """Ann is on the left and then, under another number, on the right."""
    tracks = [(0, 0, ANN, range(20)), (1, 1, BOB, range(20)), (2, 2, BOB, range(20, 40))]
    rows = [(frame / RATE, face, *box, 0, person) for face, person, box, frames in tracks for frame in frames]
    options = {
        "faces": write(tmp_path / "f.csv", "time,face,left,top,right,bottom,speaking,person", rows),
        "people": write(tmp_path / "p.csv", "person,name", [(0, "Ann B"), (2, "Ann B")]),
        "periods": write(tmp_path / "w.csv", "period,event,start,end", [("late", "", 1, 4), ("next", "Cut", 0, 1)]),
        "gaze": avsal.Gaze(["a"] * 2, [0, 1], [1, 5], *np.transpose([PLACES["ann_eyes"], PLACES["bob_eyes"]])),
    }
    result = run(folder, output=tmp_path / "out", **options)
    assert result.observers[["on_Ann_B", "on_faces"]].to_numpy()[0] == approx([3 / 6, 4 / 6])
    assert result.fixations[["person", "area", "face"]].to_numpy().tolist()[1] == ["Ann B", "face_Ann B", 2]
    late, after_cut = result.periods.query("area == 'Ann B'").itertuples()
    assert (late.dwell, late.first_look, late.visits) == approx((2 / 3, 1, 1))
    assert after_cut.onset == 4 and np.isnan(after_cut.dwell)
    areas = write(tmp_path / "a.csv", "area,time,left,top,right,bottom", [("ann b", 0, *ANN)])
    with pytest.raises(avsal.AvsalError, match="name of an area and of a person"):
        run(folder, areas=areas, **options)


def test_an_excerpt_keeps_the_containers_clock(folder):
    result = run(folder, start=2.5, end=4)
    assert result.fixations["time"].agg(["min", "max"]).tolist() == approx([2.5, 3.53])
    assert result.observers["on_speaker"][:6].tolist() == [1] * 6


@pytest.mark.parametrize(("start", "shot_start"), [(0, 0), (2.5, np.nan), (4, 4)])
def test_an_excerpts_start_is_no_cut(folder, start, shot_start):
    fixations = run(folder, start=start, end=5).fixations.query("time >= @start")
    shot_starts = np.where(fixations["time"] >= 4, 4, shot_start)
    assert fixations["since_cut"].to_numpy() == approx(fixations["time"].to_numpy() - shot_starts, nan_ok=True)


def test_gaze_that_was_all_lost_is_listed(folder, tmp_path):
    gaze = write(
        tmp_path / "g.csv", "observer,time,x,y", [(w, t / 50, x, x) for t in range(300) for w, x in enumerate("09")]
    )
    lost, kept = run(folder, gaze=gaze).observers.itertuples()
    assert (lost.tracked, lost.fixations, kept.fixations) == (0, 0, 1) and np.isnan(lost.on_faces)


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("groups", "observer,group\nf0,a\nf0,b", "a second group"),
        ("areas", "area,time,left,top,right,bottom\na,0,0.1,0.1,0.5,0.5", "do not fit"),
        ("areas", "area,time,left,top,right,bottom\na,0,9,9,5,50", "has no area"),
        ("areas", "area,time,left,top,right,bottom\na,0,1,1,9,9\na,0,1,1,8,8", "second box"),
        ("areas", "area,time,left,top,right,bottom\na,1000,1,1,9,9\na,2000,1,1,8,8", "outside the video"),
        ("trials", "video,condition\n01,a\n01,b", "both fit a trial"),
        ("events", "event,when\nbell,1", "no column time"),
    ],
)
def test_a_bad_table_is_refused(folder, tmp_path, option, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(avsal.AvsalError, match=f"t.csv: .*{cause}"):
        run(folder, **{option: tmp_path / "t.csv"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"trials": "all"}, "--trial the label"),
        ({"least_tracked": 75}, "from 0 to 1"),
        ({"step": 50}, "give seconds"),
        ({"measures": "on_nose"}, "no measure 'on_nose'"),
    ],
)
def test_a_bad_option_is_refused(folder, options, cause):
    with pytest.raises(avsal.AvsalError, match=cause):
        run(folder, **options)


def test_the_output_never_replaces_the_users_groups(folder):
    with pytest.raises(avsal.AvsalError, match="would replace an input"):
        run(folder, groups=folder / "groups.csv", output=folder)


@videos.needs_data
def test_real_listeners_look_to_the_target_after_the_noun(tmp_path):
    data = videos.DATA / "study"
    tables = {name: data / f"{name}.csv" for name in ("areas", "trials", "events")}
    tables["periods"] = write(tmp_path / "periods.csv", "period,event,start,end", [("naming", "noun", 0, 2)])
    measures = ["on_target", "first_look_target_in_naming"]
    result = avsal.study(data / "videos", sorted((data / "gaze").iterdir()), measures=measures, **tables)
    course = result.courses.query("by == 'all' and event == 'noun'").set_index("lag")["mean"]
    assert course[0] < 0.1 and course[1.25] > 0.9
    assert result.clusters.query("by == 'all' and event == 'noun'")["p"].min() < 0.01
    assert result.groups[["group", "other", "n"]].to_numpy().tolist() == [["Face", "Bullseye", 9]] * 2
    assert result.groups.loc[1, ["mean", "other_mean"]].between(0.3, 1).all()


@videos.needs_data
def test_the_real_studys_videos_have_no_cut():
    for video in sorted((videos.DATA / "study/videos").iterdir()):
        assert len(list(avsal.shots(video))) == 1


def test_conditions_that_no_one_shares_are_compared_as_groups(folder, tmp_path, caplog):
    rows = [(who, ("heard", "muted")[who % 2], 0, 6, *PLACES[("ann_eyes", "wall")[who % 2]]) for who in range(8)]
    gaze = write(tmp_path / "g.csv", "observer,condition,time,duration,x,y", rows)
    (row,) = run(folder, gaze=gaze, measures="on_faces").groups.itertuples()
    assert (row.paired, row.difference, row.p) == approx((0, 4 / 6, 2 / 70))
    assert "compared between participants" in caplog.text


def test_a_crowd_without_names_is_refused(folder, tmp_path):
    gaze = write(tmp_path / "g.csv", "time,duration,x,y", [(start, 5, 50, 50) for start in (0, 0.1, 0.2)])
    with pytest.raises(avsal.AvsalError, match="whose each look is"):
        run(folder, gaze=gaze)
