"""Finding the rectangles that a picture is made of: the tiles of a split screen, an inset or a slide.

Their borders are sharp, exactly upright or level, and stay where they are. Every constant here is chosen.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

LEAST_STEP = 5  # grey levels across a border
SURROUNDINGS = 9  # pixels across it
SHARPNESS = 0.4  # the share of all the contrast in those that lies within two pixels
LASTING = 0.6  # the share of frames that show an edge
UNBROKEN = 0.75  # the share of a border's length that is an edge; like tones meet along the rest
MOST_TRIED = 12  # lines on each side


class Edges(NamedTuple):
    """Flags (height, width)."""

    upright: np.ndarray
    level: np.ndarray


def lasting_edges(lumas: Sequence[np.ndarray]) -> Edges:
    """From a few uint8 frames (height, width) of one shot."""

    def lasting(along: tuple[int, int]) -> np.ndarray:
        counts = np.zeros(lumas[0].shape, np.uint16)
        for luma in lumas:
            step, around = (
                cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, np.ones(np.power(length, along), np.uint8))
                for length in (3, SURROUNDINGS)
            )
            counts += (step >= LEAST_STEP) & (step >= np.float32(SHARPNESS) * around)
        return counts >= LASTING * len(lumas)

    return Edges(upright=lasting((0, 1)), level=lasting((1, 0)))


def enclosing_rectangle(edges: Edges, box: np.ndarray) -> np.ndarray:
    """The smallest around `box` whose sides are borders, or those of the picture. As left, top, right and bottom."""
    height, width = edges.upright.shape
    left, top, right, bottom = np.round(box).clip(0, (width - 1, height - 1) * 2).astype(int)
    upright, level = _lengths_so_far(edges.upright), _lengths_so_far(edges.level.T)
    lefts, rights = _lines_beside(upright, (left, right), (top, bottom + 1))
    tops, bottoms = _lines_beside(level, (top, bottom), (left, right + 1))
    sides = np.stack(np.meshgrid(lefts, tops, rights, bottoms), -1).reshape(-1, 4)
    lefts, tops, rights, bottoms = sides.T
    is_closed = np.all(
        [
            *(_is_border(upright, columns, tops, bottoms + 1) for columns in (lefts, rights)),
            *(_is_border(level, rows, lefts, rights + 1) for rows in (tops, bottoms)),
        ],
        axis=0,
    )
    areas = np.where(is_closed, (rights - lefts) * (bottoms - tops), np.inf)
    return sides[areas.argmin()] + (0, 0, 1, 1)


def parted(edges: Edges, rectangle: np.ndarray, box: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The part of a rectangle on `box`'s side of a border between it and `other`, if there is one.

    That border need only run past both boxes, since a graphic may cover the rest.
    """
    box, other, rectangle = box.clip(0).astype(int), other.clip(0).astype(int), rectangle.copy()
    for axis, lines in enumerate((edges.upright.T, edges.level)):
        first, end = min(box[axis + 2], other[axis + 2]), max(box[axis], other[axis])
        along = slice(min(box[1 - axis], other[1 - axis]), max(box[3 - axis], other[3 - axis]) + 1)
        shares = lines[first:end, along].mean(1)
        if len(shares) and shares.max() >= UNBROKEN:
            border = first + shares.argmax()
            if box[axis] > other[axis]:
                rectangle[axis] = max(rectangle[axis], border)
            else:
                rectangle[axis + 2] = min(rectangle[axis + 2], border)
    return rectangle


def _lengths_so_far(edges: np.ndarray) -> np.ndarray:
    """(rows + 1, columns): the pixels of edge above each row. The first and last columns are edges throughout."""
    edges = edges.copy()
    edges[:, [0, -1]] = True
    return np.pad(edges.cumsum(0, dtype=np.int32), ((1, 0), (0, 0)))


def _is_border(lengths: np.ndarray, lines: np.ndarray, first: np.ndarray | int, end: np.ndarray | int) -> np.ndarray:
    return lengths[end, lines] - lengths[first, lines] >= UNBROKEN * (end - first)


def _lines_beside(lengths: np.ndarray, across: tuple[int, int], along: tuple[int, int]) -> list[np.ndarray]:
    """The nearest lines before and after a box that run its whole length, and the picture's own."""
    last = lengths.shape[1] - 1
    lines = np.flatnonzero(_is_border(lengths, np.arange(last + 1), *along))
    before, after = lines[lines <= across[0]][-MOST_TRIED:], lines[lines >= across[1]][:MOST_TRIED]
    return [np.append(before, 0), np.append(after, last)]
