"""An output harms nothing that was there, and finished work is never thrown away."""

import errno
import os
import stat
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import platforms
import pytest

import avsal
from avsal import AvsalError
from avsal.core.outputs import atomic_output, remove_partials

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")
MAPS = avsal.load(np.ones((2, 4, 4)))


def test_the_current_folder_is_filled_and_stays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    avsal.load(np.ones((5, 4, 4))).save(".")
    MAPS.save(".")
    assert Path.cwd() == tmp_path and sorted(map(str, Path().iterdir())) == ["map_000001.png", "map_000002.png"]


@posix
def test_a_pipe_and_a_dash_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe.h5")
    for name, cause in (("pipe.h5", "pipe or device"), ("-", "standard output")):
        with pytest.raises(AvsalError, match=cause):
            MAPS.save(name)
    assert [path.is_fifo() for path in Path().iterdir()] == [True]


@posix
def test_a_private_output_stays_private_throughout(tmp_path):
    (tmp_path / "a.h5").touch(0o600)
    with atomic_output(tmp_path / "a.h5") as temporary:
        assert stat.S_IMODE(temporary.stat().st_mode) == 0o600
    assert stat.S_IMODE(MAPS.save(tmp_path / "a.h5").stat().st_mode) == 0o600


def test_only_abandoned_partial_files_are_removed(tmp_path):
    with atomic_output(tmp_path / "a.h5") as live:
        abandoned = live.with_name(live.name.replace(".partial", "0.partial"))
        abandoned.touch()
        remove_partials(tmp_path / "a.h5")
        assert (live.exists(), abandoned.exists()) == (True, False)


def test_a_result_is_kept_if_the_old_one_cannot_be_replaced(tmp_path, monkeypatch):
    def in_use(*_):
        raise PermissionError(errno.EACCES, "It is open in another program")

    (tmp_path / "a.h5").write_text("earlier")
    monkeypatch.setattr(Path, "replace", in_use)
    with pytest.raises(AvsalError, match="The result is in ") as caught:
        MAPS.save(tmp_path / "a.h5")
    assert len(avsal.load(str(caught.value).rpartition(" is in ")[2])) == 2
    assert (tmp_path / "a.h5").read_text() == "earlier"


def test_maps_are_not_computed_for_a_file_that_another_program_has_open(tmp_path, monkeypatch):
    def in_use(_):
        raise PermissionError(errno.EACCES, "It is open in another program")

    (tmp_path / "a.h5").write_text("earlier")
    monkeypatch.setattr("avsal.core.outputs._try_renaming", in_use)  # as on Windows
    with pytest.raises(AvsalError, match=r"close what has it open$"):
        MAPS.save(tmp_path / "a.h5")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_an_inputs_error_is_not_blamed_on_the_output(tmp_path):
    with pytest.raises(FileNotFoundError, match="gone"), atomic_output(tmp_path / "a.h5"):
        (tmp_path / "gone").read_text()
    assert not list(tmp_path.iterdir())


def test_the_file_that_is_written_is_neither_locked_nor_open(tmp_path):
    """SMB refuses writes to a locked file, and Windows the renaming of an open one."""
    (tmp_path / "made").write_text("new")
    with atomic_output(tmp_path / "a.h5") as temporary:
        if sys.platform != "win32":
            import fcntl

            with temporary.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        (tmp_path / "made").replace(temporary)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.h5", "new")]


def test_what_a_killed_process_left_is_removed(tmp_path):
    code = "import os, sys\nfrom avsal.core.outputs import atomic_output\nwith atomic_output(sys.argv[1]): os._exit(0)"
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.h5"], check=True)
    assert list(tmp_path.iterdir())
    remove_partials(tmp_path / "a.h5")
    assert not list(tmp_path.iterdir())


@platforms.windows
def test_an_output_that_is_opened_meanwhile_stays_and_the_result_is_kept(tmp_path):
    path = MAPS.save(tmp_path / "a.h5")
    with ExitStack() as players, pytest.raises(AvsalError, match="The result is in ") as caught:
        maps = avsal.predict(np.zeros((3, 16, 16), np.uint8), "center", fps=25)
        maps.save(path, progress=lambda _: players.enter_context(path.open("rb")))
    assert (len(avsal.load(tmp_path / "a.h5")), len(avsal.load(str(caught.value).rpartition(" is in ")[2]))) == (2, 3)


@platforms.windows
def test_a_folder_with_an_open_map_is_not_half_replaced(tmp_path):
    folder = MAPS.save(tmp_path / "maps")
    earlier = {path: path.read_bytes() for path in folder.iterdir()}
    with (folder / "map_000002.png").open("rb"), pytest.raises(AvsalError, match="The result is in ") as caught:
        avsal.load(np.ones((3, 8, 8))).save(folder)
    assert {path: path.read_bytes() for path in folder.iterdir()} == earlier
    assert len(avsal.load(str(caught.value).rpartition(" is in ")[2])) == 3


@platforms.windows
def test_a_report_whose_video_is_open_is_refused_before_the_work(tmp_path, drum_video):
    with (tmp_path / "a.html.mp4").open("wb"), pytest.raises(AvsalError, match=r"a\.html\.mp4.*close what has it open"):
        avsal.report(drum_video, tmp_path / "a.html", "center", progress=lambda _: pytest.fail("the work began"))
