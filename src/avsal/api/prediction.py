"""From a video to its maps."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from avsal.core.files import PathLike
from avsal.engine.runner import run
from avsal.media.source import Source, Video, open_source
from avsal.models import DEFAULT_MODEL, Model, get_model, parameter_values
from avsal.store.saliency import Block, Saliency
from avsal.version import __version__


def predict(
    video: Video | Source,
    model: str | Model = DEFAULT_MODEL,
    *,
    fps: float | None = None,
    audio: PathLike | np.ndarray | None = None,
    sample_rate: int | None = None,
    audio_track: int | None = None,
    mute: bool = False,
    sound_shift: float = 0.0,
    faces: PathLike | None = None,
    keep_partial: bool = False,
    threads: int | None = None,
) -> Saliency:
    """Predict where people look. The inputs are checked now; the work is done as the result is read.

    Args:
        video: a video or image file, a folder of numbered frames, or an array: RGB (frames, height, width, 3) or
            grey (frames, height, width), as uint8 or as floats from 0 to 1.
        model: a name, or a model such as `avsal.MMS(fusion="sum")`.
        fps: frames a second of an array or a folder.
        audio: sound to use in place of the video's own: a file or samples, taken to start when the video's file does.
        sample_rate: of an `audio` array, in hertz.
        audio_track: which sound track, counted from 1; otherwise the file's default.
        mute: ignore the sound.
        sound_shift: delay the sound by this many seconds.
        faces: a table as `avsal.speakers` writes it, to use in place of detected faces and speakers.
        keep_partial: if the file is damaged, keep the frames before the damage instead of raising.
        threads: how many cores to use; all by default. The maps do not depend on it.
    """
    chosen = get_model(model)
    source = open_source(
        video, fps=fps, audio=audio, sample_rate=sample_rate, audio_track=audio_track, mute=mute,
        sound_shift=sound_shift, faces=faces, keep_partial=keep_partial,
    )  # fmt: skip

    def blocks() -> Iterator[Block]:
        for times, named in run(source, lambda clip: {"maps": chosen.maps(clip)}, threads=threads):
            yield Block(times, named["maps"])

    return Saliency(
        blocks, source.name, provenance=provenance(source, chosen), inputs=source.inputs, times=lambda: source.times
    )


def provenance(source: Source, model: Model) -> dict[str, Any]:
    """All that the maps depend on. Files are known by name, size and time of change."""
    files = {"video": source.path, "sound": source.sound_path, "faces": source.faces and source.faces.path}
    if (network := Path(getattr(model, "network", ""))).is_file():
        files["network"] = network
    stamps = {role: [path.name, path.stat().st_size, path.stat().st_mtime_ns] for role, path in files.items() if path}
    options = {name: getattr(source, name) for name in ("muted", "audio_track", "sound_shift", "keep_partial")}
    return {
        "model": model.name,
        "parameters": parameter_values(model),
        "avsal_version": __version__,
        "input": {"width": source.width, "height": source.height, **stamps, **options},
    }
