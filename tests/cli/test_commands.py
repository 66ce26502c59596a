import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import videos

import avsal
from avsal.cli import main
from avsal.media.source import Source

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, drum_video):
    monkeypatch.chdir(tmp_path)
    shutil.copy(drum_video, "a.mp4")


def test_predict_writes_beside_us_and_prints_only_the_result(capsys):
    assert main(["predict", "a.mp4", "-m", "mms", "--set", "component=audio", "--set", "regions=12"]) == 0
    assert capsys.readouterr() == ("a.h5\n", "")
    parameters = avsal.load("a.h5").provenance["parameters"]
    assert (parameters["component"], parameters["regions"]) == ("audio", 12)


def test_other_sound_changes_the_maps(drum_scene):
    videos.write(Path("b.mkv"), videos.still(1), sounds=[drum_scene[1][1]], rate=videos.RATE, sound_codec="flac")
    shares = []
    for more in ([], ["--mute"], ["--audio", "b.mkv"]):
        assert main(["predict", "a.mp4", "-o", "a.npy", *more]) == 0
        shares.append(videos.left_share(np.load("a.npy")))
    assert shares[0] > shares[1] + 0.05 and shares[1] > shares[2] + 0.05


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("predict nothing.mp4", "nothing.mp4: no such file"),
        ("predict a.mp4 -o a.mp4", "would replace an input"),
        ("overlay a.mp4 -o ./a.mp4", "would replace an input"),
        ("reframe a.mp4 -o a.mp4", "would replace an input"),
        ("predict a.mp4 -o nowhere/a.h5", "does not exist"),
        ("predict a.mp4 -o a.gif", "unknown format"),
        ("speakers a.mp4 -o a.txt", "unknown format"),
        ("speakers a.mp4 -o a.csv -m mms", "does not find speakers"),
        ("predict a.mp4 -m best", "no model 'best'"),
        ("predict a.mp4 --set colour=red", "no parameter 'colour'"),
        ("predict a.mp4 --set face_detector=red", "face_detector cannot be"),
        ("predict a.mp4 -m mms --set fusion=mean", "one of adaptive"),
        ("predict a.mp4 --mute --audio a.mp4", "contradict"),
        ("predict a.mp4 --sound-shift nan", "shift"),
        ("predict a.mp4 --threads 0", "1 or more"),
        ("predict a.mp4 --loud", "--loud"),
        ("predict a.mp4 -m mms -m deep", "runs one model"),
        ("predict a.mp4 --fps 10", "its own clock"),
        ("predict a.mp4 -o -", "standard output"),
        ("evaluate a.mp4 --maps a.mp4 --set regions=3", "--set changes a model"),
        ("batch a.mp4 -o out", "not a folder"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(line, cause, capsys, drum_video):
    assert main(line.split()) != 0
    out, err = capsys.readouterr()
    assert out == "" and len(err.splitlines()) == 1 and cause in err
    assert [path.read_bytes() for path in Path().iterdir()] == [drum_video.read_bytes()]


def test_models_lists_names_and_parameters(capsys):
    main(["models"])
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == [
        "full",
        "deep",
        "conversation",
        "mms",
        "center",
    ]
    main(["models", "conversation"])
    assert "talking_faces_weight=0.5" in capsys.readouterr().out


def test_the_demo_turns_from_one_drum_to_the_other(capsys):
    assert main(["demo", "-o", "shown"]) == 0
    assert [Path(line).name for line in capsys.readouterr().out.splitlines()] == [
        "demo.mp4",
        "demo.overlay.mp4",
        "demo.report.html",
    ]
    maps = np.asarray(avsal.predict("shown/demo.mp4"))
    assert videos.left_share(maps[25:125]) > 0.6 and videos.left_share(maps[225:]) < 0.4


def test_help_imports_nothing_heavy():
    code = (
        "import sys, avsal.cli; avsal.cli.main(['--help']); sys.exit(bool({'numpy', 'av', 'cv2'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).returncode == 0


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_stopped_run_leaves_the_earlier_output(name):
    videos.write(Path("long.mkv"), videos.still(6000, height=16, width=16), fps=2, codec="ffv1")
    Path("out.h5").write_text("earlier")
    with subprocess.Popen(
        [sys.executable, "-m", "avsal", "predict", "long.mkv", "-o", "out.h5"], stderr=subprocess.PIPE, text=True
    ) as process:
        while process.poll() is None and not list(Path().glob(".*.partial")):
            time.sleep(0.05)
        time.sleep(0.3)
        process.send_signal(getattr(signal, name))
        message = process.communicate()[1]
    assert process.returncode != 0 and Path("out.h5").read_text() == "earlier"
    if name != "SIGKILL":
        assert (message, list(Path().glob(".*"))) == ("avsal: interrupted\n", [])


@posix
@pytest.mark.parametrize(
    "line", ["predict -o out.h5", "predict -o out.npy", "overlay -o out.mp4", "report -o out.html"]
)
def test_a_full_disk_leaves_the_earlier_output(line):
    output = Path(line.split()[-1])
    output.write_text("earlier")
    code = "import resource as r, avsal.cli; r.setrlimit(r.RLIMIT_FSIZE, (9000, 9000)); exit(avsal.cli.main())"
    result = subprocess.run(
        [sys.executable, "-B", "-c", code, *line.split(), "a.mp4", "-m", "center"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1 and "cannot be written" in result.stderr
    assert output.read_text() == "earlier" and len(list(Path().iterdir())) == 2


@posix
@pytest.mark.parametrize(("redirection", "status"), [(">&-", 0), ("2>&-", 0), ("<&- >&- 2>&-", 0), ("> /dev/full", 1)])
def test_closed_streams_cost_no_result(redirection, status):
    line = f'"$0" -m avsal predict a.mp4 -m center {redirection}'
    result = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, text=True, check=False)
    assert (result.returncode, len(avsal.load("a.h5"))) == (status, 75) and len(result.stderr.splitlines()) == status


@posix
@pytest.mark.parametrize("module", ["cyclopts", "numpy._core.multiarray", "av.video", "cv2"])
def test_ctrl_c_during_imports_gets_one_line(module):
    code = f"""
import signal, sys
sys.addaudithook(lambda event, given: event == "import" and given[0] == {module!r} and signal.raise_signal(2))
from avsal.cli import script
sys.exit(script())
"""
    result = subprocess.run(
        [sys.executable, "-c", code, "predict", "a.mp4"], capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stderr) == (130, "avsal: interrupted\n")


def test_a_video_that_only_decoding_can_time_gets_the_threads_given(monkeypatch):
    given, make = [], Source.__init__
    monkeypatch.setattr(Source, "__init__", lambda self, *a, **k: given.append(k.get("threads")) or make(self, *a, **k))
    video = videos.write(Path("b.mp4"), videos.still(3))
    Path("a.mp4").unlink()
    assert main(["predict", "b.mp4", "-m", "center", "-o", "b.npy", "--threads", "3"]) == 0
    avsal.fuse(video, "b.npy", "center", threads=3)
    avsal.shots(video, threads=3)
    avsal.report(video, "b.html", "center", threads=3)
    assert avsal.batch(".", "maps", "center", threads=3).written
    assert set(given) == {3}
