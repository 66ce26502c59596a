"""Fit the read-out of `full` by likelihood on gaze, with the fitter of `avsal fit`. Run network/train_gaze.py first.

Laboratories differ in where gaze falls on a face, so that is fitted on the videos and on two other laboratories'
photographs. The default lies midway between the videos' aim and the photographs', and is widened to cover both.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import corpus
import numpy as np
import pandas as pd

from avsal.clips.clip import Clip
from avsal.clips.splitting import split
from avsal.core.context import Context, ignore
from avsal.core.library_threads import single_threaded_libraries
from avsal.cues.faces import face_tracks
from avsal.experiments.cases import find_cases
from avsal.fitting.full import FITTED, FullLikelihood
from avsal.fitting.optimiser import Optimiser
from avsal.fitting.sample import SampledFrame, points_in, sample_video
from avsal.gaze import Gaze
from avsal.media.source import open_source
from avsal.models.full import Full
from avsal.models.read_out import AIMED_SIZES
from avsal.vision.faces import USUAL_EYES, USUAL_MOUTH

# Starting values, which the prior also pulls towards.
START = {
    "scene_sharpness": 1, "scene_context": 0, "scene_softening": 0.5, "scene_motion": 0, "scene_pull": 6,
    "scene_faces": 1, "motion_mass": -1, "motion_sharpness": 2, "motion_scene": 0.5, "motion_pull": 6, "motion_gain": 1,
    "center_mass": -3, "center_spread": -1.5, "cut_mass": 0, "cut_spread": -2, "carry_over": 0.25,
    "face_mass": 0, "face_network": 0.5, "face_size": 0.5, "face_off_center": 3, "face_confidence": 1,
    "face_mouth_motion": 0.5, "face_speed": 0, "face_age": 1, "face_back": 0, "face_crowding": 1, "face_delay": -1.2,
    "face_aim": 0.5, "face_aim_size": 0, "face_width": -1.6, "face_height": -1.6, "face_scatter": -4.5,
    "face_smear": -2, "face_halo": -0.5, "speaker_gain": 2, "speaker_seen": 1,
}  # fmt: skip
SIGMAS = {"scene_pull": 5, "motion_pull": 5, "face_off_center": 5, "carry_over": 0.2}  # of the prior; the rest have 1
HELD_STILL = 1e-6  # the sigma of what is not to move
# What each video is worth against the prior. With 20, held-out videos scored less. All count alike, so that the few
# long conversations cannot outvote the rest.
LOOKS = 5
FRAMES = 60  # from each video
JITTER = 0.014  # of the long side, added to the gaze: other trackers are less exact than these
LINGERING_SIGMA = 0.03  # long sides around where gaze was at a cut, within which it counts as still there

LABORATORIES = {"Singapore": ("osie", "crowd"), "MIT": ("mit1003",)}  # of the photographs
PHOTOGRAPHS = 120  # with a face, from each data set
AIM = ("face_aim", "face_aim_size")
FACES_ALONE = {"scene_faces": 6}  # so that the faces part, and not the network's own aim, explains all gaze on faces
EYES_TO_MOUTH = USUAL_MOUTH[1] - USUAL_EYES[1]  # in face sizes

Frames = dict[str, list[SampledFrame]]  # by video, or by data set of photographs


def video_frames(data: Path) -> Frames:
    """The cues come from networks that never saw the video, as they will in use."""
    frames, context, rng = {}, Context(listener=ignore), np.random.default_rng(0)
    for folder in corpus.WATCHED:
        for path in corpus.videos(data, folder):
            key, (case,) = f"{folder}/{path.stem}", find_cases(path, None, None, None, {}, context)
            model, (source, gaze) = Full(**corpus.held_out_parts("full", key)), case.open(context)
            sample = sample_video(
                source, gaze, model, partial(cues_and_gaze_at_cut, model, gaze), FRAMES, context, ignore
            )
            frames[key] = [lingering_where_it_was(jittered(frame, rng)) for frame in sample.frames]
    return frames


def cues_and_gaze_at_cut(model: Full, gaze: Gaze, clip: Clip, frames: np.ndarray, points: list[np.ndarray]) -> list:
    at_cut = points_in(clip, gaze, clip.span.shot_start)
    return [(cues, at_cut) for cues in FullLikelihood.read_cues(model, clip, frames, points)]


def jittered(frame: SampledFrame, rng: np.random.Generator) -> SampledFrame:
    points = rng.normal(frame.points, JITTER * max(frame.shape))
    return replace(frame, points=points.clip(0, np.subtract(frame.shape[::-1], 1)))


def lingering_where_it_was(frame: SampledFrame) -> SampledFrame:
    """With Gaussians on the gaze at the shot's start in place of the map that lingers.

    Nearly all of these shots open a video, where no map tells where the gaze was. Only the gaze itself can show how
    soon it leaves. No model has that gaze, so this likelihood is for fitting alone, and must never serve as a score.
    """
    cues, at_cut = frame.cues
    density = np.ones(len(frame.points))
    if len(at_cut):
        sigma = LINGERING_SIGMA * max(frame.shape)
        squared_distances = ((frame.points[:, None] - at_cut) ** 2).sum(2)
        density = np.exp(-0.5 * squared_distances / sigma**2).mean(1) * np.prod(frame.shape) / (2 * np.pi * sigma**2)
    return replace(frame, cues=cues, lingering_density=density)


def has_large_face(clip: Clip) -> bool:
    """One that is large enough to aim at."""
    return bool((face_tracks(clip).sizes >= AIMED_SIZES[0] * max(clip.shape)).any())


def photograph_frames(folder: Path, is_wanted: Callable[[Clip], bool] = has_large_face) -> list[SampledFrame]:
    """Each as a still."""
    fixations, model, frames = pd.read_csv(folder / "fixations.csv").query("order > 0"), Full(), []
    for name, looks in fixations.groupby("image"):
        (clip,) = split(open_source(folder / name))
        if is_wanted(clip):
            points = clip.from_display(looks[["x", "y"]].to_numpy())
            points = points[((points >= 0) & (points < clip.shape[::-1])).all(1)]
            (cues,) = FullLikelihood.read_cues(model, clip, np.array([0]), [points])
            frames.append(SampledFrame(0, clip.shape, points, np.ones(len(points)), cues))
        if len(frames) == PHOTOGRAPHS:
            break
    return sorted(frames, key=lambda frame: frame.shape)


def fit(frames: Frames, looks: float, hidden: dict[str, set[str]], fixed: dict | None = None) -> dict[str, dict]:
    """The values fitted without each named set of keys. Each key is worth that many `looks`."""
    fixed = {"source_mass": Full.source_mass} | (fixed or {})
    likelihood = FullLikelihood(Full(**START | fixed, speaker_hearing=0), [f for own in frames.values() for f in own])
    sigmas = np.array([HELD_STILL if name in fixed else SIGMAS.get(name, 1) for name in FITTED])
    optimiser = Optimiser(likelihood, likelihood.prior._replace(sigmas=sigmas), Context())
    counts = [sum(len(frame.points) for frame in own) for own in frames.values()]
    keys, weights = np.repeat(list(frames), counts), looks / np.repeat(counts, counts)
    start, fits = optimiser.with_slopes(optimiser.start()), {}
    for name, left_out in hidden.items():
        best = optimiser.maximise(weights * ~np.isin(keys, list(left_out)), start)
        values = likelihood.parameters(optimiser.prior.values(best.scores))
        fits[name] = {parameter: values[parameter] for parameter in START}
    return fits


def for_all_viewers(values: dict, on_videos: dict, on_photographs: list[dict]) -> dict:
    """With the mean aim of videos and of photographs, and the height of an equal mixture of the two."""
    aims = pd.DataFrame([on_videos, pd.DataFrame(on_photographs).mean().to_dict()])[list(AIM)]
    height = np.hypot(np.exp(values["face_height"]), EYES_TO_MOUTH * aims["face_aim"].std(ddof=0))
    general = values | aims.mean().to_dict() | {"face_height": np.log(height)}
    return {name: round(float(value), 3) for name, value in general.items()}


def back_weight(data: Path) -> float:
    """From the crowds, since the videos show no back of a head."""
    frames = photograph_frames(data / "images/crowd", lambda clip: face_tracks(clip).is_back.any())
    print(len(frames), "crowds with a back", flush=True)
    if not frames:
        return START["face_back"]
    return fit({"crowd": frames}, LOOKS * len(frames), {"shipped": set()})["shipped"]["face_back"]


def main() -> None:
    data = corpus.data_folder(__doc__)
    shipped = {"shipped": set()}
    aims = []
    for laboratory, names in LABORATORIES.items():
        photographs = {name: photograph_frames(data / "images" / name) for name in names}
        aims.append(fit(photographs, LOOKS * PHOTOGRAPHS, shipped, FACES_ALONE)["shipped"])
        print(laboratory, {name: round(aims[-1][name], 2) for name in AIM}, flush=True)

    frames, folds = video_frames(data), corpus.watched_folds(data)
    video_aims = fit(frames, LOOKS, shipped | folds, FACES_ALONE)
    print("Videos", {name: round(video_aims["shipped"][name], 2) for name in AIM}, flush=True)
    backs = {"face_back": back_weight(data)}
    fits = {
        name: for_all_viewers(values | backs, video_aims[name], aims)
        for name, values in fit(frames, LOOKS, shipped | folds).items()
    }
    by_fold, by_folder = (
        {video: fits[name] for name, fold in folds.items() if name.startswith(kind) for video in fold}
        for kind in ("fold", "without")
    )
    corpus.write_fit("full", fits["shipped"], by_fold)
    corpus.write_held_out("full_without_folder", by_folder)


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
