"""Making an output frame from boxes on the picture."""

import cv2
import numpy as np

from avsal.media.colours import NEUTRAL_CHROMA
from avsal.media.geometry import Shape, resize
from avsal.media.planes import SUBSAMPLING, Planes, even

DIVIDER = 0.006  # of the width, between panes that are side by side
FILL_CELLS = 48  # on the long side of the fill before it is blurred and enlarged
FILL_BLUR = 2.0  # sigma, in those cells
FILL_LIGHT = 0.6  # of the picture's, so that the fill recedes


def framed(planes: Planes, boxes: np.ndarray, pictures: np.ndarray, shape: Shape) -> list[np.ndarray]:
    """Y, U and V at `shape`, which is even. Where a box reaches beyond its picture, there is a blurred fill.

    `boxes` and `pictures` are (panes, 4): left, top, width and height, in displayed pixels.
    """
    if len(boxes) == 1:
        return _pane(planes, boxes[0], pictures[0], shape)
    arrays = [np.empty((shape[0] // step, shape[1] // step), planes.arrays[0].dtype) for step in SUBSAMPLING]
    places = pane_places(boxes, shape)
    for box, picture, (left, top, right, bottom) in zip(boxes, pictures, places, strict=True):
        if right > left and bottom > top:
            parts = _pane(planes, box, picture, (bottom - top, right - left))
            for array, part, step in zip(arrays, parts, SUBSAMPLING, strict=True):
                array[top // step : bottom // step, left // step : right // step] = part
    # Side by side, two views of one room would look like one with a fault in it.
    half_width = max(round(DIVIDER * shape[1] / 2), 1)
    for seam in places[places[:, 0] > 0, 0]:
        for array, step, black in zip(arrays, SUBSAMPLING, _blacks(planes), strict=True):
            array[:, max(seam - half_width, 0) // step : (seam + half_width) // step] = black
    return arrays


def pane_places(boxes: np.ndarray, shape: Shape) -> np.ndarray:
    """(panes, 4): the left, top, right and bottom of each in the output, which are even."""
    ratios, output_ratio = boxes[:, 2] / boxes[:, 3], shape[1] / shape[0]
    shares = [ratios / output_ratio, output_ratio / ratios]  # of the output, if they were set across it or down it
    axis = int(np.argmin([abs(np.log(along.sum())) for along in shares]))
    edges = 2 * np.round(np.cumsum([0, *shares[axis]]) / shares[axis].sum() * shape[1 - axis] / 2).astype(int)
    places = np.tile([0, 0, shape[1], shape[0]], (len(boxes), 1))
    places[:, axis], places[:, axis + 2] = edges[:-1], edges[1:]
    return places


def _pane(planes: Planes, box: np.ndarray, picture: np.ndarray, shape: Shape) -> list[np.ndarray]:
    low, high = np.maximum(box[:2], picture[:2]), np.minimum(box[:2] + box[2:], picture[:2] + picture[2:])
    parts = [_cut(array, low, high - low, step) for array, step in zip(planes.arrays, SUBSAMPLING, strict=True)]
    # Where the visible part goes in the output, in whole samples of colour.
    samples = np.array(shape[::-1]) // 2
    first, last = (np.round((corner - box[:2]) / box[2:] * samples).astype(int) for corner in (low, high))
    first = np.minimum(first, samples - 1)
    last = np.maximum(last, first + 1)
    arrays = []
    for part, step, black in zip(parts, SUBSAMPLING, _blacks(planes), strict=True):
        (left, top), (right, bottom), whole = first * 2 // step, last * 2 // step, (shape[0] // step, shape[1] // step)
        array = scaled = _scaled(part, (bottom - top, right - left))
        if scaled.shape != whole:
            array = _fill(part, whole, black)
            array[top:bottom, left:right] = scaled
        arrays.append(array)
    return arrays


def _blacks(planes: Planes) -> list[int]:
    """In Y, U and V."""
    levels = 1 if planes.arrays[0].dtype == np.uint8 else 4  # of 10 bits for each of 8
    return [levels * black for black in (planes.colours.black, NEUTRAL_CHROMA, NEUTRAL_CHROMA)]


def _cut(plane: np.ndarray, corner: np.ndarray, size: np.ndarray, step: int) -> np.ndarray:
    """The part of a plane, with one sample for each `step` pixels, that a box covers."""
    rows, columns = even(size[1]) // step, even(size[0]) // step
    y, x = min(corner[1] // step, len(plane) - rows), min(corner[0] // step, plane.shape[1] - columns)
    return plane[y : y + rows, x : x + columns]


def _scaled(part: np.ndarray, shape: Shape) -> np.ndarray:
    if part.shape == shape:
        return part
    if shape[0] <= len(part):
        return resize(part, shape)
    enlarged = cv2.resize(part, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return enlarged if part.dtype == np.uint8 else np.minimum(enlarged, 2**10 - 1)  # the cubic overshoots


def _fill(part: np.ndarray, shape: Shape, black: int) -> np.ndarray:
    """The middle of `part`, enlarged to cover `shape`, blurred and dimmed."""
    rows, columns = np.ceil(np.multiply(shape, min(np.divide(part.shape, shape)))).astype(int).clip(1, part.shape)
    top, left = (len(part) - rows) // 2, (part.shape[1] - columns) // 2
    height, width = (max(1, round(side * FILL_CELLS / max(shape))) for side in shape)
    small = cv2.GaussianBlur(resize(part[top : top + rows, left : left + columns], (height, width)), (0, 0), FILL_BLUR)
    return cv2.resize(cv2.addWeighted(small, FILL_LIGHT, small, 0, (1 - FILL_LIGHT) * black), shape[::-1])
