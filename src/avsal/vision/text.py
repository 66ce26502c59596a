"""Finding level lines of text, as on a slide or a title card. Nothing is read.

Bands of upright strokes are candidates, and a logistic regression, which training/fit_text.py fits, judges each.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

Box = tuple[int, int, int, int]  # left, top, right and bottom

EDGE = 40  # grey levels across a stroke's edge
LINE_HEIGHTS = (0.008, 0.12)  # in long sides of the picture
SHORTEST_LINE = 0.12  # likewise; a logo is shorter
LEAST_ASPECT = 3.5  # of a line's box
WORD_GAPS = (0.015, 0.04)  # long sides that are bridged, in small type and in large
MARGIN = 3  # pixels above and below a line that are compared with it
LEAST_LOG_ODDS = 1.5  # missing a line costs less than taking foliage for text, and widening the crop for it
LIGHT_INK, INK_CONTRAST, WIDEST_STROKE = 170, 60, 7  # grey levels, grey levels over the ground, and pixels
SOFTENING = 0.6  # sigma, in pixels
LOG_FLOOR = 0.02  # added to each feature before its logarithm


def text_lines(luma: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    """(lines, 4) boxes in the pixels of uint8 `luma` (height, width), which is about 640 long."""
    lines: list[Box] = []
    for box, features in candidates(luma):
        if features @ weights > LEAST_LOG_ODDS:
            lines = [*(other for other in lines if not _overlap(box, other)), box]
    return np.array(lines).reshape(-1, 4)


def light_strokes(luma: np.ndarray) -> np.ndarray:
    """What is thin and light, on black. There, white or yellow text is found however busy the picture behind it."""
    contrast = cv2.morphologyEx(luma, cv2.MORPH_TOPHAT, np.ones((WIDEST_STROKE, WIDEST_STROKE), np.uint8))
    return cv2.GaussianBlur(luma * ((luma > LIGHT_INK) & (contrast > INK_CONTRAST)), (0, 0), SOFTENING)


def candidates(luma: np.ndarray) -> Iterator[tuple[Box, np.ndarray]]:
    """Boxes that may be lines, each with its features. A later one may take in earlier ones."""
    long_side = max(luma.shape)
    # Rules and the sides of boxes, which would join lines up, are level or taller than any letter.
    edges = (cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8)) > EDGE).astype(np.uint8)
    strokes = cv2.morphologyEx(edges, cv2.MORPH_TOPHAT, np.ones((round(LINE_HEIGHTS[1] * long_side) | 1, 1), np.uint8))
    for gap in WORD_GAPS:
        joined = cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, np.ones((1, round(gap * long_side) | 1), np.uint8))
        joined = cv2.morphologyEx(joined, cv2.MORPH_OPEN, np.ones((3, 9), np.uint8))
        for left, top, width, height, area in cv2.connectedComponentsWithStats(joined)[2][1:].tolist():
            is_line = LINE_HEIGHTS[0] <= height / long_side <= LINE_HEIGHTS[1]
            if is_line and width >= max(SHORTEST_LINE * long_side, LEAST_ASPECT * height):
                box = left, top, left + width, top + height
                yield box, _features(luma, strokes, box, filled=area / (width * height))


def _features(luma: np.ndarray, strokes: np.ndarray, box: Box, filled: float) -> np.ndarray:
    left, top, right, bottom = box
    rows = slice(max(top - MARGIN, 0), bottom + MARGIN)
    patch, height = luma[rows, left:right], bottom - top
    is_light = cv2.threshold(patch, 0, 1, cv2.THRESH_OTSU)[1].astype(bool)
    is_ink = ~is_light if is_light[[0, -1]].mean() > 0.5 else is_light
    ink, ground = patch[is_ink], patch[~is_ink]
    contrast = abs(ink.mean() - ground.mean())
    along, down = np.diff(is_ink, axis=1), np.diff(is_ink, axis=0)
    ratios = {
        "variance that two tones leave unexplained": 1 - is_ink.var() * contrast**2 / patch.var(),
        "spread of the ground": ground.std() / contrast,
        "spread of the ink": ink.std() / contrast,
        "contrast": contrast / 255,
        "ink in the margins": is_ink[[0, -1]].mean(),
        "strokes in the margins": strokes[rows, left:right][[0, -1]].mean(),
        "strokes in a square": along.sum(1).max() * height / (right - left),
        "strokes in a column": down.sum(0).mean(),
        "columns between letters": 1 - is_ink.any(0).mean(),
        "sharpness of the baseline": np.abs(np.diff(along.mean(1))).max() / (along.mean(1).max() + 1e-6),
        "gaps in the band": 1 - filled,
        "height over width": height / (right - left),
        "height": height / max(luma.shape),
    }
    logarithms = np.log(np.array(list(ratios.values())) + LOG_FLOOR)
    return np.concatenate([[1], logarithms, logarithms**2])


def _overlap(one: Box, other: Box) -> bool:
    return all(one[axis] < other[axis + 2] and other[axis] < one[axis + 2] for axis in (0, 1))
