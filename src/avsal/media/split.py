"""Splitting a film into bounded clips that never cross a cut."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing

import numpy as np

from avsal.core.context import Context
from avsal.media.clip import Clip, Span
from avsal.media.container import USUAL_FRAME_RATE
from avsal.media.shots import NO_TRANSITION, Transition, mark_shots
from avsal.media.sound import SoundReader
from avsal.media.source import Source
from avsal.media.thinning import Sample, thin

LONGEST_CLIP = 10.5  # seconds; a longer shot is split
PIECE = 7.3  # seconds; what is left for the last piece is then at least 4
OVERLAP = 0.8  # seconds that neighbouring pieces share and cross-fade over
SOUND_MARGIN = 2.5  # seconds of sound on each side of a clip; sound runs across cuts


def split(source: Source, context: Context | None = None) -> Generator[Clip]:
    """The film's clips in order, from one decode with the context's threads."""
    context = context or Context()
    with ExitStack() as stack:
        reader = None
        if source.heard:
            frames = source.heard.frames(context, source.excerpt.start - SOUND_MARGIN - source.sound_offset)
            reader = SoundReader(stack.enter_context(closing(frames)), source.sound_offset)
        glimpses = stack.enter_context(closing(source.glimpses(context)))
        for span, samples in pieces(mark_shots(thin(glimpses))):
            start, end = span.times[0], span.times[-1] + 1 / USUAL_FRAME_RATE
            sound = reader.window(start - SOUND_MARGIN, end + SOUND_MARGIN) if reader else None
            if sound and sound.is_silent(start, end):
                sound = None
            yield Clip(span, [sample.picture for sample in samples], sound, (source.width, source.height), source.faces)
            del samples  # or its pictures would last while the next clip is decoded


def pieces(marked: Iterable[tuple[Sample, Transition | None]]) -> Iterator[tuple[Span, list[Sample]]]:
    """Each shot whole, or in overlapping pieces if it is longer than `LONGEST_CLIP`."""
    held: list[Sample] = []
    opening, shared = (0.0, NO_TRANSITION), 0
    for sample, transition in marked:
        if transition:
            if held:
                yield _span(held, *opening, shared, 0), held
            held, opening, shared = [], (sample.shown[0], transition), 0
        held.append(sample)
        if sample.time - held[0].time > LONGEST_CLIP:
            piece = [other for other in held if other.time - held[0].time <= PIECE]
            overlap = sum(piece[-1].time - other.time < OVERLAP for other in piece)
            yield _span(piece, *opening, shared, overlap), piece
            held, shared = held[len(piece) - overlap :], overlap
            del piece
    if held:
        yield _span(held, *opening, shared, 0), held


def _span(samples: list[Sample], shot_start: float, transition: Transition, before: int, after: int) -> Span:
    shown = np.concatenate([sample.shown for sample in samples])
    index = np.repeat(np.arange(len(samples)), [len(sample.shown) for sample in samples])
    return Span(np.array([sample.time for sample in samples]), shown, index, shot_start, before, after, transition)
