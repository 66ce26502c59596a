import json
import runpy
from dataclasses import replace

import cv2
import numpy as np
import platforms
import pytest
import videos
from pytest import approx
from scipy.io import savemat
from scoring.scenes import FRAMES, HEIGHT, LEFT_NSS, RATE, SHARED, WIDTH, Listener, half_maps, write_study, write_video

import avsal
from avsal import AvsalError, evaluate, metrics
from avsal.experiments.datasets import find_items
from avsal.gaze import Reading
from avsal.scoring import PROTOCOLS


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"))


def write_images(folder, maps, name="{:04d}.png", first=1):
    folder.mkdir(parents=True, exist_ok=True)
    for number, one in enumerate(maps, first):
        cv2.imwrite(str(folder / name.format(number)), one.astype(np.uint8))
    return folder


def test_maps_side_by_side(study):
    result = evaluate(study / "a.mp4", maps={"left": half_maps("left"), "right": half_maps("right", (45, 80))})
    assert result.means["nss"].tolist() == approx([LEFT_NSS, -LEFT_NSS], abs=0.005)
    assert result.mean["auc"] == approx(0.5 + LEFT_NSS / 4)
    assert result.frames.query("prediction == 'left'")["nss"].tolist() == approx([1] * 10 + [-0.5] * 8)
    assert result.counts["a"]["skipped"] == {"not_sampled": 0, "no_gaze": 2, "no_map": 0}
    assert result.protocol.negatives == "same video"


def test_information_gain_over_a_reference(study):
    maps = {"left": half_maps("left"), "flat": np.ones((FRAMES, 7, 9))}
    result = evaluate(study / "a.mp4", maps=maps, reference="flat", every=19)
    assert result.means["ig"].tolist() == approx([np.log2(1.5), 0], abs=1e-6)
    assert result.means.loc["flat", ["nss", "cc", "auc"]].tolist() == [0, 0, 0.5]


def test_baselines(study):
    result = evaluate(study / "a.mp4", model="center", baselines=True, every=20)
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    centre = np.exp(-((x / WIDTH - 0.5) ** 2 + (y / HEIGHT - 0.5) ** 2) / (2 * 0.2**2))
    assert list(result.means.index) == ["center", "observers"]
    assert result.mean["nss"] == approx(metrics.nss(centre, [[80 + i, 90] for i in range(4)]), abs=0.002)
    assert result.mean["ig"] == approx(0, abs=0.002)
    assert 0.98 < result.means.loc["observers", "cc"] < 1


def test_models_and_observers_are_scored_against_the_same_gaze(study):
    gaze = avsal.Gaze(["ann", "bo"], [0, 0], [2, 1], [80, 240], [90, 90])
    both = metrics.gaze_density([[80, 90], [240, 90]], (HEIGHT, WIDTH), 8)
    result = evaluate(study / "a.mp4", gaze, maps=np.stack([both] * FRAMES), baselines=True)
    ann = metrics.gaze_density([[80, 90]], (HEIGHT, WIDTH), 8)
    assert result.mean["cc"] == approx(metrics.cc(both, ann))
    assert result.mean["sim"] == approx(0.5, abs=1e-4)
    assert result.counts["a"]["skipped"]["one_observer"] == 10
    assert "each half" in repr(result)


def test_stavis_negatives_are_all_the_pixels_looked_at_however_briefly(study):
    # One long look on the left; and 999 looks on the right that together last a thousandth as long.
    x, y = 200 + np.arange(999) % 100, np.arange(999) // 100
    gaze = avsal.Gaze([0] * 1000, [0] + [0.55] * 999, [2] + [2e-6] * 999, [80, *x], [90, *y])
    maps = half_maps("left")
    maps[:, :5, 200:] = 3  # 500 of the 999 tie with the look
    result = evaluate(study / "a.mp4", gaze, maps=maps, protocol=replace(PROTOCOLS["stavis"], smoothing=0))
    assert result.mean["sauc"] == approx(0.75, abs=0.02)


def test_mit_blur_follows_the_padded_size():
    sigmas = [PROTOCOLS["mit"].sigma(shape) for shape in ((576, 720), (768, 1024), (720, 1280))]
    assert sigmas == approx([23.99, 23.99, 47.98])


def test_numbered_maps_far_past_the_end_are_refused(study, tmp_path):
    with pytest.raises(AvsalError, match="28 maps for the 20 frames"):
        evaluate(study / "a.mp4", maps=write_images(tmp_path, half_maps("left"), first=9))


def test_sound_check():
    noise = np.random.default_rng(0).normal(0, 0.1, 4 * 16000)
    gaze = avsal.Gaze(["ann"], [0], [4], [40], [30])
    frames = np.full((40, 90, 160), 128, np.uint8)
    result = evaluate(frames, gaze, Listener(), sound_check=True, fps=10, audio=noise, sample_rate=16000)
    assert result.means["nss"].to_dict() == approx(
        {"listener": 1, "listener muted": -1, "listener shifted": 0}, abs=0.06
    )
    assert set(result.comparisons["reference"]) == {"listener"}


def test_the_sound_check_compares_only_the_videos_that_have_sound(tmp_path):
    study = write_study(tmp_path)
    noise = np.random.default_rng(0).normal(0, 0.1, 2 * 16000)
    for name in "ab":
        videos.write(study / f"{name}.mp4", videos.still(FRAMES, 0, HEIGHT, WIDTH), fps=10, sounds=[noise], rate=16000)
    result = evaluate(study, model=Listener(), sound_check=True, metrics="nss")
    muted = result.comparisons.set_index("prediction").loc["listener muted"]
    assert [muted["difference"], muted["low"], muted["high"]] == approx([-2 * LEFT_NSS] * 3, abs=0.02)


def test_a_folder_gives_intervals_and_tests(study, tmp_path):
    for side in ("left", "right"):
        (tmp_path / side).mkdir()
        for name in "abc":
            np.save(tmp_path / side / name, half_maps("left" if name == "c" else side))
    result = evaluate(study, maps=[tmp_path / "left", tmp_path / "right"], metrics="nss,sauc")
    record = json.loads(result.to_json())
    assert record["predictions"]["right"]["mean"]["nss"] == approx(-LEFT_NSS / 3)
    reach = 4.302653 * 2 / 3  # Student's t with two degrees of freedom, times the standard error of -1, -1 and 1
    assert record["predictions"]["right"]["interval"]["nss"] == approx((np.array([-reach, reach]) - 1 / 3) * LEFT_NSS)
    comparison = record["comparisons"][0]
    assert [comparison[key] for key in ("difference", "p", "relative_gain")] == approx([-4 / 3 * LEFT_NSS, 0.5, -4 / 3])
    assert record["protocol"]["negatives"] == "other videos"
    # The other videos have the same gaze, so that only its timing is left to predict, and a still map cannot.
    assert record["predictions"]["left"]["mean"]["sauc"] == approx(0.5, abs=0.001)


def test_one_bad_video_does_not_stop_the_rest(tmp_path):
    write_study(tmp_path)
    (tmp_path / "b.gaze.csv").write_text("time,x\n1,2\n")
    result = evaluate(tmp_path, model="center", every=10)
    assert list(result.counts) == ["a", "c"]
    assert "b.gaze.csv: line 1 has no column y" in result.failed["b"]


@platforms.dask_cluster
def test_a_cluster_gives_the_same_scores(study, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.chdir(study)
    options = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(protocol="tcp", host="127.0.0.1", **options) as cluster:
        remote = evaluate(".", model="center", every=5, scheduler=cluster.scheduler_address)
    assert remote.frames.equals(evaluate(study, model="center", every=5).frames)


def test_one_gaze_file_for_a_folder_must_name_each_video(study, tmp_path):
    (tmp_path / "all.csv").write_text("video,time,duration,x,y\na,0,2,160,90\nb,0,2,9,9\n")
    result = evaluate(study, tmp_path / "all.csv", "center", metrics="auc", every=20)
    assert result.videos["auc"].tolist() == approx([1, 0], abs=0.02)
    assert list(result.failed) == ["c"]
    assert list(evaluate(study, study / "a.gaze.csv", "center", metrics="auc", every=20).failed) == ["b", "c"]
    (tmp_path / "p1.csv").write_text("time,duration,x,y\n0,2,160,90\n")
    with pytest.raises(AvsalError, match="names no stimulus"):
        evaluate(study, tmp_path / "p1.csv", "center")


@pytest.mark.parametrize("reading", [Reading(start_message="GO"), Reading(stimulus="GO")])
def test_a_folder_from_a_raw_export(study, tmp_path, reading):
    lines = ["MSG 1 DISPLAY_COORDS 0 0 319 179"]
    for start, name, x in ((1000, "c", 9), (4000, "a", 160), (7000, "b", 9)):
        lines += [f"MSG {start} TRIALID {name}", f"MSG {start} GO", f"EFIX L {start} 0 2000 {x} 90 9"]
        lines += [f"MSG {start + 2100} !V TRIAL_VAR video {name}.mp4"]
    (tmp_path / "p.asc").write_text("\n".join(lines))
    result = evaluate(study, tmp_path / "p.asc", "center", metrics="auc", every=10, reading=reading)
    assert (result.videos["auc"] > 0.9).tolist() == [True, False, False]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_protocol(study, protocol):
    result = evaluate(study / "a.mp4", maps=half_maps("left"), protocol=protocol, metrics="all", every=20)
    assert result.mean["nss"] == approx(1, abs=0.01)
    assert [result.mean[name] for name in ("auc", "auc_borji")] == approx([0.75, 0.75], abs=0.04)
    assert np.isfinite(list(result.mean.values())).all()
    assert json.loads(result.to_json())["protocol"]["name"] == protocol


def test_mit_counts_a_pixel_once_and_skips_flat_maps(study):
    gaze = avsal.Gaze([1, 2, 3, 4], [0] * 4, [2] * 4, [80, 80.2, 80.4, 240], [90] * 4)
    maps = half_maps("left")
    maps[5:] = 1
    ours, mit = (evaluate(study / "a.mp4", gaze, maps=maps, protocol=name, metrics="nss") for name in ("avsal", "mit"))
    assert (ours.mean["nss"], mit.mean["nss"]) == approx((0.5 * 5 / 20, 0))
    assert json.loads(mit.to_json())["predictions"]["maps1"]["undefined_frames"] == {"nss": 15}


def test_the_stavis_bundle(tmp_path):
    fixations = np.zeros((HEIGHT, WIDTH), np.uint8)
    fixations[90, [80, 90, 100, 240]] = 1
    (tmp_path / "fold_lists").mkdir()
    for name, fold in (("clip1", "test_1"), ("clip2", "train_1")):
        (tmp_path / f"fold_lists/Coutrot_db2_list_{fold}_fps.txt").write_text(f"{name} 6 24.999750\n")
        write_images(tmp_path / "video_frames/Coutrot_db2" / name, np.zeros((6, HEIGHT, WIDTH)), "img_{:05d}.jpg")
        notes = tmp_path / "annotations/Coutrot_db2" / name
        write_images(notes / "maps", 80 * half_maps("left", frames=6), "eyeMap_{:05d}.jpg")
        for number in range(1, 7):
            savemat(notes / f"fixMap_{number:05d}.mat", {"eyeMap": fixations * (number != 4)})
    write_images(tmp_path / "out/coutrot2/clip1", 80 * half_maps("left", frames=11), "pred_sal_{:06d}.jpg", first=3)
    assert [item.name for item in find_items(tmp_path)] == ["Coutrot_db2/clip1", "Coutrot_db2/clip2"]
    result = evaluate(tmp_path, maps=tmp_path / "out", subset="Coutrot_db2/test", protocol="stavis")
    assert result.frames["frame"].tolist() == [2, 4, 5]
    assert result.counts["Coutrot_db2/clip1"]["skipped"] == {"not_sampled": 0, "no_gaze": 1, "no_map": 2}
    assert [result.mean["nss"], result.mean["cc"]] == approx([0.5, 1], abs=0.01)


def test_dhf1k(tmp_path):
    fixations = np.zeros((FRAMES, HEIGHT // 2, WIDTH // 2))
    fixations[:15, 40, 30] = fixations[15:, 40, 130] = 255
    (tmp_path / "video").mkdir()
    for number in (1, 601):
        write_video(tmp_path / f"video/{number:03d}.AVI")
        write_images(tmp_path / f"annotation/{number:04d}/fixation", fixations)
    write_images(tmp_path / "method/601", half_maps("left"))
    result = evaluate(tmp_path, maps=tmp_path / "method", subset="validation", metrics="nss")
    assert result.frames["nss"].tolist() == approx([1] * 15 + [-1] * 5)


def test_diem_folders(tmp_path):
    folder = tmp_path / f"news_{WIDTH}x{HEIGHT}"
    for part in ("video", "event_data"):
        (folder / part).mkdir(parents=True)
    write_video(folder / "video" / f"{folder.name}.mp4")
    rows = (f"{frame}" + f"\t{500 if frame <= 30 else 780}\t480\t900\t1" * 2 for frame in range(1, 61))
    (folder / "event_data" / f"s1.asc_4_{folder.name}.txt").write_text("\n".join(rows))
    (tmp_path / "maps").mkdir()
    np.save(tmp_path / "maps" / folder.name, half_maps("left"))
    result = evaluate(tmp_path, maps=tmp_path / "maps", metrics="nss")
    assert result.frames["nss"].tolist() == approx([1] * RATE + [-1] * RATE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maps": half_maps("left", (9, 16), FRAMES - 1)}, "has 19 maps for the 20 frames"),
        ({"maps": half_maps("left", (9, 16), FRAMES + 5)}, "has 25 maps for the 20 frames"),
        ({"model": "center", "metrics": "nsss"}, "no metric 'nsss'"),
        ({"model": "center", "protocol": "x"}, "no protocol 'x'"),
        ({"model": "center", "reference": "x"}, "not among the predictions"),
        ({"maps": half_maps("left"), "sound_check": True}, "give -m"),
        ({"model": "center", "reading": Reading(onset=50)}, "barely overlap"),
        ({"model": "center", "gaze": avsal.Gaze([1], [0], [1], [500], [9])}, "not in its pixels"),
        ({"model": "center", "gaze": avsal.Gaze([1], [0], [1], [5], [9]), "reading": Reading(eye="left")}, "--eye"),
    ],
)
def test_refusals(study, options, message):
    with pytest.raises(AvsalError, match=message):
        evaluate(study / "a.mp4", **options)


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the real clips")
@pytest.mark.filterwarnings("ignore:VideoStream.*is deprecated")  # in the scorer, which is not ours to change
def test_default_nss_agrees_with_the_independent_scorer():
    yardstick, video = runpy.run_path(str(SHARED / "tools/score.py")), SHARED / "data/general/RaceHorsesD.avi"
    maps = np.asarray(avsal.predict(video, avsal.Center(deviation=0.15)))
    expected = yardstick["score_clip"](maps, *yardstick["gaze_by_frame"](video))
    assert list(evaluate(video, maps=maps, metrics="nss,cc,auc").mean.values()) == approx(expected, rel=0.05)
