"""Filming a talker's mouth again as a drama would: small, dark, turned and unsteady. In PyTorch, for a whole batch.

Pictures are (examples, frames, height, width) grey levels, and lengths are in the pixels of a mouth's patch.
"""

import torch
from torch import Tensor
from torch.nn import functional

from avsal.vision.mouth import PATCH

HEAD_RADIUS = 26
MOST_YAW = 1.2  # radians
BLOCK = 8  # pixels on the side of what a codec leaves unchanged


class Camera:
    """Random settings for each example. `hardship` is (examples,), from 0 for a studio to 1."""

    def __init__(self, hardship: Tensor, frames: int) -> None:
        self.hardship, self.frames = hardship.reshape(-1, 1, 1, 1), frames
        self.x = torch.arange(PATCH) - (PATCH - 1) / 2
        self.y = self.x[:, None]

    def uniform(self, low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand_like(self.hardship)

    def normal(self, sigma: float | Tensor) -> Tensor:
        return sigma * torch.randn_like(self.hardship)

    def at_times(self, probability: float | Tensor) -> Tensor:
        return (self.uniform(0, 1) < probability).float()

    def wander(self, sigma: float | Tensor, knots: int = 5) -> Tensor:
        """A smooth random curve through each example's frames."""
        points = torch.randn(len(self.hardship), 1, 1, knots)
        curve = functional.interpolate(points, (1, self.frames), mode="bicubic", align_corners=True)
        return sigma * curve.reshape(-1, self.frames, 1, 1)

    def film(self, wide: Tensor) -> Tensor:
        """From wide patches to those of `PATCH` pixels."""
        x, y = self._framing()
        x, y, on_face = self._turned(x, y)
        face = self._lit(sample(wide, x, y))
        on_face = on_face * self._unhidden()
        return self._recorded(torch.lerp(self._background(wide), face, on_face))

    def _framing(self) -> tuple[Tensor, Tensor]:
        """Where each pixel lies on a face that is mirrored, tilted, nearer or further, and off its box."""
        unrest = self.hardship * self.uniform(0, 1)

        def shift() -> Tensor:
            shake = self.wander(0.6 * unrest, self.frames // 2)
            return self.normal(2 + 2.5 * self.hardship) + self.wander(0.4 + 4 * unrest) + shake

        x, y = self.x + shift(), self.y + shift()
        roll = self.normal(0.12 + 0.1 * self.hardship) + self.wander(0.1 * unrest, 7)
        scale = torch.exp(self.uniform(-0.25, 0.25) + self.normal(0.12 * self.hardship) + self.wander(0.06 * unrest))
        width = (2 * self.at_times(0.5) - 1) * torch.exp(self.normal(0.1))
        return width * scale * (roll.cos() * x - roll.sin() * y), scale * (roll.sin() * x + roll.cos() * y)

    def _turned(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Take the head for a cylinder, which turns and nods. Also gives how far each pixel is inside its outline."""
        is_turned, unrest = self.at_times(0.2 + 0.6 * self.hardship), self.hardship * self.uniform(0, 1)
        yaw = (is_turned * self.uniform(-1.1, 1.1) + self.wander(0.25 * unrest, 6)).clamp(-MOST_YAW, MOST_YAW)
        pitch = self.normal(0.25 * self.hardship) + self.wander(0.15 * unrest, 7)
        across = x / HEAD_RADIUS + yaw.sin()
        angle = across.clamp(-1, 1).asin() - yaw
        beyond = across - across.clamp(-1, 1)
        turned_x = HEAD_RADIUS * (angle.sin() + beyond)
        turned_y = y / pitch.clamp(-0.8, 0.8).cos() + pitch * HEAD_RADIUS * (1 - angle.cos())
        chin = ((y - self.uniform(4, 14)) / HEAD_RADIUS).relu().square()
        outside = torch.sigmoid(HEAD_RADIUS * (across * yaw.sign() + chin - 0.97) * 1.5)
        return turned_x, turned_y, 1 - is_turned * outside

    def _lit(self, face: Tensor) -> Tensor:
        """Another tone of skin, and light from one side, with a shadow's edge that moves."""
        is_dark = self.at_times(0.15 + 0.4 * self.hardship)
        gamma = torch.exp(self.normal(0.3) + is_dark * self.uniform(0, 0.5))
        gain = torch.exp(self.uniform(-0.5, 0.1) - is_dark * self.uniform(0, 1) + self.wander(0.1 * self.hardship))
        side = self.normal(0.2) * self.x + self.normal(0.1) * self.y + self.normal(1) + self.wander(self.hardship)
        shadow = 1 - self.hardship * self.uniform(0, 0.85) * torch.sigmoid(side)
        return 12 + 240 * (face / 255) ** gamma * gain * shadow

    def _unhidden(self) -> Tensor:
        """0 where a hand, a cup or a microphone is in the way."""
        x, y = (axis + self.uniform(-22, 22) + self.wander(self.uniform(0, 3)) for axis in (self.x, self.y))
        return 1 - self.at_times(0.2) * torch.sigmoid(self.uniform(4, 9) - torch.hypot(x, y))

    def _background(self, wide: Tensor) -> Tensor:
        """Another example's first frame, stretched past knowing, which slides by as behind a walker."""
        speed = self.at_times(0.6) * self.normal(1.5 * self.hardship)
        x = self.uniform(0.2, 2) * (self.x + speed * torch.arange(self.frames)[:, None, None] + self.wander(2))
        y = self.normal(0.5) * (self.y + self.wander(1)) + self.normal(20)
        texture = sample(wide.roll(1, 0)[:, :1].expand_as(wide), *torch.broadcast_tensors(x, y))
        return self.uniform(10, 230) + self.normal(0.7) * (texture - texture.mean((1, 2, 3), keepdim=True))

    def _recorded(self, pictures: Tensor) -> Tensor:
        """Few pixels, grain, and a codec that smears, flickers and leaves blocks unchanged."""
        count = len(pictures)
        grain = self.at_times(0.5) * self.uniform(0, 4) * torch.randn_like(pictures)
        blotches = functional.interpolate(torch.randn(count, self.frames, 10, 10), PATCH, mode="bilinear")
        pictures = pictures + grain + self.hardship * self.uniform(0, 1.5) * blotches
        sigma = 0.2 + (0.6 + 1.5 * self.hardship) * self.uniform(0, 1)
        blur = torch.softmax(-0.5 * ((self.x - self.y) / sigma).square(), -1)
        pictures = blur @ pictures @ blur.mT

        blocks = torch.rand(count, self.frames, PATCH // BLOCK, PATCH // BLOCK)
        is_stale = functional.interpolate((blocks < self.hardship * self.uniform(-0.3, 0.3)).float(), PATCH)
        smear = self.hardship * self.uniform(-0.3, 0.3).relu()
        return torch.lerp(pictures, previous(pictures), torch.maximum(is_stale, smear)).clamp(0, 255).round()


def sample(pictures: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The pictures at those places, in pixels from their middle."""
    grid = torch.stack([x, y], -1).flatten(0, 1) / (pictures.shape[-1] / 2)
    flat = pictures.flatten(0, 1)[:, None]
    return functional.grid_sample(flat, grid, padding_mode="reflection", align_corners=False).reshape(x.shape)


def previous(pictures: Tensor) -> Tensor:
    return torch.cat([pictures[:, :1], pictures[:, :-1]], 1)
