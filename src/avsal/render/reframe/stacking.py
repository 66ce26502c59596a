"""Two panes in one frame: people who talk with each other, or a slide above its presenter.

Each function gives None if the shot cannot be shown well in that way. Every constant here is chosen.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from avsal.render.reframe.boxes import centres, contains, intersection, share_inside, sizes, usual_extent
from avsal.render.reframe.casting import Role, rows_of_all
from avsal.render.reframe.composition import ACROSS, DOWN, head_boxes
from avsal.render.reframe.shooting import (
    Pane,
    Stage,
    attending_to,
    largest_size,
    shoot,
    size_of,
    still_pane,
    tile_of,
    widest_in_tiles,
    width_for,
)
from avsal.render.reframe.subjects import FaceRows, Subjects

USUAL_PANE_ZOOM = 2.0  # the most enlargement of a pane that has to keep a border or the other's subject out
THINNEST_FILL = 1.2  # times its tile; a pane is enlarged that much more, sooner than have a sliver of fill
GROUP_MARGIN = 1.25  # times the extent of several heads that share a pane
NEAR = 5  # the percentile over time of the distance between two people that panes are sized for
WHOLE, GLIMPSE = 0.95, 0.1  # of a face's area in a pane, for it to count as shown, and as intruding
MOST_FAULTY = 0.1  # the share of the time for which a pane may miss its subject, or show the other's
SLIDE_SHARES = (0.25, 0.5)  # of the output's height
SHOULDERS = 0.6  # widths of a head, on each side of it
INSET = 0.6  # of the picture's height; a presenter's tile that is lower lies on the slide, and not beside it


def is_split_screen(shot: Subjects, roles: Sequence[Role], picture: np.ndarray) -> bool:
    """Whether there are just two people, each in a tile of their own."""
    if len(roles) != 2:
        return False
    one, other = (tile_of(shot.faces.where(role.rows), picture) for role in roles)
    return bool(max(share_inside(one, other), share_inside(other, one)) < GLIMPSE)


def two_shot(shot: Subjects, stage: Stage, cast: Sequence[Role]) -> Pane | None:
    """One crop that rests on all these people, if it has room for them."""
    rows, size = rows_of_all(cast, shot), largest_size(stage.picture, stage.ratio)
    faces = shot.faces.where(rows)
    if not np.isnan(faces.tiles).all() or _width_for_all(faces, stage.ratio) > size[0]:
        return None
    return shoot(attending_to(_all_alike(shot), rows, stage.cell), stage, stage.picture, size)


def in_two_groups(shot: Subjects, roles: Sequence[Role]) -> tuple[list[list[Role]], int]:
    """Parted at the widest gap, from the left or the top; and the axis along which they are parted."""
    places = np.array([np.median(centres(shot.faces.boxes[role.rows]), axis=0) for role in roles])
    gaps = np.diff(np.sort(places, axis=0), axis=0)
    last_of_first, axis = np.unravel_index(gaps.argmax(), gaps.shape)
    ordered = [roles[index] for index in places[:, axis].argsort()]
    return [ordered[: last_of_first + 1], ordered[last_of_first + 1 :]], int(axis)


def stack_people(
    shot: Subjects, stage: Stage, groups: list[list[Role]], bystanders: list[Role], axis: int, *, side_by_side: bool
) -> list[Pane] | None:
    """A pane for each group. One that cannot hold all of its group moves between them, as a lone crop does."""
    ratio = stage.ratio / 2 if side_by_side else stage.ratio * 2
    plain_width = stage.plain_width / 2 if side_by_side else stage.plain_width
    usual_least = plain_width / (stage.zoom or 1)
    width_per_length = np.array([1, ratio])
    panes = []
    for group, other_group in (groups, groups[::-1]):
        own, others = rows_of_all(group, shot), rows_of_all(other_group, shot)
        faces = shot.faces.where(own)
        area, widest = tile_of(faces, stage.picture), widest_in_tiles(faces, stage.picture, ratio)
        width = min(max(width_for(faces, ratio), usual_least), widest)
        together = _width_for_all(faces, ratio)
        holds_all = len(group) > 1 and together <= widest and np.isnan(faces.tiles).all()
        if holds_all:
            width = max(width, together)
        elif bystanders:  # they are left out too, if that needs no enlargement
            clear = _clear_length(shot, own, rows_of_all(bystanders, shot), axis, area) * width_per_length[axis]
            width = min(width, max(clear, usual_least))
        if holds_all or len(group) == 1:
            width = min(width, _clear_length(shot, own, others, axis, area) * width_per_length[axis])
        attended = attending_to(_all_alike(shot) if holds_all else shot, own, stage.cell)
        pane = shoot(
            attended, stage, area, _pane_size(width, area, ratio, plain_width, stage.zoom), shot.faces.where(others)
        )
        if not _shows_only(shot, pane, own, others):
            return None
        panes.append(pane)
    return panes


def stack_slide(shot: Subjects, stage: Stage, presenter: Role) -> list[Pane] | None:
    """The slide whole, and the presenter in the rest of the output."""
    faces, writing = shot.faces.where(presenter.rows), shot.writing
    text = intersection(usual_extent(writing.text[writing.length > 0]), stage.picture)
    slide = intersection(usual_extent(writing.slide[writing.length > 0]), stage.picture).round()
    area, head = tile_of(faces, stage.picture), usual_extent(head_boxes(faces))
    has_tile = not np.array_equal(area, stage.picture)
    is_inset = sizes(area)[DOWN] < INSET * sizes(stage.picture)[DOWN]
    if share_inside(slide, head) > 0 and not is_inset:
        shoulders = SHOULDERS * np.median(sizes(faces.boxes)[:, ACROSS]) * np.array([-1, 0, 1, 0])
        uncovered = _beside(slide, area if has_tile else head + shoulders, text)
        if uncovered is None:
            return None
        slide = uncovered
    if not (sizes(slide) > 0).all():
        return None

    width, height = slide_size = sizes(slide)
    share = np.clip(stage.ratio * height / width, *SLIDE_SHARES)
    if share in SLIDE_SHARES:  # too low or too tall, so it gets a fill
        slide_size = size_of(max(width, height * stage.ratio / share) + 2, stage.ratio / share)
    ratio = 1 / (1 / stage.ratio - slide_size[1] / slide_size[0])
    if not has_tile and (rest := _beside(area, slide, head)) is not None:
        area = rest
    wanted = max(width_for(faces, ratio), stage.plain_width / (stage.zoom or 1))
    size = _pane_size(wanted, area, ratio, stage.plain_width, stage.zoom)
    pane = shoot(attending_to(shot, presenter.rows, stage.cell), stage, area, size)
    if not _shows_only(shot, pane, presenter.rows, np.zeros_like(presenter.rows)):
        return None
    return [still_pane(shot, slide, slide_size, centres(slide)), pane]


def _width_for_all(faces: FaceRows, ratio: float) -> float:
    """Of a box of that ratio that holds these heads at once."""
    return float(GROUP_MARGIN * (sizes(usual_extent(head_boxes(faces))) * (1, ratio)).max())


def _all_alike(shot: Subjects) -> Subjects:
    """With no one's face preferred, so that a pane rests on a whole group."""
    return replace(shot, turns=[], faces=shot.faces._replace(shares=np.zeros_like(shot.faces.shares)))


def _pane_size(width: float, area: np.ndarray, ratio: float, plain_width: float, zoom: float | None) -> np.ndarray:
    """Inside `area`, unless that would enlarge it too much: then it gets a fill."""
    largest, least_width = largest_size(area, ratio), plain_width / (zoom or USUAL_PANE_ZOOM)
    may_fill_area = least_width <= largest[0] + 1 or (zoom is None and least_width < THINNEST_FILL * largest[0])
    width = max(min(width, largest[0]), least_width)
    return largest if may_fill_area and width >= largest[0] - 1 else size_of(width, ratio)


def _clear_length(shot: Subjects, own: np.ndarray, others: np.ndarray, axis: int, area: np.ndarray) -> float:
    """The longest pane along the axis that keeps the others out, with its subject as central as `area` allows."""
    faces, heads = shot.faces, head_boxes(shot.faces)
    counts = np.bincount(faces.steps[own], minlength=shot.steps)
    middles = np.bincount(faces.steps[own], centres(heads[own])[:, axis], shot.steps) / counts.clip(1)
    together = others & (counts > 0)[faces.steps]
    middles, firsts, lasts = middles[faces.steps], heads[:, axis], heads[:, axis + 2]
    is_after = centres(heads)[:, axis] > middles
    centred = 2 * np.where(is_after, firsts - middles, middles - lasts)
    to_edge = np.where(is_after, firsts - area[axis], area[axis + 2] - lasts)
    return float(np.percentile(np.minimum(centred, to_edge)[together], NEAR))


def _shows_only(shot: Subjects, pane: Pane, own: np.ndarray, others: np.ndarray) -> bool:
    faces = shot.faces
    visible = intersection(pane.boxes[shot.step_frames[faces.steps]], pane.pictures[0])
    shown = share_inside(visible, faces.boxes)
    whole = share_inside(visible, intersection(faces.boxes, pane.pictures[0])) >= WHOLE
    misses = np.setdiff1d(faces.steps[own], faces.steps[own & whole])  # a shared pane may show one at a time
    intrusions = np.unique(faces.steps[others & (shown > GLIMPSE)])
    return max(len(misses), len(intrusions)) <= MOST_FAULTY * shot.steps


def _beside(area: np.ndarray, obstacle: np.ndarray, kept: np.ndarray) -> np.ndarray | None:
    """The part of `area` to the left or the right of `obstacle` that holds all of `kept`."""
    left, top, right, bottom = area
    for part in ([left, top, min(obstacle[0], right), bottom], [max(obstacle[2], left), top, right, bottom]):
        if contains(np.array(part), intersection(kept, area)):
            return np.round(part)
    return None
