import logging

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from avsal.core.errors import AvsalError
from avsal.gaze import Gaze, read_gaze

CLEAN = "observer,time,duration,x,y\nann,0.1,0.9,100.5,50\nann,1.0,0.8,200,90\nbo,0.2,1.5,30,170.25\n"
ROWS = [[0.1, 0.9, 100.5, 50], [0.2, 1.5, 30, 170.25], [1.0, 0.8, 200, 90]]
seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))


def rows(gaze):
    return np.column_stack([gaze.time, gaze.duration, gaze.x, gaze.y])


def table(header, *lines):
    return "\n".join([header, *(",".join(map(str, line)) for line in lines)])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffStudy 3\n\n" + CLEAN.upper().replace(",", ";").replace(".", ",").replace("\n", "\r\n;;;;\r\n"),
        "Subject ID\tStart [ms]\tEnd [ms]\tFix X\tFix Y\na\t100\t1000\t100.5\t50\na\t1000\t1800\t200\t90\n"
        "b\t200\t1700\t30\t170.25\n",
        "participant,onset,duration_ms,gaze_x,gaze_y\na,.1,900,100.5,50\na,1,800,200,90\nb,.2,1500,30,170.25\n",
        "observer,time_s,dur,x_px,y_px" + CLEAN[CLEAN.index("\n") :],
    ],
)
def test_fixation_tables(read, text):
    gaze = read(text)
    assert_allclose(rows(gaze), ROWS)
    assert list(gaze.observer) == [0, 1, 0]
    assert gaze.size == (320, 180)


def test_named_columns(read):
    columns = {"observer": "who", "time": "when", "duration": "for", "x": "POR X", "y": "POR Y"}
    text = CLEAN.replace("observer,time,duration,x,y", "Who,When,For,por_x,por_y")
    assert_allclose(rows(read(text, columns=columns)), ROWS)


def test_points_live_at_a_time(read):
    gaze = read(CLEAN)
    assert gaze.at(0)[0].shape == (0, 2)
    assert gaze.at(0.5)[0].tolist() == [[100.5, 50], [30, 170.25]]
    points, observers = gaze.at(1.0)
    assert points.tolist() == [[30, 170.25], [200, 90]]
    assert [gaze.observers[index] for index in observers] == ["bo", "ann"]


def test_samples_give_one_point_a_frame_and_none_in_a_gap(read):
    lines = [(who, i / 500, 10 + i / 5, "" if 500 <= i < 600 else 20) for who in "ab" for i in range(1000)]
    gaze = read(table("observer,time,x,y", *(line for line in lines if not 1.5 < line[1] < 1.7)))
    assert gaze.at(0.4)[0].tolist() == [[50, 20]] * 2
    assert [len(gaze.at(time)[0]) for time in (0.96, 1.08, 1.4, 1.6)] == [2, 0, 2, 0]
    assert gaze.dropped["lost"] == 200


def test_off_picture_rows_are_counted_not_clamped(read):
    gaze = read(CLEAN + "bo,1.7,0.1,320,10\nbo,1.8,0.1,-0.5,10\nbo,1.9,0.1,NaN,10\n")
    assert_allclose(rows(gaze), ROWS)
    assert gaze.dropped == {"lost": 1, "off_picture": 2, "outside_video": 0}


def test_two_eyes(read):
    text = table("time,left_x,left_y,right_x,right_y", (0, 10, 20, 30, 40), (1, "", "", 50, 60))
    assert rows(read(text))[:, 2:].tolist() == [[20, 30], [50, 60]]
    assert rows(read(text, eye="left"))[:, 2:].tolist() == [[10, 20]]


@pytest.mark.parametrize(
    ("position", "options"),
    [
        ((320, 330), {"screen": (1280, 1024), "placement": "fit"}),
        ((560, 466.5), {"screen": (1280, 1024), "placement": "center"}),
        ((320, 1024 * 44.5 / 180), {"screen": (1280, 1024), "placement": "stretch"}),
        ((260, 139), {"video_rect": (100, 50, 640, 360)}),
        ((0.25, 44.5 / 180), {"units": "fraction"}),
        ((80, 135.5), {"origin": "bottom-left"}),
        ((-80, 45.5), {"origin": "center", "screen": (1280, 1024), "placement": "center"}),
    ],
)
def test_geometry(read, position, options):
    assert_allclose(read(table("time,duration,x,y", (0, 2, *position)), **options).at(1)[0], [[80, 44.5]])


def test_clocks(read):
    text = table("observer,time,x,y", *(("a", 7000 + 40 * i, i + 2, 9) for i in range(50)))
    assert read(text, time_unit="ms", onset=7400).at(0.04)[0].tolist() == [[13, 9]]
    assert read(text, time_unit="ms", onset="first").at(0.04)[0].tolist() == [[3, 9]]
    for first in (0, 1):
        frames = table("frame,x,y", *((first + i, i + 2, 9) for i in range(50)))
        assert read(frames).at(0.08)[0].tolist() == [[4, 9]]


def test_a_stimulus_column_picks_rows(read):
    text = table("video,time,duration,x,y", ("other.mp4", 0, 2, 5, 5), ("clips/Frames.mp4", 0, 2, 7, 7))
    assert read(text).x.tolist() == [7]
    assert read(text, stimulus="other").x.tolist() == [5]


def test_a_file_for_each_observer(tmp_path, video, caplog):
    for name, clip, x in (("ann", "frames", 5), ("bo", "frames", 7), ("cy", "other", 9)):
        (tmp_path / f"{name}.csv").write_text(table("clip,time,duration,x,y", (clip, 0, 2, x, 5)))
    with caplog.at_level(logging.WARNING):
        gaze = read_gaze(sorted(tmp_path.iterdir()), video)
    assert (gaze.observers, gaze.x.tolist()) == (("ann", "bo"), [5, 7])
    assert "cy.csv: does not show 'frames', but 'other'" in caplog.text


@pytest.mark.parametrize(
    ("text", "options", "remedy"),
    [
        (table("time,x,y", *((4 * i, 9, 9) for i in range(99))), {}, "--time-unit"),
        (table("time,duration,x,y", (0, 200, 9, 9), (250, 300, 9, 9)), {}, "--time-unit"),
        (table("time,duration,x,y", *((4 * i, 4, 9, 9) for i in range(500))), {}, "barely overlap"),
        (table("observer,time,duration,x,y", (1, 0, 200, 9, 9), (1, 0.25, 300, 9, 9)), {}, "duration_ms"),
        (table("time,duration,x,y", (900, 1, 9, 9)), {}, "barely overlap; give --onset"),
        (table("time,duration,x,y", (0, 2, 0.4, 0.6)), {}, "--units fraction"),
        (table("time,duration,x,y", (0, 2, 900, 500)), {}, "--screen WIDTH HEIGHT"),
        (table("time,duration,x,y", (0, 2, 900, 500)), {"screen": (1920, 1080)}, "--placement"),
        (table("time,duration,x,y", (0, -2, 9, 9)), {}, "line 2 ends before it starts"),
        (table("time,x,y", (0, 9, 9), (1, 9, 9), (0, 9, 9)), {}, "backwards at line 4.*--columns.observer"),
        (table("time,x,y", (0, "", ""), (1, "", "")), {}, "no row is usable .2 lost"),
        ("time,x,y\n", {}, "no rows"),
        ("time,x,height\n0,1,2", {}, "line 1 has no column y.*--columns.y"),
        (CLEAN, {"columns": {"x": "POR"}}, "no column 'POR'"),
        (CLEAN, {"eye": "left"}, "no separate data for the left eye"),
        (CLEAN, {"stimulus": "a"}, "names no stimulus"),
    ],
)
def test_doubts_name_the_option_that_settles_them(read, text, options, remedy):
    with pytest.raises(AvsalError, match=rf"gaze\.csv: .*{remedy}"):
        read(text, **options)


@pytest.mark.parametrize("options", [{"eye": "third"}, {"screen": (0, 9)}, {"onset": "now"}, {"columns": {"z": "z"}}])
def test_bad_options(read, options):
    with pytest.raises(AvsalError, match=r"cannot be|has no role"):
        read(CLEAN, **options)


fixations = st.lists(
    st.tuples(st.sampled_from("abc"), st.floats(0, 2), st.floats(0.01, 2), st.floats(2, 319), st.floats(2, 179)),
    min_size=1,
    max_size=30,
)


@settings(seeded, max_examples=25)
@given(fixations, st.sampled_from([",.", ";,", "\t.", ";."]))
def test_saving_and_reading_changes_nothing(tmp_path, lines, marks):
    gaze = Gaze(*map(np.array, zip(*lines, strict=True)))
    gaze.save(tmp_path / "g.csv")
    (tmp_path / "g.csv").write_text((tmp_path / "g.csv").read_text().translate(str.maketrans(",.", marks)))
    again = read_gaze(tmp_path / "g.csv")
    assert_allclose(np.sort(rows(again), axis=0), np.sort(rows(gaze), axis=0), atol=1e-6)
    assert sorted(again.observers) == sorted(gaze.observers)


@seeded
@given(fixations, st.floats(-1, 5))
def test_at_agrees_with_a_full_search(lines, time):
    points, _ = Gaze(*map(np.array, zip(*lines, strict=True))).at(time)
    live = [[x, y] for _, start, duration, x, y in lines if start <= time + 1e-3 < start + duration]
    assert sorted(points.tolist()) == sorted(live)
