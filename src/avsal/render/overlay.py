"""A heat map, and the observers' gaze, over the video."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal, Unpack

import cv2
import numpy as np

from avsal.api.prediction import predicted
from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.library_threads import single_threaded_libraries
from avsal.core.maps import paint_gaussians
from avsal.core.outputs import atomic_output, check_outputs
from avsal.experiments.groups import gaze_of_group, read_groups
from avsal.gaze import Gaze, read_gaze
from avsal.gaze.align import Stimulus
from avsal.gaze.angles import USUAL_BLUR, LengthLike, Screen
from avsal.media.colours import Colours
from avsal.media.excerpt import ROUNDING, Excerpt
from avsal.media.geometry import resize
from avsal.media.planes import SUBSAMPLING, Planes, upright_planes
from avsal.media.side_data import tell_left_out
from avsal.media.source import Inputs, Source, Video, clock_time, open_source
from avsal.media.write.video import write_video
from avsal.models import DEFAULT_MODEL, ModelLike, get_model
from avsal.render.annotations import Annotations, area_outlines, draw_annotation, people_boxes
from avsal.store.pairing import paired
from avsal.store.saliency import Maps, Saliency, load

HEAT_GAMMA = 0.7  # so that lesser peaks show beside the greatest
HEAT_COLOURS = (70, 240)  # the part of the inferno map that is used, without its black and its white
FADE_IN = (0.03, 0.4)  # the heat at which the colour begins to show, and at which it has its full opacity
GAZE_COLOURS = np.array([(10, 20, 30), (70, 255, 220)])  # RGB of a point's rim and of its middle
GAZE_RADIUS, GAZE_RIM = 1 / 220, 1.4  # of the long side; and the rim's radius over that
LEAST_SIGMA = 0.5  # map cells
STILL_CONTEXT = np.array([-7.0, 3.0])  # seconds around one frame, from which a model judges the sound's offset
_FRACTION_BITS = 4  # OpenCV takes the place and size of a circle in sixteenths of a pixel


@single_threaded_libraries()
def overlay(
    video: Video | Source,
    output: PathLike,
    model: ModelLike | None = None,
    *,
    maps: Maps | None = None,
    gaze: Gaze | PathLike | None = None,
    heat: Literal["model", "gaze"] = "model",
    groups: PathLike | None = None,
    group: str | None = None,
    areas: PathLike | None = None,
    draw_people: bool = False,
    blur: LengthLike | None = None,
    screen_width: float | None = None,
    distance: float | None = None,
    at: float | str | None = None,
    opacity: float = 0.7,
    threads: int | None = None,
    progress: Progress | None = None,
    **inputs: Unpack[Inputs],
) -> Path:
    """Write the video, with its sound, under a heat map; or one frame of that.

    Args:
        video: whatever `predict` takes.
        output: an .mp4 file, or a .png file for one frame.
        model: whose maps to draw; `full` by default.
        maps: whatever `load` takes, to draw in place of a model's.
        gaze: a `Gaze`, or a file for `read_gaze`. It is drawn as a dot for each observer.
        heat: "gaze" draws the density of that gaze in place of a prediction.
        groups: a table of observer and group.
        group: draw only the gaze of this group of that table.
        areas: areas to outline, as `study` takes them.
        draw_people: outline each person's face, with their number or name. `people` implies it.
        blur: sigma of the gaze density, in video pixels or as text such as "1deg"; 1 degree by default.
        screen_width, distance: the screen's width and its distance from the eyes, in centimetres, for degrees.
        at: which frame a .png shows, as 65.5 or "1:05.5" from the file's start; the first by default.
        opacity: of the heat map at its peak, from 0 to 1; 0 shows the gaze alone.
        threads: how many cores to use; all by default.
        progress: is told the seconds done.
        inputs: `predict`'s options for the video and its sound.
    """
    source, context = open_source(video, threads=threads, **inputs), Context.of(threads)
    screen = Screen(screen_width, distance)
    is_still, heats_gaze = Path(output).suffix.lower() == ".png", heat == "gaze"
    draw_people = draw_people or source.people is not None
    if not 0 <= opacity <= 1:
        raise AvsalError(f"the opacity cannot be {opacity}; give a number from 0 to 1")
    if heat not in ("model", "gaze"):
        raise AvsalError(f"heat cannot be {heat!r}; choose model or gaze")
    if at is not None and not is_still:
        raise AvsalError(f"{output}: --at picks one frame; end the name in .png, or leave it out")
    if (group is None) != (groups is None):
        raise AvsalError("--group and --groups go together; give both")
    if gaze is None and (heats_gaze or group):
        raise AvsalError("--heat gaze and --group draw gaze, and none was given; add --gaze")
    if heats_gaze and (model is not None or maps is not None or (source.faces and not draw_people)):
        raise AvsalError("--heat gaze draws no prediction; leave out -m, --maps and --faces")
    if not heats_gaze and (blur is not None or screen.is_known):
        raise AvsalError("--blur, --screen-width and --distance serve only --heat gaze; add that, or leave them out")
    if gaze is not None and not isinstance(gaze, Gaze):
        gaze = read_gaze(gaze, source)
    if gaze is not None and groups is not None and group is not None:
        gaze = gaze_of_group(gaze, read_groups(Path(groups)), group, context)
    outlines = [] if areas is None else area_outlines(Path(areas), source, gaze, context)
    analysed = replace(source, people=None)  # the part of the video that the maps are of; names change no map
    if is_still:
        time = _time_of_frame(source, at)
        frames = upright_planes(_within(source, time, time + 2 * ROUNDING), context)
        frames = (_for_png(planes, source, context) for planes in frames)
        if maps is None:
            analysed = _within(analysed, *(time + STILL_CONTEXT))
    else:
        frames = upright_planes(source, context)

    heated: Iterable[tuple[Planes, np.ndarray | None]]
    if gaze is not None and heats_gaze:
        sigma = USUAL_BLUR if blur is None else screen.length("--blur", blur)
        pixels = sigma.pixels(screen.pixels_per_degree(gaze, (source.width, source.height), context))
        heated, map_files = ((planes, _density(gaze, planes.time, source, pixels)) for planes in frames), []
    else:
        saliency = predicted(analysed, get_model(model or DEFAULT_MODEL), context) if maps is None else load(maps)
        if maps is not None and not draw_people and (model is not None or source.faces):
            context.notify(f"{saliency.name}: these maps are drawn, so no model and no faces are used")
        map_files = saliency.inputs
        heated = _one_map(frames, saliency, analysed, time) if is_still else paired(frames, saliency, source)
    check_outputs([(output, ".mp4 .png")], [*source.inputs, *map_files, groups, areas])

    annotations = None
    if draw_people:
        finder = get_model(model or DEFAULT_MODEL)
        finder = finder if finder.finds_speakers else get_model(DEFAULT_MODEL)
        boxes = people_boxes(source, finder, time if is_still else np.inf, context)
        annotations = Annotations(source.times, outlines, boxes)
    elif outlines:
        annotations = Annotations(source.times, outlines, {})
    drawn = (_draw(planes, one, gaze, annotations, source, opacity) for planes, one in heated)
    with atomic_output(output) as file:
        if is_still:
            file.write_bytes(cv2.imencode(".png", cv2.cvtColor(next(drawn).to_rgb(), cv2.COLOR_RGB2BGR))[1].data)
        else:
            write_video(file, drawn, context, source, progress=progress)
    return Path(output)


def _time_of_frame(source: Source, at: float | str | None) -> float:
    """The timestamp of the frame that a player shows `at` seconds into the file."""
    time = source.start if at is None else clock_time(source, "--at", at)
    end = min(Stimulus(source).edges[-1], source.excerpt.end)
    if not source.start <= time < end:
        first, last = (each - source.info.start for each in (source.start, end))
        raise AvsalError(f"{source.name}: --at cannot be {at}; give seconds from {first:g} and under {last:g}")
    return float(source.times[max(int(source.times.searchsorted(time + ROUNDING)) - 1, 0)])


def _within(source: Source, start: float, end: float) -> Source:
    """The part of the source's own excerpt between two times on the container's clock."""
    return replace(source, excerpt=Excerpt(max(start, source.excerpt.start), min(end, source.excerpt.end)))


def _one_map(
    frames: Iterator[Planes], saliency: Saliency, source: Source, time: float
) -> Iterator[tuple[Planes, np.ndarray | None]]:
    """The first of `frames`, with the map at `time`. All maps are read, so that a wrong count of them is refused."""
    found = [one for own, one in paired(source.times, saliency, source) if abs(own - time) < ROUNDING]
    yield from zip(list(frames), found, strict=False)


def _density(gaze: Gaze, time: float, source: Source, sigma: float) -> np.ndarray | None:
    """On the grid of maps. `sigma` is in video pixels."""
    points, shape = gaze.on_frame(time)[0], source.map_shape
    if not len(points):
        return None
    cells_per_pixel = np.divide(shape[::-1], (source.width, source.height))
    centres = points[:, None] * cells_per_pixel
    sigmas = np.broadcast_to(np.maximum(sigma * cells_per_pixel, LEAST_SIGMA), centres.shape)
    return paint_gaussians(centres, sigmas, np.ones((len(points), 1)), shape)[0]


def _draw(
    planes: Planes,
    heat: np.ndarray | None,
    gaze: Gaze | None,
    annotations: Annotations | None,
    source: Source,
    opacity: float,
) -> Planes:
    small = np.ones(source.map_shape, np.float32) if heat is None else resize(heat, source.map_shape)
    arrays = _blend(planes.arrays, small, _palette(planes.colours, opacity))
    scale = np.divide(arrays[0].shape[::-1], (source.width, source.height))
    for annotation in annotations.at(planes.time) if annotations else ():
        draw_annotation(arrays, annotation, scale, planes.colours)
    if gaze is not None:
        _draw_points(arrays, gaze.on_frame(planes.time)[0] * scale, planes.colours)
    return replace(planes, arrays=arrays)


def _for_png(planes: Planes, source: Source, context: Context) -> Planes:
    tell_left_out(source.name, context, *planes.side_data.not_carried)
    if not planes.colours.is_hdr:
        return planes
    context.notify(f"{source.name}: is HDR, which this PNG cannot hold, so it is tone-mapped to BT.709")
    return planes.tone_mapped()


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
