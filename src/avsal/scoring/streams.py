"""Maps from models and from files, brought into step frame by frame."""

import os
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike, numbered_images
from avsal.core.threads import single_threaded_libraries
from avsal.engine.jobs import stop_if_cancelled
from avsal.engine.runner import Analysis, run
from avsal.gaze.frame_readers import number_in
from avsal.media.source import Source
from avsal.models import Model, get_model
from avsal.scoring.cases import Case, Progress, absolute
from avsal.store import load, wrong_count
from avsal.store.saliency import Saliency

Maps = PathLike | np.ndarray | Saliency
ModelsLike = str | Model | Sequence[str | Model] | Mapping[str, str | Model]
MapsLike = Maps | Sequence[Maps] | Mapping[str, Maps]
Frame = tuple[int, float, dict[str, np.ndarray]]  # index, time, named maps

_STAVIS_FOLDERS = {"coutrot_db1": "coutrot1", "coutrot_db2": "coutrot2", "etmd_av": "etmd"}
_STAVIS_OVERRUN = 7  # it numbers a map by the middle of 16 frames, and pads its last windows past the end


def name_models(models: ModelsLike) -> dict[str, Model]:
    """Models of one kind are told apart by the parameters in which they differ."""
    if isinstance(models, Mapping):
        return {name: get_model(model) for name, model in models.items()}
    chosen = [get_model(model) for model in (models if isinstance(models, list | tuple) else [models])]  # type: ignore[arg-type]
    named = {}
    for model in chosen:
        kin = [other for other in chosen if other.name == model.name]
        own = [f"{key}={value}" for key, value in vars(model).items() if any(getattr(k, key) != value for k in kin)]
        named[" ".join([model.name, *own])] = model
    return named


def name_maps(maps: MapsLike, taken: Iterable[str]) -> dict[str, Maps]:
    """Files go by their stems, or by their paths where a stem is not unique."""
    if isinstance(maps, Mapping):
        named, count = dict(maps), len(maps)
    else:
        each: list[Any] = list(maps) if isinstance(maps, list | tuple) else [maps]
        paths = [os.fspath(one) if isinstance(one, str | os.PathLike) else f"maps{i + 1}" for i, one in enumerate(each)]
        stems = [Path(path).absolute().stem for path in paths]
        uses = Counter([*stems, *taken])
        names = [stem if uses[stem] == 1 else f"maps {path}" for stem, path in zip(stems, paths, strict=True)]
        named, count = dict(zip(names, each, strict=True)), len(each)
    if len(named) < count or named.keys() & set(taken):
        raise AvsalError(f"{', '.join(named)}: two predictions have one name; give each once, under its own name")
    return {name: absolute(each) for name, each in named.items()}


def locate_maps(maps: Maps, case: Case) -> Maps:
    """With a folder of videos, `maps` is a folder that holds each video's maps under its name."""
    if not case.in_folder:
        return maps
    if not (isinstance(maps, str | os.PathLike) and Path(maps).is_dir()):
        raise AvsalError(f"{case.name}: a folder of videos needs a folder of maps; give that to --maps")
    database, _, name = case.name.rpartition("/")
    stems = [case.name, f"{_STAVIS_FOLDERS.get(database.lower(), database.lower()) or '.'}/{name}", name]
    stems += [name[-3:]] if name.isdecimal() and int(name) < 1000 else []  # DHF1K numbers with 3 or 4 digits
    for stem in stems:
        found = [path for ending in (".h5", ".npy", ".mp4", "") if (path := Path(maps, stem + ending)).exists()]
        found = [path for path in found if not any(path.samefile(file) for file in case.files)]
        if len(found) > 1:
            raise AvsalError(f"{maps}: holds both {found[0].name} and {found[1].name}; remove one")
        if found:
            return found[0]
    raise AvsalError(f"{maps}: has no maps of {case.name}; add {name}.h5, .npy, .mp4 or a folder {name}")


def frames_in_step(
    source: Source,
    runs: Sequence[tuple[Source, Analysis]],
    maps: Mapping[str, Maps],
    threads: int,
    progress: Progress,
) -> Generator[Frame]:
    """Every frame with the maps of all `runs` and files. A numbered folder's map is left out where it has none."""
    with ExitStack() as stack:
        stack.enter_context(single_threaded_libraries())
        stored = {name: stack.enter_context(closing(_StoredMaps(each))) for name, each in maps.items()}
        streams = [stack.enter_context(closing(_run_frames(*each, threads))) for each in runs]
        clock: Iterator[Any] = zip(*streams, strict=True) if streams else (((time, {}),) for time in source.times)
        for index, parts in enumerate(clock):
            stop_if_cancelled()
            time, named = float(parts[0][0]), {name: one for _, part in parts for name, one in part.items()}
            if index == 0:
                start = time
            taken = {name: one for name, each in stored.items() if (one := each.take(index)) is not None}
            yield index, time, named | taken
            progress(min((time - start) / (source.info.duration or np.inf), 1))
        for each in stored.values():
            each.check_length(index + 1, source.name)


def _run_frames(source: Source, analysis: Analysis, threads: int) -> Generator[tuple[float, dict[str, np.ndarray]]]:
    for times, named in run(source, analysis, threads=threads):
        for index, time in enumerate(times):
            yield time, {name: maps[index] for name, maps in named.items()}


class _StoredMaps:
    """One map for each frame; or images whose numbers, from 1, say which frames they belong to, as STAViS writes."""

    def __init__(self, maps: Maps) -> None:
        self._saliency = load(maps)
        self._maps = (one for block in self._saliency.blocks() for one in block.maps)
        is_folder = isinstance(maps, str | os.PathLike) and Path(maps).is_dir()
        numbers = [number_in(image) or 0 for image in numbered_images(Path(str(maps)))] if is_folder else [0]
        partial = numbers[0] > 0 and numbers[-1] > len(numbers) and numbers == sorted(set(numbers))
        self._frames = {number - 1 for number in numbers} if partial else None

    def take(self, frame: int) -> np.ndarray | None:
        return next(self._maps, None) if self._frames is None or frame in self._frames else None

    def check_length(self, frames: int, video: str) -> None:
        if self._frames is None:
            next(self._maps, None)  # reaching the end tells a stream its length
            if len(self._saliency) != frames:
                raise wrong_count(self._saliency.name, len(self._saliency), frames, video)
        elif (last_number := max(self._frames) + 1) > frames + _STAVIS_OVERRUN:
            raise wrong_count(self._saliency.name, last_number, frames, video)

    def close(self) -> None:
        self._maps.close()
