"""The network that reads a portrait: MobileNetV3-Large, less its last block and layer, under a pooling read-out."""

import timm
import torch
from torch import nn
from torch.nn import functional
from views import ACROSS, DOWN, standardised

from avsal.media.face_table import FACINGS
from avsal.vision.portraits import EMBEDDING_SHAPE

CLASSES = (*FACINGS, "none")
CHANNELS = EMBEDDING_SHAPE[1]
GRID = (8, 6)  # of the features that are pooled
FEATURES, TINTS = 256, 32  # channels


class PortraitNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        backbone = timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=True)
        self.frozen = nn.Sequential(backbone.conv_stem, backbone.bn1, *backbone.blocks[:2]).requires_grad_(False).eval()
        self.middle, self.coarse = backbone.blocks[2:5], backbone.blocks[5][:2]
        self.mixed = nn.Sequential(
            nn.Conv2d(112 + 160, FEATURES, 1, bias=False), nn.BatchNorm2d(FEATURES), nn.Hardswish()
        )
        self.read_out = ReadOut()

    def forward(self, portraits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """As `avsal.vision.portraits.read_portraits`."""
        logits, embeddings = self.read(portraits.float().permute(0, 3, 1, 2))
        return logits.softmax(1), embeddings

    def read(self, rgb: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """From (count, 3, height, width) to logits of `CLASSES`, and embeddings."""
        middle = self.middle(self.frozen(standardised(rgb)))
        coarse = functional.interpolate(self.coarse(middle), scale_factor=2.0, mode="bilinear")
        return self.read_out(self.mixed(torch.cat([middle, coarse], 1)), rgb)


class ReadOut(nn.Module):
    """Pools features and colours over the face, the hair, the clothes and all around the head."""

    def __init__(self) -> None:
        super().__init__()
        face = -(ACROSS**2 + DOWN**2) / 0.2
        hair = -(ACROSS**2 + (DOWN + 0.5) ** 2) / 0.3
        clothes = -(ACROSS**2 + (DOWN - 1.3) ** 2) / 0.6
        usual = functional.adaptive_avg_pool2d(torch.stack([face, hair, clothes, face / 3]), GRID)
        self.usual_places = nn.Parameter(usual)
        self.attention = nn.Conv2d(FEATURES, len(usual), 1)
        nn.init.zeros_(self.attention.weight)
        self.tints = nn.Conv2d(3, TINTS, 1)
        nn.init.normal_(self.tints.weight, std=0.7)
        widths = (2 * (FEATURES + TINTS), FEATURES + TINTS)
        self.head, self.clothes = (nn.Sequential(nn.BatchNorm1d(width), nn.Linear(width, CHANNELS)) for width in widths)
        self.facing = nn.Linear(FEATURES, len(CLASSES))

    def forward(self, features: torch.Tensor, rgb: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        red, green, blue = ((functional.avg_pool2d(rgb, 4) + 8) / 64).log().split(1, 1)
        colours = torch.cat([1.5 * green, 6 * (red - green), 6 * (blue - green)], 1)  # exposure moves only the first
        tints = functional.avg_pool2d(self.tints(colours).sin(), 4)
        weights = (self.attention(features) + self.usual_places).flatten(2).softmax(2)
        pooled = weights @ torch.cat([features, tints], 1).flatten(2).transpose(1, 2)
        embeddings = torch.stack([self.head(pooled[:, :2].flatten(1)), self.clothes(pooled[:, 2])], 1)
        lengths = (embeddings.square().sum(2, keepdim=True) + CHANNELS / 8).sqrt()  # one that shows little may be short
        return self.facing(pooled[:, 3, :FEATURES]), embeddings / lengths
