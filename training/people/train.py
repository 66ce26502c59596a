"""Train the network that tells from a portrait which way a head faces, whether it is one, and how the person looks.

python training/people/train.py DATA FOLDER [--steps N] [-o OUT.onnx]

FOLDER is what gather.py wrote. Two views of one person must be nearer than other people's, and the embedding of a head
must predict what DINOv2 makes of it.
"""

import argparse
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import teacher
import torch
import views
from portrait_network import CHANNELS, CLASSES, PortraitNetwork
from torch import nn
from torch.nn import functional

from avsal.vision.portraits import NO_HEAD, PORTRAIT_SHAPE, SHIPPED

sys.path.append(str(Path(__file__).parents[1]))
from half_precision import store_in_half_precision

SMALLEST_PERSON, CLEAR_PERSON = 21, 40  # pixels of a face; larger ones are drawn more often, up to the second
CLASS_SHARES = {"front": 0.2, "side": 0.2, "back": 0.2, "none": 0.22, "front side": 0.1, "front side back": 0.08}
VIDEO_SHARE = 0.25  # of the people drawn
BATCH = 40  # people, in two views each; and as many boxes with a class
TURN = 0.4  # radians
TEMPERATURE = 0.12
LOSS_WEIGHTS = {"head": 1, "clothes": 0.5, "facing": 2, "teacher": 5, "is_head": 1}
BACKBONE_RATE, READ_OUT_RATE, WEIGHT_DECAY = 6e-4, 3e-3, 0.02
WARM_UP = 0.05  # of the steps


class Examples:
    """The boxes of heads.csv that have a class or are a clear person, cut out."""

    def __init__(self, data: Path, folder: Path) -> None:
        heads = pd.read_csv(folder / "heads.csv", keep_default_na=False)
        clear = heads[(heads["track"] != "") & (heads["size"] >= SMALLEST_PERSON)]
        heads["is_person"] = heads.index.isin(clear.index[clear.groupby("track").cumcount() % 2 == 0])
        heads = heads[heads["is_person"] | (heads["classes"] != "")].reset_index(drop=True)
        people = heads[heads["is_person"]]
        self.random = np.random.default_rng(0)
        self.sizes = torch.tensor(heads["size"].to_numpy(np.float32))
        self.allowed = torch.tensor([[name in own for name in CLASSES] for own in heads["classes"]])
        self.groups = torch.tensor(pd.factorize(heads["group"])[0])
        self.tracks = [rows.to_numpy() for rows in people.groupby("track").groups.values()]

        clarity, tracks = heads["size"].clip(upper=CLEAR_PERSON), people.groupby("track")["size"]
        self.box_odds = _shared_out(clarity, heads["classes"], CLASS_SHARES)
        shares = {True: VIDEO_SHARE, False: 1 - VIDEO_SHARE}
        self.track_odds = _shared_out(tracks.max().clip(upper=CLEAR_PERSON) ** 2.5, tracks.count() > 1, shares)

        rows = people.index.to_list()
        self.cuts = functional.pad(views.cut_out(heads, data / "images", folder), (0, 0, 0, 0, 0, 1))
        features = teacher.patch_features(self.cuts[rows])
        self.cuts[rows, 4] = teacher.person_masks(self.cuts[rows], features)
        self.targets = torch.zeros(len(heads), teacher.TARGET_CHANNELS)
        self.targets[rows] = teacher.head_targets(self.cuts[rows], features, people)

    def boxes(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Portraits, and flags of the classes that each may have."""
        rows = torch.tensor(self.random.choice(len(self.box_odds), BATCH, p=self.box_odds))
        return views.as_it_is(self.cuts[rows], self.sizes[rows]), self.allowed[rows]

    def pairs(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """A first and then a second view of each of some people, and the rows of their heads and of their clothes.

        Half of them wear each other's clothes in the second view, or the head's embedding would go by those.
        """
        tracks = self.random.choice(len(self.tracks), BATCH, replace=False, p=self.track_odds)
        first, second = np.array([self.random.choice(self.tracks[track], 2) for track in tracks]).T
        dressed = np.r_[np.roll(second[: BATCH // 2], 1), second[BATCH // 2 :]]
        heads, bodies = torch.tensor(np.array([np.r_[first, second], np.r_[first, dressed]]))
        return views.in_another_shot(self.cuts[heads], self.cuts[bodies], self.sizes[heads], TURN), heads, bodies


def _shared_out(odds: pd.Series, kinds: pd.Series, shares: dict) -> np.ndarray:
    """Probabilities that give each kind its share."""
    odds = odds * kinds.map(shares).fillna(0) / odds.groupby(kinds).transform("sum")
    return (odds / odds.sum()).to_numpy()


def contrastive_loss(embeddings: torch.Tensor, groups: torch.Tensor, partners: torch.Tensor) -> torch.Tensor:
    """InfoNCE from each first view to its partner among the second. Others of its group are no wrong answers."""
    (first, second), (first_groups, second_groups) = embeddings.chunk(2), groups.chunk(2)
    answers = torch.arange(BATCH)
    doubtful = (first_groups[:, None] == second_groups[partners]) & (answers[:, None] != answers)
    scores = (first @ second[partners].T / TEMPERATURE).masked_fill(doubtful, -torch.inf)
    return (functional.cross_entropy(scores, answers) + functional.cross_entropy(scores.T, answers)) / 2


def losses(network: PortraitNetwork, pupil: nn.Module, examples: Examples) -> dict[str, torch.Tensor]:
    (pairs, heads, bodies), (boxes, allowed) = examples.pairs(), examples.boxes()
    logits, embeddings = network.read(torch.cat([pairs, boxes]))
    head, clothes = embeddings[:-BATCH].unbind(1)
    in_order = torch.arange(BATCH)
    wearers = torch.cat([in_order[: BATCH // 2].roll(-1), in_order[BATCH // 2 :]])
    return {
        "head": contrastive_loss(head, examples.groups[heads], in_order),
        "clothes": contrastive_loss(clothes, examples.groups[bodies], wearers),
        "facing": -logits[-BATCH:].log_softmax(1).masked_fill(~allowed, -torch.inf).logsumexp(1).mean(),
        # The heads with a class are mostly blurred, so without this a sharp profile would pass for none.
        "is_head": -logits[:-BATCH].log_softmax(1)[:, :NO_HEAD].logsumexp(1).mean(),
        "teacher": (1 - functional.cosine_similarity(pupil(head), examples.targets[heads])).mean(),
    }


def train(examples: Examples, steps: int) -> PortraitNetwork:
    network = PortraitNetwork().to(memory_format=torch.channels_last)
    pupil = nn.Linear(CHANNELS, teacher.TARGET_CHANNELS)
    backbone, rest = (
        nn.ModuleList([network.middle, network.coarse]),
        nn.ModuleList([network.mixed, network.read_out, pupil]),
    )
    groups = [
        {"params": [p for p in part.parameters() if (p.ndim > 1) == is_matrix], "lr": rate, "weight_decay": decay}
        for part, rate in ((backbone, BACKBONE_RATE), (rest, READ_OUT_RATE))
        for is_matrix, decay in ((True, WEIGHT_DECAY), (False, 0))
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: np.interp((step + 0.5) / steps, (0, WARM_UP, 1), (0, 1, 0))
    )
    for step in range(1, steps + 1):
        parts = losses(network, pupil, examples)
        optimiser.zero_grad()
        sum(LOSS_WEIGHTS[name] * loss for name, loss in parts.items()).backward()
        nn.utils.clip_grad_norm_([*backbone.parameters(), *rest.parameters()], 2)
        optimiser.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}:", *(f"{name} {loss:.2f}" for name, loss in parts.items()), flush=True)
    return network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=850)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED)
    options = parser.parse_args()
    torch.set_flush_denormal(True)
    cv2.setNumThreads(0)
    torch.manual_seed(0)
    network, names = (
        train(Examples(options.data, options.folder), options.steps),
        ["portraits", "classes", "embeddings"],
    )
    torch.onnx.export(
        network,
        torch.zeros(2, *PORTRAIT_SHAPE, 3, dtype=torch.uint8),
        options.output,
        dynamo=False,
        opset_version=17,
        input_names=names[:1],
        output_names=names[1:],
        dynamic_axes={name: {0: "count"} for name in names},
    )
    store_in_half_precision(options.output)


if __name__ == "__main__":
    main()
