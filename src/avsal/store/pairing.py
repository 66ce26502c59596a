"""Matching stored maps to the frames of a video."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TypeVar

import numpy as np

from avsal.core.errors import AvsalError
from avsal.media.source import Source
from avsal.store.saliency import Saliency

Frame = TypeVar("Frame")
STAVIS_OVERRUN = 7  # frames past a video's last for which STAViS still writes a map


def paired(frames: Iterable[Frame], saliency: Saliency, source: Source) -> Iterator[tuple[Frame, np.ndarray | None]]:
    """Each of something for every frame of `source`, with that frame's map. Raises if the counts differ.

    Images whose numbers start late or have gaps, as STAViS writes them, go by number. A frame without one gets None.
    """
    numbered = None if saliency.stream.frames is None else set(saliency.stream.frames)
    count = 0
    with closing(one for block in saliency.blocks() for one in block.maps) as maps:
        for count, frame in enumerate(frames, 1):
            has_map = numbered is None or count - 1 in numbered
            one = next(maps, None) if has_map else None
            if has_map and one is None:
                raise _wrong_count(saliency, len(saliency), len(source.times), source)
            yield frame, one
        if numbered is None and next(maps, None) is not None:
            raise _wrong_count(saliency, len(saliency), count, source)
    if numbered and max(numbered) >= count + STAVIS_OVERRUN:
        raise _wrong_count(saliency, max(numbered) + 1, count, source)


def _wrong_count(saliency: Saliency, maps: int, frames: int, source: Source) -> AvsalError:
    return AvsalError(
        f"{saliency.name}: has {maps} maps for the {frames} frames of {source.name}; give one for each frame"
    )
