import os
import shutil
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import videos

import avsal
from avsal.api import batches
from avsal.cli import main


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
    names = batches.output_names(
        [Path(name) for name in ("a.mp4", "A.mp4", "a.avi", "a.avi.mov", "a.avi.mov.ts", "b.mp4")]
    )
    assert len({name.casefold() for name in names.values()}) == 6 and names[Path("b.mp4")] == "b"


@pytest.mark.filterwarnings("ignore")  # Dask's own, about the worker that dies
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
