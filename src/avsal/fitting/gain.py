"""What fitted models gain on held-out gaze. It is measured on the maps that `predict` gives, in every frame."""

from collections.abc import Mapping
from contextlib import closing

import numpy as np

from avsal.core.context import Context, Progress
from avsal.engine.runner import run_models
from avsal.fitting.likelihood import STRAY_LOOKS
from avsal.gaze import Gaze
from avsal.media.source import Source
from avsal.models import Model, Request
from avsal.scoring.weights import density_at

_START = "start"


def held_out_gain(
    source: Source, gaze: Gaze, start: Model, fitted: Mapping[float, Model], context: Context, progress: Progress
) -> float:
    """Bits for each gaze point of one video, over the model `start`.

    `fitted` has a model for each segment of the video, fitted without that segment, by the rising times at which the
    segments begin.
    """
    models = {_START: start} | {str(index): model for index, model in enumerate(fitted.values())}
    boundaries, size = np.array(list(fitted))[1:], (source.width, source.height)
    bits, count = 0.0, 0
    with closing(run_models(source, models, Request(maps=True), context)) as segments:
        for segment in segments:
            for frame, time in enumerate(segment.times.tolist()):
                points, _ = gaze.on_frame(time)
                names = _START, str(boundaries.searchsorted(time, "right"))
                old_maps, new_maps = (segment.results[name].maps for name in names)
                assert old_maps is not None and new_maps is not None
                old, new = (density_at(maps[frame], points, size) + STRAY_LOOKS for maps in (old_maps, new_maps))
                bits += float(np.log2(new / old).sum())
                count += len(points)
            progress(min((segment.times[-1] - source.start) / (source.stated_length or np.inf), 1))
    return bits / max(count, 1)
