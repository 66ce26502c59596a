"""Splitting a film into bounded clips that never cross a cut.

A long shot is split at seams that lie on a grid of the film's clock. So a clip depends only on what is near it, and an
excerpt that is read with a few seconds around it has the very clips that the whole film has there.
"""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing

import numpy as np

from avsal.clips.clip import Clip, Span
from avsal.clips.shots import MarkedFrame, find_shots
from avsal.clips.thinning import AnalysedFrame
from avsal.core.context import Context
from avsal.media.excerpt import Excerpt
from avsal.media.read.container import USUAL_FRAME_RATE
from avsal.media.read.sound import SoundReader
from avsal.media.source import Source
from avsal.shot_detection.transitions import NO_TRANSITION, Transition

# All in seconds.
SEAM_SPACING = 6.5
SHORTEST_HEAD, SHORTEST_TAIL = 2.5, 4.0  # of a shot, before and after a seam at which it is split
LONGEST_CLIP = SHORTEST_HEAD + SEAM_SPACING + SHORTEST_TAIL
OVERLAP = 0.8  # after a seam, which the pieces on both sides hold and cross-fade over
LONGEST_LINGERING = 2.6  # for which a model may keep gaze where the last shot had it
SOUND_MARGIN = 2.5  # of sound on each side of a clip; sound runs across cuts


def split(source: Source, context: Context | None = None) -> Generator[Clip]:
    """The clips that hold the excerpt, after any whose gaze lingers into it. They come from one decode, in order."""
    context = context or Context()
    excerpt, origin = source.excerpt, source.info.first_frame_time
    earliest = source.frame_time_at(excerpt.start - LONGEST_LINGERING)
    # Either the shot is split at this seam, or a cut comes near it, before the earliest frame that matters.
    first = _last_seam(earliest - SHORTEST_TAIL, origin) - SHORTEST_HEAD if earliest > origin else -math.inf
    surroundings = Excerpt(first, excerpt.end + LONGEST_CLIP)
    with ExitStack() as stack:
        marked = stack.enter_context(closing(find_shots(source, surroundings, context)))
        reader = None
        for span, frames in pieces(marked, origin):
            if span.shown_times[-1] < earliest and not span.is_in_excerpt.any():
                continue
            if excerpt.ends_by(span.shown_times[0]):
                return
            start, end = span.times[0], span.times[-1] + 1 / USUAL_FRAME_RATE
            if source.heard and reader is None:
                heard = source.heard.frames(context, start - SOUND_MARGIN - source.sound_offset)
                reader = SoundReader(stack.enter_context(closing(heard)), source.sound_offset)
            sound = reader.window(start - SOUND_MARGIN, end + SOUND_MARGIN) if reader else None
            if sound and sound.is_silent(start, end):
                sound = None
            yield Clip(span, [frame.picture for frame in frames], sound, (source.width, source.height), source.faces)
            del frames  # or its pictures would last while the next clip is decoded
            if excerpt.ends_by(span.shown_times[span.finished_count - 1]):
                return


def pieces(marked: Iterable[MarkedFrame], origin: float) -> Iterator[tuple[Span, list[AnalysedFrame]]]:
    """Each shot whole, or in overlapping pieces. The grid of seams begins at `origin`."""
    frames: list[AnalysedFrame] = []
    opening, shared, seam = NO_TRANSITION, 0, math.inf
    shot_start = 0.0
    for frame, transition in marked:
        if transition:
            if frames:
                yield _span(frames, shot_start, opening, shared, 0), frames
            frames, shot_start, opening, shared = [], frame.shown[0].time, transition, 0
            seam = _last_seam(frame.time + SHORTEST_HEAD, origin) + SEAM_SPACING
        frames.append(frame)
        if frame.time > seam + SHORTEST_TAIL:
            piece = [other for other in frames if other.time <= seam + OVERLAP]
            overlap = max(sum(other.time > seam for other in piece), 1)  # faces are followed through shared frames
            yield _span(piece, shot_start, opening, shared, overlap), piece
            frames, shared, seam = frames[len(piece) - overlap :], overlap, seam + SEAM_SPACING
            del piece
    if frames:
        yield _span(frames, shot_start, opening, shared, 0), frames


def _last_seam(time: float, origin: float) -> float:
    return origin + SEAM_SPACING * math.floor((time - origin) / SEAM_SPACING)


def _span(frames: list[AnalysedFrame], shot_start: float, transition: Transition, before: int, after: int) -> Span:
    shown = [each for frame in frames for each in frame.shown]
    return Span(
        times=np.array([frame.time for frame in frames]),
        shown_times=np.array([each.time for each in shown]),
        shown_index=np.repeat(np.arange(len(frames)), [len(frame.shown) for frame in frames]),
        is_in_excerpt=np.array([each.is_in_excerpt for each in shown]),
        shot_start=shot_start,
        shared_before=before,
        shared_after=after,
        transition=transition,
    )
