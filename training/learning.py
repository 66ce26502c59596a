"""What the three training scripts share: their options, the optimiser's loop, common layers and the export."""

import argparse
import copy
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import corpus
import cv2
import numpy as np
import onnx
import recordings
import torch
from half_precision import store_in_half_precision
from recordings import FOLDS
from torch import nn
from torch.nn import functional

from avsal.crossmodal.networks import SHIPPED


def options(description: str, clips: str, steps: int, *, can_resume: bool = False) -> argparse.Namespace:
    parser = recordings.parser(description)
    parser.add_argument("--steps", type=int, default=steps)
    folds = [*map(str, range(FOLDS[clips])), "all"]
    parser.add_argument("--folds", nargs="+", default=folds, choices=folds, help="`all` is what ships")
    if can_resume:
        parser.add_argument("--resume", action="store_true", help="go on from the networks that are there")
    parser.set_defaults(clips=clips)
    return parser.parse_args()


def runs(options: argparse.Namespace) -> Iterator[tuple[int | None, Path, np.random.Generator]]:
    """For each run, seeded afresh: the fold that it holds out, if any, and the folder for its networks."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(0)
    for fold in options.folds:
        torch.manual_seed(0)
        folder = SHIPPED if fold == "all" else corpus.fold_networks(options.clips, int(fold))
        folder.mkdir(exist_ok=True)
        yield None if fold == "all" else int(fold), folder, np.random.default_rng(0)


def optimise(network: nn.Module, batch_loss: Callable[[], torch.Tensor], steps: int, rate: float, decay: float) -> None:
    """AdamW with one cycle of the learning rate. `batch_loss` draws a batch and returns its loss."""
    weights = [weight for weight in network.parameters() if weight.ndim > 1]
    others = [weight for weight in network.parameters() if weight.ndim <= 1]
    groups = [{"params": weights, "weight_decay": decay}, {"params": others, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    losses, started = [], time.process_time()
    for step in range(1, steps + 1):
        loss = batch_loss()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % (steps // 10) == 0:
            recent = np.mean(losses[-steps // 10 :])
            print(f"step {step}: loss {recent:.3f}, {time.process_time() - started:.0f} s", flush=True)
    network.eval()


def over_time(inputs: int, outputs: int, taps: int, dilation: int = 1) -> nn.Sequential:
    """One convolution along (batch, channels, steps), normalised and rectified."""
    convolution = nn.Conv1d(inputs, outputs, taps, padding=dilation * (taps // 2), dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.ReLU())


def over_space(inputs: int, outputs: int, taps, stride, padding) -> nn.Sequential:
    """One convolution over (batch, channels, height, width), normalised and rectified."""
    convolution = nn.Conv2d(inputs, outputs, taps, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Residual(nn.Sequential):
    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return values + super().forward(values)


def fluctuation(values: torch.Tensor, steps: int) -> torch.Tensor:
    """(batch, channels, steps) less their moving mean, bounded. What is constant, such as who it is, cannot match."""
    values = values.float()
    return torch.tanh(values - functional.avg_pool1d(values, steps, 1, steps // 2, count_include_pad=False))


def resume(network: nn.Module, path: Path) -> None:
    """Take the weights that `export` wrote, of a network whose only weights are those of its convolutions."""
    graph = onnx.load(path).graph
    stored = {weight.name.removesuffix(".half"): onnx.numpy_helper.to_array(weight) for weight in graph.initializer}
    names = [name for node in graph.node if node.op_type == "Conv" for name in node.input[1:]]
    weights = {own: torch.tensor(stored[name]) for own, name in zip(network.state_dict(), names, strict=True)}
    network.load_state_dict(weights)


def export(network: nn.Module, example: torch.Tensor, free_axes: dict[int, str], path: Path) -> None:
    """Write a network of one input as ONNX, with its larger weights in half precision."""
    network = copy.deepcopy(network).eval()
    axes = {"input": free_axes}
    torch.onnx.export(network, example, path, dynamo=False, opset_version=17, input_names=["input"], dynamic_axes=axes)
    store_in_half_precision(path)
