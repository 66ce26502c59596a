"""Choosing each shot's layout: one crop, two panes, or a wider view over a fill; and a strip of subtitles below.

Every constant here is chosen.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from avsal.engine.face_detections import Person
from avsal.media.planes import even
from avsal.render.reframe.boxes import centres, contains, share_inside, sizes
from avsal.render.reframe.casting import Role, main_people, rows_of_all
from avsal.render.reframe.composition import ACROSS, DOWN, Window
from avsal.render.reframe.crop_path import SIZE_ROUNDING
from avsal.render.reframe.shooting import (
    Pane,
    Stage,
    attending_to,
    largest_size,
    shoot,
    size_of,
    still_pane,
    widest_in_tiles,
    width_for,
)
from avsal.render.reframe.stacking import WHOLE, in_two_groups, is_split_screen, stack_people, stack_slide, two_shot
from avsal.render.reframe.subjects import Subjects
from avsal.render.reframe.widening import MAIN_FACE, cuts_text, needed_span

FITS = ("crop", "auto", "stack", "pad")
LEAST_WIDENING = 1.25  # times the crop's length; a thin strip of fill would look like a fault
NEARLY_WHOLE = 0.85  # of the picture; a shot that needs this much shows it all
SHORTEST_STACK = 1.5  # seconds; `auto` does not change the layout for less
LEAST_SPEECH = 0.5  # seconds in a shot, of one who takes part in the talk
LONG_SHOT, WATCHED = 5.0, 0.2  # in so many seconds of talk, one who draws this share of the attention takes part too


@dataclass
class Director:
    """Takes a film's shots in order, and remembers who had which pane."""

    fit: str  # one of `FITS`
    follow: Person | None = None
    _panes_of: dict[Person, int] = field(default_factory=dict)

    def lay_out(self, shot: Subjects, stage: Stage, strip: np.ndarray | None) -> list[Pane]:
        """The panes from the top or the left. `strip` is where the shot has subtitles."""
        if self.fit == "pad":
            return [_whole(shot, stage)]
        if strip is None or self.fit == "crop":
            return self._panes(shot, stage, side_by_side=stage.ratio >= 1)
        shows_all = (sizes(stage.picture) - largest_size(stage.picture, stage.ratio) <= SIZE_ROUNDING).all()
        if shows_all and contains(stage.picture, strip) and self.fit == "auto" and not stage.zoom:
            return [_whole(shot, stage)]
        strip_pane = still_pane(shot, strip, sizes(strip), centres(strip))
        strip_width, strip_height = sizes(strip)
        ratio = 1 / (1 / stage.ratio - strip_height / strip_width)
        above = replace(stage, picture=_without(stage.picture, strip), ratio=ratio)
        return [*self._panes(shot, above, side_by_side=False), strip_pane]

    def _panes(self, shot: Subjects, stage: Stage, *, side_by_side: bool) -> list[Pane]:
        roles, is_followed = main_people(shot), shot.faces.people == self.follow
        followed = [role for role in roles if role.person == self.follow]
        attended = shot
        if is_followed.any():
            attended = attending_to(shot, is_followed, stage.cell, roams=True)
            crop = _lone_crop(attended, stage, is_followed)
        else:
            crop = _lone_crop(shot, stage, _rows_to_zoom_on(shot, roles))
        if self.fit == "crop":
            return [crop]

        crops = crop.boxes[shot.step_frames]
        if cuts_text(shot, crops):
            presenters = followed if is_followed.any() else [role for role in roles if self._presents(role)]
            panes = stack_slide(shot, stage, presenters[0]) if presenters and stage.ratio <= 1 else None
            return panes or [_whole(shot, stage)]
        if is_followed.any():
            partners = [role for role in roles if role.person != self.follow][:1]
            cast = [*followed, *partners] if self.fit == "stack" else []
        else:
            cast = self._cast(shot, stage, roles, crops)
        if self.fit == "auto" and len(cast) >= 2 and (together := two_shot(shot, stage, cast)):
            return [together]
        panes = self._stacked(shot, stage, cast, roles, side_by_side) if len(cast) >= 2 else None
        return panes or [_widened(attended, stage, crop)]

    def _presents(self, role: Role) -> bool:
        """A silent face beside text may be a picture on the slide."""
        return self.fit == "stack" or role.speech >= LEAST_SPEECH or role.attention >= MAIN_FACE

    def _cast(self, shot: Subjects, stage: Stage, roles: list[Role], crops: np.ndarray) -> list[Role]:
        """Who should share two panes; under two people if the shot is better left in one."""
        talkers = [role for role in roles if role.speech >= LEAST_SPEECH]
        if self.fit == "stack":
            return talkers if len(talkers) >= 2 else roles[:2]
        if talkers and np.ptp(shot.times) >= LONG_SHOT:
            talkers = [role for role in roles if role.speech >= LEAST_SPEECH or role.attention >= WATCHED]
        were_stacked = {self._panes_of.get(role.person) for role in roles} == {0, 1}
        cast = roles if were_stacked or is_split_screen(shot, roles, stage.picture) else talkers
        if not cast or (np.ptp(shot.times) < SHORTEST_STACK and not were_stacked):
            return []
        faces = shot.faces.where(rows_of_all(cast, shot))
        crop_holds_all = np.mean(share_inside(crops[faces.steps], faces.boxes) >= WHOLE) >= WHOLE
        return [] if crop_holds_all else cast

    def _stacked(
        self, shot: Subjects, stage: Stage, cast: list[Role], roles: list[Role], side_by_side: bool
    ) -> list[Pane] | None:
        groups, axis = in_two_groups(shot, cast)
        earlier = [(self._panes_of.get(role.person), pane) for pane, group in enumerate(groups) for role in group]
        if sum(before == 1 - pane for before, pane in earlier) > sum(before == pane for before, pane in earlier):
            groups.reverse()
        bystanders = [role for role in roles if role.person not in {one.person for one in cast}]
        panes = stack_people(shot, stage, groups, bystanders, axis, side_by_side=side_by_side)
        if panes:
            self._panes_of |= {role.person: pane for pane, group in enumerate(groups) for role in group}
        return panes


def _rows_to_zoom_on(shot: Subjects, roles: list[Role]) -> np.ndarray:
    """Flags: those who speak, or else a face that the shot is of."""
    subjects = [role for role in roles if role.speech] or [role for role in roles if role.attention >= MAIN_FACE]
    return rows_of_all(subjects, shot)


def _lone_crop(shot: Subjects, stage: Stage, is_subject: np.ndarray) -> Pane:
    """The largest crop; or with a zoom, the one that frames the flagged rows of the faces well."""
    size = largest_size(stage.picture, stage.ratio)
    if stage.zoom and is_subject.any():
        faces = shot.faces.where(is_subject)
        wanted = min(width_for(faces, stage.ratio), widest_in_tiles(faces, stage.picture, stage.ratio))
        width = max(wanted, stage.plain_width / stage.zoom + 1)
        if width < size[0] - SIZE_ROUNDING:
            size = size_of(width, stage.ratio)
    return shoot(shot, stage, stage.picture, size)


def _free_axis(stage: Stage) -> int:
    """The one along which the largest crop can move."""
    width, height = sizes(stage.picture)
    return DOWN if width / height < stage.ratio else ACROSS


def _widened(shot: Subjects, stage: Stage, crop: Pane) -> Pane:
    """The crop, or a wider view if its people do not fit."""
    axis = _free_axis(stage)
    window = Window(axis, sizes(crop.boxes[0])[axis], stage.picture[axis], stage.picture[axis + 2], stage.cell[axis])
    span = needed_span(shot, window, crop.boxes[shot.step_frames, axis])
    return crop if span is None else _spanning(shot, stage, *span)


def _whole(shot: Subjects, stage: Stage) -> Pane:
    return _spanning(shot, stage, *stage.picture[_free_axis(stage) :: 2])


def _spanning(shot: Subjects, stage: Stage, low: float, high: float) -> Pane:
    """A still view of those pixels along the free axis."""
    axis, size, centre = _free_axis(stage), largest_size(stage.picture, stage.ratio), centres(stage.picture)
    room = sizes(stage.picture)[axis]
    if high - low > size[axis]:
        length = max(high - low, LEAST_WIDENING * size[axis])
        length = room if length >= NEARLY_WHOLE * room else even(length)
        if length > size[axis] + SIZE_ROUNDING:
            size[axis] = length
            size[1 - axis] = even((length / stage.ratio if axis == ACROSS else length * stage.ratio) + 1)
    centre[axis] = (low + high) / 2
    return still_pane(shot, stage.picture, size, centre)


def _without(picture: np.ndarray, strip: np.ndarray) -> np.ndarray:
    left, top, right, bottom = picture
    if centres(strip)[1] > centres(picture)[1]:
        return np.array([left, top, right, min(bottom, strip[1])])
    return np.array([left, max(top, strip[3]), right, bottom])
