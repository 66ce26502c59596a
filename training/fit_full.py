"""Fit the read-out of `full` by maximum likelihood on gaze."""

import corpus
import numpy as np
from likelihood import jittered_cells, maximise, point_weights

from avsal.core.library_threads import single_threaded_libraries
from avsal.core.maps import gaussian_profiles, nearest_keys
from avsal.cues.flow import slow_flow
from avsal.models.full import Full

# Starting values, which a weak prior also pulls towards.
START = {
    "scene_sharpness": 1, "scene_context": 0, "scene_motion": 0, "scene_pull": 6, "scene_listeners": 0.5,
    "motion_mass": -1, "motion_sharpness": 2, "motion_scene": 0.5, "motion_pull": 6, "motion_gain": 1,
    "center_mass": -3, "center_spread": -1.5, "cut_mass": 0, "cut_spread": -2,
    "face_mass": 0, "face_network": 0.5, "face_size": 0.5, "face_off_center": 3, "face_confidence": 1,
    "face_mouth_motion": 0, "face_crowding": 1, "face_delay": -1.2, "face_aim": 0.5, "face_aim_size": 0,
    "face_width": -1.6,
    "face_height": -1.6, "face_scatter": -4.5, "face_speed": 0, "face_age": 1, "face_smear": -2, "scene_softening": 0.5,
    "face_halo": -0.5, "speaker_gain": 2, "speaker_seen": 1,
}  # fmt: skip
EVERY = 2  # of the scenery's frames


class Frames:
    """Some of a clip's frames with their cues and gaze, ready to be scored under any weights."""

    def __init__(self, film: corpus.Film, clip, model: Full) -> None:
        keys = nearest_keys(clip.times, slow_flow(clip)[0])
        picks = np.flatnonzero(keys >= clip.span.shared_before)[::EVERY]
        self.key, self.shape = film.key, clip.shape
        self.scenery, self.people = model.scenery(clip).at(picks), model.people(clip).at(keys[picks])
        points = [corpus.gaze_points(film, clip, key) for key in keys[picks]]
        self.frame, self.x, self.y = jittered_cells(points, clip.shape)
        self.background = {}

    def log_likelihood(self, model: Full) -> np.ndarray:
        """Of each gaze point, over a uniform map's. This reads the model's maps only where someone looked."""
        weights = tuple(value for name, value in vars(model).items() if not name.startswith(("face", "speaker")))
        if weights not in self.background:
            parts = sum(model.scenery_parts(self.scenery).values())
            rows, columns = np.minimum(self.y // 2, parts.shape[1] - 1), np.minimum(self.x // 2, parts.shape[2] - 1)
            self.background = {weights: (parts[self.frame, rows, columns] * parts[0].size, parts.sum((1, 2)))}
        density, total = self.background[weights]
        masses = sum(model.face_masses(self.people).values())
        centres, sigmas, masses = model.face_gaussians(self.people, masses, max(self.shape))
        across = gaussian_profiles(centres[..., 0], sigmas[..., 0], self.shape[1])
        down = gaussian_profiles(centres[..., 1], sigmas[..., 1], self.shape[0])
        faces = (masses[:, self.frame] * down[:, self.frame, self.y] * across[:, self.frame, self.x]).sum(0)
        return np.log((density + faces * np.prod(self.shape)) / (total + masses.sum(0))[self.frame] + 1e-3)


def fit(frames: list[Frames]) -> dict:
    def log_likelihoods(values: dict) -> np.ndarray:
        model = Full(**values, speaker_hearing=0)
        return np.concatenate([own.log_likelihood(model) for own in frames])

    return maximise(log_likelihoods, point_weights([own.key for own in frames], [len(own.x) for own in frames]), START)


def main() -> None:
    data = corpus.data_folder(__doc__)
    frames = []
    for film in corpus.films(data, *corpus.GAZE):
        # Speakers come from a lip reader that never saw the video, as they will in use.
        model = corpus.held_out_model("full", film.key)
        frames += [Frames(film, clip, model) for clip in film.clips]
    held_out = {}
    for fold in corpus.gaze_folds(data, 6):
        held_out |= dict.fromkeys(fold, fit([own for own in frames if own.key not in fold]))
    corpus.write_fit("full", fit(frames), held_out)


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
