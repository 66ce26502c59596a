"""Asking a model about a clip. Whatever any model returns is checked here, and put on the grid of the whole picture."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.errors import AvsalError
from avsal.core.maps import resample, unit_mass
from avsal.engine.lingering import add_lingering_gaze
from avsal.models import ClipResult, Model, Request
from avsal.models.contract import SequentialModel

Answer = Callable[[], ClipResult]  # the stitcher calls it, once the clips before are done
Conversion = Callable[[Clip, ClipResult], ClipResult]
BAR_LEVEL = 1e-3  # of a uniform map, on letterbox bars: gaze there is unlikely, not impossible


def as_densities(clip: Clip, result: ClipResult) -> ClipResult:
    """With its maps and parts as new densities (frames, *clip.whole_shape)."""
    may_overwrite = result.lingering is not None  # such a model gives arrays of its own
    maps = None if result.maps is None else to_densities(clip, result.maps, overwrite=may_overwrite)
    return replace(result, maps=maps, parts={name: part_densities(clip, part) for name, part in result.parts.items()})


def ask(model: Model, clip: Clip, request: Request, convert: Conversion = as_densities) -> Answer:
    """Do the work that rests on this clip alone, and leave the rest to the answer.

    `convert` is given the checked result on the model's own grids, with the gaze that lingers from the last shot.
    """
    finished = None
    if isinstance(model, SequentialModel):
        model.prepare(clip, request)
    else:
        finished = _checked_result(model, clip, request)

    def answer() -> ClipResult:
        result = _checked_result(model, clip, request) if finished is None else finished
        add_lingering_gaze(result, clip)
        return convert(clip, result)

    return answer


def _checked_result(model: Model, clip: Clip, request: Request) -> ClipResult:
    result = model.analyse(clip, request)
    maps = _checked_maps(result.maps, clip, f"{model.name}: its maps") if request.maps else None
    parts = {name: _checked_maps(part, clip, f"{model.name}: its cue {name!r}") for name, part in result.parts.items()}
    return replace(result, maps=maps, parts=parts)


def to_densities(clip: Clip, maps: np.ndarray, *, overwrite: bool = False) -> np.ndarray:
    """From maps of the picture inside any bars, at any size, to float32 maps of the whole picture that sum to 1."""
    resized = resample(maps, clip.shape)
    inside = unit_mass(resized, out=resized if overwrite or resized is not maps else None)
    if clip.shape == clip.whole_shape:
        return inside
    whole = np.full((len(maps), *clip.whole_shape), BAR_LEVEL / np.prod(clip.whole_shape), np.float32)
    whole[:, clip.area[0], clip.area[1]] = inside
    return unit_mass(whole, out=whole)


def part_densities(clip: Clip, part: np.ndarray) -> np.ndarray:
    """`to_densities`, but all zero in the frames where it is empty. Were it uniform, it would collect stray looks."""
    densities = to_densities(clip, part)
    densities[~part.any((1, 2))] = 0
    return densities


def _checked_maps(given: object, clip: Clip, subject: str) -> np.ndarray:
    maps, frames = np.asarray(given), len(clip.times)
    where = f"for the clip at {clip.times[0]:.2f} s"
    if maps.ndim != 3 or len(maps) != frames or maps.size == 0 or maps.dtype.kind not in "buif":
        raise AvsalError(
            f"{subject} {where} are {maps.dtype} of shape {maps.shape}; return numbers as ({frames}, height, width)"
        )
    low, peak = float(maps.min()), float(maps.max())
    if not (low >= 0 and np.isfinite(peak)):
        raise AvsalError(f"{subject} {where} have negative or non-finite values; check the model and its parameters")
    # Any scale is allowed, but sums are taken in float32.
    return maps if maps.dtype == np.float32 and peak < 1e30 else (maps / (peak or 1)).astype(np.float32)
