"""Adding sound to anyone's maps by MMS Eq. 36."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import batched
from typing import Unpack

import numpy as np

from avsal.api.prediction import predicted
from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.maps import resample, unit_mass
from avsal.media.source import Inputs, Source, Video, open_source
from avsal.models import ModelLike, get_model
from avsal.models.fusion import fuse_late
from avsal.models.parameters import fitted
from avsal.store.pairing import paired
from avsal.store.saliency import Maps, Saliency, load
from avsal.store.stream import BLOCK_FRAMES, MapBlock

FUSED_MODEL = "mms"
HIGHEST_RHO = 4


def fuse(
    video: Video | Source,
    maps: Maps,
    model: ModelLike = FUSED_MODEL,
    *,
    rho: float | None = None,
    threads: int | None = None,
    **inputs: Unpack[Inputs],
) -> Saliency:
    """The product of `maps` and a model's maps, rescaled and raised to `rho`, at the size that `predict` gives.

    Args:
        video: whatever `predict` takes.
        maps: whatever `load` takes, with one map of any size for each frame.
        model: the model whose maps bring the sound.
        rho: above 0; fitted by default. Lower values spread the result.
        threads: how many cores to use; all by default.
        inputs: `predict`'s options for the video and its sound.
    """
    power = fitted("late_fusion")["rho"] if rho is None else rho
    if not 0 < power <= HIGHEST_RHO:
        raise AvsalError(f"rho cannot be {rho}; give a number above 0 and at most {HIGHEST_RHO}")
    source, theirs, context = open_source(video, threads=threads, **inputs), load(maps), Context.of(threads)
    ours = predicted(source, get_model(model), context)

    def pairs() -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
        frames = (frame for block in ours.blocks() for frame in zip(np.asarray(block.times), block.maps, strict=True))
        for (time, own), other in paired(frames, theirs, source):
            if other is None:
                context.notify(f"{theirs.name}: has no image for some frames, which get the model's map alone")
            yield time, own, np.ones_like(own) if other is None else resample(other, source.map_shape)

    def blocks() -> Iterator[MapBlock]:
        for batch in batched(pairs(), BLOCK_FRAMES, strict=False):
            times, own, other = map(np.array, zip(*batch, strict=True))
            yield MapBlock(times, unit_mass(fuse_late(other, own, power)))

    provenance = ours.provenance | {
        "model": f"{theirs.provenance.get('model', 'maps')} fused with {ours.provenance['model']}",
        "parameters": ours.provenance["parameters"] | {"rho": power},
    }
    return Saliency(replace(ours.stream, blocks=blocks, provenance=provenance, inputs=ours.inputs + theirs.inputs))
