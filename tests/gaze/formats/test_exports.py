"""What each format says of lost gaze, of looks beside the video, and of when and where the video was shown."""

import csv
import gzip
import io
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from avsal.core.errors import AvsalError
from avsal.gaze import read_gaze

STRETCH = {"placement": "stretch"}
SCREEN = {"screen": (320, 180)}


def table(header, rows):
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([header.split(","), *rows])
    return file.getvalue()


def second(on, beside, lost):
    """The milliseconds and cells of 50 samples: 30 on the picture, 10 beside it, 5 lost, and 5 on it again."""
    return [(20 * i, *cells) for i, cells in enumerate([on] * 30 + [beside] * 10 + [lost] * 5 + [on] * 5)]


def tobii(position, on, beside, scale=("Valid", "Invalid")):
    good, bad = scale
    header = f"Recording timestamp,Event,Presented Media name,Gaze point X{position},Gaze point Y{position}"
    samples = second((*on, good, good), (*beside, good, bad), ("", "", bad, bad))
    rows = [(0, "VideoStimulusStart"), *((ms, "", "frames.mp4", *cells) for ms, *cells in samples)]
    rows += [(1000, "VideoStimulusEnd"), (1020, "", "", *on, good, good)]
    return table(f"{header},Validity left,Validity right", rows)


def gazepoint():
    samples = second((0.25, 0.5, 1), (1.2, 0.5, 1), (0.25, 0.5, 0))
    return table("MEDIA_NAME,TIME,BPOGX,BPOGY,BPOGV", [("frames", ms / 1000, *cells) for ms, *cells in samples])


def begaze():
    eyes = ",".join(f"Point of Regard {eye} {axis} [px]" for eye in ("Right", "Left") for axis in "XY")
    header = f"Trial,Stimulus,Participant,Category Group,RecordingTime [ms],Category Right,Category Left,{eyes}"
    samples = second(
        ("Fixation", "Fixation", 78, 90, 82, 90), ("Saccade", "-", 400, 90, 0, 0), ("Blink", "Blink", 9, 8, 9, 8)
    )
    rows = [("Information", 7000, "Separator", "Separator", *"----"), *(("Eye", 7000 + ms, *c) for ms, *c in samples)]
    return table(header, [("Trial001", "frames.mp4", "p1", *row) for row in rows])


def gorilla():
    header = "Participant Private ID,Trial Number,Type,Elapsed,Predicted Gaze X Normalised,Predicted Gaze Y Normalised"
    rows = [("zone", 0, "", ""), *(("prediction", *row) for row in second((0.25, 0.5), (0.25, 1.5), (0, 0)))]
    return table(header, [(7, 1, *row) for row in rows])


def jspsych(box=(0, 0, 320, 180), **columns):
    samples = [{"t": ms, "x": x, "y": 90} for ms, x in second([80], [400], [None]) if x]
    targets = {"#video": dict(zip(("x", "y", "width", "height"), box, strict=True))}
    rows = [("", "", "", *(cells[0] for cells in columns.values()))]
    rows += [("frames.mp4", json.dumps(samples), json.dumps(targets), *(cells[1] for cells in columns.values()))]
    return table(",".join(["stimulus,webgazer_data,webgazer_targets", *columns]), rows)


def sample_report():
    header = "RECORDING_SESSION_LABEL,TRIAL_INDEX,TIMESTAMP,LEFT_GAZE_X,LEFT_GAZE_Y,VIDEO_FRAME_INDEX,VIDEO_NAME"
    rows = [(5000 + ms, *cells, ms // 40 + 1, "frames.xvd") for ms, *cells in second((80, 90), (400, 90), "..")]
    return table(header, [("s", 1, *row) for row in [(4980, 9, 8, ".", "."), *rows, (6000, 9, 8, ".", ".")]])


def eyelink():
    samples = "".join(f"{ms}\t{x}\t{y}\t9\t...\n" for ms, x, y in [*second((80, 90), (400, 90), ".."), (1020, 9, 8)])
    return f"** CONVERTED FROM a\nMSG 0 start frames.mp4\nSTART 0 LEFT SAMPLES\n{samples}MSG 1000 stop frames.mp4\n"


STOPPED_EARLY = {
    "Pro Lab": (tobii("", (80, 90), (400, 90)), SCREEN, 53),
    "Studio's scale": (tobii("", (80, 90), (400, 90), scale=(0, 4)), SCREEN, 53),
    "media fractions": (tobii(" (MCSnorm)", (0.25, 0.5), ("", "")), {}, 53),
    "Gazepoint": (gazepoint(), STRETCH, 50),
    "BeGaze": (begaze(), SCREEN, 51),
    "Gorilla": (gorilla(), STRETCH | {"onset": 0}, 51),
    "jsPsych's clock": (jspsych(time_elapsed=(4000, 5000)), {}, 45),
    "jsPsych's response": (jspsych(rt=("null", 981)), {}, 45),
    "sample report": (sample_report(), SCREEN, 52),
    "EyeLink": (eyelink(), SCREEN, 51),
}


@pytest.mark.parametrize("name", STOPPED_EARLY)
def test_shares_are_of_the_time_shown_and_rows_add_up(read, name):
    text, options, row_count = STOPPED_EARLY[name]
    gaze = read(text, **options)
    (trial,) = gaze.trials
    assert (*trial.shown, trial.tracked, trial.picture_share) == approx((0, 1, 0.9, 7 / 9), abs=0.011)
    assert_allclose(gaze.at(0.3)[0], [[80, 90]])
    assert (len(gaze), gaze.dropped["off_picture"], len(gaze) + sum(gaze.dropped.values())) == (35, 10, row_count)


@pytest.mark.parametrize("paired", [False, True])
def test_the_tobii_sdk(read, paired):
    def point(x, y, valid):
        return (str((x, y)), valid) if paired else (x, y, valid)

    columns = ("on_display_area",) if paired else ("on_display_area_x", "on_display_area_y")
    names = [f"{eye}_gaze_point_{column}" for eye in ("left", "right") for column in (*columns, "validity")]
    lost = point(float("nan"), float("nan"), 0)
    samples = second(point(0.2, 0.5, 1) + point(0.3, 0.5, 1), lost + point(-0.1, 0.5, 1), lost + point(0.9, 0.8, 0))
    text = table(",".join(["system_time_stamp", *names]), [(10**9 + 1000 * ms, *cells) for ms, *cells in samples])
    gaze = read(text, onset="first", **STRETCH)
    assert_allclose(gaze.at(0.3)[0], [[80, 90]])
    assert (gaze.trials[0].tracked, gaze.trials[0].picture_share) == approx((0.45, 7 / 9))


def test_neon_looks_beside_its_surface(read):
    position = "gaze position on surface {} [normalized]"
    header = f"timestamp [ns],gaze detected on surface,{position.format('x')},{position.format('y')}"
    samples = second((True, 0.25, 0.5), (False, 1.2, 0.5), (False, "", ""))
    gaze = read(table(header, [(ms * 10**6, *cells) for ms, *cells in samples]), onset=0, **STRETCH)
    assert (gaze.dropped["lost"], gaze.dropped["off_picture"]) == (5, 10)


def test_the_rows_of_other_trials_and_of_the_other_eye_are_counted(read):
    rows = [(video, eye, time, 1, 9, 8) for video in ("frames", "b") for time in (0, 1, 7) for eye in "LR"]
    for options in ({}, {"eye": "left"}):
        gaze = read(table("video,eye,time,duration,x,y", rows), **options)
        assert (len(gaze), gaze.dropped) == (
            2,
            {"lost": 0, "off_picture": 0, "outside_video": 1, "other_eye": 3, "other_trials": 6},
        )


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("TIME,BPOGX,BPOGY,BPOGV", (0.5, 0.4, 0), STRETCH | {"onset": 0}),
        ("time,x,y,valid", (9, 8, 0), {}),
        ("time,x,y,validity", (9, 8, 0), {"valid": "1"}),
        ("time,x,y,validity", (9, 8, 4), {}),
        ("time,x,y,validity", ("", "", 0), {}),
    ],
)
def test_a_file_that_is_invalid_throughout(read, header, row, options):
    with pytest.raises(AvsalError, match=r"no row is usable \(10 lost"):
        read(table(header, [(i / 5, *row) for i in range(10)]), **options)


@pytest.mark.parametrize(
    ("column", "values", "good", "kept"),
    [("validity", "0000", "0,1", 4), ("Validity", "0001", "0,1", 4), ("valid", "2210", "1 2", 3),
     ("valid", ("ok", "OK", "poor", "ok"), "ok", 3)],
)  # fmt: skip
def test_a_doubtful_scale_of_validity_is_asked_about(read, column, values, good, kept):
    text = table(f"time,x,y,{column}", [(i / 2, 9, 8, value) for i, value in enumerate(values)])
    with pytest.raises(AvsalError, match=rf"'{column}' holds .*--valid"):
        read(text)
    assert len(read(text, valid=good)) == kept


def fixation_report(frame_at, names=True):
    """Fixations of 230 ms whose x is a tenth of their start. `frame_at` gives the frame at a time, from 0."""

    def shown(time):
        return (frame_at(time) + 1, "frames.mp4" * names) if 0 <= frame_at(time) < 50 else (".", ".")

    header = "RECORDING_SESSION_LABEL,TRIAL_INDEX,CURRENT_FIX_START,CURRENT_FIX_END,CURRENT_FIX_X,CURRENT_FIX_Y"
    header += ",VIDEO_FRAME_INDEX_START,VIDEO_NAME_START,VIDEO_FRAME_INDEX_END,VIDEO_NAME_END"
    rows = [("s", 1, at, at + 230, at / 10, 90, *shown(at), *shown(at + 229)) for at in range(0, 3200, 251)]
    return table(header if names else header.replace("VIDEO_NAME", "EMPTY"), rows)


@pytest.mark.parametrize("names", [True, False])
def test_data_viewers_frames_give_the_onset(read, names):
    text = fixation_report(lambda time: (time - 613) // 40, names)
    gaze = read(text, **SCREEN)
    assert_allclose(gaze.time, (gaze.x * 10 - 613) / 1000, atol=0.004)
    assert gaze.trials[0].shown == approx((0, 2))
    with pytest.raises(AvsalError, match="--screen"):
        read(text)


def test_gaze_follows_the_frames_of_a_video_that_stalled(read):
    gaze = read(fixation_report(lambda time: (time - 300 - np.clip(time - 1100, 0, 400)) // 40), **SCREEN)
    starts = dict(zip(np.round(gaze.x * 10), gaze.time, strict=True))
    assert [starts[time] for time in (502, 1004, 1757, 2510)] == approx([0.202, 0.704, 1.057, 1.81], abs=0.04)
    assert gaze.trials[0].shown == approx((0, 2), abs=0.04)


def test_a_fixation_report_without_frames_does_not_say_when_the_video_began(read):
    with pytest.raises(AvsalError, match="--onset"):
        read(fixation_report(lambda time: -1), **SCREEN)


@pytest.mark.parametrize("size", [(300, 150), (640, 320), (640, 150)])
def test_the_box_of_a_video_that_had_not_loaded(read, size):
    with pytest.raises(AvsalError, match=r"before it had loaded.*--video-rect"):
        read(jspsych((0, 0, *size)))
    assert read(jspsych((0, 0, *size)), video_rect=(0, 0, 320, 180)).at(0.3)[0].tolist() == [[80, 90]]


def test_a_video_keeps_its_shape_within_its_box(read):
    assert read(jspsych((0, 0, 320, 240))).at(0.3)[0].tolist() == [[80, 60]]


def test_gorillas_calibration_is_no_trial(tmp_path, video, caplog):
    (tmp_path / "collection.csv").write_text(gorilla())
    (tmp_path / "calibration.csv").write_text(gorilla().replace("prediction", "accuracy"))
    assert len(read_gaze(tmp_path, video, onset=0, **STRETCH).trials) == 1
    assert "calibration.csv: has no rows of gaze" in caplog.text


@pytest.mark.parametrize(("start_time", "x"), [(0, 52), (-0.5, 77), (900000, 52), (900, 52), (77, None)])
def test_bids_start_time(tmp_path, video, start_time, x):
    about = {"Columns": ["timestamp", "x_coordinate", "y_coordinate"], "StartTime": start_time}
    about |= {"SampleCoordinateSystem": "gaze-on-screen", "timestamp": {"Units": "ms"}, "x_coordinate": {"Units": "px"}}
    (tmp_path / "sub-1_physio.json").write_text(json.dumps(about))
    (tmp_path / "sub-1_events.tsv").write_text("onset\tduration\tstim_file\n1\t2\tframes.mp4\n")
    samples = "".join(f"{900000 + 20 * i}\t{i + 2}\t30\n" for i in range(200))
    (tmp_path / "sub-1_physio.tsv.gz").write_bytes(gzip.compress(samples.encode()))
    if x is None:
        with pytest.raises(AvsalError, match="StartTime of 77"):
            read_gaze(tmp_path, video, **SCREEN)
    else:
        assert read_gaze(tmp_path, video, **SCREEN).at(0)[0].tolist() == [[x, 30]]


@pytest.mark.parametrize("eyes", ["LL", "LR"])
def test_merged_rows_give_the_mean_of_a_column_that_changes(read, eyes):
    rows = [("a", eyes[0], 0, 1, 9, 8, 3, "u"), ("a", eyes[1], 0, 1, 9, 8, 4.5, "v"), ("a", "L", 1, 1, 9, 8, 5, "w")]
    gaze = read(table("observer,eye,time,duration,x,y,pupil,word", rows))
    assert (gaze.columns["pupil"].tolist(), gaze.columns["word"].tolist()) == ([3.75, 5], ["u", "w"])


def test_times_that_a_spreadsheet_gave_thousands_points(read):
    with pytest.raises(AvsalError, match="thousands separators"):
        read(begaze().replace("Eye,7", "Eye,7."), **SCREEN)
    with pytest.raises(AvsalError, match="thousands separators"):
        read(jspsych(time_elapsed=("4.000", "5.000")))
