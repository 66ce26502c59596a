"""Design tables and undefined measures, on four seconds of a picture without faces or sound."""

import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
import videos
from pytest import approx

import avsal
from avsal.core.context import Context
from avsal.experiments.design_rows import for_videos
from avsal.gaze import Reading

RATE, SECONDS = 10, 4
HERE, THERE = "150,100,250,170", "0,0,100,70"  # gaze is at 200,150, in the first box
BOX = "left,top,right,bottom"


def said(result, *words):
    return any(all(word in notice for word in words) for notice in result.notices)


@pytest.mark.parametrize(
    ("table", "dwell"),
    [
        (f"area,time,end,{BOX}\ntoy,1,2,{HERE}", 0.25),
        (f"AOI,Start,Duration,{BOX}\ntoy,1,1,{HERE}", 0.25),
        (f"area,time,end,{BOX}\ntoy,3,3.5,{HERE}\ntoy,0,1,{HERE}", 0.375),
        (f"area,time,end,{BOX}\ntoy,0,2,{HERE}\ntoy,2,4,{THERE}", 0.5),
        (f"area,time,end,{BOX}\ntoy,0,,{HERE}\ntoy,1,3,{HERE}", 0.75),
        (f"area,time,end,{BOX}\ntoy,0,3,{HERE}\ntoy,1,3,{HERE}", 0.75),
        (f"area,time,{BOX}\ntoy,0,{HERE}\ntoy,1,,,,\ntoy,3,{HERE}", 0.5),
        (f"area,time,{BOX}\ntoy,0,NA,NA,NA,NA\ntoy,3,{HERE}", 0.25),
        (f"area,time,visible,{BOX}\ntoy,0,TRUE,{HERE}\ntoy,1,FALSE,0,0,0,0\ntoy,2,1,{HERE}\ntoy,4,1,{HERE}", 0.75),
        (f"area,time,{BOX}\ntoy,1,{HERE}\ntoy,2,{HERE}", 0.275),
        (f"area,time,{BOX}\ntoy,0,0,100,100,170\ntoy,4,195,100,295,170", 0.475),
        (f"area,time,shape,{BOX}\ntoy,0,Rectangle,{HERE}", 1),
    ],
)
def test_an_area_is_there_when_its_rows_say(run, table, dwell):
    result = run(areas=table)
    assert result.observers["on_toy"].tolist() == approx([dwell] * 2)
    assert not said(result, "areas.csv")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (f"area,time,shape,{BOX}\ntoy,0,star,{HERE}", "line 2 has 'star' for shape"),
        (f"area,time,shape,{BOX}\ntoy,0,polygon,{HERE}", "polygon without points"),
        (f"area,time,shape,{BOX}\ntoy,0,ellipse,{HERE}\ntoy,1,,{HERE}", "line 3 has no shape"),
        ("area,time,shape,points\ntoy,0,ellipse,0 0 9 9 0 9", "only a polygon"),
        ("area,time,points\ntoy,0,0 0 9 9 0", "points that cannot be read"),
        ("area;time;points\ntoy;0;0,5 0,5 9,5 9,5 0,5 9,5", "points that cannot be read"),
        ("area,time,left,top,width,height\ntoy,0,0,0,9,9", "no column right, bottom"),
        (f"area,time,visible,{BOX}\ntoy,0,half,{HERE}", "'half' for visible"),
        (f"area,time,{BOX}\ntoy,0,1,1,9,\ntoy,1,{HERE}", "lacks a side"),
        (f"area,time,end,{BOX}\ntoy,2,1,{HERE}", "ends before it starts"),
        (f"area,time,end,{BOX}\ntoy,0,2000,{HERE}", "outside the video"),
        (f"area,time,end,duration,{BOX}\ntoy,0,2,1,{HERE}", "keep one of the two"),
        (f"area,time,end,{BOX}\ntoy,0,3,{HERE}\ntoy,1,2,{THERE}", "second box"),
        (f"area,time,{BOX}\ntoy,0,{HERE}\ntime,area,{BOX}\n0,ball,{HERE}", "line 3 repeats the header in another"),
    ],
)
def test_areas_that_cannot_be_followed_are_refused(run, table, cause):
    with pytest.raises(avsal.AvsalError, match=f"areas.csv: .*{cause}"):
        run(areas=table)


def test_only_a_whole_header_is_taken_for_a_repeated_one(run):
    header = f"area,time,{BOX}"
    result = run(
        areas=f"{header}\nleft,0,{THERE}\n\ufeff{header}\nright,0,{HERE}",
        events="event,time\ntime,1\nEvent,Time\nevent,2",
        gaze="observer,time,duration,x,y\ngroup,0,4,200,150",
        groups="observer,group\ngroup,observer2",
    )
    assert result.observers[["group", "on_left", "on_right"]].to_numpy().tolist() == [["observer2", 0, 1]]
    assert result.event_times["event"].tolist() == ["time", "event"]


@pytest.mark.parametrize("whose", ["observer\nP2", "condition\nQuiet", "group\nb"])
def test_rows_for_some_trials_override_those_for_all(run, whose):
    column, cell = whose.split()
    result = run(
        gaze="observer,condition,time,duration,x,y\n"
        + "\n".join(f"{who},0,2,200,150\n{who},2,2,50,50" for who in ("p1,loud", "p2,quiet")),
        groups="ID,Group\np1,a\np2,b",
        areas=f"area,time,{BOX},{column}\ntoy,0,{HERE},\ntoy,0,{THERE},{cell}\nball,0,{HERE},{cell}",
        events=f"event,time,{column}\nword,1,\nword,1.5,{cell}\nbell,3,{cell}",
    )
    assert result.fixations["area"].fillna("").tolist() == ["toy", "", "ball", "toy"]
    assert result.observers["on_ball"].tolist() == approx([np.nan, 0.5], nan_ok=True)
    after_word = result.bins.query("event == 'word'").pivot(index="lag", columns="observer", values="on_toy")
    assert after_word["p1"].tolist() == approx((after_word.index < 1).astype(float))
    assert after_word["p2"].tolist() == approx((after_word.index >= 0.5).astype(float))
    assert set(result.bins.query("event == 'bell'")["observer"]) == {"p2"}
    assert result.event_times.dropna(subset=column)["time"].tolist() == [1.5, 3]


def test_what_is_not_used_is_named(run):
    result = run(
        areas=f"area,time,{BOX},colour,observer\ntoy,0,{HERE},red,p1\ntoy,0,{HERE},red,p9",
        events="event,time,end,video\nword,1,2,clip\nword,4.5,5,clip\nword,1,2,other",
        trials="video,observer,note\nclip,p1,a\nclip,p8,b",
        groups="observer,group,note\np1,a,c\np2,b,d\np7,b,e",
    )
    assert said(result, "areas.csv", "'colour'") and said(result, "events.csv", "'end'")
    assert said(result, "areas.csv", "line(s) 3", "'p9'") and said(result, "areas.csv", "no area", "'p2'")
    assert said(result, "events.csv", "line 3", "outside") and said(result, "events.csv", "'other'")
    assert said(result, "trials.csv", "line(s) 3", "'p8'") and said(result, "trials.csv", "no row", "'p2'")
    assert said(result, "groups.csv", "'p7'") and said(result, "'note' of --trials replaces")


def test_a_gap_in_a_trackers_rows_is_named(run):
    rows = [f"toy,{frame / RATE},{HERE}" for frame in (*range(10), *range(30, 40))]
    assert said(run(areas="\n".join([f"area,time,{BOX}", *rows])), "gap after line 11")


@pytest.mark.parametrize("column", ["trial", "session"])
def test_rows_of_trials_tell_repeated_viewings_apart(run, column):
    gaze = "observer,trial,session,stimulus,time,duration,x,y\np1,1,1,clip,0,4,9,9\np1,2,2,clip,0,4,9,9"
    result = run(gaze=gaze, trials=f"video,{column},condition\nclip,2,after\nclip,1,before")
    assert result.observers["condition"].tolist() == ["before", "after"]


def test_a_row_for_one_trial_is_not_given_to_another(run):
    gaze = "observer,trial,stimulus,time,duration,x,y\np1,1,clip,0,4,9,9\np1,2,clip,0,4,9,9"
    result = run(gaze=gaze, trials="video,trial,condition\nclip,2,after")
    assert result.observers[["trial", "condition"]].fillna("").to_numpy().tolist() == [["1", ""], ["2", "after"]]


def test_a_table_on_two_worksheets_is_refused(run, tmp_path):
    with pd.ExcelWriter(tmp_path / "g.xlsx") as workbook:
        for observer, group in (("p1", "a"), ("p2", "b")):
            pd.DataFrame({"observer": [observer], "group": [group]}).to_excel(workbook, sheet_name=group)
    with pytest.raises(avsal.AvsalError, match="several worksheets"):
        run(groups=tmp_path / "g.xlsx")


def test_a_shift_moves_gaze_that_is_already_read(run, clip, tmp_path):
    (tmp_path / "g.csv").write_text("observer,time,duration,x,y\np1,0,1,310,50\np1,1,3,100,50\np2,0,4,100,50")
    groups = "observer,group,shift_x,shift_y\np1,,20,-10\np2,a,,"
    result = run(gaze=avsal.read_gaze(tmp_path / "g.csv", clip), groups=groups)
    assert result.fixations[["x", "y"]].to_numpy().tolist() == [[120, 40], [100, 50]]
    assert result.observers["picture_share"].tolist() == approx([0.75, 1])


def test_looking_beside_the_picture_is_tracked(run):
    rows = [f"p1,{sample / 50},{100 if sample >= 60 else 680},490" for sample in range(200)]
    reading = Reading(screen=(1280, 960), placement="center")
    result = run(gaze="\n".join(["observer,time,x,y", *rows]), reading=reading)
    assert result.observers[["tracked", "picture_share"]].to_numpy()[0] == approx([1, 0.3])
    assert result.videos.filter(regex="^rows_").sum(axis=1).tolist() == [200]


def test_a_column_that_changes_within_a_fixation_gives_its_mean(run):
    rows = [
        f"{who},{sample / 50},{50 + 100 * (sample >= 100)},50,{'' if sample == 0 else base + sample},{sample // 80}th"
        for sample in range(200)
        for who, base in (("p1", 0), ("p2", 1000))
    ]
    fixations = run(gaze="\n".join(["observer,time,x,y,pupil,phase", *rows])).fixations
    assert fixations["pupil"].tolist() == approx([50, 149.5, 1050, 1149.5])
    assert fixations["phase"].tolist() == ["0th", "1th"] * 2


def test_a_still_image_counts_for_as_long_as_it_was_shown(run, tmp_path):
    cv2.imwrite(str(tmp_path / "photo.png"), videos.still(1, 5, 180, 320)[0])
    result = run(
        tmp_path / "photo.png",
        gaze="observer,time,duration,x,y\np1,0,1,50,50\np1,1,3,200,150",
        areas=f"area,time,end,{BOX}\ntoy,2,4,{HERE}",
        events="event,time\nword,3",
    )
    assert result.observers["on_toy"].tolist() == approx([0.5])
    assert result.event_times["time"].tolist() == [3]


@pytest.fixture
def with_and_without_a_face(clip, tmp_path):
    """Options for two videos, of which only `face` has one. Everyone looks at its place for the first second."""
    folder = tmp_path / "videos"
    folder.mkdir()
    gaze = ["observer,video,time,duration,x,y"]
    for name in ("face", "bare"):
        shutil.copy(clip, folder / f"{name}.mp4")
        for who in range(6):
            gaze += [f"p{who},{name},0,1,{190 + who},150", f"p{who},{name},1,3,{20 + 9 * who},50"]
    faces = [f"{frame / RATE},Ann,{HERE},1" for frame in range(SECONDS * RATE)]
    (folder / "face.faces.csv").write_text("\n".join([f"time,face,{BOX},speaking", *faces]))
    return {"video": folder, "faces": folder, "gaze": "\n".join(gaze), "trials": "video,condition\nface,a\nbare,b"}


def test_what_a_video_does_not_show_has_no_value_and_is_not_tested(run, with_and_without_a_face):
    result = run(model="full", **with_and_without_a_face)
    by_video = result.observers.groupby("video")
    of_faces = ["on_faces", "on_eyes", "on_mouth", "on_speaker", "weight_faces", "weight_speaker"]
    assert by_video.get_group("bare")[of_faces].isna().all(axis=None)
    assert by_video["on_faces"].mean()["face"] == approx(0.25)
    assert by_video.get_group("face")[["weight_faces", "weight_speaker"]].isna().all(axis=None)
    assert said(result, "face.mp4", "cannot be told apart")
    assert "nss" in set(result.groups["measure"]) and not set(of_faces) & set(result.groups["measure"])
    assert not result.videos["speakers_guessed"].any()


def test_without_sound_everything_says_that_speakers_were_guessed(run, with_and_without_a_face, tmp_path):
    table = with_and_without_a_face["faces"] / "face.faces.csv"
    pd.read_csv(table).drop(columns="speaking").to_csv(table, index=False)
    result = run(measures="nss", **with_and_without_a_face)
    for rows in (result.videos, result.observers, result.fixations):
        assert rows["speakers_guessed"].tolist() == (rows["video"] == "face").tolist()
    quality, methods = result.save(tmp_path / "out").read_text("utf-8").split('<h2 id="methods">')
    assert "Speakers were guessed from the picture" in quality and "speakers were guessed from the picture" in methods


def test_a_shift_brings_gaze_from_beside_the_picture_onto_it(run):
    gaze = "observer,time,duration,x,y\np1,0,1,325,50\np1,1,1,100,50\np1,2,2,110,50\np2,0,4,100,50"
    result = run(gaze=gaze, groups="observer,group,shift_x,shift_y\nP1,a,-20,5\np2,a,,")
    assert result.fixations[["x", "y"]].to_numpy().tolist() == [[305, 55], [80, 55], [90, 55], [100, 50]]
    assert result.observers["picture_share"].tolist() == approx([1, 1])


def test_one_id_in_two_spellings_is_one_participant(run, clip, tmp_path):
    folder = tmp_path / "videos"
    folder.mkdir()
    for video, ids in (("a", ("P1", "02", "x", "X")), ("b", ("p1", "2"))):
        shutil.copy(clip, folder / f"{video}.mp4")
        rows = "".join(f"{observer},0,4,50,50\n" for observer in ids)
        (folder / f"{video}.gaze.csv").write_text(f"observer,time,duration,x,y\n{rows}")
    result = run(folder, gaze=None)
    assert result.fixations["observer"].value_counts().to_dict() == {"P1": 2, "02": 2, "x": 1, "X": 1}


def test_files_without_ids_are_people_until_a_table_says_whose_they_are(run, clip, tmp_path):
    folder = tmp_path / "videos"
    folder.mkdir()
    for video in "ab":
        shutil.copy(clip, folder / f"{video}.mp4")
        (tmp_path / f"ann_{video}.csv").write_text(f"video,time,duration,x,y\n{video},0,4,50,50")
    gaze = sorted(tmp_path.glob("ann_*"))
    assert said(run(folder, gaze=gaze), "--files")
    result = run(folder, gaze=gaze, files="file,ID,day\nann_a.csv,Ann,1\nann_b.csv,Ann,2")
    assert result.observers[["observer", "day"]].to_numpy().tolist() == [["Ann", 1], ["Ann", 2]]
    assert not said(result, "--files") and tmp_path / "files.csv" in result.inputs


@pytest.mark.parametrize("table", ["events", "areas"])
def test_a_column_id_that_holds_observers_is_asked_about(run, table):
    header, row = {"events": ("event,time", "word,1"), "areas": (f"area,time,{BOX}", f"toy,0,{HERE}")}[table]
    with pytest.raises(avsal.AvsalError, match=f"{table}.csv: its column ID .*'P2'; call it observer"):
        run(**{table: f"ID,{header}\nP2,{row}"})
    assert said(run(**{table: f"ID,{header}\n1,{row}"}), "does not use", "'ID'")
    assert said(run(**{table: f"ID,observer,{header}\np1,p2,{row}"}), "does not use", "'ID'")


def test_a_videos_name_is_found_however_it_is_typed(tmp_path):
    meant = {"01": "01", "1": "01", "1.MP4": "01", "C:\\clips\\CAFE\u0301.avi": "Café", "films/café.mp4": "Café"}
    meant |= {"take": "take", "Take": "Take", "TAKE": None, "10": None}
    rows = pd.DataFrame({"video": list(meant)})
    notices = []
    table = for_videos(tmp_path, rows, ["01", "Café", "take", "Take"], True, Context(listener=notices.append))
    assert table.rows["video"].tolist() == [video for video in meant.values() if video]
    assert "the rows for 'TAKE', '10' are not used" in notices[0]
    with pytest.raises(avsal.AvsalError, match="but the videos are 'other'"):
        for_videos(tmp_path, rows, ["other"], True, Context())


def test_a_condition_called_baseline_is_not_the_time_before_the_event(run):
    rows = [f"p{who},baseline,0,4,9,9\np{who},toy,0,2,9,9\np{who},toy,2,2,200,150" for who in range(3)]
    result = run(
        gaze="\n".join(["observer,condition,time,duration,x,y", *rows]),
        areas=f"area,time,{BOX}\ntoy,0,{HERE}",
        events="event,time\nword,2",
        measures="on_toy",
        reading=Reading(trial="all"),
    )
    clusters = result.clusters.query("by == 'condition'")
    assert clusters[["group", "other"]].to_numpy().tolist() == [["baseline", "toy"], ["toy", "own baseline"]]
