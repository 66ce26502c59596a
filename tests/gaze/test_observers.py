"""Who is one participant, and which files are read."""

import pickle

import cv2
import numpy as np
import pytest
from pytest import approx

from avsal.cli import main
from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.experiments.cases import find_cases
from avsal.gaze import Reading, read_gaze

LOOK = "time,duration,x,y\n0,2,90,50\n"


def look(**cells):
    return ",".join([*cells, "time,duration,x,y\n"]) + ",".join([*map(str, cells.values()), "0,2,90,50\n"])


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return [folder / name for name in files]


def eyelink(*trials):
    """Each trial shows the video, and has these variables."""
    text = "** CONVERTED FROM a.edf\nMSG 1 DISPLAY_COORDS 0 0 319 179\n"
    for number, variables in enumerate(trials, 1):
        start = 5000 * number
        text += f"MSG {start} TRIALID {number}\nSTART {start} LEFT SAMPLES\nMSG {start} start frames.mp4\n"
        text += "".join(f"{time}\t{10 * number}\t50\t9\t...\n" for time in range(start, start + 2000, 20))
        text += "".join(f"MSG {start + 2000} !V TRIAL_VAR {name} {value}\n" for name, value in variables.items())
    return text


@pytest.fixture
def pictures(tmp_path):
    """A folder of two stimuli, a and b."""
    (tmp_path / "stimuli").mkdir()
    for name in "ab":
        cv2.imencode(".png", np.zeros((180, 320), np.uint8))[1].tofile(tmp_path / "stimuli" / f"{name}.png")
    return tmp_path / "stimuli"


def open_all(folder, gaze=None, **options):
    notices = []
    context = Context(listener=notices.append)
    cases = find_cases(folder, gaze, Reading(**options), None, {}, context)
    return {case.name: pickle.loads(pickle.dumps(case)).open(context)[1] for case in cases}, notices


@pytest.mark.parametrize("column", ["session", "condition", "Block", "Visit No", "trial"])
def test_one_id_on_two_occasions_is_one_person(tmp_path, video, column):
    files = write(tmp_path, {f"{n}.csv": look(observer="p1", **{column: n}) for n in (1, 2)})
    gaze = read_gaze(files, video)
    assert (gaze.observers, len(gaze.trials)) == (("p1",), 2)
    gaze.save(tmp_path / "saved.csv")
    assert len(read_gaze(tmp_path / "saved.csv", video).trials) == 2


@pytest.mark.parametrize(
    "texts",
    [
        [look(observer=1)] * 2,
        [look(observer=1, age=31), look(observer=1, age=40)],
        [look(observer=1, session="pre"), look(observer=1)],
        [look(observer=1, trial=own, video="frames") + f"1,{3 - own},other,0,2,9,9" for own in (1, 2)],
    ],
    ids=["alike", "ages", "one session", "random order"],
)
def test_one_trial_in_two_files_is_asked_about(tmp_path, video, texts):
    files = write(tmp_path, dict(zip(("a.csv", "b.csv"), texts, strict=True)))
    with pytest.raises(AvsalError, match=r"a\.csv: '1' has the same trial in .*b\.csv.*--files"):
        read_gaze(files, video)
    for second, people in (("bo", ("ann", "bo")), ("ann", ("ann",))):
        (table,) = write(tmp_path, {"files.csv": f"file,observer\na.csv,ann\nb.csv,{second}\n"})
        gaze = read_gaze(files, video, files=table)
        assert (gaze.observers, len(gaze.trials)) == (people, 2)


def test_an_id_that_two_files_spell_differently(tmp_path, video):
    def people(*sessions):
        texts = {f"{n}.csv": look(observer=who, session=sessions[n]) for n, who in enumerate(("P1", "p1"))}
        return read_gaze(write(tmp_path, texts), video).observers

    assert people("pre", "post") == ("p1",)
    assert people("pre", "pre") == ("P1", "p1")


def test_the_table_of_files_describes_and_shifts_them(tmp_path, video, caplog):
    files = write(tmp_path, {"one/gaze.csv": LOOK, "two/gaze.csv": LOOK, "Three.csv": LOOK.replace("90", "330")})
    text = "File;ID;Condition;hand;shift_x;shift_y\none\\gaze.csv;a;on;left;1,5;\n./two/gaze.csv;a;off;left;;-50,5\n"
    (table,) = write(tmp_path, {"files.csv": text + "three;b;on;;-20;2\nfour.csv;c;on;;;\n"})
    gaze = read_gaze(files, video, files=table, shifts={"B": (-1, 0)})
    assert [(each.observer, each.condition, each.variables, each.picture_share) for each in gaze.trials] == [
        ("a", "on", {"hand": "left"}, 1),
        ("a", "off", {"hand": "left"}, 0),
        ("b", "on", {}, 1),
    ]
    assert gaze.at(1)[0].tolist() == [[91.5, 50], [309, 52]]
    assert "'four.csv' are not used" in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("gaze.csv,a", "line 2 fits"),
        ("one/gaze.csv,a", "has no row for .*gaze.csv"),
        ("one/gaze.csv,a\none/gaze.csv,b", "lines 2 and 3 are for one file"),
        ("one/gaze.csv,a\ntwo/gaze.csv,b\nboth.csv,c", "line 4 gives one observer to a file that holds 'u', 'v'"),
    ],
)
def test_a_table_of_files_that_does_not_fit(tmp_path, video, monkeypatch, rows, message):
    write(tmp_path, {"one/gaze.csv": LOOK, "two/gaze.csv": LOOK, "both.csv": look(observer="u") + "v,0,2,9,9"})
    write(tmp_path, {"files.csv": f"file,observer\n{rows}"})
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AvsalError, match=message):
        read_gaze(["*/gaze.csv", "both.csv"], video, files="files.csv")


def test_an_eyelink_variable_is_the_observer(read):
    assert read(eyelink({"participant": "p7"}), "e.asc").observers == ("p7",)
    assert read(eyelink({"subject": "dog"}, {"subject": "cat"}), "e.asc").observers == ("e",)
    gaze = read(eyelink({"who": "a"}, {"who": "b"}), "e.asc", columns={"observer": "WHO"})
    assert (gaze.observers, gaze.at(1)[0][:, 0].tolist(), len(gaze)) == (("a", "b"), [10, 20], 200)
    with pytest.raises(AvsalError, match="no trial variable 'me', but 'who'"):
        read(eyelink({"who": "a"}), "e.asc", columns={"observer": "me"})


@pytest.mark.parametrize("are_given", [False, True])
def test_the_person_in_a_files_name_is_one_for_all_videos(pictures, are_given):
    write(pictures, {f"{name}.gaze.{who}.csv": LOOK for name in "ab" for who in ("p1", "p2")})
    gazes, notices = open_all(pictures, pictures / "*.csv" if are_given else None)
    assert ([gaze.observers for gaze in gazes.values()], notices) == ([("p1", "p2")] * 2, [])
    assert len(read_gaze(pictures, pictures / "a.png").trials) == 2


def test_only_a_file_that_serves_no_video_is_called_skipped(tmp_path, pictures):
    files = write(tmp_path, {f"block_{name}.csv": look(observer="p1", video=name) for name in "abc"})
    _, notices = open_all(pictures, files)
    assert notices and all("skipped" in notice and "block_c" in notice for notice in notices)


def test_the_table_of_files_may_say_what_each_shows(tmp_path, pictures):
    files = write(tmp_path, {"1.csv": LOOK, "2.csv": LOOK.replace("90", "80")})
    (table,) = write(tmp_path, {"files.csv": "file,observer,video\n1.csv,p,b.png\n2.csv,p,a.png"})
    gazes, notices = open_all(pictures, files, files=table)
    assert ([gaze.x.tolist() for gaze in gazes.values()], notices) == ([[80], [90]], [])


def test_a_folder_of_exports(tmp_path, video, caplog):
    others = {"groups.csv": "observer,group\nann,a", "notes.txt": "Two came.", "~$ann.xlsx": "?", "face.png": "?"}
    write(tmp_path, {"ann.csv": LOOK, "bo_all_gaze.csv": LOOK, "bo_fixations.csv": LOOK, "old/cy.csv": LOOK} | others)
    assert read_gaze([tmp_path, tmp_path / "a*.csv"], video).observers == ("ann", "bo_all_gaze")
    assert "left out 'groups.csv', 'notes.txt'" in caplog.text
    with pytest.raises(AvsalError, match="none matches"):
        read_gaze(tmp_path / "*.asc", video)


def test_commands_take_patterns_and_the_table_of_files(tmp_path, pictures, capsys):
    write(tmp_path, {"exports/1.csv": LOOK, "files.csv": "file,observer,shift_x\n1.csv,a,1000"})
    command = ["evaluate", str(pictures / "a.png"), "-m", "center", "--gaze", str(tmp_path / "exports" / "*.csv")]
    assert main(command) == 0
    assert main([*command, "--files", str(tmp_path / "files.csv")]) != 0
    assert "1 off the picture" in capsys.readouterr().err


def test_a_still_is_seen_for_as_long_as_it_is_shown(read, pictures):
    rows = "".join(f"{i / 50},{100 if i < 50 else 250 if i < 150 else ''},90\n" for i in range(200))
    gaze = read("time,x,y\n" + rows, on=pictures / "a.png")
    assert (gaze.still, gaze.end, gaze.trials[0].tracked) == (True, approx(4), approx(0.75))
    assert np.unique(gaze.on_frame(0)[0][:, 0], return_counts=True)[1].tolist() == [25, 50]
    assert gaze.at(2)[0].tolist() == [[250, 90]]

    text = eyelink({"picture": "a.png"}).replace("start frames.mp4", "IMAGE_ONSET\nMSG 6500 IMAGE_OFFSET")
    assert read(text, "e.asc", on=pictures / "a.png").trials[0].shown == approx((0, 1.5))
    with pytest.raises(AvsalError, match=r"when a\.png appeared with --onset"):
        read("time,duration,x,y\n900,2,90,50", on=pictures / "a.png")


def test_a_slip_in_an_id_or_a_session_makes_no_new_trial(read, caplog):
    rows = [f"{'ANN' if i == 3 else 'ann'},{'Pre.' if i == 5 else 'pre'},{i / 4},0.25,9,8\n" for i in range(8)]
    gaze = read("observer,session,time,duration,x,y\n" + "".join(rows))
    assert [(each.observer, each.variables, each.tracked) for each in gaze.trials] == [("ann", {"session": "pre"}, 1)]
    assert "'ANN' is read as 'ann'" in caplog.text


def test_a_folder_of_frames_is_told_about_its_rate(tmp_path, pictures, capsys):
    (gaze,) = write(tmp_path, {"p1.csv": LOOK})
    assert main(["evaluate", str(pictures), "-m", "center", "--gaze", str(gaze)]) != 0
    assert "--fps" in capsys.readouterr().err


def test_a_file_that_is_named_after_the_id_it_states_needs_no_row(tmp_path, video):
    table, *files = write(
        tmp_path, {"files.csv": "file,observer\na,ann\n", "a.csv": LOOK, "p2.csv": look(observer="p2")}
    )
    assert read_gaze(files, video, files=table).observers == ("ann", "p2")
