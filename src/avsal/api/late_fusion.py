"""Adding sound to anyone's maps by MMS Eq. 36."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from avsal.api.prediction import predict
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.maps import resample, unit_mass
from avsal.media.source import Source, Video, open_source
from avsal.models import Model
from avsal.models.fusion import fuse_late
from avsal.models.parameters import fitted
from avsal.store import load, paired
from avsal.store.saliency import Block, Saliency


def fuse(
    video: Video | Source,
    maps: PathLike | np.ndarray | Saliency,
    model: str | Model = "mms",
    *,
    rho: float | None = None,
    threads: int | None = None,
    **inputs: Any,
) -> Saliency:
    """The product of `maps` and a model's maps, rescaled and raised to `rho`.

    Args:
        video: whatever `predict` takes.
        maps: whatever `load` takes, with one map of any size for each frame.
        model: the model whose maps bring the sound.
        rho: above 0; fitted by default. Lower values spread the result.
        inputs: `predict`'s options for the video and its sound.
    """
    power = fitted("late_fusion")["rho"] if rho is None else rho
    if not 0 < power <= 4:
        raise AvsalError(f"rho cannot be {rho}; give a number above 0 and at most 4")
    source, theirs = open_source(video, **inputs), load(maps)
    ours = predict(source, model, threads=threads)

    def blocks() -> Iterator[Block]:
        frames = (frame for block in ours.blocks() for frame in zip(np.asarray(block.times), block.maps, strict=True))
        pairs = (
            (time, own, resample(other, source.map_shape)) for (time, own), other in paired(frames, theirs, source)
        )
        while batch := list(islice(pairs, 64)):
            times, own, other = map(np.array, zip(*batch, strict=True))
            yield Block(times, unit_mass(fuse_late(other, own, power)))

    provenance = ours.provenance | {
        "model": f"{theirs.provenance.get('model', 'maps')} fused with {ours.provenance['model']}",
        "parameters": ours.provenance["parameters"] | {"rho": power},
    }
    return Saliency(
        blocks, source.name, provenance=provenance, inputs=ours.inputs + theirs.inputs, times=lambda: source.times
    )
