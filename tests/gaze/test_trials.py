"""Which rows belong to a video, whose they are, and which of them are looks."""

import gzip
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from avsal.cli import main
from avsal.core.errors import AvsalError
from avsal.gaze import read_gaze

HEAD = "** CONVERTED FROM a.edf\nMSG 1 DISPLAY_COORDS 0 0 319 179\n"


def block(start, x, *messages, length=2000, eye="LEFT"):
    """A block of EyeLink samples at (x, 50). Each message is its milliseconds from the start, and its text."""
    notes = "".join(f"MSG {start + at} {text}\n" for at, text in messages)
    samples = "".join(f"{time}\t{x}\t50\t9\t...\n" for time in range(start, start + length, 20))
    return f"START {start} {eye} SAMPLES\n{notes}{samples}END {start + length}\n"


def variable(time, name, value):
    return f"MSG {time} !V TRIAL_VAR {name} {value}\n"


def xs(gaze, *times):
    return [gaze.at(time)[0][:, 0].tolist() for time in times]


TWO_TRIALS = HEAD + block(1000, 10, (0, "GO")) + block(4000, 20, (0, "GO"))


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("ahead", [True, False])
@pytest.mark.parametrize("options", [{"stimulus": "GO"}, {"start_message": "go"}])
def test_variables_describe_their_own_trial(read, with_ids, ahead, options):
    text = HEAD
    for start, x, name in ((1000, 10, "a"), (4000, 20, "frames"), (7000, 30, "b")):
        at = start - 50 if ahead else start + 2050
        notes = variable(at, "film", f"{name}.mp4") + variable(at, "condition", f"c{x}") + variable(at, "side", x)
        trial = f"MSG {start - 10} TRIALID {x}\n" * with_ids + block(start, x, (0, "GO"))
        text += notes + trial if ahead else trial + notes
    gaze = read(text, "e.asc", **options)
    assert xs(gaze, 0, 1.9) == [[20], [20]]
    assert [(each.condition, each.variables) for each in gaze.trials] == [("c20", {"side": "20"})]


def test_a_variable_is_no_onset(read):
    with pytest.raises(AvsalError, match=r"does not say when frames began.*--start-message"):
        read(HEAD + block(1000, 10) + variable(3010, "video", "frames.mp4") + block(3020, 20), "e.asc")


@pytest.mark.parametrize(
    ("start", "stop"),
    [
        ("start frames.mp4", "stop frames.mp4"),
        ("VIDEO_START_frames.mp4", "VIDEO_END_frames.mp4"),
        ("frames_onset", "frames_offset"),
        ("MovieStart stimuli/Frames.AVI", "MovieEnd"),
        ("start frames", "start other"),
        ("frames.mp4", "cross.png"),
    ],
)
def test_a_video_that_is_stopped_early_gets_no_later_gaze(read, caplog, start, stop):
    notes = (0, "loading frames.mp4"), (100, "start my_frames.mp4"), (500, start), (700, "beep_off"), (1500, stop)
    gaze = read(HEAD + block(1000, 10, *notes, length=4000), "e.asc")
    assert (gaze.time[0], gaze.time[-1], gaze.trials[0].tracked) == approx((0, 0.98, 1))
    assert "gaze lasts about 1 s, but frames lasts 2 s" in caplog.text


def test_a_start_message_may_come_before_its_block(read):
    text = HEAD + "MSG 990 start frames.mp4\n" + block(1000, 10) + "MSG 3990 start other.mp4\n" + block(4000, 20)
    assert xs(read(text, "e.asc"), 1) == [[10]]
    assert xs(read(text, "e.asc", stimulus="other"), 1) == [[20]]


def test_messages_of_ones_own(read):
    text = HEAD + block(1000, 10, (100, "T 1"), (600, "T 2"))
    assert len(read(text, "e.asc", start_message="T 1", end_message="T 2")) == 25


def test_a_restart_and_a_change_of_eye_stay_in_the_trial(read):
    text = HEAD + block(1000, 10, (0, "GO"), length=600) + block(2000, 20, eye="RIGHT")
    assert xs(read(text, "e.asc", stimulus="GO"), 0.2, 0.8, 1.5) == [[10], [], [20]]
    assert xs(read(text, "e.asc", stimulus="GO", eye="right"), 0.2, 1.5) == [[], [20]]


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("e.asc", TWO_TRIALS, {"stimulus": "GO"}),
        ("g.csv", "observer,trial,time,duration,x,y\na,1,0,2,10,5\na,2,0,2,20,5", {}),
        ("g.csv", "observer,block,time,duration,x,y\na,A,0,2,10,5\na,B,0,2,20,5", {}),
        ("g.csv", "observer,time,x,y\n" + "".join(f"a,{i / 10},{x},5\n" for x in (10, 20) for i in range(20)), {}),
    ],
    ids=["messages", "trial column", "block column", "time restarts"],
)
def test_trials_are_pooled_only_if_something_says_so(read, caplog, name, text, options):
    with pytest.raises(AvsalError, match=r"has 2 trials.*--trial"):
        read(text, name, **options)
    assert xs(read(text, name, trial="2", **options), 1) == [[20]]
    assert "more than once" not in caplog.text
    assert xs(read(text, name, trial="all", **options), 1) == [[10, 20]]
    assert xs(read(text, f"frames.gaze.{name}", **options), 1) == [[10, 20]]
    assert "more than once" in caplog.text


def test_trials_that_follow_each_other_are_not_pooled(read):
    assert xs(read("observer,trial,time,duration,x,y\na,1,0,1,10,5\na,2,1,1,20,5"), 0.5, 1.5) == [[10], [20]]


STUDY = (
    "observer,trial,shown,sound,age,pupil,time,duration,x,y\n"
    "a,1,frames.mp4,on,31,3.5,0,1,10,5\na,1,frames.mp4,on,31,3.6,1,0.5,11,5\na,2,frames.mp4,off,31,3.7,0,2,20,5\n"
    "a,3,other.mp4,on,31,3.8,0,2,30,5\nb,1,frames.mp4,on,40,3.9,0,2,,\n"
)


def test_other_columns_are_kept_and_saved(read, tmp_path, video):
    gaze = read(STUDY, columns={"condition": "sound"})
    assert [(each.observer, each.label, each.condition, each.variables, each.tracked) for each in gaze.trials] == [
        ("a", "1", "on", {"age": "31"}, 0.75),
        ("a", "2", "off", {"age": "31"}, 1),
        ("b", "1", "on", {"age": "40"}, 0),
    ]
    table = gaze.to_frame()
    assert table[["x", "trial", "pupil"]].to_numpy().tolist() == [[10, "1", "3.5"], [20, "2", "3.7"], [11, "1", "3.6"]]
    gaze.save(tmp_path / "saved.csv")
    again = read_gaze(tmp_path / "saved.csv", video).to_frame()
    assert again[["x", "trial", "condition", "pupil"]].equals(table[["x", "trial", "condition", "pupil"]])


def test_conditions_are_one_however_they_are_typed_but_ids_are_not(read, caplog):
    gaze = read("observer,condition,time,duration,x,y\np,on,0,1,9,5\np,ON.,1,1,9,5\nP,on,0,2,9,5")
    assert [(each.observer, each.condition) for each in gaze.trials] == [("p", "on"), ("P", "on")]
    assert "'p', 'P' count as different people" in caplog.text


def test_a_data_viewer_sample_report(read):
    header = "RECORDING_SESSION_LABEL\tTRIAL_INDEX\tTIMESTAMP\tRIGHT_GAZE_X\tRIGHT_GAZE_Y\tLEFT_GAZE_X\tLEFT_GAZE_Y"
    rows = (
        f"s1\t{trial}\t{9000 * trial + 20 * i}\t{i + trial}\t5\t.\t.\t{'VIDEO_START' if i == 10 else '.'}\t{name}\n"
        for trial, name in ((1, "other.mp4"), (2, "frames.mp4"))
        for i in range(110)
    )
    gaze = read(f"{header}\tSAMPLE_MESSAGE\tfilm\n" + "".join(rows), "report.txt", screen=(320, 180))
    assert xs(gaze, 0, 1) == [[12], [62]]


def test_a_condition_is_found_by_its_value(read):
    assert read(STUDY, condition="OFF").x.tolist() == [20]


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("g.csv", STUDY, {"condition": "loud"}, "no condition 'loud'"),
        ("g.csv", STUDY.replace("sound", "condition"), {"condition": "loud"}, "no condition 'loud', but 'on', 'off'"),
        ("g.csv", STUDY, {"trial": "9"}, "no trial '9', but '1', '2'"),
        ("g.csv", STUDY, {"start_message": "GO"}, "no message 'GO'"),
        ("g.csv", STUDY, {"end_message": "GO"}, "no message 'GO'"),
        ("g.csv", STUDY.replace("frames", "third"), {}, "does not show 'frames', but 'third.mp4'"),
        ("g.csv", "a,b,time,x,y\nframes,u,0,5,6\nu,frames,0,5,6", {}, "'a', 'b' each hold.*--columns.stimulus"),
        ("e.asc", TWO_TRIALS, {"onset": 1000, "condition": "a"}, "no condition 'a'"),
        ("e.asc", TWO_TRIALS, {"onset": 1000, "columns": {"x": "a"}}, "no columns to name"),
        ("e.asc", TWO_TRIALS, {"onset": 1000, "eye": "right"}, "right eye"),
        ("e.asc", TWO_TRIALS, {"onset": 1000, "start_message": "GO"}, "give one of them"),
        ("e.asc", TWO_TRIALS + "MSG 1000 !V VFRAME 1 10 40 frames.mp4", {}, "--video-rect 10 40 WIDTH HEIGHT"),
        ("j.csv", 'stimulus,webgazer_data\nframes,"[{""x"":1,""y"":2,""t"":3}]"', {}, "jsPsych did not record where"),
        ("j.csv", "stimulus,webgazer_data\nframes,[{", {}, "line 2 does not hold"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_what_does_not_fit_is_refused(read, name, text, options, message):
    with pytest.raises(AvsalError, match=message):
        read(text, name, **options)


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [("validity", 1, 0), ("Validity", 0, 4), ("valid", "Valid", "Invalid"), ("TrackLoss", "FALSE", "TRUE"),
     ("blink", 0, 1), ("event", "fixation", "blink")],
)  # fmt: skip
def test_flags_of_lost_gaze(read, column, good, bad):
    gaze = read(f"time,x,y,{column}\n0,10,5,{good}\n1,20,5,{bad}")
    assert (gaze.x.tolist(), gaze.dropped["lost"], gaze.trials[0].tracked) == ([10], 1, 0.5)


def test_zero_is_a_look_if_the_origin_is_the_centre(read):
    assert read("time,duration,x,y\n0,2,0,0", origin="center", units="pixels").x.tolist() == [160]
    assert read("time,duration,x,y\n0,2,0.5,0.5", units="norm").at(1)[0].tolist() == [[240, 45]]


def test_other_rows_are_counted(read, caplog):
    text = "observer,sensor,time,x,y\na,ET,0,10,5\na,Mouse,0.5,99,9\na,ET,1,20,5\nTotal,ET,,30,10"
    gaze = read(text)
    assert (gaze.observers, xs(gaze, 0.7), gaze.dropped["not_gaze"]) == (("a",), [[10]], 2)
    assert "'Total'" in caplog.text


def test_samples_that_share_a_millisecond_give_one_point(read):
    text = HEAD + "START 0 LEFT\n" + "".join(f"{i // 2}\t{10 + i % 2}\t50\t9\n" for i in range(4000))
    gaze = read(text, "e.asc", onset=0)
    assert [len(points) for points in xs(gaze, 0, 0.04, 1.0007)] == [1, 1, 1]
    assert_allclose(gaze.duration, 0.0005)


def test_numbered_eyes_are_merged_but_not_told_apart(read):
    text = "observer,eye,time,duration,x,y\na,0,0,2,10,5\na,1,0,2,20,5"
    assert xs(read(text), 1) == [[15]]
    with pytest.raises(AvsalError, match="left eye"):
        read(text, eye="left")


def test_a_picture_before_the_video_does_not_stand_in_its_way(read):
    assert xs(read(HEAD + "MSG 900 cross.png\n" + block(1000, 10), "e.asc", onset="first"), 1) == [[10]]


def test_fixations_that_overlap_by_rounding_give_one_point(read):
    assert xs(read("observer,time,duration,x,y\na,0,1.002,10,5\na,1,1,20,5"), 1) == [[20]]


def test_rows_of_people_who_are_not_told_apart_all_count(read, caplog):
    assert xs(read("time,duration,x,y\n0,2,10,5\n0,2,20,5"), 1) == [[10, 20]]
    assert "several rows for one moment" in caplog.text


def test_an_observer_without_an_onset_is_named(read, tmp_path, caplog):
    (tmp_path / "onsets.csv").write_text("Participant;Video;Onset;End\na;frames.mp4;100;101,5\n")
    rows = "".join(f"{who},{99 + i / 10:.1f},{i + 2},5\n" for who in "ab" for i in range(50))
    gaze = read("observer,time,x,y\n" + rows, onsets=tmp_path / "onsets.csv")
    assert xs(gaze, 0, 1.4, 1.6) == [[12], [26], []]
    assert "for 'b', who are left out" in caplog.text


def test_gaze_options_need_gaze(drum_video, tmp_path, capsys):
    assert main(["overlay", str(drum_video), "-m", "center", "--trial", "2", "-o", str(tmp_path / "o.mp4")]) != 0
    assert "--trial says how to read gaze" in capsys.readouterr().err


def test_bids_messages_by_row_beside_another_sensor(tmp_path, video):
    def write(name, about, text):
        (tmp_path / f"sub-1_recording-{name}.json").write_text(json.dumps(about))
        (tmp_path / f"sub-1_recording-{name}.tsv.gz").write_bytes(gzip.compress(text.encode()))

    about = {"SampleCoordinateSystem": "gaze-on-screen", "SamplingFrequency": 50, "x_coordinate": {"Units": "pixel"}}
    samples = "".join(f"{5000 + 20 * i}\t{i + 2}\t30\n" for i in range(200))
    write("eye_physio", about | {"Columns": ["timestamp", "x_coordinate", "y_coordinate"]}, samples)
    write("eye_physioevents", {"Columns": ["onset", "message"], "OnsetSource": "n/a"}, "50\tGO\n")
    write("cardiac_physio", {"Columns": ["cardiac"]}, "1\n2\n")
    gaze = read_gaze(sorted(tmp_path.glob("*.gz")), video, stimulus="GO", screen=(320, 180))
    assert np.ravel(xs(gaze, 0, 1)).tolist() == [52, 102]
