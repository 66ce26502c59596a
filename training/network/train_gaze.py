"""Train the gaze head on the frozen network's features, from photographs and then from video frames too.

    python training/network/train_gaze.py DATA

Writes the head that ships, one without each fold of the videos, and one without each folder.
"""

import copy
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
import photographs
import torch
from gaze_head import CHANNELS, GazeHead
from layers import export, gaze_losses
from photographs import Photograph

from avsal.core.library_threads import single_threaded_libraries
from avsal.cues.scene import network_frames
from avsal.vision import faces, network

sys.path.append(str(Path(__file__).parents[1]))
corpus = import_module("corpus")

# Views drawn from each. The network has already learnt from the first two, so MIT1003 has the most to add.
PHOTOGRAPH_VIEWS = {"osie": 2400, "crowd": 1000, "mit1003": 4000}
VIDEO_VIEWS = 70  # from each video
DATA_SETS = (*PHOTOGRAPH_VIEWS, *corpus.WATCHED)
VIDEO_WEIGHT = 3  # how many times as often a view of a video is drawn
PHOTOGRAPH_STEPS, JOINT_STEPS = 600, 400  # with more of either, held-out videos scored less
PHOTOGRAPH_RATE, JOINT_RATE = 4e-3, 2e-3
BATCH = 16
ENLARGEMENT = 1.2  # of a video frame over the network's input, since views are mostly smaller than their source
ANSWER_SECONDS = 0.3  # after a frame, in which gaze is taken to answer it
SETTLING_SECONDS = 0.5  # after a cut, before which gaze says little about the picture
FEWEST_POINTS = 5
NO_FACES, NO_DOUBTFUL = np.zeros((0, 8)), np.zeros((0, 4))


@dataclass
class Views:
    """Augmented views, as the network's features and the gaze that they should give."""

    arrays: dict[str, np.ndarray]  # each (views, ...)
    sources: np.ndarray  # (views,) a data set of photographs, or a video's FOLDER/NAME

    @property
    def data_sets(self) -> np.ndarray:
        return np.array([DATA_SETS.index(source.partition("/")[0]) for source in self.sources])


def own_faces(rgb: np.ndarray, _heads: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The faces that close-ups are drawn around."""
    shape = network.input_shape(rgb.shape[:2])
    head, _ = network.run_features(cv2.resize(rgb, shape[::-1], interpolation=cv2.INTER_AREA))
    found = faces.scaled(faces.detect(head, faces.SURE), np.divide(rgb.shape[:2], shape)[::-1])
    return found[:, : faces.CONFIDENCE], NO_DOUBTFUL


def key_frames(film) -> list[Photograph]:
    frames = []
    for clip in film.clips:
        shape = tuple(round(ENLARGEMENT * side) for side in network.input_shape(clip.shape))
        for key in network_frames(clip):
            after = clip.times - clip.times[key]
            answering = np.flatnonzero((after >= 0) & (after <= ANSWER_SECONDS))
            points = np.concatenate([corpus.gaze_points(film, clip, index) for index in answering])
            if clip.times[key] - clip.span.shot_start >= SETTLING_SECONDS and len(points) >= FEWEST_POINTS:
                fixations = np.column_stack([points * np.divide(shape, clip.shape)[::-1], np.ones(len(points))])
                frames.append(Photograph(clip.rgb(key, shape), fixations, NO_FACES, NO_DOUBTFUL))
    return frames


def draw_views(data: Path) -> Views:
    rng, arrays, sources = np.random.default_rng(0), {}, []
    videos = sum(len(corpus.videos(data, folder)) for folder in corpus.WATCHED)
    total = sum(PHOTOGRAPH_VIEWS.values()) + VIDEO_VIEWS * videos

    def draw(source: str, pictures: list[Photograph], count: int) -> None:
        for _ in range(count):
            example = photographs.draw_example(pictures, rng)
            _, features = network.run_features(example["image"].transpose(1, 2, 0))
            view = {name: values[0].astype(np.float16) for name, values in features.items()}
            for name, values in (view | {key: example[key] for key in ("gaze", "gaze_weight", "off_centre")}).items():
                if name not in arrays:
                    arrays[name] = np.empty((total, *values.shape), values.dtype)
                arrays[name][len(sources)] = values
            sources.append(source)

    for name, count in PHOTOGRAPH_VIEWS.items():
        draw(name, photographs.load(data / "images" / name, own_faces), count)
    for film in corpus.films(data, *corpus.WATCHED):
        draw(film.key, key_frames(film), VIDEO_VIEWS)
    return Views(arrays, np.array(sources))


def train(head: GazeHead, views: Views, weights: np.ndarray, steps: int, rate: float) -> GazeHead:
    """A copy of the head, trained on views that are drawn in proportion to `weights`."""
    torch.manual_seed(0)
    head, data_sets = copy.deepcopy(head).train().to(memory_format=torch.channels_last), views.data_sets
    optimiser = torch.optim.AdamW(head.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    for picks in np.random.default_rng(0).choice(len(weights), (steps, BATCH), p=weights / weights.sum()):
        batch = {name: torch.from_numpy(values[picks]).float() for name, values in views.arrays.items()}
        maps = head(*(batch[name].contiguous(memory_format=torch.channels_last) for name in CHANNELS))
        own_maps = maps[torch.arange(BATCH), data_sets[picks]]
        optimiser.zero_grad()
        gaze_losses(own_maps, head.centre_bias[data_sets[picks]], batch).sum().backward()
        optimiser.step()
        schedule.step()
    return head


def main() -> None:
    data = corpus.data_folder(__doc__)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    views = draw_views(data)
    is_photograph = np.isin(views.sources, list(PHOTOGRAPH_VIEWS))
    start = train(GazeHead(len(DATA_SETS)), views, 1.0 * is_photograph, PHOTOGRAPH_STEPS, PHOTOGRAPH_RATE)
    example = {name: torch.from_numpy(views.arrays[name][:1]).float() for name in CHANNELS}

    def write_head(hidden: set[str], path: Path) -> None:
        weights = np.where(is_photograph, 1.0, VIDEO_WEIGHT) * ~np.isin(views.sources, list(hidden))
        head = train(start, views, weights, JOINT_STEPS, JOINT_RATE)
        head.merge(np.unique(views.data_sets[weights > 0]).tolist())
        export(head, example, ["log_saliency"], path)
        print(path.name, flush=True)

    write_head(set(), network.GAZE_HEAD)
    corpus.GAZE_HEADS.mkdir(exist_ok=True)
    folds = corpus.watched_folds(data)
    for name, hidden in folds.items():
        write_head(hidden, corpus.GAZE_HEADS / f"{name}.onnx")
    files = {video: f"{name}.onnx" for name, fold in folds.items() if name.startswith("fold") for video in fold}
    corpus.write_held_out("gaze_head", {video: {"file": file} for video, file in files.items()})


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
