"""Filling one pane for one shot: how large a box is taken from the picture, and how it moves along both axes.

Boxes are left, top, right and bottom, in displayed pixels. Every constant here is chosen.
"""

from dataclasses import dataclass, replace

import numpy as np

from avsal.media.planes import even
from avsal.render.reframe import camera
from avsal.render.reframe.boxes import around, centres, contains, intersection, sizes, whole_pixels
from avsal.render.reframe.composition import ACROSS, DOWN, Window, choices, real_turns
from avsal.render.reframe.crop_path import SIZE_ROUNDING
from avsal.render.reframe.subjects import FaceRows, Subjects

FACE_HEIGHT = 0.3  # of a pane's shorter side: head and shoulders, with room for gestures
LARGE_FACE = 90  # the percentile of a face's height over time that a pane is sized for
FACE_SIGMA = 0.25  # of its side, for the attention that stands in for a face
LEAST_SHARE = 0.05  # of the attention, added to each chosen face so that one that draws none is still framed
LEAST_TILE_TIME = 0.25  # the share of a shot in which a border must be found; a faint one is often missed
LONGEST_ABSENCE = 1.5  # seconds for which the camera waits for a chosen face


@dataclass(frozen=True)
class Pane:
    boxes: np.ndarray  # (frames, 4)
    pictures: np.ndarray  # (frames, 4): the part of the frame that it may show; a box has a fill beyond it

    @classmethod
    def of(cls, corners: np.ndarray, size: np.ndarray, picture: np.ndarray) -> Pane:
        return cls(np.hstack([corners, corners + size]).astype(float), np.tile(picture, (len(corners), 1)))


@dataclass(frozen=True)
class Stage:
    """What a shot is framed under."""

    picture: np.ndarray  # inside any bars, and without any strip of subtitles
    ratio: float  # width over height of the part of the output that is to be filled
    plain_width: float  # of a box that fills the output's width with no enlargement
    zoom: float | None  # the most enlargement, if the user stated one
    cell: np.ndarray  # the width and height of a map's cell
    hold: float
    jump_steps: range


def largest_size(area: np.ndarray, ratio: float) -> np.ndarray:
    """The width and height of the largest crop."""
    width, height = sizes(area)
    return np.array([even(min(width, height * ratio + 1)), even(min(height, width / ratio + 1))])


def size_of(width: float, ratio: float) -> np.ndarray:
    return np.array([even(width + 1), even(even(width + 1) / ratio + 1)])


def width_for(faces: FaceRows, ratio: float) -> float:
    """Of the box that frames the largest of these faces well."""
    heights = sizes(faces.boxes)[:, DOWN]
    height = max(np.percentile(heights[faces.people == person], LARGE_FACE) for person in set(faces.people))
    return float(height / FACE_HEIGHT * max(ratio, 1))


def tile_of(faces: FaceRows, picture: np.ndarray) -> np.ndarray:
    """The part of a split screen that holds all these faces, or else the picture."""
    tiles = []
    for person in set(faces.people):
        own = faces.where(faces.people == person)
        is_found = ~np.isnan(own.tiles[:, 0])
        tile = picture
        if is_found.mean() >= LEAST_TILE_TIME:  # each border is the innermost that is found that often
            low, high = np.quantile(own.tiles[is_found], (LEAST_TILE_TIME, 1 - LEAST_TILE_TIME), axis=0)
            tile = np.concatenate([high[:2], low[2:]])
        tiles.append(tile if contains(tile, centres(own.boxes)).all() else picture)
    tile = whole_pixels(intersection(around(np.array(tiles)), picture))
    return tile if (sizes(tile) > SIZE_ROUNDING).all() else picture


def widest_in_tiles(faces: FaceRows, picture: np.ndarray, ratio: float) -> float:
    """The width of the largest box that fits the tile of each of these people."""
    tiles = [tile_of(faces.where(faces.people == person), picture) for person in set(faces.people)]
    return min(largest_size(tile, ratio)[0] for tile in tiles)


def attending_to(shot: Subjects, is_chosen: np.ndarray, cell: np.ndarray, *, roams: bool = False) -> Subjects:
    """The shot as if only the flagged rows of its faces drew attention.

    While none is in view the camera waits; or, if it `roams`, soon goes back to the shot's own attention.
    """
    faces = shot.faces
    weights = np.where(is_chosen, faces.shares + LEAST_SHARE, 0)
    totals = np.bincount(faces.steps, weights, shot.steps)
    shares = weights / totals[faces.steps].clip(LEAST_SHARE)
    is_free = _long_gaps(totals > 0) if roams else np.zeros(shot.steps, bool)
    attention = []
    for axis, own in enumerate(shot.attention):
        boxes = faces.boxes[is_chosen]
        offsets = (np.arange(own.shape[1]) + 0.5) * cell[axis] - centres(boxes)[:, [axis]]
        bells = np.exp(-0.5 * (offsets / np.maximum(FACE_SIGMA * sizes(boxes)[:, [axis]], cell[axis])) ** 2)
        profiles = own * is_free[:, None].astype(np.float32)
        np.add.at(profiles, faces.steps[is_chosen], shares[is_chosen, None] * bells / bells.sum(1, keepdims=True))
        attention.append(profiles)
    names = set(faces.names[is_chosen])
    return replace(
        shot,
        attention=attention,
        faces=faces._replace(shares=np.where(is_free[faces.steps], faces.shares, shares)),
        turns=[turn for turn in real_turns(shot) if turn.face in names],
    )


def shoot(shot: Subjects, stage: Stage, area: np.ndarray, size: np.ndarray, intruders: FaceRows | None = None) -> Pane:
    """Move a box of `size` within `area`. Along an axis on which it is the larger, it is centred.

    The axis along which there is more to choose from leads: it decides whom to show, and when to jump.
    """
    shot = _seen_in(shot, area)
    windows = [Window(axis, size[axis], area[axis], area[axis + 2], stage.cell[axis]) for axis in (ACROSS, DOWN)]
    free = [window for window in windows if window.high - window.low - window.length > SIZE_ROUNDING]
    free.sort(key=lambda window: _spread(shot, window, intruders), reverse=True)
    corners = np.tile(area[:2] + (sizes(area) - size) // 2, (len(shot.times), 1)).astype(float)
    elapsed = shot.times - shot.times[0]
    for window in free:
        if window is free[0]:
            path, jumps = camera.plan(choices(shot, window, intruders), stage.hold, stage.jump_steps)
        else:
            offsets = centres(shot.faces.boxes)[:, free[0].axis] - free[0].starts[path][shot.faces.steps]
            in_view = replace(shot, faces=shot.faces.where((offsets >= 0) & (offsets <= free[0].length)))
            # The other axis's attention is that of the whole picture, so faces alone tell where the subject is.
            in_view = attending_to(in_view, ~in_view.faces.is_scenery, stage.cell, roams=True)
            path = camera.plan_between(choices(in_view, window), jumps)
        starts = camera.eased(window.starts[path], jumps, elapsed)
        corners[:, window.axis] = starts.clip(window.low, window.high - window.length)
    return Pane.of(corners, size, area)


def still_pane(shot: Subjects, area: np.ndarray, size: np.ndarray, centre: np.ndarray) -> Pane:
    """A box that does not move, as near `centre` as `area` allows."""
    room = sizes(area) - size
    corner = np.where(room > 0, np.clip(centre - size / 2, area[:2], area[:2] + room), area[:2] + room // 2)
    return Pane.of(np.tile(corner, (len(shot.times), 1)), size, area)


def _seen_in(shot: Subjects, area: np.ndarray) -> Subjects:
    return replace(shot, faces=shot.faces.where(contains(area, centres(shot.faces.boxes))))


def _spread(shot: Subjects, window: Window, intruders: FaceRows | None) -> float:
    """How far apart the faces lie along its axis, in lengths of the window."""
    boxes = shot.faces.boxes if intruders is None else np.vstack([shot.faces.boxes, intruders.boxes])
    return float(centres(boxes)[:, window.axis].std() / window.length) if len(boxes) else 0.0


def _long_gaps(is_present: np.ndarray) -> np.ndarray:
    """Flags for the steps of each absence over `LONGEST_ABSENCE`."""
    gap_numbers = is_present.cumsum()
    lengths = np.bincount(gap_numbers, ~is_present)
    return ~is_present & (lengths[gap_numbers] > min(LONGEST_ABSENCE * camera.RATE, len(is_present) - 1))
