"""Matching stored maps to the frames of a video."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from avsal.core.errors import AvsalError
from avsal.media.excerpt import ROUNDING
from avsal.media.source import Source
from avsal.store.saliency import Saliency
from avsal.store.stream import BLOCK_FRAMES

STAVIS_OVERRUN = 7  # frames past a video's last for which STAViS still writes a map
_MISSING: Any = object()


def paired[Frame](
    frames: Iterable[Frame], saliency: Saliency, source: Source
) -> Iterator[tuple[Frame, np.ndarray | None]]:
    """Each of something for every frame of `source`, with that frame's map. Raises if the counts differ.

    The maps of an excerpt may be its own or the whole video's. Images whose numbers start late or have gaps, as
    STAViS writes them, go by number, and a frame without one gets None.
    """
    if saliency.stream.frames is not None:
        return _by_number(frames, saliency, source)
    if source.whole is source or _covers_excerpt(saliency, source):
        return _in_order(frames, (block.maps for block in saliency.blocks()), saliency, source)
    if len(saliency) != len(source.whole.times):
        raise _wrong_count(saliency, len(saliency), len(source.times), source)
    first, end = source.first_frame, source.first_frame + len(source.times)
    blocks = (saliency[at : min(at + BLOCK_FRAMES, end)] for at in range(first, end, BLOCK_FRAMES))
    return _in_order(frames, blocks, saliency, source)


def _covers_excerpt(saliency: Saliency, source: Source) -> bool:
    if len(saliency) != len(source.times):
        return False
    # A video of maps, or anyone else's, may have a clock of its own. Ours say which excerpt they are of.
    own_times = saliency.times if "input" in saliency.provenance else None
    if own_times is not None and abs(own_times[0] - source.times[0]) > ROUNDING:
        raise AvsalError(f"{saliency.name}: begins at {own_times[0]:.2f} s, not at --start; give the same times")
    return True


def _in_order[Frame](
    frames: Iterable[Frame], blocks: Generator[np.ndarray], saliency: Saliency, source: Source
) -> Iterator[tuple[Frame, np.ndarray]]:
    with closing(blocks):
        for frame, one in zip_longest(frames, chain.from_iterable(blocks), fillvalue=_MISSING):
            if frame is _MISSING or one is _MISSING:
                raise _wrong_count(saliency, len(saliency), len(source.times), source)
            yield frame, one


def _by_number[Frame](
    frames: Iterable[Frame], saliency: Saliency, source: Source
) -> Iterator[tuple[Frame, np.ndarray | None]]:
    index_of = {number: index for index, number in enumerate(saliency.stream.frames or ())}
    if max(index_of) >= len(source.whole.times) + STAVIS_OVERRUN:
        raise _wrong_count(saliency, max(index_of) + 1, len(source.whole.times), source)
    for number, frame in enumerate(frames, source.first_frame):
        yield frame, saliency[index_of[number]] if number in index_of else None


def _wrong_count(saliency: Saliency, maps: int, frames: int, source: Source) -> AvsalError:
    return AvsalError(
        f"{saliency.name}: has {maps} maps for the {frames} frames of {source.name}; give one for each frame"
    )
