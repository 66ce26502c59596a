"""From a video to its maps."""

import math
from collections.abc import Iterator
from typing import Any, Unpack

from avsal.core.context import Context
from avsal.engine.runner import run_models
from avsal.media.read.soundtrack import FileSound
from avsal.media.source import Inputs, Source, Video, open_source
from avsal.models import DEFAULT_MODEL, Model, ModelLike, Request, get_model, parameter_values
from avsal.store.saliency import Saliency
from avsal.store.stream import MapBlock, MapStream
from avsal.version import __version__


def predict(
    video: Video | Source, model: ModelLike = DEFAULT_MODEL, *, threads: int | None = None, **inputs: Unpack[Inputs]
) -> Saliency:
    """Predict where people look. The inputs are checked now; the work is done as the result is read.

    Args:
        video: a video or image file, a folder of numbered frames, or an array: RGB (frames, height, width, 3) or
            grey (frames, height, width), as uint8 or as floats from 0 to 1.
        model: a name, or a model such as `avsal.MMS(fusion="sum")`.
        threads: how many cores to use; all by default. The maps do not depend on it.

    Keyword Args:
        fps: frames a second of an array or a folder.
        audio: sound to use in place of the video's own: a file or samples, taken to start when the video's file does.
        sample_rate: of an `audio` array, in hertz.
        audio_track: which sound track, counted from 1; otherwise the file's default.
        mute: keep the model from hearing the sound. A rendered video still has it.
        sound_shift: delay the sound by this many seconds.
        faces: a table as `avsal.speakers` writes it, to use in place of detected faces and speakers.
        people: a table of `person,name`, which names people by their numbers on the sheet of `avsal.speakers`.
        keep_partial: if the file is damaged, keep the frames before the damage instead of raising.
        start, end: take only this part, from the file's start, as 65.5 or "1:05.5". Its maps and times are those
            that the whole video has there.

    Returns:
        A float32 map (height, width) for each decoded frame, 160 cells on its long side and summing to 1.
    """
    chosen = get_model(model)
    return predicted(open_source(video, threads=threads, **inputs), chosen, Context.of(threads))


def predicted(source: Source, model: Model, context: Context) -> Saliency:
    """`predict`, as part of a larger run."""

    def blocks() -> Iterator[MapBlock]:
        for segment in run_models(source, {model.name: model}, Request(maps=True), context):
            assert segment.only.maps is not None
            yield MapBlock(segment.times, segment.only.maps)

    stream = MapStream(
        name=source.name,
        blocks=blocks,
        map_shape=source.map_shape,
        times=lambda: source.times,
        provenance=provenance(source, model),
        inputs=[*source.inputs, *model.files.values()],
    )
    return Saliency(stream)


def provenance(source: Source, model: Model) -> dict[str, Any]:
    """All that the maps depend on. Files are known by name, size and time of change."""
    sound = source.heard if isinstance(source.heard, FileSound) else None
    files = {"video": source.path, "sound": sound and sound.path, "faces": source.faces and source.faces.path}
    stamps = {
        role: [path.name, path.stat().st_size, path.stat().st_mtime_ns]
        for role, path in {**files, **model.files}.items()
        if path and path.exists()
    }
    options = {
        "muted": source.muted,
        "audio_track": sound.track if sound else None,
        "sound_shift": source.sound_shift,
        "keep_partial": source.keep_partial,
    }
    limits = {"start": source.excerpt.start, "end": source.excerpt.end}
    options |= {name: round(time - source.info.start, 6) for name, time in limits.items() if math.isfinite(time)}
    return {
        "model": model.name,
        "parameters": parameter_values(model),
        "avsal_version": __version__,
        "input": {"width": source.width, "height": source.height, **stamps, **options},
    }
