import cv2
import numpy as np
import pytest
import videos
from pytest import approx

import avsal


def test_heat_and_gaze_land_where_and_when_they_belong(tmp_path):
    frames, maps = np.full((4, 360, 640, 3), 60, np.uint8), np.zeros((4, 9, 16))
    maps[:, 2, 3] = 1
    gaze = avsal.Gaze(["a"], [0.08], [0.04], [500], [250])
    _, drawn = videos.decoded(avsal.overlay(frames, tmp_path / "a.mp4", maps=maps, gaze=gaze, fps=25))
    assert drawn[0, 100, 140, 0] > 170 and drawn[0, 300, 300] == approx(60, abs=3)
    assert (drawn[:, 250, 500, 1] > 200).tolist() == [False, False, True, False]


def test_a_wrong_number_of_maps_leaves_no_output(drum_video, tmp_path):
    with pytest.raises(avsal.AvsalError, match="has 70 maps for the 75 frames"):
        avsal.overlay(drum_video, tmp_path / "a.mp4", maps=np.ones((70, 9, 16)))
    assert not list(tmp_path.iterdir())


def test_one_groups_gaze_is_heated_on_one_frame(tmp_path):
    frames = np.full((4, 360, 640, 3), (20, 40, 160), np.uint8)
    gaze = avsal.Gaze(["a", "b", "a"], [0, 0, 0.08], [0.08, 0.16, 0.08], [100, 300, 500], [200] * 3)
    (tmp_path / "groups.csv").write_text("observer,group\na,one\nb,two\n")

    def heated(**options):
        picture = cv2.imread(avsal.overlay(frames, tmp_path / "a.png", gaze=gaze, heat="gaze", fps=25, **options))
        assert picture[20, 20].tolist() == approx([160, 40, 20], abs=3)
        return (picture[210, [100, 300, 500], 2] > 120).tolist()

    assert heated() == [True, True, False]
    assert heated(at=0.11, groups=tmp_path / "groups.csv", group="One") == [False, False, True]
    assert heated(blur="2px") == [False] * 3


def test_a_still_has_its_own_frames_map(tmp_path):
    frames, maps = np.zeros((4, 90, 160, 3), np.uint8), np.eye(4)[:, None].repeat(4, 1)
    picture = cv2.imread(avsal.overlay(frames, tmp_path / "a.png", maps=maps, at=0.09, fps=25))
    assert (picture[45, 20::40, 2] > 120).tolist() == [False, False, True, False]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.mp4", {"at": 1}, "picks one frame"),
        ("a.png", {"at": 9}, "under 3"),
        ("a.png", {"heat": "gaze"}, "add --gaze"),
        ("a.png", {"blur": "9px"}, "only --heat gaze"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(drum_video, tmp_path, name, options, cause):
    with pytest.raises(avsal.AvsalError, match=cause):
        avsal.overlay(drum_video, tmp_path / name, **options)


def test_the_frame_of_a_still_may_be_given_in_minutes_and_seconds(tmp_path):
    frames = np.array([videos.texture(at // 61) for at in range(63)])
    for name, at in (("early", 1), ("seconds", 61), ("minutes", "1:01")):
        avsal.overlay(frames, tmp_path / f"{name}.png", "center", fps=1, at=at)
    early, seconds, minutes = ((tmp_path / f"{name}.png").read_bytes() for name in ("early", "seconds", "minutes"))
    assert minutes == seconds != early


def test_gaze_may_be_given_as_a_file(drum_video, tmp_path):
    table = tmp_path / "gaze.csv"
    table.write_text("observer,time,duration,x,y\na,0,1,40,45\n")
    by_path, by_value = (
        avsal.overlay(drum_video, tmp_path / f"{number}.png", gaze=gaze, heat="gaze").read_bytes()
        for number, gaze in enumerate((str(table), avsal.read_gaze(table, drum_video)))
    )
    assert by_path == by_value


def test_areas_and_people_are_outlined_where_and_when_they_are(tmp_path):
    frames = np.full((10, 360, 640, 3), 60, np.uint8)
    (tmp_path / "areas.csv").write_text("area,time,end,shape,left,top,right,bottom\ntoy,0,0.5,ellipse,100,100,300,200")
    faces = [f"{frame / 10},0,400,100,500,250,0" for frame in range(5, 10)]
    (tmp_path / "faces.csv").write_text("\n".join(["time,face,left,top,right,bottom,speaking", *faces]))
    (tmp_path / "people.csv").write_text("person,name\n0,Zoë", "utf-8")
    tables = {name: tmp_path / f"{name}.csv" for name in ("areas", "faces", "people")}

    def is_drawn(at):
        picture = cv2.imread(avsal.overlay(frames, tmp_path / "a.png", "center", opacity=0, fps=10, at=at, **tables))
        places = [(100, 150), (100, 100), (400, 180), (410, 90)]  # the ellipse, its box, the face and its name
        return [picture[y - 2 : y + 2, x - 2 : x + 2].max() > 120 for x, y in places]

    assert is_drawn(0.4) == [True, False, False, False]
    assert is_drawn(0.5) == [False, False, True, True]
