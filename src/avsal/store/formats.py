"""Writing and reading maps. The ending picks the format."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from avsal.core.errors import AvsalError
from avsal.core.files import check_input
from avsal.core.outputs import atomic_folder, atomic_output
from avsal.store import hdf5, npy, pictures
from avsal.store.stream import Block, MapStream

_WRITERS = {".h5": hdf5.write, ".npy": npy.write, ".mp4": pictures.write_video}
_READERS = {".h5": hdf5.read, ".npy": npy.read}


def write_maps(path: Path, blocks: Iterable[Block], provenance: Mapping[str, Any], inputs: Sequence[Path]) -> None:
    ending = path.suffix.lower()
    if ending in _WRITERS:
        with atomic_output(path, inputs) as temporary:
            _WRITERS[ending](temporary, blocks, provenance)
    elif not ending or path.is_dir():
        pictures.check_replaceable(path)
        with atomic_folder(path, inputs) as temporary:
            pictures.write_folder(temporary, blocks)
            pictures.check_replaceable(path)  # again: the user may have put something there meanwhile
    else:
        raise AvsalError(f"{path}: unknown format; end the name in .h5, .npy or .mp4, or in nothing for PNG files")


def read_maps(path: Path) -> MapStream:
    if path.is_dir():
        return pictures.read_folder(path)
    check_input(path)
    return _READERS.get(path.suffix.lower(), pictures.read_video)(path)
