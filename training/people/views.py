"""Cutting people out of their pictures, and showing them as another shot might."""

import math
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from avsal.vision.portraits import FACE_CENTRE, FACE_PIXELS, OUTSIDE, PORTRAIT_SHAPE

CUT_SHAPE, CUT_FACE_PIXELS, CUT_CENTRE = (196, 168), 56, (84, 72)  # a portrait, with room to move it
HEAD_RADIUS, BODY_RADIUS = 0.55, 1.3  # in face sizes, as all lengths below
LUMA = (0.3, 0.59, 0.11)
COARSENINGS = (1, 1.4, 2, 2.8, 4, 5.6, 8, 11, 16)  # factors by which a picture may lose resolution
CHROMA_STEPS = 4  # further along those: analysis keeps colour at a quarter of the resolution


def positions(shape: tuple[int, int], face_pixels: float, centre: tuple[float, float]) -> tuple[torch.Tensor, ...]:
    """Across and down from the face's centre, each (*shape)."""
    columns, rows = (
        (torch.arange(side) + 0.5 - at) / face_pixels for side, at in zip(shape[::-1], centre, strict=True)
    )
    return torch.meshgrid(columns, rows, indexing="xy")


ACROSS, DOWN = positions(PORTRAIT_SHAPE, FACE_PIXELS, FACE_CENTRE)
CUT_ACROSS, CUT_DOWN = positions(CUT_SHAPE, CUT_FACE_PIXELS, CUT_CENTRE)


def cut_out(heads: pd.DataFrame, *folders: Path) -> torch.Tensor:
    """uint8 (heads, 4, *CUT_SHAPE): RGB, and 255 where that is within the picture."""
    cuts = np.zeros((len(heads), *CUT_SHAPE, 4), np.uint8)
    for name, rows in heads.groupby("picture"):
        path = next(folder / name for folder in folders if (folder / name).exists())
        rgba = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGBA)
        for index, x, y, size in rows[["x", "y", "size"]].itertuples():
            scale = CUT_FACE_PIXELS / size
            source = cv2.GaussianBlur(rgba, (0, 0), 0.35 / scale) if scale < 0.7 else rgba
            matrix = np.column_stack([scale * np.eye(2), CUT_CENTRE - scale * np.array([x, y])])
            cuts[index] = cv2.warpAffine(source, matrix, CUT_SHAPE[::-1], borderValue=(OUTSIDE,) * 3)
    return torch.from_numpy(cuts).permute(0, 3, 1, 2)


def as_it_is(cuts: torch.Tensor, sizes: torch.Tensor) -> torch.Tensor:
    """Portraits in their own surroundings, and facing as they do. `sizes` are their faces', in pixels."""
    planes = _posed(cuts, turn=0)
    return _filmed(planes[:, :3], planes[:, 3:4] > 128, sizes)


def in_another_shot(heads: torch.Tensor, bodies: torch.Tensor, sizes: torch.Tensor, turn: float) -> torch.Tensor:
    """Portraits of those heads on those bodies, elsewhere. The cuts have a fifth plane, which is 255 on the person."""
    count = len(heads)
    below_neck = ((CUT_DOWN - 0.5) / 0.25).clamp(0, 1)
    person = _posed(torch.lerp(heads.float(), bodies.float(), below_neck), turn)
    rgb, inside, cover = person[:, :3], person[:, 3:4] > 128, person[:, 4:] / 255

    background = torch.where(chance(count, 0.85), _surroundings(heads[torch.randperm(count)]), rgb)
    rgb = torch.lerp(background, rgb * _shading(count), cover)
    shoulder = torch.hypot(ACROSS - _sign(count), DOWN - uniform(count, 0.8, 2)) < uniform(count, 0.5, 1.2)
    rgb = torch.where(chance(count, 0.12) & shoulder, background.roll(1, 0) * uniform(count, 0.1, 1), rgb)
    return _filmed(rgb, inside, sizes)


def _posed(cuts: torch.Tensor, turn: float) -> torch.Tensor:
    """Mirrored, rolled, scaled and shifted, with the head and the body turned by about `turn` radians."""
    count = len(cuts)
    roll, scale = normal(count, 0, 0.1) + chance(count, 0.1) * normal(count, 0, 0.35), normal(count, 0, 0.13).exp()
    across = (ACROSS + roll * DOWN) * _sign(count) * normal(count, 0, 0.06).exp()
    down = DOWN - roll * ACROSS
    if turn:
        head = _turned(across, HEAD_RADIUS, normal(count, 0, turn))
        body = _turned(across + normal(count, 0, 0.18), BODY_RADIUS, normal(count, 0, turn))
        across = torch.lerp(head, body, ((down - 0.4) / 0.6).clamp(0, 1))
        down = _turned(down + 0.15, HEAD_RADIUS + 0.1, normal(count, 0, turn / 2)) - 0.15
    x, y = scale * across + normal(count, 0, 0.08), scale * down + normal(count, 0, 0.07)
    return sample(cuts, CUT_FACE_PIXELS * x + CUT_CENTRE[0], CUT_FACE_PIXELS * y + CUT_CENTRE[1], "reflection")


def _turned(place: torch.Tensor, radius: float, angle: torch.Tensor) -> torch.Tensor:
    """Where to look on an upright cylinder, to see it turned. Its outline stays."""
    within = (place / radius).clamp(-1, 1)
    return place + radius * (1 - within**2) * (within * (angle.cos() - 1) + angle.sin())


def _surroundings(cuts: torch.Tensor) -> torch.Tensor:
    """What lies beside or above a person, with at times a part of them, as of a neighbour."""
    count = len(cuts)
    zoom = uniform(count, 8, 56)
    x = CUT_CENTRE[0] + _sign(count) * uniform(count, 55, 84) + zoom * ACROSS
    rgb = sample(cuts[:, :3], x, uniform(count, 20, 90) + zoom * DOWN, "border")
    return relit(rgb * uniform(count, 0.4, 1.6), strength=2)


def _shading(count: int) -> torch.Tensor:
    """Light from one side, and soft shadows."""
    shadows = functional.interpolate(torch.randn(count, 1, 5, 4), PORTRAIT_SHAPE, mode="bilinear")
    return (0.2 * shadows + normal(count, 0, 0.4) * torch.tanh(4 * ACROSS + normal(count, 0, 0.7)) - 0.1).exp()


def _filmed(rgb: torch.Tensor, inside: torch.Tensor, sizes: torch.Tensor) -> torch.Tensor:
    """In other light, from near or far, and at times cut off by the picture's edge."""
    count = len(rgb)
    factors = FACE_PIXELS / uniform(count, 2.7, 5).exp()
    is_coarse_already = factors < FACE_PIXELS / sizes.view(-1, 1, 1, 1)
    rgb = coarsened(relit(rgb), torch.where(is_coarse_already, factors / 2, factors))
    beyond = (
        (chance(count, 0.3) & (uniform(count, 0.55, 1.7) < DOWN))
        | (chance(count, 0.25) & (uniform(count, -0.9, -0.4) > DOWN))
        | (chance(count, 0.1) & (uniform(count, 0.3, 1) < _sign(count) * ACROSS))
    )
    return torch.where(inside & ~beyond, rgb, OUTSIDE).contiguous(memory_format=torch.channels_last)


def _sign(count: int) -> torch.Tensor:
    return torch.where(chance(count, 0.5), 1, -1)


def normal(count: int, mean: float, deviation: float) -> torch.Tensor:
    """One draw for each picture, (count, 1, 1, 1). So are the next two."""
    return mean + deviation * torch.randn(count, 1, 1, 1)


def uniform(count: int, low: float, high: float) -> torch.Tensor:
    return low + (high - low) * torch.rand(count, 1, 1, 1)


def chance(count: int, probability: float) -> torch.Tensor:
    return uniform(count, 0, 1) < probability


def sample(pictures: torch.Tensor, x: torch.Tensor, y: torch.Tensor, padding: str = "zeros") -> torch.Tensor:
    """The pictures at (count, 1, rows, columns) pixel positions."""
    height, width = pictures.shape[2:]
    grid = torch.stack([2 * x[:, 0] / width - 1, 2 * y[:, 0] / height - 1], -1)
    return functional.grid_sample(pictures.float(), grid, padding_mode=padding, align_corners=False)


def relit(rgb: torch.Tensor, strength: float = 1) -> torch.Tensor:
    """Another exposure, contrast, colour cast and saturation, for (count, 3, rows, columns) from 0 to 255."""
    count = len(rgb)
    rgb = 255 * (rgb.clamp(min=0) / 255) ** normal(count, 0.05, 0.15 * strength).exp()
    rgb = torch.lerp(_luma(rgb), rgb, normal(count, -0.05, 0.2 * strength).exp())
    cast = 0.06 * strength * torch.randn(count, 3, 1, 1)
    darkness = chance(count, 0.25) * uniform(count, 0, 1.2)
    return (rgb * (cast + normal(count, -0.05, 0.2 * strength) - darkness).exp()).clamp(0, 255)


def coarsened(rgb: torch.Tensor, factors: torch.Tensor) -> torch.Tensor:
    """With about `factors` times fewer pixels across, and fewer still for colour; and a little noise."""
    steps = (factors.log() / math.log(COARSENINGS[1])).round().long().flatten().clamp(min=0)
    luma = _luma(rgb)
    noise = uniform(len(rgb), 0, 1) ** 3 * 6 * torch.randn_like(luma)
    return (_at_step(luma + noise, steps) + _at_step(rgb - luma, steps + CHROMA_STEPS)).clamp(0, 255)


def _at_step(planes: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
    shape, result, steps = planes.shape[2:], planes.clone(), steps.clamp(max=len(COARSENINGS) - 1)
    for step in steps[steps > 0].unique().tolist():
        small_shape = [round(side / COARSENINGS[step]) for side in shape]
        small = functional.adaptive_avg_pool2d(planes[steps == step], small_shape)
        result[steps == step] = functional.interpolate(small, shape, mode="bilinear")
    return result


def _luma(rgb: torch.Tensor) -> torch.Tensor:
    return sum(weight * plane for weight, plane in zip(LUMA, rgb.split(1, 1), strict=True))


def standardised(rgb: torch.Tensor) -> torch.Tensor:
    """About as ImageNet's networks take it."""
    return (rgb - rgb.new_tensor([123.7, 116.3, 103.5]).view(3, 1, 1)) / 57.6
