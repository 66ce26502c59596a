"""What an editor has put into a clip's picture: text, slides, subtitles and the tiles of a split screen.

Boxes are left, top, right and bottom. Every constant here is chosen.
"""

from typing import NamedTuple

import numpy as np

from avsal.clips.clip import Clip
from avsal.media.geometry import CELL
from avsal.models import ClipFaces
from avsal.models.parameters import fitted
from avsal.render.reframe.boxes import around, centres, contains, sizes, usual_extent
from avsal.vision.borders import Edges, enclosing_rectangle, lasting_edges, parted
from avsal.vision.text import LIGHT_INK, light_strokes, text_lines

TEXT_WEIGHTS = fitted("text")["weights"]
TEXT_RATE = 1.0  # frames a second that are searched
FEWEST_EDGE_FRAMES = 5
BLANK = 4.0  # the standard deviation of luma in a frame that shows nothing
PLAIN_GROUND = 0.85  # the share of a title card that is of one tone; there, even low text is the subject
CAPTION_TOP = 0.72  # of the height; text below is a caption, a subtitle or a ticker, and not what the shot is of
SURTITLE_BOTTOM = 0.15  # of the height; subtitles may stand above this too
OFF_CENTRE = 0.04  # of the width, for a subtitle
SUBTITLE_SIDE_MARGIN = 0.01  # of the width; a ticker runs to the edge
TALLEST_SUBTITLE = 0.07  # of the long side, for one line
WIDEST_WORD_GAP = 1.5  # heights of the line
INK_PERCENTILE = 97  # of the luma in a line's box
NARROWEST_TILE = 1.8  # widths of its face
BORDER_BLUR = 2  # pixels of `Clip.luma` inside a border that still show some of it
NO_BOX = np.full(4, np.nan)


class Writing(NamedTuple):
    """The text in one frame; or in many, with a first axis added. Boxes are in displayed pixels, or `NO_BOX`."""

    length: np.ndarray  # of the lines that may be the subject, in all, in picture widths
    text: np.ndarray  # the box around those
    slide: np.ndarray  # the rectangle that they stand in
    subtitle: np.ndarray

    @classmethod
    def of(cls, frames: list[Writing]) -> Writing:
        return cls(*map(np.array, zip(*frames, strict=True)))


def clip_edges(clip: Clip) -> Edges:
    keys = clip.key_frames(max(TEXT_RATE, FEWEST_EDGE_FRAMES / clip.duration))
    return lasting_edges([clip.luma(key) for key in keys])


def find_writing(clip: Clip, frame: int, edges: Edges) -> Writing:
    luma, grey = clip.luma(frame), clip.grey[frame]
    lines = text_lines(luma, TEXT_WEIGHTS)
    subtitles = lines[:0]
    if np.mean(np.abs(grey - np.median(grey)) < BLANK) <= PLAIN_GROUND:
        either = np.vstack([lines, text_lines(light_strokes(luma), TEXT_WEIGHTS)])
        subtitles, lines = _subtitle_lines(either[_is_low(either, luma)], luma), lines[~_is_low(lines, luma)]
        if not len(subtitles) and _is_high(lines, luma).all():  # over other text, it would be a slide's title
            subtitles = _subtitle_lines(either[_is_high(either, luma)], luma)
        lines = lines[~contains(around(subtitles), centres(lines))]
    text = around(lines)
    slide = enclosing_rectangle(edges, text) if len(lines) else NO_BOX
    length = np.sum(lines[:, 2] - lines[:, 0]) / luma.shape[1]
    return Writing(length, *(_displayed(box, clip) for box in (text, slide, around(subtitles))))


def find_tiles(clip: Clip, faces: ClipFaces, edges: Edges, writing: Writing) -> np.ndarray:
    """(tiles, 4) around faces. A rectangle counts only if it parts a face from another, or from text."""
    tracks = [boxes[present] for boxes, present in zip(faces.boxes, faces.tracks.present, strict=True) if present.any()]
    extents = np.reshape([usual_extent(boxes) for boxes in tracks], (-1, 4))
    subjects = centres(np.vstack([extents, writing.text[writing.length > 0]]))
    in_luma = CELL * clip.from_display(extents.reshape(-1, 2, 2)).reshape(-1, 4)
    rectangles = [enclosing_rectangle(edges, extent) for extent in in_luma]
    if all(contains(_displayed(rectangle, clip), subjects).all() for rectangle in rectangles):
        return np.zeros((0, 4))
    tiles = []
    for boxes, extent, rectangle in zip(tracks, in_luma, rectangles, strict=True):
        for other in in_luma[contains(rectangle, centres(in_luma))]:
            rectangle = parted(edges, rectangle, extent, other)
        tile = _displayed(rectangle + BORDER_BLUR * np.array([1, 1, -1, -1]), clip)
        is_roomy = sizes(tile)[0] >= NARROWEST_TILE * np.median(sizes(boxes)[:, 0])
        if is_roomy and not contains(tile, subjects).all():
            tiles.append(tile)
    return np.reshape(tiles, (-1, 4))


def _is_low(lines: np.ndarray, luma: np.ndarray) -> np.ndarray:
    return lines[:, 1] >= CAPTION_TOP * len(luma)


def _is_high(lines: np.ndarray, luma: np.ndarray) -> np.ndarray:
    return lines[:, 3] <= SURTITLE_BOTTOM * len(luma)


def _subtitle_lines(lines: np.ndarray, luma: np.ndarray) -> np.ndarray:
    """One may have been found in pieces, or beside a logo. One with other text on both sides is part of a banner."""
    found = []
    for line, middle in zip(lines, centres(lines)[:, 1], strict=True):
        row = np.array(sorted(lines[(lines[:, 1] <= middle) & (middle <= lines[:, 3])].tolist()))
        gaps = row[1:, 0] - np.maximum.accumulate(row[:-1, 2])
        is_flanked = row[:, 2].min() < line[0] and line[2] < row[:, 0].max()
        if (gaps <= WIDEST_WORD_GAP * sizes(line)[1]).all() and _is_like_a_subtitle(around(row), luma):
            found.append(around(row))
        elif not is_flanked and _is_like_a_subtitle(line, luma):
            found.append(line)
    return np.reshape(found, (-1, 4))


def _is_like_a_subtitle(line: np.ndarray, luma: np.ndarray) -> bool:
    """Centred, light and not large. Lettering that runs off the picture is part of the scene."""
    (left, top, right, bottom), width = line.astype(int), luma.shape[1]
    if top <= BORDER_BLUR or bottom >= len(luma) - BORDER_BLUR:
        return False
    is_centred = abs(left + right - width) / 2 <= OFF_CENTRE * width and left >= SUBTITLE_SIDE_MARGIN * width
    ground, ink = np.percentile(luma[top:bottom, left:right], (50, INK_PERCENTILE))
    return bool(is_centred and ground < LIGHT_INK < ink and bottom - top <= TALLEST_SUBTITLE * max(luma.shape))


def _displayed(box: np.ndarray, clip: Clip) -> np.ndarray:
    """From the pixels of `Clip.luma`."""
    return clip.to_display(box.reshape(2, 2) / CELL).ravel()
