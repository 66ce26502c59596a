"""What the network and its gaze head share: their layers, the loss on gaze, and the export to ONNX."""

import copy
import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

sys.path.append(str(Path(__file__).parents[1]))
from half_precision import store_in_half_precision


def pointwise(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


def separable(inputs: int, outputs: int, kernel: int = 3) -> nn.Module:
    spatial = nn.Conv2d(inputs, inputs, kernel, padding=kernel // 2, groups=inputs, bias=False)
    return nn.Sequential(spatial, pointwise(inputs, outputs))


def double(features: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


def export(network: nn.Module, inputs: dict[str, torch.Tensor], outputs: Sequence[str], path: Path) -> None:
    """For any height and width. Weights are stored as float16, which halves the file, and widened when it loads."""
    torch.onnx.export(
        copy.deepcopy(network).eval(),
        tuple(inputs.values()),
        path,
        dynamo=False,
        opset_version=17,
        input_names=list(inputs),
        output_names=list(outputs),
        dynamic_axes={name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in (*inputs, *outputs)},
    )
    store_in_half_precision(path)


def gaze_losses(log_saliency: torch.Tensor, centre_bias: torch.Tensor, batch: dict[str, torch.Tensor]) -> torch.Tensor:
    """Divergence and decorrelation of (batch, rows, columns) maps, under a centre bias of (batch or 1, 2) strengths."""
    prior = (batch["off_centre"] * centre_bias[..., None, None]).sum(1)
    log_density, target = (log_saliency - prior).flatten(1).log_softmax(1), batch["gaze"].flatten(1)
    divergence = (target * ((target + 1e-9).log() - log_density)).sum(1)
    uniform = 1 / target.shape[1]
    correlation = functional.cosine_similarity(log_density.exp() - uniform, target - uniform)
    return (torch.stack([divergence, 1 - correlation]) * batch["gaze_weight"]).mean(1)
