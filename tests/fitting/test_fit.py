"""`fit` recovers the model that gaze was drawn from, and says so when there is nothing to gain."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal import AvsalError, Conversation, Full, Gaze
from avsal.cli import main
from avsal.core.context import Context, ignore
from avsal.experiments.cases import find_cases
from avsal.fitting import fitter
from avsal.fitting.sample import STRAY_LOOKS
from avsal.models import get_model

FPS, SECONDS, SIZE = 10, 20, (320, 180)
EYE_LOOKERS = {"face_aim": -0.3, "face_mass": Full.face_mass + 1}


def scene(seed=0, seconds=SECONDS):
    """Two faces that drift, and a ball."""
    frames = videos.still(seconds * FPS, seed, *SIZE[::-1]) // 4 + 90
    face = cv2.resize(videos.portrait()[60:420, 110:430], (72, 81), interpolation=cv2.INTER_AREA)
    for index, frame in enumerate(frames):
        for left, top in ((30 + index // 8, 30), (220, 20 + index // 8)):
            frame[top : top + 81, left : left + 72] = face
        cv2.circle(frame, (round(160 + 90 * np.sin(index / 9)), 155), 10, (250, 30, 30), -1)
    return frames


def draw_gaze(video, model, observers=30):
    """For each frame, independent looks from the model's map."""
    rng, rows = np.random.default_rng(0), []
    for index, density in enumerate(np.asarray(avsal.predict(video, model, threads=1), float)):
        y, x = np.divmod(rng.choice(density.size, observers, p=density.ravel() / density.sum()), density.shape[1])
        places = (np.column_stack([x, y]) + rng.uniform(0.01, 0.99, (observers, 2))) * SIZE[0] / density.shape[1]
        rows += [(who, index / FPS, 1 / FPS, *place) for who, place in enumerate(places)]
    return Gaze(*np.array(rows).T, size=SIZE)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return videos.write(tmp_path_factory.mktemp("fit") / "two.mp4", scene(), fps=FPS)


@pytest.fixture(scope="module")
def eye_gaze(video):
    return draw_gaze(video, Full(**EYE_LOOKERS))


@pytest.fixture(scope="module")
def eye_fit(video, eye_gaze):
    return avsal.fit(video, eye_gaze, threads=1)


def distance(video, one, other):
    """The mean share of the mass that two models put in different places."""
    maps = [np.asarray(avsal.predict(video, model, threads=1)) for model in (one, other)]
    return np.abs(maps[0] - maps[1]).sum((1, 2)).mean() / 2


def test_a_known_model_is_recovered(video, eye_fit):
    assert eye_fit.model.face_aim == approx(EYE_LOOKERS["face_aim"], abs=0.1)
    assert eye_fit.gain > 0.2 and "face_aim" in eye_fit.notable[:2]
    truth = Full(**EYE_LOOKERS)
    assert distance(video, eye_fit.model, truth) < 0.2 * distance(video, Full(), truth)


def test_the_result_does_not_depend_on_the_threads(video, eye_gaze, eye_fit):
    again = avsal.fit(video, eye_gaze, threads=3)
    assert (again.model, again.gain) == (eye_fit.model, eye_fit.gain)


def test_gaze_that_the_model_already_explains_gives_no_gain(video):
    result = avsal.fit(video, draw_gaze(video, Full()), threads=1)
    assert result.model == Full() and result.moved.empty
    assert str(result).startswith("No gain")


def test_one_short_recording_moves_the_model_only_a_little(video):
    result = avsal.fit(video, draw_gaze(video, Full(**EYE_LOOKERS), observers=1), end=12, threads=1)
    assert 0.05 < Full.face_aim - result.model.face_aim < 0.3


def test_conversations_weights_are_recovered(video):
    truth = {"center_weight": 0.4, "low_level_weight": 0.2, "mute_faces_weight": 0.15, "talking_faces_weight": 0.25}
    model = avsal.fit(video, draw_gaze(video, Conversation(**truth)), "conversation", threads=1).model
    faces = model.mute_faces_weight + model.talking_faces_weight
    assert (model.center_weight, model.low_level_weight, faces) == approx((0.4, 0.2, 0.4), abs=0.1)


@pytest.mark.parametrize(
    "model", [Full(face_aim=0.1, carry_over=0), Conversation(center_weight=0.3)], ids=["full", "conv"]
)
def test_the_likelihood_is_that_of_the_models_own_maps(video, eye_gaze, model):
    (case,) = find_cases(video, eye_gaze, None, None, {}, Context())
    frames = fitter.sample_case(model, 20, case, Context(), ignore).frames
    likelihood = fitter.LIKELIHOODS[type(model)](model, frames)
    maps = np.asarray(avsal.predict(video, model, threads=1))
    drawn = [maps[round(frame.time * FPS)][*frame.points.astype(int).T[::-1]] * maps[0].size for frame in frames]
    assert len(frames) == 20
    assert np.median(np.abs(likelihood(likelihood.prior.means) - np.log(np.concatenate(drawn) + STRAY_LOOKS))) < 0.05


@pytest.fixture(scope="module")
def short_shots():
    """Frames with a cut every second, and viewers who stay where they are over each cut."""
    rng = np.random.default_rng(0)
    shots = [cv2.resize(rng.integers(0, 255, (9, 16, 3), np.uint8), SIZE) for _ in range(12)]
    places = rng.normal((160, 90), (50, 28), (12, 6, 2)).clip(1, (318, 178))
    rows = [(who, shot - 0.1, 1.0, *places[shot, who]) for shot in range(12) for who in range(6)]
    return np.repeat(shots, FPS, axis=0), Gaze(*np.array(rows).T, size=SIZE)


@pytest.mark.parametrize("start", [Full(), Conversation()], ids=["full", "conversation"])
def test_the_gain_is_that_of_the_maps_of_models_that_never_saw_the_gaze(short_shots, start, monkeypatch):
    frames, gaze = short_shots
    held_out, held_out_gain = [], fitter.held_out_gain
    monkeypatch.setattr(fitter, "held_out_gain", lambda *given: held_out.append(given[3]) or held_out_gain(*given))

    def bits(model, first, end):
        maps = np.asarray(avsal.predict(frames, model, fps=FPS, threads=1))
        cells = [(gaze.at(index / FPS)[0] / 2).astype(int) for index in range(len(maps))]
        densities = [maps[index][cells[index][:, 1], cells[index][:, 0]] for index in range(first, end)]
        return np.log2(np.concatenate(densities) * maps[0].size + STRAY_LOOKS)

    stated = avsal.fit(frames, gaze, start, fps=FPS, threads=1).gain
    edges = [0, *(round(time * FPS) for time in list(held_out[0])[1:]), len(frames)]
    real = np.concatenate([bits(model, *edges[fold : fold + 2]) for fold, model in enumerate(held_out[0].values())])
    assert stated == approx(real.mean() - bits(start, 0, len(frames)).mean(), abs=1e-4)

    avsal.fit(frames, replace(gaze, x=np.where(gaze.time > 9.5, 10.0, gaze.x)), start, fps=FPS, threads=1)
    (first, *_, last), (first_again, *_, last_again) = (models.values() for models in held_out)
    assert last_again == last and first_again != first


def test_the_likelihood_after_a_cut_is_that_of_the_maps(short_shots):
    frames, gaze = short_shots
    (case,) = find_cases(frames, gaze, None, None, {"fps": FPS}, Context())
    sampled = fitter.sample_case(Full(), 40, case, Context(), ignore).frames
    likelihood = fitter.LIKELIHOODS[Full](Full(), sampled)
    maps = np.asarray(avsal.predict(frames, fps=FPS, threads=1))
    drawn = [maps[round(frame.time * FPS)][*frame.points.astype(int).T[::-1]] * maps[0].size for frame in sampled]
    assert np.abs(likelihood(likelihood.prior.means) - np.log(np.concatenate(drawn) + STRAY_LOOKS)).mean() < 0.05


def test_the_command_fits_a_folder_and_its_file_goes_wherever_a_name_does(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clips").mkdir()
    for seed in (0, 1):
        path = videos.write(tmp_path / f"clips/{seed}.mp4", scene(seed, 4), fps=FPS)
        draw_gaze(path, Full(**EYE_LOOKERS)).save(path.with_suffix(".gaze.csv"))
    assert main(["fit", "clips", "-o", "ours.json", "--threads", "1"]) == 0
    printed = capsys.readouterr().out
    assert "held-out videos (95% interval" in printed and "face_aim" in printed
    assert get_model("ours.json").face_aim < Full.face_aim - 0.5
    assert json.loads((tmp_path / "ours.json").read_text())["fit"]["videos"] == 2

    assert main(["evaluate", "clips/0.mp4", "-m", "full", "-m", "ours.json", "--metric", "nss", "-o", "s.csv"]) == 0
    assert ",ours.json," in (tmp_path / "s.csv").read_text()
    for command in ("fit", "evaluate"):
        assert main([command, "clips", "-m", "ours.json", "-o", "ours.json"]) != 0
        assert "would replace an input" in capsys.readouterr().err
    with pytest.raises(AvsalError, match="would replace an input"):
        avsal.evaluate("clips/0.mp4", model="ours.json", metrics=["nss"]).save("ours.json")


@pytest.mark.parametrize(
    ("model", "start", "seconds", "message"),
    [("mms", 0, 9, "cannot be fitted"), ("full", 500, 9, "no gaze falls"), ("full", 1, 0.5, "at least 2 seconds")],
)
def test_what_cannot_be_fitted_is_refused(video, model, start, seconds, message):
    with pytest.raises(AvsalError, match=message):
        avsal.fit(video, Gaze([0], [start], [seconds], [100], [100]), model, threads=1)
