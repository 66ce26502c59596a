"""Shots for the reframer's planner that are described, and not filmed."""

import numpy as np

from avsal.engine.face_detections import Turn
from avsal.media.bars import ShotLight
from avsal.media.source import open_source
from avsal.render.reframe.crop_plan import plan_path
from avsal.render.reframe.graphics import NO_BOX, Writing
from avsal.render.reframe.layout import Director
from avsal.render.reframe.subjects import FaceRows, Subjects
from avsal.shot_detection.transitions import NO_TRANSITION


def shot(
    people, seconds=10, turns=(), face=None, size=(640, 360), y=150, start=0.0, transition=NO_TRANSITION,
    names=None, looks=0, tiles=NO_BOX, text=None, subtitle=NO_BOX,
):  # fmt: skip
    """Each person is an x and a weight, fixed or for each step. With `face`, they have faces of that side."""
    steps, count = round(10 * seconds), len(people)
    xs, weights = (np.array([np.broadcast_to(person[part], steps) for person in people], float) for part in (0, 1))
    weights, ys = weights / weights.sum(0), np.broadcast_to(np.reshape(y, (-1, 1)), xs.shape)

    def profile(places, length):
        bells = np.exp(-0.5 * ((np.arange(2, length, 4) - places[..., None]) / 12) ** 2)
        return (weights[..., None] * bells / bells.sum(2, keepdims=True)).sum(0)

    at, who = np.divmod(np.arange(steps * count if face else 0), count)
    middles = np.column_stack([xs[who, at], ys[who, at]])
    faces = FaceRows(
        steps=at,
        names=who,
        people=np.array(names or range(count), object)[who],
        boxes=np.hstack([middles - (face or 0) / 2, middles + (face or 0) / 2]),
        shares=weights[who, at],
        looks=np.full(len(at), looks),
        tiles=np.broadcast_to(np.array(tiles, float), (count, 4))[who],
        is_scenery=np.zeros(len(at), bool),
    )
    writing = Writing(0, NO_BOX, NO_BOX, subtitle) if text is None else Writing(2, text, (0, 0, *size), subtitle)
    return Subjects(
        times=start + np.arange(round(25 * seconds)) / 25,
        transition=transition,
        opens_blank=False,
        attention=[profile(xs, size[0]), profile(ys, size[1])],
        faces=faces,
        turns=[Turn(*turn) for turn in turns],
        writing=Writing.of([writing] * steps),
        light=ShotLight(np.ones((size[1] // 4, size[0] // 4), bool), steps),
    )


def exchange(turn, seconds=12, xs=(200, 480), start=0, **options):
    first = np.arange(10 * seconds) // round(10 * turn) % 2 == 0
    turns = [(number % 2, start + at, start + at + turn) for number, at in enumerate(np.arange(0, seconds, turn))]
    return shot([(xs[0], 0.2 + first), (xs[1], 1.2 - first)], seconds, turns, start=start, **{"face": 60, **options})


def planned(*shots, size=(640, 360), ratio=9 / 16, fit="crop", hold=1.2, zoom=None, follow=None):
    source = open_source(np.zeros((*size[::-1], 3), np.uint8))
    return plan_path(shots, source, ratio, Director(fit, follow), hold, zoom)
