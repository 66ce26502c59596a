"""Running any analysis over a film: one decode, clips side by side, results in order."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from avsal.core.errors import notices
from avsal.core.maps import resample, unit_mass
from avsal.core.threads import single_threaded_libraries, thread_budget
from avsal.engine.jobs import stop_if_cancelled
from avsal.media.clip import Clip, Span
from avsal.media.source import Source
from avsal.media.split import split, stitch

Result = TypeVar("Result")
Analysis = Callable[[Clip], Mapping[str, np.ndarray]]
MOST_CLIPS_AT_ONCE = 4  # more would only wait for the decoder, and each holds about 100 MB
BAR_LEVEL = 1e-3  # of a uniform map, on letterbox bars: gaze there is unlikely, not impossible


def map_clips(
    source: Source, function: Callable[[Clip], Result], *, threads: int | None = None
) -> Iterator[tuple[Span, Result]]:
    """Apply `function` to each clip. Neighbouring clips of one shot overlap: see `Span`."""
    budget = thread_budget(threads)
    workers = min(budget, MOST_CLIPS_AT_ONCE)
    pending: deque[tuple[Span, set[str], Future[Result]]] = deque()
    remarks: set[str] | None = None

    def oldest() -> tuple[Span, Result]:
        nonlocal remarks
        span, made, future = pending.popleft()
        result = future.result()
        remarks = made if remarks is None else remarks & made
        return span, result

    # Threaded decoding costs a quarter more work, which pays only if there are cores to spare or much to decode.
    decoders = 1 if budget <= 2 and source.width * source.height <= 1280 * 720 else min(budget, 8)
    with single_threaded_libraries(), ThreadPoolExecutor(workers, "avsal") as pool:
        for clip in split(source, decoders):
            stop_if_cancelled()
            pending.append((clip.span, clip.remarks, pool.submit(function, clip)))
            del clip
            while pending and (len(pending) > workers or pending[0][2].done()):
                yield oldest()
        while pending:
            yield oldest()
    if remarks and not source.muted:
        for remark in sorted(remarks):
            notices.warning(f"{source.name}: {remark}")


def run(
    source: Source, analysis: Analysis, *, threads: int | None = None
) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
    """Yield blocks of frame times and named densities (frames, *source.map_shape), one for each decoded frame."""

    def densities(clip: Clip) -> dict[str, np.ndarray]:
        return {name: to_densities(clip, maps) for name, maps in analysis(clip).items()}

    return stitch(map_clips(source, densities, threads=threads))


def to_densities(clip: Clip, maps: np.ndarray) -> np.ndarray:
    """A model's maps, at any size, as new float32 maps of the whole picture that sum to 1."""
    if maps.shape[1:] == clip.whole_shape:
        return unit_mass(maps)
    inside = unit_mass(resample(maps, clip.shape))
    if clip.shape == clip.whole_shape:
        return inside
    whole = np.full((len(maps), *clip.whole_shape), BAR_LEVEL / np.prod(clip.whole_shape), np.float32)
    whole[:, clip.area[0], clip.area[1]] = inside
    return unit_mass(whole)
