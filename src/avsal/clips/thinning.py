"""Thinning frames to the rate of analysis."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from avsal.core.context import Context
from avsal.media.excerpt import Excerpt
from avsal.media.geometry import CELL, MAP_SIDE, map_shape
from avsal.media.picture import Picture, Shrinker
from avsal.media.read.container import VideoInfo
from avsal.media.read.frames import DecodedFrame, DecodeRequest
from avsal.media.source import Source

SHORTEST_STEP = 0.028  # seconds between analysed frames: all at 30 a second, every other one at 50 or 60
# A picture that is halved for analysis loses most of the blocks that the codec's loop filter would smooth.
SIDE_WITHOUT_LOOP_FILTER = 2 * CELL * MAP_SIDE


class ShownFrame(NamedTuple):
    """What is kept of every decoded frame."""

    time: float
    is_in_excerpt: bool = True
    thumbnail: np.ndarray | None = None  # of one that is not analysed, to tell which side of a cut it is on


@dataclass(slots=True)
class AnalysedFrame:
    time: float
    picture: Picture
    shown: list[ShownFrame] = field(default_factory=list)  # the decoded frames that take its map, itself among them


def analysed_frames(source: Source, context: Context, surroundings: Excerpt | None = None) -> Generator[AnalysedFrame]:
    """The small pictures that analysis takes of the source's excerpt, and of any `surroundings`, which hold it."""
    is_large = max(source.width, source.height) >= SIDE_WITHOUT_LOOP_FILTER
    request = DecodeRequest(source.excerpt, source.keep_partial, surroundings, skips_loop_filter=is_large)
    with closing(source.footage.frames(request, context)) as frames:
        yield from _thinned(frames, source.info)


def _thinned(frames: Iterable[DecodedFrame], info: VideoInfo) -> Iterator[AnalysedFrame]:
    """Each frame that is not analysed goes with the one before it.

    Fast frames are taken on a grid of the film's clock, so that an excerpt takes the same ones as the whole.
    """
    shrinker = Shrinker(map_shape(info.width, info.height), info.orientation)
    period = min(1 / info.frame_rate, SHORTEST_STEP)
    grid_step = period * math.ceil(SHORTEST_STEP / period)
    grid_start = info.first_frame_time - period / 2  # between two frames, where rounding decides nothing
    held: AnalysedFrame | None = None
    time_before, slot_before = -math.inf, 0
    for time, frame, is_in_excerpt in frames:
        slot = math.floor((time - grid_start) / grid_step)
        if held and slot == slot_before and time - time_before < SHORTEST_STEP:
            held.shown.append(ShownFrame(time, is_in_excerpt, shrinker.thumbnail(frame)))
        else:
            if held:
                yield held
            held = AnalysedFrame(time, shrinker(frame), [ShownFrame(time, is_in_excerpt)])
        time_before, slot_before = time, slot
    if held:
        yield held
