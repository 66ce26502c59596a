"""Finding letterbox and pillarbox bars, in one clip and over a whole film."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

BLACK_NOISE = 6  # luma levels over black that still count as black
MOST_LIT_IN_BARS = 0.35  # the share of a bar that subtitles and logos may cover
WIDEST_PICTURE = 3.0  # the aspect past which a lit band is a caption, and no picture
LEAST_PICTURE = 0.25  # of the short side; less than this between bars is a caption too
LEAST_FILM_SHARE = 0.2  # of the running time, that must show bars plainly for them to be the film's
_SAME = 2  # cells by which two findings of the same bars may differ
_DARK, _FILLED, _DIM = 0.15, 0.6, 0.25  # a line's lit share, over that of the most lit line


class Area(NamedTuple):
    """What is inside the bars, in map cells."""

    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class ShotLight:
    lit: np.ndarray  # flags (height, width): the cells that are not black at some time in the shot
    frames: int


def lit_cells(lumas: np.ndarray, black: int) -> np.ndarray:
    """Flags (height, width): where any of the frames (frames, height, width) is not black."""
    return lumas.max(0) > black + BLACK_NOISE


def picture_area(lit: np.ndarray, *, bars_may_show_text: bool) -> Area:
    """What is inside the bars that one clip or shot shows plainly by itself."""
    top, bottom = _between_bars(lit.mean(1), bars_may_show_text)
    left, right = _between_bars(lit[top:bottom].mean(0), bars_may_show_text)
    height, width = lit.shape
    short, long = sorted((right - left, bottom - top))
    is_picture = long <= WIDEST_PICTURE * short and short >= LEAST_PICTURE * min(height, width)
    return Area(left, top, right, bottom) if is_picture else Area(0, 0, width, height)


def shot_areas(shots: Sequence[ShotLight]) -> list[Area]:
    """Where each shot's picture is.

    A dark scene, a title card, a subtitle or a logo can each mislead about one shot. So bars that many shots show
    plainly hold for every shot that is mostly black there.
    """
    height, width = shots[0].lit.shape
    whole = Area(0, 0, width, height)
    own = _merged([picture_area(shot.lit, bars_may_show_text=True) for shot in shots])
    frames: Counter[Area] = Counter()
    for area, shot in zip(own, shots, strict=True):
        frames[area] += shot.frames

    def is_the_films(area: Area) -> bool:
        if area.left and area.top:  # black all round is a title card, unless nothing ever shows there
            return all(_is_dark_outside(shot.lit, area) for shot in shots)
        return frames[area] >= LEAST_FILM_SHARE * frames.total()

    films = [area for area in frames if is_the_films(area)]

    def area_of(shot: ShotLight, plain: Area) -> Area:
        is_card = plain.left and plain.top
        fitting = [area for area in films if _is_dark_outside(shot.lit, area)]
        return min([whole if is_card else plain, *fitting], key=_cells)

    return [area_of(shot, plain) for shot, plain in zip(shots, own, strict=True)]


def _between_bars(shares: np.ndarray, may_show_text: bool) -> tuple[int, int]:
    """The first line inside the bars and the one past the last, from each line's lit share.

    Bars are equal and end in a straight edge. One such edge is enough, since a subtitle may lie across the other.
    """
    count, levels = len(shares), shares / max(shares.max(), 1e-6)
    most_lit_line, most_lit_bar = (_DARK, MOST_LIT_IN_BARS) if may_show_text else (0, 0)
    thicknesses = []
    for lines in (levels, levels[::-1]):
        dark = np.flatnonzero(lines[: count // 2] <= most_lit_line)
        # A line on the edge is part bar, so the picture is judged, and begins, one line further in.
        inner = int(dark[-1]) + 2 if len(dark) else count
        if inner < count // 2 and lines[inner] >= _FILLED and lines[-1 - inner - _SAME] >= _DIM:
            near_bar, far_bar = lines[: inner - 1], lines[min(count - inner + 1 + _SAME, count - 1) :]
            if max(near_bar.mean(), far_bar.mean()) <= most_lit_bar:
                thicknesses.append(inner)
    if not thicknesses:
        return 0, count
    before, after = thicknesses if len(thicknesses) == 2 else thicknesses * 2
    return before, count - after


def _merged(areas: list[Area]) -> list[Area]:
    """Each area, shrunk to what it shares with those that differ from it by a cell or two."""
    distinct = np.array(list(set(areas)))

    def shared(area: Area) -> Area:
        alike = distinct[np.abs(distinct - area).max(1) <= _SAME]
        return Area(*alike[:, :2].max(0).tolist(), *alike[:, 2:].min(0).tolist())

    return [shared(area) for area in areas]


def _is_dark_outside(lit: np.ndarray, area: Area) -> bool:
    # The lines next to the picture may be part of it.
    bars = (
        lit[: max(area.top - _SAME, 0)],
        lit[area.bottom + _SAME :],
        lit[:, : max(area.left - _SAME, 0)],
        lit[:, area.right + _SAME :],
    )
    return all(bar.mean() <= MOST_LIT_IN_BARS for bar in bars if bar.size)


def _cells(area: Area) -> int:
    return (area.right - area.left) * (area.bottom - area.top)
