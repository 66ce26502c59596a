"""What a run does with any model, and what it leaves alone in the user's process."""

import gc
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import cv2
import numpy as np
import pytest
import videos
from pytest import approx
from threadpoolctl import threadpool_info, threadpool_limits

import avsal
from avsal import AvsalError
from avsal.media import footage

linux = pytest.mark.skipif(not os.access("/proc/self/task", os.R_OK), reason="watches the process as Linux lists it")


@dataclass(frozen=True)
class Giving:
    name: ClassVar[str] = "mine"
    give: object

    def maps(self, clip):
        return self.give(len(clip.times))


@pytest.mark.parametrize(
    ("give", "cause"),
    [
        (lambda count: np.ones((count - 1, 4, 4)), r"shape \(9, 4, 4\); return numbers as \(10,"),
        (lambda count: np.ones((count + 1, 4, 4)), r"shape \(11, 4, 4\)"),
        (lambda count: np.ones((count, 4)), r"shape \(10, 4\)"),
        (lambda count: None, "object of shape"),
        (lambda count: np.full((count, 4, 4), np.nan), "non-finite"),
        (lambda count: np.full((count, 4, 4), np.inf), "non-finite"),
        (lambda count: -np.ones((count, 4, 4)), "negative"),
    ],
)
def test_what_a_model_returns_is_checked_by_every_call(tmp_path, give, cause):
    frames, model = videos.still(10), Giving(give)
    for call in (
        lambda: np.asarray(avsal.predict(frames, model, fps=25)),
        lambda: avsal.reframe(frames, model=model, fps=25),
        lambda: avsal.report(frames, tmp_path / "a.html", model, fps=25),
    ):
        with pytest.raises(AvsalError, match=f"mine: its maps .*{cause}"):
            call()


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
@pytest.mark.parametrize("shape", [(9, 16), (90, 160)])
def test_maps_of_any_size_and_scale_cover_the_picture_inside_the_bars(shape, scale):
    frames = np.pad(videos.still(5, height=60), ((0, 0), (15, 15), (0, 0), (0, 0)))
    model = Giving(lambda count: np.ones((count, *shape)) * np.linspace(0, scale, shape[1]))
    (one, *_) = avsal.predict(frames, model, fps=25)
    assert one[15:75].sum() > 0.999 and one[:, 80:].sum() == approx(0.75, abs=0.02)


def test_nothing_that_looks_cheap_is_dear(tmp_path, monkeypatch):
    shots = np.concatenate([videos.still(10, seed) for seed in range(8)])
    path, clips, decodes = videos.write(tmp_path / "a.mp4", shots), [], []
    decode = footage.decode_frames
    monkeypatch.setattr(footage, "decode_frames", lambda *given, **named: decodes.append(1) or decode(*given, **named))
    model = Giving(lambda count: clips.append(count) or np.ones((count, 4, 4)))
    saliency = avsal.predict(path, model, threads=1)
    assert (saliency.shape, len(saliency.times), clips, decodes) == ((80, 90, 160), 80, [], [])
    assert (len(list(saliency)), len(clips), len(decodes)) == (80, 8, 1)
    assert (saliency[12].shape, saliency[3:15:2, 0].shape, len(clips)) == ((90, 160), (6, 160), 10)
    assert (np.asarray(saliency).shape, saliency[-1, 0, 0].shape, len(clips)) == ((80, 90, 160), (), 16)
    with pytest.raises(IndexError):
        saliency[80]


def test_a_suspended_loop_gives_the_users_threads_back():
    def settings():
        return cv2.getNumThreads(), [pool["num_threads"] for pool in threadpool_info()]

    gc.collect()
    during = []
    model = Giving(lambda count: during.append(cv2.getNumThreads()) or np.ones((count, 4, 4)))
    with threadpool_limits(2):
        before = settings()
        maps = iter(avsal.predict(videos.still(600), model, fps=25, threads=1))
        next(maps)
        assert (during, settings()) == ([1], before)


@pytest.mark.parametrize("stream", [partial(avsal.predict, model="center"), avsal.shots])
@pytest.mark.parametrize("is_abandoned", [False, True])
def test_opencvs_threads_are_never_set_while_workers_run(drum_video, monkeypatch, stream, is_abandoned):
    def workers():
        return [thread.name for thread in threading.enumerate() if thread.name.startswith("avsal")]

    gc.collect()  # or another test's unfinished result might hold the setting
    changes, before = [], cv2.getNumThreads()
    monkeypatch.setattr(cv2, "setNumThreads", lambda count: changes.append((count, workers())))
    for _ in stream(drum_video, threads=2):
        if is_abandoned:
            break
    assert changes == [(1, []), (before, [])]


def test_python_exits_though_a_result_was_only_begun(tmp_path):
    path = videos.write(tmp_path / "a.mp4", videos.still(1000), options={"g": "250", "preset": "ultrafast"})
    script = "import avsal, sys; maps = avsal.predict(sys.argv[1], 'center', threads=2); print(maps[0].shape)"
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, timeout=120, check=True)
    said = done.stderr.replace("Failed to create DXGI factory.\n", "")  # by Wine, which has no display here
    assert (done.stdout, said) == ("(90, 160)\n", "")


@linux
def test_one_thread_means_one_thread(tmp_path, drum_video):
    counts = []
    before = len(os.listdir("/proc/self/task"))  # noqa: PTH208

    def count(_):
        counts.append(len(os.listdir("/proc/self/task")))  # noqa: PTH208

    avsal.overlay(drum_video, tmp_path / "a.mp4", "center", threads=1, progress=count)
    assert max(counts) <= before


PEAK = """
import sys, numpy, avsal
seconds = int(sys.argv[1])
frames = numpy.broadcast_to(numpy.random.default_rng(0).integers(0, 256, (60, 160, 3), "u1"), (5 * seconds, 60, 160, 3))
hiss = numpy.random.default_rng(0).normal(0, 0.1, 1000 * seconds)
avsal.predict(frames, fps=5, threads=1, audio=hiss, sample_rate=1000).save("a.h5")
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


@linux
def test_the_process_does_not_grow_with_the_film(tmp_path):
    def peak(seconds):
        # Large blocks are kept off the heap, whose gaps move the peak by 30 MB from run to run.
        environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": str(2**20)}
        return (
            int(subprocess.check_output([sys.executable, "-c", PEAK, str(seconds)], cwd=tmp_path, env=environment))
            / 1024
        )

    peak(5)  # which may compile the kernels
    # Keeping even one map for each frame would add 50 MB.
    assert peak(300) < peak(60) + 25


def test_faces_given_to_a_model_that_takes_none_get_a_notice(tmp_path, caplog):
    (tmp_path / "faces.csv").write_text("time,face,left,top,right,bottom\n0,Ann,10,10,40,50\n")
    np.asarray(avsal.predict(videos.still(3), "center", fps=25, faces=tmp_path / "faces.csv"))
    assert "is not used, since center takes no faces" in caplog.text


def test_names_survive_and_rttm_counts_from_the_files_start(tmp_path):
    path = videos.write(tmp_path / "my talk.ts", videos.still(50), times=100 + np.arange(50) / 25)
    start = avsal.predict(path).times[0]
    rows = [
        f"{start + frame / 25},{name},{left},10,{left + 30},50,{int(speaks)}"
        for frame in range(50)
        for name, left, speaks in (("Ann Lee", 10, frame < 25), ("7", 90, frame >= 25))
    ]
    (tmp_path / "faces.csv").write_text("\n".join(["time,face,left,top,right,bottom,speaking", *rows]))
    found = avsal.speakers(path, faces=tmp_path / "faces.csv")
    assert {row.face for row in found} == {"Ann Lee", 7}
    assert found.save(tmp_path / "a.rttm").read_text().splitlines() == [
        "SPEAKER my_talk 1 0.000 1.000 <NA> <NA> Ann_Lee <NA> <NA>",
        "SPEAKER my_talk 1 1.000 1.000 <NA> <NA> person_7 <NA> <NA>",
    ]
