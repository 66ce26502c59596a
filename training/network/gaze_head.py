"""The light head that turns the network's features into log saliency."""

import torch
from layers import double, pointwise, separable
from torch import nn

CHANNELS = {"fine": 48, "middle": 112, "coarse": 160}  # of the features, at strides of 8, 16 and 32 pixels
WIDTH = 64
DROPOUT = 0.15


class GazeHead(nn.Module):
    """Each data set has a last layer of its own, for its viewers' habits and its tracker's bias. Their mean ships."""

    def __init__(self, data_sets: int) -> None:
        super().__init__()
        self.coarse = nn.Sequential(
            nn.Dropout2d(DROPOUT), pointwise(CHANNELS["coarse"], 2 * WIDTH), separable(2 * WIDTH, WIDTH, 5)
        )
        self.scene = nn.Conv2d(CHANNELS["coarse"], WIDTH, 1)
        self.middle = nn.Sequential(nn.Dropout2d(DROPOUT), pointwise(CHANNELS["middle"], WIDTH))
        self.joined = separable(WIDTH, 24, 5)
        self.fine = pointwise(CHANNELS["fine"], 24)
        self.shared = separable(24, 16)
        self.last = nn.Conv2d(16, 1, 3, padding=1)
        self.habits = nn.Conv2d(16, data_sets, 3, padding=1, bias=False)  # added to `last`
        nn.init.zeros_(self.habits.weight)
        self.centre_bias = nn.Parameter(torch.full((data_sets, 2), 6.0))  # not exported

    def forward(self, fine: torch.Tensor, middle: torch.Tensor, coarse: torch.Tensor) -> torch.Tensor:
        """(batch, data sets, rows, columns), or (batch, 1, rows, columns) once `merge` has been called."""
        features = self.coarse(coarse) + self.scene(coarse.mean((2, 3), keepdim=True))
        features = self.joined(double(features) + self.middle(middle))
        features = self.shared(double(features) + self.fine(fine))
        return self.last(features) + self.habits(features) if self.habits else self.last(features)

    def merge(self, data_sets: list[int]) -> None:
        """Keep one last layer: the mean of those of these data sets."""
        self.last.weight.data += self.habits.weight.data[data_sets].mean(0, keepdim=True)
        self.habits = None
