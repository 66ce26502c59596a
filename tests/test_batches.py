import os
import shutil
import threading
import time
from pathlib import Path, PurePosixPath

import numpy as np
import platforms
import pytest
import videos

import avsal
from avsal.cli import main
from avsal.core.context import Context
from avsal.core.files import distinct_names
from avsal.engine.jobs import run_jobs


def test_a_bad_file_stops_nothing_and_a_rerun_does_only_what_changed(tmp_path, capsys, monkeypatch):
    folder, out = tmp_path / "in", tmp_path / "out"
    (folder / "more").mkdir(parents=True)
    for count, name in enumerate(("a.mp4", "a.mkv", "more/a.mp4"), 1):
        videos.write(folder / name, videos.still(count))
    (folder / "bad.mp4").write_text("no video")
    assert main(["batch", str(folder), "-o", str(out), "-m", "center"]) == 1
    assert capsys.readouterr().out.endswith("3 written, 0 already finished, 1 failed\n")
    assert [len(avsal.load(out / name)) for name in ("a.mp4.h5", "a.mkv.h5", "more/a.h5")] == [1, 2, 3]

    def redone(model="center"):
        return sorted(path.relative_to(folder).as_posix() for path in avsal.batch(folder, out, model).written)

    (folder / "bad.mp4").unlink()
    assert redone() == []
    videos.write(folder / "a.mkv", videos.still(5))
    (out / "more/a.h5").write_text("damaged")
    assert redone() == ["a.mkv", "more/a.mp4"]
    assert len(redone(avsal.Center(deviation=0.3))) == 3
    monkeypatch.setattr("avsal.api.prediction.__version__", "9.0")
    assert len(redone(avsal.Center(deviation=0.3))) == 3


def test_no_two_videos_share_an_output():
    files = ["a.mp4", "A.mp4", "a.avi", "a.avi.mov", "a.avi.mov.ts", "b.mp4"]
    names = distinct_names([PurePosixPath(file) for file in files])  # to Windows, the first two are one path
    assert len({name.casefold() for name in names.values()}) == 6 and names[PurePosixPath("b.mp4")] == "b"


@pytest.mark.filterwarnings("ignore")  # Dask's own, about the worker that dies
@platforms.dask_cluster
def test_a_cluster_that_loses_a_worker_gives_the_same_maps(tmp_path, drum_video):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "in").mkdir()
    for index in range(5):
        shutil.copy(drum_video, tmp_path / "in" / f"{index}.mp4")
    out, killed = tmp_path / "cluster", []
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, scheduler_kwargs={"dashboard": False}, silence_logs=50) as cluster:

        def kill_a_busy_worker():
            for _ in range(3000):
                if len(list(out.glob(".*.partial"))) == 2:
                    killed.append(next(iter(cluster.workers.values())).pid)
                    return os.kill(killed[0], 9)
                time.sleep(0.01)
            return None

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        summary = avsal.batch(tmp_path / "in", out, format="npy", scheduler=cluster.scheduler_address)
        killer.join()
    assert killed and len(summary.written) + len(summary.skipped) == 5 and not list(out.glob(".*.partial"))
    local = avsal.batch(tmp_path / "in", tmp_path / "local", format="npy")
    assert all(np.array_equal(np.load(path), np.load(out / path.name)) for path in local.written.values())


@pytest.mark.skipif(os.name == "nt", reason="making links on Windows needs a privilege")
def test_nothing_is_passed_over_without_a_word(tmp_path, caplog, monkeypatch):
    folder = tmp_path / "in"
    for made in (folder / "locked", tmp_path / "far"):
        made.mkdir(parents=True)
    videos.write(tmp_path / "far/b.ts", videos.still(2)).rename(tmp_path / "far/b.M2T")
    (folder / "linked").symlink_to(tmp_path / "far")
    (tmp_path / "far/loop").symlink_to(folder)
    (folder / "gone").symlink_to(tmp_path / "nowhere")
    (folder / "c.vid").touch()
    scan = os.scandir

    def refusing(path):  # root may read any folder, so permissions cannot stand in
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied", path)
        return scan(path)

    monkeypatch.setattr(os, "scandir", refusing)
    summary = avsal.batch(folder, tmp_path / "out", "center")
    assert list(summary.written.values()) == [tmp_path / "out/linked/b.h5"]
    assert set(summary.failed) == {folder / "locked", folder / "gone"} and "(.vid)" in caplog.text


@platforms.dask_cluster
def test_a_cluster_with_no_worker_is_said_to_have_none():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 0, "processes": False, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(protocol="tcp", **options) as cluster:
        notices = []
        context = Context(listener=lambda notice: (notices.append(notice), cluster.scale(1)))
        outcomes = list(run_jobs(lambda item, _: 2 * item, [21], context, cluster.scheduler_address))
    assert [outcome.result for outcome in outcomes] == [42]
    assert len(notices) == 1 and "has no worker" in notices[0]
