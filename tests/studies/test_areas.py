"""Areas of every shape, nested ones, and EyeLink's files."""

import shutil

import cv2
import numpy as np
import pytest
from pytest import approx

import avsal
from avsal.core.context import Context
from avsal.experiments.areas import read_areas
from avsal.experiments.outlines import INSIDE, Outlines
from avsal.gaze import Reading

BOX = "left,top,right,bottom"
X, Y = np.random.default_rng(0).uniform(0, 200, (2, 2000)).astype(np.float32)


def distances(tmp_path, table, time=0.0):
    (tmp_path / "a.csv").write_text(table)
    outlines = Outlines.of(read_areas(tmp_path / "a.csv", Context()), np.array([time]))
    return outlines.distances(np.zeros(len(X), np.int32), X, Y, 20.0)


def test_an_ellipse_is_the_one_that_fills_its_box(tmp_path):
    found = distances(tmp_path, f"area,time,shape,{BOX}\na,0,Ellipse,20,60,180,140")
    radius = np.hypot((X - 100) / 80, (Y - 100) / 40)
    is_clear = np.abs(radius - 1) > 0.001
    assert ((found == INSIDE) == (radius < 1))[is_clear].all()


def test_a_hollow_polygon_moves_and_has_opencvs_distances(tmp_path):
    corners = np.array([(20, 20), (150, 30), (60, 80), (140, 160), (10, 150)], np.float32)
    rows = [f"a,{time},{' '.join(map(str, (corners + 20 * time).ravel()))}" for time in (0, 2)]
    found = distances(tmp_path, "\n".join(["area,time,points", *rows]), time=0.5)
    outside = -np.array([cv2.pointPolygonTest(corners + 10, (x, y), True) for x, y in zip(X, Y, strict=True)])
    assert found == approx(np.select([outside < 0, outside <= 20], [INSIDE, outside], np.inf), abs=1e-3)


def test_a_shape_rests_until_one_with_other_corners_takes_over(tmp_path):
    triangle = "area,time,points\na,0,0 0 90 0 0 90"
    assert (
        distances(tmp_path, f"{triangle}\na,2,99 99 199 99 199 199 99 199", 1.9) == distances(tmp_path, triangle)
    ).all()


@pytest.mark.parametrize(
    ("place", "name", "dwells"),
    [("120,50", "inner", [1, 1, 0]), ("50,50", "outer", [1, 0, 0]), ("160,50", "beside", [0, 0, 1]),
     ("120,15", "inner", [1, 1, 0])],
    ids=["nested", "outer only", "shared edge", "within the margin"],
)  # fmt: skip
def test_a_look_counts_for_the_outer_area_too(run, place, name, dwells):
    areas = f"area,time,{BOX}\nouter,0,20,20,160,160\ninner,0,100,20,140,60\nbeside,0,160,20,300,160"
    result = run(gaze=f"observer,time,duration,x,y\np1,0,4,{place}", areas=areas, margin=10)
    assert result.fixations["area"].tolist() == [name]
    assert result.observers[["on_outer", "on_inner", "on_beside"]].to_numpy().tolist() == [dwells]


IAS = """# IA\tstart_time\tend_time\tshape\tID\tx\ty\tright\tbottom\tlabel
0\t-999\tRECTANGLE\t1\t380\t380\t420\t420\tred toy
-1000\t-2000\tRECTANGLE\t1\t390\t390\t430\t430\tred toy
-2000\t-2999\tRECTANGLE\t1\t10\t200\t50\t250\tred toy
ELLIPSE 2 395 395 595 595
FREEHAND\t3\t300,300\t500,350\t400,500\tkite
RECTANGLE 4 0 0 100 50 button
"""


@pytest.mark.parametrize("given", ["areas/clip.ias", "areas"])
def test_eyelinks_areas_are_on_the_screen(run, clip, tmp_path, given):
    (tmp_path / "areas").mkdir()
    (tmp_path / "areas/clip.ias").write_text(IAS)
    shutil.copy(tmp_path / "areas/clip.ias", tmp_path / "areas/other.ias")
    reading = Reading(screen=(800, 800), placement="fit")
    result = run(gaze="observer,time,duration,x,y\np1,0,4,400,400", areas=tmp_path / given, reading=reading)
    assert result.observers[["on_red_toy", "on_2", "on_kite", "on_button"]].to_numpy().tolist() == [[0.5, 0, 1, 0]]
    assert any("'button' lies beside" in notice for notice in result.notices)


def test_a_line_that_is_no_interest_area_is_refused(run, tmp_path):
    (tmp_path / "a.ias").write_text("RECTANGLE 1 0 0 9 9 a\nRECTANGLE 2 0 0 9 b")
    with pytest.raises(avsal.AvsalError, match=r"a\.ias: line 2"):
        run(areas=tmp_path / "a.ias")
