"""Exports and design tables as people save or type them."""

import gzip
import json

import pytest
from pandas.errors import ParserError

from avsal.gaze import read_gaze
from avsal.gaze.design_table import read_design_table

SAMPLES = "".join(f"{5000 + 20 * index}\t100\t50\n" for index in range(100))


@pytest.fixture
def bids_run(tmp_path):
    for number, eye in enumerate(("left", "right"), 1):
        about = {
            "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
            "SampleCoordinateSystem": "gaze-on-screen",
            "RecordedEye": eye,
            "SamplingFrequency": 50,
            "x_coordinate": {"Units": "pixel"},
        }
        stem = f"sub-1_recording-eye{number}_physio"
        (tmp_path / f"{stem}.json").write_text(json.dumps(about))
        (tmp_path / f"{stem}.tsv.gz").write_bytes(gzip.compress(SAMPLES.encode()))
    return tmp_path / f"{stem}.tsv.gz"


@pytest.mark.parametrize("header", ["ONSET\tDURATION\tTRIAL_TYPE\tSTIM_FILE", "Onset\tDuration\tTrial type\tStim file"])
def test_bids_events_are_read_however_their_columns_are_spelt(bids_run, video, header):
    bids_run.with_name("sub-1_events.tsv").write_text(f"{header}\n0\t0\tmuted\tframes.mp4\n0.5\t0\tbeep\tn/a\n")
    (trial,) = read_gaze(bids_run, video, screen=(320, 180)).trials
    assert (trial.condition, trial.shown) == ("muted", (0, 2))


def test_the_eye_that_is_not_asked_for_is_counted(bids_run, read):
    gaze = read_gaze(bids_run, eye="right")
    assert (len(gaze), gaze.dropped["other_eye"]) == (100, 100)
    gaze = read("EFIX L 100 599 500 10 20 9\nEFIX R 102 599 498 12 22 9\n", "e.asc", on=None, eye="right")
    assert (len(gaze), gaze.dropped["other_eye"]) == (1, 1)


def test_imotions_names_its_respondent_in_quotes_too(read):
    rows = [["#Respondent Name", "Ann Lee"], ["Timestamp", "SlideEvent", "Gaze X", "Gaze Y"]]
    rows += [[20 * index, "", 100, 50] for index in range(5)]
    text = "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)
    assert read(text, on=None).observers == ("Ann Lee",)


@pytest.mark.parametrize(("value", "observer"), [("-1", "ann"), ("UNDEFINED", "ann"), ("7", "7")])
def test_a_trial_variable_that_was_never_set_names_no_one(read, value, observer):
    text = f"MSG 0 TRIALID 1\nEFIX L 100 599 500 10 20 9\nMSG 600 !V TRIAL_VAR SUBJECT_ID {value}\n"
    assert read(text, "ann.asc", on=None).observers == (observer,)


@pytest.mark.parametrize(("name", "observer"), [("frames.gaze.ann.csv", "ann"), ("gaze.csv", "9f3c")])
def test_the_person_in_a_file_name_goes_before_neons_recording_id(read, name, observer):
    axes = ",".join(f"gaze position on surface {axis} [normalized]" for axis in "xy")
    text = f"recording id,timestamp [ns],{axes}\n9f3c,0,0.5,0.5\n9f3c,5000000,0.5,0.5\n"
    assert read(text, name, on=None).observers == (observer,)


@pytest.mark.parametrize(("second_row", "end"), [("ANN,other,1.5", 1), ("ANN,frames,1.5", 2)])
def test_onsets_of_one_observer_may_be_spelt_in_two_ways_unless_both_saw_one_video(read, tmp_path, second_row, end):
    (tmp_path / "onsets.csv").write_text(f"observer,video,onset\nann,frames,0.5\n{second_row}\n")
    gaze = read("observer,time,duration,x,y\nann,0.5,2,90,50\n", onsets=tmp_path / "onsets.csv")
    assert gaze.trials[0].shown == pytest.approx((0, end))


def test_a_carried_column_with_both_decimal_marks_stays_as_written(tmp_path):
    (tmp_path / "groups.csv").write_text("observer;income\nann;21,5\nbob;1.200\n")
    assert read_design_table(tmp_path / "groups.csv", ["observer"])["income"].tolist() == ["21,5", "1.200"]


def test_windows_text_is_read_however_many_accents_it_has(tmp_path):
    rows = "".join(f"É,{index / 10},10,20\n" for index in range(50))
    (tmp_path / "gaze.csv").write_bytes(f"observer,time,x,y\n{rows}".encode("cp1252"))
    assert read_gaze(tmp_path / "gaze.csv").observers == ("É",)


@pytest.mark.parametrize(
    ("name", "reader"),
    [("gaze.mat", "scipy.io.loadmat"), ("gaze.xlsx", "zipfile.ZipFile"), ("g.csv", "pandas.read_csv")],
)
def test_a_lack_of_memory_is_not_blamed_on_the_file(read, monkeypatch, name, reader):
    def fail(*_, **__):
        raise ParserError("Error tokenizing data. C error: out of memory")

    monkeypatch.setattr(reader, fail)
    with pytest.raises(MemoryError):
        read("time,x,y\n0,1,2\n", name)


@pytest.mark.parametrize(("cell", "time", "more"), [("{}", "{}", []), ('"{}"', "{}", []), ("{}", "{}.0", ["checked"])])
def test_smi_messages_survive_a_spreadsheet(read, cell, time, more):
    header = ["Time", "Type", "L Raw X [px]", "L POR X [px]", "L POR Y [px]", *more]
    rows = [[time.format(1_000_000 + 20_000 * index), "SMP", 1, 100 + index, 50, *more] for index in range(150)]
    rows.insert(50, [time.format(2_000_000), "MSG", "# Message: frames.avi", "", "", *more])
    text = "".join("\t".join(map(cell.format, row)) + "\n" for row in [header, *rows])
    assert read(text, "smi.txt", screen=(320, 180)).at(0)[0].tolist() == [[150, 50]]
