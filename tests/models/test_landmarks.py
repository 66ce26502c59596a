import pickle

import numpy as np
import pytest
import videos
from pytest import approx

import avsal

FRAMES = videos.still(5, height=180, width=320)
HEADER = "time,face,left,top,right,bottom,speaking,eyes_x,eyes_y,mouth_x,mouth_y\n"


def test_eyes_and_mouth_are_found_and_a_row_still_unpacks_to_seven():
    (row,) = avsal.speakers(videos.portrait())
    assert row.landmarks == approx((265, 192, 265, 272), abs=15)
    assert len(row) == 7 and pickle.loads(pickle.dumps(row)).landmarks == row.landmarks


def test_given_landmarks_come_back_and_gaps_get_the_usual_places(tmp_path):
    rows = (f"{i / 25},a,50,50,110,150,0,70,70,90,140\n{i / 25},b,200,50,260,150,1,,,,\n" for i in range(5))
    (tmp_path / "faces.csv").write_text(HEADER + "".join(rows))
    saved = avsal.speakers(FRAMES, fps=25, faces=tmp_path / "faces.csv").save(tmp_path / "again.csv")
    landmarks = np.loadtxt(saved, delimiter=",", skiprows=1, usecols=range(7, 11))
    assert landmarks[:2].tolist() == [[70, 70, 90, 140], [230, 88, 230, 125]]


@pytest.mark.parametrize(("cells", "cause"), [("70,,90,140", "only one of"), ("170,70,190,140", "outside their boxes")])
def test_bad_landmarks_are_refused(tmp_path, cells, cause):
    (tmp_path / "faces.csv").write_text(f"{HEADER}0,a,50,50,110,150,0,{cells}\n")
    with pytest.raises(avsal.AvsalError, match=cause):
        avsal.speakers(FRAMES, fps=25, faces=tmp_path / "faces.csv")
