"""MobileNetV3-Large under a light top-down path, with one head for gaze and one for faces."""

import timm
import torch
from torch import nn
from torch.nn import functional

BACKBONE = "mobilenetv3_large_100.ra_in1k"
FROZEN_STAGES = 2  # the finest stages cost the most to train and need it least


def _pointwise(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


def _separable(inputs: int, outputs: int, kernel: int = 3) -> nn.Module:
    spatial = nn.Conv2d(inputs, inputs, kernel, padding=kernel // 2, groups=inputs, bias=False)
    return nn.Sequential(spatial, _pointwise(inputs, outputs))


def _double(features: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


class Network(nn.Module):
    """RGB from 0 to 255 in; at an eighth of that size, log saliency (1 channel) and faces (9 channels) out."""

    def __init__(self) -> None:
        super().__init__()
        backbone = timm.create_model(BACKBONE, pretrained=True, drop_path_rate=0.1)
        self.frozen = nn.Sequential(backbone.conv_stem, backbone.bn1, *backbone.blocks[:FROZEN_STAGES])
        self.frozen.requires_grad_(False)
        self.stages = nn.ModuleList([backbone.blocks[2], backbone.blocks[3:5], backbone.blocks[5]])
        self.coarse = nn.Sequential(_pointwise(160, 96), _separable(96, 64, 5))
        self.scene = nn.Conv2d(160, 64, 1)
        self.lateral = nn.ModuleList([_pointwise(112, 64), _pointwise(40, 48)])
        self.middle = _separable(64, 48, 5)
        self.gaze = nn.Sequential(_separable(48, 32), nn.Dropout2d(0.05), nn.Conv2d(32, 1, 3, padding=1))
        self.faces = nn.Sequential(_separable(48, 48), _separable(48, 48), nn.Conv2d(48, 9, 1))
        self.centre_bias = nn.Parameter(torch.tensor([6.0, 6.0]))  # absorbs the photographers' bias; not exported
        self.register_buffer("mean", 255 * torch.tensor(backbone.pretrained_cfg["mean"]).view(3, 1, 1))
        self.register_buffer("gain", 1 / (255 * torch.tensor(backbone.pretrained_cfg["std"]).view(3, 1, 1)))
        nn.init.constant_(self.faces[-1].bias[:1], -4.0)

    def train(self, mode: bool = True) -> "Network":
        super().train(mode)
        self.frozen.eval()
        for module in self.stages.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()  # batches are too small for fresh statistics
        return self

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        fine = self.stages[0](self.frozen((image - self.mean) * self.gain))
        middle = self.stages[1](fine)
        coarse = self.stages[2](middle)
        features = self.coarse(coarse) + self.scene(coarse.mean((2, 3), keepdim=True))
        features = self.middle(_double(features) + self.lateral[0](middle))
        features = _double(features) + self.lateral[1](fine)
        return self.gaze(features), self.faces(features)
