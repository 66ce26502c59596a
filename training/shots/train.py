"""Train the network that finds transitions, on films composed from the fitting clips. It needs PyTorch.

A sixth of the clips and photographs is held out, and films composed from those give the figures that it prints.
"""

import argparse
import sys
import zlib
from pathlib import Path

import cv2
import footage
import numpy as np
import torch
from compose import FILM_FRAMES, Editor, Film
from torch import nn

from avsal.shot_detection.network import NETWORK, REACH, feature_blocks, scores_of
from avsal.shot_detection.transitions import find_transitions

sys.path.append(str(Path(__file__).parents[1]))
from corpus import NEAR_COPIES

FILMS, HELD_OUT_FILMS = 2000, 120
DILATIONS = (1, 2, 4, 8, 16, 1)  # of the residual layers, each a convolution over three frames; they sum to REACH
CHANNELS, EPOCHS, BATCH, LEARNING_RATE = 40, 26, 8, 4e-3
MIDDLE_WIDTH = 0.12  # the sigma of the target around a transition's middle, as a share of its length
JITTER = 0.12  # standard deviations; each film's features are offset, so that none is trusted too finely
LOSS_WEIGHTS = torch.tensor([3.0, 0.5, 2.0])  # of the three scores


class Network(nn.Module):
    """From features (films, frames, features) to the logits of `Scores`."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(features, CHANNELS), nn.Linear(CHANNELS, 3)
        self.layers = nn.ModuleList(nn.Linear(3 * CHANNELS, CHANNELS) for _ in DILATIONS)
        nn.init.constant_(self.last.bias, -3)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        state = self.first(features)
        for step, layer in zip(DILATIONS, self.layers, strict=True):
            active = state.relu()
            taps = torch.cat([active[:, : -2 * step], active[:, step:-step], active[:, 2 * step :]], dim=2)
            state = state[:, step:-step] + layer(taps)
        return self.last(state.relu())


def export(network: Network) -> None:
    """With probabilities for logits."""
    torch.onnx.export(
        nn.Sequential(network, nn.Sigmoid()),
        torch.zeros(1, 3 * REACH, network.first.in_features),
        NETWORK,
        dynamo=False,
        opset_version=17,
        input_names=["features"],
        dynamic_axes={"features": {1: "frames"}},
    )


def targets(film: Film) -> np.ndarray:
    frames, wanted = np.arange(len(film.thumbnails)), np.zeros((len(film.thumbnails), 3), np.float32)
    for start, middle, end in film.transitions:
        if start == end:
            wanted[start, 0] = 1
        else:
            wanted[start:end, 1] = 1
            bump = np.exp(-0.5 * ((frames - middle) / (1 + MIDDLE_WIDTH * (end - start))) ** 2)
            wanted[:, 2] = np.maximum(wanted[:, 2], bump)
    return wanted


def examples(takes: list[footage.Take], count: int, seed: int, cache: Path) -> dict[str, np.ndarray]:
    if not cache.exists():
        editor, features, wanted, transitions = Editor(takes, seed), [], [], []
        for number in range(count):
            film = editor.film()
            features.append(np.concatenate(list(feature_blocks(film.thumbnails[:FILM_FRAMES]))))
            wanted.append(targets(film)[:FILM_FRAMES])
            transitions += [(number, start, end) for start, middle, end in film.transitions if middle < FILM_FRAMES]
        np.savez(cache, features=features, targets=wanted, transitions=transitions)
    return dict(np.load(cache))


def train(films: dict[str, np.ndarray]) -> Network:
    features, outputs = torch.from_numpy(films["features"]), torch.from_numpy(films["targets"])
    mean, deviation = features[::10].mean((0, 1)), features[::10].std((0, 1))
    inputs, network = (features - mean) / deviation, Network(len(mean))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, EPOCHS * len(inputs) // BATCH)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(inputs)).view(-1, BATCH):
            logits = network(inputs[batch] + JITTER * torch.randn(BATCH, 1, len(mean)))
            loss = nn.functional.binary_cross_entropy_with_logits(logits, outputs[batch], LOSS_WEIGHTS)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimiser.step()
            schedule.step()
    # The standardisation is folded into the first layer.
    network.first.weight.data /= deviation
    network.first.bias.data -= network.first.weight.data @ mean
    return network


def report(held_out: dict[str, np.ndarray]) -> None:
    """A shot's start counts within two frames of a transition, and once for each."""
    is_found, false_starts = [], 0
    for number, features in enumerate(held_out["features"]):
        scores = scores_of(features)
        transitions = find_transitions((at / 25, each) for at, each in enumerate(scores))
        starts = [at for at, transition in enumerate(transitions) if transition][1:]
        for _, first, end in held_out["transitions"][held_out["transitions"][:, 0] == number]:
            match = next((at for at in starts if first - 2 <= at <= end + 2), None)
            is_found.append(match is not None)
            starts = [at for at in starts if at != match]
        false_starts += len(starts)
    hits, is_cut = np.array(is_found), held_out["transitions"][:, 1] == held_out["transitions"][:, 2]
    precision = hits.sum() / (hits.sum() + false_starts)
    print(f"Held out: {hits[is_cut].mean():.3f} of cuts, {hits[~is_cut].mean():.3f} of others, {precision=:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path, help="a folder for the takes and the composed films")
    arguments = parser.parse_args()
    arguments.cache.mkdir(exist_ok=True)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    fitted, held_out = [], []
    for take in footage.load(arguments.data, arguments.cache / "takes.pickle"):
        group = "walkers" if take.name in ("16", "18", "20") else NEAR_COPIES.get(take.name, take.name)
        (held_out if zlib.crc32(group.encode()) % 6 == 0 else fitted).append(take)
    export(train(examples(fitted, FILMS, 0, arguments.cache / "fitted.npz")))
    report(examples(held_out, HELD_OUT_FILMS, 1, arguments.cache / "held_out.npz"))


if __name__ == "__main__":
    main()
