"""Maps from models and from files, brought into step frame by frame."""

import os
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from avsal.core.context import Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.library_threads import single_threaded_libraries
from avsal.engine.runner import run_models
from avsal.experiments.cases import Case, absolute
from avsal.media.source import Source
from avsal.models import Model, Request
from avsal.store.pairing import paired
from avsal.store.saliency import Maps, load

MapsLike = Maps | Sequence[Maps] | Mapping[str, Maps]
SegmentMaps = tuple[np.ndarray, Mapping[str, Any]]  # times (frames,), and by name a map or the like for each frame

_STAVIS_FOLDERS = {"coutrot_db1": "coutrot1", "coutrot_db2": "coutrot2", "etmd_av": "etmd"}


class FrameMaps(NamedTuple):
    number: int  # in the whole video, from 0
    time: float
    maps: dict[str, np.ndarray]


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
    if name.isdecimal() and int(name) < 1000:  # DHF1K numbers with 3 or 4 digits
        stems.append(name[-3:])
    for stem in stems:
        found = [path for ending in (".h5", ".npy", ".mp4", "") if (path := Path(maps, stem + ending)).exists()]
        found = [path for path in found if not any(path.samefile(file) for file in case.files)]
        if len(found) > 1:
            raise AvsalError(f"{maps}: holds both {found[0].name} and {found[1].name}; remove one")
        if found:
            return found[0]
    raise AvsalError(f"{maps}: has no maps of {case.name}; add {name}.h5, .npy, .mp4 or a folder {name}")


def model_maps(source: Source, models: Mapping[str, Model], context: Context) -> Generator[SegmentMaps]:
    """A run for `frames_in_step`, with the maps that `predict` gives."""
    for segment in run_models(source, models, Request(maps=True), context):
        yield segment.times, {name: result.maps for name, result in segment.results.items()}


def share_done(source: Source, time: float) -> float:
    """The progress of a run that has come to this time, from 0 to 1."""
    return min((time - source.start) / (source.stated_length or np.inf), 1)


def frames_in_step(
    source: Source,
    runs: Sequence[Generator[SegmentMaps]],
    maps: Mapping[str, Maps],
    context: Context,
    progress: Progress,
) -> Generator[FrameMaps]:
    """Every frame with the maps of all `runs` and files. A numbered folder's map is left out where it has none."""
    with single_threaded_libraries(), ExitStack() as stack:
        frames = _frames_of_runs(source, [stack.enter_context(closing(run)) for run in runs])
        for name, each in maps.items():
            frames = stack.enter_context(closing(_with_stored(frames, name, each, source)))
        for frame in frames:
            context.check()
            yield frame
            progress(share_done(source, frame.time))


def _frames_of_runs(source: Source, runs: Sequence[Iterator[SegmentMaps]]) -> Iterator[FrameMaps]:
    """Runs over one picture are split into the same segments, whatever their sound."""
    in_step: Iterable[tuple[SegmentMaps, ...]] = zip(*runs, strict=True) if runs else [((source.times, {}),)]
    number = source.first_frame
    for segments in in_step:
        times, named = segments[0][0], {name: maps for _, each in segments for name, maps in each.items()}
        for index, time in enumerate(times.tolist()):
            yield FrameMaps(number + index, time, {name: maps[index] for name, maps in named.items()})
        number += len(times)


def _with_stored(frames: Iterator[FrameMaps], name: str, maps: Maps, source: Source) -> Generator[FrameMaps]:
    for frame, one in paired(frames, load(maps), source):
        yield frame if one is None else frame._replace(maps=frame.maps | {name: one})
