"""A lack of memory is reported as that, whichever library meets it."""

import errno
import os
import shutil
import subprocess
import sys

import av
import cv2
import numpy as np
import onnxruntime
import pytest

import avsal
from avsal.cli import main
from avsal.core.memory import OUT_OF_MEMORY, is_out_of_memory
from avsal.core.sessions import session
from avsal.vision.network import GAZE_HEAD

TOO_MANY = 2**30  # rows and columns: more bytes than a process can address


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def blame_a_file():
    try:
        np.empty((TOO_MANY, TOO_MANY), np.uint8)
    except MemoryError as error:
        raise avsal.AvsalError("a.mp4: is damaged") from error


FAILURES = {
    "NumPy": lambda *_: np.empty((TOO_MANY, TOO_MANY), np.uint8),
    "OpenCV": lambda *_: cv2.resize(np.ones((2, 2), np.uint8), (TOO_MANY, TOO_MANY)),
    "FFmpeg": lambda *_: av.error.err_check(-errno.ENOMEM),
    "system": raising(OSError(errno.ENOMEM, os.strerror(errno.ENOMEM))),
    "thread": raising(RuntimeError("can't start new thread")),
    "import": raising(ImportError("libavcodec.so: failed to map segment from shared object")),
    "blamed on a file": lambda *_: blame_a_file(),
}


@pytest.mark.parametrize("library", FAILURES)
def test_a_command_says_so_in_one_line(library, drum_video, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(avsal.Center, "analyse", FAILURES[library])
    assert main(["predict", str(drum_video), "-m", "center", "-o", str(tmp_path / "maps.h5")]) == 1
    assert capsys.readouterr().err == f"avsal: {OUT_OF_MEMORY}\n" and not list(tmp_path.iterdir())


def test_a_batch_names_the_video(drum_video, tmp_path, monkeypatch):
    monkeypatch.setattr(avsal.Center, "analyse", FAILURES["OpenCV"])
    assert avsal.batch(drum_video.parent, tmp_path, "center").failed[drum_video] == f"{drum_video}: {OUT_OF_MEMORY}"


def test_a_sound_network_is_not_blamed(tmp_path, monkeypatch):
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", raising(RuntimeError("Exception during loading: std::bad_alloc"))
    )
    with pytest.raises(MemoryError):
        session(tmp_path / shutil.copy(GAZE_HEAD, tmp_path))


def test_a_files_name_is_no_evidence(tmp_path):
    network = tmp_path / "out of memory.onnx"
    network.write_text("not a network")
    with pytest.raises(avsal.AvsalError, match="is not a network") as caught:
        session(network)
    assert not is_out_of_memory(caught.value)
    assert not is_out_of_memory(FileNotFoundError(errno.ENOENT, "No such file", "out of memory.mp4"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on a process's memory")
def test_a_real_limit_that_leaves_no_room_for_the_libraries(drum_video, tmp_path):
    line = ["sh", "-c", 'ulimit -v 80000; exec "$0" -m avsal predict "$1"', sys.executable, drum_video]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
    # OpenBLAS may end the process itself, in words of its own.
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1) and "memory" in result.stderr.lower()


@pytest.mark.parametrize(
    ("name", "opener", "error"),
    [
        ("maps.h5", "h5py.File", OSError("Unable to synchronously open file (memory allocation failed for chunk)")),
        ("maps.npy", "mmap.mmap", OSError(errno.ENOMEM, os.strerror(errno.ENOMEM))),
    ],
)
def test_stored_maps_are_not_called_damaged(name, opener, error, tmp_path, monkeypatch):
    path = avsal.load(np.ones((2, 4, 4))).save(tmp_path / name)
    monkeypatch.setattr(opener, raising(error))
    with pytest.raises(MemoryError):
        avsal.load(path)
