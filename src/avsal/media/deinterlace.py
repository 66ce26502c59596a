"""Whole frames from interlaced ones, by FFmpeg's `bwdif`: one frame for one, showing its first field's moment."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, groupby, islice

import av
from av.filter import Graph

from avsal.core.context import Context, ignore
from avsal.core.errors import AvsalError
from avsal.media.excerpt import Excerpt
from avsal.media.read.frames import TimedFrame, set_shown_for, shown_for
from avsal.media.side_data import SideData
from avsal.media.source import Source

_SMALLEST_SIDE = 16  # pixels; the filter needs a few rows and columns in every plane
_NEIGHBOURHOOD = 0.2  # seconds in which a frame's neighbour is looked for

_Decoded = tuple[float, av.VideoFrame, SideData]


def progressive_frames(source: Source, context: Context) -> Iterator[_Decoded]:
    """Each of the source's frames, with its time and its side data. Progressive ones are left as they are."""
    frames = source.frames(context)
    for time, frame in frames:
        if frame.interlaced_frame:
            yield from _from_first_interlaced(time, chain([(time, frame)], frames), source, context)
        else:
            yield time, frame, SideData.of(frame)


def _from_first_interlaced(
    first: float, frames: Iterable[TimedFrame], source: Source, context: Context
) -> Iterator[_Decoded]:
    """The filter looks a frame back and a frame ahead, so it is also shown those just outside an excerpt."""
    last = first

    def with_neighbours() -> Iterator[TimedFrame]:
        nonlocal last
        if source.start > source.info.start:
            yield from deque(_frames_between(source, first - _NEIGHBOURHOOD, first), maxlen=1)
        for last, frame in frames:
            yield last, frame
        if source.excerpt.end < math.inf:
            later = _frames_between(source, last, last + _NEIGHBOURHOOD)
            yield from islice((timed for timed in later if timed[0] > last), 1)

    for _, alike in groupby(with_neighbours(), lambda timed: _layout(timed[1])):
        for time, frame, side_data in _filtered(alike, context):
            if first <= time <= last:
                yield time, frame, side_data


def _frames_between(source: Source, start: float, end: float) -> Iterator[TimedFrame]:
    with suppress(AvsalError):  # there may be none, and damage outside the excerpt is no matter
        yield from replace(source, excerpt=Excerpt(start, end)).frames(Context(listener=ignore))


def _layout(frame: av.VideoFrame) -> dict[str, str]:
    """As the options of FFmpeg's `buffer`. One graph takes one layout."""
    return {
        "video_size": f"{frame.width}x{frame.height}",
        "pix_fmt": frame.format.name,
        "colorspace": str(int(frame.colorspace)),
        "range": str(int(frame.color_range)),
    }


def _filtered(frames: Iterable[TimedFrame], context: Context) -> Iterator[_Decoded]:
    graph = None
    # Kept aside while a frame is inside the filter, which changes its clock and may repack its captions.
    waiting: deque[tuple[float, float, SideData]] = deque()
    for number, (time, frame) in enumerate(frames):
        if min(frame.width, frame.height) < _SMALLEST_SIDE:
            yield time, frame, SideData.of(frame)
            continue
        graph = graph or _new_graph(frame, context)
        waiting.append((time, shown_for(frame), SideData.of(frame)))
        frame.pts = number
        graph.vpush(frame)
        if len(waiting) > 1:
            yield _pull(graph, *waiting.popleft())
    if graph:
        graph.vpush(None)
        yield _pull(graph, *waiting.popleft())


def _new_graph(frame: av.VideoFrame, context: Context) -> Graph:
    graph = Graph()
    graph.threads = context.share
    graph.link_nodes(
        graph.add("buffer", time_base="1/1", pixel_aspect="1/1", **_layout(frame)),
        graph.add("bwdif", mode="send_frame", deint="interlaced"),
        graph.add("buffersink"),
    ).configure()
    return graph


def _pull(graph: Graph, time: float, length: float, side_data: SideData) -> _Decoded:
    frame = graph.vpull()
    set_shown_for(frame, length)
    return time, frame, side_data
