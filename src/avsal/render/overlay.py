"""A heat map, and the observers' gaze, over the video."""

from functools import lru_cache
from pathlib import Path
from typing import Unpack

import cv2
import numpy as np

from avsal.api.prediction import predicted
from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.library_threads import single_threaded_libraries
from avsal.core.outputs import atomic_output, check_outputs
from avsal.gaze import Gaze
from avsal.media.colours import Colours
from avsal.media.encode import VideoWriter
from avsal.media.geometry import resize
from avsal.media.planes import SUBSAMPLING, upright_planes
from avsal.media.source import Inputs, Source, Video, open_source
from avsal.models import DEFAULT_MODEL, ModelLike, get_model
from avsal.store.pairing import paired
from avsal.store.saliency import Maps, load

HEAT_GAMMA = 0.7  # so that lesser peaks show beside the greatest
HEAT_COLOURS = (70, 240)  # the part of the inferno map that is used, without its black and its white
FADE_IN = (0.03, 0.4)  # the heat at which the colour begins to show, and at which it has its full opacity
GAZE_COLOURS = np.array([(10, 20, 30), (70, 255, 220)])  # RGB of a point's rim and of its middle
GAZE_RADIUS, GAZE_RIM = 1 / 220, 1.4  # of the long side; and the rim's radius over that
_FRACTION_BITS = 4  # OpenCV takes the place and size of a circle in sixteenths of a pixel


@single_threaded_libraries()
def overlay(
    video: Video | Source,
    output: PathLike,
    model: ModelLike | None = None,
    *,
    maps: Maps | None = None,
    gaze: Gaze | None = None,
    opacity: float = 0.7,
    threads: int | None = None,
    progress: Progress | None = None,
    **inputs: Unpack[Inputs],
) -> Path:
    """Write an .mp4 of the video, with its sound, under a heat map.

    Args:
        video: whatever `predict` takes.
        output: the .mp4 file.
        model: whose maps to draw; `full` by default.
        maps: whatever `load` takes, to draw in place of a model's.
        gaze: drawn as a dot for each observer.
        opacity: of the heat map at its peak, from 0 to 1; 0 shows the gaze alone.
        threads: how many cores to use; all by default.
        progress: is told the seconds done.
        inputs: `predict`'s options for the video and its sound.
    """
    if not 0 <= opacity <= 1:
        raise AvsalError(f"the opacity cannot be {opacity}; give a number from 0 to 1")
    source, context = open_source(video, **inputs), Context.of(threads)
    saliency = predicted(source, get_model(model or DEFAULT_MODEL), context) if maps is None else load(maps)
    if maps is not None and (model is not None or source.faces):
        context.notify(f"{saliency.name}: these maps are drawn, so no model and no faces are used")
    check_outputs([(output, ".mp4")], source.inputs + saliency.inputs)
    with atomic_output(output) as file, VideoWriter(file, context, source, origin=source.start) as writer:
        for planes, heat in paired(upright_planes(source, context), saliency, source):
            small = np.ones(source.map_shape, np.float32) if heat is None else resize(heat, source.map_shape)
            arrays = _blend(planes.arrays, small, _palette(planes.colours, opacity))
            if gaze is not None:
                points = gaze.at(planes.time)[0] * arrays[0].shape[::-1] / (source.width, source.height)
                _draw_points(arrays, points, planes.colours)
            writer.write(planes.time, planes.to_frame(arrays))
            if progress:
                progress(planes.time - source.start)
    return Path(output)


@lru_cache(maxsize=4)
def _palette(colours: Colours, opacity: float) -> np.ndarray:
    """(4, 256): for each level of heat, how much of the picture stays, and the Y, U and V that are added to it."""
    heat = np.linspace(0, 1, 256) ** HEAT_GAMMA
    entries = np.interp(heat, (0, 1), HEAT_COLOURS).astype(np.uint8)
    rgb = cv2.applyColorMap(entries[None], cv2.COLORMAP_INFERNO)[0, :, ::-1]
    alpha = opacity * np.interp(heat, FADE_IN, (0, 1))
    return np.round(np.vstack([255 * (1 - alpha), colours.from_rgb(rgb).T * alpha])).astype(np.uint8)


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
    """`points` are (n, 2) x and y in the pixels of the first array."""
    radius, unit = max(2, GAZE_RADIUS * max(arrays[0].shape)), 2**_FRACTION_BITS
    for size, yuv in zip((GAZE_RIM * radius, radius), colours.from_rgb(GAZE_COLOURS), strict=True):
        for array, value, step in zip(arrays, yuv.tolist(), SUBSAMPLING, strict=True):
            for centre in np.round((points / step - 0.5) * unit).astype(int).tolist():
                cv2.circle(array, centre, round(size / step * unit), value, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)
