"""MobileNetV3-Large under a light top-down path, with one head for gaze and one for faces."""

import timm
import torch
from layers import double, pointwise, separable
from torch import nn

BACKBONE = "mobilenetv3_large_100.ra_in1k"
FROZEN_STAGES = 2  # the finest stages cost the most to train and need it least


class Network(nn.Module):
    """RGB from 0 to 255 in. Out: faces (9 channels) at an eighth of that size, and features at three scales.

    `gaze` reads the finest features. It teaches them what draws gaze, and is not exported: train_gaze.py replaces it.
    """

    def __init__(self) -> None:
        super().__init__()
        backbone = timm.create_model(BACKBONE, pretrained=True, drop_path_rate=0.1)
        self.frozen = nn.Sequential(backbone.conv_stem, backbone.bn1, *backbone.blocks[:FROZEN_STAGES])
        self.frozen.requires_grad_(False)
        self.stages = nn.ModuleList([backbone.blocks[2], backbone.blocks[3:5], backbone.blocks[5]])
        self.coarse = nn.Sequential(pointwise(160, 96), separable(96, 64, 5))
        self.scene = nn.Conv2d(160, 64, 1)
        self.lateral = nn.ModuleList([pointwise(112, 64), pointwise(40, 48)])
        self.middle = separable(64, 48, 5)
        self.gaze = nn.Sequential(separable(48, 32), nn.Dropout2d(0.05), nn.Conv2d(32, 1, 3, padding=1))
        self.faces = nn.Sequential(separable(48, 48), separable(48, 48), nn.Conv2d(48, 9, 1))
        self.centre_bias = nn.Parameter(torch.tensor([6.0, 6.0]))  # absorbs the photographers' bias; not exported
        self.register_buffer("mean", 255 * torch.tensor(backbone.pretrained_cfg["mean"]).view(3, 1, 1))
        self.register_buffer("gain", 1 / (255 * torch.tensor(backbone.pretrained_cfg["std"]).view(3, 1, 1)))
        nn.init.constant_(self.faces[-1].bias[:1], -4.0)

    def train(self, mode: bool = True) -> Network:
        super().train(mode)
        self.frozen.eval()
        for module in self.stages.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()  # batches are too small for fresh statistics
        return self

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        fine = self.stages[0](self.frozen((image - self.mean) * self.gain))
        middle = self.stages[1](fine)
        coarse = self.stages[2](middle)
        features = self.coarse(coarse) + self.scene(coarse.mean((2, 3), keepdim=True))
        features = self.middle(double(features) + self.lateral[0](middle))
        features = double(features) + self.lateral[1](fine)
        return self.faces(features), features, middle, coarse
