"""A heat map, and the observers' gaze, over the video."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from avsal.api.prediction import predict
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike, atomic_output, check_outputs
from avsal.gaze import Gaze
from avsal.media.encode import VideoWriter
from avsal.media.geometry import resize
from avsal.media.picture import Colours
from avsal.media.planes import upright_planes
from avsal.media.source import Source, Video, open_source
from avsal.models import DEFAULT_MODEL, Model
from avsal.store import load, paired
from avsal.store.saliency import Saliency

GAZE_COLOURS = np.array([(10, 20, 30), (70, 255, 220)])  # RGB of a point's rim and of its middle


def overlay(
    video: Video | Source,
    output: PathLike,
    model: str | Model = DEFAULT_MODEL,
    *,
    maps: PathLike | np.ndarray | Saliency | None = None,
    gaze: Gaze | None = None,
    opacity: float = 0.7,
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
    **inputs: Any,
) -> Path:
    """Write an .mp4 of the video, with its sound, under the heat map of `maps` or else of `model`.

    `opacity` is the heat map's at its peak; 0 shows the gaze alone. `inputs` are `predict`'s options.
    """
    if not 0 <= opacity <= 1:
        raise AvsalError(f"the opacity cannot be {opacity}; give a number from 0 to 1")
    source = open_source(video, **inputs)
    saliency = predict(source, model, threads=threads) if maps is None else load(maps)
    check_outputs([(output, ".mp4")], source.inputs + saliency.inputs)
    with atomic_output(output) as temporary, VideoWriter(temporary, source, origin=source.info.start) as writer:
        for planes, heat in paired(upright_planes(source), saliency, source):
            arrays = _blend(planes.arrays, resize(heat, source.map_shape), _palette(planes.colours, opacity))
            if gaze is not None:
                points = gaze.at(planes.time)[0] * arrays[0].shape[::-1] / (source.width, source.height)
                _draw_points(arrays, points, planes.colours)
            writer.write(planes.time, planes.to_frame(arrays))
            if progress:
                progress(planes.time - source.info.start)
    return Path(output)


@lru_cache(maxsize=4)
def _palette(colours: Colours, opacity: float) -> np.ndarray:
    """For 256 levels of heat: how much of the picture stays, and the Y, U and V that are added to it."""
    levels = np.linspace(0, 1, 256) ** 0.7  # so that lesser peaks show beside the greatest
    ramp = cv2.applyColorMap(np.uint8(70 + 170 * levels)[None], cv2.COLORMAP_INFERNO)[0, :, ::-1]  # type: ignore[call-overload,index]
    alpha = opacity * np.interp(levels, (0.03, 0.4), (0, 1))
    return np.round(np.vstack([255 * (1 - alpha), colours.from_rgb(ramp).T * alpha])).astype(np.uint8)


def _blend(arrays: list[np.ndarray], heat: np.ndarray, palette: np.ndarray) -> list[np.ndarray]:
    """In YUV, with the colours made at the map's size: only a multiply and an add run at the picture's."""
    low, high = float(heat.min()), float(heat.max())
    # A nearly flat map is shown faintly, not stretched into a peak.
    levels = cv2.convertScaleAbs(heat, alpha=255 / high, beta=-255 * low / high)
    stays, *added = (cv2.LUT(levels, row) for row in palette)
    kept = {shape: cv2.resize(stays, shape[::-1]) for shape in {array.shape for array in arrays}}
    return [
        cv2.add(cv2.multiply(array, kept[array.shape], scale=1 / 255), cv2.resize(colour, array.shape[::-1]))
        for array, colour in zip(arrays, added, strict=True)
    ]


def _draw_points(arrays: list[np.ndarray], points: np.ndarray, colours: Colours) -> None:
    radius = max(2, max(arrays[0].shape) / 220)
    for size, yuv in zip((1.4 * radius, radius), colours.from_rgb(GAZE_COLOURS), strict=True):
        for array, value, sixteenths in zip(arrays, yuv.tolist(), (16, 8, 8), strict=True):
            for centre in np.round(points * sixteenths - 8).astype(int).tolist():
                cv2.circle(array, centre, round(size * sixteenths), value, cv2.FILLED, cv2.LINE_AA, shift=4)
