"""An output harms nothing that was there, and finished work is never thrown away."""

import errno
import os
import stat
import sys
from pathlib import Path

import numpy as np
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


def test_an_inputs_error_is_not_blamed_on_the_output(tmp_path):
    with pytest.raises(FileNotFoundError, match="gone"), atomic_output(tmp_path / "a.h5"):
        (tmp_path / "gone").read_text()
    assert not list(tmp_path.iterdir())
